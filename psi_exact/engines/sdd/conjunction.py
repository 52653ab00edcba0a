"""The conjunction of several diagrams, by PySDD's `apply`.

Each label has a variable for each value but 0. The first of them that is true picks the value, so every assignment
stands for a world.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget, Work
from psi_exact.engines.sdd.applying import STEPS_PER_CALL, Applier, applying
from psi_exact.networks.rules.diagram import Diagram, drained, reduced
from psi_exact.networks.worlds import count_worlds


def conjoined(diagrams: Sequence[Diagram], n_values: int, budget: Budget) -> Diagram:
    """The diagram that holds where all of `diagrams` do. They may read their labels in different orders.

    Either none has a residual, or all have the same one and read it first.
    """
    budget.require(Work.APPLY_STEPS, STEPS_PER_CALL * n_values * sum(diagram.size for diagram in diagrams))
    largest_first = sorted(diagrams, key=lambda diagram: -diagram.size)  # it keeps its own order
    rows = list(dict.fromkeys(row for diagram in largest_first for row in diagram.label_rows.tolist()))
    width, residuals = n_values - 1, diagrams[0].residuals
    variables = {row: range(1 + k * width, 1 + (k + 1) * width) for k, row in enumerate(rows)}
    most_steps = 2 * count_worlds(n_values, len(rows))

    def build(applier: Applier) -> tuple[list[Array], Array]:
        by_state = zip(*(_circuits(applier, diagram, variables) for diagram in diagrams), strict=True)
        roots = [reduce(lambda a, b: applier.conjoin(a, b, most_steps), circuits) for circuits in by_state]
        return _layers(applier, roots, list(variables.values()))

    layers, outcomes = applying(len(rows) * width, budget, build)
    read = np.array([-1, *rows] if residuals else rows, dtype=np.intp)
    return reduced(read, drained(layers if residuals else layers[1:]), outcomes, residuals).without_idle_rows()


def _circuits(applier: Applier, diagram: Diagram, variables: dict[int, range]) -> list[Any]:
    """One for each state of the residual, or else just one."""
    nodes = [applier.false, applier.true]
    for row, layer in zip(diagram.rows[::-1].tolist(), diagram.layers[::-1], strict=True):
        if row < 0:
            return [nodes[child] for child in layer[:, 0].tolist()]
        nodes = applier.layer(variables[row], layer, nodes)
    return [nodes[diagram.root]]


def _layers(applier: Applier, roots: list[Any], labels: list[range]) -> tuple[list[Array], Array]:
    """A layer that picks among `roots`, a layer for each label, and the outcome of each node after the last."""
    layer, nodes = _numbered([[root] for root in roots])
    layers = [layer]
    for variables in labels:
        changed = []
        for variable in variables:
            picked, rest = zip(*(applier.branches(node, variable) for node in nodes), strict=True)
            changed.append(picked)
            nodes = list(rest)
        layer, nodes = _numbered([nodes, *changed])
        layers.append(layer)
    return layers, np.array([bool(node.is_true()) for node in nodes])


def _numbered(branches: Sequence[Sequence[Any]]) -> tuple[Array, list[Any]]:
    """Each node's place among the distinct ones, and those."""
    nodes = [node for branch in branches for node in branch]
    _, firsts, places = np.unique([node.id for node in nodes], return_index=True, return_inverse=True)
    return places.reshape(len(branches), -1), [nodes[first] for first in firsts.tolist()]
