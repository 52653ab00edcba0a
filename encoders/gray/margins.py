"""What a gray box gives: the effect of each label on one test row.

A **contrast** weighs the classes' scores into the one number that matters: 1 for the expected class, and -1 in all
for its rivals.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from psi_exact.base.arrays import TINY, Array
from psi_exact.encoders.prior import Prior
from psi_exact.learners.queries import Query


@dataclass(frozen=True, eq=False)
class Effects:
    """`by_class[c, row]` is what the row adds to the contrast by having class c, in any unit.

    Effects that were read from shared refits know those refits' worlds too well. `hindsight` has an entry for each
    such refit: how much of its world's tally is owed to its own part in the effects.
    """

    by_class: Array
    hindsight: Array | None = None


class GrayBox(Protocol):
    def effects(self, query: Query, contrast: Array) -> list[Effects]:
        """One or more guesses. Real refits settle how they are mixed, and their scale."""


@dataclass(frozen=True, eq=False)
class Margin:
    """The contrast is `observed` plus each changed row's change in `effects[label, row]`.

    Times `unit`, it is the lead as the model itself would give it.
    """

    observed: float
    effects: Array
    unit: float = 1.0


class Formula(ABC):
    """A gray box that follows from how the model is fitted, so it knows the margin itself and not only the effects."""

    is_often_close = False  # whether a few refits may show that it needs no calibration

    @abstractmethod
    def margin(self, query: Query, contrast: Array) -> Margin: ...

    def effects(self, query: Query, contrast: Array) -> list[Effects]:
        return [Effects(self.margin(query, contrast).effects)]


def duel(expected: int, rival: int, n_classes: int) -> Array:
    """The contrast of one class against one other."""
    contrast = np.zeros(n_classes)
    contrast[expected], contrast[rival] = 1, -1
    return contrast


def from_the_mean(lead: float, effects: Array, prior: Prior) -> Margin:
    """The margin whose mean under the prior is `lead`."""
    return Margin(lead + float(np.vdot(effects, prior.from_mean_to_observed)), effects)


def log_odds_bias(query: Query) -> float:
    """What a decision threshold adds to the expected class's lead, where that lead is in log-odds."""
    cutoff = query.batch.training.parts.cutoff
    if cutoff is None:
        return 0.0
    needed = cutoff.threshold
    if cutoff.on_probability:
        needed = math.log(max(needed, TINY)) - math.log(max(1 - needed, TINY))
    return -needed if query.expected == cutoff.positive else needed


def share_bias(query: Query) -> float:
    """What a decision threshold adds to the expected class's lead, where that lead is in shares of the vote."""
    cutoff = query.batch.training.parts.cutoff
    if cutoff is None:
        return 0.0
    return (1 - 2 * cutoff.threshold) * (1 if query.expected == cutoff.positive else -1)
