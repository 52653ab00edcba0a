"""The splits that a decision stump chooses among."""

import math
from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import xlogy
from sklearn.base import clone

from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget, Work
from psi_exact.base.errors import UnsupportedError
from psi_exact.learners.estimators.models import require_known_parameters
from psi_exact.learners.inputs import as_floats, dense
from psi_exact.learners.training import Training

SMALLEST_GAP = np.float32(1e-7)  # the tree takes closer values as equal
PLAIN: dict[str, Any] = {
    "splitter": "best",
    "class_weight": None,
    "ccp_alpha": 0,
    "min_impurity_decrease": 0,
    "monotonic_cst": None,
    "categorical_features": None,
}
MODELLED = (
    "criterion",
    "max_depth",
    "max_features",
    "max_leaf_nodes",
    "random_state",
    "min_samples_leaf",
    "min_samples_split",
    "min_weight_fraction_leaf",
)
CRITERIA = ("gini", "entropy", "log_loss")
MOST_WEIGHT = 2**26  # the square of a sum up to this is exact, so we round as the tree does
CELLS_PER_SORTED_VALUE, ROWS_PER_FEATURE = 20, 500  # what sorting a feature costs, and its overhead in rows
FEATURES_PER_SMALL_REFIT = 5000  # of the toy table in `order_tried`
LEAST_SHARE = 1e-12  # keeps finite the entropy's slope for a class that a side lacks


class Splits:
    """Every split that the tree may make: its feature, its threshold and the `votes` on its left (classes x splits)."""

    def __init__(self, training: Training, votes: Array, budget: Budget) -> None:
        self._model, self._weights, self._budget = training.classifier, training.weights, budget
        _require_plain(training)
        X = as_floats(training.features, np.float32)
        if np.isnan(X.data if sparse.issparse(X) else X).any():
            raise UnsupportedError("A tree's refits are not modelled with missing values.")
        self.X = sparse.csc_array(X) if sparse.issparse(X) else X
        budget.require(
            Work.TABLE_CELLS, CELLS_PER_SORTED_VALUE * (self.X.shape[0] + ROWS_PER_FEATURE) * self.X.shape[1]
        )
        found = dict(self._by_feature(votes))
        self._varying = tried = list(found)
        if self._model.max_features is not None:
            tried = self.order_tried(self._varying)
        self.root = votes.sum(axis=1, keepdims=True)
        self.features = np.repeat(np.array(tried, dtype=np.intp), [len(found[feature][0]) for feature in tried])
        self.thresholds = np.concatenate([[], *(found[feature][0] for feature in tried)])
        self.lefts = np.hstack([self.root[:, :0], *(found[feature][1] for feature in tried)])
        # Minus the children's sizes times their impurities, but for a constant and for round-off.
        left, right = ((side * self.slopes(side)).sum(axis=0) for side in (self.lefts, self.root - self.lefts))
        self.gains: Array = left + right

    def slopes(self, counts: Array) -> Array:
        """What one more vote for each class adds to the gain of a side with these counts."""
        shares = counts / counts.sum(axis=0)
        if self._model.criterion == "gini":
            return np.asarray(2 * shares - (shares**2).sum(axis=0))
        return np.asarray(np.log2(np.maximum(shares, LEAST_SHARE)))

    def _by_feature(self, votes: Array) -> Iterator[tuple[int, tuple[Array, Array]]]:
        """For each feature that is not constant, its allowed thresholds and the class counts left of each."""
        X, model, used = self.X, self._model, np.flatnonzero(self._weights)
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

    def order_tried(self, wanted: list[int], varying: list[int] | None = None) -> list[int]:
        """The features of `wanted` that the tree tries, in its order, if only those of `varying` are not constant.

        The order depends on the seed and on which features are constant. Among features that all split a toy
        table perfectly, the first tried wins; it is then spoilt, and the question is asked again.
        """
        n_features, varying = self.X.shape[1], varying or self._varying
        self._budget.require(Work.REFITS, len(wanted) * (1 + n_features / FEATURES_PER_SMALL_REFIT))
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


def exact_gains(lefts: Array, rights: Array, n_left: Array, n_right: Array, criterion: str) -> Array:
    """What the tree compares splits by, to the bit. The first axis of each side's counts runs over the classes."""
    impurity = _gini if criterion == "gini" else _entropy
    return np.asarray(-n_right * impurity(rights, n_right) - n_left * impurity(lefts, n_left))


def _gini(counts: Array, size: Array) -> Array:
    return np.asarray(1.0 - np.einsum("c...,c...->...", counts, counts) / (size * size))


def _entropy(counts: Array, size: Array) -> Array:
    entropy = np.zeros(counts.shape[1:])
    for count in counts:
        share = count / size
        # xlogy calls the C library's logarithm, as the tree does; NumPy's may differ in the last bit.
        entropy -= share * (xlogy(share > 0, share) / math.log(2))
    return entropy


def _require_plain(training: Training) -> None:
    model = training.classifier
    require_known_parameters(model, [*PLAIN, *MODELLED])
    unusual = [name for name, plain in PLAIN.items() if not np.array_equal(getattr(model, name, plain), plain)]
    if model.max_depth != 1 or model.max_leaf_nodes is not None:
        unusual.append("max_depth other than 1" if model.max_depth != 1 else "max_leaf_nodes")
    if (training.weights % 1).any() or training.weights.sum() > MOST_WEIGHT:
        unusual.append("a sample_weight that is not a small whole number")
    if model.criterion not in CRITERIA:
        unusual.append(f"criterion={model.criterion!r}")
    if training.parts.cutoff is not None:
        unusual.append("a decision threshold")
    if unusual:
        raise UnsupportedError(f"A tree's refits are not modelled with {', '.join(unusual)}.")


def _as_count(number: Any, n_rows: int) -> int:
    return int(number) if isinstance(number, Integral) else math.ceil(number * n_rows)
