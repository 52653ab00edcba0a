"""Weighted counting on a diagram: the interface, and a counter in NumPy."""

from typing import Protocol

import numpy as np

from psi_exact.arrays import Array, log, log_sum
from psi_exact.diagram import Diagram


class Counter(Protocol):
    def count(self, chances: Array, outcome: int) -> tuple[float, Array]:
        """log P(outcome), and its logarithm with each layer forced down each branch: branches x layers.

        `chances` is values x layers. A twin diagram has more branches than values; those have probability 0.
        """


class ArrayCounter:
    """A forward and a backward pass in log space. It only adds, so tiny results keep their digits."""

    def __init__(self, diagram: Diagram) -> None:
        self._layers = diagram.layers

    def count(self, chances: Array, outcome: int) -> tuple[float, Array]:
        logs, n_values = log(chances), len(chances)
        below = [log(np.eye(2)[outcome])]
        for k in reversed(range(len(self._layers))):
            below.append(log_sum(logs[:, k, None] + below[-1][self._layers[k][:n_values]]))
        total = float(below.pop()[0])
        above = np.zeros(1)
        forced = np.empty((len(self._layers[0]), len(self._layers)))
        for k, layer in enumerate(self._layers):
            onward = below.pop()
            forced[:, k] = log_sum((above + onward[layer]).T)
            arriving = (logs[:, k, None] + above).ravel()
            above = np.full(len(onward), -np.inf)
            np.logaddexp.at(above, layer[:n_values].ravel(), arriving)
        return total, forced
