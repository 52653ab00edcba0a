"""Taking a scikit-learn model apart: its preprocessing steps, its decision threshold and its classifier."""

import copy
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from inspect import signature
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, UnsupportedError
from psi_exact.learners.estimators.adapters import Numbered, WithUnlabelled
from psi_exact.learners.estimators.nesting import estimators_in, library_of
from psi_exact.learners.inputs import dense

CLASS_PRIORS = ("class_prior", "priors")
THRESHOLDS = (FixedThresholdClassifier, TunedThresholdClassifierCV)
BLIND_MODULES = (
    *(f"sklearn.{name}." for name in ("compose", "decomposition", "feature_extraction", "impute", "pipeline")),
    "sklearn.preprocessing.",
    "psi_exact.tables.",  # the named models' preprocessing
)


def behaves_as(model: Any, *kinds: type) -> bool:
    """Whether `model` is of one of `kinds`, or of a subclass that overrides none of its methods."""
    return any(
        isinstance(model, kind)
        and not any(
            callable(getattr(kind, name, None)) and not name.startswith("__")
            for owner in type(model).__mro__
            if owner not in kind.__mro__
            for name in vars(owner)
        )
        for kind in kinds
    )


def is_pipeline(model: Any) -> bool:
    """scikit-learn's or imbalanced-learn's, but no subclass that may work in another way."""
    return behaves_as(model, Pipeline) or type(model).__module__ == "imblearn.pipeline"


def last_step(model: Any) -> Any:
    return last_step(model[-1]) if is_pipeline(model) else model


def with_last_step(model: Any, last: Any) -> Any:
    if not is_pipeline(model):
        return last
    changed = copy.copy(model)
    changed.steps = [*model.steps[:-1], (model.steps[-1][0], with_last_step(model[-1], last))]
    return changed


def estimator_type(estimator: Any) -> str | None:
    has_tags = hasattr(estimator, "__sklearn_tags__")  # older releases of CatBoost have none
    return get_tags(estimator).estimator_type if has_tags else getattr(estimator, "_estimator_type", None)


def require_classifier(model: Any) -> None:
    if isinstance(model, type):
        raise InputError(f"model must be an instance, such as {model.__name__}(), not a class.")
    if not all(hasattr(model, name) for name in ("fit", "predict")):
        raise InputError(f"model must be a scikit-learn classifier, not a {type(model).__name__}.")
    if not hasattr(model, "get_params"):
        raise InputError(
            f"{type(model).__name__} has no get_params, so no fresh copy of it can be fitted. Let it inherit from "
            "sklearn.base.BaseEstimator."
        )
    last = last_step(model)
    if estimator_type(last) not in ("classifier", None):
        raise InputError(f"model must be a classifier, but {type(model).__name__} is not one.")
    if hasattr(last, "__sklearn_tags__") and get_tags(model).input_tags.pairwise:
        raise UnsupportedError('A "precomputed" kernel or metric is not supported: pass the features.')
    for part in estimators_in(model):
        _require_possible_weights(part)


def _require_possible_weights(estimator: Any) -> None:
    """scikit-learn does not look inside these parameters, and goes on to score NaN."""
    for name, value in estimator.get_params(deep=False).items():
        if name in (*CLASS_PRIORS, "class_weight") and isinstance(value, dict | list | tuple | np.ndarray):
            numbers = [n for n in (value.values() if isinstance(value, dict) else value) if isinstance(n, Real)]
            if numbers and not (
                all(0 <= float(n) < np.inf for n in numbers) and (isinstance(value, dict) or any(numbers))
            ):
                raise InputError(
                    f"{type(estimator).__name__}'s {name} must be finite numbers, none negative and not all 0, "
                    f"but is {value!r:.80}."
                )


def require_known_parameters(model: Any, known: Collection[str]) -> None:
    """A later version may add a parameter that changes the fit. At its default, it is taken to change nothing."""
    defaults = {name: parameter.default for name, parameter in signature(type(model)).parameters.items()}
    parameters = model.get_params(deep=False).items()
    if unknown := [name for name, value in parameters if name not in known and repr(value) != repr(defaults.get(name))]:
        raise UnsupportedError(f"{type(model).__name__} is not modelled with {', '.join(unknown)}.")


def is_fitted(model: Any) -> bool:
    if isinstance(model, Pipeline):
        return is_fitted(model[-1])
    if library_of(model) == "catboost":
        return bool(model.is_fitted())
    if not hasattr(model, "__sklearn_tags__"):
        return hasattr(model, "classes_")
    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    return True


def is_search(model: Any) -> bool:
    return type(last_step(model)).__module__.startswith("sklearn.model_selection._search")


def best_of_search(fitted: Any) -> Any:
    """`fitted`, with a parameter search replaced by its best estimator."""
    if not is_search(fitted):
        return fitted
    if is_pipeline(fitted):
        return with_last_step(fitted, best_of_search(last_step(fitted)))
    if not hasattr(fitted, "best_estimator_"):
        raise UnsupportedError("A parameter search with refit=False has no best estimator to explain.")
    return best_of_search(fitted.best_estimator_)


@dataclass(frozen=True)
class Cutoff:
    """Class number `positive` is predicted when its score is `threshold` or more."""

    threshold: float
    positive: int
    on_probability: bool
    is_tuned: bool


@dataclass(frozen=True)
class Parts:
    """`steps` transform every row. `resamplers` names the steps that add or drop rows, and only during a fit."""

    steps: list[tuple[str, Any]]
    classifier: Any
    cutoff: Cutoff | None
    resamplers: list[str]


def take_apart(fitted: Any) -> Parts:
    steps, resamplers, cutoff = [], [], None
    while True:
        if is_pipeline(fitted):
            before = [(name, step) for name, step in fitted.steps[:-1] if step not in (None, "passthrough")]
            steps += [(name, step) for name, step in before if not hasattr(step, "fit_resample")]
            resamplers += [name for name, step in before if hasattr(step, "fit_resample")]
            fitted = fitted[-1]
        elif isinstance(fitted, Numbered | WithUnlabelled):
            resamplers += ["the rows with no label"] * isinstance(fitted, WithUnlabelled)
            fitted = fitted.estimator
        elif cutoff is None and behaves_as(fitted, *THRESHOLDS):
            cutoff, fitted = cutoff_of(fitted), getattr(fitted, "estimator_", fitted.estimator)
        else:
            return Parts(steps, fitted, cutoff, resamplers)


def cutoff_of(wrapper: Any) -> Cutoff:
    method, tuned = wrapper.response_method, isinstance(wrapper, TunedThresholdClassifierCV)
    on_probability = hasattr(wrapper.estimator, "predict_proba") if method == "auto" else "proba" in method
    threshold = wrapper.best_threshold_ if tuned else wrapper.threshold
    if isinstance(threshold, str):
        threshold = 0.5 if on_probability else 0.0
    label = wrapper._curve_scorer._get_pos_label() if tuned else wrapper.pos_label
    positive = 1 if label is None else wrapper.classes_.tolist().index(label)
    return Cutoff(float(threshold), positive, on_probability, tuned)


def fit_transform(step: Any, X: Any, y: Array | None) -> Any:
    """What a fresh copy of `step` hands on during a fit, which need not be what `transform` gives."""
    fresh, X = clone(step), copy.deepcopy(X)  # some steps work in place
    return fresh.fit_transform(X, y) if hasattr(fresh, "fit_transform") else fresh.fit(X, y).transform(X)


def reads_labels(step: Any, X: Any, y: Array) -> bool:
    """Whether what `step` makes of `X` depends on the labels. An unknown step is tried without them."""
    nested = [part for part in (step, *step.get_params().values()) if hasattr(part, "fit")]
    if all(
        type(part).__module__.startswith(BLIND_MODULES) and not get_tags(part).target_tags.required for part in nested
    ):
        return False
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            blind = fit_transform(step, X, None)
            tries = (y, *(np.random.default_rng(seed).permutation(y) for seed in range(2)))
            return not all(_equal(blind, fit_transform(step, X, labels)) for labels in tries)
        except Exception:  # a step that needs labels may fail in any way without them
            return True


def _equal(first: Any, second: Any) -> bool:
    if np.shape(first) != np.shape(second):
        return False
    if sparse.issparse(first):
        return not (first != second).nnz
    return bool(pd.DataFrame(dense(first).ravel()).equals(pd.DataFrame(dense(second).ravel())))
