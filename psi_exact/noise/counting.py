"""How many of the labels that nobody has verified are wrong."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit, logit, ndtri

from psi_exact.base.arrays import Array

ENDS = (0.05, 0.95)  # of the interval
STEPS = ndtri((np.arange(41) + 0.5) / 41)  # equally likely values of a standard normal
MOST_ROWS = 2000  # evenly spaced in their order of doubt, which stand for all
WIDEST_SHARE, WIDEST_RATIO = 0.2, 3  # an interval that is past both, of the rows and of its ends, bounds nothing


@dataclass(frozen=True)
class WrongLabels:
    """The `expected` number of wrong labels that are left, and an interval that holds it with a chance of 90%.

    `spot_checks` is 0 where that interval bounds the number. Otherwise about so many checks of random rows would.
    """

    expected: float
    low: int
    high: int
    spot_checks: int = 0

    def among(self, n_rows: int) -> Self:
        """With the spot checks that it takes, for a count that is in doubt beyond the luck of each label."""
        is_bounded = self.high - self.low <= WIDEST_SHARE * n_rows or self.high <= WIDEST_RATIO * self.low
        if is_bounded:
            return self
        needed = spot_checks_for(min(self.high / n_rows, 0.5))
        return replace(self, spot_checks=math.ceil(needed * n_rows / (needed + n_rows)))


def spot_checks_for(rate: float) -> int:
    """How many random rows narrow the interval of about this rate to the widest share."""
    return math.ceil(rate * (1 - rate) * (2 * float(ndtri(ENDS[1])) / WIDEST_SHARE) ** 2)


def independent_wrong_labels(p_wrong: Array) -> WrongLabels:
    return replace(wrong_labels(np.ones(1), p_wrong[None], np.zeros(1)), spot_checks=0)


def wrong_labels(chances: Array, p_wrong: Array, variances: Array) -> WrongLabels:
    """Each account has a chance, a line of `p_wrong`, and a variance of a shift that all its log-odds share."""
    n_rows = p_wrong.shape[1]
    if not n_rows:
        return WrongLabels(0.0, 0, 0)
    expected, counts = float(chances @ p_wrong.sum(axis=1)), []
    for own, variance in zip(p_wrong, variances, strict=True):
        ends = np.linspace(0, n_rows, min(n_rows, MOST_ROWS) + 1).astype(int)
        sizes = np.diff(ends)
        means = np.minimum(np.add.reduceat(np.sort(own), ends[:-1]) / sizes, 1)
        shifted = expit(logit(means) + np.sqrt(variance) * STEPS[:, None])
        counts.append(shifted @ sizes + np.sqrt(shifted * (1 - shifted) @ sizes) * STEPS[:, None])
    weights = np.repeat(chances, len(STEPS) ** 2)
    low, high = np.quantile(np.ravel(counts), ENDS, weights=weights, method="inverted_cdf")
    return WrongLabels(expected, max(round(min(low, expected)), 0), min(round(max(high, expected)), n_rows)).among(
        n_rows
    )
