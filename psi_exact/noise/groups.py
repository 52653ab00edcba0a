"""Which groups of rows are bad: an annotator, a batch or a source whose labels are wrong far more often than the rest.

The ungrouped prior knows one rate of wrong labels. A row's doubt is then evidence on its group's rate, as in a shift of
class frequencies: it makes a rate likelier by doubt x (rate / known) + (1 - doubt) x (1 - rate) / (1 - known). The good
groups share a rate, and each bad one has its own. Nothing is fitted: all the rates on a grid are weighed.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, logsumexp, softmax

from psi_exact.base.arrays import TINY, Array
from psi_exact.noise.accounts import FURTHEST, shift_to

STEP = 0.1  # between the rates of the grid, in log-odds
GOOD_SHIFTS = np.arange(-25, 11)  # in steps from the known rate, which the bad groups have raised
BAD_RISES = np.arange(11, 42, 2)  # in steps from the good rate: from 3 to 60 times its odds
GOOD_DEVIATION = 1.0  # of the good rate's log-odds from the known one
BAD_SHARES = np.array([0.01, 0.03, 0.1, 0.3])  # of all groups, each as likely beforehand
SUREST = 1e-9  # no group is certainly good or certainly bad


@dataclass(frozen=True, eq=False)
class GroupDoubt:
    """`by_class` is P(true class), classes x rows, in the light of the groups. The rest has an entry for each group.

    A bad group's labels have `odds` times the odds of being wrong that they would have in a good one.
    """

    by_class: Array
    p_bad: Array
    odds: Array


def group_doubt(by_class: Array, observed: Array, verified: Array, of_row: Array) -> GroupDoubt:
    """`verified` is the true class of each row where that is known, and -1 elsewhere. Groups are numbered from 0.

    Doubt is moved between the groups, and as many wrong labels are expected as before.
    """
    is_observed, is_open = np.arange(len(by_class))[:, None] == observed, verified < 0
    changes = np.where(is_observed, 0, by_class)
    p_wrong = changes.sum(axis=0)
    log_odds = logit(p_wrong.clip(0, 1)).clip(-FURTHEST, FURTHEST)
    seen = np.where(is_open, expit(log_odds), verified != observed)
    p_bad, good_shift, rises = _weighed(_log_likelihoods(seen, float(expit(log_odds).mean()), of_row))

    if_good, if_bad = expit(log_odds + good_shift), expit(log_odds + good_shift + rises[of_row])
    log_odds = logit(if_good + p_bad[of_row] * (if_bad - if_good))
    log_odds += shift_to(log_odds[is_open], p_wrong[is_open].sum()) if is_open.any() else 0
    moved = expit(log_odds.clip(-FURTHEST, FURTHEST)) * (p_wrong > 0)
    return GroupDoubt(
        np.where(is_observed, 1 - moved, changes * (moved / np.maximum(p_wrong, TINY))), p_bad, np.exp(rises)
    )


def _log_likelihoods(seen: Array, known: float, of_row: Array) -> Array:
    """Of each rate of the grid, from the lowest good one up: rates x groups."""
    shifts = STEP * np.arange(GOOD_SHIFTS[0], GOOD_SHIFTS[-1] + BAD_RISES[-1] + 1)
    ratios = (seen * rate / known + (1 - seen) * (1 - rate) / (1 - known) for rate in expit(logit(known) + shifts))
    return np.array([np.bincount(of_row, np.log(ratio)) for ratio in ratios])


def _weighed(logs: Array) -> tuple[Array, float, Array]:
    """Each group's chance of being bad; the mean shift of the good rate; and each group's mean rise if it is bad."""
    good = np.arange(len(GOOD_SHIFTS))
    by_rise = logs[good[:, None] + BAD_RISES]  # good rates x rises x groups
    if_bad = np.log(BAD_SHARES)[:, None, None] + logsumexp(by_rise, axis=1) - np.log(len(BAD_RISES))
    either = np.logaddexp(if_bad, np.log1p(-BAD_SHARES)[:, None, None] + logs[good])  # shares x good rates x groups
    totals = either.sum(axis=-1) - (STEP * GOOD_SHIFTS / GOOD_DEVIATION) ** 2 / 2
    weights = totals - logsumexp(totals)
    and_bad = logsumexp(weights[..., None] + if_bad - either, axis=0)
    rises = (softmax(and_bad, axis=0) * (BAD_RISES @ softmax(by_rise, axis=1))).sum(axis=0)
    p_bad = np.exp(logsumexp(and_bad, axis=0)).clip(SUREST, 1 - SUREST)
    return p_bad, STEP * float(np.exp(weights).sum(axis=0) @ GOOD_SHIFTS), STEP * rises
