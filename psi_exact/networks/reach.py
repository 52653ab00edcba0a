"""How far a sum of independent rows strays from its mean, but for a negligible chance.

This is Chernoff's bound, with the widest rows taken as they are and the others by Bennett's inequality.
"""

import math

import numpy as np

from psi_exact.base.arrays import LARGEST_LOG, Array
from psi_exact.base.compiling import compiled_if_large

NEGLIGIBLE = 40.0  # exp(-40) is 4e-18
WIDEST_ROWS = 32  # taken as they are, since a few outliers would loosen the bound
FARTHEST = 2.0**62  # past any sum of machine integers
FIRST_RATE, RATE_STEP, N_RATES = 9.0, 0.6, 10  # that are tried, per standard deviation; 9 suits a normal sum


class Reach:
    """Each row's weight lies between its `lowest` and its `highest`."""

    def __init__(self, weights: Array, lowest: Array, highest: Array) -> None:
        ranges, n_others = highest - lowest, len(lowest) - WIDEST_ROWS
        bound = int(np.partition(ranges, n_others - 1)[n_others - 1]) if n_others > 0 else 0
        self._weights, self._widest, self._bound = weights.astype(float, "C"), np.flatnonzero(ranges > bound), bound
        self._ends, self.longest_step = (int(lowest.sum()), int(highest.sum())), int(ranges.max())

    def under(
        self, chances: Array, least_deviation: float, negligible: float = NEGLIGIBLE
    ) -> tuple[float, float, int, int]:
        """The sum's mean, variance, and least and greatest likely values.

        The rates that are tried suit a sum that spreads by `least_deviation` or more.
        """
        chances, bound = np.ascontiguousarray(chances), float(max(self._bound, 1))
        mean, variance, strays = _strays(chances, self._weights, self._widest, bound, least_deviation, negligible)
        lowest, highest = self._ends
        return mean, variance, max(lowest, int(mean - strays[0] - 1)), min(highest, int(mean + strays[1] + 1))


@compiled_if_large
def _strays(
    chances: Array, weights: Array, widest: Array, bound: float, least_deviation: float, negligible: float
) -> tuple[float, float, Array]:
    """The mean, the variance, and how far below and above. Only the `widest` rows have a range past `bound`."""
    n_values, n_rows = chances.shape
    means, variances = np.zeros(n_rows), np.zeros(n_rows)
    for value in range(n_values):
        for row in range(n_rows):
            means[row] += chances[value, row] * weights[value, row]
    for value in range(n_values):
        for row in range(n_rows):
            offset = weights[value, row] - means[row]
            variances[row] += chances[value, row] * offset * offset
    mean, of_widest, of_others = 0.0, 0.0, 0.0
    for row in widest:
        of_widest, variances[row] = of_widest + variances[row], 0.0
    for row in range(n_rows):
        mean, of_others = mean + means[row], of_others + variances[row]

    strays = np.full(2, FARTHEST)
    for side in range(2):
        rate = FIRST_RATE / math.sqrt(of_widest + of_others + least_deviation * least_deviation)
        for _ in range(N_RATES):
            if rate * bound < LARGEST_LOG:
                signed = rate * (2 * side - 1)
                cumulant = of_others * (math.expm1(rate * bound) - rate * bound) / (bound * bound)
                for row in widest:
                    peak, total = -math.inf, 0.0
                    for value in range(n_values):
                        if chances[value, row] > 0:
                            peak = max(peak, signed * (weights[value, row] - means[row]))
                    for value in range(n_values):
                        if chances[value, row] > 0:
                            total += chances[value, row] * math.exp(signed * (weights[value, row] - means[row]) - peak)
                    cumulant += peak + math.log(total)
                stray = (cumulant + negligible) / rate
                if stray > strays[side] != FARTHEST:  # it has one minimum, which is now passed
                    break
                strays[side] = min(stray, FARTHEST)
            rate *= RATE_STEP
    return mean, of_widest + of_others, strays
