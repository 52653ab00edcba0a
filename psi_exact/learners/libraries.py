"""Where LightGBM, XGBoost and CatBoost depart from scikit-learn's ways."""

import copy
import io
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from functools import partial
from typing import Any

from sklearn.base import clone

from psi_exact.learners.nesting import estimators_in, library_of

QUIET: dict[str | None, dict[str, Any]] = {"lightgbm": {"verbose": -1}, "catboost": {"allow_writing_files": False}}


def uses(model: Any, library: str) -> bool:
    return any(library_of(part) == library for part in estimators_in(model))


def uses_any(model: Any) -> bool:
    return any(map(library_of, estimators_in(model)))


def fresh_copy(model: Any) -> Any:
    """`clone`, which by itself refuses a CatBoost model that has a list among its parameters."""
    if uses(model, "catboost"):
        model = copy.deepcopy(model)
        for part in estimators_in(model):
            if library_of(part) == "catboost":
                part.__sklearn_clone__ = partial(_rebuilt, type(part), part.get_params())
    return clone(model)


def _rebuilt(kind: type, parameters: dict[str, Any]) -> Any:
    return kind(**copy.deepcopy(parameters))


def quieten(model: Any) -> None:
    for part in estimators_in(model):
        if settings := QUIET.get(library_of(part)):
            part.set_params(**settings)


def without_logs(model: Any) -> AbstractContextManager[object]:
    """Their callbacks and evaluation sets print whatever the model's parameters say."""
    return redirect_stdout(io.StringIO()) if uses_any(model) else nullcontext()
