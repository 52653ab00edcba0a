"""A diagram as a pgmpy Bayesian network."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, TooLargeError
from psi_exact.networks.causes.nodes import Node, Nodes
from psi_exact.networks.rules.diagram import Diagram
from psi_exact.networks.rules.residual import residual_names

FIXED = "fixed"
MOST_DENSE_CELLS = 50_000_000  # 400 MB


class DeterministicCPD(TabularCPD):  # type: ignore[misc]
    """A CPD kept as the state that each combination of parent states leads to.

    Dense values are as large as the square of a layer, and name look-ups cost far more than the layer, so both
    are made only when pgmpy asks. Once dense, the values are the truth, since pgmpy may change them in place.
    """

    def __init__(self, variable: str, table: Array, states: Mapping[str, Sequence[Any]]) -> None:
        self.variable = variable
        self.variables = list(states)
        self.cardinality = np.array([len(names) for names in states.values()])
        self.variable_card = len(states[variable])
        self.table: Array | None = table
        self._states = states

    def __getattr__(self, name: str) -> Any:
        if name in ("state_names", "name_to_no", "no_to_name"):
            names = {node: list(states) for node, states in self._states.items()}
            self.store_state_names(self.variables, self.cardinality, names)
        elif name == "values" and self.table is not None:
            self.values, self.table = self._dense(self.table), None
        return object.__getattribute__(self, name)

    def _dense(self, table: Array) -> Array:
        cells = self.variable_card * table.size
        if cells > MOST_DENSE_CELLS:
            raise TooLargeError(
                f"pgmpy asked for the dense table of {self.variable}, which has {cells:,} cells; "
                f"{MOST_DENSE_CELLS:,} would fit. psi_exact.score needs no dense tables."
            )
        return np.equal.outer(np.arange(self.variable_card), table).astype(float)

    def is_valid_cpd(self) -> bool:
        return self.table is not None or bool(super().is_valid_cpd())

    def copy(self) -> Any:
        if self.table is None:
            return super().copy()
        return DeterministicCPD(self.variable, self.table, self._states)


class Graph:
    """A Bayesian network in the making. Each node is added after its parents."""

    def __init__(self) -> None:
        self._states: dict[Any, Sequence[Any]] = {}
        self._cpds: list[Any] = []

    def add(self, name: Hashable, node: Node, states: Sequence[Any]) -> None:
        self._states[name] = list(states)
        names = {variable: self._states[variable] for variable in (name, *node.parents)}
        sizes = [len(self._states[parent]) for parent in node.parents]
        self._cpds.append(TabularCPD(name, len(states), node.table.T, list(node.parents), sizes, names))

    def add_causes(self, nodes: Nodes) -> None:
        for name, cause in nodes.causes.items():
            self.add(name, cause, cause.states)

    def add_function(self, name: str, parents: list[str], table: Array, states: Sequence[Any]) -> None:
        """`table` has an axis for each parent, and holds the position of the state that follows."""
        self._states[name] = states
        self._cpds.append(DeterministicCPD(name, table, {node: self._states[node] for node in [name, *parents]}))

    def network(self) -> Any:
        if taken := [name for name, count in Counter(cpd.variable for cpd in self._cpds).items() if count > 1]:
            raise InputError(
                f"A cause of the labels is named {taken[0]!r}, as one of this network's own nodes is. Rename it."
            )
        # Edges in topological order, and CPDs assigned whole: pgmpy's own checks are quadratic on a chain.
        network = DiscreteBayesianNetwork()
        for cpd in self._cpds:
            network.add_edges_from([(parent, cpd.variable) for parent in cpd.variables[1:]])
            network.add_node(cpd.variable)
        network.cpds = self._cpds
        return network


def bayesian_network(diagram: Diagram, labels: Mapping[int, str], label_states: list[list[Any]], nodes: Nodes) -> Any:
    """Any causes, the labels, any residuals, a state node for each layer but the last, and `fixed`."""
    graph = Graph()
    graph.add_causes(nodes)
    for (row, name), states in zip(labels.items(), label_states, strict=True):
        graph.add(name, nodes.labels[row], states)
    residuals = residual_names(diagram.residuals)
    for row, name in residuals.items():
        graph.add(name, Node((), diagram.residuals[row].floats[None]), diagram.residuals[row].offsets.tolist())
    roots = {**labels, **residuals}
    if not diagram.layers:
        graph.add_function(FIXED, [], np.array(diagram.root), [False, True])
    previous: list[str] = []
    for k, (row, layer) in enumerate(zip(diagram.rows.tolist(), diagram.layers, strict=True), start=1):
        name = FIXED if k == len(diagram.layers) else f"state_{k}"
        outcomes = [False, True] if name == FIXED else range(diagram.layers[k].shape[1])
        graph.add_function(name, [roots[row], *previous], layer if previous else layer[:, 0], outcomes)
        previous = [name]
    return graph.network()
