"""`fixed` in sampled worlds, and in their neighbours that differ in one label.

A batch of worlds is an array of values, with a column for each of `rows`. A negative row is a residual's coin, and
what is said of its neighbours means nothing.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.networks.rules.coins import picked_states, with_coins
from psi_exact.networks.rules.passes import followed
from psi_exact.networks.tilting import tilt

EVEN_LABELS = 0.5  # in a world from a proposal, this many labels are drawn evenly from their possible values


class Event(ABC):
    rows: Array
    coins: Array = np.zeros(0)
    is_dear = False  # whether deciding every neighbour of a world may be past the budget

    def column_prior(self, prior: Array) -> Array:
        return with_coins(prior, self.rows, self.coins)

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

    def affordable(self, worlds: Array, further: int = 0) -> Iterator[Array]:
        """The leading worlds, in parts, for as long as each can be decided with each changed label put back.

        Each also takes that many `further` decisions.
        """
        yield worlds

    def proposal(self, prior: Array) -> Array | None:
        """Chances for the columns under which a rare `fixed` is common, if they are known without sampling."""
        return None


def _evened(chances: Array, prior: Array, share: Array | float) -> Array:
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


class ResidualEvent(Event):
    """A sum that must reach the cut that the coins pick, unless no label is changed. The coins' columns come last."""

    def __init__(self, rows: Array, weights: Array, cuts: Array, fixed_as_observed: bool, coins: Array) -> None:
        self.rows, self.coins = np.append(rows, np.full(coins.shape[1], -1)), coins
        self._weights = np.hstack([weights, np.zeros(coins.shape, dtype=weights.dtype)])
        self._n_labels, self._cuts, self._fixed_as_observed = len(rows), cuts, fixed_as_observed

    def proposal(self, prior: Array) -> Array:
        """Half a change more in each world, and half a head, which brings the highest offsets."""
        counts = np.where(self.rows < 0, self.coins.shape[1], self._n_labels)
        return _evened(prior, prior, EVEN_LABELS / counts)

    def _read(self, worlds: Array) -> tuple[Array, Array, Array]:
        """Each label's gain; and as columns, each world's sum above its cut, and its number of changes."""
        gains, labels = np.take_along_axis(self._weights, worlds, axis=0), worlds[:, : self._n_labels]
        spare = gains.sum(axis=1) - self._cuts[picked_states(worlds[:, self._n_labels :])]
        return gains, spare[:, None], np.count_nonzero(labels, axis=1)[:, None]

    def holds(self, worlds: Array) -> Array:
        _, spare, changes = self._read(worlds)
        return np.asarray(np.where(changes > 0, spare >= 0, self._fixed_as_observed)[:, 0])

    def holds_after(self, worlds: Array, which: Array, columns: Array, value: int) -> Array:
        return np.asarray(self.holds_if(worlds, value, self.rows >= 0)[which, columns])

    def holds_if(self, worlds: Array, value: int, possible: Array) -> Array:
        gains, spare, changes = self._read(worlds)
        is_changed = changes - (worlds > 0) + value > 0
        return np.asarray(np.where(is_changed, gains - self._weights[value] <= spare, self._fixed_as_observed))


class DiagramEvent(Event):
    """A neighbour leaves its world's path at the changed label, and is followed from there."""

    def __init__(self, rows: Array, layers: Sequence[Array], root: int, coins: Array) -> None:
        self.rows, self._layers, self._root, self.coins = rows, layers, root, coins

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
