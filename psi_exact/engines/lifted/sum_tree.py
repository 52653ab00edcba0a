"""The distribution of a sum by a tree of convolutions, for many laws at once and with groups as mixtures.

Going up, each part of the tree finds the distribution of its own sum. Going down, it is handed a **view**: for each sum
that it may add, the mean of a function h of the whole sum. Arrays are cause states x group states x sums.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.signal import fftconvolve

from psi_exact.base.arrays import Array

NEGLIGIBLE_END = 1e-17  # of a distribution that came of Fourier transforms; a thousand such stay within their round-off


@dataclass(frozen=True, eq=False)
class Sums:
    """The chance of each sum from `low` up with some label changed, and the chance of no change. The sums span 0."""

    low: int
    changed: Array
    unchanged: Array

    @property
    def high(self) -> int:
        return self.low + int(self.changed.shape[-1]) - 1

    def whole(self) -> Array:
        whole = self.changed.copy()
        whole[..., -self.low] += self.unchanged
        return whole

    def with_row(self, weights: list[int], chances: Array) -> "Sums":
        """`chances` has the row's values along its last axis. Value 0 weighs 0."""
        lowest, length = min(weights), self.changed.shape[-1]
        changed = np.zeros((*self.unchanged.shape, length + max(weights) - lowest))
        for value, weight in enumerate(weights):
            changed[..., weight - lowest :][..., :length] += chances[..., value, None] * self.changed
            if value:
                changed[..., weight - lowest - self.low] += chances[..., value] * self.unchanged
        return Sums(self.low + lowest, changed, self.unchanged * chances[..., 0])

    def tidied(self, trim: bool) -> "Sums":
        """Scaled to a total of 1, so that round-off does not add up over the rows; and without negligible ends."""
        mass = self.changed.sum(axis=-1, keepdims=True)
        total, changed, first = mass + self.unchanged[..., None], self.changed, 0
        if trim:
            ends = (abs(side.cumsum(axis=-1)) > NEGLIGIBLE_END * mass for side in (changed, changed[..., ::-1]))
            first, from_last = (int(matters.any(axis=(0, 1)).argmax()) for matters in ends)
            first = min(first, -self.low)
            changed = changed[..., first : changed.shape[-1] - min(from_last, self.high)]
        return Sums(self.low + first, changed / total, self.unchanged / total[..., 0])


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
        self._weights, self._chances, self._forced = weights.T.tolist(), chances, forced
        *_, sums = self._running()
        self.low, self.high, self.sums = sums.low, sums.high, sums.tidied(by_transform)

    def _running(self) -> Iterator[Sums]:
        laws = self._chances.shape[:2]
        sums = Sums(0, np.zeros((*laws, 1)), np.ones(laws))
        for row, weights in enumerate(self._weights):
            yield sums
            sums = sums.with_row(weights, self._chances[..., row])
        yield sums

    def hand_down(self, view: Array) -> None:
        *befores, _ = self._running()  # made again, since those of all rows would not fit in memory
        for row, weights in reversed(list(enumerate(self._weights))):
            before, chances = befores.pop(), self._chances[..., row, None]
            before.changed[..., -before.low] += before.unchanged
            views = [view[..., weight - min(weights) :][..., : before.changed.shape[-1]] for weight in weights]
            view = chances[..., 0, :] * views[0]
            for value, moved in enumerate(views):
                self._forced[..., value, row] = np.vecdot(before.changed, moved)
                if value:
                    view += chances[..., value, :] * moved


class Pair(Part):
    """Two independent parts. Without a transform it only adds, and so keeps the digits of tiny results."""

    def __init__(self, first: Part, second: Part, by_transform: bool) -> None:
        self._sides, self._by_transform = ((first, second), (second, first)), by_transform
        self.low = min(part.low + other.sums.low for part, other in self._sides)
        self.high = max(part.high + other.sums.high for part, other in self._sides)
        changed = self._convolved(first.sums.changed, second.sums.changed, "full")
        for part, other in self._sides:
            alone = other.sums.unchanged[..., None] * part.sums.changed
            changed[..., -other.sums.low :][..., : alone.shape[-1]] += alone
        unchanged = first.sums.unchanged * second.sums.unchanged
        self.sums = Sums(first.sums.low + second.sums.low, changed, unchanged).tidied(by_transform)

    def hand_down(self, view: Array) -> None:
        for part, other in self._sides:
            seen = view[..., part.low + other.sums.low - self.low : part.high + other.sums.high - self.low + 1]
            part.hand_down(self._convolved(seen, other.sums.whole()[..., ::-1], "valid"))

    def _convolved(self, first: Array, second: Array, mode: str) -> Array:
        laws = np.broadcast_shapes(first.shape[:2], second.shape[:2])
        first, second = (np.broadcast_to(side, (*laws, side.shape[-1])) for side in (first, second))
        if self._by_transform:
            return np.asarray(fftconvolve(first, second, mode, axes=-1))
        lines = [np.convolve(first[law], second[law], mode) for law in np.ndindex(laws)]  # type: ignore[call-overload]
        return np.reshape(lines, (*laws, -1))


class Mixture(Part):
    """A group, whose states have these `chances`. It keeps its `view` of the sums that its rows may add."""

    def __init__(self, rows: Part, chances: Array) -> None:
        self.rows, self.low, self.high = rows, rows.low, rows.high
        changed, unchanged = chances[..., None] * rows.sums.changed, chances * rows.sums.unchanged
        self.sums = Sums(rows.sums.low, changed.sum(axis=1, keepdims=True), unchanged.sum(axis=1, keepdims=True))

    def hand_down(self, view: Array) -> None:
        self.view = view[..., self.sums.low - self.low : self.sums.high - self.low + 1]
        self.rows.hand_down(view)


def joined(parts: Sequence[Part], by_transform: bool) -> Part:
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    return Pair(joined(parts[:half], by_transform), joined(parts[half:], by_transform), by_transform)
