"""A gray box that the user wrote for an estimator of their own."""

from collections.abc import Callable
from typing import Any

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError
from psi_exact.encoders.gray.margins import Effects
from psi_exact.learners.queries import Query
from psi_exact.learners.training import Training

Pulls = Callable[[Any, Any, Any, Any], Any]


class UsersGrayBox:
    def __init__(self, pulls: Pulls, training: Training) -> None:
        self._pulls, self._training = pulls, training

    def effects(self, query: Query, contrast: Array) -> list[Effects]:
        training, n_rows = self._training, len(self._training.observed)
        given = self._pulls(training.classifier, training.features, training.classes[training.observed], query.features)
        pulls, shapes = np.asarray(given, dtype=float), [(n_rows,), (n_rows, len(contrast))]
        if pulls.shape not in shapes or not np.isfinite(pulls).all():
            raise InputError(
                f"The gray box registered for {type(training.classifier).__name__} must return finite numbers of "
                f"shape {shapes[0]} or {shapes[1]}, but returned {given!r:.60} of shape {pulls.shape}."
            )
        return [Effects(contrast[:, None] * pulls.T)]
