"""The lifted engine for groups: each group's sum is a mixture, and the groups' sums are independent.

A long table is usually counted by `by_frequency.py`. Otherwise a tree of sums gives every probability with a bound on
its round-off. Its first count is untilted, and nearly always enough. Where it is not, further counts tilt the sum
towards the threshold, and last do without transforms. Each probability is taken from the count that knows it best.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from psi_exact.base.arrays import UNDERFLOW, Array, log, log_ratio, log_sum
from psi_exact.base.budget import Budget
from psi_exact.base.errors import TooLargeError
from psi_exact.engines.lifted.grouped.by_frequency import smooth_group, smooth_joint
from psi_exact.engines.lifted.grouped.by_tree import Counted, GroupedSums
from psi_exact.engines.lifted.marginals import PROMISED
from psi_exact.networks.causes.groups import GroupedLaw
from psi_exact.networks.priors import in_doubt
from psi_exact.networks.rules.rule import SumRule
from psi_exact.networks.scores import Joint, Marginals, summed_over_states

LOG_UNDERFLOW = math.log(20 * UNDERFLOW)  # a few such errors may have been added up


def grouped_joint(rule: SumRule, law: GroupedLaw, budget: Budget, with_rows: bool) -> Joint | None:
    """Without the rows' part, only its `groups` may be read. None if round-off is too large."""
    if not (simple := _simplified(rule, law)):
        return None
    joint = None
    with suppress(TooLargeError):
        joint = smooth_joint(simple, law, budget, with_rows)
    return joint or _by_tree(simple, law, budget, with_rows)


def one_group(rule: SumRule, law: GroupedLaw, budget: Budget, group: int) -> tuple[Array, Array] | None:
    """`Joint.groups`, of which only the entries of that group may be read."""
    if not (simple := _simplified(rule, law)):
        return None
    with suppress(TooLargeError):
        if found := smooth_group(simple, law, budget, group):
            return found
    joint = _by_tree(simple, law, budget, with_rows=False)
    return joint.groups if joint else None


def _simplified(rule: SumRule, law: GroupedLaw) -> SumRule | None:
    if not rule.residuals:  # an outcome that only impossible values bring is then seen to be impossible
        rule = replace(rule.plain_threshold, weights=rule.plain_threshold.weights * (law.prior[:, rule.rows] > 0))
    rule = rule.simplified(law.prior)
    if rule.plain_threshold.weights.dtype == object:
        return None
    if rule.residuals and in_doubt(np.delete(law.prior, rule.rows, axis=1)).any():
        return None
    return rule


def _by_tree(rule: SumRule, law: GroupedLaw, budget: Budget, with_rows: bool) -> Joint | None:
    sums, counted = GroupedSums(rule, law, budget, with_rows), None
    for latest in _attempts(sums, may_tilt=not rule.residuals):
        counted = latest.best(counted or latest)
        joint, errors = (_joint(counted, law, sums.rows, part) for part in ("value", "error"))
        if _is_within_promise(joint, errors, with_rows=with_rows):
            return joint
    return joint if _is_within_promise(joint, errors, with_rows=with_rows, unseen=LOG_UNDERFLOW) else None


def _attempts(sums: GroupedSums, may_tilt: bool) -> Iterator[Counted]:
    """The quickest first. The outcome that is common overall may be rare once a label is forced, so it comes last."""
    for by_transform, shares in ((True, (0, 1, 1 / 2)), (False, (0, 1))):
        for share in shares if may_tilt else (0,):
            yield sums.counted(share, by_transform)
    yield sums.for_other_outcome().counted(0, False)


def _joint(counted: Counted, law: GroupedLaw, rows: Array, part: str) -> Joint:
    """Gather the counts into a `Joint`. `part` picks their values or their errors, which add up in the same way."""
    fixed, unfixed, fixed_if, unfixed_if, decides, *by_group = (
        getattr(bounded, part) for bounded in vars(counted).values()
    )
    logs, states = log(law.cause.chances), list(np.ndindex(fixed_if.shape[:2]))
    found = [Marginals(0, 0, rows, fixed_if[state][1:], unfixed_if[state][0], decides[state]) for state in states]
    chances = (logs[:, None, None] + log(law.chances[:, law.groups.of_row[rows]])).reshape(len(states), -1)
    weights = chances[:, None] + log(law.priors[..., rows]).reshape(len(states), len(law.prior), -1)
    total = log_sum(logs + fixed)
    return Joint(
        total,
        log_sum(logs + unfixed),
        rows,
        *summed_over_states(found, weights, chances, law.prior[:, rows]),
        unmoved=np.zeros(law.prior.shape[1]),
        cause_given_fixed=None if law.cause.is_independent else np.exp(log_ratio(logs + fixed, total)),
        groups=(log_sum(logs[:, None] + by_group[0]), log_sum(logs[:, None] + by_group[1])),
    )


def _is_within_promise(joint: Joint, errors: Joint, *, with_rows: bool, unseen: float = -math.inf) -> bool:
    """A ratio of at most 1 is off by no more than the errors of its top and its bottom, over its bottom.

    The top's counts twice, since it may have been taken as 0. Where the top has none, the ratio is 0 for certain.
    A bottom of 0 is believed if the errors are below `unseen`, a logarithm.
    """
    assert joint.groups
    assert errors.groups
    cause = log_sum(errors.causes)
    of_rows: list[tuple[Any, Any, Any]] = [
        (cause, errors.wrong_and_fixed, joint.wrong_and_fixed),
        (errors.kept_and_decides, errors.kept_and_unfixed, joint.kept_and_unfixed),
        (errors.decides, -np.inf, 0.0),
        (np.logaddexp(cause, errors.wrong_and_fixed) - math.log(2), errors.fixed, joint.fixed),
        (errors.fixed, -np.inf, joint.fixed),
    ]
    return all(
        np.all(
            (np.logaddexp(top + math.log(2), off) <= bottom + math.log(PROMISED))
            | (top == -np.inf)
            | ((bottom == -np.inf) & (np.maximum(top, off) < unseen))
        )
        for top, off, bottom in [(*errors.groups, joint.groups[1]), *(of_rows if with_rows else [])]
    )
