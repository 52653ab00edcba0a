"""Scoring a network with the engine that suits it."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from psi_exact.base.arrays import log_ratio
from psi_exact.base.budget import Budget
from psi_exact.base.errors import InputError, Option, TooLargeError, UnsupportedError, require_choice
from psi_exact.engines.diagrams.marginals import counts_in_arrays
from psi_exact.engines.diagrams.rational import rational_scores
from psi_exact.engines.diagrams.with_causes import CountsWithCauses
from psi_exact.engines.lifted.marginals import lifted_joint
from psi_exact.engines.lifted.residual import residual_joint
from psi_exact.engines.sampling.sampler import SAMPLES, sample_network
from psi_exact.engines.sdd.circuit import ARITHMETICS, compile, require_network
from psi_exact.networks.causes.groups import GroupedLaw
from psi_exact.networks.causes.laws import Law, SharedCause
from psi_exact.networks.causes.steps import StepCounter
from psi_exact.networks.network import Network
from psi_exact.networks.plans import ENGINES, chosen_engine
from psi_exact.networks.rules.residual_threshold import ResidualThreshold
from psi_exact.networks.rules.rule import SumRule
from psi_exact.networks.scores import Joint, Scores, SetScores, joint_scores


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
    evidence: Any = None,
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
        or "rejection" (the only one for groups that may be bad, and for a user's parents), and the seed.
    evidence : where labels have parents from `encoders.from_pgmpy`, a dict of the states that some nodes are known
        to be in. The scores are then those of the law given that.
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
        fractions = network.rational_law(prior, evidence)
        return rational_scores(network, network.diagram(budget), fractions, Budget.of(budget))
    law = network.law(prior, evidence)
    if engine == "sampling":
        if evidence is not None:
            raise UnsupportedError(Option("evidence"), " needs an exact engine, such as ", Option("engine", "sdd"), ".")
        return sample_network(network, law, SAMPLES if samples is None else samples, method, random_state)
    may_give_way = engine == "auto" and network.has_parents  # what `apply` takes is only known once it is tried
    engine = chosen_engine(network.rule, law, engine, has_parents=network.has_parents)
    if engine == "sdd":
        with suppress(*([TooLargeError] if may_give_way else [])):
            return compile(network, budget=budget).score_under(law)
        engine = "diagram"
    with network.advising():
        count = _lifted if engine == "lifted" else _in_arrays
        joint = count(network, law, Budget.of(budget))
    return joint_scores(joint, network.observed, network.classes, engine)


def _in_arrays(network: Network, law: Law, budget: Budget) -> Joint:
    if network.has_parents:
        return CountsWithCauses(network, network.rule.diagram(budget), StepCounter, budget).joint(law)
    return counts_in_arrays(network.rule, len(law.prior), budget).joint(law)


def _lifted(network: Network, law: Law, budget: Budget) -> Joint:
    rule, joint = _sum_rule(network), None
    if isinstance(law, SharedCause):
        joint = (
            residual_joint(rule, law, budget)
            if isinstance(rule, ResidualThreshold)
            else lifted_joint(rule, law, budget)
        )
        if not network.groups:
            return joint
    from psi_exact.engines.lifted.grouped.joint import grouped_joint  # Numba takes most of a second to load

    assert network.groups
    with suppress(TooLargeError):
        if grouped := grouped_joint(rule, GroupedLaw.of(law, network.groups), budget, with_rows=not joint):
            return replace(joint, groups=grouped.groups) if joint else grouped
    return _in_arrays(network, law, budget)


def _sum_rule(network: Network) -> SumRule:
    threshold, residuals = network.rule.plain_threshold, network.rule.residuals
    assert threshold
    return ResidualThreshold(threshold, *residuals) if residuals else threshold


def score_group(network: Network, group: int, engine: str, budget: float | None) -> SetScores:
    """Where it can, it spares the work for the rows' own scores, and for the other groups'."""
    law = network.law()
    assert network.groups
    if chosen_engine(network.rule, law, engine, has_parents=True) == "lifted":
        from psi_exact.engines.lifted.grouped.joint import one_group  # Numba takes most of a second to load

        with suppress(TooLargeError):
            if found := one_group(_sum_rule(network), GroupedLaw.of(law, network.groups), Budget.of(budget), group):
                return SetScores(float(np.exp(log_ratio(*found)[group])), float(np.exp(found[0][group])))
    scores = score(network, None, engine, budget=budget)
    assert scores.group_ps is not None
    assert scores.group_blame is not None
    return SetScores(float(scores.group_ps[group]), float(scores.group_blame[group] * scores.p_fixed))
