"""What every export describes: independent roots, and named events that are each a diagram over them."""

from dataclasses import dataclass

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.networks.diagram import Diagram
from psi_exact.networks.priors import class_table
from psi_exact.networks.residual import residual_names

# The events whose probabilities give a row's scores, each as the outcomes that it asks for.
QUERIES = {
    "fixed": {"fixed": True},
    "wrong": {"wrong": True},
    "wrong_and_fixed": {"wrong": True, "fixed": True},
    "wrong_and_unfixed_if_kept": {"wrong": True, "fixed_if_kept": False},
    "cause": {"wrong": True, "fixed": True, "fixed_if_kept": False},
}


@dataclass(frozen=True)
class Root:
    """`name` is an identifier, and `title` is for people. Each branch is the `kind` with that one of `numbers`."""

    name: str
    title: str
    kind: str
    numbers: list[int]
    chances: list[str]


@dataclass(frozen=True, eq=False)
class TwinNetwork:
    """`prior` and `classes` are values x rows: each value's prior, and the position of its class."""

    events: dict[str, Diagram]
    prior: Array
    classes: Array

    @classmethod
    def of(cls, diagram: Diagram, prior: Array, observed: Array, row: int | None) -> "TwinNetwork":
        """With `row`, it also has the events that this label is wrong, and fixed(Y[row:=y])."""
        events = {"fixed": diagram.holding({})}
        if row is not None:
            events["fixed_if_kept"] = diagram.holding({row: 0})
            events["wrong"] = Diagram(np.array([row]), (np.arange(len(prior)).clip(0, 1)[:, None],))
        return cls(events, prior, class_table(observed, len(prior)))

    @property
    def rows(self) -> list[int]:
        return sorted({row for diagram in self.events.values() for row in diagram.rows.tolist()})

    @property
    def queries(self) -> dict[str, dict[str, bool]]:
        return {name: wanted for name, wanted in QUERIES.items() if wanted.keys() <= self.events.keys()}

    def root(self, row: int) -> Root:
        """A label, or for a negative row a residual."""
        if row >= 0:
            classes = self.classes[:, row].tolist()
            return Root(f"label_{row}", f"row {row}", "class", classes, decimals(self.prior[:, row]))
        residuals = self.events["fixed"].residuals
        name, residual = residual_names(residuals)[row], residuals[row]
        return Root(name, name, "offset", residual.offsets.tolist(), decimals(residual.floats))


def decimals(chances: Array) -> list[str]:
    """With all their digits and no exponent, which not every reader takes."""
    return [np.format_float_positional(chance, trim="0") for chance in chances]
