"""From effects in floats to a rule in whole numbers."""

import math
from dataclasses import replace

import numpy as np

from psi_exact.base.arrays import TINY, Array
from psi_exact.encoders.calibration.fitting import ResidualLaw
from psi_exact.encoders.gray.margins import Margin, spread_of
from psi_exact.encoders.prior import Prior
from psi_exact.learners.queries import Query
from psi_exact.networks.priors import by_value, in_doubt
from psi_exact.networks.residual import Residual
from psi_exact.networks.rule import Rule
from psi_exact.networks.threshold import Threshold

RESOLUTION = 4000  # units per standard deviation, at which rounding moves a score by about 0.001
UNITS_PER_LABEL = 20  # for a typical label's effect, where a residual or a shared cause blurs anything finer
LEAST_RESOLUTION = 500
WIDEST_EFFECT = 2  # in standard deviations; under a tiny prior the scale follows the effects instead
MOST_LEAN = 0.9  # below 1, so that no effect changes its sign
MOST_THRESHOLD = 2**60  # past any sum, and still a machine integer
TIE = 1e-9  # a whole-number margin this close to 0 is 0
CUTS = 24  # states of the residual: this many across the tally's range, and this many across its own
REACH = 6  # standard deviations of the tally that the cuts cover
LEAST_CHANCE = 1e-4  # of either outcome once a label changes: a few dozen refits can vouch for no less


def coarse_resolution(n_effects: float) -> int:
    """The standard deviation of a sum of n effects is about the square root of n times one of them."""
    return int(np.clip(UNITS_PER_LABEL * math.sqrt(n_effects), LEAST_RESOLUTION, RESOLUTION))


def plain_rule(margin: Margin, query: Query, prior: Prior, resolution: int) -> tuple[Threshold, bool]:
    """A margin between two classes in whole units, and whether that took any rounding."""
    effects, by_values, is_right = _by_value(margin.effects, prior), _in_doubt(prior), query.predicted == query.expected
    margin, effects = _leaning(margin, effects, by_values, is_right)
    scale = _scale(effects, by_values, resolution)
    is_whole = scale >= 1 and bool((effects == np.rint(effects)).all())
    scale = 1 if is_whole else scale
    weights = np.rint(effects * scale)
    need = np.clip(
        _drift(weights, effects * scale, by_values) - scale * margin.observed, -MOST_THRESHOLD, MOST_THRESHOLD
    )
    cutoff = query.batch.training.parts.cutoff
    wins_ties = query.expected == (0 if cutoff is None else cutoff.positive)
    threshold = math.ceil(need - TIE) if wins_ties else math.floor(need + TIE) + 1
    return _threshold(weights, threshold, is_right, prior), not is_whole


def calibrated_rule(by_class: Array, residual: ResidualLaw, observed: float, prior: Prior, resolution: int) -> Rule:
    """Fixed when the effects plus the residual reach 0. With a residual of 0 they must make up the `observed` lead."""
    effects, by_values = _by_value(by_class, prior), _in_doubt(prior)
    scale = _scale(effects, by_values, resolution)
    weights = np.rint(effects * scale)
    lowest, highest = int(weights.min(axis=0).sum()), int(weights.max(axis=0).sum())
    plain = _threshold(weights, int(np.clip(np.ceil(-observed * scale), lowest + 1, highest)), observed > 0, prior)

    # Each state of the residual is a cut: the least sum that is fixed.
    drift, (mean, deviation) = _drift(weights, effects * scale, by_values), spread_of(weights, by_values)
    reach = REACH * deviation + abs(weights).max()
    own = np.quantile(residual.centres, np.linspace(0, 1, CUTS // 2))
    around = np.concatenate([own - residual.scale, own + residual.scale])
    across = np.linspace(max(mean - reach, lowest), min(mean + reach, highest), CUTS)
    edges = np.unique(np.rint(np.concatenate([across, np.clip(drift - around * scale, lowest, highest)])))
    chances = np.diff(residual.at_least((drift - edges) / scale), prepend=0, append=1).clip(0)
    chances[[0, -1]] = np.maximum(chances[[0, -1]], LEAST_CHANCE)
    cuts = np.concatenate([[lowest], np.ceil((edges[:-1] + edges[1:]) / 2), [highest + 1]]).astype(np.int64)
    return plain.with_residual(Residual((plain.threshold - cuts)[::-1], chances[::-1] / chances.sum()), prior.rows)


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


def _in_doubt(prior: Prior) -> Array:
    return prior.of_rows(prior.by_value)


def _by_value(by_class: Array, prior: Prior) -> Array:
    """The change from the observed label, values x rows in doubt."""
    effects = by_value(by_class, prior.observed)
    return prior.of_rows((effects - effects[0]) * prior.covered)


def _scale(effects: Array, prior: Array, resolution: int) -> float:
    return resolution / float(max(spread_of(effects, prior)[1], abs(effects).max(initial=0) / WIDEST_EFFECT) or 1)


def _drift(weights: Array, unrounded: Array, prior: Array) -> float:
    """How far rounding moved the mean sum."""
    return float(np.einsum("vr,vr->", prior, weights - unrounded))


def _threshold(weights: Array, threshold: int, is_right: bool, prior: Prior) -> Threshold:
    """The observed labels, whose sum is 0, must give the model's real outcome."""
    threshold = min(threshold, 0) if is_right else max(threshold, 1)
    return Threshold(prior.rows, weights.astype(np.int64), threshold).restricted(in_doubt(weights))


def _leaning(margin: Margin, effects: Array, prior: Array, is_right: bool) -> tuple[Margin, Array]:
    """Made linear far from the observed labels, a margin can have the wrong sign at them.

    Shifting it would misjudge every world. Instead all effects lean one way by a share of their own size, which
    mends the sign and keeps the mean: many small changes add up to much, but to little noise.
    """
    if (margin.observed >= 0) == is_right or not margin.observed:
        return margin, effects
    mean_size = float(np.einsum("vr,vr->", prior, abs(effects)))
    lean = float(np.clip(margin.observed / max(mean_size, TINY), -MOST_LEAN, MOST_LEAN))
    return replace(margin, observed=margin.observed - lean * mean_size), effects + lean * abs(effects)
