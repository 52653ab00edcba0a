"""Nearest neighbours as a gray box."""

import numpy as np

from psi_exact.base.arrays import TINY, Array
from psi_exact.encoders.gray.margins import Formula, Margin, share_bias
from psi_exact.encoders.mechanics.neighbours import Voters
from psi_exact.encoders.prior import Prior
from psi_exact.learners.queries import Query
from psi_exact.learners.training import Training


class NeighboursGray(Formula):
    """For many neighbours: with two classes, only rounding the votes approximates."""

    is_often_close = True

    def __init__(self, training: Training, prior: Prior) -> None:
        self._voters, self._prior = Voters(training), prior

    def margin(self, query: Query, contrast: Array) -> Margin:
        observed = self._prior.observed
        voters, weights = self._voters.on(query)
        effects = np.outer(contrast, np.bincount(voters, weights, len(observed)))
        lead = effects[observed[voters], voters].sum() + share_bias(query) * weights.sum()
        return Margin(lead, effects, unit=1 / max(weights.sum(), TINY))
