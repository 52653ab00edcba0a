"""One integer tally and a residual against a threshold."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr, softmax

from psi_exact.base.arrays import FLOATS, TINY, Array, columns, log
from psi_exact.base.budget import Budget
from psi_exact.networks.priors import in_doubt
from psi_exact.networks.rules import running_sums
from psi_exact.networks.rules.coins import coin_chances
from psi_exact.networks.rules.diagram import Diagram
from psi_exact.networks.rules.events import ResidualEvent
from psi_exact.networks.rules.interface import BaseRule
from psi_exact.networks.rules.repairs import Changes
from psi_exact.networks.rules.residual import Residual
from psi_exact.networks.rules.staircase import Staircase
from psi_exact.networks.rules.threshold import Threshold
from psi_exact.networks.tilting import UntiltedWindows


@dataclass(frozen=True, eq=False)
class ResidualThreshold(BaseRule):
    """Where no label of `rows` is changed, the outcome of `plain`. Elsewhere, fixed iff sum + residual >= threshold.

    Rows that weigh nothing stay among `rows`, since changing one brings the residual in.
    """

    plain: Threshold
    residual: Residual

    @classmethod
    def of(cls, plain: Threshold, residual: Residual, in_doubt_rows: Array) -> ResidualThreshold:
        """`residual` is added to the sum in every world that changes a row of `plain` or one of `in_doubt_rows`."""
        rows = np.union1d(plain.rows, in_doubt_rows).astype(np.intp)
        weights = np.zeros((len(plain.weights), len(rows)), dtype=plain.weights.dtype)
        weights[:, np.searchsorted(rows, plain.rows)] = plain.weights
        return cls(Threshold(rows, weights, plain.threshold), residual)

    @cached_property
    def rows(self) -> Array:  # type: ignore[override]
        return self.plain.rows

    @cached_property
    def residuals(self) -> tuple[Residual, ...]:  # type: ignore[override]
        return (self.residual,)

    @property
    def plain_threshold(self) -> Threshold:
        return self.plain

    @property
    def is_ordered(self) -> bool:
        return False

    @property
    def fixed_as_observed(self) -> bool:
        return bool(self.plain.threshold <= 0)

    @cached_property
    def cuts(self) -> Array:
        """The least sum that is fixed in each state of the residual, brought within the range of the sums."""
        weights = self.plain.weights
        lowest, highest = int(weights.min(axis=0).sum()), int(weights.max(axis=0).sum())
        needed = int(self.plain.threshold) - self.residual.offsets.astype(object)
        return np.asarray(needed.clip(lowest, highest + 1), dtype=weights.dtype)

    @cached_property
    def staircase(self) -> Staircase:
        """P(fixed) in a world that changes some label."""
        return Staircase(self.cuts[::-1], np.append(0, self.residual.floats[::-1].cumsum()).clip(max=1))

    def p_fixed_given(self, worlds: Array) -> Array:
        is_changed = worlds[:, self.rows].any(axis=1)
        return np.where(is_changed, self.staircase.at(self.plain.sums(worlds)), self.fixed_as_observed)

    def outcomes(self, worlds: Array, states: Array | None = None) -> Array:
        if states is None:
            return self.plain.outcomes(worlds)
        is_changed = worlds[:, self.rows].any(axis=1)
        return np.where(is_changed, self.plain.sums(worlds) >= self.cuts[states[:, 0]], self.fixed_as_observed)

    def simplified(self, prior: Array | None = None) -> ResidualThreshold:
        if prior is None:
            return self
        plain = self.plain.restricted(columns(in_doubt(prior), self.rows))
        return self if plain is self.plain else ResidualThreshold(plain, self.residual)

    def diagram(self, budget: Budget) -> Diagram:
        return running_sums.residual_diagram(
            self.rows, self.plain.weights, self.cuts, self.fixed_as_observed, self.residual, budget
        )

    def most_nodes(self) -> int:
        return running_sums.most_nodes_with_residual(self.plain.weights, len(self.cuts))

    def array_cells(self, prior: Array) -> int | None:
        if not len(self.rows) or self.plain.weights.dtype == object:
            return None
        return UntiltedWindows(self.plain.weights).under(prior[:, self.rows]).size

    def event(self, prior: Array) -> ResidualEvent:
        simple, coins = self.simplified(prior), coin_chances(self.residual, len(prior))
        return ResidualEvent(simple.rows, simple.plain.weights, simple.cuts, self.fixed_as_observed, coins)

    def balanced_worlds(self, prior: Array, count: int, rows: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        return self.plain.balanced_worlds(prior, count, rows, rng)

    def smallest_repair(self, prior: Array) -> Changes | None:
        return self.plain.smallest_repair(prior)

    def most_probable_repair(self, prior: Array, budget: Budget) -> Changes | None:
        return self.plain.most_probable_repair(prior, budget)

    def fixed_along(self, prior: Array, rows: Array, values: Array) -> Array:
        """Each line of `values` gets a residual of its own, from among those that are typical of fixed worlds."""
        cuts = self.cuts[self._typical_states(prior, len(values)), None]
        is_changed = np.logical_or.accumulate(values > 0, axis=1)
        return np.where(is_changed, self.plain.sums_along(prior.shape[1], rows, values) >= cuts, self.fixed_as_observed)

    def _typical_states(self, prior: Array, count: int) -> Array:
        """Evenly spaced quantiles of the residual given `fixed`, with the sum taken to be normal."""
        weights = self.plain.weights[1:].astype(float)
        shares = columns(prior, self.rows)[1:] * weights
        means = FLOATS.total(shares)
        deviation = math.sqrt(max(np.vdot(shares, weights) - means @ means, 0) + TINY)
        given_fixed = softmax(
            log(self.residual.floats) + log_ndtr((means.sum() + 0.5 - self.cuts.astype(float)) / deviation)
        )
        return np.searchsorted(given_fixed.cumsum(), (np.arange(count) + 0.5) / count)
