"""A fitted model's lead for a row: how far the expected class is ahead of the best other one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from psi_exact.base.arrays import Array
from psi_exact.learners.estimators.models import take_apart
from psi_exact.learners.inputs import count_rows, private_copy
from psi_exact.learners.predicting import transformed

LEAST_PROBABILITY = 1e-15  # about where a probability's complement has no digits left


@dataclass(frozen=True, eq=False)
class Leads:
    """An entry for each row. `lead` is NaN where the model has no score to tell it by."""

    lead: Array
    rival: Array
    is_right: Array


def counts_votes(model: Any, X: Any) -> bool:
    """Whether its probabilities are shares of a vote, which can be 0 and are linear in the labels as they stand."""
    parts = take_apart(model)
    if isinstance(parts.classifier, KNeighborsClassifier):
        return True
    if _score_method(parts.classifier) != "predict_proba":
        return False
    return not np.all(parts.classifier.predict_proba(transformed(parts, X)))


def leads_of(model: Any, X: Any, expected: Array, classes: Array, in_votes: bool) -> Leads:
    """In log-odds or the model's own decision function, or with `in_votes` in shares of the vote."""
    scores = np.full((count_rows(X), len(classes)), -np.inf)
    scores[:, np.searchsorted(classes, model.classes_)] = _scores(model, X, in_votes)
    return leads_by_scores(scores, np.searchsorted(classes, np.ravel(model.predict(private_copy(X)))), expected)


def leads_by_scores(scores: Array, predicted: Array, expected: Array) -> Leads:
    """Work out the leads from `scores`, which are rows x classes."""
    is_own = np.arange(scores.shape[1]) == expected[:, None]
    others = np.where(is_own, -np.inf, np.nan_to_num(scores))
    rival = np.where(predicted == expected, others.argmax(axis=1), predicted)
    with np.errstate(invalid="ignore"):
        lead = scores[is_own] - scores[np.arange(len(rival)), rival]
    return Leads(np.where(np.isfinite(lead), lead, np.nan), rival, predicted == expected)


def _score_method(classifier: Any) -> str | None:
    methods = ("predict_joint_log_proba", "decision_function", "predict_proba")
    return next((method for method in methods if hasattr(classifier, method)), None)


def _scores(model: Any, X: Any, in_votes: bool) -> Array:
    """Rows x the model's classes. A decision threshold is taken off the score that it applies to."""
    parts = take_apart(model)
    cutoff, method = parts.cutoff, _score_method(parts.classifier)
    if cutoff is not None:
        method = "predict_proba" if cutoff.on_probability else "decision_function"
    shape = (count_rows(X), len(model.classes_))
    if method is None:
        return np.full(shape, np.nan)

    def on_scale(scores: Array) -> Array:
        return np.log(scores + LEAST_PROBABILITY) if method == "predict_proba" and not in_votes else scores

    scores = on_scale(np.asarray(getattr(parts.classifier, method)(private_copy(transformed(parts, X))), dtype=float))
    if scores.ndim == 1:
        scores = np.column_stack([np.zeros_like(scores), scores])
    if scores.shape != shape:  # as for a machine that scores pairs of classes
        return np.full(shape, np.nan)
    if cutoff is not None:
        needed, rest = on_scale(np.array([cutoff.threshold, (1 - cutoff.threshold) * cutoff.on_probability]))
        scores[:, cutoff.positive] -= needed - rest
    return scores
