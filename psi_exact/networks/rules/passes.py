"""The passes over a diagram's layers, in whatever arithmetic they are given.

`layers[k][branch, node]` is a node of the next layer, and `weights[k]` has an entry for each of the leading branches
of layer k. Any further branches are never taken.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from psi_exact.base.arrays import Arithmetic, Array, Semiring


def backward(layers: Sequence[Array], weights: Sequence[Array] | Array, outcome: int, numbers: Semiring) -> list[Array]:
    """The total weight of the paths from each node to `outcome`: for every layer, and after the last."""
    below = [numbers.zeros(2)]
    below[0][outcome] = numbers.one
    for layer, weight in zip(layers[::-1], weights[::-1], strict=True):
        below.append(numbers.total(numbers.times(weight[:, None], below[-1][layer[: len(weight)]])))
    return below[::-1]


def count_paths(layers: Sequence[Array], weights: Array, outcome: int, numbers: Arithmetic) -> tuple[Any, Array]:
    """The total weight of `outcome`, and the same with each layer forced down each branch: branches x layers."""
    below = backward(layers, weights, outcome, numbers)[::-1]
    total = below.pop()[0]
    above: Array = np.full(1, numbers.one, dtype=numbers.dtype)
    forced = numbers.zeros((len(layers[0]), len(layers)))
    for k, (layer, weight) in enumerate(zip(layers, weights, strict=True)):
        onward = below.pop()
        forced[:, k] = numbers.total(numbers.times(above, onward[layer]).T)
        arriving = numbers.times(weight[:, None], above).ravel()
        above = numbers.zeros(len(onward))
        numbers.plus.at(above, layer[: len(weight)].ravel(), arriving)
    return total, forced


def followed(layers: Sequence[Array], root: int, branches: Array) -> Array:
    """The outcome at the end of each path, given as paths x layers of branches."""
    nodes = np.full(len(branches), root)
    for layer, taken in zip(layers, branches.T, strict=True):
        nodes = layer[taken, nodes]
    return nodes.astype(bool)
