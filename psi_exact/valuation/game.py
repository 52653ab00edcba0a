"""What a subset of the training rows is worth: the test accuracy of a real refit on it."""

import warnings
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError
from psi_exact.learners import inputs
from psi_exact.learners.estimators import seeds
from psi_exact.learners.estimators.adapting import as_classifier
from psi_exact.learners.queries import predictions
from psi_exact.learners.training import Training, blamed_on_input
from psi_exact.learners.unlabelled import labelled_rows, only


class Values(NamedTuple):
    """An entry for each training row."""

    shapley: Array
    banzhaf: Array


class Game:
    """`expected` has each test row's class, or -1 for one that no training row has, and no refit can get right."""

    def __init__(self, model: Any, X: Any, y: Any, X_test: Any, y_test: Any, seed: int) -> None:
        X, y = only(X, y, labelled_rows(X, y, "train"))
        X_test, y_test = inputs.as_test_rows(X_test, y_test, X)
        X_test, y_test = only(X_test, y_test, labelled_rows(X_test, y_test, "test"))
        self.X_test, self._test_labels = X_test, inputs.read_labels(X_test, y_test, "test")
        if not len(self._test_labels):
            raise InputError("A subset is worth its accuracy on the test rows, and there are none.")
        self.model = seeds.seeded_clone(as_classifier(model, X, inputs.read_labels(X, y, "train")), seed)
        self.training = training = Training(self.model, X, y, None, seed, None, X_test)
        training.require_repeatable()
        self.n_rows, self.n_classes = len(training.observed), len(training.classes)
        self.expected = pd.Index(training.classes, dtype=object).get_indexer(self._test_labels.astype(object))
        if (self.expected < 0).all():
            raise inputs.unknown_classes(np.unique(self._test_labels).tolist(), training.classes, "y_test")
        predictions(training, X_test)  # a model that can never predict is a mistake, and no worth of 0

    def fitted_on(self, is_in: Array) -> Any:
        rows, training = np.flatnonzero(is_in), self.training
        return training.fit_rows(self.model, rows, training.classes[training.observed[rows]])

    def worth(self, is_in: Array) -> float:
        """NaN where the model cannot be fitted on these rows, or cannot then predict."""
        if not is_in.any():
            return 0.0
        with suppress(InputError), blamed_on_input("be refitted"), warnings.catch_warnings(action="ignore"):
            predicted = np.ravel(self.fitted_on(is_in).predict(inputs.private_copy(self.X_test)))
            return float(np.mean(predicted.astype(object) == self._test_labels.astype(object)))
        return np.nan

    def worths(self, subsets: Array) -> Array:
        return np.array([self.worth(is_in) for is_in in subsets])

    @property
    def expected_classes(self) -> Array:
        """Classes x test rows."""
        return np.asarray(np.equal.outer(np.arange(self.n_classes), self.expected), dtype=float)
