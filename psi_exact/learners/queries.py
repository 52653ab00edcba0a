"""One test row to explain."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from psi_exact.base.arrays import Array
from psi_exact.learners.inputs import as_floats, class_codes, private_copy, take_rows
from psi_exact.learners.predicting import predict_alone, transformed
from psi_exact.learners.training import Training, blamed_on_input
from psi_exact.networks.priors import class_of


class Queries:
    """Test rows with their expected and predicted classes, as positions among the training classes."""

    def __init__(self, training: Training, X: Any, expected: Array, predicted: Array) -> None:
        self.training, self.X, self.expected, self.predicted = training, private_copy(X), expected, predicted

    def __len__(self) -> int:
        return len(self.expected)

    def __getitem__(self, position: int) -> "Query":
        return Query(self, position, int(self.expected[position]), int(self.predicted[position]))

    def take(self, rows: Array) -> "Queries":
        return Queries(self.training, take_rows(self.X, rows), self.expected[rows], self.predicted[rows])

    @cached_property
    def features(self) -> Any:
        return transformed(self.training.parts, self.X)

    @cached_property
    def floats(self) -> Any:
        floats = as_floats(self.features)
        return floats.tocsr() if sparse.issparse(floats) else floats


@dataclass(frozen=True)
class Query:
    batch: Queries
    position: int
    expected: int
    predicted: int

    @property
    def x(self) -> Any:
        """The test row as the caller gave it, in a table of one row."""
        return take_rows(self.batch.X, [self.position])

    @property
    def features(self) -> Any:
        """The test row as the classifier sees it, up to round-off, since it was preprocessed with the others."""
        return take_rows(self.batch.features, [self.position])

    @property
    def exact_features(self) -> Any:
        return transformed(self.batch.training.parts, self.x)

    @property
    def vector(self) -> Array:
        floats = self.batch.floats
        if not sparse.issparse(floats):
            return np.asarray(floats[self.position])
        cells = slice(*floats.indptr[self.position : self.position + 2])  # SciPy's own slicing is ten times slower
        return np.bincount(floats.indices[cells], floats.data[cells], floats.shape[1]).astype(floats.dtype)

    def outcomes(self, worlds: Array) -> Array:
        """`fixed` by a real refit in each world, given as worlds x training rows of values."""
        observed = self.batch.training.observed
        return self.refit_fixes(np.arange(len(observed)), class_of(worlds.astype(np.intp), observed))

    def refit_fixes(self, rows: Array, labels: Array) -> Array:
        """Whether a real refit predicts the expected class, when `rows` take each line of `labels`."""
        training = self.batch.training
        return np.asarray(training.refit_predictions(rows, labels, training.refit_input(self.x))[:, 0] == self.expected)


def predictions(training: Training, X: Any, part: str = "test") -> Array:
    with blamed_on_input(f"predict the {part} rows"):
        return class_codes(predict_alone(training.fitted, X), training.classes, "The model's prediction")
