"""Fitting one test row's real leads in the shared refits: lead = the labels' tally + a residual."""

import math
from dataclasses import dataclass, replace
from statistics import median

import numpy as np
from scipy.optimize import brentq, nnls
from scipy.special import erfcx

from psi_exact.base.arrays import TINY, Array

EVENNESS = 1.0  # worlds' worth of pull towards an even mix of guesses
TAIL_START = 2.5  # in median sizes of the lead; past it, leads count by their logarithm
BANDWIDTH = 0.5  # the share of the residual's standard deviation that is smoothed
TAIL_FREEDOM = 4  # of Student's t, as `at_least` assumes: a few dozen refits cannot rule out a lead far from theirs
LEAST_UNEXPLAINED = 1e-3  # of the leads' standard deviation
REPEATED_LEAD_DEVIATIONS = 4  # where the lead hardly varies, it is still no further than this from turning
SAME_TALLY = 1e-9  # relative; such worlds show no slope, so the step from the observed labels gives it
SLACK = 0.7  # standard errors by which the fitted share of fixed refits may miss the real one
LEAST_VARIANCE = 0.02  # of one refit's outcome, for that standard error


@dataclass(frozen=True, eq=False)
class ResidualLaw:
    """An even mix of Student's t distributions, one around each refit's residual."""

    centres: Array
    scale: float

    def at_least(self, values: Array) -> Array:
        gaps = self.centres[:, None] - values
        sines = gaps / np.hypot(gaps, 2 * self.scale)  # with four degrees of freedom, the tail is a cubic in these
        return np.asarray((sines * (3 - sines * sines)).sum(axis=0) / (4 * len(gaps)) + 0.5)


@dataclass(frozen=True, eq=False)
class Line:
    """The row is fixed when `slope` x tally + residual is 0 or more. The residual holds the intercept."""

    slope: float
    residual: ResidualLaw
    fidelity: float


def signed_leads(leads: Array, is_right: Array) -> Array:
    """Leads that are above 0 just where the model is right, with their long tails drawn in.

    A tie, a missing score or a score that goes against the prediction becomes half the smallest real lead.
    """
    signs = np.where(is_right, 1.0, -1.0)
    is_sound = leads * signs > 0
    sizes = np.where(is_sound, abs(leads), abs(leads[is_sound]).min() / 2 if is_sound.any() else 1)
    return np.asarray(signs * np.arcsinh(sizes / (TAIL_START * median(sizes.tolist()))))


def mixture(tallies: Array, leads: Array, sizes: Array) -> Array:
    """A weight of 0 or more for each guess. `tallies` is guesses x worlds, and `sizes` their spread under the prior."""
    n_guesses, units = len(tallies), np.maximum(sizes, TINY)
    columns = ((tallies - tallies.mean(axis=1, keepdims=True)) / units[:, None]).T
    unevenness = math.sqrt(EVENNESS) * (np.eye(n_guesses) - 1 / n_guesses)
    weights = nnls(np.vstack([columns, unevenness]), np.append(leads - leads.mean(), np.zeros(n_guesses)))[0]
    return np.asarray((weights if weights.any() else np.ones(n_guesses)) / units * (sizes > 0))


def fit_line(tally: Array, leads: Array, observed: float, size: float, n_fitted: int) -> Line:
    """`observed` is the lead at the observed labels, where the tally is 0.

    `size` is the tally's spread under the prior, and `n_fitted` the number of guesses that were mixed into it.
    """
    n_worlds, x, y = len(leads), tally - tally.mean(), leads - leads.mean()
    freedom, variance = n_worlds - 1 - n_fitted, float(y @ y) / (n_worlds - 1)
    least = LEAST_UNEXPLAINED * math.sqrt(variance)
    if len(set(leads.tolist())) < n_worlds / 2:
        least = max(least, float(abs(leads).min()) / REPEATED_LEAD_DEVIATIONS)

    # One more world's worth of the tally's spread keeps the slope finite where the drawn worlds all missed its rows.
    squares = float(x @ x) + size**2 / n_worlds + TINY
    estimate = float(x @ y) / squares
    unexplained = float(np.sum((y - max(estimate, 0) * x) ** 2)) / freedom
    slope = _mean_above_zero(estimate, max(math.sqrt(unexplained), least) / math.sqrt(squares))
    step = max(abs(tally.mean()), size)  # effects that cancel do not make the slope steep
    if tally.any() and np.ptp(tally) < SAME_TALLY * step:  # as when the labels in doubt are surely wrong
        slope = abs(leads.mean() - observed) / step
    residuals = y - slope * x
    spread = math.sqrt(float(residuals @ residuals) / freedom)
    # The centres are drawn together by as much as the smoothing spreads them.
    centres = leads.mean() - slope * tally.mean() + residuals * math.sqrt((1 - BANDWIDTH**2) * n_worlds / freedom)
    scale = max(BANDWIDTH * spread, least) * math.sqrt(1 - 2 / TAIL_FREEDOM)
    fidelity = max(1 - unexplained / variance, 0) if np.ptp(leads) else float(leads[0] < 0)
    return Line(slope, _anchored(ResidualLaw(centres, scale), slope * tally, float(np.mean(leads > 0))), fidelity)


def _anchored(law: ResidualLaw, tally: Array, share_fixed: float) -> ResidualLaw:
    """Shifted, if need be, until it fixes about as many of the refits' own worlds as they did.

    A line misjudges that share where the lead jumps, as when a rare feature enters a class.
    """

    def share(shift: float) -> float:
        return float(law.at_least(-tally - shift).mean())

    fitted = share(0)
    slack = SLACK * math.sqrt(max(fitted * (1 - fitted), LEAST_VARIANCE) / len(tally))
    if abs(fitted - share_fixed) <= slack:
        return law
    wanted = share_fixed + math.copysign(slack, fitted - share_fixed)
    far = abs(law.centres).max() + abs(tally).max() + law.scale / slack  # where the share is past any that is wanted
    shift = brentq(lambda shift: share(shift) - wanted, -far, far, xtol=LEAST_UNEXPLAINED * law.scale)
    return replace(law, centres=law.centres + shift)


def _mean_above_zero(mean: float, deviation: float) -> float:
    """The mean of a normal distribution, given that it is above 0. A gray box's effects have the right sign."""
    return mean + deviation * math.sqrt(2 / math.pi) / float(erfcx(-mean / deviation / math.sqrt(2)))
