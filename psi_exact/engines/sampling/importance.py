"""Importance sampling in which every world serves every row.

Only the other rows' labels are taken from the world: the row's own label is tried at each value and weighted by
its prior, so a row that is seldom wrong gets as many worlds as any other.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from psi_exact.base.arrays import TINY, UNDERFLOW, Array, log
from psi_exact.base.errors import Option, UnsupportedError
from psi_exact.engines.sampling.estimates import Estimate, Sample, interval
from psi_exact.engines.sampling.proposals import proposal
from psi_exact.networks.causes.laws import Law, SharedCause
from psi_exact.networks.priors import changes_of
from psi_exact.networks.rules.events import Event
from psi_exact.networks.scores import SCORE_NAMES
from psi_exact.networks.worlds import batch_sizes, draw, log_ratios

FROM_PRIOR = 0.2  # this share of the worlds bounds every weight, and measures the side that is not rare
UNSEEN_WORLDS = 4  # a kind of world that is expected this often is missed in 2% of samples
ROUND_OFF = 1e-12  # a ratio this near 1 is 1
CANCELLED = 1e-10  # a variance this small against its terms is lost in their round-off
LEAST_VALUE = UNDERFLOW / CANCELLED  # keeps the number of trials finite at the least variance
LOG_ODDS_RANGE = (-300, 700)  # within it a weight's square is finite, and so are the odds
STEEP = 100  # log odds from which weights need a unit of their own, for their squares to keep their digits


@dataclass(frozen=True, eq=False)
class _Terms:
    """Worlds x rows of weighted outcomes, in units of exp(`log_unit`), which has an entry for each row."""

    values: Array
    log_unit: Array | float


class _Ratio:
    """The sums behind a ratio of two means, and its variance by the delta method. All are logarithms."""

    def __init__(self, n_rows: int) -> None:
        self._sums = np.full((5, n_rows), -np.inf)
        self._accepted = np.zeros(n_rows, dtype=np.int64)

    def add(self, top: _Terms, bottom: _Terms) -> None:
        sums = [log(side.values.sum(axis=0)) + side.log_unit for side in (top, bottom)]
        for a, b in ((top, top), (top, bottom), (bottom, bottom)):
            sums.append(log(np.einsum("wr,wr->r", a.values, b.values)) + a.log_unit + b.log_unit)
        self._sums = np.logaddexp(self._sums, np.broadcast_arrays(*sums))
        self._accepted += (bottom.values > 0).sum(axis=0) * (bottom.log_unit > -np.inf)

    @property
    def log_value(self) -> Array:
        return np.asarray(np.minimum(self._sums[0] - np.where(self._accepted > 0, self._sums[1], np.inf), 0))

    def estimate(self, unseen: Array | float = 0.0) -> Estimate:
        """`unseen` over the effective number of worlds is added to the standard error, in quadrature."""
        value = np.exp(np.where(self.log_value > -ROUND_OFF, 0.0, self.log_value))
        top, bottom = np.where(self._sums[:2] > -np.inf, self._sums[:2], 0.0)
        tops, both, bottoms = np.exp(self._sums[2:] - [2 * top, top + bottom, 2 * bottom])
        variance = tops - 2 * both + bottoms + (unseen * bottoms / np.maximum(value, TINY)) ** 2
        varies = (value > 0) & (value < 1)
        variance = np.where(varies, np.maximum(variance, CANCELLED * tops), np.inf)
        # Korn and Graubard: a binomial interval, for the number of trials that would give this variance.
        trials = np.where(
            varies, (1 - value) / variance / np.maximum(value, LEAST_VALUE), 1 / np.where(bottoms, bottoms, np.inf)
        )
        stderr = value * np.sqrt(np.where(varies, variance, 0))
        low, high = interval(value * trials, trials)
        return Estimate(value, stderr, self._accepted, np.minimum(low, value), high, np.full(len(value), np.nan))


def by_importance(event: Event, cause: Law, samples: int, rng: np.random.Generator) -> Sample:
    """Each state of a shared cause has a proposal of its own."""
    if not isinstance(cause, SharedCause):
        raise UnsupportedError(
            "Importance sampling takes one shared cause at most, and these labels have several. Use ",
            Option("method", "rejection"),
            ".",
        )
    sums = _Sums(event, cause)
    for state, whole_prior, count, log_weight in cause.given_causes(samples, rng, evenly=True):
        prior = event.column_prior(whole_prior)
        tilted, spent = proposal(event, prior, count, rng)
        log_weight += math.log(count / (count - spent))  # the pilots' worlds are not counted
        for size in batch_sizes(count - spent, prior.shape[1]):
            untilted = int(rng.binomial(size, FROM_PRIOR))
            worlds = np.vstack([draw(prior, untilted, rng), draw(tilted, size - untilted, rng)])
            sums.add(worlds, log_ratios(tilted, prior, worlds), prior, state, log_weight)
    return sums.sample(samples)


class _Sums:
    """What all the worlds so far add to each score."""

    def __init__(self, event: Event, cause: SharedCause) -> None:
        self._event, self._cause, self._prior = event, cause, event.column_prior(cause.prior)
        n_values, n_rows = self._prior.shape
        self._p_wrong, self._others = changes_of(self._prior)
        self._ratios, self._p_fixed = {name: _Ratio(n_rows) for name in SCORE_NAMES}, _Ratio(1)
        self._unmoved, self._states = _Ratio(cause.prior.shape[1]), _Ratio(len(cause.chances))
        self._log_causes, self._n_fixed = np.full((n_values - 1, n_rows), -np.inf), 0

    def add(self, worlds: Array, own: Array, prior: Array, state: int, log_weight: float) -> None:
        """`worlds` were drawn in `state`, which has this `prior` and weight. `own` is each label's log tilt."""
        event, ratios, (p_wrong, shares) = self._event, self._ratios, changes_of(prior)
        whole = own.sum(axis=1, keepdims=True)
        self._add_outcomes(event.holds(worlds)[:, None], whole, state, log_weight)

        kept = event.holds_if(worlds, 0, self._p_wrong > 0)
        changed = [event.holds_if(worlds, value, self._prior[value] > 0) for value in range(1, len(prior))]
        kept_is_unfixed = ~kept

        def mean(proportions: Array) -> Array:
            return np.asarray(sum(share * outcomes for share, outcomes in zip(proportions, changed, strict=True)))

        fixes = mean(shares)
        other_fixes = fixes if self._cause.is_independent else mean(self._others)
        plain, rare = _weights(whole - own, (other_fixes > 0) | kept)
        unit = rare.log_unit + log_weight
        wrong_and_fixed = _Terms(rare.values * fixes, unit + log(p_wrong))
        cause = _Terms(wrong_and_fixed.values * kept_is_unfixed, wrong_and_fixed.log_unit)
        decides = rare.values * other_fixes * kept_is_unfixed
        fixed = _Terms(p_wrong * wrong_and_fixed.values + prior[0] * kept * rare.values, unit)
        kept_and_unfixed = _Terms(plain.values * kept_is_unfixed, log_weight + log(prior[0]))
        ratios["ps"].add(cause, wrong_and_fixed)
        ratios["pn"].add(_Terms(decides, unit + log(prior[0])), kept_and_unfixed)
        ratios["pns"].add(_Terms(decides, unit), _Terms(plain.values, log_weight))
        ratios["posterior"].add(wrong_and_fixed, fixed)
        ratios["blame"].add(cause, fixed)
        if len(prior) > 2:
            by_value = [np.einsum("wr,wr->r", rare.values, outcomes & kept_is_unfixed) for outcomes in changed]
            self._log_causes = np.logaddexp(self._log_causes, log(shares * by_value) + cause.log_unit)

    def _add_outcomes(self, is_fixed: Array, tilts: Array, state: int, log_weight: float) -> None:
        self._n_fixed += int(is_fixed.sum())
        plain, rare = _weights(tilts, is_fixed)
        fixed = _Terms(rare.values * is_fixed, rare.log_unit + log_weight)
        self._p_fixed.add(fixed, _Terms(plain.values, log_weight))
        if not self._cause.is_independent:
            is_state = np.arange(len(self._cause.chances)) == state
            for ratio, share in ((self._states, is_state * 1.0), (self._unmoved, self._cause.priors[state, 1:].sum(0))):
                ratio.add(_Terms(fixed.values, fixed.log_unit + log(share)), fixed)

    def sample(self, samples: int) -> Sample:
        # Only the worlds that a label decides move its posterior, and a sample may hold too few to show their spread.
        unseen = {"posterior": UNSEEN_WORLDS * self._p_wrong * self._prior[0]}
        estimates = {name: ratio.estimate(unseen.get(name, 0.0)) for name, ratio in self._ratios.items()}
        p_fixed = self._p_fixed.estimate(), float(self._p_fixed.log_value[0])
        sample = Sample(estimates, *p_fixed, self._log_causes, samples, self._n_fixed)
        if self._cause.is_independent:
            return sample
        # A state that no fixed world was seen in could still move the rows that it doubts more or less.
        unmoved = self._unmoved.estimate(UNSEEN_WORLDS * np.ptp(self._cause.priors[:, 0], axis=0))
        return replace(sample, unmoved=unmoved, cause_given_fixed=self._states.estimate().value)


def _weights(tilts: Array, counted: Array) -> tuple[_Terms, _Terms]:
    """The prior over the mixture that was drawn from; then the same in a unit that suits the `counted` cells."""

    def in_unit(shift: Array | float) -> _Terms:
        odds = np.exp(np.clip(tilts - shift, *LOG_ODDS_RANGE))
        return _Terms(1 / (FROM_PRIOR * np.exp(-shift) + (1 - FROM_PRIOR) * odds), -shift)

    plain = in_unit(0.0)
    if tilts.max(initial=0) < STEEP:
        return plain, plain
    return plain, in_unit(np.where(counted, tilts, tilts.max()).min(axis=0).clip(0))
