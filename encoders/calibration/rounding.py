"""From effects in floats to a rule in whole numbers."""

import math

import numpy as np

from psi_exact.base.arrays import TINY, Array
from psi_exact.encoders.calibration.fitting import ResidualLaw
from psi_exact.encoders.prior import Prior
from psi_exact.encoders.tally import Tally
from psi_exact.learners.queries import Query
from psi_exact.networks.priors import in_doubt
from psi_exact.networks.rules.residual import Residual
from psi_exact.networks.rules.residual_threshold import ResidualThreshold
from psi_exact.networks.rules.rule import Rule
from psi_exact.networks.rules.threshold import FIRST_ROWS, Threshold

RESOLUTION = 4000  # units per standard deviation, at which rounding moves a score by about 0.001
UNITS_PER_LABEL = 20  # for a typical label's effect, where a residual or a shared cause blurs anything finer
LEAST_RESOLUTION = 500
WIDEST_EFFECT = 2  # in standard deviations; under a tiny prior the scale follows the effects instead
MOST_LEAN = 0.9  # below 1, so that no effect changes its sign
MOST_THRESHOLD = 2**60  # past any sum, and still a machine integer
TIE = 1e-9  # a whole-number margin this close to 0 is 0
CUTS = 24  # states of the residual: this many across the tally's range, and this many across its own
QUANTILES = np.linspace(0, 1, CUTS // 2)
REACH = 6  # standard deviations of the tally that the cuts cover
LEAST_CHANCE = 1e-4  # of either outcome once a label changes: a few dozen refits can vouch for no less


def coarse_resolution(n_effects: float) -> int:
    """The standard deviation of a sum of n effects is about the square root of n times one of them."""
    return int(np.clip(UNITS_PER_LABEL * math.sqrt(n_effects), LEAST_RESOLUTION, RESOLUTION))


def plain_rule(observed: float, tally: Tally, query: Query, prior: Prior, resolution: int) -> tuple[Threshold, bool]:
    """A margin between two classes, `observed` plus the tally, in whole units, and whether that took any rounding."""
    is_right = query.predicted == query.expected
    observed, tally = _leaning(observed, tally, prior, is_right)
    scale = _scale(tally, resolution)
    is_whole = scale >= 1 and _is_whole(tally.changes[:, :FIRST_ROWS]) and _is_whole(tally.changes)
    scale = 1 if is_whole else scale
    weights, drift = _rounded(tally.changes * scale, prior)
    need = min(max(drift - scale * observed, -MOST_THRESHOLD), MOST_THRESHOLD)
    cutoff = query.batch.training.parts.cutoff
    wins_ties = query.expected == (0 if cutoff is None else cutoff.positive)
    threshold = math.ceil(need - TIE) if wins_ties else math.floor(need + TIE) + 1
    return _threshold(weights, threshold, is_right, prior).restricted(in_doubt(weights)), not is_whole


def calibrated_rule(tally: Tally, residual: ResidualLaw, observed: float, prior: Prior, resolution: int) -> Rule:
    """Fixed when the tally plus the residual reach 0. With a residual of 0 it must make up the `observed` lead."""
    scale = _scale(tally, resolution)
    weights, drift = _rounded(tally.changes * scale, prior)
    lowest, highest = int(weights.min(axis=0).sum()), int(weights.max(axis=0).sum())
    plain = _threshold(weights, int(np.clip(np.ceil(-observed * scale), lowest + 1, highest)), observed > 0, prior)

    # Each state of the residual is a cut: the least sum that is fixed.
    whole = Tally.of_changes(weights[1:], prior)
    mean, reach = whole.mean, REACH * whole.deviation + _largest(weights)
    centres = np.sort(residual.centres)
    own = np.interp(QUANTILES * (len(centres) - 1), np.arange(len(centres)), centres)
    around = np.concatenate([own - residual.scale, own + residual.scale])
    across = np.linspace(max(mean - reach, lowest), min(mean + reach, highest), CUTS)
    edges = np.unique(np.rint(np.concatenate([across, np.clip(drift - around * scale, lowest, highest)])))
    chances = np.diff(residual.at_least((drift - edges) / scale), prepend=0, append=1).clip(0)
    chances[[0, -1]] = np.maximum(chances[[0, -1]], LEAST_CHANCE)
    cuts = np.concatenate([[lowest], np.ceil((edges[:-1] + edges[1:]) / 2), [highest + 1]]).astype(np.int64)
    return ResidualThreshold(plain, Residual((plain.threshold - cuts)[::-1], chances[::-1] / chances.sum()))


def with_bystanders_pooled(effects: Array, expected: int, rival: int, prior: Prior) -> Array:
    """A row's changes to classes other than these two all get their mean effect, so many classes cost as four do."""
    if prior.n_classes <= 3:
        return effects
    outside = prior.observed_classes == 0
    outside[[expected, rival]] = False
    lowest = effects.min(axis=0, where=outside, initial=effects.max())
    shares = prior.by_class * outside
    above = np.einsum("cr,cr->r", shares, effects - lowest) / np.maximum(shares.sum(axis=0), TINY)
    return np.where(outside, lowest + above, effects)


def _scale(tally: Tally, resolution: int) -> float:
    return resolution / (max(tally.deviation, _largest(tally.changes) / WIDEST_EFFECT) or 1)


def _largest(table: Array) -> float:
    return float(max(table.max(initial=0), -table.min(initial=0)))


def _is_whole(table: Array) -> bool:
    return bool((table == np.rint(table)).all())


def _rounded(changes: Array, prior: Prior) -> tuple[Array, float]:
    """The weights, values x rows in doubt, and how far rounding moved the mean sum."""
    weights, whole = np.zeros((1 + len(changes), changes.shape[1]), dtype=np.int64), np.rint(changes)
    weights[1:] = whole
    return weights, float(np.vdot(prior.of_rows[1:], whole - changes))


def _threshold(weights: Array, threshold: int, is_right: bool, prior: Prior) -> Threshold:
    """The observed labels, whose sum is 0, must give the model's real outcome."""
    threshold = min(threshold, 0) if is_right else max(threshold, 1)
    return Threshold(prior.rows, weights, threshold)


def _leaning(observed: float, tally: Tally, prior: Prior, is_right: bool) -> tuple[float, Tally]:
    """Made linear far from the observed labels, a margin can have the wrong sign at them.

    Shifting it would misjudge every world. Instead all effects lean one way by a share of their own size, which
    mends the sign and keeps the mean: many small changes add up to much, but to little noise.
    """
    if (observed >= 0) == is_right or not observed:
        return observed, tally
    sizes = abs(tally.changes)
    mean_size = float(np.vdot(prior.of_rows[1:], sizes))
    lean = float(np.clip(observed / max(mean_size, TINY), -MOST_LEAN, MOST_LEAN))
    return observed - lean * mean_size, Tally.of_changes(tally.changes + lean * sizes, prior)
