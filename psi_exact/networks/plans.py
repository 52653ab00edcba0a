"""What scoring a network will take, worked out from its sizes alone."""

import math
from dataclasses import dataclass

import numpy as np

from psi_exact.base.errors import Option, UnsupportedError, require_choice
from psi_exact.networks.causes.laws import Law, SharedCause
from psi_exact.networks.rules.rule import Rule
from psi_exact.networks.worlds import count_worlds

ENGINES = ("auto", "sdd", "lifted", "diagram", "sampling")
MOST_WORLDS_FOR_SDD = 2**10  # past this, the lifted engine is the quicker
MOST_EDGES_FOR_SDD = 20_000  # which take it about a tenth of a second; NumPy is quicker, and more so beyond
MOST_EDGES_FOR_APPLY, MOST_LABELS_FOR_APPLY = 8_000, 100  # past either, NumPy is many times quicker

# Measured peaks.
BYTES_PER_VALUE = 200  # of each row, in the lifted engine and in the scores
BYTES_PER_CELL = 100  # of the lifted engine's arrays
BYTES_PER_SUM = 60  # of the whole range of a sum with groups, in each state of a shared cause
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


def chosen_engine(rule: Rule, law: Law, engine: str, *, has_parents: bool) -> str:
    require_choice("engine", engine, ENGINES)
    has_tally, n_values = rule.plain_threshold is not None, len(law.prior)
    if engine == "auto" and has_tally:
        states = math.prod(len(residual.offsets) for residual in rule.residuals)
        return "lifted" if states * count_worlds(n_values, len(rule.rows)) > MOST_WORLDS_FOR_SDD else "sdd"
    if engine == "auto" and has_parents:
        n_open, n_labels = law.most_open_states, len(rule.label_rows)
        edges = n_values * n_open * (rule.size + n_values * n_open * n_labels)  # of the diagram, and of the law
        return "diagram" if edges > MOST_EDGES_FOR_APPLY or n_labels > MOST_LABELS_FOR_APPLY else "sdd"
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


def plan(rule: Rule, law: Law, engine: str, *, has_parents: bool) -> Plan:
    """The states of a shared cause are counted one after another, so the size is that of the largest count."""
    prior, n_values = law.prior, len(law.prior)
    engine = chosen_engine(rule, law, engine, has_parents=has_parents)
    per_row = BYTES_PER_VALUE * law.n_states * law.most_open_states * prior.size
    if engine == "sampling":
        return Plan(engine, len(rule.label_rows), len(rule.label_rows), "labels drawn a world", per_row)
    simple = rule.simplified(prior if engine == "lifted" else None)
    labels, nodes = len(simple.label_rows), simple.most_nodes() * law.most_open_states
    if engine == "lifted" and has_parents and (threshold := simple.plain_threshold):
        sums = int(np.ptp(threshold.weights, axis=0).sum())
        return Plan(engine, labels, sums, "array cells", per_row + BYTES_PER_SUM * law.n_states * sums)
    if engine == "lifted" and isinstance(law, SharedCause):
        cells = max(simple.array_cells(state) or 0 for state in law.priors)
        if 0 < cells < nodes:
            return Plan(engine, labels, cells, "array cells", per_row + BYTES_PER_CELL * cells)
    per_node = BYTES_PER_ELEMENT * (n_values + (n_values > 2)) if engine == "sdd" else BYTES_PER_EDGE * n_values
    copies = 1 if simple.is_ordered else 1 + TWIN_SHARE
    unit = "diagram nodes" if simple.plain_threshold is None and not has_parents else "diagram nodes at most"
    return Plan(engine, labels, nodes, unit, per_row + copies * per_node * nodes)
