"""Discrete naive Bayes. A class's score depends on its own rows alone, so the two classes are joined by sorting.

Equal scores are common, and round-off then picks the class. So the scores repeat scikit-learn's arithmetic to the bit,
and real refits check that they do.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, ComplementNB

from psi_exact.base.arrays import Array, log
from psi_exact.base.budget import Budget, Work
from psi_exact.base.errors import UnsupportedError
from psi_exact.encoders.builders.tally import distinct_columns
from psi_exact.encoders.mechanics.naive_bayes import Counts
from psi_exact.learners.inputs import dense
from psi_exact.valuation.game import Game, Values
from psi_exact.valuation.tallies import Tallies, require_two_classes, tallies_by_class, values_by_class
from psi_exact.valuation.weights import size_weights

CELLS_AT_ONCE, MOST_KEPT_SCORES = 2**19, 2**26
PROBES = 256  # tallies of a class, on which two test rows must score alike to be counted together
CHECKED_REFITS = 8
NO_ROWS, NO_CHANCE = -1e300, -1e200  # log priors; a class with no rows loses even to one with a prior of 0
STEPS_PER_SIZE, STEPS_PER_COLUMN = 10, 30  # for each tally, in steps of about a nanosecond


class _Scorer:
    """A class's score for a test row is `product + (prior + rest)`, in that order."""

    def __init__(self, game: Game, counts: Counts) -> None:
        self._model, self._alpha, self._game = counts.model, counts.alpha, game
        self.stats = counts.design[:, :-2]
        if isinstance(self._model, ComplementNB):
            raise UnsupportedError("In ComplementNB a class's score depends on the rows of the others.")
        if (self.stats.data % 1).any():
            raise UnsupportedError("Subsets are only merged where the features are whole counts.")
        if isinstance(self._model, CategoricalNB):
            if np.any(
                self._model.n_categories_ != (0 if self._model.min_categories is None else self._model.min_categories)
            ):
                raise UnsupportedError("Set min_categories, or CategoricalNB counts other categories in each subset.")
            self.X = dense(game.X_test).astype(int)
        else:
            self.X = counts.as_counted(game.X_test)

    def parts(self, tallies: Array) -> tuple[Array, Array]:
        """The products as test rows x tallies, and each tally's rest."""
        model, smoothed = self._model, np.add(tallies[:, 1:], self._alpha, order="C")  # the layout orders a sum
        if isinstance(model, CategoricalNB):
            products = np.zeros((len(self.X), len(tallies)))
            for codes, own in zip(self.X.T, np.split(smoothed, np.cumsum(model.n_categories_)[:-1], 1), strict=True):
                products += (np.log(own) - np.log(own.sum(axis=1, keepdims=True))).T[codes]
            return products, np.zeros(len(tallies))
        if not isinstance(model, BernoulliNB):
            logs = np.log(smoothed) - np.log(smoothed.sum(axis=1, keepdims=True))
            return _in_pairs(self.X, logs), np.zeros(len(tallies))
        present = np.log(smoothed) - np.log(tallies[:, :1] + self._alpha * 2)
        absent = np.log(1 - np.exp(present))
        return _in_pairs(self.X, present - absent), absent.sum(axis=1)

    def priors(self, label: int) -> Array:
        """By the size of this class, and the size of the other."""
        sizes = np.bincount(self._game.training.observed)
        own, other = np.arange(sizes[label] + 1.0)[:, None], np.arange(sizes[1 - label] + 1.0)
        if self._model.fit_prior and self._model.class_prior is None:
            priors = log(own) - np.log(np.maximum(own + other, 1))
        else:
            priors = np.full((len(own), len(other)), max(self._model.class_log_prior_[label], NO_CHANCE))
        return np.where(own > 0, priors, NO_ROWS)

    def require_same_as_refits(self) -> None:
        game, rng = self._game, np.random.default_rng(0)
        of_class = np.equal.outer([0, 1], game.training.observed)
        for _ in range(CHECKED_REFITS):
            is_in = rng.random(game.n_rows) < 0.5
            is_in[of_class.argmax(axis=1)] = True
            first, second = sizes = (of_class & is_in).sum(axis=1)
            products, rests = self.parts(np.column_stack([sizes, (of_class & is_in) * 1.0 @ self.stats]))
            ours = products + (np.array([self.priors(0)[first, second], self.priors(1)[second, first]]) + rests)
            if not np.array_equal(ours, game.fitted_on(is_in).predict_joint_log_proba(game.X_test).clip(NO_CHANCE)):
                raise UnsupportedError("This scikit-learn rounds naive Bayes's scores in a way that is not modelled.")


def _in_pairs(X: Any, logs: Array) -> Array:
    """`X @ logs.T`, two lines at a time, since BLAS adds up in another order for another shape."""
    if sparse.issparse(X):
        return np.asarray(X @ logs.T)
    pairs = np.resize(logs, ((len(logs) + 1) // 2, 2, logs.shape[1])).transpose(0, 2, 1)
    return np.asarray((X @ pairs).transpose(1, 0, 2).reshape(len(X), -1)[:, : len(logs)])


class _Sorted(NamedTuple):
    """One class's distinct scores for one test row, rising within each size."""

    products: Array
    rests: Array
    counts: Array
    starts: Array


def naive_bayes_values(game: Game, budget: Budget) -> Values:
    from psi_exact.valuation.loops import add_wins  # Numba takes most of a second to load

    scorer = _Scorer(game, Counts(game.training))
    require_two_classes(game, budget, scorer.stats.shape[1])
    scorer.require_same_as_refits()
    tallies = tallies_by_class(game, scorer.stats.toarray(), budget)
    n_tallies, n_columns = sum(map(len, tallies)), scorer.stats.shape[1]
    budget.require(Work.SUBSET_STEPS, n_tallies * (STEPS_PER_SIZE * game.n_rows / 2 + STEPS_PER_COLUMN * n_columns))

    rows, n_expected = _alike_test_rows(game, scorer, tallies)
    weights, priors = size_weights(game.n_rows), [scorer.priors(0), scorer.priors(1)]
    gains = [np.zeros((2, len(own))) for own in tallies]
    for group in np.array_split(np.arange(len(rows)), min(1 + len(rows) * n_tallies // MOST_KEPT_SCORES, len(rows))):
        parts = [_parts_of_all(scorer, own, rows[group]) for own in tallies]
        for k, by_class in enumerate(n_expected[group]):
            sides = [_sorted(own, products[k], rests) for own, (products, rests) in zip(tallies, parts, strict=True)]
            for own, other in (0, 1), (1, 0):
                (mine, places), (theirs, _) = sides[own], sides[other]
                found = np.zeros((2, len(mine.counts)))
                if_won, if_lost = by_class[own], by_class[other]
                add_wins(found, weights, *mine, priors[own], *theirs, priors[other], own == 0, if_won, if_lost)
                gains[own] += found.take(places, axis=1)
    return values_by_class(game, tallies, gains)


def _alike_test_rows(game: Game, scorer: _Scorer, tallies: list[Tallies]) -> tuple[Array, Array]:
    """One test row of each kind, and how many of that kind have each class. Round-off may go by a row's position."""
    probes = np.vstack([own.sums(np.linspace(0, len(own) - 1, PROBES).astype(int)) for own in tallies])
    rows, kinds = distinct_columns(np.hstack([dense(scorer.X), scorer.parts(probes)[0]]).T)
    return rows, np.column_stack([np.bincount(kinds, of_class) for of_class in game.expected_classes])


def _parts_of_all(scorer: _Scorer, tallies: Tallies, rows: Array) -> tuple[Array, Array]:
    products, rests = np.empty((len(rows), len(tallies))), np.empty(len(tallies))
    step = max(CELLS_AT_ONCE // max(scorer.X.shape[0], scorer.stats.shape[1]), 2)
    for start in range(0, len(tallies), step):
        which = slice(start, start + step)
        of_all_rows, rests[which] = scorer.parts(tallies.sums(which))
        products[:, which] = of_all_rows[rows]
    return products, rests


def _sorted(tallies: Tallies, products: Array, rests: Array) -> tuple[_Sorted, Array]:
    """With each tally's place among the distinct scores."""
    order = np.concatenate([own.start + np.argsort(products[own] + rests[own]) for own in tallies.by_size])
    products, rests = products[order], rests[order]
    is_new = np.append(True, (products[1:] != products[:-1]) | (rests[1:] != rests[:-1]))
    is_new[tallies.starts[:-1]] = True
    places, firsts = np.empty(len(order), dtype=np.int32), np.flatnonzero(is_new)
    places[order] = is_new.cumsum(dtype=np.int32) - 1
    counts = np.bincount(places, tallies.counts())
    return _Sorted(products[firsts], rests[firsts], counts, np.searchsorted(firsts, tallies.starts)), places
