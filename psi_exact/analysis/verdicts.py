"""What kind of error this is, for the person who will check the labels."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from psi_exact.base.arrays import TINY, Array
from psi_exact.networks.network import Network
from psi_exact.networks.scores import Scores
from psi_exact.noise.local_cause import LocalCause

FEW, MANY, UNDECIDED, UNLIKELY = "a few labels", "many labels jointly", "undecided", "unlikely under this prior"
LEAST_LIKELY = 0.01  # the `p_fixed` below which labels are an unlikely cause, under a caller's own prior
OPEN = (0.05, 0.75)  # the learnt prior holds its own uncertainty, and between these it has not decided
MOST_FEW = 10  # labels that a person checks in a sitting
PHASES = np.linspace(0.1, 0.9, 5)[:, None]  # where each typical world starts its running sum
SHORT_LISTS = (64, 1024)  # tried before the whole list, since most errors are fixed or settled early


@dataclass(frozen=True)
class Verdict:
    verdict: str
    checks: int | None
    checks_to_settle: int | None


def judged(network: Network | None, scores: Scores, cause: LocalCause | None) -> Verdict:
    """`cause` is None under a caller's own prior, and `network` where real refits were sampled."""
    checks = checks_to_expect(network, scores) if network else None
    is_earned = cause is None or cause.is_tested or scores.log_blame.max() == -np.inf
    if is_earned and scores.p_fixed < (OPEN[0] if cause else LEAST_LIKELY):
        return Verdict(UNLIKELY, checks, None)
    if cause and scores.p_fixed < OPEN[1]:
        return Verdict(UNDECIDED, checks, checks_to_settle(cause, scores))
    return Verdict(FEW if checks is not None and checks <= MOST_FEW else MANY, checks, None)


def _lists(scores: Scores) -> Iterator[Array]:
    """Ever longer starts of the error's list, and then all of it."""
    listed = np.flatnonzero(scores.log_blame > -np.inf)
    keys = -scores.log_blame[listed]
    for most in SHORT_LISTS:
        if most < len(listed):
            first = np.flatnonzero(keys <= np.partition(keys, most - 1)[most - 1])
            yield listed[first[np.argsort(keys[first], kind="stable")[:most]]]
    if len(listed):
        yield listed[np.argsort(keys, kind="stable")]


def checks_to_expect(network: Network, scores: Scores) -> int | None:
    """About how far down the list a person gets before the error is fixed, if the true labels do fix it.

    The list is walked in a few typical worlds, where a label is wrong each time that the running sum of
    `posterior` passes a whole number. The median is returned.
    """
    checks = None
    for rows in _lists(scores):
        codes = np.searchsorted(network.classes, scores.suggested[rows])
        is_wrong = np.diff(np.floor(PHASES + scores.posterior[rows].cumsum()), prepend=0) > 0
        fixed = network.rule.fixed_along(network.prior, rows, is_wrong * (codes + (codes < network.observed[rows])))
        checks = int(np.median(np.where(fixed.any(axis=1), fixed.argmax(axis=1) + 1, len(rows))))
        if checks < len(rows):
            break
    return checks


def checks_to_settle(cause: LocalCause, scores: Scores) -> int | None:
    """About how many labels from the top of the list must be found right before labels are an unlikely cause."""
    checks = None
    for rows in _lists(scores):
        p_fixed, is_tested = cause.if_found_right(rows)
        is_settled = (is_tested & (p_fixed / max(p_fixed[0], TINY) * scores.p_fixed < OPEN[0]))[1:]
        if is_settled.any():
            return int(is_settled.argmax()) + 1
        checks = len(rows)
    return checks
