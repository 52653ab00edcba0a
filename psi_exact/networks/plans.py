"""What scoring a network will take, worked out from its sizes alone."""

import math
from dataclasses import dataclass

from psi_exact.base.errors import Option, UnsupportedError, require_choice
from psi_exact.networks.laws import SharedCause
from psi_exact.networks.rule import Rule
from psi_exact.networks.worlds import count_worlds

ENGINES = ("auto", "sdd", "lifted", "diagram", "sampling")
MOST_WORLDS_FOR_SDD = 2**10  # past this, the lifted engine is the quicker
MOST_EDGES_FOR_SDD = 6_000_000  # with its twin, about 4 GB

# Measured peaks.
BYTES_PER_VALUE = 200  # of each row, in the lifted engine and in the scores
BYTES_PER_CELL = 100  # of the lifted engine's arrays
BYTES_PER_ELEMENT = 190  # of a circuit, once PySDD has loaded it
BYTES_PER_EDGE = 20  # of a diagram that is counted in NumPy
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


def chosen_engine(rule: Rule, n_values: int, engine: str) -> str:
    require_choice("engine", engine, ENGINES)
    has_tally = rule.plain_threshold is not None
    if engine == "auto" and has_tally:
        states = math.prod(len(residual.offsets) for residual in rule.residuals)
        return "lifted" if states * count_worlds(n_values, len(rule.rows)) > MOST_WORLDS_FOR_SDD else "sdd"
    if engine == "auto":
        return "diagram" if n_values * rule.size > MOST_EDGES_FOR_SDD else "sdd"
    if engine == "lifted" and not has_tally:
        raise UnsupportedError(
            "The lifted engine needs one tally and a threshold, and this network is not of that form. Use ",
            Option("engine", "sdd"),
            ", or encode with ",
            Option("exact_for", "gray-box"),
            ".",
        )
    return engine


def plan(rule: Rule, law: SharedCause, engine: str) -> Plan:
    """The states of a shared cause are counted one after another, so the size is that of the largest count."""
    prior, n_values = law.prior, len(law.prior)
    engine, per_row = chosen_engine(rule, n_values, engine), BYTES_PER_VALUE * law.priors.size
    if engine == "sampling":
        return Plan(engine, len(rule.label_rows), len(rule.label_rows), "labels drawn a world", per_row)
    simple = rule.simplified(prior if engine == "lifted" else None)
    labels, nodes = len(simple.label_rows), simple.most_nodes()
    if engine == "lifted" and 0 < (cells := max(simple.array_cells(state) or 0 for state in law.priors)) < nodes:
        return Plan(engine, labels, cells, "array cells", per_row + BYTES_PER_CELL * cells)
    per_node = BYTES_PER_ELEMENT * (n_values + (n_values > 2)) if engine == "sdd" else BYTES_PER_EDGE * n_values
    copies = 1 if simple.is_ordered else 1 + TWIN_SHARE
    unit = "diagram nodes" if simple.plain_threshold is None else "diagram nodes at most"
    return Plan(engine, labels, nodes, unit, per_row + copies * per_node * nodes)
