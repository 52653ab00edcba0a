"""Discrete naive Bayes, exact for refits."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from sklearn.naive_bayes import BernoulliNB

from psi_exact.base.arrays import Array, log
from psi_exact.base.budget import Budget
from psi_exact.encoders.builders.choice import tally_diagram
from psi_exact.encoders.builders.tally import Tally, UnsettledTieError, distinct_columns, require_room_for_stats
from psi_exact.encoders.gray.margins import log_odds_bias
from psi_exact.encoders.mechanics.naive_bayes import Counts, Terms
from psi_exact.encoders.prior import Prior
from psi_exact.learners.queries import Query
from psi_exact.learners.training import Training
from psi_exact.networks.rules.diagram import Diagram

EXACT_STEPS = 2**10  # an alpha in such fractions adds to whole counts with no round-off
ROUND_OFF = 1e-14  # some fifty times that of one operation
TERM_ROUND_OFF = 1e-11  # of one logarithm, within a long sum
LARGEST_EXPONENT = 700  # whose exponential is still a float


class NaiveBayesRefit:
    def __init__(self, training: Training, prior: Prior, budget: Budget) -> None:
        require_room_for_stats(len(prior.rows), 1, budget)
        self._training, self._prior, self._budget = training, prior, budget
        self._counts = counts = Counts(training)
        self._design = counts.design[prior.rows]
        held = prior.observed_classes > 0
        held[:, prior.rows] = False
        self._held_rows, self._held_totals = held.sum(axis=1), (held * counts.weights) @ counts.design

    def rule(self, query: Query) -> Diagram:
        counts = self._counts
        terms = counts.terms(query.exact_features)
        # The model's sums over all features round in the same way in every world only if they are exact.
        exact_sums = isinstance(counts.model, BernoulliNB) or not (counts.alpha * EXACT_STEPS % 1).any()
        tally = replace(self._tally(terms, query), settles_ties=self._is_whole and exact_sums)
        try:
            return tally_diagram(tally, self._prior, self._budget)
        except UnsettledTieError:
            # Track every count, so that worlds with one tally give the model the very same numbers.
            require_room_for_stats(len(tally.rows), self._design.shape[1], self._budget)
            used = np.flatnonzero(np.diff(self._design.indptr))
            extra = self._design[:, used].toarray() * counts.weights[tally.rows, None]
            if not self._is_whole:
                extra = np.eye(len(tally.rows))  # sums of fractions round by the rows in them
            base = np.pad(tally.base, ((0, 0), (0, extra.shape[1])))
            tally = replace(tally, stats=np.hstack([tally.stats, extra]), base=base, settles_ties=True)
            return tally_diagram(tally, self._prior, self._budget)

    @cached_property
    def _is_whole(self) -> bool:
        return not (self._counts.design.data % 1).any() and not (self._counts.weights % 1).any()

    def _tally(self, terms: Terms, query: Query) -> Tally:
        counts, rows = self._counts, self._prior.rows
        require_room_for_stats(len(rows), len(terms.columns), self._budget)
        stats = counts.row_stats(terms, self._design, counts.weights[rows])
        base = counts.term_totals(terms, self._held_totals) + terms.offsets
        # Terms that are equal in every world are added up, and those that no label moves are constants.
        firsts, places = distinct_columns(np.vstack([stats, base]))
        stats, base, factors = stats[:, firsts], base[:, firsts], np.bincount(places, terms.factors)
        moves = stats.any(axis=0)
        constants = counts.log_priors + log(base[:, ~moves]) @ factors[~moves]
        constants[query.expected] += log_odds_bias(query)
        # The first stat counts rows, for a class with none is no longer predicted.
        stats = np.column_stack([np.ones(len(rows)), stats[:, moves]])
        base = np.column_stack([self._held_rows, base[:, moves]])
        decide = partial(_decide, factors[moves], constants, query.expected, self._tolerance(terms, query))
        return Tally(rows, stats, base, decide, partial(query.refit_fixes, rows), self._training.refit_cost)

    def _tolerance(self, terms: Terms, query: Query) -> float:
        """A lead that the model's round-off, and ours, cannot overturn."""
        counts = self._counts
        # Differences such as 1 - p lose digits in proportion to the largest count over the smallest.
        subtracts = (terms.slopes < 0).any() or isinstance(counts.model, BernoulliNB)
        spread = (counts.weights.sum() + terms.offsets.max()) / counts.alpha.min() if subtracts else 0
        # A threshold on a probability near 1 is compared in few digits.
        saturation = ROUND_OFF * np.exp(min(abs(log_odds_bias(query)), LARGEST_EXPONENT))
        return float(abs(terms.factors).sum() * (TERM_ROUND_OFF + ROUND_OFF * spread) + saturation)


def _decide(factors: Array, constants: Array, expected: int, tolerance: float, tallies: Array) -> tuple[Array, Array]:
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = factors @ np.log(tallies[:, 1 : 1 + len(factors)]) + constants[:, None]
        scores[tallies[:, 0] == 0] = -np.inf
        lead = scores[expected] - np.delete(scores, expected, axis=0).max(axis=0)
    return lead > 0, ~(abs(lead) > tolerance)
