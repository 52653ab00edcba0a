"""The accounts of a table's labels, revised by the labels that a person has verified.

In each account, a row's log-odds of being wrong has a Gaussian process added. Through it, a verified label bears on the
overall rate, on its pair of classes and on the rows near it. The accounts are weighed by how well they foresaw it.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, softmax

from psi_exact.base.arrays import TINY, Array
from psi_exact.noise import tuned
from psi_exact.noise.accounts import CLEAN, FURTHEST, Account, accounts_of, shift_to
from psi_exact.noise.confusion import USUAL_RATE, normalised
from psi_exact.noise.counting import WrongLabels, independent_wrong_labels, wrong_labels
from psi_exact.noise.laplace import Posterior
from psi_exact.noise.learning import FirstEstimate
from psi_exact.noise.reading import SUREST, Reading
from psi_exact.noise.smoothing import evenly
from psi_exact.noise.space import squared_distances

MOST_VERIFIED = 1500  # rows that are heard, since their cost is cubic; past that, a sample is
SAMPLE = 600  # rows whose pairs stand for all pairs
CELLS_AT_ONCE = 2**21  # of a table of rows x verified rows
NEAR_SHARE = 0.02  # of all pairs of rows, which count as near
PAIR_PSEUDO_ROWS = 2.0  # behind the first estimate of which class a wrong label should have been
LONGEST_RUN = 8  # of verified labels that are all wrong; a real review soon finds a right one


@dataclass(frozen=True, eq=False)
class Revision:
    """What is believed of the labels, given the checks so far.

    Attributes
    ----------
    by_class : P(true class), classes x rows. For a verified row it is what all the others say of it.
    p_clean : the chance that no label is wrong.
    p_cause : if some are, the chance that an error has a shared cause, before its own labels are heard.
    test_trust : the chance that the test labels are careful, and expose wrong training labels.
    test_label_doubt : P(label is wrong) for each label that a test row may have: classes x test rows.
    """

    by_class: Array
    wrong_labels: WrongLabels
    p_clean: float
    p_cause: float
    test_trust: float
    test_label_doubt: Array


class CheckedTests(NamedTuple):
    """The test `rows` that were verified, their `labels` as given, and whether each was wrong."""

    rows: Array
    labels: Array
    were_wrong: Array

    def log_likelihood(self, reading: Reading) -> float:
        doubt = reading.test_label_doubt[self.labels, self.rows].clip(SUREST, 1 - SUREST)
        return float(np.log(np.where(self.were_wrong, doubt, 1 - doubt)).sum())


class Likeness:
    """The parts of the covariance between rows, in the order of an account's `variances`."""

    def __init__(self, estimate: FirstEstimate, accounts: list[Account]) -> None:
        noisy = [one for one in accounts if one.kind != CLEAN]
        chances = normalised(np.array([one.chance for one in noisy]))
        by_account = expit([one.log_odds for one in noisy])
        self._X, self._labels, self._sample = estimate.X, estimate.observed, evenly(estimate.order, SAMPLE)
        self._shares = _mixed_shares(noisy, chances, by_account)
        p_wrong = chances @ by_account
        # A change of slope turns about the point where it leaves the number of wrong labels as it is.
        self._slopes = logit(p_wrong) - np.average(logit(p_wrong), weights=p_wrong * (1 - p_wrong))
        self._moves = (self._shares - np.eye(len(self._shares))[:, estimate.observed]) / np.sqrt(2)

    def _distances(self, rows: Array, others: Array) -> Array:
        return squared_distances(self._X[rows].astype(float), self._X[others].astype(float)).clip(0)

    @cached_property
    def _width(self) -> float:
        distances = self._distances(self._sample, self._sample)
        apart = distances[distances > np.finfo(np.float32).eps]
        return float(np.quantile(apart, NEAR_SHARE)) if len(apart) else 1.0

    def between(self, rows: Array, others: Array) -> Array:
        pair = (self._labels[rows, None] == self._labels[others]) * (self._shares[:, rows].T @ self._shares[:, others])
        near = np.exp(-self._distances(rows, others) / self._width) * (self._moves[:, rows].T @ self._moves[:, others])
        return np.array([np.ones(pair.shape), np.outer(self._slopes[rows], self._slopes[others]), pair, near])


def revised(estimate: FirstEstimate, verified: Array, of_test: CheckedTests, noise_rate: float | None) -> Revision:
    """`verified` is the true class of each row where that is known, and -1 elsewhere."""
    accounts = accounts_of(estimate) if noise_rate is None else _with_rate(accounts_of(estimate), noise_rate)
    observed, order, n_rows = estimate.observed, estimate.order, len(verified)
    is_open, is_wrong = verified < 0, (verified >= 0) & (verified != observed)
    heard, likeness = evenly(order[~is_open[order]], MOST_VERIFIED), Likeness(estimate, accounts)
    before, means = np.array([one.chance for one in accounts]), np.array([one.log_odds for one in accounts])
    variances = np.array([one.variances for one in accounts])

    log_odds, posteriors = _after_checks(means, variances, likeness, heard, is_wrong[heard])
    by_test_labels = [of_test.log_likelihood(one.reading) for one in accounts]
    with np.errstate(divide="ignore"):
        chances = softmax(np.log(before) + by_test_labels + ([posterior.log_evidence for posterior in posteriors] or 0))
    by_account = expit(log_odds.clip(-FURTHEST, FURTHEST))
    p_wrong, rows = chances @ by_account, evenly(order[is_open[order]], SAMPLE)

    if noise_rate is not None and 0 < (left := noise_rate * n_rows - is_wrong.sum()) < is_open.sum():
        p_wrong = _with_total(p_wrong, is_open, left)
        count = independent_wrong_labels(p_wrong[is_open])
    elif is_wrong.sum() == (~is_open).sum() >= LONGEST_RUN and is_open.any():
        # These are likely corrections alone, with the right labels left out. They say where errors lie, not how many.
        foreseen = before @ expit(means)
        left = min(foreseen[is_open].sum() + (1 - foreseen[is_wrong]).sum(), p_wrong[is_open].sum())
        p_wrong = _with_total(p_wrong, is_open, left)
        count = wrong_labels(np.ones(1), p_wrong[None, is_open], variances[:, 0].max(keepdims=True))
    else:
        unsure = _rate_variances(variances, likeness, by_account[:, rows], rows, heard, posteriors)
        most = np.square([tuned.RATE_DEVIATIONS.get(one.kind, 0) for one in accounts])
        count = wrong_labels(chances, by_account[:, is_open], np.minimum(unsure, most))

    by_class = _by_found_pairs(_mixed_shares(accounts, chances, by_account), observed, verified, is_wrong) * p_wrong
    by_class[observed, np.arange(n_rows)] = 1 - p_wrong
    doubt = np.tensordot(chances, [one.reading.test_label_doubt for one in accounts], 1)
    is_clean = np.array([one.kind == CLEAN for one in accounts])
    return Revision(
        by_class,
        count,
        p_clean=float(chances @ is_clean),
        p_cause=float(
            np.average([tuned.CAUSE.get(one.kind, 0) for one in accounts], weights=(chances + TINY) * ~is_clean)
        ),
        test_trust=float(chances @ [one.reading.trusts_test for one in accounts]),
        test_label_doubt=USUAL_RATE + estimate.say[:, None] * (doubt - USUAL_RATE),
    )


def _with_rate(accounts: list[Account], rate: float) -> list[Account]:
    """Each account is moved to the known rate. The further it must move, the less likely it is."""
    noisy = [one for one in accounts if one.kind != CLEAN]
    shifts = np.array([shift_to(one.log_odds, rate * len(one.log_odds)) for one in noisy])
    variances = np.array([one.variances[0] for one in noisy])
    chances = softmax(np.log([one.chance for one in noisy]) - (shifts**2 / variances + np.log(variances)) / 2)
    moved = zip(noisy, chances, shifts, strict=True)
    return [replace(one, chance=chance, log_odds=one.log_odds + shift) for one, chance, shift in moved]


def _mixed_shares(accounts: list[Account], chances: Array, p_wrong: Array) -> Array:
    """Given that a label is wrong, the chance of each other class."""
    return normalised(np.einsum("a,ar,acr->cr", chances, p_wrong, [one.shares for one in accounts]))


def _after_checks(
    means: Array, variances: Array, likeness: Likeness, heard: Array, outcomes: Array
) -> tuple[Array, list[Posterior]]:
    """Each account's log-odds, once the rows that are `heard` were found wrong or right."""
    if not len(heard):
        return means, []
    covariances = np.tensordot(variances, likeness.between(heard, heard), 1)
    posteriors = [Posterior(*own, outcomes) for own in zip(means[:, heard], covariances, strict=True)]
    log_odds, n_rows, weights = means.copy(), means.shape[1], np.array([one.weights for one in posteriors])
    for rows in np.array_split(np.arange(n_rows), 1 + n_rows * len(heard) // CELLS_AT_ONCE):
        log_odds[:, rows] += np.einsum("ap,pra->ar", variances, likeness.between(rows, heard) @ weights.T)
    log_odds[:, heard] = [posterior.left_out for posterior in posteriors]
    return log_odds, posteriors


def _with_total(p_wrong: Array, is_open: Array, total: float) -> Array:
    log_odds = logit(p_wrong)
    return np.asarray(expit((log_odds + shift_to(log_odds[is_open], total)).clip(-FURTHEST, FURTHEST)))


def _rate_variances(
    variances: Array, likeness: Likeness, p_wrong: Array, rows: Array, heard: Array, posteriors: list[Posterior]
) -> Array:
    """For each account, the variance of the mean log-odds of `rows`, each weighted by how fast its chance moves."""
    if not len(rows):
        return np.zeros(len(variances))
    speeds = p_wrong * (1 - p_wrong)
    speeds /= speeds.sum(axis=1, keepdims=True)
    covariances = np.einsum("kp,pkr->kr", variances, speeds @ likeness.between(rows, np.append(rows, heard)))
    unsure = (covariances[:, : len(rows)] * speeds).sum(axis=1)
    for k, posterior in enumerate(posteriors):
        unsure[k] -= posterior.explained(covariances[k, len(rows) :, None])[0]
    return np.asarray(unsure.clip(0))


def _by_found_pairs(shares: Array, observed: Array, verified: Array, is_wrong: Array) -> Array:
    """Each other class's share, moved by how often it was found under this label, against how often it was foreseen."""
    found, foreseen = np.full((2, len(shares), len(shares)), PAIR_PSEUDO_ROWS)
    np.add.at(found, (observed[is_wrong], verified[is_wrong]), 1)
    np.add.at(foreseen, observed[is_wrong], shares[:, is_wrong].T)
    moved = shares * (found / foreseen)[observed].T
    return np.asarray(moved / moved.sum(axis=0))
