"""Gray boxes: a margin that is linear in the labels, rounded into one tally and a threshold."""

import math
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.encoders.prior import Prior
from psi_exact.learners.queries import Query
from psi_exact.networks.priors import by_value, in_doubt
from psi_exact.networks.threshold import Threshold

RESOLUTION = 4000
MOST_LEAN = 0.9
WIDEST_EFFECT = 2  # in standard deviations; under a tiny prior the scale follows the effects instead


@dataclass(frozen=True, eq=False)
class Margin:
    """The expected class's lead over its rival: `observed` plus each row's change in `effects[label, row]`."""

    observed: float
    effects: Array


class GrayBox(Protocol):
    def margin(self, query: Query, rival: int) -> Margin: ...


def duel(query: Query, rival: int, n_classes: int, pull: Array, rival_pull: Array | None = None) -> Array:
    """Effects where a row pulls for the expected class, or for the rival, or else does nothing."""
    effects = np.zeros((n_classes, len(pull)))
    effects[query.expected], effects[rival] = pull, -(pull if rival_pull is None else rival_pull)
    return effects


def rounded(margin: Margin, query: Query, rival: int, prior: Prior, resolution: int) -> tuple[Threshold, bool]:
    """The margin in whole units, and whether that took any rounding."""
    effects = by_value(_with_bystanders_pooled(margin.effects, query, rival, prior), prior.observed)
    effects = ((effects - effects[0]) * prior.covered).take(prior.rows, axis=1)
    chances = prior.by_value.take(prior.rows, axis=1)
    margin, effects = _leaning(margin, effects, chances, query.predicted == query.expected)
    means = np.einsum("vr,vr->r", chances, effects)
    deviation = math.sqrt(np.einsum("vr,vr->", chances, (effects - means) ** 2))
    scale = resolution / (max(deviation, abs(effects).max(initial=0) / WIDEST_EFFECT) or 1)
    is_whole = scale >= 1 and bool((effects == np.rint(effects)).all())
    if is_whole:
        weights, need = effects, -margin.observed
    else:
        weights = np.rint(effects * scale)
        # Rounding must not move the mean.
        need = np.einsum("vr,vr->", chances, weights) - scale * (means.sum() + margin.observed)
    need = float(np.clip(need, -(2**60), 2**60))
    cutoff = query.batch.training.parts.cutoff
    wins_ties = query.expected == (min(query.expected, rival) if cutoff is None else cutoff.positive)
    threshold = math.ceil(need - 1e-9) if wins_ties else math.floor(need + 1e-9) + 1
    # The observed labels, whose sum is 0, must give the model's real outcome.
    threshold = min(threshold, 0) if query.predicted == query.expected else max(threshold, 1)
    rule = Threshold(prior.rows, weights.astype(np.int64), threshold)
    return rule.restricted(in_doubt(weights)), not is_whole


def _with_bystanders_pooled(effects: Array, query: Query, rival: int, prior: Prior) -> Array:
    """A row's changes to classes outside the duel all get their mean effect, so many classes cost as four do."""
    if prior.n_classes <= 3:
        return effects
    outside = prior.observed_classes == 0
    outside[[query.expected, rival]] = False
    lowest = effects.min(axis=0, where=outside, initial=effects.max())
    chances = prior.by_class * outside
    above = np.einsum("cr,cr->r", chances, effects - lowest) / np.maximum(chances.sum(axis=0), 1e-300)
    return np.where(outside, lowest + above, effects)


def _leaning(margin: Margin, effects: Array, chances: Array, is_right: bool) -> tuple[Margin, Array]:
    """Made linear far from the observed labels, a margin can have the wrong sign at them.

    Shifting it would misjudge every world. Instead all effects lean one way by a share of their own size, which
    mends the sign and keeps the mean: many small changes add up to much, but to little noise.
    """
    if (margin.observed >= 0) == is_right or not margin.observed:
        return margin, effects
    mean_size = float(np.einsum("vr,vr->", chances, abs(effects)))
    lean = float(np.clip(margin.observed / max(mean_size, 1e-100), -MOST_LEAN, MOST_LEAN))
    return replace(margin, observed=margin.observed - lean * mean_size), effects + lean * abs(effects)


def log_odds_bias(query: Query) -> float:
    """What a decision threshold adds to the expected class's lead, where that lead is in log-odds."""
    cutoff = query.batch.training.parts.cutoff
    if cutoff is None:
        return 0.0
    needed = cutoff.threshold
    if cutoff.on_probability:
        needed = math.log(max(needed, 1e-300)) - math.log(max(1 - needed, 1e-300))
    return -needed if query.expected == cutoff.positive else needed


def share_bias(query: Query) -> float:
    """What a decision threshold adds to the expected class's lead, where that lead is in shares of the vote."""
    cutoff = query.batch.training.parts.cutoff
    if cutoff is None:
        return 0.0
    return (1 - 2 * cutoff.threshold) * (1 if query.expected == cutoff.positive else -1)


def from_the_mean(lead: float, effects: Array, prior: Prior) -> Margin:
    """The margin whose mean under the prior is `lead`."""
    return Margin(lead + float(np.einsum("cr,cr->", effects, prior.observed_classes - prior.by_class)), effects)
