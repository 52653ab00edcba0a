"""Probabilities that carry a bound on their own round-off."""

import math
from dataclasses import dataclass

import numpy as np

from psi_exact.base.arrays import Array, log, log_minus
from psi_exact.engines.lifted.tails import LOG_ROUND_OFF


@dataclass(frozen=True, eq=False)
class Bounded:
    """The logarithms of probabilities, and of bounds on their round-off."""

    value: Array
    error: Array

    @classmethod
    def of(cls, value: Array, error: Array) -> "Bounded":
        """One that is within its error of 0 is taken as 0."""
        value, error = np.broadcast_arrays(value, error)
        return cls(np.where(value > error, value, -np.inf), error)

    def where(self, is_kept: Array, other: "Bounded") -> "Bounded":
        return Bounded(np.where(is_kept, self.value, other.value), np.where(is_kept, self.error, other.error))

    def best(self, other: "Bounded") -> "Bounded":
        return self.where(self.error <= other.error, other)

    def taken_from(self, whole: Array | float) -> "Bounded":
        return Bounded.of(
            log_minus(np.asarray(whole), self.value), np.logaddexp(self.error, whole + math.log(LOG_ROUND_OFF))
        )

    def plus(self, chances: Array) -> "Bounded":
        """Where `chances`, which are plain numbers of either sign, are as well known as it is."""
        return Bounded.of(log((np.exp(self.value) + chances).clip(0)), self.error)


NOTHING = Bounded(np.array(-np.inf), np.array(-np.inf))  # 0 for certain


@dataclass(frozen=True, eq=False)
class Scale:
    """In each state of the cause: the logarithm of a count's unit, and its round-off in that unit and relatively."""

    log_unit: Array
    floor: float
    relative: Array

    def bounded(
        self, counts: Array, log_factors: Array, floors: Array | float = 1.0, sizes: Array | None = None
    ) -> Bounded:
        """The floor applies `floors` times, and `sizes` are the terms of which `counts` are differences."""
        shape = (-1, *[1] * (counts.ndim - 1))
        errors = self.floor * floors + self.relative.reshape(shape) * abs(counts if sizes is None else sizes)
        logs = self.log_unit.reshape(shape) + log_factors
        return Bounded.of(np.minimum(log(counts.clip(0)) + logs, 0), log(errors) + logs)
