"""Was the caller's fitted model fitted on this data?"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError
from psi_exact.learners import models
from psi_exact.learners.inputs import private_copy, take_rows
from psi_exact.learners.predicting import class_scores, transformed

SAME = 1e-4  # solvers stop at about this tolerance
MOST_ROWS = 20_000
OTHER_SEEDS = 3


def is_same_fit(given: Any, seeded: Any, fit: Callable[[Any], Any], X: Any, labels: Array) -> bool:
    """True if `given` is `seeded` again, False if only its random draws differ. Other data is refused."""
    if not np.array_equal(given.classes_, seeded.classes_):
        raise _other_data(f"its classes are {np.asarray(given.classes_).tolist()}")
    sample = take_rows(X, np.arange(0, len(labels), 1 + len(labels) // MOST_ROWS))
    theirs, ours = (class_scores(model, private_copy(sample)) for model in (given, seeded))
    parts, tolerance = models.take_apart(given), SAME * max(float(np.nanmax(abs(ours), initial=0)), 1e-3)
    counts = [getattr(models.take_apart(model).classifier, "class_count_", 0) for model in (given, seeded)]
    if not np.allclose(counts[0], counts[1], rtol=1e-9):
        raise _other_data("it counted other numbers of rows in its classes")
    unseeded, is_tree = models.unseeded_parameters(given), _is_tree(parts.classifier)
    # Trees that agree on every training row may still have drawn other splits.
    if np.allclose(theirs, ours, rtol=0, atol=tolerance, equal_nan=True):
        return not (unseeded and is_tree) or _splits(given) == _splits(seeded)
    if unseeded and is_tree and not any(models.reads_labels(step, X, labels) for _, step in parts.steps[:1]):
        if _leaves_match(parts.classifier, transformed(parts, X), np.unique(labels, return_inverse=True)[1]):
            return False
    elif unseeded:
        for seed in range(OTHER_SEEDS):
            another = class_scores(fit(models.seeded_clone(given, 2**31 + seed)), private_copy(sample))
            if abs(theirs - ours).mean() <= 3 * abs(another - ours).mean():
                return False
    raise _other_data("a fresh fit on this data scores the training rows differently")


def _other_data(sign: str) -> InputError:
    return InputError(
        f"The model was not fitted on this training data: {sign}. Pass the rows, labels and sample_weight that "
        "it was fitted on, in the same order, or pass sklearn.base.clone(model) to explain a fresh fit."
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
