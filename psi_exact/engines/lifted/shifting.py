"""Tails by shifting and adding. No term is negative, so even the least of them keeps its digits.

A transform's round-off is a share of its largest result. That is too much where tiny priors leave the sum a few far
peaks, and there this is quick, since few changes fit in a narrow window.
"""

import math

import numpy as np

from psi_exact.base.arrays import Array, equal_columns
from psi_exact.base.budget import Budget, Work
from psi_exact.engines.lifted.transform.spectrum import EPSILON
from psi_exact.networks.tilting import TiltedWindow

CELLS_PER_PRODUCT = 100  # that are shifted, against the budget's unit
FEWEST_ROUNDINGS = 100  # that the exponentials of a steep tilt are worth


def tails_by_shifting(weights: Array, window: TiltedWindow, budget: Budget) -> tuple[float, float, Array, Array]:
    """Return what `spectrum.leave_one_out_tails` does, under the window's tilt. Each tail has its own error."""
    from psi_exact.engines.lifted.transform.kernel import with_rows  # Numba takes most of a second to load

    tilted, size = window.tilted, window.size
    shifts, start = weights - tilted.mode, window.first - int(tilted.mode.sum())
    moving = np.flatnonzero(((shifts != 0) & (tilted.chances > 0)).any(axis=0))
    firsts, kinds = equal_columns(shifts[:, moving], tilted.chances[:, moving])  # equal rows have equal tails
    n_added = len(moving) + len(firsts) * math.log2(len(firsts) + 1)
    budget.require(Work.PRODUCTS, len(weights) * n_added * size / CELLS_PER_PRODUCT)

    def added(table: Array, rows: Array) -> Array:
        return np.asarray(with_rows(table, shifts.take(rows, axis=1), tilted.chances.take(rows, axis=1)))

    def leave_each_out(table: Array, rows: Array) -> None:
        """`table` has all the other rows."""
        if len(rows) == 1:
            tails[:, rows] = table[(start - shifts[:, rows]) % size]
            return
        first, second = rows[: len(rows) // 2], rows[len(rows) // 2 :]
        leave_each_out(added(table, second), first)
        leave_each_out(added(table, first), second)

    empty = np.zeros(size)  # table[m] is E[h(S - m)], and the sum of no rows is 0
    empty[-np.arange(window.length)] = np.exp(-tilted.rate * np.arange(window.length))
    repeats = added(empty, np.delete(moving, firsts))
    whole = added(repeats, moving[firsts])
    tails, total = whole[(start - shifts) % size], float(whole[start % size])
    leave_each_out(repeats, moving[firsts])
    tails[:, moving] = tails[:, moving[firsts][kinds]]
    relative, outside = EPSILON * (FEWEST_ROUNDINGS + 2 * len(moving)), math.exp(1 - window.negligible)
    return total, relative * total + outside, tails, relative * tails + outside
