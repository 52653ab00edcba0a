"""A fitted model's answers, as it gives them for each row alone."""

from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from psi_exact.base.arrays import Array
from psi_exact.learners.estimators.lost_classes import OneClass
from psi_exact.learners.estimators.models import Parts, behaves_as, take_apart
from psi_exact.learners.inputs import count_rows, private_copy, take_rows

CLOSE = 1e-5  # wide enough for float32


def class_scores(fitted: Any, X: Any) -> Array:
    """Rows x the model's classes, higher for the more likely: probabilities where it has them."""
    if hasattr(fitted, "predict_proba"):
        return np.asarray(fitted.predict_proba(X), dtype=float)
    if hasattr(fitted, "decision_function"):
        scores = np.asarray(fitted.decision_function(X), dtype=float)
        if scores.ndim == 1:
            return np.column_stack([-scores, scores])
        if scores.shape[1] == len(fitted.classes_):
            return scores
    return np.asarray(fitted.predict(X)[:, None] == fitted.classes_, dtype=float)


def transformed(parts: Parts, X: Any) -> Any:
    X = private_copy(X) if parts.steps else X  # some steps work in place
    for _, step in parts.steps:
        X = step.transform(X)
    return X


def predict_alone(fitted: Any, X: Any) -> Array:
    """Round-off differs between a batch and a single row, so the close calls are predicted again alone."""
    predicted = np.array(fitted.predict(private_copy(X))).ravel()  # CatBoost gives a column
    if count_rows(X) <= 1 or isinstance(fitted, OneClass):
        return predicted
    # A single tree only looks its answers up, so its many ties fall the same way in any batch.
    if not behaves_as((parts := take_apart(fitted)).classifier, DecisionTreeClassifier):
        for row in np.flatnonzero(_close_calls(parts, X)):
            predicted[row] = np.ravel(fitted.predict(take_rows(X, [row])))[0]
    return predicted


def neighbours_are_tied(model: Any, features: Any) -> Array:
    """For each row, whether the last neighbour is about as far as the first one left out."""
    if model.n_neighbors == model.n_samples_fit_:
        return np.zeros(count_rows(features), dtype=bool)
    distances, _ = model.kneighbors(features, model.n_neighbors + 1)
    return np.asarray(distances[:, -1] - distances[:, -2] <= CLOSE * (1 + distances[:, -1]))


def _close_calls(parts: Parts, X: Any) -> Array:
    model, features, cutoff = parts.classifier, transformed(parts, X), parts.cutoff
    shaky = neighbours_are_tied(model, features) if isinstance(model, KNeighborsClassifier) else False
    if cutoff is None:
        second, first = np.sort(class_scores(model, features), axis=1)[:, -2:].T
    elif cutoff.on_probability:
        second, first = cutoff.threshold, model.predict_proba(features)[:, cutoff.positive]
    else:
        second, first = cutoff.threshold, model.decision_function(features) * (2 * cutoff.positive - 1)
    return np.asarray(shaky | ~(abs(first - second) > CLOSE * (1 + abs(first))))
