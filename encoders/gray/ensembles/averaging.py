"""Other labels would give trees other splits, so their effects are averaged over the splits of several refits."""

from dataclasses import dataclass

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.encoders.gray.margins import Effects


@dataclass(frozen=True, eq=False)
class Averaging:
    """The first model is the fitted one, and the others were fitted in `worlds`. `prior` is classes x rows."""

    worlds: Array
    prior: Array

    def of(self, by_model: Array, classes: Array) -> Effects:
        """Average effects that are given as models x `classes` x rows. The other classes have no effect."""
        effects, n_refits = np.zeros(self.prior.shape), len(self.worlds)
        effects[classes] = mean = by_model.mean(axis=0)
        if not n_refits:
            return Effects(effects)
        # Without its own refit, a world's tally would be the mean over the other models.
        surprises = (self.worlds[:, None] == classes[:, None]) - self.prior[classes]
        return Effects(effects, np.einsum("mcr,mcr->m", by_model[1:] - mean, surprises) / n_refits)
