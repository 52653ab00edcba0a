"""The distribution of a sum by a tree of convolutions, for many laws at once and with groups as mixtures.

Going up, each part of the tree finds the distribution of its own sum. Going down, it is handed a **view**: for each sum
that it may add, the mean of a function h of the whole sum. Arrays are cause states x group states x sums.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from psi_exact.base.arrays import LARGEST_LOG, Array, log
from psi_exact.base.compiling import compiled
from psi_exact.networks.causes.laws import LEAST_FLOAT
from psi_exact.networks.sums import add_row, changed_sums

NEGLIGIBLE = 46.0  # exp(-46) is 1e-20, so the ends of a hundred thousand parts stay within round-off
RATES = np.outer([-1, 1], 0.5 ** np.arange(18))  # for Chernoff's bounds below and above; one is near the best


@dataclass(frozen=True, eq=False)
class Sums:
    """The chance of each sum from `low` up with some label changed, and the chance of no change. The sums span 0.

    `cumulants` are log E[exp(rate x sum)] for the `RATES`, or more.
    """

    low: int
    changed: Array
    unchanged: Array
    cumulants: Array

    @property
    def high(self) -> int:
        return self.low + int(self.changed.shape[-1]) - 1

    def whole(self) -> Array:
        whole = self.changed.copy()
        whole[..., -self.low] += self.unchanged
        return whole

    def tidied(self, trim: bool) -> "Sums":
        """Scaled to a total of 1, so that round-off does not add up over the rows; and without negligible ends."""
        mass = self.changed.sum(axis=-1, keepdims=True)
        total, low, high = mass + self.unchanged[..., None], self.low, self.high
        if trim:
            reach = (self.cumulants + NEGLIGIBLE - np.log(np.maximum(mass, LEAST_FLOAT))[..., None]) / abs(RATES)
            below, above = reach.min(axis=-1).max(axis=(0, 1)).clip(0, (-low, high))
            low, high = -int(below), int(above)
        changed = self.changed[..., low - self.low : high - self.low + 1]
        return Sums(low, changed / total, self.unchanged / total[..., 0], self.cumulants)


class Part(ABC):
    """Its view must reach from the sum `low` to `high`."""

    sums: Sums
    low: int
    high: int

    @abstractmethod
    def hand_down(self, view: Array) -> None: ...


class Rows(Part):
    """A few rows, multiplied in one by one. Their `forced` is filled with the mean of h with each at each value.

    `weights` is values x rows, and `chances` and `forced` end in those two axes.
    """

    def __init__(self, weights: Array, chances: Array, forced: Array, by_transform: bool) -> None:
        self._laws, self._forced = chances.shape[:2], forced
        self._weights, self._chances = weights.copy(), chances.reshape(-1, *weights.shape).copy()
        self.low, self.high = int(weights.min(axis=0).sum()), int(weights.max(axis=0).sum())
        changed = np.reshape([changed_sums(self._weights, law, 0.0)[1] for law in self._chances], (*self._laws, -1))
        exponents = weights[:, :, None] * RATES.ravel()
        factors = chances.swapaxes(2, 3)[..., None, :] @ np.exp(exponents.clip(-LARGEST_LOG, LARGEST_LOG)).swapaxes(
            0, 1
        )
        cumulants = np.where(exponents.max(axis=(0, 1)) < LARGEST_LOG, np.log(factors).sum(axis=(2, 3)), np.inf)
        sums = Sums(self.low, changed, chances[:, :, 0].prod(axis=-1), cumulants.reshape(*self._laws, *RATES.shape))
        self.sums = sums.tidied(by_transform)

    def hand_down(self, view: Array) -> None:
        views = np.broadcast_to(view, (*self._laws, view.shape[-1])).reshape(len(self._chances), -1).copy()
        self._forced[:] = _forced_means(self._weights, self._chances, views).reshape(self._forced.shape)


@compiled
def _forced_means(weights: Array, chances: Array, views: Array) -> Array:
    """A row's are a product of two arrays: the sums of the rows before it, and the view through those after it."""
    n_values, n_rows = weights.shape
    longest = views.shape[1] - (weights[:, -1].max() - weights[:, -1].min())
    forced, befores = np.empty(chances.shape), np.empty((n_rows, longest))
    lengths, spare = np.ones(n_rows, dtype=np.int64), np.empty(views.shape[1])
    for law in range(len(chances)):
        befores[0, 0] = 1
        for row in range(n_rows - 1):
            own = weights[:, row]
            lengths[row + 1] = lengths[row] + own.max() - own.min()
            add_row(befores[row + 1, : lengths[row + 1]], befores[row, : lengths[row]], own, chances[law, :, row])
        view, earlier = views[law], spare
        for row in range(n_rows - 1, -1, -1):
            earlier[: lengths[row]], before = 0, befores[row]
            for value in range(n_values):
                moved, chance, mean = view[weights[value, row] - weights[:, row].min() :], chances[law, value, row], 0.0
                for cell in range(lengths[row]):
                    mean += before[cell] * moved[cell]
                    earlier[cell] += chance * moved[cell]
                forced[law, value, row] = mean
            view, earlier = earlier, view
    return forced


class Pair(Part):
    """Two independent parts. Without a transform it only adds, and so keeps the digits of tiny results."""

    def __init__(self, first: Part, second: Part, by_transform: bool) -> None:
        self._sides, self._by_transform = ((first, second), (second, first)), by_transform
        self.low = min(part.low + other.sums.low for part, other in self._sides)
        self.high = max(part.high + other.sums.high for part, other in self._sides)
        ours, theirs = first.sums, second.sums
        changed = self._convolved(ours.changed, theirs.changed, "full")
        for own, other in ((ours, theirs), (theirs, ours)):
            changed[..., -other.low :][..., : own.changed.shape[-1]] += other.unchanged[..., None] * own.changed
        sums = Sums(
            ours.low + theirs.low, changed, ours.unchanged * theirs.unchanged, ours.cumulants + theirs.cumulants
        )
        self.sums = sums.tidied(by_transform)

    def hand_down(self, view: Array) -> None:
        for part, other in self._sides:
            seen = view[..., part.low + other.sums.low - self.low : part.high + other.sums.high - self.low + 1]
            part.hand_down(self._convolved(seen, other.sums.whole()[..., ::-1], "valid"))

    def _convolved(self, first: Array, second: Array, mode: Literal["full", "valid"]) -> Array:
        """As `np.convolve`, for each law. For "valid", `first` is the longer, and what wraps around is cut."""
        overhang = second.shape[-1] - 1
        if self._by_transform:
            start, stop = (0, first.shape[-1] + overhang) if mode == "full" else (overhang, first.shape[-1])
            size = next_fast_len(stop, real=True)
            return np.asarray(irfft(rfft(first, size) * rfft(second, size), size)[..., start:stop])
        laws = np.broadcast_shapes(first.shape[:2], second.shape[:2])
        first, second = (np.broadcast_to(side, (*laws, side.shape[-1])) for side in (first, second))
        return np.reshape([np.convolve(first[law], second[law], mode) for law in np.ndindex(laws)], (*laws, -1))


class Mixture(Part):
    """A group, whose states have these `chances`. It keeps its `view` of the sums that its rows may add.

    Handing that down to the rows is most of the work, and only their own scores need it.
    """

    def __init__(self, rows: Part, chances: Array, with_rows: bool) -> None:
        self._rows, self.low, self.high = rows if with_rows else None, rows.low, rows.high
        sums = rows.sums
        changed, unchanged = chances[..., None] * sums.changed, chances * sums.unchanged
        cumulants = np.where((chances > 0)[..., None, None], sums.cumulants, 0) + log(chances)[..., None, None]
        self.sums = Sums(
            sums.low,
            changed.sum(axis=1, keepdims=True),
            unchanged.sum(axis=1, keepdims=True),
            np.logaddexp.reduce(cumulants, axis=1, keepdims=True),
        )

    def hand_down(self, view: Array) -> None:
        self.view = view[..., self.sums.low - self.low : self.sums.high - self.low + 1]
        if self._rows:
            self._rows.hand_down(view)


def joined(parts: Sequence[Part], by_transform: bool) -> Part:
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    return Pair(joined(parts[:half], by_transform), joined(parts[half:], by_transform), by_transform)
