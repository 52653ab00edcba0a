"""`class_weight`, which follows a row's label and so changes with the world."""

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.learners.training import Training


class ClassWeights:
    """`counts_weights` says whether the model's "balanced" counts rows by their sample weight."""

    def __init__(self, training: Training, counts_weights: bool) -> None:
        given, classes = getattr(training.classifier, "class_weight", None), training.classes.tolist()
        self._is_balanced = isinstance(given, str)
        self._fixed = np.array([given.get(label, 1.0) if isinstance(given, dict) else 1.0 for label in classes])
        self._counted = training.weights if counts_weights else np.ones(len(training.observed))

    def _sizes(self, chances: Array) -> Array:
        return np.asarray(np.maximum(chances @ self._counted, self._counted.mean() / 2))

    def at(self, chances: Array) -> Array:
        """Each class's weight, where rows belong to classes by `chances` (classes x rows)."""
        return self._counted.sum() / len(chances) / self._sizes(chances) if self._is_balanced else self._fixed

    def rebalanced(self, effects: Array, chances: Array, weighted: Array | None = None) -> Array:
        """`effects` plus what a row does by joining a class: under "balanced" it lightens all the others.

        `weighted` is the part of `effects` that the class weights multiply, if not all of it.
        """
        if not self._is_balanced:
            return effects
        totals = np.einsum("cr,cr->c", chances, effects if weighted is None else weighted)
        return np.asarray(effects - np.outer(totals / self._sizes(chances), self._counted))
