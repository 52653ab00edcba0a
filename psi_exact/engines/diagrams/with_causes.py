"""Which counts on a diagram give the scores where labels have parents or groups, whatever does the counting.

Given its parents, a label is independent of all else. So a label in each setting of its parents is one **column**, for
which the counts are those of independent labels, and a row's probabilities are sums over its columns.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from psi_exact.base.arrays import LOGS, Array, log, log_ratio, log_sum
from psi_exact.base.budget import Budget
from psi_exact.engines.diagrams.marginals import DiagramCounts
from psi_exact.networks.causes.groups import GroupedLaw, group_name, restoring
from psi_exact.networks.causes.laws import Law, SharedCause
from psi_exact.networks.causes.nodes import Node, Nodes
from psi_exact.networks.causes.steps import Step, StepCounter, arranged, steps_for
from psi_exact.networks.network import Network
from psi_exact.networks.rules.diagram import Diagram
from psi_exact.networks.scores import Joint, summed_over_states
from psi_exact.networks.worlds import log_unchanged


class CounterOfSteps(Protocol):
    """What a counter of steps must offer. `StepCounter` describes each method."""

    def total(self, tables: Sequence[Array], outcome: int) -> float: ...

    def forced(self, tables: Sequence[Array], outcome: int) -> tuple[float, list[Array]]: ...


CounterMaker = Callable[[Diagram, Sequence[Step], Budget], CounterOfSteps]


class _ByColumn:
    """A counter of steps, as `DiagramCounts` asks it."""

    def __init__(self, counter: CounterOfSteps, steps: Sequence[Step]) -> None:
        self.counter, self._steps = counter, steps

    def count(self, tables: Any, outcome: int) -> tuple[float, Array]:
        total, forced = self.counter.forced(tables, outcome)
        return total, np.hstack(
            [part for step, part in zip(self._steps, forced, strict=True) if step.layer is not None]
        )


class CountsWithCauses:
    """A network made ready to be scored under its own law, under evidence, or under any prior.

    The rows of a group that the diagram does not read are one more label, which is wrong if any of them is. It is
    numbered after the training rows.
    """

    def __init__(self, network: Network, diagram: Diagram, make_counter: CounterMaker, budget: Budget) -> None:
        self._network, self._make_counter, self._budget = network, make_counter, budget
        n_values, self._n_rows = network.prior.shape
        self._read = diagram.label_rows
        _, (self._structure, *_) = self._in_states(network.law())
        if not self._structure.labels:  # nothing is read, but a count needs a layer
            self._structure = Nodes({}, {self._n_rows: Node((), np.eye(1, n_values))})
        self._diagram, self._coins = arranged(diagram, self._structure, n_values, budget).in_coins(n_values)
        self._steps = steps = steps_for(self._diagram.rows.tolist(), self._structure, budget)
        self._main = _ByColumn(make_counter(self._diagram, steps, budget), steps)

        def by_column(part: Diagram, allowed: Budget) -> _ByColumn:
            return self._main if part is self._diagram else _ByColumn(make_counter(part, steps, allowed), steps)

        def in_arrays(part: Diagram, allowed: Budget) -> _ByColumn:
            """So that no evidence makes a circuit compile again."""
            return _ByColumn(StepCounter(part, steps, allowed), steps)

        self._counts = DiagramCounts(self._diagram, self._coins, by_column, budget, make_recounter=in_arrays)
        self._layers = np.concatenate([[step.layer] * step.n_settings for step in steps if step.layer is not None])

    def joint(self, law: Law) -> Joint:
        chances, states = self._in_states(law)
        tables, logs = [self._tables(nodes) for nodes in states], log(chances)
        rows = self._diagram.rows[self._layers]
        is_label = (rows >= 0) & (rows < self._n_rows)
        prior = law.prior[:, np.where(is_label, rows, 0)]
        found = [self._counts.in_columns(table, (prior[1:] > 0) & is_label, self._layers) for table in tables]
        fixed, unfixed = (log_sum(logs + [getattr(state, name) for state in found]) for name in ("fixed", "unfixed"))
        logs = logs - np.logaddexp(fixed, unfixed)  # that is the chance of any evidence

        weights = logs[:, None, None] + log(np.array([self._by_column(table) for table in tables]))
        columns = summed_over_states(found, weights, log_sum(weights.swapaxes(0, 1)), prior)
        _, firsts = np.unique(self._layers, return_index=True)
        causes, wrong_and_fixed, decides, kept_and_decides, kept_and_unfixed = (
            np.logaddexp.reduceat(column, firsts, axis=-1)[..., is_label[firsts]] for column in columns
        )
        in_states = logs + [state.fixed for state in found]
        joint = Joint(
            fixed=log_sum(in_states),
            unfixed=log_sum(logs + [state.unfixed for state in found]),
            rows=rows[firsts][is_label[firsts]],
            causes=causes,
            wrong_and_fixed=wrong_and_fixed,
            decides=decides,
            kept_and_decides=kept_and_decides,
            kept_and_unfixed=kept_and_unfixed,
            unmoved=np.zeros(self._n_rows),
        )
        parents = [self._parents(table) for table in tables]
        if self._network.groups:
            return self._with_groups(
                joint,
                GroupedLaw.of(law, self._network.groups),
                np.exp(log_ratio(in_states, joint.fixed)),
                parents,
                tables,
            )
        if isinstance(law, SharedCause):
            return joint
        named = {
            name: dict(zip(cause.states, parents[0][name].tolist(), strict=True))
            for name, cause in states[0].causes.items()
        }
        return replace(joint, parents_given_fixed=named)

    def _in_states(self, law: Law) -> tuple[Array, list[Nodes]]:
        """The chances of a shared cause's states, which only set other weights, and the nodes in each."""
        if not self._network.groups:
            return np.ones(1), [law.nodes(range(self._n_rows))]
        law = GroupedLaw.of(law, self._network.groups)
        is_idle = np.isin(np.arange(self._n_rows), self._read, invert=True)
        states = [law.nodes_given(state, self._read.tolist()) for state in range(len(law.priors))]
        for nodes, priors in zip(states, law.priors, strict=True):
            none_wrong = law.groups.totals(np.array([np.where(is_idle, log_unchanged(prior), 0) for prior in priors]))
            for row, group in zip(self._read.tolist(), law.groups.of_row[self._read].tolist(), strict=True):
                if is_idle[law.groups.members[group]].any():
                    table = np.zeros(nodes.labels[row].table.shape)
                    table[:, 0], table[:, 1] = np.exp(none_wrong[:, group]), -np.expm1(none_wrong[:, group])
                    nodes.labels[self._n_rows + group] = Node(nodes.labels[row].parents, table)
        return law.cause.chances, states

    def _tables(self, nodes: Nodes) -> list[Array]:
        """For each step. Under a caller's prior the causes are still there, and make no difference."""
        causes, labels = {**self._structure.causes, **nodes.causes}, {**self._structure.labels, **nodes.labels}
        coins, tables = iter(self._coins.T.astype(float)), []
        for step in self._steps:
            if step.layer is None:
                tables.append(causes[step.name].table)
            else:
                row = int(self._diagram.rows[step.layer])
                table = next(coins) if row < 0 else labels[row].table
                tables.append(np.broadcast_to(table, (step.n_settings, table.shape[-1])))
        return tables

    def _by_column(self, tables: list[Array]) -> Array:
        return np.vstack([table for step, table in zip(self._steps, tables, strict=True) if step.layer is not None]).T

    def _parents(self, tables: list[Array]) -> dict[Hashable, Array]:
        """P(state given fixed) for each cause."""
        if not self._structure.causes:
            return {}
        fixed, forced = self._main.counter.forced(tables, 1)
        return {
            step.name: np.exp(log_ratio(log_sum(log(table) + by_setting.T), fixed))
            for step, table, by_setting in zip(self._steps, tables, forced, strict=True)
            if step.layer is None
        }

    def _with_groups(
        self,
        joint: Joint,
        law: GroupedLaw,
        given_fixed: Array,
        parents: list[dict[Hashable, Array]],
        tables: list[list[Array]],
    ) -> Joint:
        groups, logs = law.groups, log(law.cause.chances)
        group_states = np.repeat(law.chances[None], len(logs), axis=0)  # given fixed, and each state of the cause
        by_group = LOGS.zeros((2, groups.count))
        group_of_layer = np.append(groups.of_row, [*range(groups.count), -1])[self._diagram.rows.clip(-1)]
        for group in np.unique(groups.of_row[self._read]).tolist():
            if groups.p_bad is not None:
                group_states[:, :, group] = [of_state[group_name(group)] for of_state in parents]
            for k, event in enumerate(restoring(self._diagram, group_of_layer == group, self._budget)):
                if event.can_reach[0][1, 0]:
                    counter = self._make_counter(event, self._steps, self._budget)
                    by_group[k, group] = log_sum(logs + [counter.total(table, 1) for table in tables])
        unmoved = np.einsum(
            "k,ksr,ksr->r", given_fixed, group_states[..., groups.of_row], law.priors[:, :, 1:].sum(axis=2)
        )
        return replace(
            joint,
            unmoved=np.minimum(unmoved, 1),
            cause_given_fixed=None if law.cause.is_independent else given_fixed,
            groups=(by_group[0], by_group[1]),
        )
