"""What kind of error this is, for the person who will check the labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median_low

import numpy as np

from psi_exact.base.arrays import TINY, Array
from psi_exact.networks.network import Network
from psi_exact.networks.scores import Scores, best_first
from psi_exact.noise.local_cause import LocalCause
from psi_exact.noise.tuned import OPEN

FEW, MANY, UNDECIDED, UNLIKELY = "a few labels", "many labels jointly", "undecided", "unlikely under this prior"
LEAST_LIKELY = 0.01  # the `p_fixed` below which labels are an unlikely cause, under a caller's own prior
MOST_FEW = 10  # labels that a person checks in a sitting
PHASES = np.linspace(0.1, 0.9, 5)[:, None]  # where each typical world starts its running sum
SORTED_AT_FIRST, GROWTH = 512, 8  # labels; most errors are fixed or settled long before the end of their list
SETTLED_AT_FIRST = 12
MOST_STEPS = 256  # in which a long list is walked, which rounds a count in the hundreds up by as much as 1 in 32


@dataclass(frozen=True)
class Verdict:
    verdict: str
    checks: int | None
    checks_to_settle: int | None


class Listed:
    """An error's labels by their blame. No more of them are sorted than are asked for."""

    def __init__(self, scores: Scores) -> None:
        self.scores, self._rows, self._asked = scores, np.empty(0, dtype=np.intp), 0

    def first(self, count: int) -> Array:
        if count > self._asked == len(self._rows):
            self._asked = max(count, SORTED_AT_FIRST)
            self._rows = best_first(self.scores.log_blame, self._asked)
        return self._rows[:count]

    def starts(self, count: int) -> Iterator[Array]:
        """The first `count` labels, then ever more, and last all of them."""
        shown = 0
        while len(rows := self.first(count)) > shown:
            yield rows
            shown, count = len(rows), count * GROWTH


def judged(network: Network | None, listed: Listed, cause: LocalCause | None) -> Verdict:
    """`cause` is None under a caller's own prior, and `network` where real refits were sampled."""
    scores = listed.scores
    checks = checks_to_expect(network, listed) if network else None
    is_earned = cause is None or cause.is_tested or not len(listed.first(1))
    if is_earned and scores.p_fixed < (OPEN[0] if cause else LEAST_LIKELY):
        return Verdict(UNLIKELY, checks, None)
    if cause and scores.p_fixed < OPEN[1]:
        return Verdict(UNDECIDED, checks, checks_to_settle(cause, listed))
    return Verdict(FEW if checks is not None and checks <= MOST_FEW else MANY, checks, None)


def checks_to_expect(network: Network, listed: Listed) -> int | None:
    """About how far down the list a person gets before the error is fixed, if the true labels do fix it.

    The list is walked in a few typical worlds, where a label is wrong each time that the running sum of
    `posterior` passes a whole number. The median is returned.
    """
    checks, scores = None, listed.scores
    for rows in listed.starts(SORTED_AT_FIRST):
        codes = np.searchsorted(network.classes, scores.suggested[rows])
        passed = np.floor(PHASES + np.append(0, scores.posterior[rows]).cumsum())
        is_wrong = passed[:, 1:] > passed[:, :-1]
        fixed = network.rule.fixed_along(network.prior, rows, is_wrong * (codes + (codes < network.observed[rows])))
        checks = median_low(np.where(fixed.any(axis=1), fixed.argmax(axis=1) + 1, len(rows)).tolist())
        if checks < len(rows):
            break
    return checks


def checks_to_settle(cause: LocalCause, listed: Listed) -> int | None:
    """About how many labels from the top of the list must be found right before labels are an unlikely cause."""
    checks = None
    for rows in listed.starts(SETTLED_AT_FIRST):
        step = 1 + len(rows) // MOST_STEPS
        p_fixed, is_tested = cause.if_found_right(rows[: len(rows) // step * step].reshape(-1, step))
        is_settled = (is_tested & (p_fixed / max(p_fixed[0], TINY) * listed.scores.p_fixed < OPEN[0]))[1:]
        if is_settled.any():
            return (int(is_settled.argmax()) + 1) * step
        checks = len(rows)
    return checks
