"""Where LightGBM, XGBoost and CatBoost depart from scikit-learn's ways."""

import copy
import io
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from functools import partial
from typing import Any

from sklearn.base import clone

from psi_exact.learners.estimators.boosters import parameters_as_fitted
from psi_exact.learners.estimators.nesting import estimators_in, library_of

QUIET: dict[str | None, dict[str, Any]] = {
    "lightgbm": {"verbose": -1},
    "catboost": {"allow_writing_files": False, "save_snapshot": False},
}


def uses(model: Any, library: str) -> bool:
    return any(library_of(part) == library for part in estimators_in(model))


def uses_any(model: Any) -> bool:
    return any(map(library_of, estimators_in(model)))


def fresh_copy(model: Any) -> Any:
    """`clone`, which by itself refuses a CatBoost model that has a list among its parameters."""
    return _cloned(model, lambda booster: booster.get_params()) if uses(model, "catboost") else clone(model)


def unfitted(model: Any, fit_params: Iterable[str]) -> Any:
    """A fresh copy that repeats the model's own fit, given keywords of these names. For a booster, a clone may not."""
    keywords = {name.split("__")[-1] for name in fit_params}
    return _cloned(model, partial(parameters_as_fitted, keywords=keywords)) if uses_any(model) else clone(model)


def _cloned(model: Any, parameters_of: Callable[[Any], dict[str, Any]]) -> Any:
    copied = copy.deepcopy(model)
    for original, part in zip(estimators_in(model), estimators_in(copied), strict=True):
        if library_of(part):
            part.__sklearn_clone__ = partial(_rebuilt, type(part), parameters_of(original))
    return clone(copied)


def _rebuilt(kind: type, parameters: dict[str, Any]) -> Any:
    return kind(**copy.deepcopy(parameters))


def quieten(model: Any) -> None:
    for part in estimators_in(model):
        if settings := QUIET.get(library_of(part)):
            part.set_params(**settings)


def without_logs(model: Any) -> AbstractContextManager[object]:
    """Silence a booster, whose callbacks and evaluation sets print whatever its parameters say."""
    return redirect_stdout(io.StringIO()) if uses_any(model) else nullcontext()
