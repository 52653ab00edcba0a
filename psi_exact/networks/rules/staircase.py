"""P(fixed) as a function of the sum. A plain threshold has one step, and a residual one for each of its states."""

from dataclasses import dataclass

import numpy as np

from psi_exact.base.arrays import Array


@dataclass(frozen=True, eq=False)
class Staircase:
    """P(fixed) is `heights[k]` where the sum reaches k of the `cuts`, which never fall."""

    cuts: Array
    heights: Array

    @classmethod
    def one_step(cls, threshold: int) -> "Staircase":
        return cls(np.array([threshold]), np.array([0.0, 1.0]))

    def at(self, sums: Array | int) -> Array:
        return np.asarray(self.heights[np.searchsorted(self.cuts, sums, side="right")])
