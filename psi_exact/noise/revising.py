"""The first estimate, revised by the labels that a person has verified.

Models learn the wrong labels that follow a pattern, and then vouch for them, so the first estimate may be far too kind.
Three regimes say how. In each, a row's log-odds of being wrong is the estimate's plus a Gaussian process, through which
a verified label bears on the overall rate, on its pair of classes and on the rows near it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, softmax

from psi_exact.base.arrays import Array
from psi_exact.noise.counting import WrongLabels, independent_wrong_labels, wrong_labels
from psi_exact.noise.laplace import Posterior
from psi_exact.noise.learning import FirstEstimate
from psi_exact.noise.space import squared_distances

MOST_VERIFIED = 1500  # rows that are heard, since their cost is cubic; past that, a sample is
SAMPLE = 600  # rows whose pairs stand for all pairs
CELLS_AT_ONCE = 2**21  # of a table of rows x verified rows
NEAR_SHARE = 0.02  # of all pairs of rows, which count as near
MIDDLING, SPREAD = -3.0, 2.0  # of the first log-odds; a change of slope turns about the middle
PAIR_PSEUDO_ROWS = 2.0  # behind the first estimate of which class a wrong label should have been
LONGEST_RUN = 8  # of verified labels that are all wrong; a real review soon finds a right one
FURTHEST = 14.0  # log-odds: no label is certainly right, or certainly wrong
WIDEST_SHIFT = 2 * FURTHEST


@dataclass(frozen=True)
class Regime:
    """The log-odds has a mean that is linear in the first estimate's, and in the panel's own dissent from the label.

    The four standard deviations are of the overall rate, the slope, a pair of classes and a neighbourhood.
    """

    chance: float
    intercept: float
    slope: float
    dissent: float
    deviations: tuple[float, float, float, float]


# Fitted to the tuning part of benchmarks/checking.py.
REGIMES = (
    Regime(0.5, -0.4, 1.1, 0.0, (0.6, 0.4, 0.4, 0.0)),  # the wrong labels stand out, as the estimate takes them to
    Regime(0.25, 0.3, 1.0, 0.45, (2.2, 1.1, 1.4, 3.0)),  # they come in clusters
    Regime(0.25, 0.4, 0.68, 0.0, (0.7, 0.2, 0.5, 1.6)),  # they are plausible, and everywhere
)
VARIANCES = np.square([regime.deviations for regime in REGIMES])


@dataclass(frozen=True, eq=False)
class Revision:
    """`by_class` is P(true class), classes x rows. For a verified row it is what all the others say of it."""

    by_class: Array
    wrong_labels: WrongLabels


class _Likeness:
    """The parts of the covariance between rows, in the order of a regime's `deviations`."""

    def __init__(self, estimate: FirstEstimate, log_odds: Array, shares: Array, sample: Array) -> None:
        self._X, self._labels, self._shares, self._sample = estimate.X, estimate.observed, shares, sample
        self._slopes = (log_odds - MIDDLING) / SPREAD
        self._moves = (shares - np.eye(len(shares))[:, estimate.observed]) / np.sqrt(2)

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


def revised(estimate: FirstEstimate, verified: Array, noise_rate: float | None, seed: int) -> Revision:
    """`verified` is the true class of each row where that is known, and -1 elsewhere."""
    observed, n_rows = estimate.observed, len(verified)
    shares = estimate.prior * (np.arange(len(estimate.prior))[:, None] != observed)
    first = logit(shares.sum(axis=0))
    shares /= shares.sum(axis=0)
    is_open, is_wrong = verified < 0, (verified >= 0) & (verified != observed)
    shuffled = np.random.default_rng(seed).permutation(n_rows)
    heard, likeness = (
        shuffled[~is_open[shuffled]][:MOST_VERIFIED],
        _Likeness(estimate, first, shares, shuffled[:SAMPLE]),
    )

    means, log_chances = _before_checks(first, estimate.dissent, noise_rate)
    log_odds, posteriors = _after_checks(means, likeness, heard, is_wrong[heard])
    chances = softmax(log_chances + ([posterior.log_evidence for posterior in posteriors] or 0))
    by_regime = expit(log_odds.clip(-FURTHEST, FURTHEST))
    p_wrong, rows = chances @ by_regime, shuffled[is_open[shuffled]][:SAMPLE]

    if noise_rate is not None and 0 < (left := noise_rate * n_rows - is_wrong.sum()) < is_open.sum():
        p_wrong = _with_total(p_wrong, is_open, left)
        count = independent_wrong_labels(p_wrong[is_open])
    elif is_wrong.sum() == (~is_open).sum() >= LONGEST_RUN and is_open.any():
        # These are likely corrections alone, with the right labels left out. They say where errors lie, not how many.
        foreseen = softmax(log_chances) @ expit(means)
        left = min(foreseen[is_open].sum() + (1 - foreseen[is_wrong]).sum(), p_wrong[is_open].sum())
        p_wrong = _with_total(p_wrong, is_open, left)
        count = wrong_labels(np.ones(1), p_wrong[None, is_open], VARIANCES[:, 0].max(keepdims=True))
    else:
        unsure = _rate_variances(likeness, by_regime[:, rows], rows, heard, posteriors)
        count = wrong_labels(chances, by_regime[:, is_open], unsure)

    by_class = _by_found_pairs(shares, observed, verified, is_wrong) * p_wrong
    by_class[observed, np.arange(n_rows)] = 1 - p_wrong
    return Revision(by_class, count)


def _before_checks(first: Array, dissent: Array, noise_rate: float | None) -> tuple[Array, Array]:
    """Each regime's log-odds for the rows, and the logarithm of its chance. A known rate moves both."""
    means = np.array([one.intercept + one.slope * first + one.dissent * dissent for one in REGIMES])
    log_chances = np.log([one.chance for one in REGIMES])
    if noise_rate is None:
        return means, log_chances
    shifts = np.array([shift_to(mean, noise_rate * len(first)) for mean in means])
    return means + shifts[:, None], log_chances - (shifts**2 / VARIANCES[:, 0] + np.log(VARIANCES[:, 0])) / 2


def _after_checks(means: Array, likeness: _Likeness, heard: Array, outcomes: Array) -> tuple[Array, list[Posterior]]:
    """Each regime's log-odds, once the rows that are `heard` were found wrong or right."""
    if not len(heard):
        return means, []
    covariances = np.tensordot(VARIANCES, likeness.between(heard, heard), 1)
    posteriors = [Posterior(*own, outcomes) for own in zip(means[:, heard], covariances, strict=True)]
    log_odds, n_rows = means.copy(), means.shape[1]
    for rows in np.array_split(np.arange(n_rows), 1 + n_rows * len(heard) // CELLS_AT_ONCE):
        covariances = np.tensordot(VARIANCES, likeness.between(rows, heard), 1)
        log_odds[:, rows] += [own @ one.weights for own, one in zip(covariances, posteriors, strict=True)]
    log_odds[:, heard] = [posterior.left_out for posterior in posteriors]
    return log_odds, posteriors


def _with_total(p_wrong: Array, is_open: Array, total: float) -> Array:
    log_odds = logit(p_wrong)
    return np.asarray(expit((log_odds + shift_to(log_odds[is_open], total)).clip(-FURTHEST, FURTHEST)))


def shift_to(log_odds: Array, count: float) -> float:
    """What to add to all the log-odds, so that `count` labels are expected to be wrong."""

    def excess(shift: float) -> float:
        return float(expit(log_odds + shift).sum() - count)

    if excess(-WIDEST_SHIFT) >= 0:
        return -WIDEST_SHIFT
    return float(brentq(excess, -WIDEST_SHIFT, WIDEST_SHIFT)) if excess(WIDEST_SHIFT) > 0 else WIDEST_SHIFT


def _rate_variances(
    likeness: _Likeness, p_wrong: Array, rows: Array, heard: Array, posteriors: list[Posterior]
) -> Array:
    """For each regime, the variance of the mean log-odds of `rows`, each weighted by how fast its chance moves."""
    if not len(rows):
        return np.zeros(len(REGIMES))
    speeds = p_wrong * (1 - p_wrong)
    speeds /= speeds.sum(axis=1, keepdims=True)
    covariances = np.einsum("kp,pkr->kr", VARIANCES, speeds @ likeness.between(rows, np.append(rows, heard)))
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
