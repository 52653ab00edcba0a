"""The decision stump, exact for refits: the split is chosen again in every world.

Equally good splits are far too common to refit, so the tree's arithmetic is repeated operation by operation,
and the order in which it tries features is found by asking it.
"""

import math
from collections.abc import Iterator
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from psi_exact.encoders.building import tally_diagram
from psi_exact.encoders.doubt import Doubt
from psi_exact.encoders.inputs import dense
from psi_exact.encoders.query import Query
from psi_exact.encoders.tally import Tally, distinct_columns, require_room_for_stats
from psi_exact.encoders.training import Training
from scipy import sparse
from scipy.special import xlogy
from sklearn.base import clone

from psi_exact.arrays import Array
from psi_exact.budget import Budget, Work
from psi_exact.diagram import Diagram
from psi_exact.errors import UnsupportedError

SMALLEST_GAP = np.float32(1e-7)  # the tree takes closer values as equal
PLAIN: dict[str, Any] = {
    "splitter": "best",
    "class_weight": None,
    "ccp_alpha": 0,
    "min_impurity_decrease": 0,
    "monotonic_cst": None,
}


class StumpRefit:
    def __init__(self, training: Training, doubt: Doubt, budget: Budget) -> None:
        self._model = model = training.classifier
        X = training.features
        X = sparse.csc_array(X, dtype=np.float32) if sparse.issparse(X) else np.asarray(X, dtype=np.float32)
        _require_plain(training, X)
        require_room_for_stats(len(doubt.rows), 1, budget)
        budget.require(Work.TABLE_CELLS, 20 * (X.shape[0] + 500) * X.shape[1])
        self._doubt, self._budget, self._weights = doubt, budget, training.weights
        self._impurity = _gini if model.criterion == "gini" else _entropy

        votes = doubt.observed_classes * self._weights
        features, thresholds, lefts = self._contenders(X, votes)
        require_room_for_stats(len(doubt.rows), len(features), budget)
        goes_left = dense(X[doubt.rows][:, features]) <= thresholds
        # Stat 0 is the root, and the others are the left side of each split.
        stats = np.column_stack([np.ones(len(doubt.rows)), goes_left]) * self._weights[doubt.rows, None]
        totals = np.column_stack([votes.sum(axis=1), lefts])
        base = totals - (votes[:, doubt.rows] > 0) @ stats
        # A split that always scores the same as an earlier one never wins.
        firsts, _ = distinct_columns(np.vstack([stats, base]))
        self._stats, self._base, self._sizes = (
            stats[:, firsts],
            base[:, firsts],
            totals[:, firsts].sum(axis=0),
        )
        self._features, self._thresholds = features[firsts[1:] - 1], thresholds[firsts[1:] - 1]

    def rule(self, query: Query) -> Diagram:
        x = dense(query.exact_features)[0].astype(np.float32)
        if np.isnan(x).any():
            raise UnsupportedError("The stump's refits are not modelled for missing values.")
        decide = partial(self._decide, x[self._features] <= self._thresholds, query.expected)
        return tally_diagram(Tally(self._doubt.rows, self._stats, self._base, decide), self._doubt, self._budget)

    def _decide(self, x_goes_left: Array, expected: int, tallies: Array) -> tuple[Array, None]:
        leaf = root = tallies[:, 0]
        if len(x_goes_left):
            lefts, n_left = tallies[:, 1:], self._sizes[1:, None]
            n_right = self._sizes[0] - n_left
            gains = -n_right * self._impurity(root[:, None] - lefts, n_right)
            gains -= n_left * self._impurity(lefts, n_left)
            best = gains.argmax(axis=0)
            left = lefts[:, best, np.arange(len(best))]
            leaf = np.where(x_goes_left[best], left, root - left)
        return leaf.argmax(axis=0) == expected, None

    def _contenders(self, X: Any, votes: Array) -> tuple[Array, Array, Array]:
        """The splits that can win in some world, in the order tried: feature, threshold, left class counts."""
        splits = dict(self._splits(X, votes))
        varying = list(splits)
        if self._model.max_features is not None:
            splits = {feature: splits[feature] for feature in self._order_tried(X.shape[1], varying, varying)}
        root = votes.sum(axis=1, keepdims=True)
        gains = {
            f: _purity(lefts, self._model) + _purity(root - lefts, self._model) for f, (_, lefts) in splits.items()
        }
        per_weight = 2 if self._model.criterion == "gini" else math.log2(root.sum()) + 2
        slack = 2 * per_weight * self._weights[self._doubt.rows].sum() + 1e-6 * root.sum()
        floor = max((gain.max(initial=-np.inf) for gain in gains.values()), default=0) - slack
        order = self._order_tried(X.shape[1], varying, [f for f in gains if (gains[f] >= floor).any()])
        kept = [(f, gains[f] >= floor) for f in order]
        return (
            np.repeat(np.array(order, dtype=np.intp), [keep.sum() for _, keep in kept]),
            np.concatenate([[], *(splits[f][0][keep] for f, keep in kept)]),
            np.hstack([root[:, :0], *(splits[f][1][:, keep] for f, keep in kept)]),
        )

    def _splits(self, X: Any, votes: Array) -> Iterator[tuple[int, tuple[Array, Array]]]:
        """For each feature that is not constant, its allowed thresholds and the class counts left of each."""
        model, used = self._model, np.flatnonzero(self._weights)
        least_rows = _as_count(model.min_samples_leaf, X.shape[0])
        may_split = len(used) >= _as_count(model.min_samples_split, X.shape[0])
        least_weight = model.min_weight_fraction_leaf * self._weights.sum()
        for feature in range(X.shape[1] if may_split else 0):
            column = dense(X[:, [feature]])[:, 0]
            order = used[np.argsort(column[used])]
            values = column[order]
            if values[-1] <= values[0] + SMALLEST_GAP:
                continue
            n_left = 1 + np.flatnonzero(values[1:] > values[:-1] + SMALLEST_GAP)
            lefts = votes[:, order].cumsum(axis=1)[:, n_left - 1]
            weight = lefts.sum(axis=0)
            allowed = np.minimum(n_left, len(used) - n_left) >= least_rows
            allowed &= np.minimum(weight, self._weights.sum() - weight) >= least_weight
            thresholds = values[n_left - 1].astype(float) / 2 + values[n_left].astype(float) / 2
            yield feature, (thresholds[allowed], lefts[:, allowed])

    def _order_tried(self, n_features: int, varying: list[int], wanted: list[int]) -> list[int]:
        """Those of `wanted` that the tree tries, in order.

        The order depends on the seed and on which features are constant. Among features that all split a toy
        table perfectly, the first tried wins; it is then spoilt, and the question is asked again.
        """
        self._budget.require(Work.REFITS, len(wanted) * (1 + n_features / 5000))
        probe = clone(self._model).set_params(min_samples_leaf=1, min_samples_split=2, min_weight_fraction_leaf=0)
        labels, useless = np.array([0, 0, 1, 1]), np.array([[0], [1], [0], [1]])
        toy = np.zeros((4, n_features), dtype=np.float32)
        toy[:, varying], toy[:, wanted] = useless, labels[:, None]
        order: list[int] = []
        while len(order) < len(wanted):
            winner = int(clone(probe).fit(toy, labels).tree_.feature[0])
            if winner < 0 or not np.array_equal(toy[:, winner], labels):
                break
            order.append(winner)
            toy[:, [winner]] = useless
        return order


def _require_plain(training: Training, X: Any) -> None:
    model = training.classifier
    unusual = [name for name, plain in PLAIN.items() if not np.array_equal(getattr(model, name), plain)]
    if model.max_depth != 1 or model.max_leaf_nodes is not None:
        unusual.append("max_depth other than 1" if model.max_depth != 1 else "max_leaf_nodes")
    if (training.weights % 1).any() or training.weights.sum() > 2**26:
        unusual.append("a sample_weight that is not a small whole number")
    if np.isnan(X.data if sparse.issparse(X) else X).any():
        unusual.append("missing values")
    if training.parts.cutoff is not None:
        unusual.append("a decision threshold")
    if unusual:
        raise UnsupportedError(f"A tree's refits are not modelled with {', '.join(unusual)}.")


def _as_count(number: Any, n_rows: int) -> int:
    return int(number) if isinstance(number, Integral) else math.ceil(number * n_rows)


def _purity(counts: Array, model: Any) -> Array:
    """Minus a side's size times its impurity, but for a constant and for round-off."""
    size = counts.sum(axis=0)
    if model.criterion == "gini":
        return np.asarray((counts**2).sum(axis=0) / size)
    return np.asarray(xlogy(counts, counts / size).sum(axis=0) / math.log(2))


def _gini(counts: Array, size: Array) -> Array:
    return np.asarray(1.0 - np.einsum("c...,c...->...", counts, counts) / (size * size))


def _entropy(counts: Array, size: Array) -> Array:
    entropy = np.zeros(counts.shape[1:])
    for count in counts:
        share = count / size
        # xlogy calls the C library's logarithm, as the tree does; NumPy's may differ in the last bit.
        entropy -= share * (xlogy(share > 0, share) / math.log(2))
    return entropy
