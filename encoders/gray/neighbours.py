"""Nearest neighbours as a gray box."""

import numpy as np

from psi_exact.encoders.gray.margins import Margin, duel, share_bias
from psi_exact.encoders.mechanics.neighbours import Voters
from psi_exact.encoders.prior import Prior
from psi_exact.learners.queries import Query
from psi_exact.learners.training import Training


class NeighboursGray:
    """For many neighbours: only rounding the votes approximates, and facing a single rival."""

    def __init__(self, training: Training, prior: Prior) -> None:
        self._voters, self._prior = Voters(training), prior

    def margin(self, query: Query, rival: int) -> Margin:
        observed = self._prior.observed
        voters, weights = self._voters.on(query)
        effects = duel(query, rival, self._prior.n_classes, np.bincount(voters, weights, len(observed)))
        return Margin(effects[observed[voters], voters].sum() + share_bias(query) * weights.sum(), effects)
