"""The rival accounts of a table's labels, and the chance of each before any label is checked.

clean: no label is wrong. random: the wrong labels stand out. hidden: they follow a pattern, which the fits have learnt.
exposed: rows that were labelled with more care show them.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import expit, log_softmax, logit, logsumexp, softmax

from psi_exact.base.arrays import TINY, Array
from psi_exact.noise import tuned
from psi_exact.noise.confusion import USUAL_RATE, normalised
from psi_exact.noise.learning import FirstEstimate
from psi_exact.noise.reading import Reading

CLEAN, RANDOM, HIDDEN, EXPOSED = "clean", "random", "hidden", "exposed"
FURTHEST = 14.0  # log-odds: no label is certainly right, or certainly wrong
WIDEST_SHIFT = 2 * FURTHEST
LEAST_CHANCE = 0.01  # of any account but the clean one: the fits are too rough to rule one out, which checks can do


@dataclass(frozen=True, eq=False)
class Account:
    """`log_odds` are those of each label's being wrong. `shares` divides that among the other classes."""

    kind: str
    chance: float
    log_odds: Array
    shares: Array
    reading: Reading

    @property
    def variances(self) -> Array:
        return np.square(tuned.DEVIATIONS.get(self.kind, np.zeros(4)))


def accounts_of(estimate: FirstEstimate) -> list[Account]:
    alone, careful = estimate.alone, estimate.careful
    noisy, random = (
        log_ratio(alone.log_evidence, *tuned.STANDING_OUT[form_of(estimate)]),
        np.dot(tuned.AT_RANDOM, [1, standing_out(alone)]),
    )
    if_noisy = [*(log_softmax([random, 0]) + np.log(alone.chance)), *_if_exposed(careful)]
    chances = softmax(np.append(0, noisy + if_noisy))
    chances[1:] = np.maximum(chances[1:], LEAST_CHANCE)
    kinds, readings = [CLEAN, RANDOM, HIDDEN] + [EXPOSED] * len(careful), [alone] * 3 + careful
    return [_account(estimate, *own) for own in zip(kinds, normalised(chances), readings, strict=True)]


def _if_exposed(careful: list[Reading]) -> Array:
    """The log-odds of each careful reading, against the same wrong labels with nothing to expose them."""
    if not careful:
        return np.zeros(0)
    log_chances, evidence = np.log([one.chance for one in careful]), np.array([one.log_evidence for one in careful])
    together = logsumexp(log_chances) + log_ratio(evidence.max(), *tuned.DIFFERING)
    return np.asarray(together + log_softmax(log_chances + evidence))


def log_ratio(log_evidence: Array | float, unseen: float, intercept: float, slope: float) -> Array:
    """The fits are rough, so their evidence counts for less than its face value. And a few wrong labels go `unseen`."""
    return np.asarray(np.logaddexp(unseen, intercept + slope * log_evidence))


def form_of(estimate: FirstEstimate) -> str:
    """A few words can mislead a fit entirely, so on text even right labels stand out."""
    return "sparse" if sparse.issparse(estimate.X) else "dense"


def standing_out(reading: Reading) -> float:
    """However many wrong labels stand out, others may hide behind them. So this grows slowly with the evidence."""
    return float(np.log1p(max(reading.log_evidence, 0)))


def _account(estimate: FirstEstimate, kind: str, chance: float, reading: Reading) -> Account:
    is_other, say = np.arange(len(estimate.say))[:, None] != estimate.observed, estimate.say[estimate.observed]
    shares = say * normalised((reading.true_classes + TINY) * is_other) + (1 - say) * normalised(is_other)
    if kind == CLEAN:
        return Account(kind, chance, np.full(len(say), -FURTHEST), shares, reading)
    log_odds = _by_signs(kind, reading)
    if (
        kind == HIDDEN
    ):  # rules can be easier to learn than the truth, so the signs say where such labels lie, not how many
        plain = expit(_by_signs(RANDOM, reading))
        log_odds += shift_to(log_odds, (plain + tuned.HIDDEN_RATE * (1 - plain)).sum())
    p_wrong = say * expit(log_odds) + (1 - say) * USUAL_RATE
    return Account(kind, chance, logit(p_wrong).clip(-FURTHEST, FURTHEST), shares, reading)


def _by_signs(kind: str, reading: Reading) -> Array:
    intercept, *weights = tuned.WEIGHTS[kind]
    return np.asarray(intercept + np.dot(weights, reading.signs))


def shift_to(log_odds: Array, count: float) -> float:
    """What to add to all the log-odds, so that `count` labels are expected to be wrong."""

    def excess(shift: float) -> float:
        return float(expit(log_odds + shift).sum() - count)

    if excess(-WIDEST_SHIFT) >= 0:
        return -WIDEST_SHIFT
    return float(brentq(excess, -WIDEST_SHIFT, WIDEST_SHIFT)) if excess(WIDEST_SHIFT) > 0 else WIDEST_SHIFT
