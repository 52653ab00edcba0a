"""The model and the data behind a case, so that a method may refit, and a large diagram need not be stored."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler
from sklearn.utils import all_estimators

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, some
from psi_exact.encoders.encoder import encode
from psi_exact.learners.training import Training
from psi_exact.networks.priors import by_class
from psi_exact.networks.rules.rule import Rule

KEYS = ("model", "parameters", "X", "x", "expected")


@cache
def _classifiers() -> dict[str, type]:
    return dict(all_estimators("classifier"))


def read_model(data: Mapping[str, Any]) -> Any:
    """Only scikit-learn's own classifiers are made, from plain values, so a file can run no code."""
    if not isinstance(data["model"], str) or data["model"] not in _classifiers():
        raise InputError(f'"model" must name a classifier of scikit-learn, not {data["model"]!r:.60}.')
    try:
        return _classifiers()[data["model"]](**data["parameters"])
    except TypeError as error:
        raise InputError(f'"data" does not make a model: {error}') from None


def read_rows(data: Mapping[str, Any], key: str) -> Array:
    try:
        return np.array(data[key], float)
    except (TypeError, ValueError) as error:
        raise InputError(f'"{key}" must hold numbers: {error}') from None


@dataclass(frozen=True, eq=False)
class Recipe:
    """`fixed` means that `model`, fitted on `X` and a world's labels, predicts `expected` for the row `x`.

    Labels are positions among the case's classes.
    """

    model: Any
    X: Array
    observed: Array
    x: Array
    expected: int

    @classmethod
    def read(cls, data: Any, classes: Array, observed: Array) -> "Recipe":
        if missing := [key for key in KEYS if not isinstance(data, Mapping) or key not in data]:
            raise InputError(f'To refit the model of a case, its "data" needs {some(missing)}.')
        model, X, x = read_model(data), read_rows(data, "X"), read_rows(data, "x")
        if data["expected"] not in classes.tolist():
            raise InputError(f'"expected" is {data["expected"]!r:.60}, which is not among "classes".')
        if X.shape != (len(observed), *x.shape) or x.ndim != 1:
            raise InputError(f'"X" must be {len(observed):,} rows of numbers, each as long as "x".')
        if len(np.unique(observed)) < len(classes):
            raise InputError('To refit the model of a case, each of "classes" must be observed in some row.')
        if data.get("standardized"):  # whole numbers take a tenth of the room in a file
            X, x = (scaler := StandardScaler()).fit_transform(X), scaler.transform([x])[0]
        return cls(model, X, observed, x, classes.tolist().index(data["expected"]))

    def rule(self, prior: Array) -> Rule:
        """`prior` is values x rows."""
        by_row = by_class(prior, self.observed).T
        return encode(self.model, self.X, self.observed, self.x, self.expected, by_row, exact_for="refit").rule

    def fixed(self, labels: Any) -> Array:
        """By one real refit for each world, given as worlds x rows of classes."""
        training, rows = self._training, np.arange(len(self.observed))
        return np.asarray(training.refit_predictions(rows, np.asarray(labels), self.x[None])[:, 0] == self.expected)

    @cached_property
    def _training(self) -> Training:
        return Training(self.model, self.X, self.observed, None, 0)
