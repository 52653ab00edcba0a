"""Wrappers that give a model the interface of a plain classifier. Each fits its `estimator` in place."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from psi_exact.base.arrays import Array
from psi_exact.learners.inputs import count_rows, stacked, take_rows

NO_LABEL = -1  # to scikit-learn's semi-supervised models


class Adapter(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """For an estimator that fits and predicts classes, but does not say that it is a classifier."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Array, **keywords: Any) -> Self:
        self.estimator.fit(X, y, **keywords)
        return self.as_fitted(y)

    def as_fitted(self, y: Array) -> Self:
        self.classes_ = np.unique(y)
        return self

    def predict(self, X: Any) -> Array:
        return np.asarray(self.estimator.predict(X))

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        return np.asarray(self.estimator.predict_proba(X))

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Array:
        return np.asarray(self.estimator.decision_function(X))


class Numbered(Adapter):
    """For a model that knows its classes only as 0, 1, 2 and so on."""

    def fit(self, X: Any, y: Array, **keywords: Any) -> Self:
        self.estimator.fit(X, np.unique(y, return_inverse=True)[1], **keywords)
        return self.as_fitted(y)

    def predict(self, X: Any) -> Array:
        return np.asarray(self.classes_[np.ravel(self.estimator.predict(X)).astype(np.intp)])


@dataclass(frozen=True, eq=False)
class UnlabelledRows:
    """`is_labelled` has an entry for each row of the caller's table, and `X` the rows for which it is False."""

    X: Any
    is_labelled: Array

    def __deepcopy__(self, _: Any) -> Self:
        return self  # every fit gets a new table, so a clone needs no copy


class WithUnlabelled(Adapter):
    """For a semi-supervised model. The rows with no label join each fit, and nothing else ever sees them."""

    def __init__(self, estimator: Any, rows: UnlabelledRows) -> None:
        self.estimator, self.rows = estimator, rows

    def fit(self, X: Any, y: Array, **keywords: Any) -> Self:
        marks = np.full(count_rows(self.rows.X), NO_LABEL)
        all_X, all_y = (
            stacked([X, self.rows.X]),
            np.concatenate([y.astype(object) if y.dtype.kind == "U" else y, marks]),
        )
        if len(all_y) == len(self.rows.is_labelled):  # no fold, so the caller's order, on which a fit may depend
            order = np.argsort(np.argsort(~self.rows.is_labelled, kind="stable"))
            all_X, all_y = take_rows(all_X, order), all_y[order]
        self.estimator.fit(all_X, all_y, **keywords)
        return self.as_fitted(y)

    def predict(self, X: Any) -> Array:
        return np.asarray(self.estimator.predict(X)).astype(self.classes_.dtype)
