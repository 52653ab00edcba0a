"""Discrete naive Bayes: a class's score is a weighted sum of logarithms of its counts."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, ComplementNB, MultinomialNB
from sklearn.preprocessing import binarize

from psi_exact.base.arrays import Array, log
from psi_exact.base.errors import UnsupportedError
from psi_exact.learners.estimators.models import require_known_parameters
from psi_exact.learners.inputs import dense
from psi_exact.learners.training import Training

KINDS = (BernoulliNB, CategoricalNB, MultinomialNB, ComplementNB)
KNOWN = ("alpha", "force_alpha", "binarize", "fit_prior", "class_prior", "min_categories", "norm")
LEAST_ALPHA = 1e-10  # what scikit-learn raises alpha to, without force_alpha


@dataclass(frozen=True, eq=False)
class Terms:
    """score = sum of factor * log(offset + the class's total of (slope * design[row, column] + level))."""

    columns: Array
    factors: Array
    offsets: Array
    slopes: Array
    levels: Array

    @classmethod
    def of(cls, *groups: tuple[Any, ...]) -> "Terms":
        """From (columns, factors, offsets, slope, level), each a number or an array."""
        ends = list(accumulate(max(map(np.size, group)) for group in groups))
        fields = np.empty((5, ends[-1]))
        for group, start, end in zip(groups, [0, *ends], ends, strict=False):
            for field, given in zip(fields, group, strict=True):
                field[start:end] = given
        columns, *others = fields[:, fields[1] != 0]
        return cls(columns.astype(np.intp), *others)

    def take(self, which: Array) -> "Terms":
        return Terms(*(field[which] for field in vars(self).values()))


class Counts:
    """What a discrete naive Bayes model counts. `design` is training rows x columns, before sample weights."""

    def __init__(self, training: Training) -> None:
        self.model = model = training.classifier
        require_known_parameters(model, KNOWN)
        self.weights = training.weights
        self.alpha = np.asarray(model.alpha, dtype=float)
        if not model.force_alpha:
            self.alpha = np.maximum(self.alpha, LEAST_ALPHA)
        if self.alpha.min() <= 0:
            raise UnsupportedError("alpha must be above 0: without smoothing, a refit can score NaN.")
        if self.alpha.ndim and isinstance(model, BernoulliNB | CategoricalNB):
            raise UnsupportedError(f"alpha must be one number for {type(model).__name__}.")
        if getattr(model, "norm", False):
            raise UnsupportedError("ComplementNB with norm=True is not modelled.")

        if isinstance(model, CategoricalNB):
            codes = dense(training.features).astype(int)
            self._firsts = np.cumsum(model.n_categories_) - model.n_categories_
            starts = np.arange(0, codes.size + 1, codes.shape[1])
            shape = (len(codes), int(np.sum(model.n_categories_)))
            counted = sparse.csr_array((np.ones(codes.size), (codes + self._firsts).ravel(), starts), shape)
        else:
            counted = sparse.csr_array(self.as_counted(training.features), dtype=float)
        # The last two columns are each row's total, and 1.
        ends = sparse.csr_array(np.column_stack([counted.sum(axis=1), np.ones(counted.shape[0])]))
        self.design = sparse.hstack([counted, ends], format="csc")
        self.ones = self.design.shape[1] - 1
        self._grand_totals = self.weights @ self.design

        self._learns_prior = model.fit_prior and model.class_prior is None
        self.log_priors = np.zeros(len(training.classes))
        if model.class_prior is not None and not isinstance(model, ComplementNB):
            self.log_priors = log(np.asarray(model.class_prior, dtype=float))

    @cached_property
    def _category_counts(self) -> tuple[Array, Array]:
        return np.unique(self.model.n_categories_, return_counts=True)

    def as_counted(self, X: Any) -> Any:
        X = X if sparse.issparse(X) else dense(X)
        X = X if X.dtype.kind == "f" else X.astype(float)
        threshold = getattr(self.model, "binarize", None)
        return X if threshold is None else binarize(X, threshold=threshold)

    def terms(self, features: Any) -> Terms:
        """The scores for one test row, up to what all classes share."""
        model, alpha, ones = self.model, self.alpha, self.ones
        prior = (ones, float(self._learns_prior), 0.0, 1, 0)
        if isinstance(model, CategoricalNB):
            columns = self._firsts + dense(features)[0].astype(int)
            sizes, repeats = self._category_counts
            return Terms.of((columns, 1.0, alpha, 1, 0), (ones, -repeats, alpha * sizes, 1, 0), prior)
        x = dense(self.as_counted(features))[0].astype(float)
        columns, alphas = np.arange(len(x)), np.broadcast_to(alpha, len(x))
        if isinstance(model, BernoulliNB):
            present, absent = (columns, x, alpha, 1, 0), (columns, 1 - x, alpha, -1, 1)
            return Terms.of(present, absent, (ones, -len(x), 2 * alpha, 1, 0), prior)
        if isinstance(model, MultinomialNB):
            return Terms.of((columns, x, alphas, 1, 0), (ones - 1, -x.sum(), alphas.sum(), 1, 0), prior)
        # ComplementNB scores a class by the counts of all the others.
        totals = self._grand_totals
        others = (columns, -x, alphas + totals[:-2], -1, 0)
        return Terms.of(others, (ones - 1, x.sum(), alphas.sum() + totals[-2], -1, 0))

    def term_totals(self, terms: Terms, column_totals: Array) -> Array:
        """Each term's total without its offset, from totals of the design's columns: classes x terms."""
        by_column = terms.slopes * column_totals[..., terms.columns]
        return np.asarray(by_column + terms.levels * column_totals[..., self.ones, None])

    def row_stats(self, terms: Terms, design: Any, weights: Array) -> Array:
        """What each row of `design` adds to each term: rows x terms."""
        return np.asarray((terms.slopes * design[:, terms.columns].toarray() + terms.levels) * weights[:, None])
