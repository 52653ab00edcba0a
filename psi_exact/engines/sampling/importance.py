"""Importance sampling in which every world serves every row.

Only the other rows' labels are taken from the world: the row's own label is tried at each value and weighted by
its prior, so a row that is seldom wrong gets as many worlds as any other.
"""

from dataclasses import dataclass

import numpy as np

from psi_exact.base.arrays import TINY, UNDERFLOW, Array, log
from psi_exact.engines.sampling.estimates import Estimate, Sample, interval
from psi_exact.engines.sampling.proposals import proposal
from psi_exact.networks.events import Event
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
        self._sums = np.logaddexp(self._sums, sums)
        self._accepted += (bottom.values > 0).sum(axis=0)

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


def by_importance(event: Event, prior: Array, samples: int, rng: np.random.Generator) -> Sample:
    n_values, n_rows = prior.shape
    tilted, spent = proposal(event, prior, samples, rng)
    p_wrong = prior[1:].sum(axis=0)
    shares = prior[1:] / np.where(p_wrong > 0, p_wrong, 1)
    ratios, p_fixed = {name: _Ratio(n_rows) for name in SCORE_NAMES}, _Ratio(1)
    log_causes = np.full((n_values - 1, n_rows), -np.inf)
    n_fixed = 0
    for size in batch_sizes(samples - spent, n_rows):
        untilted = int(rng.binomial(size, FROM_PRIOR))
        worlds = np.vstack([draw(prior, untilted, rng), draw(tilted, size - untilted, rng)])
        own = log_ratios(tilted, prior, worlds)
        whole = own.sum(axis=1, keepdims=True)
        fixed = event.holds(worlds)[:, None]
        n_fixed += int(fixed.sum())
        plain, rare = _weights(whole, fixed)
        p_fixed.add(_Terms(rare.values * fixed, rare.log_unit), plain)

        kept = event.holds_if(worlds, 0, p_wrong > 0)
        changed = [event.holds_if(worlds, value, prior[value] > 0) for value in range(1, n_values)]
        kept_is_unfixed = ~kept
        fixes = sum(share * outcomes for share, outcomes in zip(shares, changed, strict=True))
        plain, rare = _weights(whole - own, (fixes > 0) | kept)
        fixed_if_changed = _Terms(rare.values * fixes, rare.log_unit)
        decides = _Terms(fixed_if_changed.values * kept_is_unfixed, rare.log_unit)
        fixed_either_way = _Terms(p_wrong * fixed_if_changed.values + prior[0] * kept * rare.values, rare.log_unit)
        ratios["ps"].add(decides, fixed_if_changed)
        ratios["pn"].add(decides, _Terms(plain.values * kept_is_unfixed, 0.0))
        ratios["pns"].add(decides, plain)
        ratios["posterior"].add(_Terms(fixed_if_changed.values, rare.log_unit + log(p_wrong)), fixed_either_way)
        ratios["blame"].add(_Terms(decides.values, rare.log_unit + log(p_wrong)), fixed_either_way)
        if n_values > 2:
            by_value = [np.einsum("wr,wr->r", rare.values, outcomes & kept_is_unfixed) for outcomes in changed]
            log_causes = np.logaddexp(log_causes, log(shares * by_value) + rare.log_unit)
    # Only the worlds that a label decides move its posterior, and a sample may hold too few to show their spread.
    unseen = {"posterior": UNSEEN_WORLDS * p_wrong * prior[0]}
    estimates = {name: ratio.estimate(unseen.get(name, 0.0)) for name, ratio in ratios.items()}
    return Sample(estimates, p_fixed.estimate(), float(p_fixed.log_value[0]), log_causes, samples, n_fixed)


def _weights(tilts: Array, counted: Array) -> tuple[_Terms, _Terms]:
    """The prior over the mixture that was drawn from; then the same in a unit that suits the `counted` cells."""

    def in_unit(shift: Array | float) -> _Terms:
        odds = np.exp(np.clip(tilts - shift, *LOG_ODDS_RANGE))
        return _Terms(1 / (FROM_PRIOR * np.exp(-shift) + (1 - FROM_PRIOR) * odds), -shift)

    plain = in_unit(0.0)
    if tilts.max(initial=0) < STEEP:
        return plain, plain
    return plain, in_unit(np.where(counted, tilts, tilts.max()).min(axis=0).clip(0))
