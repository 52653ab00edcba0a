"""Models whose prediction follows from per-class sums over the training rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget, Work

CELLS_AT_ONCE = 2**16  # stays in the processor's cache
FEWEST_AT_ONCE = 512  # worlds, to spread the cost of a call
LARGEST_WHOLE = 2**40  # sums below this are exact in floats, and fit a packed word


class UnsettledTieError(Exception):
    """Worlds with one tally may break a tie differently, and they have been merged."""


@dataclass(frozen=True, eq=False)
class Tally:
    """Each of `rows` adds its line of `stats` to its class's line of `base`.

    `decide` takes tallies as classes x stats x worlds, and returns whether each is fixed and whether it is too
    close to call. `refit` settles those from their labels (worlds x rows), at `refit_cost` small refits each.
    If `settles_ties`, one refit speaks for all worlds with that tally.
    """

    rows: Array
    stats: Array
    base: Array
    decide: Callable[[Array], tuple[Array, Array | None]]
    refit: Callable[[Array], Array] | None = None
    refit_cost: float = 1.0
    settles_ties: bool = True

    @property
    def is_whole(self) -> bool:
        return bool((self.stats % 1 == 0).all() and abs(self.stats).sum(axis=0).max(initial=0) < LARGEST_WHOLE)

    @property
    def worlds_at_once(self) -> int:
        return max(CELLS_AT_ONCE // self.base.size, FEWEST_AT_ONCE)

    def settled(self, labels: Array, budget: Budget) -> Array:
        assert self.refit is not None
        self.require_refits(len(labels), budget)
        return self.refit(labels)

    def require_refits(self, count: int, budget: Budget) -> None:
        budget.require(Work.REFITS, count * self.refit_cost)


def require_room_for_stats(n_rows: int, n_stats: int, budget: Budget) -> None:
    """Refuse a hopeless job before its tally is built: each row adds at least one tally to every later layer."""
    budget.require(Work.TALLIES, n_rows * max(n_rows / 2, 10 * n_stats))


def distinct_columns(table: Array) -> tuple[Array, Array]:
    """The first of each set of equal columns, in order, and each column's place among those."""
    lines = np.ascontiguousarray(table.T + 0)  # adding turns -0.0 into 0.0
    if not lines.size:
        return np.arange(min(len(lines), 1)), np.zeros(len(lines), dtype=np.intp)
    whole_lines = lines.view(np.dtype((np.void, lines.strides[0]))).ravel()
    _, firsts, places = np.unique(whole_lines, return_index=True, return_inverse=True)
    return np.sort(firsts), np.argsort(np.argsort(firsts))[places]
