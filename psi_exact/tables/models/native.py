"""What a fitted model remembers of its input: the names of its columns, and which of them were categories.

LightGBM, XGBoost and CatBoost each keep these in their own way. They are known by name, and never imported.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from psi_exact.learners.estimators.models import Parts, best_of_search, is_fitted, is_search, take_apart
from psi_exact.learners.estimators.nesting import library_of

Fits = Callable[[str, list[Any]], bool]


def parts_of(model: Any) -> Parts:
    model = model.estimator if isinstance(model, FrozenEstimator) else model
    return take_apart(best_of_search(model) if is_search(model) and is_fitted(model) else model)


def first_step(parts: Parts) -> Any:
    return parts.steps[0][1] if parts.steps else parts.classifier


def column_names(estimator: Any) -> list[str] | None:
    """The columns that it was fitted on. None for an array, for which CatBoost and LightGBM make names up."""
    names = getattr(estimator, "feature_names_" if library_of(estimator) == "catboost" else "feature_names_in_", None)
    if names is None:
        return None
    made_up = ([f"{prefix}{k}" for k in range(len(names))] for prefix in ("", "Column_"))
    is_booster = library_of(estimator) in ("catboost", "lightgbm")
    return None if is_booster and list(names) in made_up else list(names)


def count_columns(estimator: Any) -> int | None:
    if library_of(estimator) == "catboost":  # its n_features_in_ is lost when it is saved
        return len(estimator.feature_names_ or ()) or None
    return getattr(estimator, "n_features_in_", None)


def word_columns(parts: Parts, names: list[str]) -> list[str]:
    """The categories and texts of CatBoost, which takes no NaN and no float in them, unless a step fills the gaps."""
    classifier = parts.classifier
    names = _names_at_classifier(parts) if parts.steps else names
    if library_of(classifier) != "catboost" or not names:
        return []
    if classifier.is_fitted():
        found = [names[k] for k in (*classifier.get_cat_feature_indices(), *classifier.get_text_feature_indices())]
        return [name for name in found if not any(hasattr(s, "missing_values") for s in _reached(parts.steps, name))]
    given = [column for name in ("cat_features", "text_features") for column in classifier.get_param(name) or ()]
    return [column if isinstance(column, str) else names[column] for column in given]


def category_types(parts: Parts, fits: Fits) -> dict[str, Any]:
    """The pandas type of each column that was of type "category". Its categories are None if they are not known.

    `fits` tells whether the file's column of that name holds only the given categories.
    """
    found = _selected_as_categories(first_step(parts))
    classifier = parts.classifier
    names = _names_at_classifier(parts)
    if not names:
        return found
    if library_of(classifier) == "lightgbm":
        return found | _of_lightgbm(classifier.booster_, names, fits)
    known = (
        _of_xgboost(classifier.get_booster()) if library_of(classifier) == "xgboost" else _of_scikit_learn(classifier)
    )
    return found | {
        names[k]: pd.CategoricalDtype(categories)
        for k, categories in known.items()
        if not parts.steps or categories is None or fits(names[k], categories)
    }


def encoded_values(parts: Parts, name: str) -> set[Any] | None:
    """The categories known to the first encoder that the column reaches, or None if it reaches none."""
    for step in _reached(parts.steps, name):
        if isinstance(getattr(step, "categories_", None), list):
            names = column_names(step) or []
            known = [step.categories_[names.index(name)]] if name in names else step.categories_
            return {value for values in known for value in values}
    return None


def _reached(steps: list[tuple[str, Any]], name: str) -> Iterator[Any]:
    """The transformers that the column passes through, in order."""
    for _, step in steps:
        if isinstance(step, Pipeline):
            yield from _reached(step.steps, name)
        elif isinstance(step, ColumnTransformer) and (names := column_names(step)):
            row = pd.DataFrame([names], columns=names)
            for title, part, chosen in step.transformers_:
                if name in np.ravel(_safe_indexing(row, chosen, axis=1)):
                    yield from _reached([(title, part)], name)
        else:
            yield step


def _names_at_classifier(parts: Parts) -> list[str]:
    """A ColumnTransformer puts its own name before those of the columns that it hands on."""
    return [name.split("__", 1)[-1] if parts.steps else name for name in column_names(parts.classifier) or ()]


def _selected_as_categories(step: Any) -> dict[str, Any]:
    if not isinstance(step, ColumnTransformer) or not hasattr(step, "feature_names_in_"):
        return {}
    found: dict[str, Any] = {}
    for (_, _, selector), (_, _, columns) in zip(step.transformers, step.transformers_, strict=False):
        if isinstance(selector, make_column_selector) and len(columns):
            words = pd.DataFrame({columns[0]: ["a"]}, dtype=object)
            if selector(words.astype("category")) and not selector(words):
                found |= dict.fromkeys(columns, pd.CategoricalDtype())
    return found


def _of_scikit_learn(classifier: Any) -> dict[int, list[Any] | None]:
    flags = getattr(classifier, "is_categorical_", None)
    if flags is None:
        return {}
    encoder = next(step for _, step, _ in classifier._preprocessor.transformers_ if hasattr(step, "categories_"))
    known = ([value for value in values.tolist() if not pd.isna(value)] for values in encoder.categories_)
    return dict(zip(flags.nonzero()[0].tolist(), known, strict=True))


def _of_xgboost(booster: Any) -> dict[int, list[Any] | None]:
    places = [k for k, kind in enumerate(booster.feature_types or ()) if kind == "c"]
    # Before version 3.1 it kept no categories.
    stored = booster.get_categories(export_to_arrow=True) if places and hasattr(booster, "get_categories") else None
    if stored is None or stored.empty():
        return dict.fromkeys(places)
    return {k: values.to_pylist() for k, (_, values) in enumerate(stored.to_arrow()) if values is not None}


def _of_lightgbm(booster: Any, names: list[str], fits: Fits) -> dict[str, Any]:
    """LightGBM lists each category column's values in turn, but says where the column is only if it is unordered."""
    waiting = list(booster.pandas_categorical or ())
    unordered = booster.params.get("categorical_column") or ()
    found = {}
    for k, name in enumerate(names):
        may_be_ordered = len(waiting) > sum(place > k for place in unordered)
        if waiting and (k in unordered or may_be_ordered) and fits(name, waiting[0]):
            found[name] = pd.CategoricalDtype(waiting.pop(0), ordered=k not in unordered)
    return found
