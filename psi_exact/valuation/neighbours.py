"""Nearest neighbours, by their real majority vote.

With the rows in the order of their distance, a subset is decided by its first k. So the worth is a sum of games of the
form "these k rows are in, and the other rows up to the j-th are out", whose values have a closed form. Only the share
of the choices of k rows that win the vote has to be counted, for each j.
"""

import math
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy.special import gammaln
from scipy.stats import binom

from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget, Work
from psi_exact.base.errors import UnsupportedError
from psi_exact.encoders.mechanics.neighbours import KNOWN
from psi_exact.learners.estimators.models import require_known_parameters
from psi_exact.learners.inputs import as_floats, take_rows
from psi_exact.valuation.game import Game, Values

ROUND_OFF = 1e-14  # of a squared distance, as a share of the rows' squared lengths: some fifty times that of one step
DISTANCES_AT_ONCE = 2**20


def neighbours_values(game: Game, budget: Budget) -> Values:
    model, observed = game.training.classifier, game.training.observed
    require_known_parameters(model, KNOWN)
    if model.weights not in ("uniform", None):
        raise UnsupportedError("Only neighbours with equal votes are counted without refits.")
    n_others, n_classes = model.n_neighbors - 1, game.n_classes
    budget.require(Work.SUBSET_TALLIES, float(math.comb(n_others + n_classes - 1, n_others) * game.n_rows))
    choices = combinations_with_replacement(range(n_classes), n_others)
    votes = np.array([np.bincount(np.array(choice, dtype=int), minlength=n_classes) for choice in choices])
    winners = (votes + np.eye(n_classes, dtype=int)[:, None]).argmax(axis=2)  # by the last neighbour's class

    values, tested = np.zeros((2, game.n_rows)), np.flatnonzero(game.expected >= 0)
    for rows in np.array_split(tested, min(1 + len(tested) * game.n_rows // DISTANCES_AT_ONCE, len(tested))):
        for row, order in zip(rows, _in_order_of_distance(game, rows), strict=True):
            values[:, order] += _by_vote(observed[order], votes, winners == game.expected[row])
    values += _by_too_few(observed, model.n_neighbors, game.expected_classes.sum(axis=1))
    return Values(*values / len(game.expected))


def _in_order_of_distance(game: Game, rows: Array) -> Array:
    model, X = game.training.classifier, take_rows(game.X_test, rows)
    distances, orders = model.kneighbors(X, game.n_rows)
    squares, labels = distances.astype(float) ** 2, game.training.observed[orders]
    # A search by brute force works out a distance from the two rows' lengths, and loses digits by that.
    slack = ROUND_OFF * (squares[:, 1:] + _squared_lengths(X)[:, None] * (model.effective_metric_ == "euclidean"))
    runs = np.column_stack([np.zeros(len(rows)), (np.diff(squares) > slack).cumsum(axis=1)])
    # The order of tied rows cannot matter if they are all among the first k.
    is_tied = (np.diff(runs) == 0) & (labels[:, 1:] != labels[:, :-1]) & (runs[:, 1:] >= _first_open(runs, model))
    if is_tied.any():
        row, place = np.argwhere(is_tied)[0]
        first, second = game.training.index[orders[row, place : place + 2]].tolist()
        raise UnsupportedError(
            f"Training rows {first!r} and {second!r} have other labels, and are equally far from a test row. Which of "
            "them votes then changes from one subset to the next. Add a little random noise to the features, so that "
            "no distances are tied."
        )
    return np.asarray(orders)


def _first_open(runs: Array, model: Any) -> Array:
    return runs[:, [model.n_neighbors]] if model.n_neighbors < runs.shape[1] else np.full((len(runs), 1), np.inf)


def _squared_lengths(X: Any) -> Array:
    floats = as_floats(X)
    return np.asarray((floats.multiply(floats) if hasattr(floats, "multiply") else floats**2).sum(axis=1)).ravel()


def _log_choose(n: Any, k: Any) -> Array:
    return np.asarray(np.where(k <= n, gammaln(n + 1) - gammaln(k + 1) - gammaln(np.maximum(n - k, 0) + 1), -np.inf))


def _by_vote(labels: Array, votes: Array, wins: Array) -> Array:
    """Both values for one test row. `votes` has the ways to divide k - 1 neighbours among the classes."""
    k, is_class = 1 + int(votes[0].sum()), np.equal.outer(labels, np.arange(votes.shape[1]))
    turns = np.arange(k, len(labels) + 1)  # j, from 1
    earlier = (is_class.cumsum(axis=0) - is_class)[k - 1 :]
    logs = -_log_choose(turns - 1, k - 1)[:, None] + np.zeros(len(votes))
    for counts, taken in zip(earlier.T, votes.T, strict=True):
        logs += _log_choose(counts[:, None], np.arange(k))[:, taken]
    winning = np.exp(logs) * wins[labels[k - 1 :]]
    won, with_row = winning.sum(axis=1), winning @ votes / np.maximum(earlier, 1)

    by_chance = binom.pmf(k - 1, turns - 1, 0.5)
    if_in, if_out = np.stack([1 / turns, by_chance]), np.stack([k / (turns * np.maximum(turns - k, 1)), by_chance])
    from_turn = np.zeros((2, len(labels) + 1, votes.shape[1]))
    from_turn[:, k - 1 : -1] = if_in[..., None] * with_row - if_out[..., None] * (won[:, None] - with_row)
    from_later = from_turn[:, ::-1].cumsum(axis=1)[:, ::-1][:, 1:]
    values: Array = from_later[:, np.arange(len(labels)), labels]
    values[:, k - 1 :] += if_in * won
    return values


def _by_too_few(observed: Array, k: int, n_expected: Array) -> Array:
    """Fewer than k rows cannot vote, and are worth 0. But rows of one class predict that class."""
    n_rows, sizes, counts = len(observed), np.arange(1, k), np.bincount(observed)[:, None]

    def weighted(log_ways: Array, n_others: Array) -> Array:
        weights = np.stack([-np.log(n_rows) - _log_choose(n_rows - 1, n_others), 0 * sizes + (1 - n_rows) * np.log(2)])
        return np.asarray(np.exp(log_ways + weights[:, None]).sum(axis=2) * n_expected)

    left_out = weighted(_log_choose(counts, sizes), sizes)
    own = weighted(_log_choose(counts - 1, sizes - 1), sizes - 1) - weighted(_log_choose(counts - 1, sizes), sizes)
    return np.asarray((own + left_out - left_out.sum(axis=1, keepdims=True))[:, observed])
