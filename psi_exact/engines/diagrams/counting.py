"""Weighted counting on a diagram: the interface, and a counter in NumPy."""

from typing import Any, Protocol

import numpy as np

from psi_exact.base.arrays import FLOATS, LOGS, SAFE_FROM_UNDERFLOW, Array, log
from psi_exact.networks.rules.diagram import Diagram
from psi_exact.networks.rules.passes import count_paths


class Counter(Protocol):
    def count(self, prior: Array, outcome: int) -> tuple[Any, Array]:
        """P(outcome), and the same with each layer forced down each branch: branches x layers.

        The results are logarithms, unless the prior holds fractions. `prior` is values x layers. A twin
        diagram has more branches than values; those have probability 0.
        """


class ArrayCounter:
    """Counts in plain floats, or in logarithms if those could underflow. It only adds, so it loses no digits."""

    def __init__(self, diagram: Diagram) -> None:
        self._diagram = diagram

    def count(self, prior: Array, outcome: int) -> tuple[float, Array]:
        if log(np.where(prior > 0, prior, 1).min(axis=0)).sum() > np.log(SAFE_FROM_UNDERFLOW):  # the rarest world
            total, forced = count_paths(self._diagram.layers, prior.T.astype(float), outcome, FLOATS)
            return float(log(total)), log(forced)
        total, forced = count_paths(self._diagram.layers, log(prior).T, outcome, LOGS)
        return float(total), forced
