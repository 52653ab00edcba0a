"""What every export describes: the labels with their causes, and named events that are each a diagram over them."""

import itertools
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.networks.causes.laws import Law
from psi_exact.networks.causes.nodes import Nodes
from psi_exact.networks.priors import class_table
from psi_exact.networks.rules.diagram import Diagram
from psi_exact.networks.rules.residual import residual_names

# The events whose probabilities give a row's scores, each as the outcomes that it asks for.
QUERIES = {
    "fixed": {"fixed": True},
    "wrong": {"wrong": True},
    "wrong_and_fixed": {"wrong": True, "fixed": True},
    "wrong_and_unfixed_if_kept": {"wrong": True, "fixed_if_kept": False},
    "cause": {"wrong": True, "fixed": True, "fixed_if_kept": False},
    "decides": {"fixed_if_changed": True, "fixed_if_kept": False},
    "right_and_decides": {"wrong": False, "fixed_if_changed": True, "fixed": False},
    "right_and_unfixed": {"wrong": False, "fixed": False},
}


@dataclass(frozen=True, eq=False)
class Variable:
    """`name` is an identifier, and `title` is for people. Each branch is the `kind` with that one of `numbers`."""

    name: str
    title: str
    kind: str
    numbers: list[int]
    parents: tuple["Variable", ...]
    table: Array

    def lines(self) -> Iterator[tuple[tuple[int, ...], list[str]]]:
        """A branch of each parent, and the chances that go with those. The last parent varies fastest."""
        settings = itertools.product(*(range(len(parent.numbers)) for parent in self.parents))
        return zip(settings, map(decimals, self.table), strict=True)


@dataclass(frozen=True, eq=False)
class TwinNetwork:
    """`classes` is values x rows: the position of each value's class.

    The row after the last training row stands for the value that an intervention gives to `row`.
    """

    events: dict[str, Diagram]
    law: Law
    classes: Array
    row: int | None

    @classmethod
    def of(cls, diagram: Diagram, law: Law, observed: Array, row: int | None) -> "TwinNetwork":
        """With `row`, it also has the events that this label is wrong, and fixed(Y[row:=y]).

        Where labels share causes, a wrong label cannot stand for an intervention, so fixed(Y[row:=other]) is added.
        """
        events, n_values = {"fixed": diagram.holding({})}, len(law.prior)
        if row is not None:
            events["fixed_if_kept"] = diagram.holding({row: 0})
            events["wrong"] = Diagram(np.array([row]), (np.arange(n_values).clip(0, 1)[:, None],))
        if row is not None and not law.is_independent:
            rows = events["fixed"].rows
            events["fixed_if_changed"] = replace(events["fixed"], rows=np.where(rows == row, len(observed), rows))
        return cls(events, law, class_table(observed, n_values), row)

    @property
    def queries(self) -> dict[str, dict[str, bool]]:
        return {name: wanted for name, wanted in QUERIES.items() if wanted.keys() <= self.events.keys()}

    @cached_property
    def _rows(self) -> list[int]:
        return sorted({row for diagram in self.events.values() for row in diagram.rows.tolist()})

    @cached_property
    def _nodes(self) -> Nodes:
        return self.law.nodes([row for row in self._rows if 0 <= row < self.classes.shape[1]])

    @cached_property
    def causes(self) -> dict[Hashable, Variable]:
        """Each comes after its parents. They are numbered, since their names may be any text."""
        causes: dict[Hashable, Variable] = {}
        for k, (key, cause) in enumerate(self._nodes.causes.items()):
            parents, states = tuple(causes[parent] for parent in cause.parents), list(range(len(cause.states)))
            causes[key] = Variable(f"shared_{k}", f"shared cause {k}", "state", states, parents, cause.table)
        return causes

    @cached_property
    def read(self) -> dict[int, Variable]:
        """What the diagrams read, by row: a label, or for a negative row a residual."""
        return {row: self._variable(row) for row in self._rows}

    @property
    def variables(self) -> list[Variable]:
        return [*self.causes.values(), *self.read.values()]

    def _variable(self, row: int) -> Variable:
        if row < 0:
            residuals = self.events["fixed"].residuals
            name, residual = residual_names(residuals)[row], residuals[row]
            return Variable(name, name, "offset", residual.offsets.tolist(), (), residual.floats[None])
        if row == self.classes.shape[1]:
            changes = np.append(0, self.law.prior[1:, self.row])
            table = changes / changes.sum() if changes.any() else self.law.prior[:, self.row]
            return Variable("other", "the other label", "class", self.classes[:, self.row].tolist(), (), table[None])
        label = self._nodes.labels[row]
        parents = tuple(self.causes[parent] for parent in label.parents)
        return Variable(f"label_{row}", f"row {row}", "class", self.classes[:, row].tolist(), parents, label.table)


def decimals(chances: Array) -> list[str]:
    """With all their digits and no exponent, which not every reader takes."""
    return [np.format_float_positional(chance, trim="0") for chance in chances]
