"""What scoring a network will take, worked out from its sizes alone."""

from dataclasses import dataclass

from psi_exact.base.arrays import Array
from psi_exact.base.errors import UnsupportedError, require_choice
from psi_exact.engines.lifted.tails import BYTES_PER_CELL, rarer_side, window_for
from psi_exact.engines.sdd.files import BYTES_PER_ELEMENT
from psi_exact.networks.diagram import Diagram
from psi_exact.networks.priors import in_doubt
from psi_exact.networks.threshold import Threshold

ENGINES = ("auto", "sdd", "lifted", "diagram", "sampling")
MOST_WORLDS_FOR_SDD = 2**10
MOST_EDGES_FOR_SDD = 6_000_000  # with its twin, about 4 GB
BYTES_PER_VALUE = 200  # of each row, in the lifted engine and in the scores
BYTES_PER_EDGE = 20
TWIN_SHARE = 3  # a twin circuit has been seen at 0 to 5 times the size of the first


@dataclass(frozen=True)
class Plan:
    """`size` counts `unit`s, and `memory` is the bytes expected on top of the network itself."""

    engine: str
    labels: int
    size: int
    unit: str
    memory: int

    def __str__(self) -> str:
        return f"{self.engine}: {self.labels:,} labels, {self.size:,} {self.unit}, about {self.memory / 1e6:,.0f} MB"


def chosen_engine(rule: Diagram | Threshold, n_values: int, engine: str) -> str:
    require_choice("engine", engine, ENGINES)
    if engine == "auto" and isinstance(rule, Diagram):
        return "diagram" if n_values * rule.size > MOST_EDGES_FOR_SDD else "sdd"
    if engine == "auto":
        return "lifted" if n_values ** min(len(rule.rows), 64) > MOST_WORLDS_FOR_SDD else "sdd"
    if engine == "lifted" and not isinstance(rule, Threshold):
        raise UnsupportedError(
            "The lifted engine needs one tally and a threshold, and this network is not of that form. Use "
            'engine="sdd", or encode with exact_for="gray-box".'
        )
    return engine


def plan(rule: Diagram | Threshold, chances: Array, engine: str) -> Plan:
    n_values = len(chances)
    engine, per_row = chosen_engine(rule, n_values, engine), BYTES_PER_VALUE * chances.size
    per_node = BYTES_PER_ELEMENT * (n_values + (n_values > 2)) if engine == "sdd" else BYTES_PER_EDGE * n_values
    if engine == "sampling":
        return Plan(engine, len(rule.rows), len(rule.rows), "labels drawn a world", per_row)
    if isinstance(rule, Diagram):
        twins = 0 if rule.is_ordered else TWIN_SHARE
        return Plan(engine, len(rule.rows), rule.size, "diagram nodes", per_row + (1 + twins) * per_node * rule.size)
    simple = (rule if engine != "lifted" else rule.restricted(in_doubt(chances)[rule.rows])).simplified()
    nodes = simple.most_nodes()
    if engine == "lifted" and len(simple.rows) and simple.weights.dtype != object:
        own = chances[:, simple.rows]
        weights, threshold, _ = rarer_side(simple.weights, own, simple.threshold)
        window = window_for(weights, own, threshold)
        if window and window.size < nodes:
            return Plan(engine, len(simple.rows), window.size, "array cells", per_row + BYTES_PER_CELL * window.size)
    memory = per_row + nodes * per_node
    return Plan(engine, len(simple.rows), nodes, "diagram nodes at most", memory)
