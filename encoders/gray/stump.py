"""The decision stump as a gray box: the likelier of the two ways in which its answer can turn.

Either the majority turns in the test row's leaf, or a split that gives the other answer overtakes the best.
"""

import numpy as np

from psi_exact.base.arrays import TINY, Array
from psi_exact.base.budget import Budget
from psi_exact.base.errors import UnsupportedError
from psi_exact.encoders.gray.margins import Formula, Margin, from_the_mean
from psi_exact.encoders.mechanics.stump_splits import Splits
from psi_exact.encoders.prior import Prior
from psi_exact.encoders.tally import Tally
from psi_exact.learners.inputs import dense
from psi_exact.learners.queries import Query
from psi_exact.learners.training import Training

GAIN_DIGITS = 10  # so that round-off picks no split


class StumpGray(Formula):
    def __init__(self, training: Training, prior: Prior) -> None:
        self._splits = splits = Splits(training, prior.by_class * training.weights, Budget())
        if not len(splits.gains):
            raise UnsupportedError("The stump has no split to make.")
        self._weights, self._prior = training.weights, prior
        self._gains = np.round(splits.gains / splits.root.sum(), GAIN_DIGITS)

    def margin(self, query: Query, contrast: Array) -> Margin:
        splits, prior = self._splits, self._prior
        x_goes_left = query.vector.astype(np.float32)[splits.features] <= splits.thresholds
        leaves = np.where(x_goes_left, splits.lefts, splits.root - splits.lefts)
        wins, best = leaves.argmax(axis=0) == query.expected, int(self._gains.argmax())
        votes = np.outer(contrast, self._weights * (self._goes_left(best) == x_goes_left[best]))
        ways = [Margin(float((votes * prior.observed_classes).sum()), votes)]
        if (others := wins != wins[best]).any():
            challenger = int(np.where(others, self._gains, -np.inf).argmax())
            ours, theirs = (best, challenger) if wins[best] else (challenger, best)
            lead = float(splits.gains[ours] - splits.gains[theirs])
            ways.append(from_the_mean(lead, self._effects(ours) - self._effects(theirs), prior))
        return min(ways, key=self._deviations_from_turning)

    def _goes_left(self, split: int) -> Array:
        splits = self._splits
        return np.asarray(dense(splits.X[:, [splits.features[split]]])[:, 0] <= splits.thresholds[split])

    def _effects(self, split: int) -> Array:
        splits, left = self._splits, self._splits.lefts[:, [split]]
        return np.asarray(
            self._weights * np.where(self._goes_left(split), splits.slopes(left), splits.slopes(splits.root - left))
        )

    def _deviations_from_turning(self, margin: Margin) -> float:
        tally = Tally.of(margin.effects, self._prior)
        return abs(margin.observed + tally.mean) / (tally.deviation + TINY)
