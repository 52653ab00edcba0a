"""A cause of wrong labels that bears on one error: an annotator's habit, a rule, a confusing corner of the data.

Models learn such labels, so the prior cannot see them; the error itself is the only sign. The cause has a **strength**.
Each change of a label has a **push**, which grows with what it would do for the error. Strength x push are the odds
that the cause takes the label over, if it reaches the row at all. Verified labels are evidence on the strength.
"""

from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
from scipy.special import ndtr, softmax

from psi_exact.base.arrays import FLOATS, TINY, Array, Terms
from psi_exact.networks.laws import SharedCause
from psi_exact.networks.network import Network
from psi_exact.networks.priors import cells_by_value, class_table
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
    def cells(self) -> Array:
        """Values count from the given labels here, which for the rows in doubt are the observed ones."""
        return cells_by_value(self.given, len(self.by_class))

    @cached_property
    def plausibility(self) -> Array:
        """A cause favours the changes that the prior finds likely, but far less than the prior does."""
        return np.sqrt(self.by_class.take(self.cells[1:]))


class LocalCause:
    """For the error whose gray box is `network`, with these `effects`: classes x rows."""

    def __init__(self, findings: Findings, network: Network, effects: Array) -> None:
        gains = effects.take(findings.cells[1:]) - effects.take(findings.cells[0])
        best = reduce(np.maximum, gains)
        rows = np.flatnonzero(best > 0)
        full = _mean_of_largest(best.take(rows), min(FULL_LEVERAGE_ROWS, len(best)))
        push = (gains.take(rows, axis=1) / max(full, TINY)).clip(0, 1) ** 2 * findings.plausibility.take(rows, axis=1)
        pushes = FLOATS.total(push)
        if_taken = push / np.maximum(pushes, TINY)

        self._log_chances = np.log(CHANCES)
        if (is_checked := findings.verified.take(rows) >= 0).any():
            checked = rows[is_checked], pushes[is_checked], if_taken[:, is_checked]
            self._log_chances += _log_likelihoods(findings, *checked)
            pushes = pushes * ~is_checked
        # Only these rows have a push. The cause never takes a label to its observed class.
        self._rows, self._pushes, self._if_taken = rows, pushes, if_taken
        self._tally = _Tally(network.rule, network.prior, rows, if_taken, pushes)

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
        pushes = self._pushes * network.covered.all(axis=0).take(self._rows)
        priors, before = np.array([network.prior] * len(STAGES)), network.prior.take(self._rows, axis=1)
        moves = np.vstack([-before[0], self._if_taken - before[1:]])
        for prior, strength in zip(priors[1:], strengths[1:], strict=True):
            for line, moved in zip(prior, before + _taken(pushes * strength) * moves, strict=True):
                line[self._rows] = moved
        cause = SharedCause(shares.sum(axis=1), priors)
        return replace(network, prior=cause.prior, cause=cause)

    def if_found_right(self, rows: Array) -> tuple[Array, Array]:
        """About P(fixed), and `is_tested`: now, and after each of `rows` in turn is checked and found right."""
        places = np.searchsorted(self._rows, rows)
        has_push = np.append(self._rows, -1)[places] == rows
        taken = np.zeros((len(rows), len(STRENGTHS)))
        taken[has_push] = _taken(self._pushes[places[has_push], None] * STRENGTHS)
        chances = softmax(self._log_chances + _running(np.log1p(-taken)), axis=1)
        p_fixed = self._tally.p_fixed_without(rows, places[has_push], has_push, taken)
        return (chances * p_fixed).sum(axis=1), _is_tested(chances)


def _taken(odds: Array) -> Array:
    """The chance that the cause decides a row's true label, from its push times the strength."""
    return np.asarray(REACH * odds / (1 + odds))


def _mean_of_largest(gains: Array, count: int) -> float:
    """Gains that are missing count as 0."""
    return float((np.partition(gains, -count)[-count:] if len(gains) > count else gains).sum() / count)


def _log_likelihoods(findings: Findings, rows: Array, pushes: Array, if_taken: Array) -> Array:
    """Of the true labels of these verified rows, at each strength. A row with no push says nothing."""
    true, taken = findings.verified[rows], _taken(pushes[:, None] * STRENGTHS)
    is_true = class_table(findings.given[rows], len(findings.by_class))[1:] == true
    seen = (1 - taken) * findings.by_class[true, rows, None] + taken * (if_taken * is_true).sum(axis=0)[:, None]
    return np.asarray(np.log(seen + TINY).sum(axis=0))


def _is_tested(chances: Array) -> Array:
    return np.asarray(chances[..., -1] < REFUTED * SWEEPING)


class _Tally:
    """A gray box's sum at each strength, taken to be normal. It only places the states, and estimates checks."""

    def __init__(self, rule: Rule, prior: Array, rows: Array, if_taken: Array, pushes: Array) -> None:
        plain = rule.plain_threshold
        assert plain is not None
        self._needed, self._blur = plain.threshold - 0.5, 1 / 12
        for residual in rule.residuals:
            quantiles = np.searchsorted(residual.floats.cumsum(), [ONE_DEVIATION, 0.5, 1 - ONE_DEVIATION])
            low, middle, high = residual.offsets[quantiles].astype(float)
            self._needed, self._blur = self._needed - middle, self._blur + ((high - low) / 2) ** 2

        # A row's mean is linear in the chance that it is taken over, and its variance quadratic.
        weights = plain.on(np.arange(prior.shape[1])).weights[1:].astype(float)
        means, squares = _first_two_moments(prior[1:], weights)
        mean, square = _first_two_moments(if_taken, weights.take(rows, axis=1))
        shifts = mean - (own := means.take(rows))
        self._at_rest = means, squares - means**2
        self._slopes = shifts, square - squares.take(rows) - 2 * own * shifts, -(shifts**2)

        bins = ((1 - np.log(np.maximum(pushes, TINY))) * BINS_PER_E).clip(0, BINS).astype(np.intp)
        count, push, *slopes = (np.bincount(bins, term, BINS + 1) for term in (None, pushes, *self._slopes))
        mean, variance = _rises(slopes, _taken((push / np.maximum(count, 1))[:, None] * STRENGTHS))
        self._mean, self._variance = means.sum() + mean.sum(axis=0), self._at_rest[1].sum() + variance.sum(axis=0)

    def _reaches(self, mean: Array, variance: Array) -> Array:
        return np.asarray(ndtr((mean - self._needed) / np.sqrt(variance.clip(0) + self._blur)))

    def p_fixed(self) -> Array:
        return self._reaches(self._mean, self._variance)

    def p_fixed_without(self, rows: Array, places: Array, has_push: Array, taken: Array) -> Array:
        """With each prefix of `rows` as observed, the empty one first: prefixes x strengths.

        Those that have a push are at these `places` among all such rows.
        """
        slopes = np.zeros((len(self._slopes), len(rows)))
        slopes[:, has_push] = [slope[places] for slope in self._slopes]
        mean, variance = (
            rise + rest[rows, None] for rise, rest in zip(_rises(slopes, taken), self._at_rest, strict=True)
        )
        return self._reaches(self._mean - _running(mean), self._variance - _running(variance))


def _first_two_moments(chances: Array, weights: Array) -> tuple[Array, Array]:
    parts = chances * weights
    return FLOATS.total(parts), FLOATS.total(parts * weights)


def _rises(slopes: Terms, taken: Array) -> tuple[Array, Array]:
    """What the cause adds to the means and the variances of some rows, as rows x strengths."""
    in_mean, linear, quadratic = (slope[:, None] for slope in slopes)
    return taken * in_mean, taken * (linear + taken * quadratic)


def _running(lines: Array) -> Array:
    return np.vstack([np.zeros(lines.shape[1]), lines.cumsum(axis=0)])
