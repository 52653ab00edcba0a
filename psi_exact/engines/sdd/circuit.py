"""The SDD engine: from a network, through its pgmpy form, to a circuit that takes any prior."""

from dataclasses import replace
from typing import Any

import numpy as np

from psi_exact.base.budget import Budget
from psi_exact.base.errors import InputError, require_choice
from psi_exact.engines.diagrams.marginals import DiagramCounts
from psi_exact.engines.diagrams.rational import rational_scores
from psi_exact.engines.sdd.counter import SddCounter
from psi_exact.networks.diagram import Diagram
from psi_exact.networks.laws import SharedCause
from psi_exact.networks.network import Network
from psi_exact.networks.residual import residual_names
from psi_exact.networks.scores import Scores, joint_scores

ARITHMETICS = ("float", "rational")


class Circuit:
    """A compiled network, made by `compile`."""

    def __init__(self, network: Network, diagram: Diagram, budget: Budget) -> None:
        self.network, self._diagram, self._budget = network, diagram, budget
        n_values = len(network.classes)
        self._counts = DiagramCounts(
            diagram, n_values, lambda part, allowed: SddCounter(part, n_values, allowed), budget
        )

    def score(self, prior: Any = None, *, arithmetic: str = "float") -> Scores:
        """Scores under the network's own law, or with independent labels under `prior`."""
        require_choice("arithmetic", arithmetic, ARITHMETICS)
        if arithmetic == "rational":
            return rational_scores(self.network, self._diagram, self.network.law(prior, rational=True), self._budget)
        return self.score_under(self.network.law(prior))

    def score_under(self, law: SharedCause) -> Scores:
        network = self.network
        with network.advising():
            joint = self._counts.joint(law)
        return joint_scores(joint, network.observed, network.classes, "sdd")


def compile(network: Network, *, budget: float | None = None) -> Circuit:
    """Compile `network` with PySDD. The circuit's `score(prior)` then only sets weights and counts.

    Raises `TooLargeError` past `budget`, a multiple of about a minute and 4 GB.
    """
    from psi_exact.networks.from_pgmpy import read_diagram  # pgmpy takes a second to import
    from psi_exact.networks.to_pgmpy import FIXED

    require_network(network)
    allowed, n_values = Budget.of(budget), len(network.classes)
    bayesian = replace(network, cause=None).to_pgmpy(budget=budget)  # a cause only sets the weights
    labels = {name: (row, np.arange(n_values)) for row, name in network.labels.items()}
    residuals = {name: network.rule.residuals[row] for row, name in residual_names(network.rule.residuals).items()}
    with network.advising():
        return Circuit(network, read_diagram(bayesian, labels, residuals, FIXED, 1, allowed), allowed)


def require_network(network: object) -> None:
    if not isinstance(network, Network):
        raise InputError(
            f"Expected a network from psi_exact.encoders, not a {type(network).__name__}. "
            "A pgmpy network goes through encoders.from_pgmpy first."
        )
