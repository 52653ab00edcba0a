"""A test of each row's estimate against its exact value.

The level is split evenly over the rows (Bonferroni), which holds however the rows' errors depend on each other.
"""

import numpy as np
from scipy.special import betainc, betaincinv, ndtri, stdtr, stdtrit
from scipy.stats import binom

from psi_exact.base.arrays import TINY, UNDERFLOW, Array
from psi_exact.engines.sampling.estimates import CONFIDENCE, interval
from psi_exact.validation.reported import Reported

POWER = 0.95  # a bias counts as detectable if it is caught this often
MOST_TRIALS = 1e12  # past this the normal test serves alone
MANY_DF = 1e9  # degrees of freedom at which Student's t is the normal law


class RowTests:
    """The arrays have an entry for each of `rows`, the rows that have an estimate."""

    def __init__(self, reported: Reported) -> None:
        self.rows = rows = np.flatnonzero(reported.answered)
        hits, trials, self._stderr = reported.hits[rows], reported.trials[rows], reported.stderr[rows]
        self._df = np.nan_to_num(reported.df[rows], nan=MANY_DF)
        is_counted = ~np.isnan(hits)
        self.estimate = estimate = np.where(is_counted, hits / trials, reported.estimate[rows])
        self._spreads = self._stderr > 0

        # The number of coin tosses that would give this standard error. For a plain count, it is the true one.
        inside = self._spreads & (estimate > 0) & (estimate < 1)
        stderr = np.where(inside, self._stderr, np.nan).clip(TINY)
        self._tosses = estimate * (1 - estimate) / stderr**2
        self._tosses[self._tosses > MOST_TRIALS] = np.nan

        # A sampler that saw one outcome only reports a standard error of 0, which does not say how much it saw.
        # Unless its trials do, it is taken to have seen as much as in its least certain row.
        unanimous = (self._stderr == 0) & np.isin(estimate, (0, 1)) & ~is_counted
        self.is_guessed = unanimous & np.isnan(trials)
        fewest = np.fmin.reduce(self._tosses, initial=np.nan)
        self._trials = np.where(is_counted | unanimous, np.where(self.is_guessed, fewest, trials), np.nan)
        self._counts = ~np.isnan(self._trials)
        self._hits = np.where(is_counted, hits, estimate * self._trials)

    def p_values(self, exact: Array, slack: Array) -> Array:
        """Two-sided, for the value within `slack` of `exact` that is nearest the estimate."""
        estimate = self.estimate
        target = estimate.clip(exact - slack, exact + slack)
        by_counts = _binomial(self._hits, self._trials, target)
        z = abs(estimate - target) / np.where(self._spreads, self._stderr, np.nan).clip(UNDERFLOW)
        # The normal test alone is too eager where few worlds were accepted, so both must reject.
        by_stderr = np.fmax(2 * stdtr(self._df, -z), _binomial(estimate * self._tosses, self._tosses, target))
        p_values = np.fmin(by_counts, by_stderr)
        return np.asarray(np.where(estimate == target, 1.0, np.nan_to_num(p_values)))

    def covers(self, exact: Array, slack: Array) -> Array:
        """Whether each row's 95% interval holds the exact value. Rows that claim no uncertainty are left out."""
        half = stdtrit(self._df, (1 + CONFIDENCE) / 2) * self._stderr
        low, high = np.where(
            self._spreads, [self.estimate - half, self.estimate + half], interval(self._hits, self._trials)
        )
        return np.asarray((low - slack <= exact) & (exact <= high + slack))[self._spreads | self._counts]

    def detectable(self, exact: Array, slack: Array, level: float) -> Array:
        """The bias, upwards and downwards, that each row would show 95% of the time: 2 x rows.

        It is infinite where no bias in that direction would, and NaN in a row that claims no uncertainty.
        """
        tail = level / len(self.rows) / 2
        trials = np.where(self._counts, np.ceil(self._trials).clip(1, MOST_TRIALS), 1)
        sizes = []
        for chance in exact, 1 - exact:
            rejected_from = binom.isf(tail, trials, chance) + 1
            reached = betaincinv(rejected_from, trials - rejected_from + 1, POWER) - chance
            sizes.append(np.where(self._counts, np.where(rejected_from <= trials, reached, np.inf), np.nan))
        by_stderr = np.where(self._spreads, (ndtri(POWER) - stdtrit(self._df, tail)) * self._stderr, np.nan)
        return np.asarray(np.fmin(sizes, by_stderr) + slack)


def _binomial(hits: Array, trials: Array, chance: Array) -> Array:
    """The exact two-sided test, for counts that need not be whole. It is NaN where `trials` is."""
    misses, chance = trials - hits, chance.clip(0, 1)
    at_least = np.where(hits == 0, 1.0, betainc(hits, misses + 1, chance))
    at_most = np.where(misses == 0, 1.0, betainc(misses, hits + 1, 1 - chance))
    return np.asarray(np.minimum(2 * np.minimum(at_least, at_most), 1))
