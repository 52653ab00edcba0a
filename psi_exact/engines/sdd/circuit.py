"""The SDD engine: from a network, through its pgmpy form, to a circuit that takes any prior."""

from typing import Any

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget
from psi_exact.base.errors import InputError, require_choice
from psi_exact.engines.diagrams.marginals import DiagramCounts
from psi_exact.engines.diagrams.rational import rational_scores
from psi_exact.engines.sdd.counter import SddCounter
from psi_exact.networks.diagram import Diagram
from psi_exact.networks.network import Network
from psi_exact.networks.residual import residual_names
from psi_exact.networks.scores import Scores, scores_from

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
        """Scores under `prior`, by default the one that the network was encoded with."""
        require_choice("arithmetic", arithmetic, ARITHMETICS)
        if arithmetic == "rational":
            fractions = self.network.read_prior(prior, rational=True)
            return rational_scores(self.network, self._diagram, fractions, self._budget)
        return self.score_table(self.network.read_prior(prior))

    def score_table(self, prior: Array) -> Scores:
        """Scores under a prior that has been read: values x rows."""
        network = self.network
        with network.advising():
            found = self._counts.marginals(prior)
        return scores_from(found, prior, network.observed, network.classes, "sdd")


def compile(network: Network, *, budget: float | None = None) -> Circuit:
    """Compile `network` with PySDD. The circuit's `score(prior)` then only sets weights and counts.

    Raises `TooLargeError` past `budget`, a multiple of about a minute and 4 GB.
    """
    from psi_exact.networks.from_pgmpy import read_diagram  # pgmpy takes a second to import
    from psi_exact.networks.to_pgmpy import FIXED

    require_network(network)
    allowed, n_values = Budget.of(budget), len(network.classes)
    bayesian = network.to_pgmpy(budget=budget)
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
