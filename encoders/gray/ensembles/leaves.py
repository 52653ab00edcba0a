"""Which leaf each row reaches in a model made of trees. It is all that their gray boxes need of any library."""

import copy
import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import (
    AdaBoostClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.tree import DecisionTreeClassifier

from psi_exact.base.arrays import Array
from psi_exact.learners.estimators.nesting import library_of

MOST_MODELS = 12  # whose splits are averaged; three times as many were measured to gain under 0.01 in LDS
FEWEST_MODELS = 4  # worth having at the cost of leaving stages out
FEWEST_STAGES = 10
MOST_CELLS = 6_000_000  # models x trees x rows, which bounds the memory and the time for one error
XGBOOST_RATE = 0.3  # where the model leaves it to the library
ADABOOST_RATE = 0.3  # the gradient booster that AdaBoost at its default rate resembles


@dataclass(frozen=True, eq=False)
class Leaves:
    """One fitted model's leaf numbers for the training rows and the test rows: each stages x outputs x rows.

    There is one output, or one for each class where each has trees of its own. `rate` is the share of the way to
    the labels that a stage goes, and None where the trees vote independently. `draws` is how often each
    tree's bootstrap drew each training row, which already follows the rows' weights.
    """

    train: Array
    test: Array
    rate: float | None
    draws: Array | None = None


@dataclass(frozen=True)
class Thinning:
    """Read `n_models` models, and every `stride`-th stage of each."""

    n_models: int
    stride: int

    @classmethod
    def for_size_of(cls, leaves: Leaves) -> "Thinning":
        n_stages, cells = len(leaves.train), leaves.train.size
        stride = max(min(math.ceil(FEWEST_MODELS * cells / MOST_CELLS), n_stages // FEWEST_STAGES), 1)
        return cls(int(np.clip(MOST_CELLS * stride // cells, 1, MOST_MODELS)), stride)

    def of(self, leaves: Leaves) -> Leaves:
        rate = None if leaves.rate is None else 1 - (1 - leaves.rate) ** self.stride
        draws = None if leaves.draws is None else leaves.draws[:: self.stride].copy()
        return Leaves(leaves.train[:: self.stride].copy(), leaves.test[:: self.stride].copy(), rate, draws)


def read_leaves(model: Any, X_train: Any, X_test: Any, was_resampled: bool = False) -> Leaves | None:
    """The leaf that each row reaches in each tree. None if the model is not made of trees that can be read."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X has feature names")  # an ensemble's trees were fitted without them
        train, test = _leaf_numbers(model, X_train), _leaf_numbers(model, X_test)
    if train is None or test is None or not train.size:
        return None
    rate, n_classes = _rate(model), len(model.classes_)
    n_outputs = n_classes if rate and n_classes > 2 and _has_trees_for_each_class(model) else 1
    if train.size % (n_outputs * len(train)):
        return None
    train, test = (part.reshape(len(part), -1).T.reshape(-1, n_outputs, len(part)) for part in (train, test))
    draws = None
    if getattr(model, "bootstrap", False) and not was_resampled:
        draws = np.array(
            [np.bincount(drawn, minlength=train.shape[2]) for drawn in model.estimators_samples_], np.int32
        )
    return Leaves(train.astype(np.int32), test.astype(np.int32), rate and min(rate, 1), draws)


def _leaf_numbers(model: Any, X: Any) -> Array | None:
    """Rows x trees, stage after stage."""
    library = library_of(model)
    if library == "lightgbm":
        return np.asarray(model.predict(X, pred_leaf=True))
    if library == "catboost":
        return np.asarray(model.calc_leaf_indexes(X))
    if library == "xgboost":
        return None if model.booster == "gblinear" else np.asarray(model.apply(X))
    if isinstance(model, HistGradientBoostingClassifier):
        return _histogram_leaves(model, X)
    if isinstance(model, AdaBoostClassifier) and isinstance(model.estimator_, DecisionTreeClassifier):
        return np.column_stack([tree.apply(X) for tree in model.estimators_])
    kinds = (DecisionTreeClassifier, RandomForestClassifier, ExtraTreesClassifier, GradientBoostingClassifier)
    return np.asarray(model.apply(X)) if isinstance(model, kinds) else None


def _histogram_leaves(model: Any, X: Any) -> Array | None:
    """Histogram boosting has no public way to give leaves, so a copy is made to predict their numbers."""
    if not hasattr(model, "_predictors") or not hasattr(model, "_baseline_prediction"):
        return None
    model = copy.deepcopy(model)
    model._baseline_prediction[:] = 0
    for tree in (tree for stage in model._predictors for tree in stage):
        tree.nodes["value"] = np.arange(len(tree.nodes))
    sums = np.stack(list(model.staged_decision_function(X)), axis=1)
    return np.diff(sums, axis=1, prepend=0)


def _rate(model: Any) -> float | None:
    library, parameters = library_of(model), model.get_params()
    if library == "catboost":
        return float(model.learning_rate_)
    if library == "xgboost":
        is_forest = (model.get_xgb_params().get("num_parallel_tree") or 1) > 1
        return None if is_forest else float(parameters["learning_rate"] or parameters.get("eta") or XGBOOST_RATE)
    if isinstance(model, AdaBoostClassifier):
        return float(ADABOOST_RATE * model.learning_rate)
    return None if parameters.get("boosting_type") == "rf" else parameters.get("learning_rate")


def _has_trees_for_each_class(model: Any) -> bool:
    if library_of(model) == "xgboost":
        return bool(model.get_params().get("multi_strategy") != "multi_output_tree")
    return library_of(model) != "catboost" and not isinstance(model, AdaBoostClassifier)
