"""A pgmpy Bayesian network's deterministic nodes below the labels, read as a diagram."""

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import Any

import networkx as nx
import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget, Work
from psi_exact.base.errors import InputError, UnsupportedError
from psi_exact.networks.rules.diagram import Diagram, drained, merge_equal, reduced
from psi_exact.networks.rules.residual import Residual
from psi_exact.networks.to_pgmpy import DeterministicCPD


def read_diagram(
    network: Any,
    labels: Mapping[Any, tuple[int, Array]],
    residuals: Mapping[Any, Residual],
    fixed: Hashable,
    fixed_state: int,
    budget: Budget,
) -> Diagram:
    """The event that node `fixed` is in its state number `fixed_state`.

    `labels` gives each label its row, and its state number for each value. Labels count as roots here, whatever
    parents they have, and so do `residuals`. The roots are read one at a time; a diagram node is one joint state of the
    nodes that are still needed.
    """
    cpds = {cpd.variable: cpd for cpd in network.cpds}
    roots = dict(labels)
    for row, (name, residual) in enumerate(residuals.items(), start=-len(residuals)):
        roots[name] = row, np.arange(len(residual.offsets))
    order = _evaluation_order(network, cpds, roots, fixed)
    uses = Counter(parent for node in order if node not in roots for parent in cpds[node].variables[1:])
    uses[fixed] += 1
    live: dict[Hashable, Array] = {}
    rows: list[int] = []
    layers: list[Array] = []
    shape, total = (1, 1), 0

    def close_layer() -> int:
        """Merge equal joint states into the nodes of the next layer, and count them."""
        states = np.array([s if np.shape(s) == shape else np.broadcast_to(s, shape) for s in live.values()])
        if len(states) == 1:  # along a chain, the one node's states will do
            joint, places = np.arange(states.max() + 1)[None], states
        else:
            joint, places = merge_equal(states.reshape(len(states), -1))
        live.update(zip(list(live), joint, strict=True))
        layers.append(places.reshape(shape))
        return int(joint.shape[1])

    for node in order:
        if node in roots:
            row, states = roots[node]
            shape = (len(states), close_layer() if rows else 1)
            total += shape[0] * shape[1] * max(len(live), 1)
            budget.require(Work.TALLIES, total / 2)
            rows.append(row)
            live[node] = states[:, None]
            continue
        parents = cpds[node].variables[1:]
        live[node] = _index_table(cpds[node])[tuple(live[parent] for parent in parents)]
        uses.subtract(parents)
        for parent in parents:
            if not uses[parent]:
                del live[parent]
    if rows:
        close_layer()
    outcomes = np.atleast_1d(live[fixed] == fixed_state)
    return reduced(
        np.array(rows, dtype=np.intp), drained(layers), outcomes, tuple(residuals.values())
    ).without_idle_rows()


def _evaluation_order(
    network: Any, cpds: Mapping[Hashable, Any], roots: Mapping[Hashable, Any], fixed: Hashable
) -> list[Hashable]:
    """`fixed` and its ancestors, each of `roots` as late as can be and each other node as early."""
    above = {node for root in roots for node in network.predecessors(root)}
    needed = nx.ancestors(nx.restricted_view(network, above, []), fixed) | {fixed}
    graph = nx.DiGraph()
    for node in (node for node in network if node in needed):
        require_cpd(network, cpds, node)
        graph.add_node(node)
        graph.add_edges_from((parent, node) for parent in cpds[node].variables[1:] if node not in roots)
    require_no_cycle(graph)
    depth = {node: k for k, nodes in enumerate(nx.topological_generations(graph)) for node in nodes}
    # Going into the deepest parent first follows a chain to its start before any root is opened.
    walk = nx.dfs_postorder_nodes(
        graph.reverse(copy=False), fixed, sort_neighbors=lambda nodes: sorted(nodes, key=lambda n: -depth[n])
    )
    turn = {node: k for k, node in enumerate(walk)}
    return list(nx.lexicographical_topological_sort(graph, key=lambda n: turn[n] + len(turn) * (n in roots)))


def require_cpd(network: Any, cpds: Mapping[Hashable, Any], node: Hashable) -> None:
    if node not in cpds or set(cpds[node].variables[1:]) != set(network.predecessors(node)):
        raise InputError(f"Node {node!r} has no CPD that matches its parents.")


def require_no_cycle(graph: Any) -> None:
    if not nx.is_directed_acyclic_graph(graph):
        raise InputError("The network has a cycle.")


def _index_table(cpd: Any) -> Array:
    """The node's state for each combination of its parents' states."""
    if isinstance(cpd, DeterministicCPD) and cpd.table is not None:
        return cpd.table
    values = np.asarray(cpd.values)
    if not (np.isin(values, (0, 1)).all() and (values.sum(axis=0) == 1).all()):
        raise UnsupportedError(
            f"Node {cpd.variable!r} has parents and is not deterministic. A noisy table does not say what "
            "the node would have been under other labels: give its noise a root of its own."
        )
    return np.asarray(values.argmax(axis=0))
