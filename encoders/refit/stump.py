"""The decision stump, exact for refits: the split is chosen again in every world.

Equally good splits are far too common to refit, so the tree's arithmetic is repeated operation by operation,
and the order in which it tries features is found by asking it.
"""

import math
from functools import partial

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget
from psi_exact.base.errors import UnsupportedError
from psi_exact.encoders.builders.choice import tally_diagram
from psi_exact.encoders.builders.tally import Tally, distinct_columns, require_room_for_stats
from psi_exact.encoders.mechanics.stump_splits import Splits, exact_gains
from psi_exact.encoders.prior import Prior
from psi_exact.learners.inputs import as_floats, dense
from psi_exact.learners.queries import Query
from psi_exact.learners.training import Training
from psi_exact.networks.rules.diagram import Diagram

GAIN_ROUND_OFF = 1e-6  # per unit of weight, and generous: a split that is kept needlessly costs only time


class StumpRefit:
    def __init__(self, training: Training, prior: Prior, budget: Budget) -> None:
        self._model = training.classifier
        require_room_for_stats(len(prior.rows), 1, budget)
        self._prior, self._budget, self._weights = prior, budget, training.weights

        votes = prior.observed_classes * self._weights
        splits = Splits(training, votes, budget)
        kept = self._contenders(splits)
        features, thresholds, lefts = splits.features[kept], splits.thresholds[kept], splits.lefts[:, kept]
        require_room_for_stats(len(prior.rows), len(features), budget)
        goes_left = dense(splits.X[prior.rows][:, features]) <= thresholds
        # Stat 0 is the root, and the others are the left side of each split.
        stats = np.column_stack([np.ones(len(prior.rows)), goes_left]) * self._weights[prior.rows, None]
        totals = np.column_stack([votes.sum(axis=1), lefts])
        base = totals - (votes[:, prior.rows] > 0) @ stats
        # A split that always scores the same as an earlier one never wins.
        firsts, _ = distinct_columns(np.vstack([stats, base]))
        self._stats, self._base = stats[:, firsts], base[:, firsts]
        self._sizes = totals[:, firsts].sum(axis=0)  # the same in every world
        self._features, self._thresholds = features[firsts[1:] - 1], thresholds[firsts[1:] - 1]

    def rule(self, query: Query) -> Diagram:
        x = dense(as_floats(query.exact_features, np.float32))[0]
        if np.isnan(x).any():
            raise UnsupportedError("The stump's refits are not modelled for missing values.")
        decide = partial(self._decide, x[self._features] <= self._thresholds, query.expected)
        return tally_diagram(Tally(self._prior.rows, self._stats, self._base, decide), self._prior, self._budget)

    def _decide(self, x_goes_left: Array, expected: int, tallies: Array) -> tuple[Array, None]:
        leaf = root = tallies[:, 0]
        if len(x_goes_left):
            lefts, n_left = tallies[:, 1:], self._sizes[1:, None]
            gains = exact_gains(lefts, root[:, None] - lefts, n_left, self._sizes[0] - n_left, self._model.criterion)
            best = gains.argmax(axis=0)
            left = lefts[:, best, np.arange(len(best))]
            leaf = np.where(x_goes_left[best], left, root - left)
        return leaf.argmax(axis=0) == expected, None

    def _contenders(self, splits: Splits) -> Array:
        """The splits that can win in some world, in the order tried."""
        total = splits.root.sum()
        per_weight = 2 if self._model.criterion == "gini" else math.log2(total) + 2
        slack = 2 * per_weight * self._weights[self._prior.rows].sum() + GAIN_ROUND_OFF * total
        kept = np.flatnonzero(splits.gains >= splits.gains.max(initial=-np.inf) - slack)
        turn = np.zeros(splits.X.shape[1], dtype=np.intp)
        order = splits.order_tried(np.unique(splits.features[kept]).tolist())
        turn[order] = np.arange(len(order))
        return np.asarray(kept[np.argsort(turn[splits.features[kept]], kind="stable")])
