"""Counts with no tilt, in plain floats. Their round-off is absolute, so they serve where neither outcome is rare."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import ndtr

from psi_exact.base.arrays import FLOATS, TINY, Array
from psi_exact.base.budget import Budget
from psi_exact.engines.lifted.spectrum import leave_one_out_tails
from psi_exact.engines.lifted.tails import distinct_weights, merged_prior, require_room
from psi_exact.networks.laws import SharedCause
from psi_exact.networks.scores import Joint, Marginals
from psi_exact.networks.threshold import Threshold
from psi_exact.networks.tilting import NEGLIGIBLE, Window, untilted_window

LARGE_MASS = 20  # of a series, up to which an FFT keeps 14 digits
WORTH_A_TRY = 1e-4  # the least chance of either outcome, were the sum normal
SHARP_DIGITS = 2e9  # a probability this many times its round-off has nine digits
LEAST_PLAIN = 1e-80  # a product of three chances above this does not underflow

Staircase = Callable[[Array], Array]  # P(fixed) at each of these sums, which never falls as they rise


class UntiltedSum:
    """Rows whose value 0 weighs 0, made ready for several priors."""

    def __init__(self, weights: Array) -> None:
        changes, self._merged = distinct_weights(weights[1:])
        self.weights = np.vstack([weights[:1], changes])

    def merged(self, prior: Array) -> Array:
        if self._merged.shape != prior[1:].shape:
            return prior
        return np.vstack([prior[:1], merged_prior(prior[1:], self._merged, len(self.weights) - 1)])

    def by_given_value(self, tails: Array) -> Array:
        if self._merged.shape[1] != tails.shape[1]:
            return tails
        return np.vstack([tails[:1], np.take_along_axis(tails[1:], self._merged, axis=0)])

    def tails(self, prior: Array, staircase: Staircase, budget: Budget) -> tuple[float, Array, float]:
        """P(fixed); the same with each row forced to each value; and a bound on the round-off of any of them."""
        merged = self.merged(prior)
        window = untilted_window(self.weights, merged)
        low, high = staircase(window.first + np.array([0, window.length - 1]))
        if low == high:
            return float(low), np.full(prior.shape, low), math.exp(1 - NEGLIGIBLE)
        steps, height = self.steps(merged, staircase, window, budget)
        total, _, tails, errors = leave_one_out_tails(
            self.weights, merged, np.fft.rfft(steps).conj().take, window.first, window.size, LARGE_MASS, budget
        )
        return total + height, self.by_given_value(tails + height), float(errors.max())

    def steps(self, merged: Array, staircase: Staircase, window: Window, budget: Budget) -> tuple[Array, float]:
        """The staircase over the window less its height at the mean sum, which needs no transform; and that height."""
        require_room(window, budget)
        height = float(staircase(np.rint(np.einsum("vr,vr->", merged, self.weights))))
        return staircase(window.first + np.arange(window.size)) - height, height


def plain_joint(found: Sequence[Marginals], cause: SharedCause) -> Joint:
    """From marginals in plain floats. They stay so, which is much the quicker, unless tiny priors would underflow."""
    if all(np.count_nonzero(part) == np.count_nonzero(part > LEAST_PLAIN) for part in (cause.chances, cause.priors)):
        return Joint.of(found, cause, FLOATS)
    return Joint.of([state.in_logs() for state in found], cause)


def untilted_joint(rule: Threshold, cause: SharedCause, allowed: float, budget: Budget) -> tuple[Joint, bool] | None:
    """For a simplified rule; and whether even its least scores have nine digits.

    None where the round-off in a score might be more than is `allowed`. It is the outcomes of all states together that
    must be common, so a state in which one is rare needs no tilt, and one in which it is negligible no count.
    """
    tally = UntiltedSum(rule.weights)
    priors = cause.priors if len(rule.rows) == cause.priors.shape[2] else cause.priors.take(rule.rows, axis=2)
    # The mean squares stand for the variances, which they exceed by little.
    means, squares = (priors.reshape(len(priors), -1) @ (rule.weights * 1.0).ravel() ** power for power in (1, 2))
    rough = cause.chances @ ndtr((means + 0.5 - rule.threshold) / np.sqrt(squares + TINY))
    if not WORTH_A_TRY < rough < 1 - WORTH_A_TRY:
        return None

    found, errors, helps = [], [], rule.weights[1:] > 0
    for prior in priors:
        total, tails, error = tally.tails(prior, lambda sums: (sums >= rule.threshold) * 1.0, budget)
        total, tails = min(max(total, 0), 1), np.where(tails > error, np.minimum(tails, 1), 0)
        gaps = tails[1:] - tails[0]
        gaps[~helps | (gaps <= 2 * error)] = 0
        found.append(Marginals(total, 1 - total, rule.rows, tails[1:], 1 - tails[0], gaps))
        errors.append(error)
    joint = plain_joint(found, cause)
    if joint.numbers is not FLOATS:
        return None
    # A ratio's top is a gap between two tails, and may have been taken as 0; its bottom is one more tail.
    least, is_helping, prior = 5 * max(errors) / allowed, helps.any(axis=0), cause.prior.take(rule.rows, axis=1)
    p_wrong = prior[1:].sum(axis=0)
    is_rare = (joint.wrong_and_fixed < least * p_wrong) | (joint.kept_and_unfixed < least * prior[0])
    if min(joint.fixed, joint.unfixed) < least or (is_rare & is_helping).any():
        return None
    least = SHARP_DIGITS * max(errors)
    is_sharp = (joint.decides[is_helping] > least).all() and (joint.wrong_and_fixed > least * p_wrong).all()
    return joint, bool(is_sharp)
