"""What every export describes: independent labels, and named events that are each a diagram over them."""

from dataclasses import dataclass

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.networks.diagram import Diagram, reduced
from psi_exact.networks.priors import class_table

# The events whose probabilities give a row's scores, each as the outcomes that it asks for.
QUERIES = {
    "fixed": {"fixed": True},
    "wrong": {"wrong": True},
    "wrong_and_fixed": {"wrong": True, "fixed": True},
    "wrong_and_unfixed_if_kept": {"wrong": True, "fixed_if_kept": False},
    "cause": {"wrong": True, "fixed": True, "fixed_if_kept": False},
}


@dataclass(frozen=True, eq=False)
class TwinNetwork:
    """`prior` and `classes` are values x rows: each value's prior, and the position of its class."""

    events: dict[str, Diagram]
    prior: Array
    classes: Array

    @classmethod
    def of(cls, diagram: Diagram, prior: Array, observed: Array, row: int | None) -> "TwinNetwork":
        """With `row`, it also has the events that this label is wrong, and fixed(Y[row:=y])."""
        events = {"fixed": _trimmed(diagram, None)}
        if row is not None:
            events["fixed_if_kept"] = _trimmed(diagram, row)
            events["wrong"] = Diagram(np.array([row]), (np.arange(len(prior)).clip(0, 1)[:, None],))
        return cls(events, prior, class_table(observed, len(prior)))

    @property
    def rows(self) -> list[int]:
        return sorted({row for diagram in self.events.values() for row in diagram.rows.tolist()})

    @property
    def queries(self) -> dict[str, dict[str, bool]]:
        return {name: wanted for name, wanted in QUERIES.items() if wanted.keys() <= self.events.keys()}

    def decimals(self, row: int) -> list[str]:
        """The row's prior with all its digits and no exponent, which not every reader takes."""
        return [np.format_float_positional(chance, trim="0") for chance in self.prior[:, row]]


def _trimmed(diagram: Diagram, held: int | None) -> Diagram:
    """With the label of row `held` as observed, and only the nodes that can be reached and differ."""
    if not diagram.layers:
        return diagram
    layers, reached = [], np.array([diagram.root])
    for row, layer in zip(diagram.rows, diagram.layers, strict=True):
        children = (np.broadcast_to(layer[0], layer.shape) if row == held else layer)[:, reached]
        reached, places = np.unique(children, return_inverse=True)
        layers.append(places.reshape(children.shape))
    return reduced(diagram.rows, reversed(layers), reached).without_idle_rows()
