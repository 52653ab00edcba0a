"""How many of the labels that nobody has verified are wrong."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtri

from psi_exact.base.arrays import Array

ENDS = (0.05, 0.95)  # of the interval
STEPS = ndtri((np.arange(41) + 0.5) / 41)  # equally likely values of a standard normal
MOST_ROWS = 2000  # evenly spaced in their order of doubt, which stand for all


@dataclass(frozen=True)
class WrongLabels:
    """The `expected` number of wrong labels that are left, and an interval that holds it with a chance of 90%."""

    expected: float
    low: int
    high: int


def independent_wrong_labels(p_wrong: Array) -> WrongLabels:
    return wrong_labels(np.ones(1), p_wrong[None], np.zeros(1))


def wrong_labels(chances: Array, p_wrong: Array, variances: Array) -> WrongLabels:
    """Each regime has a chance, a line of `p_wrong`, and a variance of a shift that all its log-odds share."""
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
    return WrongLabels(expected, max(round(min(low, expected)), 0), min(round(max(high, expected)), n_rows))
