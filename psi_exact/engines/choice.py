"""Scoring a network with the engine that suits it."""

from typing import Any

from psi_exact.base.budget import Budget
from psi_exact.base.errors import InputError, Option, UnsupportedError, require_choice
from psi_exact.engines.diagrams.marginals import counts_in_arrays
from psi_exact.engines.diagrams.rational import rational_scores
from psi_exact.engines.lifted.marginals import lifted_joint
from psi_exact.engines.lifted.residual import residual_joint
from psi_exact.engines.sampling.sampler import SAMPLES, sample_network
from psi_exact.engines.sdd.circuit import ARITHMETICS, compile, require_network
from psi_exact.networks.laws import SharedCause
from psi_exact.networks.network import Network
from psi_exact.networks.plans import ENGINES, chosen_engine
from psi_exact.networks.residual_threshold import ResidualThreshold
from psi_exact.networks.rule import Rule
from psi_exact.networks.scores import Joint, Scores, joint_scores


def score(
    network: Network,
    prior: Any = None,
    engine: str = "auto",
    *,
    budget: float | None = None,
    arithmetic: str = "float",
    samples: int | None = None,
    method: str | None = None,
    random_state: int = 0,
) -> Scores:
    """Every training row's scores in `network`. They are exact unless `engine` is "sampling".

    Parameters
    ----------
    prior : P(label is wrong) as a number, one per row or a dict by observed class; or rows x classes,
        P(true label). The labels are then independent. By default they have the network's own law, with any
        causes that they share.
    engine : "sdd" takes any network, and "lifted" one tally with a threshold. "auto" gives such a network to
        "lifted" when it has more than 1,024 worlds, and everything else to "sdd", unless its diagram is too large
        for PySDD: "diagram" makes the same counts in NumPy. "sampling" gives estimates.
    budget : a multiple of the standard allowance of about a minute and 4 GB, for the exact engines.
    arithmetic : "rational" gives `fractions.Fraction`s. The prior may then hold them too, or text such as "1/3";
        a float is taken as the decimal that it prints as. Fractions are always counted by "diagram".
    samples, method, random_state : for "sampling", the number of worlds (100,000), "importance" (the default)
        or "rejection", and the seed.
    """
    require_network(network)
    require_choice("engine", engine, ENGINES)
    require_choice("arithmetic", arithmetic, ARITHMETICS)
    if engine != "sampling" and (samples is not None or method is not None):
        raise InputError(
            Option("samples" if samples is not None else "method"),
            " belongs to ",
            Option("engine", "sampling"),
            ". The other engines draw no worlds.",
        )
    if arithmetic == "rational":
        if engine in ("lifted", "sampling"):
            raise UnsupportedError(
                Option("engine", engine), " works in floats. Fractions need ", Option("engine", "auto"), "."
            )
        fractions = network.law(prior, rational=True)
        return rational_scores(network, network.diagram(budget), fractions, Budget.of(budget))
    law = network.law(prior)
    if engine == "sampling":
        method = "importance" if method is None else method
        return sample_network(network, law, SAMPLES if samples is None else samples, method, random_state)
    engine, allowed = chosen_engine(network.rule, len(law.prior), engine), Budget.of(budget)
    if engine == "sdd":
        return compile(network, budget=budget).score_under(law)
    with network.advising():
        joint = _joint(network.rule, law, engine, allowed)
    return joint_scores(joint, network.observed, network.classes, engine)


def _joint(rule: Rule, law: SharedCause, engine: str, budget: Budget) -> Joint:
    if engine == "diagram" or (threshold := rule.plain_threshold) is None:
        return counts_in_arrays(rule, len(law.prior), budget).joint(law)
    if rule.residuals:
        return residual_joint(ResidualThreshold(threshold, *rule.residuals), law, budget)
    return lifted_joint(threshold, law, budget)
