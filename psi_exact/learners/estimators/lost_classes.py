"""Fitting in a world in which some classes have no row left."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from psi_exact.base.arrays import Array
from psi_exact.learners.estimators.adapters import Numbered
from psi_exact.learners.estimators.libraries import uses
from psi_exact.learners.estimators.models import CLASS_PRIORS
from psi_exact.learners.estimators.nesting import estimators_in, library_of
from psi_exact.learners.inputs import count_rows, take_rows

OBJECTIVES_AND_METRICS = (
    "objective",
    "objective_type",
    "application",
    "app",
    "loss",
    "metric",
    "metrics",
    "eval_metric",
)
# What XGBoost and LightGBM call their objectives and metrics when only two classes are left.
FOR_TWO_CLASSES = {
    "multi:softprob": "binary:logistic",
    "multi:softmax": "binary:logistic",
    "mlogloss": "logloss",
    "merror": "error",
    "multiclass": "binary",
    **dict.fromkeys(["softmax", "multiclassova", "multiclass_ova", "ova", "ovr"], "binary"),
    "auc_mu": "auc",
    "multi_logloss": "binary_logloss",
    "multi_error": "binary_error",
}


@dataclass(frozen=True, eq=False)
class OneClass:
    """Stands in for a model whose training rows all have one class, which most classifiers refuse."""

    classes_: Array

    def predict(self, X: Any) -> Array:
        return np.repeat(self.classes_, count_rows(X))

    def predict_proba(self, X: Any) -> Array:
        return np.ones((count_rows(X), 1))


def fit_without(model: Any, X: Any, labels: Array, classes: Array, keywords: dict[str, Any]) -> Any:
    """Fit `model`, a fresh copy, on `labels` that lack some of `classes`. What it was told of those is left out."""
    present = np.isin(classes, labels)
    kept = classes[present]
    if len(kept) == 1:
        return OneClass(kept)
    for part in estimators_in(model):
        if changes := _parameters_without(part, classes, present):
            part.set_params(**changes)
    renumbers = uses(model, "xgboost")

    def as_fitted(labels: Array) -> Array:
        return np.searchsorted(kept, labels) if renumbers else labels

    def cut(X: Any, y: Any) -> tuple[Any, Array]:
        rows = np.flatnonzero(np.isin(y, kept))
        return take_rows(X, rows), as_fitted(np.asarray(y)[rows])

    for name, sets in keywords.items():
        if name.split("__")[-1] == "eval_set" and isinstance(sets, list | tuple):
            keywords[name] = cut(*sets) if isinstance(sets, tuple) else [cut(*pair) for pair in sets]
        elif name.split("__")[-1] == "eval_metric" and len(kept) == 2:
            keywords[name] = _for_two_classes(sets)
    if renumbers and not isinstance(model, Numbered):
        model = Numbered(model)
    model.fit(X, labels, **keywords)
    return model


def _for_two_classes(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_for_two_classes, value))
    return ",".join(FOR_TWO_CLASSES.get(name, name) for name in value.split(",")) if isinstance(value, str) else value


def _parameters_without(estimator: Any, classes: Array, present: Array) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    lost = {*classes[~present].tolist(), *map(str, classes[~present].tolist())}
    for name, value in estimator.get_params(deep=False).items():
        if value is None:
            continue
        if name in CLASS_PRIORS:
            shares = np.asarray(value, dtype=float)[present]
            changes[name] = shares / shares.sum()
        elif name in ("class_weight", "class_weights") and isinstance(value, dict):
            if not isinstance(estimator, HistGradientBoostingClassifier):  # its keys are positions, whatever is lost
                changes[name] = {key: weight for key, weight in value.items() if not {key, str(key)} & lost}
        elif name in ("class_weights", "class_names") and library_of(estimator) == "catboost":
            names = estimator.get_params().get("class_names", classes.tolist())
            changes[name] = [entry for entry, label in zip(value, names, strict=True) if label not in lost]
        elif name == "num_class" and library_of(estimator):
            changes[name] = None  # the library counts them
        elif library_of(estimator) and present.sum() == 2 and name in OBJECTIVES_AND_METRICS:
            changes[name] = _for_two_classes(value)
    return changes
