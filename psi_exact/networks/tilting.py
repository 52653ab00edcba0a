"""Exponential tilting: re-weight independent rows until a rare sum is a typical one, and find where that sum lies."""

import math
from dataclasses import dataclass

import numpy as np

from psi_exact.base.arrays import LARGEST_LOG, TINY, Array, log
from psi_exact.networks.reach import NEGLIGIBLE, Reach

MOST_STEPS = 200  # of the search for a rate; halving alone settles a float in fewer
NEAR_ENOUGH = 0.1  # the mean's squared distance from its target, in variances
GROWTH = 4  # a step multiplies the rate by this at most: where the variance is tiny, Newton's step overshoots
STEP_IN_DEVIATIONS = 8  # the trial rates then range from 1 to 70 per widest step


@dataclass(frozen=True, eq=False)
class Tilt:
    """`chances` is the prior times exp(rate * weight), normalised. Weights count from each row's `mode`."""

    rate: float
    chances: Array
    mode: Array  # the weight of each row's most likely value
    log_norms: Array
    variances: Array


def tilt(weights: Array, prior: Array, target: float) -> Tilt:
    """The tilt, at a rate of 0 or more, that brings the mean sum near `target`.

    Any rate gives correct results in exact arithmetic; a poor one shows in the bound on round-off.
    """
    spread, log_chances = weights.astype(float), log(prior)
    first_step = GROWTH / (float(np.ptp(spread)) or 1)
    low, high, rate, needed = 0.0, math.inf, 0.0, 0.0
    for attempts_left in reversed(range(MOST_STEPS)):
        scores = log_chances + rate * spread
        peak = scores.max(axis=0)
        chances = np.exp(scores - peak) if rate else prior.copy()
        chances /= chances.sum(axis=0)
        means = np.einsum("vr,vr->r", chances, spread)
        variances = np.einsum("vr,vr->r", chances, (spread - means) ** 2)
        short, variance = target - float(means.sum()), float(variances.sum())
        if short**2 <= NEAR_ENOUGH * variance or (short <= 0 and rate == 0) or not attempts_left:
            break
        low, high = (rate, high) if short > 0 else (low, rate)
        needed = needed if rate else short
        # Under tiny priors the mean rises exponentially, so Newton's step is taken on the logarithm of its rise.
        risen = needed - short
        step = risen * math.log(needed / risen) if risen > TINY else short
        rate = min(rate + step / max(variance, TINY), GROWTH * rate + first_step)
        if not low < rate < high:
            rate = (low + high) / 2
    mode = np.where(scores == peak, weights, np.iinfo(np.int64).min).max(axis=0)
    log_of_mode = np.where(weights == mode, log_chances, -np.inf).max(axis=0)
    log_norms = log_of_mode - np.log(chances.max(axis=0))
    # Under a gentle tilt that is a difference of near equals, whose round-off would add up over the rows.
    exponents = rate * (spread - mode)
    gentle = abs(exponents).max(axis=0) < 1
    log_norms[gentle] = np.log1p(np.einsum("vr,vr->r", prior, np.expm1(exponents.clip(-1, 1))))[gentle]
    return Tilt(rate, chances, mode, log_norms, variances)


def rarer_side(weights: Array, prior: Array, threshold: int) -> tuple[Array, int, bool]:
    """The outcome away from the mean, as weights and a threshold to reach; and whether it is the given one."""
    if np.einsum("vr,vr->", prior, weights) < threshold - 0.5:
        return weights, threshold, True
    return -weights, 1 - threshold, False


def extremes(weights: Array, prior: Array) -> tuple[Array, Array]:
    """Each row's lowest and highest weight that has a chance."""
    possible = prior > 0
    lowest = np.where(possible, weights, weights.max()).min(axis=0)
    return lowest, np.where(possible, weights, weights.min()).max(axis=0)


@dataclass(frozen=True, eq=False)
class Window:
    """The `size` cells that hold the sum. Of them, `length` count, from the sum `first` up."""

    size: int
    first: int
    length: int

    @property
    def last(self) -> int:
        return self.first + self.length - 1


@dataclass(frozen=True, eq=False)
class UntiltedWindow(Window):
    mean: float
    variance: float


@dataclass(frozen=True, eq=False)
class TiltedWindow(Window):
    tilted: Tilt
    negligible: float  # the sum lies outside with a chance of exp(-negligible) at most


def window_for(weights: Array, prior: Array, threshold: int, is_deep: bool = False) -> TiltedWindow | None:
    """For a threshold above the mean. None where no world that has a chance reaches it.

    A deep window also holds the sums that only matter once a row is forced against the tilt.
    """
    lowest, highest = extremes(weights, prior)
    if not lowest.sum() < threshold <= highest.sum():
        return None
    tilted = tilt(weights, prior, threshold - 0.5)
    widest = int(np.ptp(weights, axis=0).max())  # forcing a row moves the sum by up to this
    negligible = min(NEGLIGIBLE + is_deep * 2 * tilted.rate * widest, LARGEST_LOG)
    _, _, low, high = Reach(weights, lowest, highest).under(tilted.chances, 0.5, negligible)
    low, high = min(low, threshold), max(high, threshold)
    size = 1 << (high - low + 2 * widest + 1).bit_length()
    return TiltedWindow(size, threshold, high + widest - threshold + 1, tilted, negligible)


class UntiltedWindows:
    """What follows from the weights alone is worked out once."""

    def __init__(self, weights: Array) -> None:
        self._reach = Reach(weights, weights.min(axis=0), weights.max(axis=0))

    def under(self, prior: Array, forced_rows: int = 1) -> UntiltedWindow:
        """Every sum that is likely under the prior itself, with any `forced_rows` forced to any values."""
        widest = self._reach.longest_step
        # Under a tiny prior the variance is tiny too, but the sum still moves by whole weights.
        mean, variance, low, high = self._reach.under(prior, (widest + 1) / STEP_IN_DEVIATIONS)
        length = high - low + 2 * forced_rows * widest + 1
        return UntiltedWindow(1 << length.bit_length(), low - forced_rows * widest, length, mean, variance)
