"""A root of the network that is no label: the part of the outcome that the labels do not explain."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError
from psi_exact.networks.priors import SUM_TOLERANCE


@dataclass(frozen=True, eq=False)
class Residual:
    """A random integer, independent of the labels, and the same in both worlds of an intervention.

    It takes each of the increasing `offsets` with its chance. `chances` holds floats or fractions. A **state** is a
    position among the offsets.
    """

    offsets: Array
    chances: Array

    def __post_init__(self) -> None:
        offsets, chances = self.offsets, self.chances
        if offsets.ndim != 1 or offsets.dtype.kind != "i" or (offsets[1:] <= offsets[:-1]).any():
            raise InputError("A residual's offsets must be integers, each larger than the one before.")
        if chances.shape != offsets.shape or not (chances >= 0).all() or abs(chances.sum() - 1) > SUM_TOLERANCE:
            raise InputError("A residual needs a chance for each offset. They must be 0 or more, and sum to 1.")

    @cached_property
    def floats(self) -> Array:
        """The chances, scaled to sum to 1."""
        chances = self.chances.astype(float)
        return np.asarray(chances / chances.sum())

    @cached_property
    def fractions(self) -> Array:
        """The chances as fractions, where a float is taken as the decimal that it prints as."""
        chances = np.array([Fraction(str(chance)) for chance in self.chances], dtype=object)
        return np.asarray(chances / chances.sum())


def residual_names(residuals: Sequence[Residual]) -> dict[int, str]:
    """Each residual's name in other tools, by the negative number that stands for it among a diagram's rows."""
    count = len(residuals)
    return {k - count: "residual" if count == 1 else f"residual_{k}" for k in range(count)}
