"""Discrete naive Bayes as a gray box: its log counts, made linear around the prior's mean."""

import numpy as np

from psi_exact.base.arrays import TINY, Array
from psi_exact.base.compiling import compiled_if_large
from psi_exact.encoders.gray.margins import Formula, Margin, log_odds_bias
from psi_exact.encoders.mechanics.naive_bayes import Counts, Terms
from psi_exact.encoders.prior import Prior
from psi_exact.learners.queries import Query
from psi_exact.learners.training import Training

RARE = 20  # below this many rows' worth, one row bends a count's logarithm too much for a tangent
MOST_RARE_CELLS = 2_000_000  # rows x rare counts that are given their true step, which bounds the time for one error


class NaiveBayesGray(Formula):
    is_often_close = True

    def __init__(self, training: Training, prior: Prior) -> None:
        self._counts = counts = Counts(training)
        self._prior = prior
        by_class, weights, design = prior.by_class, counts.weights, counts.design
        self._means = (by_class * weights) @ design
        spread = by_class * (1 - by_class) * weights**2
        self._spreads, self._square_spreads = spread @ design, spread @ design.power(2)
        self._largest = design.multiply(weights[:, None]).max(axis=0).toarray().ravel()

    def margin(self, query: Query, contrast: Array) -> Margin:
        terms = self._counts.terms(query.features)
        scores, pulls = np.zeros(len(contrast)), np.zeros(self._prior.by_class.shape)
        for label in np.flatnonzero(contrast).tolist():
            scores[label], pulls[label] = self._score(terms, label)
        return Margin(float(contrast @ scores) + log_odds_bias(query), contrast[:, None] * pulls)

    def _score(self, terms: Terms, label: int) -> tuple[float, Array]:
        """The class's score at the observed labels, and what each row adds to it by belonging to the class."""
        counts, prior = self._counts, self._prior.by_class[label]
        # A class that the prior all but empties still has half a row, so that its logarithms are finite.
        floors = np.where(terms.offsets > 0, TINY, self._largest[counts.ones] / 2)
        means = np.maximum(counts.term_totals(terms, self._means[label]) + terms.offsets, floors)
        variances = (
            terms.slopes**2 * self._square_spreads[label, terms.columns]
            + 2 * terms.slopes * terms.levels * self._spreads[label, terms.columns]
            + terms.levels**2 * self._spreads[label, counts.ones]
        )
        mean_score = terms.factors @ (np.log(means) - np.log1p(np.maximum(variances, 0) / means**2) / 2)

        rows_worth = means / np.maximum(self._largest[np.where(terms.levels, counts.ones, terms.columns)], TINY)
        rare = np.flatnonzero(rows_worth < RARE)
        rare = rare[np.argsort(rows_worth[rare], kind="stable")[: MOST_RARE_CELLS // len(prior)]]
        tangents = terms.factors / means
        tangents[rare] = 0
        slopes, is_level, design = tangents * terms.slopes, terms.columns == counts.ones, counts.design
        pull = np.full(len(prior), tangents @ terms.levels + slopes @ is_level)
        _add_columns(design.data, design.indices, design.indptr, terms.columns, slopes * ~is_level, pull)
        pull *= counts.weights
        if len(rare):
            stats = counts.row_stats(terms.take(rare), counts.design, counts.weights)
            without = np.maximum(means[rare] - prior[:, None] * stats, floors[rare])
            pull += np.log(np.maximum(without + stats, floors[rare]) / without) @ terms.factors[rare]
        shift = pull @ self._prior.from_mean_to_observed[label]
        return float(max(counts.log_priors[label], np.log(TINY)) + mean_score + shift), pull


@compiled_if_large
def _add_columns(cells: Array, rows: Array, starts: Array, columns: Array, factors: Array, total: Array) -> None:
    """Add up some columns of a sparse matrix, each times its factor. Slicing them out takes ten times as long."""
    for k in range(len(columns)):
        factor, first, end = factors[k], starts[columns[k]], starts[columns[k] + 1]
        own_cells, own_rows = cells[first:end], rows[first:end]
        if factor != 0:
            for cell in range(len(own_cells)):
                total[np.uintp(own_rows[cell])] += factor * own_cells[cell]
