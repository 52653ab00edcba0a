"""What every export describes: the labels with their causes, and named events that are each a diagram over them."""

import itertools
import json
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.networks.causes.laws import Law
from psi_exact.networks.causes.nodes import Nodes
from psi_exact.networks.compact import CompactNetwork
from psi_exact.networks.priors import class_table
from psi_exact.networks.rules.diagram import Diagram
from psi_exact.networks.rules.residual import residual_names

_PLAIN_NAME = re.compile(r"0|[1-9][0-9]*|[a-z]\w*", re.ASCII)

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

    The row after the last training row stands for the value that an intervention gives to `row`. If the network is
    `compact`, the rows are its named labels, and the negative ones what stands for all the others.
    """

    events: dict[str, Diagram]
    law: Law
    classes: Array
    row: int | None
    compact: CompactNetwork | None = None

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
    def _others(self) -> dict[int, Variable]:
        if (compact := self.compact) is None:
            return {}
        causes, sums = tuple(self.causes.values()), compact.sums.tolist()
        wrong = Variable(
            "others_wrong", "whether another label is wrong", "state", [0, 1], causes, compact.others_wrong
        )
        flag = {-2: wrong} if compact.has_residual else {}
        parents = (*causes, *flag.values())
        return flag | {-1: Variable("need", "the need", "sum", [*sums, sums[-1] + 1], parents, compact.need_table)}

    @cached_property
    def read(self) -> dict[int, Variable]:
        """What the diagrams read, by row: a label, or for a negative row a residual."""
        return self._others | {row: self._variable(row) for row in self._rows if row not in self._others}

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
        name, title = self._named(row)
        return Variable(f"label_{name}", f"row {title}", "class", self.classes[:, row].tolist(), parents, label.table)

    def _named(self, row: int) -> tuple[str, str]:
        """As an identifier and for people. A name that no format could hold gives way to the label's place."""
        if self.compact is None:
            return str(row), str(row)
        names = list(map(str, self.compact.names))
        if len(set(names)) == len(names) and all(map(_PLAIN_NAME.fullmatch, names)):
            return names[row], names[row]
        return f"number_{row + 1}", json.dumps(names[row])


def decimals(chances: Array) -> list[str]:
    """With all their digits and no exponent, which not every reader takes."""
    return [np.format_float_positional(chance, trim="0") for chance in chances]
