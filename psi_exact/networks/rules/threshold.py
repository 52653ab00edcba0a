"""One integer tally against a threshold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from psi_exact.base.arrays import Array, columns, is_every_row
from psi_exact.base.budget import Budget
from psi_exact.networks.priors import in_doubt
from psi_exact.networks.rules import repairs, running_sums
from psi_exact.networks.rules.balancing import balanced_law
from psi_exact.networks.rules.diagram import Diagram
from psi_exact.networks.rules.events import SumEvent
from psi_exact.networks.rules.interface import BaseRule
from psi_exact.networks.rules.repairs import Changes
from psi_exact.networks.rules.staircase import Staircase
from psi_exact.networks.tilting import rarer_side, window_for
from psi_exact.networks.worlds import draw, weights_without

SAFE_SUM = 2**61  # such a sum, and the difference of two, fit a machine integer
FIRST_ROWS = 64  # nearly always enough to show that numbers are not whole, or have no common divisor


@dataclass(frozen=True, eq=False)
class Threshold(BaseRule):
    """Fixed iff the sum over `rows` of `weights[value, row]` is at least `threshold`. Value 0 weighs 0."""

    rows: Array
    weights: Array
    threshold: int

    @property
    def plain_threshold(self) -> "Threshold":
        return self

    @property
    def is_ordered(self) -> bool:
        return True

    @property
    def staircase(self) -> Staircase:
        return Staircase.one_step(self.threshold)

    def sums(self, worlds: Array) -> Array:
        """The tally in each world."""
        return np.asarray(self.weights[worlds[:, self.rows], np.arange(len(self.rows))].sum(axis=1))

    def outcomes(self, worlds: Array, states: Array | None = None) -> Array:
        return np.asarray(self.sums(worlds) >= self.threshold, dtype=bool)

    def on_all(self, n_rows: int) -> "Threshold":
        """With a column for every training row. Those that it did not have weigh nothing."""
        if is_every_row(self.rows, n_rows):
            return self
        if n_rows not in self._widened:
            weights = np.zeros((len(self.weights), n_rows), dtype=self.weights.dtype)
            for wide, own in zip(weights[1:], self.weights[1:], strict=True):
                wide[self.rows] = own
            self._widened[n_rows] = Threshold(np.arange(n_rows), weights, self.threshold)
        return self._widened[n_rows]

    @cached_property
    def _widened(self) -> dict[int, "Threshold"]:
        return {}

    def restricted(self, keep: Array) -> "Threshold":
        """With the rows outside the mask `keep` held as observed."""
        if keep.all():
            return self
        kept = np.flatnonzero(keep)
        return Threshold(self.rows.take(kept), self.weights.take(kept, axis=1), self.threshold)

    def simplified(self, prior: Array | None = None) -> "Threshold":
        """The same function with small weights, so that cost follows its structure and not its units."""
        if prior is not None:
            return self.restricted(columns(in_doubt(prior), self.rows)).simplified()
        lowest, highest = self.weights.min(axis=0), self.weights.max(axis=0)
        need, spare = self.threshold - int(lowest.sum()), int(highest.sum()) - self.threshold + 1
        if min(need, spare) <= 0:
            return Threshold(self.rows[:0], np.zeros((len(self.weights), 0), dtype=np.int64), int(need > 0))
        ranges = highest - lowest
        if ranges.max() <= min(need, spare) and np.gcd.reduce(self.weights[:, :FIRST_ROWS], axis=None) == 1:
            weights = exact_integers(self.weights)
            same = self if weights is self.weights else Threshold(self.rows, weights, self.threshold)
            return same.restricted(ranges > 0)
        gains = self.weights - lowest
        # A gain that reaches the threshold alone is as good as a larger one; the same goes for a loss.
        for _ in range(2):
            gains = np.minimum(gains, need)
            highest = gains.max(axis=0)
            gains, need = highest - gains, int(highest.sum()) - need + 1
        divisor = int(np.gcd.reduce(gains, axis=None))
        if divisor > 1:
            gains, need = gains // divisor, -(-need // divisor)
        weights = exact_integers(gains - gains[0])
        return Threshold(self.rows, weights, need - int(gains[0].sum())).restricted(in_doubt(weights))

    def diagram(self, budget: Budget) -> Diagram:
        simple = self.simplified()
        return running_sums.threshold_diagram(simple.rows, simple.weights, simple.threshold, budget)

    def most_nodes(self) -> int:
        return running_sums.most_nodes(self.weights, self.threshold)

    def array_cells(self, prior: Array) -> int | None:
        if not len(self.rows) or self.weights.dtype == object:
            return None
        weights, threshold, _ = rarer_side(self.weights, prior[:, self.rows], self.threshold)
        window = window_for(weights, prior[:, self.rows], threshold)
        return window.size if window else None

    def event(self, prior: Array) -> SumEvent:
        simple = self.simplified(prior)
        return SumEvent(simple.rows, simple.weights, simple.threshold)

    def balanced_worlds(self, prior: Array, count: int, rows: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        simple, law = self.simplified(), prior.copy()
        if len(simple.rows):
            law[:, simple.rows] = balanced_law(simple.weights, prior[:, simple.rows], simple.threshold)
        worlds = draw(law, count, rng).astype(np.intp)
        return worlds, weights_without(rows, law, prior, worlds)

    def smallest_repair(self, prior: Array) -> Changes | None:
        return repairs.smallest_cover(self.rows, self.weights, self.threshold, repairs.surprise(prior[:, self.rows]))

    def most_probable_repair(self, prior: Array, budget: Budget) -> Changes | None:
        costs, fewest = repairs.surprise(prior[:, self.rows], repairs.FEE), self.smallest_repair(prior)
        costs[1:][self.weights[1:] <= 0] = np.inf
        if fewest is None or len(np.unique(costs[1:][np.isfinite(costs[1:])])) <= 1:
            return fewest
        return repairs.cheapest_cover(self.rows, self.weights, self.threshold, costs, budget)

    def sums_along(self, n_rows: int, rows: Array, values: Array) -> Array:
        """The tally once each prefix of `rows` takes its `values`."""
        return np.asarray(self.on_all(n_rows).weights.take(values * n_rows + rows).cumsum(axis=1))

    def fixed_along(self, prior: Array, rows: Array, values: Array) -> Array:
        return np.asarray(self.sums_along(prior.shape[1], rows, values) >= self.threshold)


def exact_integers(weights: Array) -> Array:
    """The weights as machine integers if no sum of them can overflow, and else as Python integers."""
    largest = max(int(weights.max(initial=0)), -int(weights.min(initial=0)))
    return weights.astype(np.int64 if largest * weights.size < SAFE_SUM else object, copy=False)
