"""What sampling returns: estimates, with their uncertainty."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.special import betaincinv, gammaincinv

from psi_exact.base.arrays import Array
from psi_exact.networks.scores import Scores

CONFIDENCE = 0.95
POISSON_BELOW = 1e-9  # where the beta quantile gives out, the gamma quantile equals it


@dataclass(frozen=True, eq=False)
class Estimate:
    """One score's estimates, with an entry for each training row.

    Attributes
    ----------
    value : the estimate. It is 0 where no world was accepted.
    stderr : its standard error.
    accepted : how many worlds met the score's condition.
    low, high : a 95% interval. It is 0 to 1 where no world was accepted.
    hits : where the estimate is a plain count over `accepted`, that count; else NaN.
    """

    value: Array
    stderr: Array
    accepted: Array
    low: Array
    high: Array
    hits: Array

    @classmethod
    def counted(cls, hits: Array, trials: Array) -> "Estimate":
        value = hits / np.maximum(trials, 1)
        stderr = np.sqrt(value * (1 - value) / np.maximum(trials, 1))
        return cls(value, stderr, trials, *interval(hits, trials), hits)

    def only(self, keep: Array) -> "Estimate":
        return Estimate(*(column[keep] for column in vars(self).values()))

    def over(self, rows: Array, others: "Estimate") -> "Estimate":
        """A longer table that has these estimates at `rows`, and `others` elsewhere."""
        columns = [column.copy() for column in vars(others).values()]
        for column, own in zip(columns, vars(self).values(), strict=True):
            column[rows] = own
        return Estimate(*columns)

    def among(self, rows: Array, known: Array, accepted: int) -> "Estimate":
        """Place the estimates at `rows` of all. The others are `known` without sampling, if a world was accepted."""

        def placed(part: Array, elsewhere: Array | float) -> Array:
            whole = np.full(len(known), elsewhere)
            whole[rows] = part
            return whole

        return Estimate(
            value=placed(self.value, known if accepted else 0.0),
            stderr=placed(self.stderr, 0.0),
            accepted=placed(self.accepted, accepted),
            low=placed(self.low, known if accepted else 0.0),
            high=placed(self.high, known),
            hits=placed(self.hits, np.nan),
        )


def interval(hits: Array, trials: Array, confidence: float = CONFIDENCE) -> tuple[Array, Array]:
    """Clopper and Pearson's interval. The counts need not be whole."""
    tail, misses = (1 - confidence) / 2, trials - hits
    rare = hits + 1 < POISSON_BELOW * trials
    scale, some = np.maximum(trials, 1), np.where(rare, 1, misses)
    low = np.where(rare, gammaincinv(hits, tail) / scale, betaincinv(hits, some + 1, tail))
    high = np.where(rare, gammaincinv(hits + 1, 1 - tail) / scale, betaincinv(hits + 1, some, 1 - tail))
    return np.where(hits > 0, low, 0.0), np.where(misses > 0, high, 1.0)


@dataclass(frozen=True, eq=False)
class Sample:
    """A sampler's findings on the rows that it drew."""

    estimates: Mapping[str, Estimate]
    p_fixed: Estimate  # of one entry
    log_p_fixed: float
    log_causes: Array  # for each value but 0, log P(Y_i = v, fixed, not fixed(Y[i:=y])) up to a constant for each row
    worlds: int
    accepted: int
    unmoved: Estimate | None = None  # where labels share causes, `posterior` for every training row that was not drawn
    cause_given_fixed: Array | None = None


@dataclass(frozen=True, eq=False)
class SampledScores(Scores):
    """Monte Carlo estimates of one error's scores. They are not exact.

    Attributes
    ----------
    estimates : for each score's name, an `Estimate` with its intervals and counts of accepted worlds.
    p_fixed_interval : a 95% interval for `p_fixed`.
    samples : the worlds that were drawn.
    accepted : those of them that were fixed.
    """

    is_estimate: ClassVar[bool] = True

    estimates: Mapping[str, Estimate] = field(repr=False)
    p_fixed_interval: tuple[float, float]
    samples: int
    accepted: int
    method: str
    random_state: int

    @cached_property
    def unanswered(self) -> Array:
        """The rows whose `ps` is 0 only because no world was accepted for it."""
        ps = self.estimates["ps"]
        return np.flatnonzero((ps.accepted == 0) & (ps.high > 0))
