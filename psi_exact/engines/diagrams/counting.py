"""Weighted counting on a diagram: the interface, and a counter in NumPy."""

from typing import Any, Protocol

import numpy as np

from psi_exact.base.arrays import LOGS, Arithmetic, Array, log
from psi_exact.networks.diagram import Diagram


class Counter(Protocol):
    def count(self, chances: Array, outcome: int) -> tuple[Any, Array]:
        """P(outcome), and the same with each layer forced down each branch: branches x layers.

        The results are logarithms, unless the chances are fractions. `chances` is values x layers. A twin
        diagram has more branches than values; those have probability 0.
        """


class ArrayCounter:
    """Counts in log space. It only adds, so tiny results keep their digits."""

    def __init__(self, diagram: Diagram) -> None:
        self._diagram = diagram

    def count(self, chances: Array, outcome: int) -> tuple[float, Array]:
        total, forced = count_paths(self._diagram, log(chances), outcome, LOGS)
        return float(total), forced


def count_paths(diagram: Diagram, weights: Array, outcome: int, numbers: Arithmetic) -> tuple[Any, Array]:
    """`Counter.count` by a backward and a forward pass, with `weights` given in `numbers`."""
    layers, n_values = diagram.layers, len(weights)
    below = [numbers.zeros(2)]
    below[0][outcome] = numbers.one
    for k in reversed(range(len(layers))):
        below.append(numbers.total(numbers.times(weights[:, k, None], below[-1][layers[k][:n_values]])))
    total = below.pop()[0]
    above: Array = np.full(1, numbers.one, dtype=numbers.dtype)
    forced = numbers.zeros((len(layers[0]), len(layers)))
    for k, layer in enumerate(layers):
        onward = below.pop()
        forced[:, k] = numbers.total(numbers.times(above, onward[layer]).T)
        arriving = numbers.times(weights[:, k, None], above).ravel()
        above = numbers.zeros(len(onward))
        numbers.plus.at(above, layer[:n_values].ravel(), arriving)
    return total, forced
