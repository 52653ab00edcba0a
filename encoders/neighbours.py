"""Nearest neighbours: labels do not move the neighbours, so only their votes vary."""

import warnings
from functools import cached_property, partial
from typing import Any

import numpy as np
from psi_exact.encoders.building import tally_diagram
from psi_exact.encoders.doubt import Doubt
from psi_exact.encoders.margins import Margin, duel, share_bias
from psi_exact.encoders.predicting import neighbours_are_tied
from psi_exact.encoders.query import Query
from psi_exact.encoders.tally import Tally, require_room_for_stats
from psi_exact.encoders.training import Training
from sklearn.base import clone
from sklearn.utils.extmath import weighted_mode

from psi_exact.arrays import Array
from psi_exact.budget import Budget
from psi_exact.diagram import Diagram
from psi_exact.errors import UnsupportedError
from psi_exact.threshold import Threshold


class _Voters:
    def __init__(self, training: Training) -> None:
        self._training = training

    @cached_property
    def _with_a_class_per_row(self) -> Any:
        model = self._training.classifier
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return clone(model).fit(self._training.features, np.arange(model.n_samples_fit_))

    def on(self, query: Query) -> tuple[Array, Array]:
        """The rows that vote on the test row, in the model's order, and their weights."""
        model, x = self._training.classifier, query.exact_features
        distances, rows = model.kneighbors(x)
        if callable(model.weights):
            return rows[0], np.asarray(model.weights(distances))[0]
        if model.weights == "distance":
            with np.errstate(divide="ignore", over="ignore"):
                weights = 1.0 / distances[0]
            return rows[0], np.isinf(weights).astype(float) if np.isinf(weights).any() else weights
        if neighbours_are_tied(model, x)[0]:
            # `predict` may break the tie in another way than `kneighbors`, so see whose votes it counts.
            rows = np.flatnonzero(self._with_a_class_per_row.predict_proba(x)[0])[None]
        return rows[0], np.ones(model.n_neighbors)


class NeighboursRefit:
    def __init__(self, training: Training, doubt: Doubt, budget: Budget) -> None:
        if training.parts.cutoff is not None:
            raise UnsupportedError("The refits of nearest neighbours are not modelled with a decision threshold.")
        self._voters, self._doubt, self._budget = _Voters(training), doubt, budget

    def rule(self, query: Query) -> Diagram | Threshold:
        doubt, expected = self._doubt, query.expected
        voters, weights = self._voters.on(query)
        varies = doubt.covered[1:, voters].any(axis=0) & (weights != 0)
        rows, labels = voters[varies], doubt.observed[voters]
        is_whole = bool((weights % 1 == 0).all() and abs(weights).sum() < 2**40)
        if is_whole and doubt.n_classes == 2:
            signed = np.where(labels == expected, weights, -weights).astype(np.int64)
            changes = np.stack([np.zeros(len(rows), dtype=np.int64), -2 * signed[varies]])
            return Threshold(rows, changes, expected - int(signed.sum()))  # a tie goes to class 0

        def decide(tallies: Array) -> tuple[Array, Array | None]:
            votes = tallies[:, 0]
            lead = votes[expected] - np.delete(votes, expected, axis=0).max(axis=0)
            return votes.argmax(axis=0) == expected, None if is_whole else abs(lead) <= 1e-12 * weights.sum()

        require_room_for_stats(len(rows), 1, self._budget)
        base = np.bincount(labels[~varies], weights[~varies], doubt.n_classes)[:, None].astype(float)
        revote = partial(_revote, labels, weights, varies, expected)
        tally = Tally(rows, weights[varies, None].astype(float), base, decide, revote, 1e-3, settles_ties=False)
        return tally_diagram(tally, doubt, self._budget)


def _revote(observed: Array, weights: Array, varies: Array, expected: int, labels: Array) -> Array:
    """The close calls, by the very function that `predict` uses."""
    votes = np.tile(observed, (len(labels), 1))
    votes[:, varies] = labels
    return np.asarray(weighted_mode(votes, weights, axis=1)[0][:, 0] == expected)


class NeighboursGray:
    """For many neighbours: only rounding the votes approximates, and facing a single rival."""

    def __init__(self, training: Training, doubt: Doubt) -> None:
        self._voters, self._doubt = _Voters(training), doubt

    def margin(self, query: Query, rival: int) -> Margin:
        observed = self._doubt.observed
        voters, weights = self._voters.on(query)
        effects = duel(query, rival, self._doubt.n_classes, np.bincount(voters, weights, len(observed)))
        return Margin(effects[observed[voters], voters].sum() + share_bias(query) * weights.sum(), effects)
