"""What undoing each difference does to a test row, guessed from the gray boxes for labels.

Those say what a row adds by having each class. Undoing takes away what the new row adds, and puts in the old row's.
"""

from contextlib import suppress
from functools import cached_property

import numpy as np
from scipy.special import softmax

from psi_exact.base.arrays import Array
from psi_exact.base.errors import UnsupportedError
from psi_exact.encoders import catalogue
from psi_exact.encoders.gray.ensembles.averaging import Averaging
from psi_exact.encoders.gray.ensembles.leaves import Thinning, read_leaves
from psi_exact.encoders.gray.margins import Formula, GrayBox, duel
from psi_exact.encoders.gray.smoothers import Smoothers
from psi_exact.encoders.prior import Prior
from psi_exact.learners.predicting import class_scores
from psi_exact.learners.queries import Queries
from psi_exact.learners.versions import ABSENT, KEPT, UNDONE, Versions
from psi_exact.networks.priors import by_value


class Guesses:
    """`queries` are put to the model that was fitted on the rows of both versions."""

    def __init__(self, versions: Versions, queries: Queries, doubts: Array) -> None:
        self._queries, training = queries, queries.training
        rows, labels = versions.rows, np.searchsorted(training.classes, versions.labels)
        self._rows, self._labels = rows[:, versions.places], labels[:, versions.places]
        # The gray boxes work at the mean of the worlds, where a row weighs its chance of being there.
        chances, mean = np.full(rows.shape, 0.5), np.zeros((len(training.classes), len(training.observed)))
        chances[:, versions.places] = 1 - doubts, doubts
        np.add.at(mean, (labels[rows != ABSENT], rows[rows != ABSENT]), chances[rows != ABSENT])
        self._prior = Prior.for_one_prior(training.observed, by_value(mean, training.observed))
        self._users_box = catalogue.users_gray_box(training)

    def of(self, position: int) -> Array:
        """Guesses x differences, each in a unit of its own."""
        query = self._queries[position]
        contrast = duel(query.expected, query.predicted, self._prior.n_classes)
        if self._formula:
            with suppress(UnsupportedError):
                return self._undone(self._formula.margin(query, contrast).effects)[None]
        tables = [effects.by_class for box in self._boxes for effects in box.effects(query, contrast)]
        # An absent row adds nothing, or else as much as the label that the model expects of it.
        centred = [table - (table * self._expected_labels).sum(axis=0) for table in tables]
        guesses = np.array([self._undone(table) for table in tables + centred])
        return guesses[: len(tables)] if (self._rows[KEPT] == self._rows[UNDONE]).all() else guesses

    def _undone(self, by_class: Array) -> Array:
        adds = np.where(self._rows == ABSENT, 0, by_class[self._labels, self._rows])
        return np.asarray(adds[UNDONE] - adds[KEPT])

    @cached_property
    def _formula(self) -> Formula | None:
        return None if self._users_box else catalogue.formula(self._queries.training, self._prior)

    @cached_property
    def _boxes(self) -> list[GrayBox]:
        if self._users_box:
            return [self._users_box]
        training, smoothers = self._queries.training, Smoothers(self._queries, self._prior)
        was_resampled = bool(training.parts.resamplers)
        leaves = read_leaves(training.classifier, training.features, self._queries.features, was_resampled)
        if leaves is None:
            return [smoothers]
        averaging = Averaging(np.empty(0), self._prior.by_class)
        return [catalogue.trees_gray_box(training, [Thinning.for_size_of(leaves).of(leaves)], averaging), smoothers]

    @cached_property
    def _expected_labels(self) -> Array:
        training = self._queries.training
        scores = class_scores(training.classifier, training.features).T
        return scores if hasattr(training.classifier, "predict_proba") else np.asarray(softmax(scores, axis=0))
