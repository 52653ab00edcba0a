"""One integer tally against a threshold, and its diagram."""

from dataclasses import dataclass

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget, Work, require_memory
from psi_exact.networks.diagram import Diagram, reduced
from psi_exact.networks.priors import in_doubt

BIG_INTEGER_COST = 20  # Python integers against machine ones


@dataclass(frozen=True, eq=False)
class Threshold:
    """Fixed iff the sum over `rows` of `weights[value, row]` is at least `threshold`. Value 0 weighs 0."""

    rows: Array
    weights: Array
    threshold: int

    def outcomes(self, worlds: Array) -> Array:
        """`fixed` in each world, given as worlds x training rows of values."""
        sums = self.weights[worlds[:, self.rows], np.arange(len(self.rows))].sum(axis=1)
        return np.asarray(sums >= self.threshold, dtype=bool)

    def restricted(self, keep: Array) -> "Threshold":
        """With the rows outside the mask `keep` held as observed."""
        if keep.all():
            return self
        return Threshold(self.rows[keep], self.weights.compress(keep, axis=1), self.threshold)

    def simplified(self) -> "Threshold":
        """The same function with small weights, so that cost follows its structure and not its units."""
        lowest = self.weights.min(axis=0)
        gains, need = self.weights - lowest, self.threshold - int(lowest.sum())
        if need <= 0 or need > int(gains.max(axis=0).sum()):
            return Threshold(self.rows[:0], np.zeros((len(gains), 0), dtype=np.int64), int(need > 0))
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

    def most_nodes(self) -> int:
        """A bound on the diagram, once simplified: a layer has at most a node per undecided sum, or per world."""
        ranges = np.sort(np.ptp(self.weights, axis=0))[::-1].astype(float)
        before, need = ranges.cumsum() - ranges, float(self.threshold - int(self.weights.min(axis=0).sum()))
        undecided = np.minimum(before, need) - np.maximum(need - (ranges.sum() - before), 0) + 2
        depth = np.minimum(np.arange(len(ranges)), np.arange(len(ranges), 0, -1) + 1)
        return int(np.minimum(undecided, np.exp(np.minimum(depth * np.log(len(self.weights)), 60))).sum().round())

    def diagram(self, budget: Budget) -> Diagram:
        simple = self.simplified()
        order = np.argsort(-np.ptp(simple.weights, axis=0), kind="stable")
        weights = simple.weights[:, order]
        sums = _running_sums(weights, simple.threshold, budget)
        layers = (
            np.maximum(np.searchsorted(sums[k + 1], weights[:, k, None] + sums[k], side="right") - 1, 0)
            for k in reversed(range(len(order)))
        )
        return reduced(simple.rows[order], layers, sums[-1] >= simple.threshold).without_idle_rows()


def exact_integers(weights: Array) -> Array:
    """As machine integers if no sum of them can overflow, else as Python integers."""
    largest = max(int(weights.max(initial=0)), -int(weights.min(initial=0)))
    return weights.astype(np.int64 if largest * weights.size < 2**61 else object, copy=False)


def _running_sums(weights: Array, threshold: int, budget: Budget) -> list[Array]:
    """For each layer, sorted sums that each stand for all sums up to the next.

    They grow from both ends, the narrower first: forwards the sums that can be reached, backwards those at
    which the remaining rows' answer changes. Sums whose outcome is decided are clipped into one.
    """
    n_rows = weights.shape[1]
    zero = np.zeros(1, dtype=weights.dtype)
    if not n_rows:
        return [zero]
    low = np.concatenate([zero, weights.min(axis=0).cumsum()])
    high = np.concatenate([zero, weights.max(axis=0).cumsum()])
    lost, won = threshold - (high[-1] - high) - 1, threshold - (low[-1] - low)
    front, back = [zero], [np.array([threshold - 1, threshold], dtype=weights.dtype)]
    cost = len(weights) / 2 * (BIG_INTEGER_COST if weights.dtype == object else 1)
    total = 0
    while len(front) + len(back) <= n_rows:
        if len(front[-1]) <= len(back[-1]):
            k = len(front)
            sums = _distinct_within(front[-1] + weights[:, k - 1, None], lost[k], won[k])
            front.append(sums)
        else:
            k = n_rows - len(back)
            steps = np.append(back[-1][1:] - weights[:, k, None], lost[k])
            sums = _distinct_within(steps, min(max(lost[k], low[k]), high[k]), high[k] + 1)
            back.append(sums)
        total += len(sums)
        budget.require(Work.DIAGRAM_NODES, cost * total)
        require_memory(cost * (20 * total + 100 * len(sums)))
    return front + back[::-1]


def _distinct_within(sums: Array, low: int, high: int) -> Array:
    ordered = np.sort(np.minimum(np.maximum(sums, low), high), axis=None, kind="stable")
    return np.asarray(ordered[np.concatenate([[True], ordered[1:] != ordered[:-1]])])
