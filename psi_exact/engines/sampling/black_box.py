"""An event that is known only by calling it."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.networks.rules.events import Event

CELLS_PER_CALL = 2**22  # of worlds, handed over at once


class BlackBoxEvent(Event):
    """A function that is dear to call, such as a refit. No world is given to it twice."""

    def __init__(self, fixed: Callable[[Array], Array], rows: Array, n_rows: int, most_calls: float) -> None:
        self.rows, self._fixed, self._n_rows, self._most_calls = rows, fixed, n_rows, most_calls
        self.is_dear = most_calls < math.inf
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

    def affordable(self, worlds: Array, further: int = 0) -> Iterator[Array]:
        while len(worlds):
            at_worst = np.cumsum(1 + further + np.count_nonzero(worlds, axis=1))
            fitting = int(np.searchsorted(at_worst, self._most_calls - len(self._known), side="right"))
            if not fitting:
                return
            yield worlds[:fitting]
            worlds = worlds[fitting:]

    def _parts(self, positions: Array) -> Iterator[Array]:
        step = max(CELLS_PER_CALL // self._n_rows, 1)
        return (positions[start : start + step] for start in range(0, len(positions), step))
