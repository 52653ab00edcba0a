"""The SDD engine: from a network, through its pgmpy form, to a circuit that takes any prior."""

from dataclasses import replace
from typing import Any, overload

import numpy as np

from psi_exact.base.budget import Budget, advised
from psi_exact.base.errors import InputError, Option, TooLargeError, require_choice
from psi_exact.engines.diagrams.marginals import DiagramCounts
from psi_exact.engines.diagrams.rational import rational_scores
from psi_exact.engines.diagrams.with_causes import CountsWithCauses
from psi_exact.engines.sdd.compact import CompactCircuit
from psi_exact.engines.sdd.counter import SddCounter
from psi_exact.engines.sdd.with_causes import AppliedCounter
from psi_exact.networks.causes.laws import Law
from psi_exact.networks.compact import CompactNetwork
from psi_exact.networks.network import Network
from psi_exact.networks.rules.diagram import Diagram
from psi_exact.networks.rules.residual import residual_names
from psi_exact.networks.scores import Scores, joint_scores

ARITHMETICS = ("float", "rational")


class Circuit:
    """A compiled network, made by `compile`."""

    def __init__(self, network: Network, diagram: Diagram, budget: Budget) -> None:
        self.network, self._diagram, self._budget = network, diagram, budget
        n_values = len(network.classes)
        self._counts: DiagramCounts | CountsWithCauses
        if network.has_parents:
            self._counts = CountsWithCauses(network, diagram, AppliedCounter, budget)
        else:
            tossed, coins = diagram.in_coins(n_values)
            self._counts = DiagramCounts(
                tossed, coins, lambda part, allowed: SddCounter(part, n_values, allowed), budget
            )

    def score(self, prior: Any = None, *, evidence: Any = None, arithmetic: str = "float") -> Scores:
        """Scores under the network's own law and any `evidence`, or with independent labels under `prior`."""
        require_choice("arithmetic", arithmetic, ARITHMETICS)
        if arithmetic == "rational":
            return rational_scores(
                self.network, self._diagram, self.network.rational_law(prior, evidence), self._budget
            )
        return self.score_under(self.network.law(prior, evidence))

    def score_under(self, law: Law) -> Scores:
        network = self.network
        with network.advising():
            joint = self._counts.joint(law)
        return joint_scores(joint, network.observed, network.classes, "sdd")


@overload
def compile(network: Network, *, budget: float | None = None) -> Circuit: ...
@overload
def compile(network: CompactNetwork, *, budget: float | None = None) -> CompactCircuit: ...
def compile(network: Network | CompactNetwork, *, budget: float | None = None) -> Circuit | CompactCircuit:
    """Compile `network` with PySDD. The circuit's `score(prior)` then only sets weights and counts.

    Raises `TooLargeError` past `budget`, a multiple of about a minute and 4 GB.
    """
    if isinstance(network, CompactNetwork):
        return CompactCircuit(network, Budget.of(budget))
    from psi_exact.networks.from_pgmpy import read_diagram  # pgmpy takes a second to import
    from psi_exact.networks.to_pgmpy import FIXED

    require_network(network)
    allowed, n_values = Budget.of(budget), len(network.classes)
    bayesian = replace(network, cause=None, groups=None, noise=None).to_pgmpy(budget=budget)  # causes join it later
    labels = {name: (row, np.arange(n_values)) for row, name in network.labels.items()}
    residuals = {name: network.rule.residuals[row] for row, name in residual_names(network.rule.residuals).items()}
    with network.advising():
        diagram = read_diagram(bayesian, labels, residuals, FIXED, 1, allowed)
        if not network.has_parents:
            return Circuit(network, diagram, allowed)
    try:
        return Circuit(network, diagram, allowed)
    except TooLargeError as error:
        engine = Option("engine", "lifted" if network.rule.plain_threshold else "diagram")
        raise advised(error, ("psi_exact.score with ", engine)) from None


def require_network(network: object) -> None:
    if isinstance(network, CompactNetwork):
        raise InputError("This takes a whole network. Score a compact one by psi_exact.compile(network).score().")
    if not isinstance(network, Network):
        raise InputError(
            f"Expected a network from psi_exact.encoders, not a {type(network).__name__}. "
            "A pgmpy network goes through encoders.from_pgmpy first."
        )
