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
        hindsight = np.zeros(n_refits)
        for place, label in enumerate(classes.tolist()):
            surprises = (self.worlds == label) - self.prior[label]
            hindsight += np.einsum("mr,mr->m", by_model[1:, place], surprises) - surprises @ mean[place]
        return Effects(effects, hindsight / n_refits)
