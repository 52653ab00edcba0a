"""The lifted engine for a threshold with a residual.

Once a label is changed, P(fixed) is a staircase G of the sum, with a step for each offset. So one transform, with G as
its kernel, counts all offsets at once. The world with no change is added in closed form.

Nothing is tilted, so round-off is a share of the chance of a change, and not of each result. A score divides it by the
chance of an outcome, which therefore must not be rare. A residual whose outer offsets decide alone sees to that.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from psi_exact.base.arrays import SAFE_FROM_UNDERFLOW, Array, log
from psi_exact.base.budget import Budget
from psi_exact.base.errors import TooLargeError
from psi_exact.engines.diagrams.marginals import counts_in_arrays
from psi_exact.engines.lifted.marginals import PROMISED
from psi_exact.engines.lifted.rare_changes import tails_with_a_change
from psi_exact.engines.lifted.tails import merge_equal_weights, require_room, tails_in_window
from psi_exact.networks.laws import SharedCause
from psi_exact.networks.residual_threshold import ResidualThreshold
from psi_exact.networks.scores import Marginals
from psi_exact.networks.tilting import Window, untilted_window
from psi_exact.networks.worlds import log_unchanged

ROUND_OFF = 2e-14  # of a tail, given a change; the tests hold it against sums in extended precision
RAREST_OUTCOME = 4 * ROUND_OFF / PROMISED  # a gap is off by two round-offs, and by two more if it is taken as 0
LARGE_MASS = 20  # of a series, up to which an FFT stays well within that round-off
RARE_CHANGE = 0.5  # below this chance of a change, taking the unchanged world away would cost digits
TINY_DIAGRAM_NODES = 2000  # with its twin, it is counted as quickly as a transform


@dataclass(frozen=True, eq=False)
class _Unchanged:
    """The logarithm of the chance that all labels are as observed, and that all but each row's are."""

    whole: float
    others: Array

    @classmethod
    def of(cls, prior: Array) -> "_Unchanged":
        logs = log_unchanged(prior)
        before, after = np.append(0, logs.cumsum()), np.append(logs[::-1].cumsum()[::-1], 0)
        return cls(float(before[-1]), before[:-1] + after[1:])


def residual_marginals(rule: ResidualThreshold, cause: SharedCause, budget: Budget) -> list[Marginals]:
    """In each state of `cause`: by Fourier transform where neither outcome is rare, else over the running sums."""
    rule, n_values = rule.simplified(cause.prior), len(cause.prior)
    if not len(rule.rows):
        return [Marginals.constant(rule.fixed_as_observed, n_values)] * len(cause.priors)
    suits_transform = rule.most_nodes() > TINY_DIAGRAM_NODES and rule.plain.weights.dtype != object
    on_diagram = cache(partial(counts_in_arrays, rule, n_values, budget))

    def marginals(prior: Array) -> Marginals:
        with suppress(TooLargeError):
            if suits_transform and (found := by_transform(rule, prior.take(rule.rows, axis=1), budget)):
                return found
        return on_diagram().marginals(prior, cause.prior)

    return [marginals(prior) for prior in cause.priors]


def by_transform(rule: ResidualThreshold, prior: Array, budget: Budget) -> Marginals | None:
    """`prior` is that of the rule's rows. None where round-off could pass what is promised."""
    weights, unchanged = rule.plain.weights, _Unchanged.of(prior)
    any_change, other_change = -np.expm1(unchanged.whole), -np.expm1(unchanged.others)
    p_wrong = prior[1:].sum(axis=0)
    if p_wrong.min(where=p_wrong > 0, initial=1) < SAFE_FROM_UNDERFLOW and other_change.min() < RARE_CHANGE:
        return None
    if other_change.min() < RARE_CHANGE:
        total, tails = _among_rare_changes(rule, prior, unchanged, budget)
    else:
        total, tails = _among_common_changes(rule, prior, unchanged, budget)
    for part, whole in ((total, any_change), (tails, other_change)):
        if np.any(np.minimum(part, whole - part) < RAREST_OUTCOME * whole):
            return None

    gaps = tails[1:] - tails[0]
    gaps[(weights[1:] <= 0) | (gaps <= 2 * ROUND_OFF * other_change)] = 0
    fixed_alone = unchanged.others + log(rule.p_fixed_at(weights[1:]))  # this label is the only change, and fixes
    fixed, unfixed = log(np.array([total, any_change - total]))
    unfixed_if_kept, decides = log(other_change - tails[0]), log(gaps)
    if rule.fixed_as_observed:
        fixed = np.logaddexp(fixed, unchanged.whole)
    else:
        unfixed = np.logaddexp(unfixed, unchanged.whole)
        unfixed_if_kept, decides = np.logaddexp(unfixed_if_kept, unchanged.others), np.logaddexp(decides, fixed_alone)
    return Marginals(fixed, unfixed, rule.rows, np.logaddexp(log(tails[1:]), fixed_alone), unfixed_if_kept, decides)


def _staircase(rule: ResidualThreshold, prior: Array, window: Window, budget: Budget) -> tuple[Array, float]:
    """G over the window less its height at the mean sum, which needs no transform; and that height."""
    require_room(window, budget)
    height = float(rule.p_fixed_at(np.rint(np.einsum("vr,vr->", prior, rule.plain.weights))))
    return rule.p_fixed_at(window.first + np.arange(window.size)) - height, height


def _among_common_changes(
    rule: ResidualThreshold, prior: Array, unchanged: _Unchanged, budget: Budget
) -> tuple[float, Array]:
    """P(fixed, some change); and P(fixed, some other change) with each row forced to each value."""
    weights = rule.plain.weights
    total, tails = float(rule.p_fixed_at(weights[0, 0])), rule.p_fixed_at(weights)
    alone = np.exp(unchanged.whole) * total, np.exp(unchanged.others) * tails
    if (moving := weights.any(axis=0)).any():
        merged_weights, merged_prior, merged = merge_equal_weights(weights[:, moving], prior[:, moving])
        window = untilted_window(merged_weights, merged_prior)
        steps, height = _staircase(rule, prior, window, budget)
        total, _, found, _ = tails_in_window(merged_weights, window, np.fft.rfft(steps).conj().take, budget, LARGE_MASS)
        total += height
        tails = np.full(weights.shape, total)
        tails[:, moving] = np.take_along_axis(found, merged, axis=0) + height
    return total - alone[0], tails - alone[1]


def _among_rare_changes(
    rule: ResidualThreshold, prior: Array, unchanged: _Unchanged, budget: Budget
) -> tuple[float, Array]:
    """The same. A change that weighs nothing is kept apart from the observed value."""
    weights = rule.plain.weights
    window = untilted_window(weights, prior, forced_rows=2)  # the row that is forced, and the one that is changed
    steps, height = _staircase(rule, prior, window, budget)
    changes, chances, merged = merge_equal_weights(weights[1:], prior[1:])
    merged_weights, merged_prior = np.vstack([weights[0], changes]), np.vstack([prior[0], chances])
    total, found = tails_with_a_change(merged_weights, merged_prior, steps, window.first, budget)
    tails = np.vstack([found[0], np.take_along_axis(found[1:], merged, axis=0)])
    return total - height * np.expm1(unchanged.whole), tails - height * np.expm1(unchanged.others)
