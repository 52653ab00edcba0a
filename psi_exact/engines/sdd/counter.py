"""Counting with PySDD. Only this folder imports it: a mistake in a call can end the interpreter."""

import os
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np
from pysdd.sdd import SddManager, Vtree

from psi_exact.base.arrays import SAFE_FROM_UNDERFLOW, Array, log
from psi_exact.base.budget import Budget, Work, require_memory
from psi_exact.base.errors import TooLargeError
from psi_exact.engines.sdd.files import Layout, vtree_text, write_sdd
from psi_exact.engines.sdd.stack import on_a_deep_stack
from psi_exact.networks.plans import BYTES_PER_ELEMENT
from psi_exact.networks.rules.diagram import Diagram

MOST_VARIABLES = 30_000  # freeing a manager recurses this deep, on whichever thread drops it

T = TypeVar("T")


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
        root = loaded(vtree_text(layout), lambda file: write_sdd(file, diagram, layout), layout.outcome, n_values)
        self.weigher = Weigher(root, layout.outcome)

    def count(self, prior: Array, outcome: int) -> tuple[float, Array]:
        weights, literals = self._weights(prior, outcome), self.layout.literals
        # Plain numbers are faster and keep more digits than logarithms, as long as they stay in range.
        total, forced = self.weigher.propagate(weights, literals, log_mode=False)
        rarest_world = np.where(prior > 0, prior, 1).min(axis=0).prod()
        smallest = forced.min(where=self._possible[outcome], initial=1 if self.layout.is_twin else total)
        if np.isfinite(forced).all() and max(rarest_world, smallest) > SAFE_FROM_UNDERFLOW:
            return float(log(np.array(total))), log(forced)
        return self.weigher.propagate(log(weights), literals, log_mode=True)

    def _weights(self, prior: Array, outcome: int) -> Array:
        layout, n = self.layout, self.layout.outcome
        weights = np.ones(2 * n + 1)
        weights[n + layout.literals[: layout.n_values]] = prior
        weights[n + layout.literals[layout.n_values :]] = 0
        weights[0 if outcome else -1] = 0
        return weights


class Weigher:
    """A finished circuit, to be counted under any weights."""

    def __init__(self, root: Any, n_variables: int) -> None:
        self._root, self._n_variables = root, n_variables
        # Making a counter costs as much as a count, so it is kept. One that is collected as part of a reference
        # cycle crashes: the finalizer holds it from outside any cycle, and lets it go first.
        self._counters: dict[bool, Any] = {}
        weakref.finalize(self, _release, self._counters, root)

    def propagate(self, weights: Array, literals: Array, *, log_mode: bool) -> tuple[float, Array]:
        """The count and its derivatives by `literals`, which are 0 for a literal of 0. `weights` are for -n to n."""

        def work() -> tuple[float, Array]:
            counters = self._counters
            if log_mode not in counters:
                counters[log_mode] = self._root.wmc(log_mode=log_mode)
            counters[log_mode].set_literal_weights_from_array(np.delete(weights, self._n_variables))
            total, asked = float(counters[log_mode].propagate()), literals != 0
            derivatives = np.full(literals.shape, -np.inf if log_mode else 0.0)
            derivatives[asked] = [counters[log_mode].literal_derivative(x) for x in literals[asked].tolist()]
            return total, derivatives

        return self._on_a_deep_stack(work)

    def saved(self) -> tuple[str, str]:
        """The circuit and its vtree, as the library writes them."""
        with tempfile.TemporaryDirectory(prefix="psi-exact-") as folder:
            sdd_path, vtree_path = Path(folder, "saved.sdd"), Path(folder, "saved.vtree")
            self._on_a_deep_stack(lambda: self._root.save(os.fsencode(sdd_path)))
            self._on_a_deep_stack(lambda: self._root.manager.vtree().save(os.fsencode(vtree_path)))
            return sdd_path.read_text(), vtree_path.read_text()

    def _on_a_deep_stack(self, work: Callable[[], T]) -> T:
        return on_a_deep_stack(work, self._n_variables, 0)


def _release(counters: dict[bool, Any], _root: Any) -> None:
    counters.clear()


def loaded(vtree: str, write: Callable[[BinaryIO], None], n_variables: int, n_values: int) -> Any:
    """The root of the circuit that `write` gives as an SDD file. Loading applies only to merge one label's primes."""
    with tempfile.TemporaryDirectory(prefix="psi-exact-") as folder:
        vtree_path, sdd_path = Path(folder, "circuit.vtree"), Path(folder, "circuit.sdd")
        vtree_path.write_text(vtree)
        with sdd_path.open("wb") as file:
            write(file)
        return on_a_deep_stack(lambda: _load(vtree_path, sdd_path), n_variables, n_values)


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
    require_memory(elements * BYTES_PER_ELEMENT)
