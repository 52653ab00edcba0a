"""The layered decision diagram that every builder makes and every counter reads."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from psi_exact.base.arrays import Array, distinct


@dataclass(frozen=True, eq=False)
class Diagram:
    """`fixed` as a function of the labels of `rows`, read one per layer.

    `layers[k][value, node]` is the node reached in the next layer. After the last layer, node 1 is fixed and
    node 0 is not. The first layer has one node; with no layers, `root` is the outcome itself.
    """

    rows: Array
    layers: tuple[Array, ...]
    root: int = 0

    @property
    def size(self) -> int:
        return sum(layer.shape[1] for layer in self.layers)

    @cached_property
    def can_reach(self) -> list[Array]:
        """`can_reach[k][outcome, node]`, for every layer and for the outcomes after the last."""
        reach = [np.eye(2, dtype=bool)]
        for layer in reversed(self.layers):
            reach.append(np.stack([below[layer].any(axis=0) for below in reach[-1]]))
        return reach[::-1]

    @cached_property
    def is_ordered(self) -> bool:
        """Whether each node implies the next one in its layer, as the running sums of a threshold do."""
        return all((layer[:, 1:] >= layer[:, :-1]).all() for layer in self.layers)

    def outcomes(self, worlds: Array) -> Array:
        """`fixed` in each world, given as worlds x training rows of values."""
        nodes = np.full(len(worlds), self.root)
        for row, layer in zip(self.rows, self.layers, strict=True):
            nodes = layer[worlds[:, row], nodes]
        return nodes.astype(bool)

    def without_idle_rows(self) -> "Diagram":
        """The same reduced diagram, less the layers whose label changes nothing."""
        matters = [bool((layer != layer[0]).any()) for layer in self.layers]
        if not any(matters):
            return Diagram(self.rows[:0], (), int(self.can_reach[0][1, self.root]))
        kept: list[Array] = []
        for layer, keep in zip(self.layers, matters, strict=True):
            if keep:
                kept.append(layer)
            elif kept:
                kept[-1] = layer[0][kept[-1]]
        return Diagram(self.rows[matters], tuple(kept))


def merge_equal(children: Array) -> tuple[Array, Array]:
    """One layer's distinct nodes in lexicographic order, and where each given node went."""
    base = int(children.max()) + 1
    keys, span = children[0].astype(np.int64), base
    for column in children[1:]:
        if span * base >= 2**63:
            values, places = distinct(keys)
            keys, span = places.astype(np.int64), len(values)
        keys *= base
        keys += column
        span *= base
    if (keys[1:] > keys[:-1]).all():  # reduced already, as a threshold's layers mostly are
        return np.ascontiguousarray(children, dtype=np.int32), np.arange(len(keys), dtype=np.int32)
    values, places = distinct(keys)
    example = np.empty(len(values), dtype=np.intp)
    example[places] = np.arange(len(places))
    return np.ascontiguousarray(children[:, example], dtype=np.int32), places


def reduced(rows: Array, layers_last_first: Iterable[Array], outcomes: Array) -> Diagram:
    """Merge the nodes that stand for one function. `outcomes` is `fixed` for each node after the last layer."""
    places = outcomes.astype(np.int32)
    layers = []
    for children in layers_last_first:
        layer, places = merge_equal(places[children])
        layers.append(layer)
    return Diagram(rows, tuple(reversed(layers)), int(places[0]))


def drained(layers: list[Array]) -> Iterable[Array]:
    """The layers from last to first, each let go as it is used: unreduced layers are the memory peak."""
    while layers:
        yield layers.pop()
