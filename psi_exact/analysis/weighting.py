"""Which test rows matter: a weight for each row or for each class, or the same total for every class."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, Option, require_choice, some
from psi_exact.learners import inputs

BALANCED = "balanced"
TEST_WEIGHT = Option("test_weight")


def is_by_row(test_weight: Any) -> bool:
    return test_weight is not None and not isinstance(test_weight, str | Mapping)


def read_test_weight(given: Any, X: Any, labels: Any, known: Any = ()) -> Any:
    """A copy of the option, once it is checked. `X` has the test rows, and a dict may name `known` classes too."""
    if isinstance(given, str):
        require_choice("A test_weight given as text", given, [BALANCED])
    elif isinstance(given, Mapping):
        classes = {*labels, *known}
        if unknown := [name for name in given if name not in classes]:
            raise InputError(TEST_WEIGHT, f" has the class {some(unknown)}, which no training or test row has.")
        if not all(isinstance(weight, Real) and 0 <= float(weight) < np.inf for weight in given.values()):
            raise InputError(TEST_WEIGHT, " must give each class a finite number that is not negative.")
        given = dict(given)
    elif given is not None:
        given = inputs.read_weights(given, X, "test_weight", "The test rows")
    weights_of(given, np.asarray(labels))  # so that weights of 0 alone are refused before any work
    return given


def weights_of(test_weight: Any, labels: Array) -> Array:
    """For the rows with these labels, with a mean of 1. A class that a dict leaves out weighs 1."""
    weights = np.ones(len(labels))
    if isinstance(test_weight, Mapping):
        weights = np.array([test_weight.get(label, 1) for label in labels.tolist()], dtype=float)
    elif isinstance(test_weight, str):
        codes = pd.factorize(labels)[0]
        weights = 1 / np.bincount(codes)[codes]
    elif test_weight is not None:
        weights = test_weight
    if len(weights) and not weights.any():
        raise InputError(TEST_WEIGHT, " gives no test row any weight.")
    return np.asarray(weights / (weights / len(weights)).sum()) if len(weights) else weights
