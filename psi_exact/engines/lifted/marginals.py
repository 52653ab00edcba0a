"""The lifted engine: a threshold's marginals from the distribution of its sum, with no diagram if it can."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from psi_exact.base.arrays import UNDERFLOW, Array, log, log_minus, log_sum
from psi_exact.base.budget import Budget
from psi_exact.base.errors import TooLargeError
from psi_exact.engines.diagrams.marginals import DiagramCounts, counts_in_arrays
from psi_exact.engines.lifted.tails import PRODUCTS_PER_VALUE, Tails, equal_rows, one_tail, recounted, upper_tails
from psi_exact.engines.lifted.untilted import untilted_joint
from psi_exact.networks.causes.laws import SharedCause
from psi_exact.networks.priors import changes_of
from psi_exact.networks.rules.threshold import Threshold
from psi_exact.networks.scores import Joint, Marginals
from psi_exact.networks.tilting import extremes, rarer_side

PROMISED = 1e-9  # no score is further from the truth
SHARP = 1e-11  # nor is a small diagram counted, if the transform is this close
MOST_ROWS_BY_DIAGRAM = 16  # their diagram is quicker than a transform
MANY_ROWS = 100  # from here on, splitting into cases is quicker than the diagram
FEW_SURPRISES = 1.0  # labels that are expected to differ from their likeliest value
MOST_SPLITS = 6  # each doubles the work
OUTLIER = 2  # standard deviations of the other rows' sum: a longer step makes a second peak
SMALL_DIAGRAM_ROWS, SMALL_DIAGRAM_NODES = 1000, 100_000  # counted in about a tenth of a second
LARGEST_UNIT = 700  # the logarithm of nearly the largest float
LEAST_DIVISOR = UNDERFLOW / 1e5  # below the floor of the errors, so that a value of 0 shows as unknown


@dataclass(frozen=True)
class _Estimate:
    marginals: Marginals
    errors: Array  # for each row, bounds the round-off in any of its scores
    is_sharp: bool  # tiny scores too are accurate relative to their own size


def lifted_joint(rule: Threshold, cause: SharedCause, budget: Budget) -> Joint:
    """Untilted where that is enough. Else each state is counted for itself, and no score is worse than its worst."""
    rule = rule.simplified(cause.prior)
    if len(rule.rows) > MOST_ROWS_BY_DIAGRAM and rule.weights.dtype != object:
        has_diagram = _has_small_diagram(rule)
        with suppress(TooLargeError):
            if joint := untilted_joint(rule, cause, SHARP if has_diagram else PROMISED, has_diagram, budget):
                return joint
    counts = _Counts(rule, cause.prior, budget, MOST_SPLITS)
    return Joint.of([counts.marginals(prior) for prior in cause.priors], cause)


class _Counts:
    """A threshold made ready for several priors. It answers for every value that has a chance in `asked`."""

    def __init__(self, rule: Threshold, asked: Array, budget: Budget, splits_left: int) -> None:
        self._rule, self._asked, self._budget, self._splits_left = rule.simplified(asked), asked, budget, splits_left
        self._own_asked = asked.take(self._rule.rows, axis=1)

    def marginals(self, prior: Array) -> Marginals:
        """By Fourier transform where its bound on round-off allows, else by adding up over the running sums."""
        rule, estimate = self._rule, None
        if len(rule.rows) > MOST_ROWS_BY_DIAGRAM and rule.weights.dtype != object:
            own = prior.take(rule.rows, axis=1)
            with suppress(TooLargeError):
                if not own.all() and (certain := _if_certain(rule, own, self._own_asked, self._budget)):
                    return certain
                estimate = _by_transform(rule, own, self._own_asked, self._budget)
        if estimate and estimate.errors.max() <= PROMISED and (estimate.is_sharp or not _has_small_diagram(rule)):
            return estimate.marginals
        if self._splits_left and _has_outlier(rule, prior):
            widest, cases = self._cases
            return _mixed_cases(rule, widest, prior, {weight: case.marginals(prior) for weight, case in cases.items()})
        return self._on_diagram.marginals(prior, self._asked)

    @cached_property
    def _on_diagram(self) -> DiagramCounts:
        return counts_in_arrays(self._rule, len(self._asked), self._budget)

    @cached_property
    def _cases(self) -> tuple[int, dict[int, "_Counts"]]:
        """The widest row, and the other rows for each weight that it may have."""
        rule, ranges = self._rule, np.ptp(self._rule.weights, axis=0)
        widest = int(ranges.argmax())
        others, weights = rule.restricted(np.arange(len(ranges)) != widest), set(rule.weights[:, widest].tolist())
        splits_left = (self._splits_left - 1) // (len(weights) - 1)
        return widest, {
            weight: _Counts(replace(others, threshold=rule.threshold - weight), self._asked, self._budget, splits_left)
            for weight in weights
        }


def _if_certain(rule: Threshold, prior: Array, asked: Array, budget: Budget) -> Marginals | None:
    """Where every world with a chance has one outcome. Forcing a value that has none can still bring the other."""
    weights, (lowest, highest) = rule.weights, extremes(rule.weights, prior)
    if lowest.sum() < rule.threshold <= highest.sum():
        return None
    is_fixed = lowest.sum() >= rule.threshold
    # With each row forced to each value, what the others must add for the outcome that has no chance.
    sign, needed = (-1, weights + 1 - rule.threshold) if is_fixed else (1, rule.threshold - weights)
    least, most = (-highest, -lowest) if is_fixed else (lowest, highest)
    is_reached = most.sum() - most >= needed
    is_reached[1:] &= asked[1:] > 0
    is_reached[0] &= is_fixed or is_reached[1:].any(axis=0)  # else no change fixes, and nothing is asked of it
    is_open, other_if = is_reached & (least.sum() - least < needed), log(is_reached * 1.0)
    open_rows = np.flatnonzero(is_open.any(axis=0))
    for alike in equal_rows(open_rows, weights, prior, 2 * PRODUCTS_PER_VALUE * prior.size, budget):
        others = np.delete(sign * weights, alike[0], axis=1), np.delete(prior, alike[0], axis=1)
        for value in np.flatnonzero(is_open[:, alike].any(axis=1)):
            other_if[value, alike], error = one_tail(*others, int(needed[value, alike[0]]), budget)
            if error > PROMISED / 2:
                return None
    same_if = log(-np.expm1(other_if))
    fixed_if, unfixed_if = (same_if, other_if) if is_fixed else (other_if, same_if)
    totals = (0.0, -math.inf) if is_fixed else (-math.inf, 0.0)
    return Marginals(*totals, rule.rows, fixed_if[1:], unfixed_if[0], _gaps(fixed_if, unfixed_if))


def _gaps(fixed_if: Array, unfixed_if: Array) -> Array:
    """What each value adds to the chance of `fixed` under value 0, from the side with the smaller terms."""
    gaps = np.where(
        fixed_if[1:] <= unfixed_if[0], log_minus(fixed_if[1:], fixed_if[:1]), log_minus(unfixed_if[:1], unfixed_if[1:])
    )
    return np.where(gaps > np.minimum(fixed_if[1:], unfixed_if[0]) + math.log(PROMISED / 2), gaps, -np.inf)


def _has_outlier(rule: Threshold, prior: Array) -> bool:
    """Whether a few rows dwarf the spread of many, which gives the sum several peaks and defeats any one tilt."""
    if len(rule.rows) < MANY_ROWS or _has_small_diagram(rule):
        return False
    ranges = np.ptp(rule.weights, axis=0).astype(float)
    many = np.argsort(ranges)[:-MOST_SPLITS]
    return bool(ranges.max() ** 2 > OUTLIER**2 * ranges[many] ** 2 @ (1 - prior[:, rule.rows[many]].max(axis=0)))


def _mixed_cases(rule: Threshold, widest: int, prior: Array, counted: dict[int, Marginals]) -> Marginals:
    """Mix the other rows' marginals, which were counted once for each weight of the row in column `widest`."""
    row, weights = rule.rows[widest], rule.weights[:, widest].tolist()
    cases, logs = [counted[weight].on(rule.rows) for weight in weights], log(prior[:, row])
    fixed, unfixed = (np.array([getattr(case, name) for case in cases]) for name in ("fixed", "unfixed"))
    fixed_if, unfixed_if, decides = (
        log_sum(np.array([chance + getattr(case, name) for chance, case in zip(logs, cases, strict=True)]))
        for name in ("fixed_if_changed", "unfixed_if_kept", "decides")
    )
    fixed_if[:, widest], unfixed_if[widest] = fixed[1:], unfixed[0]
    decides[:, widest] = _gaps(fixed, unfixed)
    totals = float(log_sum(logs + fixed)), float(log_sum(logs + unfixed))
    return Marginals(*totals, rule.rows, fixed_if, unfixed_if, decides)


def _has_small_diagram(rule: Threshold) -> bool:
    return len(rule.rows) <= SMALL_DIAGRAM_ROWS and rule.most_nodes() <= SMALL_DIAGRAM_NODES


def _by_transform(rule: Threshold, prior: Array, asked: Array, budget: Budget) -> _Estimate | None:
    # Compute whichever outcome is the rarer; the other is its complement.
    weights, threshold, fixed_is_rare = rarer_side(rule.weights, prior, rule.threshold)
    tails = upper_tails(weights, prior, threshold, budget)
    estimate = _estimate(rule, prior, asked, tails, fixed_is_rare) if tails else None
    is_nearly_sure = (1 - prior.max(axis=0)).sum() < FEW_SURPRISES
    if is_nearly_sure and (not estimate or estimate.errors.max() > PROMISED) and not _has_small_diagram(rule):
        with suppress(TooLargeError):
            tails = upper_tails(weights, prior, threshold, budget, by_shifting=True)
            estimate = _estimate(rule, prior, asked, tails, fixed_is_rare) if tails else None
    if tails is None or estimate is None:
        return None
    # A row that moves the sum far from where the tilt centred it gets tilts of its own.
    loose = np.flatnonzero(estimate.errors > PROMISED)
    if len(loose) and not _has_small_diagram(rule):
        tails = recounted(tails, loose, weights, prior, threshold, budget)
        estimate = _estimate(rule, prior, asked, tails, fixed_is_rare)
    return estimate


def _estimate(rule: Threshold, prior: Array, asked: Array, tails: Tails, fixed_is_rare: bool) -> _Estimate:
    """Probabilities here are in the unit of `tails`. One that is within its error of 0 is taken as 0.

    Each score is a ratio t / b of at most 1, so its error is at most (error of t + error of b) / b. The top is a gap
    between two tails, whose error counts twice: once as it is, and once more if the gap is taken as 0.
    """
    log_unit, errors = tails.log_unit, tails.errors
    rare = np.where(tails.forced > errors, tails.forced, 0.0)
    log_rare = log(rare) + log_unit
    log_common = log(-np.expm1(np.minimum(log_rare, 0)))
    common = np.exp(np.minimum(log_common - log_unit, LARGEST_UNIT))
    helps = (rule.weights[1:] > 0) & (asked[1:] > 0)
    gap_errors = (errors[1:] + errors[0]) * helps
    gaps = (rare[1:] - rare[0] if fixed_is_rare else rare[0] - rare[1:]) * helps
    gaps[gaps <= gap_errors] = 0
    log_total = min(math.log(tails.total) + log_unit, 0.0)
    rest = float(log(-np.expm1(np.array(log_total))))

    fixed_if, unfixed_if = (rare, common) if fixed_is_rare else (common, rare)
    # A label that is wrong has its values in this prior's proportions, and an intervention in those that are asked.
    (_, shares), (_, others) = changes_of(prior), changes_of(asked)
    gap_error, change_error = (shares * gap_errors).sum(axis=0), (shares * errors[1:]).sum(axis=0)
    smaller_total = math.exp(min(log_total, rest) - log_unit)
    in_ps = _over((2 * gap_error + change_error) * helps.any(axis=0), (shares * fixed_if[1:]).sum(axis=0))
    certainty = math.exp(min(-log_unit, LARGEST_UNIT))  # which divides `pns`, and is no less than what divides `pn`
    in_pn = _over(2 * (others * gap_errors).sum(axis=0), np.where(prior[0] > 0, unfixed_if[0], certainty))
    p_fixed = math.exp(min((log_total if fixed_is_rare else rest) - log_unit, LARGEST_UNIT))
    in_the_rest = _over(2 * (prior[1:] * (errors[1:] + gap_errors)).sum(axis=0), p_fixed)
    in_the_rest += _over(np.array(tails.total_error), smaller_total)
    score_errors = np.maximum(np.maximum(in_ps, in_pn), in_the_rest)
    is_sharp = (
        score_errors.max() <= SHARP
        and _over(gap_errors, gaps).max() <= PROMISED
        and _over(errors[1:] * (prior[1:] > 0), fixed_if[1:]).max() <= PROMISED
    )
    decides = log(gaps) + log_unit
    if fixed_is_rare:
        found = Marginals(log_total, rest, rule.rows, log_rare[1:], log_common[0], decides)
    else:
        found = Marginals(rest, log_total, rule.rows, log_common[1:], log_rare[0], decides)
    return _Estimate(found, score_errors, bool(is_sharp))


def _over(errors: Array, values: Array | float) -> Array:
    with np.errstate(over="ignore"):
        return np.asarray(errors / np.maximum(values, LEAST_DIVISOR))
