"""From whatever the caller passes as a model to a classifier that labels can move, with the same predictions."""

from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier

from psi_exact.base.arrays import Array
from psi_exact.base.errors import UnsupportedError, some
from psi_exact.base.notes import note
from psi_exact.learners.estimators import models
from psi_exact.learners.estimators.adapters import Adapter, Numbered
from psi_exact.learners.estimators.boosters import with_classifier_interface
from psi_exact.learners.estimators.nesting import estimators_in, library_of
from psi_exact.learners.inputs import private_copy, take_rows


def as_classifier(model: Any, X: Any, labels: Array) -> Any:
    """The caller's model is not changed. What comes back is fitted if that was."""
    model = with_classifier_interface(model)
    models.require_classifier(model)
    model = _thawed(model)
    if models.estimator_type(last := models.last_step(model)) is None:
        adapter = Adapter(last)
        with suppress(Exception):  # only trying tells whether it is fitted
            model.predict(private_copy(take_rows(X, [0])))
            adapter.as_fitted(labels)
        return models.with_last_step(model, adapter)
    _require_nothing_frozen(model)
    if not knows_only_numbers(model, classes := np.unique(labels).tolist()):
        return model
    if not models.is_fitted(model):
        return Numbered(model)
    note(f"The model numbers its classes from 0. They are taken to be {some(classes, 20)}, in that order.")
    return Numbered(model).as_fitted(labels)


def knows_only_numbers(model: Any, classes: list[Any]) -> bool:
    """Whether these classes need numbering: XGBoost takes nothing else, and a booster's own file keeps no names."""
    last, numbers = models.last_step(model), list(range(len(classes)))
    if classes == numbers or not library_of(last):
        return False
    if models.is_fitted(last):
        return bool(np.asarray(last.classes_).tolist() == numbers)
    return library_of(last) == "xgboost"


def _thawed(model: Any) -> Any:
    """A threshold on a frozen or prefit classifier becomes the same threshold on that classifier, refitted."""
    last = models.last_step(model)
    if isinstance(last, FrozenEstimator):
        note(f"The model holds a frozen {type(last.estimator).__name__}. The labels are scored by refits of that.")
        return models.with_last_step(model, _thawed(last.estimator))
    if not models.behaves_as(last, *models.THRESHOLDS):
        return model
    inner = _thawed(last.estimator)
    if inner is last.estimator and getattr(last, "cv", None) != "prefit":
        return model
    if not isinstance(last, FixedThresholdClassifier):
        if not models.is_fitted(last):
            raise UnsupportedError("Fit the TunedThresholdClassifierCV first, on the rows that are to tune it.")
        note("The threshold was tuned for a classifier that was already fitted, so it stays as it is in every refit.")
    cutoff = models.cutoff_of(last)
    fixed = FixedThresholdClassifier(
        inner,
        threshold=cutoff.threshold,
        pos_label=inner.classes_[cutoff.positive],
        response_method=last.response_method,
    )
    fixed.estimator_ = inner
    return models.with_last_step(model, fixed)


def _require_nothing_frozen(model: Any) -> None:
    """Beside others, as in a vote, a frozen classifier is one more input. Alone, it makes the predictions."""
    for part in estimators_in(model):
        inner = getattr(part, "estimator", None)
        if isinstance(inner, FrozenEstimator) and models.estimator_type(part) == "classifier":
            name = type(inner.estimator).__name__
            raise UnsupportedError(
                f"{type(part).__name__} holds a frozen {name}, which no label can change. To find the labels that "
                f"misled it, pass that {name} with the rows that it was fitted on."
            )
