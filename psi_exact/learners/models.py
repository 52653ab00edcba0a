"""Taking a scikit-learn model apart: its preprocessing steps, its decision threshold and its classifier."""

import copy
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, UnsupportedError

BLIND_MODULES = tuple(
    f"sklearn.{name}."
    for name in ("compose", "decomposition", "feature_extraction", "impute", "pipeline", "preprocessing")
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


def require_classifier(model: Any) -> None:
    if isinstance(model, type):
        raise InputError(f"model must be an instance, such as {model.__name__}(), not a class.")
    if not all(hasattr(model, name) for name in ("fit", "predict", "get_params", "__sklearn_tags__")):
        raise InputError(f"model must be a scikit-learn classifier, not a {type(model).__name__}.")
    tags = get_tags(model)
    if tags.estimator_type != "classifier":
        raise InputError(f"model must be a classifier, but {type(model).__name__} is not one.")
    if tags.input_tags.pairwise:
        raise UnsupportedError('A "precomputed" kernel or metric is not supported: pass the features.')


def is_fitted(model: Any) -> bool:
    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    return True


def is_search(model: Any) -> bool:
    if behaves_as(model, Pipeline):
        return is_search(model[-1])
    return type(model).__module__.startswith("sklearn.model_selection._search")


def best_of_search(fitted: Any) -> Any:
    """`fitted`, with a parameter search replaced by its best estimator."""
    if not is_search(fitted):
        return fitted
    if isinstance(fitted, Pipeline):
        return Pipeline([*fitted.steps[:-1], (fitted.steps[-1][0], best_of_search(fitted[-1]))])
    if not hasattr(fitted, "best_estimator_"):
        raise UnsupportedError("A parameter search with refit=False has no best estimator to explain.")
    return best_of_search(fitted.best_estimator_)


def unseeded_parameters(model: Any) -> list[str]:
    parameters = model.get_params().items()
    return [name for name, value in parameters if name.split("__")[-1] == "random_state" and value is None]


def seeded_clone(model: Any, seed: int) -> Any:
    fresh = clone(model)
    if fresh is model:
        raise UnsupportedError(f"{type(model).__name__} is never fitted again, so no label can change it.")
    return fresh.set_params(**dict.fromkeys(unseeded_parameters(fresh), seed))


def weight_argument(model: Any, sample_weight: Array | None) -> dict[str, Array]:
    """`sample_weight` as the keyword that takes it to the classifier."""
    if sample_weight is None:
        return {}
    if isinstance(model, Pipeline):
        name = model.steps[-1][0]
        return {f"{name}__{key}": value for key, value in weight_argument(model[-1], sample_weight).items()}
    if is_search(model):
        return weight_argument(model.estimator, sample_weight)
    if isinstance(model, FixedThresholdClassifier | TunedThresholdClassifierCV) or not has_fit_parameter(
        model, "sample_weight"
    ):
        raise UnsupportedError(f"{type(model).__name__} takes no sample_weight.")
    return {"sample_weight": sample_weight}


@dataclass(frozen=True)
class Cutoff:
    """Class number `positive` is predicted when its score is `threshold` or more."""

    threshold: float
    positive: int
    on_probability: bool
    is_tuned: bool


@dataclass(frozen=True)
class Parts:
    steps: list[tuple[str, Any]]
    classifier: Any
    cutoff: Cutoff | None


def take_apart(fitted: Any) -> Parts:
    steps, cutoff = [], None
    while True:
        if behaves_as(fitted, Pipeline):
            steps += [(name, step) for name, step in fitted.steps[:-1] if step not in (None, "passthrough")]
            fitted = fitted[-1]
        elif cutoff is None and behaves_as(fitted, FixedThresholdClassifier, TunedThresholdClassifierCV):
            cutoff, fitted = _cutoff(fitted), getattr(fitted, "estimator_", fitted.estimator)
        else:
            return Parts(steps, fitted, cutoff)


def _cutoff(wrapper: Any) -> Cutoff:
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
    first, second = np.asarray(first), np.asarray(second)
    return bool(((first == second) | ((first != first) & (second != second))).all())
