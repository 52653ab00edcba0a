"""A diagram under its labels' causes, compiled by PySDD's `apply`.

The vtree follows the steps. Each step has a **weighted** variable for each setting of its parents and each branch, of
which exactly one is true. Weighing that one by its chance gives the law, and its derivative forces the branch. A label
also has a variable for each branch but 0, which the diagram reads. The circuit is the conjunction of the diagram with
the law, and the last variable is the outcome.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from psi_exact.base.arrays import SAFE_FROM_UNDERFLOW, Array, log
from psi_exact.base.budget import Budget, Work
from psi_exact.engines.sdd.applying import STEPS_PER_CALL, Applier, applying
from psi_exact.engines.sdd.counter import Weigher
from psi_exact.networks.causes.steps import Step, step_layers
from psi_exact.networks.rules.diagram import Diagram

STEPS_PER_CHOICE = 3 * STEPS_PER_CALL


class AppliedCounter:
    """As `StepCounter`. `weighted` has each step's variables as settings x branches, and `read` its others."""

    def __init__(self, diagram: Diagram, steps: Sequence[Step], budget: Budget) -> None:
        layers, free = step_layers(diagram, steps), 1
        self.read: list[range] = []
        self.weighted: list[Array] = []
        for step, layer in zip(steps, layers, strict=True):
            n_branches, first = len(layer) * len(step.moves), free + len(layer) - 1
            self.read.append(range(free, first))
            self.weighted.append(first + np.arange(step.n_settings * n_branches).reshape(-1, n_branches))
            free = first + self.weighted[-1].size
        self.outcome = free
        choices, pairs = apply_sizes(diagram, steps)
        budget.require(Work.APPLY_STEPS, STEPS_PER_CHOICE * choices + pairs)

        def build(applier: Applier) -> Any:
            return applier.conjoin(self._diagram(applier, layers), self._law(applier, steps), pairs)

        self.weigher = Weigher(applying(self.outcome, budget, build), self.outcome)

    def _diagram(self, applier: Applier, layers: Sequence[Array]) -> Any:
        sides = applier.false, applier.true
        nodes = [applier.choice(self.outcome, *sides), applier.choice(self.outcome, *sides[::-1])]
        for variables, layer in zip(self.read[::-1], layers[::-1], strict=True):
            nodes = applier.layer(variables, layer, nodes)
        return nodes[0]

    def _law(self, applier: Applier, steps: Sequence[Step]) -> Any:
        nodes = [applier.true]  # for each joint state of the open causes
        for step, read, weighted in zip(steps[::-1], self.read[::-1], self.weighted[::-1], strict=True):
            moves = np.broadcast_to(step.moves, (weighted.shape[1], len(step.settings)))
            variables, below, nodes = range(read.start, int(weighted.max()) + 1), nodes, []
            for own, onward in zip(weighted[step.settings].tolist(), moves.T.tolist(), strict=True):
                branches = [{variable, *(read[k - 1 : k] if k else ())} for k, variable in enumerate(own)]
                nodes.append(_one_of(applier, variables, branches, [below[state] for state in onward]))
        return nodes[0]

    def weights(self, tables: Sequence[Array], outcome: int) -> Array:
        """For the literals -n to n."""
        weights, n = np.ones(2 * self.outcome + 1), self.outcome
        for variables, table in zip(self.weighted, tables, strict=True):
            weights[n + variables] = 0
            weights[n + variables[:, : table.shape[1]]] = table
        weights[0 if outcome else -1] = 0
        return weights

    def total(self, tables: Sequence[Array], outcome: int) -> float:
        return self._count(tables, outcome, np.zeros(0, dtype=int))[0]

    def forced(self, tables: Sequence[Array], outcome: int) -> tuple[float, list[Array]]:
        total, derivatives = self._count(tables, outcome, np.arange(self.outcome))
        return total, [derivatives[variables.T] for variables in self.weighted]

    def _count(self, tables: Sequence[Array], outcome: int, literals: Array) -> tuple[float, Array]:
        weights = self.weights(tables, outcome)
        # Plain numbers are faster and keep more digits than logarithms, as long as they stay in range.
        if np.prod([table.min(where=table > 0, initial=1) for table in tables]) > SAFE_FROM_UNDERFLOW:
            total, derivatives = self.weigher.propagate(weights, literals, log_mode=False)
            if np.isfinite(total) and np.isfinite(derivatives).all():
                return float(log(np.array(total))), log(derivatives)
        return self.weigher.propagate(log(weights), literals, log_mode=True)


def apply_sizes(diagram: Diagram, steps: Sequence[Step]) -> tuple[int, int]:
    """Bounds on the decisions in the diagram and the law, and on the pairs of nodes that their conjunction visits."""
    choices = pairs = 0
    for step, layer in zip(steps, step_layers(diagram, steps), strict=True):
        n_branches = len(layer) * len(step.moves)
        in_law = len(step.settings) * n_branches * (n_branches * step.n_settings + len(layer))
        choices, pairs = choices + layer.size + in_law, pairs + in_law * layer.shape[1]
    return choices, pairs


def _one_of(applier: Applier, variables: range, branches: list[set[int]], onward: list[Any]) -> Any:
    """Of `variables`, just those of one of the `branches` are true, and that branch's `onward` holds.

    No two branches have a variable in common, so a branch is known by its first.
    """
    firsts = [min(branch) for branch in branches]
    untaken = applier.false
    for variable in reversed(variables):
        if variable in firsts:
            untaken = applier.choice(variable, onward[firsts.index(variable)], untaken)
        else:
            untaken = applier.choice(variable, applier.false, untaken)
        for k, (first, branch) in enumerate(zip(firsts, branches, strict=True)):
            if first < variable:
                sides = onward[k], applier.false
                onward[k] = applier.choice(variable, *(sides if variable in branch else sides[::-1]))
    return untaken
