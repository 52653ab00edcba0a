"""Counts with no tilt, in plain floats. Their round-off is absolute, so they serve where neither outcome is rare."""

import math
from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
from scipy.special import ndtr

from psi_exact.base.arrays import FLOATS, TINY, Array, columns
from psi_exact.base.budget import Budget
from psi_exact.engines.lifted.tails import distinct_weights, merged_prior, require_room
from psi_exact.engines.lifted.transform.changes import Changes
from psi_exact.engines.lifted.transform.roots import staircase_kernel
from psi_exact.engines.lifted.transform.spectrum import leave_one_out_tails
from psi_exact.networks.causes.laws import SharedCause
from psi_exact.networks.reach import NEGLIGIBLE
from psi_exact.networks.rules.staircase import Staircase
from psi_exact.networks.rules.threshold import Threshold
from psi_exact.networks.scores import Joint, Marginals
from psi_exact.networks.tilting import UntiltedWindow, UntiltedWindows

MASS_FOR_14_DIGITS = 20  # of a series, up to which an FFT keeps 14 digits
WORTH_A_TRY = 1e-4  # the least chance of either outcome, were the sum normal
SHARP_DIGITS = 2e9  # a probability this many times its round-off has nine digits
LEAST_PLAIN = 1e-80  # a product of three chances above this does not underflow
FEW_VALUES = 4  # a gray box leaves a row this many weights, so only more are worth merging
MOST_ROWS = 0.8  # a rule on this share of the table is counted on all of it, which saves picking its columns


class UntiltedSum:
    """Rows whose value 0 weighs 0, made ready for several priors. A row's values of one weight are `merged`."""

    def __init__(self, weights: Array) -> None:
        self.weights, self._merged = weights, None
        if len(weights) > FEW_VALUES:
            changes, self._merged = distinct_weights(weights[1:])
            self.weights = np.vstack([weights[:1], changes])
        self.helps = self.weights[1:] > 0

    @cached_property
    def windows(self) -> UntiltedWindows:
        return UntiltedWindows(self.weights)

    @cached_property
    def changes(self) -> Changes:
        return Changes(self.weights)

    def merged(self, prior: Array) -> Array:
        if self._merged is None:
            return prior
        return np.vstack([prior[:1], merged_prior(prior[1:], self._merged, len(self.weights) - 1)])

    def by_given_value(self, by_change: Array) -> Array:
        """Spread a table with a line for each merged change back to a line for each change that was given."""
        if self._merged is None:
            return by_change
        return by_change[:1] if by_change.shape[1] < self._merged.shape[1] else by_change.take(self._cells)

    @cached_property
    def _cells(self) -> Array:
        n_rows = self.weights.shape[1]
        return np.asarray(self._merged * n_rows + np.arange(n_rows))

    def tails(
        self, merged: Array, window: UntiltedWindow, staircase: Staircase, budget: Budget
    ) -> tuple[float, Array, float]:
        """P(fixed); the same with each row forced to each merged value; and a bound on the round-off of any of them.

        Where the outcome is certain, one column stands for all the rows.
        """
        low, base, high = staircase.at(np.array([window.first, round(window.mean), window.last])).tolist()
        if low == high:
            return low, np.full((len(merged), 1), low), math.exp(1 - NEGLIGIBLE)
        require_room(window, budget)
        # The height at the mean sum needs no transform.
        kernel = partial(staircase_kernel, staircase=staircase, window=window, base=base)
        total, _, tails, errors = leave_one_out_tails(
            self.changes, merged, kernel, window.first, window.size, MASS_FOR_14_DIGITS, budget
        )
        tails += base
        return total + base, tails, float(np.max(errors))

    def marginals(self, total: float, tails: Array, rows: Array, error: float) -> Marginals:
        """In plain floats, from what `tails` gives."""
        total, tails = min(max(total, 0), 1), _as_chances(tails, error)
        fixed_if, gaps = map(self.by_given_value, (tails[1:], gaps_of(tails, self.helps, error)))
        return Marginals(total, 1 - total, rows, fixed_if, 1 - tails[0], gaps)


def plain_joint(found: Sequence[Marginals], cause: SharedCause) -> Joint:
    """Join marginals that are plain floats. They stay so, which is much quicker, unless tiny priors would underflow."""
    if all(is_plain(part) for part in (cause.chances, cause.priors)):
        return Joint.of(found, cause, FLOATS)
    return Joint.of([state.in_logs() for state in found], cause)


def is_plain(chances: Array) -> bool:
    return bool(np.count_nonzero(chances <= LEAST_PLAIN) == np.count_nonzero(chances == 0))


def untilted_joint(rule: Threshold, cause: SharedCause, allowed: float, is_sharp: bool, budget: Budget) -> Joint | None:
    """For a simplified rule. With `is_sharp`, even its least scores must have nine digits.

    None where the round-off in a score might be more than is `allowed`. It is the outcomes of all states together that
    must be common, so a state in which one is rare needs no tilt, and one in which it is negligible no count.
    """
    if len(rule.rows) >= MOST_ROWS * (n_rows := cause.priors.shape[2]) and not is_sharp:
        rule = rule.on_all(n_rows)
    tally, staircase = UntiltedSum(rule.weights), rule.staircase
    priors = [tally.merged(prior) for prior in columns(cause.priors, rule.rows)]
    windows = [tally.windows.under(prior) for prior in priors]
    leads = [(window.mean + 0.5 - rule.threshold) / math.sqrt(window.variance + TINY) for window in windows]
    if not WORTH_A_TRY < cause.chances @ ndtr(leads) < 1 - WORTH_A_TRY:
        return None

    found, worst = [], 0.0
    for prior, window in zip(priors, windows, strict=True):
        total, tails, error = tally.tails(prior, window, staircase, budget)
        found.append(tally.marginals(total, tails, rule.rows, error))
        worst = max(worst, error)
    joint, prior = plain_joint(found, cause), columns(cause.prior, rule.rows)
    if joint.numbers is not FLOATS or not is_clear_of(joint, worst / allowed, tally, prior):
        return None
    if is_sharp:
        least, decides = SHARP_DIGITS * worst, joint.decides[tally.helps.any(axis=0)]
        if not ((decides > least).all() and (joint.wrong_and_fixed > least * FLOATS.total(prior[1:])).all()):
            return None
    return joint


def is_clear_of(joint: Joint, size: float, tally: UntiltedSum, prior: Array) -> bool:
    """Whether every score has a divisor that is large against `size`: a tail's round-off over what is allowed.

    A ratio's top is a gap between two tails, and may have been taken as 0; its bottom is one more tail.
    """
    least, p_wrong = 5 * size, FLOATS.total(prior[1:])
    is_rare = (joint.wrong_and_fixed < least * p_wrong) | (joint.kept_and_unfixed < least * prior[0])
    return min(joint.fixed, joint.unfixed) >= least and not (is_rare & tally.helps.any(axis=0)).any()


def gaps_of(tails: Array, helps: Array, error: Array | float) -> Array:
    """What each change adds to the tail. A gap within its round-off of 0 is taken as 0."""
    gaps = tails[1:] - tails[0]
    is_real = gaps > 2 * error
    gaps *= is_real & helps if is_real.any() else is_real
    return np.asarray(np.abs(gaps, out=gaps))  # no zero keeps a sign


def _as_chances(tails: Array, error: float) -> Array:
    if tails.min() <= error:
        tails[tails <= error] = 0
    return tails if tails.max() <= 1 else np.minimum(tails, 1)
