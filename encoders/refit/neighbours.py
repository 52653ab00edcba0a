"""Nearest neighbours, exact for refits."""

from functools import partial

import numpy as np
from sklearn.utils.extmath import weighted_mode

from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget
from psi_exact.base.errors import UnsupportedError
from psi_exact.encoders.builders.choice import tally_diagram
from psi_exact.encoders.builders.tally import Tally, require_room_for_stats
from psi_exact.encoders.mechanics.neighbours import Voters
from psi_exact.encoders.prior import Prior
from psi_exact.learners.queries import Query
from psi_exact.learners.training import Training
from psi_exact.networks.rules.diagram import Diagram
from psi_exact.networks.rules.threshold import Threshold

MOST_WHOLE_VOTES = 2**40  # sums of whole weights up to this are exact in floats, with room to spare
CLOSE_VOTE = 1e-12  # a lead of this share of all votes may be round-off
REVOTE_COST = 1e-3  # in small refits


class NeighboursRefit:
    def __init__(self, training: Training, prior: Prior, budget: Budget) -> None:
        if training.parts.cutoff is not None:
            raise UnsupportedError("The refits of nearest neighbours are not modelled with a decision threshold.")
        self._voters, self._prior, self._budget = Voters(training), prior, budget

    def rule(self, query: Query) -> Diagram | Threshold:
        prior, expected = self._prior, query.expected
        voters, weights = self._voters.on(query)
        varies = prior.covered[1:, voters].any(axis=0) & (weights != 0)
        rows, labels = voters[varies], prior.observed[voters]
        is_whole = bool((weights % 1 == 0).all() and abs(weights).sum() < MOST_WHOLE_VOTES)
        if is_whole and prior.n_classes == 2:
            signed = np.where(labels == expected, weights, -weights).astype(np.int64)
            changes = np.stack([np.zeros(len(rows), dtype=np.int64), -2 * signed[varies]])
            return Threshold(rows, changes, expected - int(signed.sum()))  # a tie goes to class 0

        def decide(tallies: Array) -> tuple[Array, Array | None]:
            votes = tallies[:, 0]
            lead = votes[expected] - np.delete(votes, expected, axis=0).max(axis=0)
            return votes.argmax(axis=0) == expected, None if is_whole else abs(lead) <= CLOSE_VOTE * weights.sum()

        require_room_for_stats(len(rows), 1, self._budget)
        base = np.bincount(labels[~varies], weights[~varies], prior.n_classes)[:, None].astype(float)
        revote = partial(_revote, labels, weights, varies, expected)
        tally = Tally(rows, weights[varies, None].astype(float), base, decide, revote, REVOTE_COST, settles_ties=False)
        return tally_diagram(tally, prior, self._budget)


def _revote(observed: Array, weights: Array, varies: Array, expected: int, labels: Array) -> Array:
    """The close calls, by the very function that `predict` uses."""
    votes = np.tile(observed, (len(labels), 1))
    votes[:, varies] = labels
    return np.asarray(weighted_mode(votes, weights, axis=1)[0][:, 0] == expected)
