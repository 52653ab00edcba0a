"""What kind of error this is, for the person who will check the labels."""

import numpy as np

from psi_exact.networks.network import Network
from psi_exact.networks.scores import Scores

FEW, MANY, UNLIKELY = "a few labels", "many labels jointly", "unlikely under this prior"
LEAST_LIKELY = 0.01  # the `p_fixed` below which labels are an unlikely cause
MOST_FEW = 10  # labels that a person checks in a sitting
PHASES = np.linspace(0.1, 0.9, 5)[:, None]  # where each typical world starts its running sum
SHORT_LISTS = (256, 2048)  # tried before the whole list, since most errors are fixed early


def verdict(p_fixed: float, checks: int | None) -> str:
    if p_fixed < LEAST_LIKELY:
        return UNLIKELY
    return FEW if checks is not None and checks <= MOST_FEW else MANY


def checks_to_expect(network: Network, scores: Scores) -> int | None:
    """About how far down the list a person gets before the error is fixed, if the true labels do fix it.

    The list is walked in a few typical worlds, where a label is wrong each time that the running sum of
    `posterior` passes a whole number. The median is returned.
    """
    listed = np.flatnonzero(scores.log_blame > -np.inf)
    if not len(listed):
        return None
    listed = listed[np.argsort(-scores.log_blame[listed])]
    for most in (*SHORT_LISTS, len(listed)):
        rows = listed[:most]
        codes = np.searchsorted(network.classes, scores.suggested[rows])
        is_wrong = np.diff(np.floor(PHASES + scores.posterior[rows].cumsum()), prepend=0) > 0
        fixed = network.rule.fixed_along(network.prior, rows, is_wrong * (codes + (codes < network.observed[rows])))
        checks = int(np.median(np.where(fixed.any(axis=1), fixed.argmax(axis=1) + 1, len(rows))))
        if checks < most:
            break
    return checks
