"""The part of a user's pgmpy network that lies above its labels."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import networkx as nx
import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, UnsupportedError, some
from psi_exact.networks.causes.laws import summing_to_one
from psi_exact.networks.causes.nodes import Cause, Node
from psi_exact.networks.from_pgmpy import require_cpd, require_no_cycle


def read_causes(network: Any, cpds: Mapping[Any, Any], labels: Sequence[Any], fixed: Any) -> dict[Hashable, Cause]:
    """The labels' ancestors, each after its parents, and what else is joined to those but lies below no label.

    The latter, such as an annotator's score in a test, are there to take evidence.
    """
    graph = nx.DiGraph(network.edges)
    graph.add_nodes_from(network)
    require_no_cycle(graph)
    below = {node for layer in nx.bfs_layers(graph, labels) for node in layer}
    for label in labels:
        if caused := [parent for parent in graph.predecessors(label) if parent in below]:
            raise UnsupportedError(
                f"Label {label!r} depends on another label, through its parent {caused[0]!r}. Labels may share "
                "parents, but an intervention on one must leave the others as they are."
            )
    above = graph.subgraph(node for node in graph if node not in below)
    parents = list({parent: None for label in labels for parent in graph.predecessors(label)})
    joined = {node for layer in nx.bfs_layers(above.to_undirected(), parents) for node in layer}
    behind = nx.ancestors(graph.subgraph(graph.nodes - set(labels)), fixed) | {fixed}
    if direct := [node for node in graph if node in joined and node in behind]:
        raise UnsupportedError(
            f"Node {direct[0]!r} is joined to the labels' parents, and also reaches {fixed!r} through no label. "
            "A cause of labels may act only through them."
        )
    causes: dict[Hashable, Cause] = {}
    for name in (node for node in nx.topological_sort(graph) if node in joined):
        node = read_node(network, cpds, name)
        causes[name] = Cause(node.parents, node.table, list(cpds[name].state_names[name]))
    return causes


def read_node(network: Any, cpds: Mapping[Any, Any], name: Any) -> Node:
    """Read one node's table. Its lines follow the order in which each parent's own table lists its states."""
    require_cpd(network, cpds, name)
    cpd = cpds[name]
    values: Array = np.asarray(cpd.values, dtype=float)
    for axis, parent in enumerate(cpd.variables[1:], start=1):
        require_cpd(network, cpds, parent)
        values = values.take(_places(cpd, parent, list(cpds[parent].state_names[parent])), axis=axis)
    table = summing_to_one(values.reshape(len(values), -1).T, 1, f"The chances in each column of the table of {name!r}")
    return Node(tuple(cpd.variables[1:]), table)


def _places(cpd: Any, parent: Any, states: list[Any]) -> list[int]:
    """Where `cpd` has each of the parent's `states`. One that gives them no names takes them in order."""
    own = list(cpd.state_names[parent])
    if len(own) == len(states) and set(own) == set(states):
        return [own.index(state) for state in states]
    if own == list(range(len(states))):
        return own
    raise InputError(
        f"The table of {cpd.variable!r} gives {parent!r} the states {some(own)}, but it has {some(states)}."
    )
