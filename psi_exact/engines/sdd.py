"""Counting with PySDD. No other module imports it: a mistake in a call can end the interpreter."""

import os
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pysdd.sdd import SddManager, Vtree

from psi_exact.arrays import Array, log
from psi_exact.budget import Budget, Work
from psi_exact.diagram import Diagram
from psi_exact.engines.sdd_files import Layout, vtree_text, write_sdd
from psi_exact.errors import TooLargeError

MOST_VARIABLES = 30_000  # freeing a manager recurses this deep, on whichever thread drops it
BYTES_PER_ELEMENT = 150
SAFE_FROM_UNDERFLOW = 1e-250

T = TypeVar("T")
_ONE_AT_A_TIME = threading.Lock()  # the C library has global state, and so has threading.stack_size


class SddCounter:
    """A diagram loaded into PySDD."""

    def __init__(self, diagram: Diagram, n_values: int, budget: Budget) -> None:
        self.layout = layout = Layout.of(diagram, n_values)
        _require_room(diagram, layout, budget)
        self._possible = np.stack(
            [diagram.can_reach[k + 1][:, layer].any(axis=2) for k, layer in enumerate(diagram.layers)], axis=2
        )
        if layout.is_twin:
            self._possible[:, :n_values] = False
        with tempfile.TemporaryDirectory(prefix="psi-exact-") as folder:
            vtree_path, sdd_path = Path(folder, "circuit.vtree"), Path(folder, "circuit.sdd")
            vtree_path.write_text(vtree_text(layout))
            with sdd_path.open("wb") as file:
                write_sdd(file, diagram, layout)
            self.root = self._on_a_deep_stack(lambda: _load(vtree_path, sdd_path))

    def count(self, chances: Array, outcome: int) -> tuple[float, Array]:
        weights = self._weights(chances, outcome)
        # Plain numbers are faster and keep more digits than logarithms, as long as they stay in range.
        total, forced = self._on_a_deep_stack(lambda: self._propagate(weights, log_mode=False))
        rarest_world = np.where(chances > 0, chances, 1).min(axis=0).prod()
        smallest = forced.min(where=self._possible[outcome], initial=1 if self.layout.is_twin else total)
        if np.isfinite(forced).all() and max(rarest_world, smallest) > SAFE_FROM_UNDERFLOW:
            return float(log(np.array(total))), log(forced)
        return self._on_a_deep_stack(lambda: self._propagate(log(weights), log_mode=True))

    def saved(self) -> tuple[str, str]:
        """The circuit and its vtree, as the library writes them."""
        with tempfile.TemporaryDirectory(prefix="psi-exact-") as folder:
            sdd_path, vtree_path = Path(folder, "saved.sdd"), Path(folder, "saved.vtree")
            self._on_a_deep_stack(lambda: self.root.save(os.fsencode(sdd_path)))
            self._on_a_deep_stack(lambda: self.root.manager.vtree().save(os.fsencode(vtree_path)))
            return sdd_path.read_text(), vtree_path.read_text()

    def _weights(self, chances: Array, outcome: int) -> Array:
        """In PySDD's order: literals -n to -1, then 1 to n."""
        layout, n = self.layout, self.layout.outcome
        weights = np.ones(2 * n + 1)
        weights[n + layout.literals[: layout.n_values]] = chances
        weights[n + layout.literals[layout.n_values :]] = 0
        weights[0 if outcome else -1] = 0
        return np.delete(weights, n)

    def _propagate(self, weights: Array, log_mode: bool) -> tuple[float, Array]:
        counter = self.root.wmc(log_mode=log_mode)
        try:
            counter.set_literal_weights_from_array(weights)
            total = float(counter.propagate())
            literals = self.layout.literals
            forced = np.full(literals.shape, -np.inf if log_mode else 0.0)
            forced[literals != 0] = [counter.literal_derivative(x) for x in literals[literals != 0].tolist()]
            return total, forced
        finally:
            del counter  # collected through a traceback's reference cycle, it would crash

    def _on_a_deep_stack(self, work: Callable[[], T]) -> T:
        """The library recurses once per vtree level, and takes 49 KB a level to merge one label's primes."""
        megabytes = 16 + self.layout.n_values // 16 + self.layout.outcome // 2048
        with _ONE_AT_A_TIME, ThreadPoolExecutor(1) as pool:
            usual = threading.stack_size(megabytes * 2**20)
            try:
                running = pool.submit(work)
            finally:
                threading.stack_size(usual)
            return running.result()


def _load(vtree_path: Path, sdd_path: Path) -> Any:
    manager = SddManager.from_vtree(Vtree.from_file(os.fsencode(vtree_path)))
    return manager.read_sdd_file(os.fsencode(sdd_path))


def _require_room(diagram: Diagram, layout: Layout, budget: Budget) -> None:
    """Refuse before loading: out of memory, the library ends the process."""
    if layout.outcome > MOST_VARIABLES:
        raise TooLargeError(f"This needs {layout.outcome:,} SDD variables, and PySDD is safe with {MOST_VARIABLES:,}.")
    n_values, n_layers = layout.n_values, len(diagram.layers)
    elements = gaps = 0
    for k, layer in enumerate(diagram.layers):
        can_fail, can_fix = diagram.can_reach[k + 1]
        nodes = layer.shape[1] + 2 * int(can_fix[layer[n_values:]].sum())
        elements += 2 * nodes if n_values == 2 else (n_values + 1) * (nodes + 4 * n_values)
        if n_values == 2:
            # Counting walks past every variable between a decided branch and the outcome.
            decided = ~can_fail if layout.is_twin else ~(can_fail & can_fix)
            gaps += int(decided[layer].sum()) * (n_layers - k)
    budget.require(Work.SDD_ELEMENTS, elements)
    budget.require(Work.SDD_GAPS, gaps)
    if hasattr(os, "sysconf"):
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        if elements * BYTES_PER_ELEMENT > memory:
            raise TooLargeError(
                f"This circuit needs {elements * BYTES_PER_ELEMENT / 1e9:.0f} GB, "
                f"and the machine has {memory / 1e9:.0f} GB."
            )
