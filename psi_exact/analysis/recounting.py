"""`engine="sdd"` on a gray box that is too large for one circuit: PySDD counts its compact network."""

from dataclasses import replace
from typing import Any

from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget
from psi_exact.base.errors import Option, TooLargeError
from psi_exact.engines.sdd.compact import CompactCircuit
from psi_exact.networks.compact import can_be_compact, compact
from psi_exact.networks.network import Network
from psi_exact.networks.plans import MOST_EDGES_FOR_SDD
from psi_exact.networks.scores import SCORE_NAMES, Scores, best_first

NAMED = 10  # labels, as many as `top` lists unless it is told otherwise
LEAST_LOG = -500  # of `p_fixed`, which the circuit counts in plain floats


def needs_compacting(network: Network, engine: str) -> bool:
    if engine != "sdd" or not can_be_compact(network):
        return False
    return len(network.classes) * network.rule.simplified().most_nodes() > MOST_EDGES_FOR_SDD


def recounted(network: Network, lifted: Scores, budget: float | None) -> Scores:
    """With `p_fixed` and the first labels' scores from PySDD. The `lifted` scores pick those, and give the rest."""
    rows = best_first(lifted.log_blame, NAMED)
    if not len(rows):
        return lifted
    if lifted.log_p_fixed < LEAST_LOG:
        raise TooLargeError("p_fixed is too small for a compact circuit's floats. Use ", Option("engine", "auto"), ".")
    scores = CompactCircuit(compact(network, rows, rows.tolist(), Budget.of(budget)), Budget.of(budget)).score()

    def with_named(of_all: Array, of_named: Array) -> Array:
        merged = of_all.copy()
        merged[rows] = of_named
        return merged

    columns: dict[str, Any] = {
        name: with_named(getattr(lifted, name), getattr(scores, name)) for name in (*SCORE_NAMES, "log_blame")
    }
    return replace(lifted, **columns, log_p_fixed=scores.log_p_fixed, engine="sdd")
