"""The stump on columns of two values. Each tally of one class is paired with each of the other's.

Equally good splits go to the one that the tree tries first, and that order depends on the columns that are constant in
the subset. Those follow from the two tallies' **shapes**: which splits have all of the rows on one side.
"""

from typing import Any

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget, Work
from psi_exact.base.errors import UnsupportedError
from psi_exact.encoders.builders.tally import distinct_columns
from psi_exact.encoders.mechanics.stump_splits import Splits, exact_gains
from psi_exact.learners.inputs import as_floats, dense
from psi_exact.valuation.game import Game, Values
from psi_exact.valuation.tallies import Tallies, require_two_classes, tallies_by_class, values_by_class
from psi_exact.valuation.weights import size_weights

USUAL = {"min_samples_leaf": 1, "min_samples_split": 2, "min_weight_fraction_leaf": 0, "max_features": None}
STEPS_PER_SPLIT, STEPS_PER_CELL = 1 / 3, 200  # of about a nanosecond: for a pair of tallies, and in a table of keys


def stump_values(game: Game, budget: Budget) -> Values:
    from psi_exact.valuation.loops import paired_stumps  # Numba takes most of a second to load

    splits, tested = _splits(game, budget)
    n_splits, sizes = len(splits.features), np.bincount(game.training.observed) + 1.0
    tallies = own, other = tallies_by_class(game, dense(splits.X[:, splits.features]) <= splits.thresholds, budget)
    steps = STEPS_PER_SPLIT * n_splits * len(own) * len(other) + STEPS_PER_CELL * sizes.prod() ** 2 / 4
    budget.require(Work.SUBSET_STEPS, steps)
    (lefts, shapes, shape_of), (their_lefts, their_shapes, their_shape_of) = map(_shaped, tallies)

    unit = 2 ** len(game.expected).bit_length()
    kind: Any = np.int32 if (sizes.prod() + 1) * n_splits * unit < 2**31 else np.int64
    turns = (_turns(splits, shapes, their_shapes, budget) * unit).astype(kind)
    weights, gains = size_weights(game.n_rows), [np.zeros((2, len(one))) for one in tallies]
    for size, mine in enumerate(own.by_size):
        own_part = turns.take(shape_of[mine], axis=2), lefts[:, mine].copy(), own.counts()[mine]
        for their_size, theirs in enumerate(other.by_size):
            ranks, right = _outcomes(size, their_size, game.training.classifier.criterion, tested)
            keys = (ranks * n_splits * unit + right).astype(kind)
            their_part = their_lefts[:, theirs].copy(), other.counts()[theirs], their_shape_of[theirs]
            found = paired_stumps(keys, kind(unit - 1), *own_part, *their_part)
            for gain, which, sums in zip(gains, (mine, theirs), found, strict=True):
                gain[:, which] += np.outer(weights[:, size + their_size], sums)
    return values_by_class(game, tallies, gains)


def _splits(game: Game, budget: Budget) -> tuple[Splits, Array]:
    """With the number of test rows of each class on each side: splits x sides x classes."""
    model = game.training.classifier
    splits = Splits(game.training, np.ones((1, game.n_rows)), budget)
    if unusual := [name for name, usual in USUAL.items() if repr(getattr(model, name) or 0) != repr(usual or 0)]:
        raise UnsupportedError(f"A stump's subsets are not merged with {', '.join(unusual)}.")
    require_two_classes(game, budget, splits.X.shape[1])
    if not 0 < len(splits.features) == len(set(splits.features.tolist())):
        raise UnsupportedError(
            "A stump's subsets are only merged for columns of two values, since others move its split."
        )
    cells = dense(as_floats(game.X_test, np.float32))[:, splits.features]
    if np.isnan(cells).any():
        raise UnsupportedError("A stump's subsets are not merged with missing values.")
    sides = np.stack([cells <= splits.thresholds, cells > splits.thresholds])
    return splits, np.einsum("srj,cr->jsc", sides, game.expected_classes).astype(np.int64)


def _shaped(tallies: Tallies) -> tuple[Array, Array, Array]:
    """The rows on the left, as splits x tallies; the shapes, as shapes x sides x splits; and each tally's shape."""
    sums = tallies.sums(slice(None)).astype(np.intp)
    is_one_sided = np.hstack([sums[:, 1:] == sums[:, :1], sums[:, 1:] == 0])
    firsts, shape_of = distinct_columns(is_one_sided.T.astype(np.int8))
    return sums[:, 1:].T, is_one_sided[firsts].reshape(len(firsts), 2, -1), shape_of


def _turns(splits: Splits, shapes: Array, their_shapes: Array, budget: Budget) -> Array:
    """Higher for the split that is tried earlier: their shapes x splits x own shapes."""
    n_splits = len(splits.features)
    budget.require(Work.SUBSET_TALLIES, len(shapes) * len(their_shapes) * n_splits)
    varies = ~(their_shapes[:, None] & shapes).any(axis=2).reshape(-1, n_splits)
    firsts, places = distinct_columns(varies.T.astype(np.int8))
    budget.require(Work.REFITS, int(varies[firsts].sum()))
    turns = np.zeros((len(firsts), n_splits), dtype=np.int64)
    for line, features in zip(turns, (splits.features[one].tolist() for one in varies[firsts]), strict=True):
        order = splits.order_tried(features, features)
        line[np.searchsorted(splits.features, order)] = np.arange(len(order))[::-1]
    return turns[places].reshape(len(their_shapes), len(shapes), n_splits).transpose(0, 2, 1)


def _outcomes(size: int, their_size: int, criterion: str, tested: Array) -> tuple[Array, Array]:
    """By the rows of class 1 and of class 0 on the left: a split's rank, and the test rows that each gets right.

    A split with all rows on one side has the lowest rank, and stands for a tree that makes no split.
    """
    root = np.array([size, their_size], dtype=float)[:, None, None]
    left = np.indices((their_size + 1, size + 1), dtype=float)[::-1]
    right = root - left
    is_split = left.any(axis=0) & right.any(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        gains = np.where(is_split, exact_gains(left, right, left.sum(axis=0), right.sum(axis=0), criterion), -np.inf)
    ranks = np.unique(gains, return_inverse=True)[1].reshape(gains.shape)
    on_left, on_right = (np.where(is_split, side[1] > side[0], their_size > size) * 1 for side in (left, right))
    return ranks, tested[:, 0].take(on_left, axis=1) + tested[:, 1].take(on_right, axis=1)
