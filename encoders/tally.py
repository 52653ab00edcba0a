"""The sum of the changed labels' effects, before it is rounded."""

import math
from dataclasses import dataclass

import numpy as np

from psi_exact.base.arrays import FLOATS, Array
from psi_exact.encoders.prior import Prior


@dataclass(frozen=True, eq=False)
class Tally:
    """`changes` is what each change of an observed label adds: changes x rows in doubt. The rest is under the prior."""

    changes: Array
    chances: Array
    mean: float
    deviation: float

    @classmethod
    def of(cls, by_class: Array, prior: Prior) -> "Tally":
        """Make the tally of these effects, which are classes x rows."""
        own, others = prior.cells
        return cls.of_changes(by_class.take(others) - by_class.take(own), prior)

    @classmethod
    def of_changes(cls, changes: Array, prior: Prior) -> "Tally":
        kept, chances = prior.of_rows[0], prior.of_rows[1:]
        means = FLOATS.total(chances * changes)
        offsets = changes - means
        deviation = math.sqrt(np.vdot(chances * offsets, offsets) + (kept * means) @ means)
        return cls(changes, chances, float(means.sum()), deviation)

    @property
    def size(self) -> float:
        """The deviation; or if the prior leaves it none, how large a sum of such changes usually is."""
        return self.deviation or math.sqrt(np.vdot(self.chances * self.changes, self.changes))

    def times(self, factor: float) -> "Tally":
        return Tally(self.changes * factor, self.chances, self.mean * factor, self.deviation * abs(factor))
