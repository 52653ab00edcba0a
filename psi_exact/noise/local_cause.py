"""A cause of wrong labels that bears on one error: an annotator's habit, a rule, a confusing corner of the data.

Models learn such labels, so the prior cannot see them; the error itself is the only sign. The cause has a **strength**.
Each change of a label has a **push**, which grows with what it would do for the error. Strength x push are the odds
that the cause takes the label over, if it reaches the row at all. Verified labels are evidence on the strength.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, softmax

from psi_exact.base.arrays import TINY, Array
from psi_exact.networks.laws import SharedCause
from psi_exact.networks.network import Network
from psi_exact.networks.priors import by_value
from psi_exact.networks.rule import Rule

# The law of the strength, and the shape of the push, are fitted to the tuning part of benchmarks/checking.py.
N_BETWEEN = 60  # strengths, between none and a sweeping one
STRENGTHS = np.append(0, np.geomspace(0.03, 3000, N_BETWEEN + 1))
NO_CAUSE, SWEEPING = 0.55, 0.15  # the chances of the first strength and the last; the others share the rest evenly
CHANCES = np.concatenate([[NO_CAUSE], np.full(N_BETWEEN, (1 - NO_CAUSE - SWEEPING) / N_BETWEEN), [SWEEPING]])
REACH = 0.5  # the share of rows that even a sweeping cause takes over, so no one check can rule it out
REFUTED = 0.1  # the share of its chance that a strength keeps once checks have spoken against it
FULL_LEVERAGE_ROWS = 5  # their mean effect counts as full leverage, so one outlier does not set the scale

STAGES = np.array([0, 0.5, 0.99])  # how far each state takes P(fixed), from no cause to the strongest
BINS_PER_E, BINS = 4, 64  # rows are pooled by the logarithm of their push; a push past the last bin is none
ONE_DEVIATION = float(ndtr(-1))
LEAST_RISE = 1e-9  # in P(fixed); a smaller one is round-off


@dataclass(frozen=True, eq=False)
class Findings:
    """`given` has the labels before any correction, and `verified` the true ones, or -1.

    `by_class` is P(true class), classes x rows; for a verified row, as the other rows alone would have it.
    """

    given: Array
    verified: Array
    by_class: Array

    @cached_property
    def rows(self) -> Array:
        return np.flatnonzero(self.verified >= 0)

    @cached_property
    def plausibility(self) -> Array:
        """A cause favours the changes that the prior finds likely, but far less than the prior does."""
        return np.sqrt(self.by_class)


class LocalCause:
    """For the error whose gray box is `network`, with these `effects`: classes x rows."""

    def __init__(self, findings: Findings, network: Network, effects: Array) -> None:
        checked = findings.rows
        gains = (effects - effects[findings.given, np.arange(effects.shape[1])]).clip(0)
        best = gains.max(axis=0)
        full = np.partition(best, max(len(best) - FULL_LEVERAGE_ROWS, 0))[-FULL_LEVERAGE_ROWS:].mean()
        push = np.minimum(gains / max(full, TINY), 1) ** 2 * findings.plausibility
        self._pushes = push.sum(axis=0)
        push /= np.maximum(self._pushes, TINY)

        true, taken = findings.verified[checked], _taken(self._pushes[checked], STRENGTHS)
        seen = (1 - taken) * findings.by_class[true, checked, None] + taken * push[true, checked, None]
        self._log_chances = np.log(CHANCES) + np.log(seen + TINY).sum(axis=0)
        self._pushes[checked] = 0
        self._if_taken = by_value(push, network.observed)
        self._tally = _Tally(network.rule, network.prior, self._if_taken, self._pushes)

    @property
    def is_tested(self) -> bool:
        """Whether checks have spoken against a sweeping cause."""
        return bool(_is_tested(softmax(self._log_chances)))

    def added_to(self, network: Network) -> Network:
        """With the cause as a root of three states: none, just enough to decide this error, and typically ample."""
        p_fixed = np.maximum.accumulate(self._tally.p_fixed())
        rise = p_fixed - p_fixed[0]
        progress = rise / rise[-1] if rise[-1] > LEAST_RISE else np.linspace(0, 1, len(STRENGTHS))
        # Each strength's chance is divided between the two states around it, so that P(fixed) stays as it is.
        shares = [np.interp(progress, STAGES, state) for state in np.eye(len(STAGES))] * softmax(self._log_chances)
        strengths = np.interp(STAGES, progress, STRENGTHS) * (STAGES > 0)
        strengths[-1] = max(strengths[-1], STRENGTHS[np.searchsorted(shares[-1].cumsum(), shares[-1].sum() / 2)])
        taken = _taken(self._pushes * network.covered.all(axis=0), strengths).T[:, None]
        priors = network.prior + taken * (self._if_taken - network.prior)
        cause = SharedCause(shares.sum(axis=1), priors)
        return replace(network, prior=cause.prior, cause=cause)

    def if_found_right(self, rows: Array) -> tuple[Array, Array]:
        """About P(fixed), and `is_tested`: now, and after each of `rows` in turn is checked and found right."""
        chances = softmax(self._log_chances + _running(np.log1p(-_taken(self._pushes[rows], STRENGTHS))), axis=1)
        return (chances * self._tally.p_fixed_without(rows)).sum(axis=1), _is_tested(chances)


def _taken(pushes: Array, strengths: Array) -> Array:
    """The chance that the cause decides a row's true label: rows x strengths."""
    odds = pushes[:, None] * strengths
    return np.asarray(REACH * odds / (1 + odds))


def _is_tested(chances: Array) -> Array:
    return np.asarray(chances[..., -1] < REFUTED * SWEEPING)


class _Tally:
    """A gray box's sum at each strength, taken to be normal. It only places the states, and estimates checks."""

    def __init__(self, rule: Rule, prior: Array, if_taken: Array, pushes: Array) -> None:
        plain = rule.plain_threshold
        assert plain is not None
        weights = np.zeros(prior.shape)
        weights[:, plain.rows] = plain.weights
        self._pushes = pushes
        # Each row's first two moments, under its prior and if the cause takes it over.
        self._before, self._after = (
            np.array([np.einsum("vr,vr->r", law, power) for power in (weights, weights**2)])
            for law in (prior, if_taken)
        )
        self._needed, self._blur = plain.threshold - 0.5, 1 / 12
        for residual in rule.residuals:
            quantiles = np.searchsorted(residual.floats.cumsum(), [ONE_DEVIATION, 0.5, 1 - ONE_DEVIATION])
            low, middle, high = residual.offsets[quantiles].astype(float)
            self._needed, self._blur = self._needed - middle, self._blur + ((high - low) / 2) ** 2

        bins = np.minimum(np.log(np.maximum(pushes, TINY)) * -BINS_PER_E + BINS_PER_E, BINS).clip(0).astype(np.intp)
        terms = np.array([np.bincount(bins, term, BINS + 1) for term in self._terms(slice(None))])
        mean_push = np.bincount(bins, pushes, BINS + 1) / np.maximum(np.bincount(bins, minlength=BINS + 1), 1)
        self._mean, self._variance = (moment.sum(axis=0) for moment in _moments(terms, mean_push))

    def _terms(self, rows: Array | slice) -> list[Array]:
        """A row's mean is linear in the chance that it is taken over, and its variance quadratic."""
        (mean, square), (shift, more) = self._before[:, rows], self._after[:, rows] - self._before[:, rows]
        return [mean, shift, square - mean**2, more - 2 * mean * shift, -(shift**2)]

    def _reaches(self, mean: Array, variance: Array) -> Array:
        return np.asarray(ndtr((mean - self._needed) / np.sqrt(variance.clip(0) + self._blur)))

    def p_fixed(self) -> Array:
        return self._reaches(self._mean, self._variance)

    def p_fixed_without(self, rows: Array) -> Array:
        """With each prefix of `rows` as observed, the empty one first: prefixes x strengths."""
        mean, variance = _moments(np.array(self._terms(rows)), self._pushes[rows])
        return self._reaches(self._mean - _running(mean), self._variance - _running(variance))


def _moments(terms: Array, pushes: Array) -> tuple[Array, Array]:
    """The means and the variances of some rows, as rows x strengths."""
    share, terms = _taken(pushes, STRENGTHS), terms[..., None]
    return terms[0] + share * terms[1], terms[2] + share * (terms[3] + share * terms[4])


def _running(lines: Array) -> Array:
    return np.vstack([np.zeros(lines.shape[1]), lines.cumsum(axis=0)])
