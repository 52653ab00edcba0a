"""Nearest neighbours: labels do not move the neighbours, so only their votes vary."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone

from psi_exact.base.arrays import Array
from psi_exact.base.errors import UnsupportedError
from psi_exact.learners.estimators.models import require_known_parameters
from psi_exact.learners.predicting import neighbours_are_tied
from psi_exact.learners.queries import Query
from psi_exact.learners.training import Training

KNOWN = ("n_neighbors", "weights", "algorithm", "leaf_size", "p", "metric", "metric_params", "n_jobs")


class Voters:
    def __init__(self, training: Training) -> None:
        require_known_parameters(training.classifier, KNOWN)
        if training.parts.resamplers:
            raise UnsupportedError("After resampling, the nearest neighbours are no longer training rows.")
        self._training = training

    @cached_property
    def _with_a_class_per_row(self) -> Any:
        model = self._training.classifier
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return clone(model).fit(self._training.features, np.arange(model.n_samples_fit_))

    def on(self, query: Query) -> tuple[Array, Array]:
        """The rows that vote on the test row, in the model's order, and their weights."""
        model, x = self._training.classifier, query.exact_features
        distances, rows = model.kneighbors(x)
        if callable(model.weights):
            return rows[0], np.asarray(model.weights(distances))[0]
        if model.weights == "distance":
            with np.errstate(divide="ignore", over="ignore"):
                weights = 1.0 / distances[0]
            return rows[0], np.isinf(weights).astype(float) if np.isinf(weights).any() else weights
        if neighbours_are_tied(model, x)[0]:
            # `predict` may break the tie in another way than `kneighbors`, so see whose votes it counts.
            rows = np.flatnonzero(self._with_a_class_per_row.predict_proba(x)[0])[None]
        return rows[0], np.ones(model.n_neighbors)
