"""The lifted engine for a threshold with a residual.

Once a label is changed, P(fixed) is a staircase G of the sum, with a step for each offset. So one transform, with G as
its kernel, counts all offsets at once. The world with no change is added in closed form.

Nothing is tilted, so round-off is a share of the chance of a change, and not of each result. A score divides it by the
chance of an outcome, which therefore must not be rare. A residual whose outer offsets decide alone sees to that.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from psi_exact.base.arrays import FLOATS, SAFE_FROM_UNDERFLOW, Array, columns
from psi_exact.base.budget import Budget
from psi_exact.base.errors import TooLargeError
from psi_exact.engines.diagrams.marginals import counts_in_arrays
from psi_exact.engines.lifted.marginals import PROMISED
from psi_exact.engines.lifted.rare_changes import tails_with_a_change
from psi_exact.engines.lifted.tails import require_room
from psi_exact.engines.lifted.untilted import UntiltedSum, gaps_of, plain_joint
from psi_exact.networks.causes.laws import SharedCause
from psi_exact.networks.reach import NEGLIGIBLE
from psi_exact.networks.rules.residual_threshold import ResidualThreshold
from psi_exact.networks.scores import Joint, Marginals
from psi_exact.networks.worlds import log_unchanged

ROUND_OFF = 2e-14  # of a tail, given a change; the tests hold it against sums in extended precision
RAREST_OUTCOME = 4 * ROUND_OFF / PROMISED  # a gap is off by two round-offs, and by two more if it is taken as 0
RARE_CHANGE = 0.5  # below this chance of a change, taking the unchanged world away would cost digits
SURE_CHANGE = 2 * NEGLIGIBLE  # with this many wrong labels expected, the chance of none is negligible
TINY_DIAGRAM_NODES = 2000  # with its twin, it is counted as quickly as a transform


@dataclass(frozen=True, eq=False)
class _Unchanged:
    """The logarithm of the chance that all labels are as observed, and that all but each row's are.

    Where all of those are 0, one stands for all the rows.
    """

    whole: float
    others: Array

    @classmethod
    def of(cls, prior: Array) -> "_Unchanged":
        if prior[1:].sum() > SURE_CHANGE:
            return cls(-np.inf, np.array([-np.inf]))
        logs = log_unchanged(prior)
        before, after = np.append(0, logs.cumsum()), np.append(logs[::-1].cumsum()[::-1], 0)
        return cls(float(before[-1]), before[:-1] + after[1:])


def residual_joint(rule: ResidualThreshold, cause: SharedCause, budget: Budget) -> Joint:
    """By Fourier transform where neither outcome is rare, else over the running sums."""
    rule, n_values = rule.simplified(cause.prior), len(cause.prior)
    if not len(rule.rows):
        return Joint.of([Marginals.constant(rule.fixed_as_observed, n_values)] * len(cause.priors), cause)
    if (
        len(rule.rows) > TINY_DIAGRAM_NODES or rule.most_nodes() > TINY_DIAGRAM_NODES
    ) and rule.plain.weights.dtype != object:
        tally = UntiltedSum(rule.plain.weights)
        with suppress(TooLargeError):
            found = [by_transform(rule, tally, columns(prior, rule.rows), budget) for prior in cause.priors]
            if all(found):
                return plain_joint([state for state in found if state], cause)
    return counts_in_arrays(rule, n_values, budget).joint(cause)


def by_transform(rule: ResidualThreshold, tally: UntiltedSum, prior: Array, budget: Budget) -> Marginals | None:
    """In plain floats. `prior` is that of the rule's rows. None where round-off could pass what is promised."""
    if not prior[1:].any():
        return _as_observed(rule, tally)
    merged, unchanged, staircase = tally.merged(prior), _Unchanged.of(prior), rule.staircase
    any_change, other_change = -np.expm1(unchanged.whole), -np.expm1(unchanged.others)
    none, no_other, at_zero = np.exp(unchanged.whole), np.exp(unchanged.others), float(staircase.at(0))
    # P(fixed, no other change), with each row forced to each change. None where another change is sure.
    alone = no_other * _after_one_change(rule, tally) if no_other.any() else None
    if other_change.min() >= RARE_CHANGE:
        total, tails, _ = tally.tails(merged, tally.windows.under(merged), staircase, budget)
        if alone is not None:
            total, tails = total - none * at_zero, np.broadcast_to(tails, merged.shape).copy()
            tails[0] -= no_other * at_zero
            tails[1:] -= alone
    elif (p_wrong := FLOATS.total(prior[1:])).min(where=p_wrong > 0, initial=1) >= SAFE_FROM_UNDERFLOW:
        total, tails = _among_rare_changes(rule, tally, merged, unchanged, budget)
    else:
        return None
    # These are P(fixed, some change); and P(fixed, some other change) with each row forced to each value.
    for part, whole in ((total, any_change), (tails, other_change)):
        if np.any(part < RAREST_OUTCOME * whole) or np.any(part > (1 - RAREST_OUTCOME) * whole):
            return None

    gaps = gaps_of(tails, tally.helps, ROUND_OFF * other_change)
    unfixed, unfixed_if_kept = any_change - total, other_change - tails[0]
    fixed_if = tails[1:]
    if alone is not None:
        fixed_if = fixed_if + alone
        if rule.fixed_as_observed:
            total += none
        else:
            unfixed, unfixed_if_kept, gaps = unfixed + none, unfixed_if_kept + no_other, gaps + alone
    fixed_if, gaps = map(tally.by_given_value, (fixed_if, gaps))
    return Marginals(total, unfixed, rule.rows, fixed_if, unfixed_if_kept, gaps)


def _after_one_change(rule: ResidualThreshold, tally: UntiltedSum) -> Array:
    """P(fixed) for each merged change, with all other labels as observed."""
    return np.asarray(rule.staircase.at(tally.changes.distinct).take(tally.changes.places))


def _as_observed(rule: ResidualThreshold, tally: UntiltedSum) -> Marginals:
    """Where no label can change, as in the clean state of a shared cause."""
    fixed, fixed_if = float(rule.fixed_as_observed), tally.by_given_value(_after_one_change(rule, tally))
    return Marginals(fixed, 1 - fixed, rule.rows, fixed_if, np.array([1 - fixed]), (1 - fixed) * fixed_if)


def _among_rare_changes(
    rule: ResidualThreshold, tally: UntiltedSum, merged: Array, unchanged: _Unchanged, budget: Budget
) -> tuple[float, Array]:
    window = tally.windows.under(merged, forced_rows=2)  # the row that is forced, and one that is changed
    require_room(window, budget)
    base = float(rule.staircase.at(round(window.mean)))
    steps = rule.staircase.at(window.first + np.arange(window.size)) - base
    total, tails = tails_with_a_change(tally.weights, merged, steps, window.first, budget)
    return total - base * np.expm1(unchanged.whole), tails - base * np.expm1(unchanged.others)
