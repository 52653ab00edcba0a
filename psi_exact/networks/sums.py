"""The distribution of a sum of independent labels' weights, by adding one row at a time."""

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.compiling import compiled, compiled_in_order


@compiled_in_order
def add_row(after: Array, before: Array, weights: Array, chances: Array) -> None:
    """`after` is longer than `before` by the range of the weights."""
    first = weights.argmin()
    chance = chances[first]
    for cell in range(len(before)):
        after[cell] = chance * before[cell]
    after[len(before) :] = 0
    for value in range(len(weights)):
        if value == first:
            continue
        moved, chance = after[weights[value] - weights[first] :], chances[value]
        for cell in range(len(before)):
            moved[cell] += chance * before[cell]


@compiled
def changed_sums(weights: Array, chances: Array, least: float) -> tuple[int, Array]:
    """The lowest sum, and from it up the chance of each with some label changed. Ends below `least` are cut off.

    The world with no change is never added, since taking it away again would cost digits.
    """
    n_sums = 1
    for row in range(weights.shape[1]):
        n_sums += weights[:, row].max() - weights[:, row].min()
    cells = np.empty((2, n_sums))
    cells[1, 0], unchanged, low, sums = 0.0, 1.0, 0, cells[1, :1]
    for row in range(weights.shape[1]):
        own, before = weights[:, row], sums
        low, sums = low + own.min(), cells[row % 2, : len(before) + own.max() - own.min()]
        add_row(sums, before, own, chances[:, row])
        if unchanged >= least:
            for value in range(1, len(own)):
                sums[own[value] - low] += unchanged * chances[value, row]
            unchanged *= chances[0, row]
        first, last, needs_zero = 0, len(sums) - 1, unchanged >= least
        while first < last and sums[first] < least and not (needs_zero and low + first == 0):
            first += 1
        while first < last and sums[last] < least and not (needs_zero and low + last == 0):
            last -= 1
        low, sums = low + first, sums[first : last + 1]
    return low, sums
