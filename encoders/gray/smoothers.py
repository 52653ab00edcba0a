"""A gray box for any classifier: several simple models of how a label spreads to other rows.

Each is linear in the labels, so its effects are known. Real refits settle which of them the classifier resembles.
"""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import linalg
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import linear_kernel, rbf_kernel

from psi_exact.base.arrays import Array
from psi_exact.encoders.gray.ensembles.averaging import Averaging
from psi_exact.encoders.gray.ensembles.leaves import read_leaves
from psi_exact.encoders.gray.ensembles.votes import Votes
from psi_exact.encoders.gray.margins import Effects
from psi_exact.encoders.gray.numbers import Rows, as_numbers
from psi_exact.encoders.prior import Prior
from psi_exact.learners.queries import Queries, Query

# Widths (1 is an SVC's default, and smaller is wider) and ridges that covered kernel machines, neural networks and
# linear models on the tables tuned to.
LINEAR_RIDGES = (0.1, 2.0)
WIDE, WIDE_RIDGES = 0.3, (0.03, 0.3)
NARROW, NARROW_RIDGES = 1.0, (0.7,)
MOST_CENTRES = 1000  # rows that span a kernel; up to this many the smoother is exact
MOST_CELLS = 15_000_000  # rows x centres, for one kernel
LEAST_EIGENVALUE = 1e-7  # of the largest; below it single precision has no digits
TREES, ROWS_PER_LEAF, MOST_ROWS_PER_TREE = 60, 3, 5000
LOGISTIC_SCALE = 5.0  # on rows of variance 1, this is a penalty that is light but keeps the fit finite


class Smoothers:
    def __init__(self, queries: Queries, prior: Prior) -> None:
        training, likeliest = queries.training, prior.by_class.argmax(axis=0)
        as_given, standardised = as_numbers(training.features, queries.features)
        self._weights = weights = training.weights / training.weights.mean()
        unsure = weights * _unsureness(standardised.train, prior.observed)
        rng = np.random.default_rng(training.seed)
        centres = rng.permutation(len(weights))[: min(MOST_CENTRES, max(MOST_CELLS // len(weights), 1))]
        self._kernels = [
            _KernelRidge(standardised, centres, None, unsure, LINEAR_RIDGES),
            _KernelRidge(standardised, centres, WIDE, unsure, WIDE_RIDGES),
            _KernelRidge(as_given, centres, NARROW, weights, NARROW_RIDGES),
        ]
        forest = RandomForestClassifier(
            TREES,
            min_samples_leaf=ROWS_PER_LEAF,
            max_samples=min(len(weights), MOST_ROWS_PER_TREE),
            random_state=training.seed,
        )
        leaves = read_leaves(forest.fit(standardised.train, likeliest), standardised.train, standardised.test)
        assert leaves is not None
        leaves = replace(leaves, draws=None)  # the classifier knows nothing of this forest's draws
        self._forest = Votes(
            [leaves], np.broadcast_to(weights, prior.by_class.shape), Averaging(np.empty(0), prior.by_class)
        )

    def effects(self, query: Query, contrast: Array) -> list[Effects]:
        pulls = [pull for kernel in self._kernels for pull in kernel.pulls(query.position)]
        by_kernels = [Effects(np.outer(contrast, pull * self._weights)) for pull in pulls]
        return [*by_kernels, *self._forest.effects(query, contrast)]


def _unsureness(X: Any, labels: Array) -> Array:
    """A logistic model's curvature at each row, with a mean of 1. Rows that it is sure of hardly hold it in place."""
    with warnings.catch_warnings(action="ignore"):
        predicted = LogisticRegression().fit(X * LOGISTIC_SCALE, labels).predict_proba(X * LOGISTIC_SCALE)
    curvature = (predicted * (1 - predicted)).sum(axis=1)
    return np.asarray(curvature / curvature.mean())


class _KernelRidge:
    """Weighted kernel ridge regression on Nystrom's features, for several ridges. A `width` of None is linear."""

    def __init__(
        self, rows: Rows, centres: Array, width: float | None, weights: Array, ridges: tuple[float, ...]
    ) -> None:
        self._test, self._centres, self._width, self._ridges = rows.test, rows.train[centres], width, np.array(ridges)
        values, vectors = linalg.eigh(self._kernel(self._centres))
        kept = values > LEAST_EIGENVALUE * values[-1]
        whitening = vectors[:, kept] / np.sqrt(values[kept])
        features = self._kernel(rows.train) @ whitening
        # In the eigenvectors of the weighted Gram matrix, any ridge is a division.
        self._spectrum, rotation = linalg.eigh(features.T @ (features * weights[:, None]))
        self._to_features, self._features = whitening @ rotation, (features @ rotation).astype(np.float32)

    def _kernel(self, X: Any) -> Array:
        """The constant is an intercept."""
        near = linear_kernel(X, self._centres) if self._width is None else rbf_kernel(X, self._centres, self._width)
        return np.asarray(near + 1)

    def pulls(self, position: int) -> Array:
        """Ridges x training rows: what each row's target adds to this test row's prediction."""
        own = self._kernel(self._test[[position]]) @ self._to_features
        return np.asarray((own / (self._spectrum + self._ridges[:, None])).astype(np.float32) @ self._features.T)
