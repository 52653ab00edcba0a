"""A diagram and the causes of its labels, read together in one order.

A cause is read just before the first node that needs it, and stays **open** until the last. A count follows each joint
state of the open causes beside each node of the diagram, so the order decides its cost.
"""

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from psi_exact.base.arrays import LOGS, Array, log, log_sum
from psi_exact.base.budget import Budget, Work, require_memory
from psi_exact.networks.causes.nodes import Node, Nodes
from psi_exact.networks.rules.diagram import Diagram
from psi_exact.networks.rules.reordering import in_order

BYTES_PER_EDGE = 40  # of the widest step, while it is counted
WORTH_REORDERING = 2  # times fewer joint states, since another order may widen the diagram


@dataclass(frozen=True, eq=False)
class Step:
    """Reads the cause `name`, or else the next `layer` of the diagram.

    In each joint state of the open causes, its parents have one of `settings`. `moves` is the next joint state, as
    branches x joint states; a label's one line serves for all its branches.
    """

    name: Hashable
    layer: int | None
    n_settings: int
    settings: Array
    moves: Array


def arranged(diagram: Diagram, nodes: Nodes, n_values: int, budget: Budget) -> Diagram:
    """With a layer for each of the labels of `nodes`, and those that share a cause together if that saves work."""
    own, residuals = diagram.rows.tolist(), diagram.rows[diagram.rows < 0].tolist()
    own += sorted(nodes.labels.keys() - set(own))
    lineages = {row: nodes.lineage(nodes.labels[row].parents) for row in own if row >= 0}
    uses = Counter(name for lineage in lineages.values() for name in lineage)
    rank = {name: k for k, (name, _) in enumerate(uses.most_common())}
    together = [*sorted(lineages, key=lambda row: sorted(rank[name] for name in lineages[row])), *residuals]
    apart_costs, together_costs = (sum(_joint_states(rows, nodes)) for rows in (own, together))
    return in_order(diagram, together if WORTH_REORDERING * together_costs < apart_costs else own, n_values, budget)


def _readings(rows: Sequence[int], nodes: Nodes) -> Iterator[tuple[Hashable, int | None, Node | None, list[Hashable]]]:
    """Each cause by name and each layer by number, with its node, and the causes that are open after it."""
    order: list[tuple[Hashable, int | None, Node | None]] = []
    needed = set(nodes.lineage([parent for label in nodes.labels.values() for parent in label.parents]))
    # The others are there to take evidence, and are read as soon as their parents are.
    waiting = [name for name in nodes.causes if name not in needed]
    read: set[Hashable] = set()

    def add_causes(names: Sequence[Hashable]) -> None:
        for name in nodes.lineage(names, but=read):
            read.add(name)
            order.append((name, None, nodes.causes[name]))

    for layer, row in enumerate(rows):
        label = nodes.labels.get(row)
        add_causes(label.parents if label else ())
        add_causes([name for name in waiting if not read.isdisjoint(nodes.causes[name].parents)])
        order.append((None, layer, label))
    add_causes(waiting)
    last_use = {parent: k for k, (_, _, node) in enumerate(order) if node for parent in node.parents}
    is_open: list[Hashable] = []
    for k, (name, layer_read, node) in enumerate(order):
        opened = [name] if layer_read is None else []
        is_open = [cause for cause in (*is_open, *opened) if last_use.get(cause, k) > k]
        yield name, layer_read, node, is_open


def _joint_states(rows: Sequence[int], nodes: Nodes) -> list[int]:
    """After each step."""
    return [math.prod(len(nodes.causes[name].states) for name in is_open) for *_, is_open in _readings(rows, nodes)]


def steps_for(rows: Sequence[int], nodes: Nodes, budget: Budget) -> list[Step]:
    """For a diagram that reads these `rows`. One that is no label of `nodes`, such as a coin, has no parents."""
    n_states = min(sum(_joint_states(rows, nodes)), 1e300)
    budget.require(Work.DIAGRAM_NODES, n_states)
    steps: list[Step] = []
    states: dict[Hashable, Array] = {}  # each open cause's, in each joint state
    count = 1

    def numbered(names: Sequence[Hashable], shape: tuple[int, ...]) -> Array:
        numbers = np.zeros(shape, dtype=np.intp)
        for name in names:
            numbers = numbers * len(nodes.causes[name].states) + states[name]
        return numbers

    for name, layer, node, is_open in _readings(rows, nodes):
        settings, n_branches = numbered(node.parents if node else (), (count,)), 1
        if layer is None:
            n_branches = len(nodes.causes[name].states)
            budget.require(Work.DIAGRAM_NODES, n_branches * count / 2)
            states[name] = np.arange(n_branches)[:, None]
        moves = numbered(is_open, (n_branches, count))
        steps.append(Step(name, layer, len(node.table) if node else 1, settings, moves))
        count = math.prod(len(nodes.causes[cause].states) for cause in is_open)
        states, rest = {}, np.arange(count)
        for cause in reversed(is_open):
            rest, states[cause] = np.divmod(rest, len(nodes.causes[cause].states))
    return steps


def step_layers(diagram: Diagram, steps: Sequence[Step]) -> list[Array]:
    """Each step's layer. A cause's has one line, which leaves the diagram's node as it is."""
    layers = [np.arange(2)[None]]
    for step in reversed(steps):
        layers.append(np.arange(layers[-1].shape[1])[None] if step.layer is None else diagram.layers[step.layer])
    return layers[:0:-1]


def step_edges(diagram: Diagram, steps: Sequence[Step]) -> list[int]:
    """The edges that a count follows in each step."""
    pairs = zip(steps, step_layers(diagram, steps), strict=True)
    return [step.moves.size * layer.size for step, layer in pairs]


class StepCounter:
    """Counts a diagram under its labels' causes, in NumPy and in log space.

    `tables` has each step's chances, as settings x branches. Further branches, such as a twin's, have none.
    """

    def __init__(self, diagram: Diagram, steps: Sequence[Step], budget: Budget) -> None:
        edges = step_edges(diagram, steps)
        budget.require(Work.PAIRS, sum(edges))
        require_memory(8 * sum(edges) + BYTES_PER_EDGE * max(edges))
        self._steps, self._layers = steps, step_layers(diagram, steps)

    def total(self, tables: Sequence[Array], outcome: int) -> float:
        """The logarithm of P(outcome)."""
        return float(self._backward(tables, outcome)[0][0, 0])

    def forced(self, tables: Sequence[Array], outcome: int) -> tuple[float, list[Array]]:
        """The same; and for each step, of P(setting, outcome with it forced down a branch): branches x settings."""
        first, *below = self._backward(tables, outcome)
        above, forced = np.zeros((1, 1)), []
        for step, layer, table, onward in zip(self._steps, self._layers, tables, below, strict=True):
            targets = _targets(step, layer, onward)
            forced.append(LOGS.zeros((len(targets), step.n_settings)))
            by_state = log_sum((above + onward.take(targets)).transpose(2, 0, 1))
            np.logaddexp.at(forced[-1].T, step.settings, by_state.T)
            arriving, above = log(table)[step.settings].T[..., None] + above, LOGS.zeros(onward.shape)
            np.logaddexp.at(above.ravel(), targets[: len(arriving)].ravel(), arriving.ravel())
        return float(first[0, 0]), forced

    def _backward(self, tables: Sequence[Array], outcome: int) -> list[Array]:
        """Joint states x nodes, before each step and after the last."""
        below = [log(np.eye(2)[[outcome]])]
        for step, layer, table in zip(self._steps[::-1], self._layers[::-1], tables[::-1], strict=True):
            onward = below[-1].take(_targets(step, layer[: table.shape[1]], below[-1]))
            below.append(log_sum(log(table)[step.settings].T[..., None] + onward))
        return below[::-1]


def _targets(step: Step, layer: Array, onward: Array) -> Array:
    """Branches x joint states x nodes of cells in `onward`."""
    return np.asarray(step.moves[:, :, None] * onward.shape[1] + layer[:, None])
