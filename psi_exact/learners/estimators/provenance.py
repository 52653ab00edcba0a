"""Was the caller's fitted model fitted on this data?"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, UnsupportedError
from psi_exact.learners.estimators import models, seeds
from psi_exact.learners.estimators.boosters import may_lack_parameters
from psi_exact.learners.inputs import as_floats, count_rows, private_copy, take_rows
from psi_exact.learners.predicting import class_scores, transformed

SAME = 1e-4  # solvers stop at about this tolerance
SMALLEST_SCALE = 1e-3  # of the scores, for a model whose scores are all about 0
MOST_ROWS = 20_000  # that are compared; more would tell no more
OTHER_SEEDS = 10  # tried before a refusal; an honest fit is usually matched by the first
SEED_SLACK = 3  # an unseeded fit may differ from ours by this many times what another seed does
SOME_ROWS = 500  # enough to tell two fits apart
LOST_PARAMETERS = (
    "A fresh fit on this data differs from the model. If this is its training data, then the model no longer says how "
    "it was trained: XGBoost's files keep no parameters such as max_depth and learning_rate, LightGBM's no "
    "class_weight, and a callback may have changed. Give them as they were, by model.set_params or by --param."
)


class OtherFitError(InputError):
    """The caller's fitted model is not what a fit on this data gives."""


def some_rows(X: Any) -> Any:
    return take_rows(X, np.arange(0, count_rows(X), 1 + count_rows(X) // SOME_ROWS))


def agree(first: Any, second: Any, tables: Iterable[Any]) -> bool:
    """Whether two fitted models give some rows of each table the same scores."""
    for table in tables:
        with suppress(Exception):  # rows that a model cannot take are refused where they are predicted
            sample = some_rows(table)
            if not _are_same(*(class_scores(model, private_copy(sample)) for model in (first, second))):
                return False
    return True


def _are_same(theirs: Array, ours: Array) -> bool:
    tolerance = SAME * max(float(np.nanmax(abs(ours), initial=0)), SMALLEST_SCALE)
    return theirs.shape == ours.shape and np.allclose(theirs, ours, rtol=0, atol=tolerance, equal_nan=True)


def is_same_fit(given: Any, seeded: Any, fit: Callable[[int], Any], X: Any, labels: Array, has_drawn: bool) -> bool:
    """True if `given` is `seeded` again, False if only its random draws differ. Other data is refused.

    `fit` gives a fit with another seed. `has_drawn` says that it made draws which no parameter shows.
    """
    try:
        return _is_same_fit(given, seeded, fit, X, labels, has_drawn)
    except OtherFitError:
        if may_lack_parameters(given):
            raise OtherFitError(LOST_PARAMETERS) from None
        raise


def _is_same_fit(given: Any, seeded: Any, fit: Callable[[int], Any], X: Any, labels: Array, has_drawn: bool) -> bool:
    if not np.array_equal(given.classes_, seeded.classes_):
        raise _other_data(f"its classes are {np.asarray(given.classes_).tolist()}")
    rows = np.arange(0, len(labels), 1 + len(labels) // MOST_ROWS)
    sample, observed = take_rows(X, rows), np.unique(labels, return_inverse=True)[1]
    theirs, ours = (class_scores(model, private_copy(sample)) for model in (given, seeded))
    parts, own_parts = models.take_apart(given), models.take_apart(seeded)
    is_unseeded, is_tree = has_drawn or seeds.is_unseeded(given), _is_tree(parts.classifier)
    if not (is_unseeded and parts.resamplers):
        _require_same_counts(parts.classifier, own_parts.classifier)
    # Trees that agree on every training row may still have drawn other splits.
    if _are_same(theirs, ours):
        return not (is_unseeded and is_tree) or _splits(given) == _splits(seeded)
    if is_unseeded:
        if not has_drawn:
            _require_same_steps(parts, own_parts, sample)
        if (
            is_tree
            and not has_drawn
            and not parts.resamplers
            and not any(models.reads_labels(step, X, labels) for _, step in parts.steps[:1])
        ):
            if _leaves_match(parts.classifier, transformed(parts, X), observed):
                return False
        else:
            others = (fit(2**31 - 1 - k) for k in range(OTHER_SEEDS))
            if _is_like_a_draw(theirs, ours, (class_scores(m, private_copy(sample)) for m in others), observed[rows]):
                return False
    raise _other_data("a fresh fit on this data scores the training rows differently")


def _require_same_counts(theirs: Any, ours: Any) -> None:
    if not np.allclose(getattr(theirs, "class_count_", 0), getattr(ours, "class_count_", 0), rtol=1e-9):
        raise _other_data("it counted other numbers of rows in its classes")
    if _rows_seen(theirs) != _rows_seen(ours):
        raise _other_data("it saw another number of rows")


def _rows_seen(classifier: Any) -> object:
    """Where the classifier keeps a count that no seed changes."""
    if hasattr(classifier, "t_") and hasattr(classifier, "n_iter_"):  # steps, at one for each row in each pass
        return classifier.t_ // max(classifier.n_iter_, 1)
    return getattr(classifier, "n_samples_fit_", None)


def _require_same_steps(theirs: models.Parts, ours: models.Parts, X: Any) -> None:
    """Until the first step that draws at random, preprocessing must come out the same."""
    if theirs.resamplers:
        return
    for (name, their_step), (_, our_step) in zip(theirs.steps, ours.steps, strict=True):
        if seeds.is_unseeded(their_step):
            return
        by_them, X = their_step.transform(private_copy(X)), our_step.transform(private_copy(X))
        with suppress(UnsupportedError):  # it does not give numbers yet
            if np.shape(by_them) != np.shape(X) or _differ(as_floats(by_them), as_floats(X)):
                raise _other_data(f"its step {name!r} has learnt something else")


def _differ(first: Any, second: Any) -> bool:
    return bool(abs(first - second).max() > SAME * max(abs(second).max(), SMALLEST_SCALE))


def _is_like_a_draw(theirs: Array, ours: Array, others: Iterable[Array], observed: Array) -> bool:
    """Whether the scores are as near ours as another seed's are, and fit the training labels about as well."""

    def accuracy(scores: Array) -> float:
        return float((scores.argmax(axis=1) == observed).mean())

    accuracies, farthest = [accuracy(ours)], 0.0
    for another in others:
        accuracies.append(accuracy(another))
        farthest = max(farthest, abs(another - ours).mean())
        least_accuracy = min(accuracies) - np.ptp(accuracies) - 1 / np.sqrt(len(observed))
        if abs(theirs - ours).mean() <= SEED_SLACK * farthest and accuracy(theirs) >= least_accuracy:
            return True
    return False


def _other_data(sign: str) -> InputError:
    return OtherFitError(
        f"The model was not fitted on this training data: {sign}. Pass the rows, labels, sample_weight and "
        "fit_params that it was fitted with, in the same order. To explain a fresh fit, make the model anew and do "
        "not fit it."
    )


def _is_tree(model: Any) -> bool:
    return models.behaves_as(model, DecisionTreeClassifier, RandomForestClassifier, ExtraTreesClassifier)


def _splits(model: Any) -> list[bytes]:
    classifier = models.take_apart(model).classifier
    trees = [tree.tree_ for tree in getattr(classifier, "estimators_", [classifier])]
    return [tree.feature.tobytes() + tree.threshold.tobytes() for tree in trees]


def _leaves_match(model: Any, features: Any, observed: Array) -> bool:
    """Whether each leaf holds just the classes of the training rows that were drawn into it."""
    leaves = model.apply(features).reshape(len(observed), -1).T
    trees = getattr(model, "estimators_", [model])
    draws = getattr(model, "estimators_samples_", [np.arange(len(observed))])
    for tree, leaf, drawn in zip(trees, leaves, draws, strict=True):
        if drawn.max() >= len(observed):
            return False
        counts = np.zeros(tree.tree_.value[:, 0].shape)
        np.add.at(counts, (leaf[np.unique(drawn)], observed[np.unique(drawn)]), 1)
        is_leaf = tree.tree_.children_left < 0
        held, sizes = tree.tree_.value[is_leaf, 0] > 0, tree.tree_.n_node_samples[is_leaf]
        found = counts[is_leaf]
        if (held & (found == 0)).any() or (found.sum(axis=1) < sizes).any():
            return False
        if (found.sum(axis=1) == sizes).all() and ((found > 0) & ~held).any():
            return False
    return True
