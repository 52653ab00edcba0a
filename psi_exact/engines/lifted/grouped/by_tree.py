"""One count of a threshold under a grouped law, by a tree of sums."""

import math
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import brentq

from psi_exact.base.arrays import LARGEST_LOG, UNDERFLOW, Array, log, log_minus, log_sum
from psi_exact.base.budget import Budget, Work, require_memory
from psi_exact.engines.lifted.grouped.bounded import NOTHING, Bounded, Scale
from psi_exact.engines.lifted.grouped.sum_tree import Mixture, Rows, joined
from psi_exact.engines.lifted.tails import LOG_ROUND_OFF, merge_equal_weights
from psi_exact.engines.lifted.transform.spectrum import SHIFTS_PER_PRODUCT
from psi_exact.networks.causes.groups import GroupedLaw
from psi_exact.networks.plans import BYTES_PER_SUM
from psi_exact.networks.priors import in_doubt
from psi_exact.networks.rules.rule import SumRule
from psi_exact.networks.tilting import extremes
from psi_exact.networks.worlds import log_unchanged

# The tests hold both against counts that only add.
NOISE, ROUND_OFF = 4e-15, 4e-14  # the transforms' in a mean of h, which is at most 1; and relative to any result
MOST_ROWS, MOST_SUMS = 128, 4096  # in a leaf of the tree; past either, a transform is quicker than a row at a time
ADDITIONS_PER_PRODUCT = 100  # those of a plain convolution, against the budget's unit
PRODUCTS_PER_GROUP = 20_000  # what its calls cost, in the same unit
CLOSE_RATE = 0.01  # relatively; any rate gives correct results


@dataclass(frozen=True, eq=False)
class Counted:
    """Arrays begin with the cause's states. Those for rows go on with the group's states, the values and the rows."""

    fixed: Bounded
    unfixed: Bounded
    fixed_if: Bounded
    unfixed_if: Bounded
    decides: Bounded
    group_causes: Bounded
    group_wrong_and_fixed: Bounded

    def best(self, other: "Counted") -> "Counted":
        return Counted(
            *(ours.best(theirs) for ours, theirs in zip(vars(self).values(), vars(other).values(), strict=True))
        )


class GroupedSums:
    """A rule's sum under a grouped law, laid out in **columns**, group after group.

    A column is a row that moves the sum, or else all the rows of a group that do not.
    """

    def __init__(self, rule: SumRule, law: GroupedLaw, budget: Budget, with_rows: bool = True) -> None:
        self._with_rows = with_rows
        self._rule, self._plain, self._law, self._budget = rule, rule.plain_threshold, law, budget
        groups, (n_values, n_rows) = law.groups, law.prior.shape
        self.rows = np.flatnonzero(in_doubt(law.prior))
        weights = np.zeros((n_values, n_rows + groups.count), dtype=np.int64)
        weights[:, rule.rows] = self._plain.weights * (law.prior[:, rule.rows] > 0)
        self._row_weights, ranges = weights[:, self.rows], np.ptp(weights, axis=0)

        self._log_kept = log_unchanged(np.moveaxis(law.priors, 2, 0))
        all_kept = groups.totals(np.where(ranges[:n_rows] == 0, self._log_kept, 0))
        still = np.zeros((*law.priors.shape[:3], groups.count))
        still[:, :, 0], still[:, :, 1] = np.exp(all_kept), -np.expm1(all_kept)
        chances, group = np.concatenate([law.priors, still], axis=-1), np.append(groups.of_row, range(groups.count))
        columns = np.flatnonzero((ranges > 0) | (np.arange(len(ranges)) >= n_rows))
        columns = columns[np.lexsort((ranges[columns], group[columns]))]
        self._group, self._ranges = group[columns], ranges[columns]
        self._firsts = np.searchsorted(self._group, np.arange(groups.count))
        self._column_of_row = self._firsts[group]
        self._column_of_row[columns] = np.arange(len(columns))
        self._column_of_row = self._column_of_row[self.rows]

        weights, chances = weights[:, columns], chances[..., columns]
        merged = [merge_equal_weights(weights[1:], table[1:]) for table in chances.reshape(-1, *weights.shape)]
        changes = np.reshape([table for _, table, _ in merged], (*chances.shape[:2], -1, len(columns)))
        self._weights = np.vstack([weights[0], merged[0][0]])
        self._chances = np.concatenate([chances[:, :, :1], changes], axis=2)
        self._merged = np.vstack([weights[0], 1 + np.broadcast_to(merged[0][2], weights[1:].shape)])

        means = np.einsum("kvr,vr->k", law.cause.priors[..., self.rows], self._row_weights)
        self._fixed_is_rare = self._rule.staircase.at(np.rint(means).astype(np.int64)) < 0.5

    def for_other_outcome(self) -> "GroupedSums":
        """To be counted with no tilt."""
        other = copy(self)
        other._fixed_is_rare = ~self._fixed_is_rare
        return other

    def _tilted(self, rates: Array, states: slice) -> tuple[Array, Array, Array, Array]:
        """The columns' chances and their log norms; the groups' log norms in each of their states, and over both."""
        logs = log(self._chances[states]) + rates[:, None, None, None] * self._weights
        norms = log_sum(np.moveaxis(logs, 2, 0)) * (rates != 0)[:, None, None]
        in_state = np.add.reduceat(norms, self._firsts, axis=-1)
        overall = log_sum((log(self._law.chances) + in_state).swapaxes(0, 1))[:, None]
        return np.exp(logs - norms[:, :, None]), norms, in_state, overall

    @cached_property
    def _rates(self) -> Array:
        """For each state of the cause, the tilt that brings the mean sum to the threshold, if any does."""
        rates, target = np.zeros(len(self._chances)), self._plain.threshold - 0.5

        def beyond(rate: float, state: int) -> float:
            chances, _, in_state, overall = self._tilted(np.array([rate]), slice(state, state + 1))
            shares = np.exp(log(self._law.chances) + in_state - overall)[..., self._group]
            return float(np.einsum("ksr,ksvr,vr->", shares, chances, self._weights)) - target

        for state, prior in enumerate(self._law.cause.priors):
            lowest, highest = extremes(self._row_weights, prior[:, self.rows])
            sign = 1 if self._fixed_is_rare[state] else -1
            if lowest.sum() < target < highest.sum() and sign * beyond(0, state) < 0:
                far = sign / np.linalg.norm(self._ranges)
                while sign * beyond(far, state) < 0:
                    far *= 4
                rates[state] = brentq(beyond, 0, far, args=(state,), rtol=CLOSE_RATE)
        return rates

    @cached_property
    def _leaves(self) -> list[list[slice]]:
        """The columns of each group's leaves."""
        leaves: list[list[slice]] = [[] for _ in self._firsts]
        start = sums = 0
        for column, (group, width) in enumerate(zip(self._group.tolist(), self._ranges.tolist(), strict=True)):
            sums += width
            is_last = column + 1 == len(self._group) or self._group[column + 1] != group
            if is_last or column + 1 - start == MOST_ROWS or sums >= MOST_SUMS:
                leaves[group].append(slice(start, column + 1))
                start, sums = column + 1, 0
        return leaves

    def _require_room(self, by_transform: bool) -> None:
        n_laws, n_sums = math.prod(self._chances.shape[:2]), float(self._ranges.sum(dtype=float))
        self._budget.require(Work.SPECTRUM, n_sums)
        require_memory(BYTES_PER_SUM * self._law.n_states * n_sums)
        shifts = sum(float(self._ranges[leaf].cumsum().sum()) for leaves in self._leaves for leaf in leaves)
        each = 3 * len(self._weights) * shifts / SHIFTS_PER_PRODUCT
        each += 0 if by_transform else n_sums**2 / ADDITIONS_PER_PRODUCT
        self._budget.require(Work.PRODUCTS, n_laws * each + PRODUCTS_PER_GROUP * len(self._leaves))

    def counted(self, share: float, by_transform: bool) -> Counted:
        self._require_room(by_transform)
        rates = share * self._rates if share else np.zeros(len(self._chances))
        chances, norms, in_state, overall = self._tilted(rates, slice(None))
        shares, forced = np.exp(log(self._law.chances) + in_state - overall), np.zeros(chances.shape)
        groups = []
        for group, leaves in enumerate(self._leaves):
            rows = [Rows(self._weights[:, at], chances[..., at], forced[..., at], by_transform) for at in leaves]
            groups.append(Mixture(joined(rows, by_transform), shares[..., group], self._with_rows))
        tree = joined(groups, by_transform)

        # The rarer outcome is counted, as a multiple of a unit, and the function h undoes the tilt.
        is_rare, edge = self._fixed_is_rare[:, None, None], self._plain.threshold - 0.5
        sums = np.arange(tree.low, tree.high + 1)
        h = np.where(is_rare, p_fixed := self._rule.staircase.at(sums), 1 - p_fixed)
        h = h * np.exp(np.minimum(-rates[:, None, None] * (sums - edge), 0))
        tree.hand_down(h)
        log_unit = overall.sum(axis=(1, 2)) - rates * edge
        relative = ROUND_OFF + LOG_ROUND_OFF * (rates != 0) * (
            abs(norms).sum(axis=(1, 2)) + abs(rates * edge) + len(self.rows)
        )
        scale = Scale(log_unit, NOISE if by_transform else UNDERFLOW, relative)

        as_observed = (self._plain.threshold <= 0) == self._fixed_is_rare
        changed, unchanged = tree.sums.changed[:, 0], tree.sums.unchanged[:, 0]
        total = np.vecdot(changed, h[:, 0, tree.sums.low - tree.low :][:, : changed.shape[-1]])
        total += unchanged * (as_observed if self._rule.residuals else h[:, 0, -tree.low])
        outcomes = self._sides(scale.bounded(total, np.zeros(1), changed.sum(axis=-1)), 0.0)

        columns = self._column_of_row
        factors = rates[:, None, None, None] * self._row_weights
        factors = factors + ((in_state - overall)[..., self._group] - norms)[:, :, None, columns]
        by_row = self._by_row(scale.bounded(forced[:, :, self._merged[:, columns], columns], factors))
        return Counted(*outcomes, *by_row, *self._by_group(groups, rates, scale))

    def _sides(self, rare: Bounded, whole: Array | float) -> tuple[Bounded, Bounded]:
        """The parts of `whole` that are fixed and that are not."""
        common, is_rare = rare.taken_from(whole), self._fixed_is_rare.reshape(-1, *[1] * (rare.value.ndim - 1))
        return rare.where(is_rare, common), common.where(is_rare, rare)

    def _by_row(self, rare: Bounded) -> tuple[Bounded, Bounded, Bounded]:
        fixed_if, unfixed_if = self._sides(rare, 0.0)
        changed, kept, weights = rare.value[:, :, 1:], rare.value[:, :, :1], self._row_weights
        gaps = np.where(self._fixed_is_rare[:, None, None, None], log_minus(changed, kept), log_minus(kept, changed))
        decides = Bounded.of(gaps, np.logaddexp(rare.error[:, :, 1:], rare.error[:, :, :1]))
        decides = decides.where(weights[1:] > 0, NOTHING)
        if not self._rule.residuals:
            return fixed_if, unfixed_if, decides
        # The count let the residual into the world with no change. Here that world is put right.
        of_row, steps, as_observed = (
            self._law.groups.of_row,
            self._rule.staircase.at(weights),
            self._plain.threshold <= 0,
        )
        in_group = _without_each(self._log_kept, self._law.groups.totals, of_row)
        alone = (self._others_unchanged[:, None, of_row] * np.exp(in_group))[:, :, None, self.rows]
        gains = steps[1:] * (not as_observed) - (steps[1:] - steps[0]).clip(0)
        return fixed_if, unfixed_if.plus(alone * (steps[0] - as_observed)), decides.plus(alone * gains)

    @cached_property
    def _others_unchanged(self) -> Array:
        """The chance that no other group changes a label: cause states x groups."""
        law = self._law
        logs = log_sum((log(law.chances) + law.groups.totals(self._log_kept)).swapaxes(0, 1))
        whole = np.zeros(law.groups.count, dtype=np.intp)
        return np.asarray(np.exp(_without_each(logs, lambda terms: terms.sum(axis=-1, keepdims=True), whole)))

    def _by_group(self, groups: list[Mixture], rates: Array, scale: Scale) -> tuple[Bounded, Bounded]:
        """Restoring a group takes its sum away, which can bring the error back only where that sum is positive."""
        rare, gaps, sizes, masses, floors, alone = np.zeros((6, len(rates), len(groups)))
        for k, group in enumerate(groups):
            changed, view, zero = group.sums.changed[:, 0], group.view[:, 0], -group.sums.low
            rare[:, k], masses[:, k] = np.vecdot(changed, view), changed.sum(axis=-1)
            untilting = np.exp(np.minimum(-rates[:, None] * np.arange(1, group.sums.high + 1), LARGEST_LOG))
            moved, restored = (np.vecdot(changed[:, zero + 1 :], part) for part in (view[:, zero + 1 :], untilting))
            gaps[:, k], sizes[:, k] = moved - restored * view[:, zero], moved + restored * view[:, zero]
            floors[:, k] = 2 * masses[:, k] * untilting.max(axis=-1, initial=0)
            if self._rule.residuals:
                steps = self._rule.staircase.at(np.arange(group.sums.low, group.sums.high + 1))
                alone[:, k] = changed @ (steps * (self._plain.threshold > 0) - (steps - steps[zero]).clip(0))
        law = self._law
        some_wrong = log(-(law.chances * np.expm1(law.groups.totals(self._log_kept))).sum(axis=1))
        wrong_and_fixed, _ = self._sides(scale.bounded(rare, np.zeros(1), masses), some_wrong)
        causes = scale.bounded(np.where(self._fixed_is_rare[:, None], gaps, -gaps), np.zeros(1), floors, sizes)
        helps = law.groups.totals(
            np.isin(np.arange(law.prior.shape[1]), self.rows[(self._row_weights > 0).any(axis=0)])
        )
        causes = causes.where(helps > 0, NOTHING)
        return causes.plus(self._others_unchanged * alone) if self._rule.residuals else causes, wrong_and_fixed


def _without_each(logs: Array, totals: Callable[[Array], Array], place: Array) -> Array:
    """Each of `logs` left out of the one of their `totals` that it has a `place` in. Some may be infinite."""
    is_zero = logs == -np.inf
    finite = np.where(is_zero, 0, logs)
    return np.where(totals(is_zero * 1.0)[..., place] > is_zero, -np.inf, totals(finite)[..., place] - finite)
