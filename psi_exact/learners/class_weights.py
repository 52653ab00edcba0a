"""`class_weight`, which follows a row's label and so changes with the world."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.utils.class_weight import compute_class_weight

from psi_exact.base.arrays import Array
from psi_exact.learners.estimators.nesting import library_of
from psi_exact.learners.training import Training


class ClassWeights:
    """`counts_weights` says whether the model's "balanced" counts rows by their sample weight."""

    def __init__(self, training: Training, counts_weights: bool) -> None:
        given = _of_booster(training.classifier) or getattr(training.classifier, "class_weight", None)
        self._is_balanced = isinstance(given, str)
        self._fixed = _by_class(training, given) if isinstance(given, dict) else np.ones(len(training.classes))
        self._counted = training.weights if counts_weights else np.ones(len(training.observed))

    def _sizes(self, prior: Array) -> Array:
        """At least half a row, so that a class that the prior empties keeps a finite weight."""
        return np.asarray(np.maximum(prior @ self._counted, self._counted.mean() / 2))

    def at(self, prior: Array) -> Array:
        """Each class's weight, where rows belong to classes by `prior` (classes x rows)."""
        return self._counted.sum() / len(prior) / self._sizes(prior) if self._is_balanced else self._fixed

    def rebalanced(self, effects: Array, prior: Array, is_weighted: Array | bool = True) -> Array:
        """`effects` plus what a row does by joining a class: under "balanced" it lightens all the others.

        `is_weighted` marks the classes whose effects the class weights multiply.
        """
        if not self._is_balanced:
            return effects
        totals = np.einsum("cr,cr->c", prior, effects * is_weighted)
        return np.asarray(effects - np.outer(totals / self._sizes(prior), self._counted))


def _of_booster(classifier: Any) -> str | dict[Any, float] | None:
    """The boosting libraries' other ways to weigh classes, as a `class_weight`."""
    parameters = classifier.get_params() if library_of(classifier) else {}
    if parameters.get("is_unbalance") or parameters.get("auto_class_weights") == "Balanced":
        return "balanced"
    weights = parameters.get("class_weights")
    if parameters.get("scale_pos_weight") not in (None, 1) and len(classifier.classes_) == 2:
        weights = [1, parameters["scale_pos_weight"]]
    if weights is None or isinstance(weights, dict):
        return weights
    return dict(zip(np.asarray(classifier.classes_).tolist(), weights, strict=True))


def _by_class(training: Training, given: dict[Any, float]) -> Array:
    """scikit-learn is asked, since its versions match keys to labels in different ways: 1.9 reads "1" as 1."""
    classes = training.classes
    if library_of(training.classifier):  # they match keys to labels as they are
        return np.array([given.get(name, 1) for name in np.asarray(training.classifier.classes_).tolist()], dtype=float)
    if isinstance(training.classifier, HistGradientBoostingClassifier):
        classes = np.arange(len(classes))  # it numbers the classes before it looks them up
    return np.asarray(compute_class_weight(given, classes=classes, y=classes), dtype=float)
