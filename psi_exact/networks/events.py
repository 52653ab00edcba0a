"""`fixed` in sampled worlds, and in their neighbours that differ in one label.

A batch of worlds is an array of values, with a column for each of `rows`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.networks.passes import followed
from psi_exact.networks.tilting import tilt

EVEN_LABELS = 0.5  # in a world from a proposal, this many labels are drawn evenly from their possible values


class Event(ABC):
    rows: Array

    @abstractmethod
    def holds(self, worlds: Array) -> Array:
        """`fixed` in each world."""

    @abstractmethod
    def holds_after(self, worlds: Array, which: Array, columns: Array, value: int) -> Array:
        """`fixed` in world `which[k]` with its label `columns[k]` set to `value`. `columns` is sorted."""

    def holds_if(self, worlds: Array, value: int, possible: Array) -> Array:
        """The same for all worlds x columns. Columns outside the mask `possible` may hold anything."""
        outcomes = np.repeat(self.holds(worlds)[:, None], worlds.shape[1], axis=1)
        columns, which = np.nonzero(((worlds != value) & possible).T)
        outcomes[which, columns] = self.holds_after(worlds, which, columns, value)
        return outcomes

    def affordable(self, worlds: Array) -> Iterator[Array]:
        """The leading worlds, in parts, for as long as each can be decided with each changed label put back."""
        yield worlds

    def proposal(self, prior: Array) -> Array | None:
        """Chances for the columns under which a rare `fixed` is common, if they are known without sampling."""
        return None


def _evened(chances: Array, prior: Array, share: float) -> Array:
    """With that share of the draws taken evenly from the values that the prior allows."""
    possible = prior > 0
    return np.asarray((1 - share) * chances + share * possible / possible.sum(axis=0))


class SumEvent(Event):
    """Changing a label moves the sum by one difference, so nothing is added up twice."""

    def __init__(self, rows: Array, weights: Array, threshold: int) -> None:
        self.rows, self._weights, self._threshold = rows, weights, threshold

    def proposal(self, prior: Array) -> Array:
        """Exponential tilting, until the mean sum is just short of the threshold."""
        unit = int(abs(self._weights).max())
        tilted = tilt((self._weights / unit).astype(float), prior, (2 * self._threshold - 1) / (2 * unit))
        # A steep tilt draws the heaviest rows alone, though lighter ones may fix as often.
        return _evened(tilted.chances, prior, EVEN_LABELS / len(self.rows))

    def _gains(self, worlds: Array) -> Array:
        weights = self._weights
        return np.asarray(worlds * weights[1]) if len(weights) == 2 else np.take_along_axis(weights, worlds, axis=0)

    def holds(self, worlds: Array) -> Array:
        return np.asarray(self._gains(worlds).sum(axis=1) >= self._threshold, dtype=bool)

    def holds_after(self, worlds: Array, which: Array, columns: Array, value: int) -> Array:
        gains = self._gains(worlds)
        sums = gains.sum(axis=1)[which] - gains[which, columns] + self._weights[value, columns]
        return np.asarray(sums >= self._threshold, dtype=bool)

    def holds_if(self, worlds: Array, value: int, possible: Array) -> Array:
        gains = self._gains(worlds)
        spare = gains.sum(axis=1, keepdims=True) - self._threshold
        return np.asarray(gains - self._weights[value] <= spare, dtype=bool)


class DiagramEvent(Event):
    """A neighbour leaves its world's path at the changed label, and is followed from there."""

    def __init__(self, rows: Array, layers: Sequence[Array], root: int) -> None:
        self.rows, self._layers, self._root = rows, layers, root

    def holds(self, worlds: Array) -> Array:
        return followed(self._layers, self._root, worlds)

    def holds_after(self, worlds: Array, which: Array, columns: Array, value: int) -> Array:
        path, nodes = np.zeros(len(worlds), dtype=np.intp), np.zeros(len(which), dtype=np.intp)
        starts = np.searchsorted(columns, np.arange(len(self.rows) + 1))
        for k, layer in enumerate(self._layers):
            left, leaving = slice(starts[k]), slice(starts[k], starts[k + 1])
            offsets = worlds[:, k].astype(np.intp) * layer.shape[1]
            nodes[left] = layer.take(offsets[which[left]] + nodes[left])
            nodes[leaving] = layer[value, path[which[leaving]]]
            path = layer.take(offsets + path)
        return nodes.astype(bool)
