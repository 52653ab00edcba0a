"""A cause of wrong labels that bears on one error: an annotator's habit, a rule, a confusing corner of the data.

Models learn such labels, so the prior cannot see them; the error itself is the only sign. The cause has a **strength**.
Each change of a label has a **push**, which grows with what it would do for the error. Strength x push are the odds
that the cause takes the label over, if it reaches the row at all. Verified labels are evidence on the strength.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from psi_exact.base.arrays import TINY, Array
from psi_exact.networks.causes.laws import SharedCause
from psi_exact.networks.network import Network
from psi_exact.networks.priors import cells_by_value, class_table
from psi_exact.networks.rules.rule import Rule
from psi_exact.noise.pushes import fill_priors, moment_terms, pooled, pushes_of, taken

N_BETWEEN = 60  # strengths, between none and a sweeping one
STRENGTHS = np.append(0, np.geomspace(0.03, 3000, N_BETWEEN + 1))
SWEEPING = 1 / 3  # the share of causes with the last strength; the tuning tables are foreseen as well with any share
LEAST_STATE = 0.01  # the chance of a clean table that is worth a state
REFUTED = 0.1  # the share of its chance that a strength keeps once checks have spoken against it

STAGES = np.array([0, 0.5, 0.99])  # how far each state takes P(fixed), from no cause to the strongest
EACH_STAGE = np.eye(len(STAGES))
ONE_DEVIATION = float(ndtr(-1))
LEAST_RISE = 1e-9  # in P(fixed); a smaller one is round-off


@dataclass(frozen=True, eq=False)
class KnownLabels:
    """`given` has the labels before any correction, and `verified` the true ones, or -1.

    `by_class` is P(true class), classes x rows; for a verified row, as the other rows alone would have it.
    `p_clean` and `p_cause` are as in a `Revision`.
    """

    given: Array
    verified: Array
    by_class: Array
    p_clean: float
    p_cause: float

    @cached_property
    def in_clean_state(self) -> float:
        """The chance of the root's state in which no label is wrong. It is 0 where that state is not worth counting."""
        return min(self.p_clean, 1 - LEAST_STATE) if self.p_clean >= LEAST_STATE else 0.0

    def split(self, prior: Array) -> "_Split":
        """The errors of a fold nearly always ask about the same prior, so the latest is kept."""
        if not self._latest or self._latest[0].prior is not prior:
            self._latest[:] = [_Split(prior, self.in_clean_state)]
        return self._latest[0]

    @cached_property
    def _latest(self) -> list["_Split"]:
        return []

    @cached_property
    def by_value(self) -> Array:
        return _Split(self.by_class.take(self.cells), self.in_clean_state).if_noisy

    @cached_property
    def rows(self) -> Array:
        return np.flatnonzero(self.verified >= 0)

    @cached_property
    def cells(self) -> Array:
        """Values count from the given labels here, which for the rows in doubt are the observed ones."""
        return cells_by_value(self.given, len(self.by_class))

    @cached_property
    def plausibility(self) -> Array:
        """A cause favours the changes that the prior finds likely, but far less than the prior does."""
        return np.sqrt(self.by_value[1:])


@dataclass(frozen=True, eq=False)
class _Split:
    """A prior by value, in the state in which no label is wrong, and in the others."""

    prior: Array
    in_clean_state: float

    @cached_property
    def if_clean(self) -> Array:
        return np.where(self.prior[0] > 0, np.eye(len(self.prior))[:, :1], self.prior)

    @cached_property
    def if_noisy(self) -> Array:
        prior = self.prior
        if not self.in_clean_state:
            return prior
        changes = prior[1:] / np.maximum(1 - self.in_clean_state, prior[1:].sum(axis=0) / (1 - LEAST_STATE))
        return np.where(prior[0] > 0, np.vstack([1 - changes.sum(axis=0), changes]), prior)


class LocalCause:
    """For the error whose gray box is `network`, with these `effects`: classes x rows."""

    def __init__(self, known: KnownLabels, network: Network, effects: Array) -> None:
        gains = effects.take(known.cells[1:]) - effects.take(known.cells[0])
        self._pushes, self._if_taken = pushes_of(gains, known.plausibility)
        self._known = known
        self._before = law_of_strength(known.p_cause)
        self.log_likelihoods = self._of_checks(known)
        self._chances = _normalised(np.log(self._before) + self.log_likelihoods)
        self._pushes[known.rows] = 0
        self.tally = Tally(network.rule, known.split(network.prior).if_noisy, self._if_taken, self._pushes)

    def _of_checks(self, known: KnownLabels) -> Array:
        """Under each strength."""
        rows, true = known.rows, known.verified[known.rows]
        is_true = class_table(known.given[rows], len(known.by_class)) == true
        by_cause, shares = (self._if_taken[:, rows] * is_true[1:]).sum(axis=0), _shares(self._pushes[rows])
        seen = (1 - shares) * (known.by_value[:, rows] * is_true).sum(axis=0)[:, None] + shares * by_cause[:, None]
        return np.asarray(np.log(seen + TINY).sum(axis=0))

    @property
    def is_tested(self) -> bool:
        """Whether checks have spoken against a sweeping cause, or for a clean table."""
        return bool(self._is_tested(self._chances))

    def _is_tested(self, chances: Array) -> Array:
        return np.asarray((chances[..., -1] < REFUTED * self._before[-1]) | (self._known.p_clean >= 1 - LEAST_STATE))

    def added_to(self, network: Network) -> Network:
        """With the cause as a root of three states: none, just enough to decide this error, and typically ample.

        A fourth says that no label is wrong at all. Spread over the labels as a small doubt in each, that possibility
        would average out, and the doubt would add up to a sure fix.
        """
        p_fixed = np.maximum.accumulate(self.tally.p_fixed())
        rise = p_fixed - p_fixed[0]
        progress = rise / rise[-1] if rise[-1] > LEAST_RISE else np.linspace(0, 1, len(STRENGTHS))
        # Each strength's chance is divided between the two states around it, so that P(fixed) stays as it is.
        shares = np.array([np.interp(progress, STAGES, state) for state in EACH_STAGE]) * self._chances
        strengths, below = np.interp(STAGES[1:], progress, STRENGTHS), shares[-1].cumsum()
        strengths[-1] = max(strengths[-1], STRENGTHS[np.searchsorted(below, below[-1] / 2)])
        pushes = self._pushes if network.covered.all() else self._pushes * network.covered.all(axis=0)
        split, chances, clean = self._known.split(network.prior), shares.sum(axis=1), self._known.in_clean_state
        priors = np.empty((len(STAGES) + bool(clean), *network.prior.shape))
        fill_priors(split.if_noisy, self._if_taken, taken(strengths[:, None] * pushes), priors)
        if clean:
            priors[-1], chances = split.if_clean, np.append((1 - clean) * chances, clean)
        cause = SharedCause(chances, priors)
        return replace(network, prior=cause.prior, cause=cause)

    def if_found_right(self, rows: Array) -> tuple[Array, Array]:
        """About P(fixed), and `is_tested`: now, and after each line of `rows` in turn is checked and found right."""
        shares = _shares(self._pushes[rows])
        chances = _normalised(np.log(self._chances + TINY**2) + _running(np.log((1 - shares).prod(axis=1) + TINY)))
        return (chances * self.tally.p_fixed_without(rows, shares)).sum(axis=1), self._is_tested(chances)


def law_of_strength(p_cause: float) -> Array:
    return np.append(1 - p_cause, p_cause * np.append(np.full(N_BETWEEN, (1 - SWEEPING) / N_BETWEEN), SWEEPING))


def _shares(pushes: Array) -> Array:
    """The chance that the cause decides a row's true label: rows x strengths."""
    return taken(pushes[..., None] * STRENGTHS)


def _normalised(logs: Array) -> Array:
    chances = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return np.asarray(chances / chances.sum(axis=-1, keepdims=True))


class Tally:
    """A gray box's sum at each strength, taken to be normal. It only places the states, and estimates checks."""

    def __init__(self, rule: Rule, prior: Array, if_taken: Array, pushes: Array) -> None:
        plain = rule.plain_threshold
        assert plain is not None
        self._needed, self._blur = plain.threshold - 0.5, 1 / 12
        for residual in rule.residuals:
            quantiles = np.searchsorted(residual.floats.cumsum(), [ONE_DEVIATION, 0.5, 1 - ONE_DEVIATION])
            low, middle, high = residual.offsets[quantiles].astype(float)
            self._needed, self._blur = self._needed - middle, self._blur + ((high - low) / 2) ** 2

        self._terms = moment_terms(prior, if_taken, plain.on_all(prior.shape[1]).weights)
        mean_pushes, sums = pooled(pushes, self._terms)
        self._mean, self._variance = _moments(sums, _shares(mean_pushes))

    def _reaches(self, mean: Array, variance: Array) -> Array:
        return np.asarray(ndtr((mean - self._needed) / np.sqrt(np.maximum(variance, 0) + self._blur)))

    def p_fixed(self) -> Array:
        return self._reaches(self._mean, self._variance)

    def p_fixed_without(self, rows: Array, shares: Array) -> Array:
        """With ever more lines of `rows` as observed, and first none: lines x strengths."""
        mean, variance = _moments(self._terms[:, rows], shares)
        return self._reaches(self._mean - _running(mean), self._variance - _running(variance))


def _moments(terms: Array, shares: Array) -> tuple[Array, Array]:
    """The mean and the variance of some rows' sum, at each strength. The rows lie along the last axis of `terms`."""
    totals, terms = terms.sum(axis=-1, keepdims=True), terms[..., None, :]
    linear, square = terms[[1, 3]] @ shares, terms[4] @ (shares * shares)
    return totals[0] + linear[0, ..., 0, :], totals[2] + (linear[1] + square)[..., 0, :]


def _running(lines: Array) -> Array:
    sums = np.zeros((1 + len(lines), lines.shape[1]))
    lines.cumsum(axis=0, out=sums[1:])
    return sums
