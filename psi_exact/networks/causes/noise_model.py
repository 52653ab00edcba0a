"""A user's own law of the labels: any Bayesian network above them."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from psi_exact.base.arrays import Array, log, log_sum
from psi_exact.base.budget import Budget
from psi_exact.base.errors import InputError, Option, some
from psi_exact.networks.causes.laws import LEAST_FLOAT, Law
from psi_exact.networks.causes.nodes import Node, Nodes
from psi_exact.networks.causes.steps import Step, StepCounter, steps_for
from psi_exact.networks.rules.diagram import Diagram
from psi_exact.networks.worlds import draw

EVIDENCE = Option("evidence")


@dataclass(frozen=True, eq=False)
class NoiseModel(Law):
    """`whole` has every label. `steps` read them in `order`, which keeps few causes open.

    `names` has each label's row and its states by value, under the user's name for it. With evidence, the tables have
    zeros for the states that it rules out, and no longer sum to 1.
    """

    whole: Nodes
    names: Mapping[Hashable, tuple[int, Sequence[Any]]]
    order: Sequence[int]
    steps: Sequence[Step]
    budget: Budget

    @classmethod
    def of(
        cls, whole: Nodes, names: Mapping[Hashable, tuple[int, Sequence[Any]]], order: Sequence[int], budget: Budget
    ) -> "NoiseModel":
        return cls(whole, names, order, steps_for(order, whole, budget), budget)

    @property
    def most_open_states(self) -> int:
        return max(len(step.settings) for step in self.steps)

    @cached_property
    def prior(self) -> Array:
        n_values, labels = self.whole.labels[0].table.shape[1], [self.whole.labels[row] for row in self.order]
        always = Diagram(np.array(self.order), (np.zeros((n_values, 1), dtype=np.intp),) * len(labels))
        tables = [(self.whole.causes[s.name] if s.layer is None else labels[s.layer]).table for s in self.steps]
        total, forced = StepCounter(always, self.steps, self.budget).forced(tables, 0)
        if total == -np.inf:
            raise InputError("The network gives this ", EVIDENCE, " no chance.")
        logs = np.empty((n_values, len(labels)))
        for step, table, by_setting in zip(self.steps, tables, forced, strict=True):
            if step.layer is not None:
                logs[:, self.order[step.layer]] = log_sum(log(table) + by_setting.T)
        return np.asarray(np.exp(logs - log_sum(logs)).clip(LEAST_FLOAT * (logs > -np.inf), 1))

    def given(self, evidence: Any) -> "NoiseModel":
        """`evidence` has the state that some labels or causes are known to be in, by name."""
        if not isinstance(evidence, Mapping):
            raise InputError(EVIDENCE, f" must be a dict from nodes to their states, not {evidence!r:.60}.")
        causes, labels = dict(self.whole.causes), dict(self.whole.labels)
        for name, state in evidence.items():
            if name in causes:
                causes[name] = replace(causes[name], table=_held(name, causes[name], causes[name].states, state))
            elif name in self.names:
                row, states = self.names[name]
                labels[row] = replace(labels[row], table=_held(name, labels[row], states, state))
            else:
                known = some([*causes, *self.names], 10)
                raise InputError(EVIDENCE, f" names {name!r}, which is no label or cause of one. Those are {known}.")
        return replace(self, whole=Nodes(causes, labels))

    def draw_with_states(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        columns = [draw(chances, 1, rng)[0] for chances in self._given_drawn_causes(count, rng)]
        return np.zeros(count, dtype=np.intp), np.column_stack(columns)

    def given_causes(
        self, count: int, rng: np.random.Generator, *, evenly: bool
    ) -> Iterator[tuple[int, Array, int, float]]:
        return ((0, prior, 1, 0.0) for prior in np.transpose(list(self._given_drawn_causes(count, rng)), (2, 1, 0)))

    def _given_drawn_causes(self, count: int, rng: np.random.Generator) -> Iterator[Array]:
        """Each label's chances, as values x worlds."""
        states: dict[Hashable, Array] = {}

        def chances(node: Node) -> Array:
            settings = np.zeros(count, dtype=np.intp)
            for parent, size in zip(node.parents, self.whole.sizes(node), strict=True):
                settings = settings * size + states[parent]
            return np.asarray(node.table[settings].T)

        for name, cause in self.whole.causes.items():
            states[name] = draw(chances(cause), 1, rng)[0]
        return (chances(self.whole.labels[row]) for row in range(len(self.order)))

    def nodes(self, rows: Sequence[int]) -> Nodes:
        return Nodes(self.whole.causes, {row: self.whole.labels[row] for row in rows})


def _held(name: Hashable, node: Node, states: Sequence[Any], state: Any) -> Array:
    is_held = (
        [own is not None and own == state for own in states] if np.ndim(state) == 0 or isinstance(state, tuple) else []
    )
    if not any(is_held):
        known = some([own for own in states if own is not None])
        raise InputError(EVIDENCE, f" gives {name!r} the state {state!r:.60}, but its states are {known}.")
    return np.asarray(node.table * is_held)
