"""Scoring a network with the engine that suits it."""

from typing import Any

from psi_exact.budget import Budget
from psi_exact.engines.circuit import compile, require_network
from psi_exact.engines.lifted import lifted_marginals
from psi_exact.errors import TooLargeError, UnsupportedError, require_choice
from psi_exact.network import Network
from psi_exact.scores import Scores, scores_from
from psi_exact.threshold import Threshold

ENGINES = ("auto", "sdd", "lifted")
MOST_WORLDS_FOR_SDD = 2**10


def score(network: Network, prior: Any = None, engine: str = "auto", *, budget: float | None = None) -> Scores:
    """Every training row's exact scores in `network`.

    Parameters
    ----------
    prior : P(label is wrong) as a number, one per row or a dict by observed class; or rows x classes,
        P(true label). By default, the prior that the network was encoded with.
    engine : "sdd" takes any network, and "lifted" one tally with a threshold. "auto" gives such a network to
        "lifted" when it has more than 1,024 worlds, and everything else to "sdd".
    budget : a multiple of the standard allowance of about a minute and 4 GB.
    """
    require_network(network)
    require_choice("engine", engine, ENGINES)
    chances, rule = network.chances_under(prior), network.rule
    if engine == "auto":
        worlds = len(network.classes) ** min(len(rule.rows), 64)
        engine = "lifted" if isinstance(rule, Threshold) and worlds > MOST_WORLDS_FOR_SDD else "sdd"
    if engine == "sdd":
        return compile(network, budget=budget).score_chances(chances)
    if not isinstance(rule, Threshold):
        raise UnsupportedError(
            "The lifted engine needs one tally and a threshold, and this network is not of that form. Use "
            'engine="sdd", or encode with exact_for="gray-box".'
        )
    try:
        found = lifted_marginals(rule, chances, Budget.of(budget))
    except TooLargeError as error:
        raise TooLargeError(f"{error} {network.advice()}") from None
    return scores_from(found, chances, network.observed, network.classes, "lifted")
