"""`fixed` in sampled worlds, and in their neighbours that differ in one label.

A batch of worlds is an array of values, with a column for each of `rows`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.networks.diagram import Diagram
from psi_exact.networks.threshold import Threshold

CELLS_PER_CALL = 2**22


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


class SumEvent(Event):
    """Changing a label moves the sum by one difference, so nothing is added up twice."""

    def __init__(self, rule: Threshold) -> None:
        self.rows, self.rule = rule.rows, rule

    def _gains(self, worlds: Array) -> Array:
        weights = self.rule.weights
        return np.asarray(worlds * weights[1]) if len(weights) == 2 else np.take_along_axis(weights, worlds, axis=0)

    def holds(self, worlds: Array) -> Array:
        return np.asarray(self._gains(worlds).sum(axis=1) >= self.rule.threshold, dtype=bool)

    def holds_after(self, worlds: Array, which: Array, columns: Array, value: int) -> Array:
        gains = self._gains(worlds)
        sums = gains.sum(axis=1)[which] - gains[which, columns] + self.rule.weights[value, columns]
        return np.asarray(sums >= self.rule.threshold, dtype=bool)

    def holds_if(self, worlds: Array, value: int, possible: Array) -> Array:
        gains = self._gains(worlds)
        spare = gains.sum(axis=1, keepdims=True) - self.rule.threshold
        return np.asarray(gains - self.rule.weights[value] <= spare, dtype=bool)


class DiagramEvent(Event):
    """A neighbour leaves its world's path at the changed label, and is followed from there."""

    def __init__(self, diagram: Diagram) -> None:
        self.rows = diagram.rows
        self._diagram = Diagram(np.arange(len(diagram.rows)), diagram.layers, diagram.root)

    def holds(self, worlds: Array) -> Array:
        return self._diagram.outcomes(worlds)

    def holds_after(self, worlds: Array, which: Array, columns: Array, value: int) -> Array:
        path, nodes = np.zeros(len(worlds), dtype=np.intp), np.zeros(len(which), dtype=np.intp)
        starts = np.searchsorted(columns, np.arange(len(self.rows) + 1))
        for k, layer in enumerate(self._diagram.layers):
            left, leaving = slice(starts[k]), slice(starts[k], starts[k + 1])
            offsets = worlds[:, k].astype(np.intp) * layer.shape[1]
            nodes[left] = layer.take(offsets[which[left]] + nodes[left])
            nodes[leaving] = layer[value, path[which[leaving]]]
            path = layer.take(offsets + path)
        return nodes.astype(bool)


class BlackBoxEvent(Event):
    """A function that is dear to call, such as a refit. No world is given to it twice."""

    def __init__(self, fixed: Callable[[Array], Array], rows: Array, n_rows: int, most_calls: float) -> None:
        self.rows, self._fixed, self._n_rows, self._most_calls = rows, fixed, n_rows, most_calls
        self._known: dict[bytes, bool] = {}

    def holds(self, worlds: Array) -> Array:
        # A world is known by its changed labels, which are few.
        keys = [np.flatnonzero(world).astype(np.int32).tobytes() + world[world != 0].tobytes() for world in worlds]
        new = {key: k for k, key in enumerate(keys) if key not in self._known}
        for part in self._parts(np.array(list(new.values()), dtype=np.intp)):
            whole = np.zeros((len(part), self._n_rows), dtype=np.intp)
            whole[:, self.rows] = worlds[part]
            self._known.update(zip((keys[k] for k in part), map(bool, self._fixed(whole)), strict=True))
        return np.array([self._known[key] for key in keys], dtype=bool)

    def holds_after(self, worlds: Array, which: Array, columns: Array, value: int) -> Array:
        outcomes = np.zeros(len(which), dtype=bool)
        for part in self._parts(np.arange(len(which))):
            neighbours = worlds[which[part]]
            neighbours[np.arange(len(part)), columns[part]] = value
            outcomes[part] = self.holds(neighbours)
        return outcomes

    def affordable(self, worlds: Array) -> Iterator[Array]:
        while len(worlds):
            at_worst = np.cumsum(1 + np.count_nonzero(worlds, axis=1))
            fitting = int(np.searchsorted(at_worst, self._most_calls - len(self._known), side="right"))
            if not fitting:
                return
            yield worlds[:fitting]
            worlds = worlds[fitting:]

    def _parts(self, positions: Array) -> Iterator[Array]:
        step = max(CELLS_PER_CALL // self._n_rows, 1)
        return (positions[start : start + step] for start in range(0, len(positions), step))
