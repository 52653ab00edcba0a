"""The layered decision diagram that every builder makes and every counter reads."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from psi_exact.base.arrays import POSSIBILITIES, Array, distinct
from psi_exact.base.budget import Budget
from psi_exact.networks.balancing import drawn_by_outcome
from psi_exact.networks.events import DiagramEvent
from psi_exact.networks.passes import backward, followed
from psi_exact.networks.repairs import FEE, Changes, cheapest_path, surprise
from psi_exact.networks.rule import Rule


@dataclass(frozen=True, eq=False)
class Diagram(Rule):
    """`fixed` as a function of the labels of `rows`, read one per layer.

    `layers[k][value, node]` is the node reached in the next layer. After the last layer, node 1 is fixed and
    node 0 is not. The first layer has one node; with no layers, `root` is the outcome itself.
    """

    rows: Array
    layers: tuple[Array, ...]
    root: int = 0

    @property
    def plain_threshold(self) -> None:
        return None

    @property
    def size(self) -> int:
        return sum(layer.shape[1] for layer in self.layers)

    @cached_property
    def can_reach(self) -> list[Array]:
        """`can_reach[k][outcome, node]`, for every layer and for the outcomes after the last."""
        branches = [np.ones(len(layer), dtype=bool) for layer in self.layers]
        by_outcome = (backward(self.layers, branches, outcome, POSSIBILITIES) for outcome in (0, 1))
        return [np.stack(pair) for pair in zip(*by_outcome, strict=True)]

    @cached_property
    def is_ordered(self) -> bool:
        return all((layer[:, 1:] >= layer[:, :-1]).all() for layer in self.layers)

    def outcomes(self, worlds: Array) -> Array:
        return followed(self.layers, self.root, worlds[:, self.rows])

    def negated(self) -> "Diagram":
        if not self.layers:
            return replace(self, root=1 - self.root)
        return replace(self, layers=(*self.layers[:-1], 1 - self.layers[-1]))

    def simplified(self, prior: Array | None = None) -> "Diagram":
        return self

    def diagram(self, budget: Budget) -> "Diagram":
        return self

    def most_nodes(self) -> int:
        return self.size

    def event(self, prior: Array) -> DiagramEvent:
        return DiagramEvent(self.rows, self.layers, self.root)

    def balanced_worlds(self, prior: Array, count: int, rows: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        return drawn_by_outcome(self.rows, self.layers, self.root, prior, count, rows, rng)

    def smallest_repair(self, prior: Array) -> Changes | None:
        costs = surprise(prior[:, self.rows])
        costs[1:] += 1 + costs[np.isfinite(costs)].sum()  # among the smallest, the most probable
        return cheapest_path(self.rows, self.layers, self.root, costs)

    def most_probable_repair(self, prior: Array, budget: Budget) -> Changes | None:
        return cheapest_path(self.rows, self.layers, self.root, surprise(prior[:, self.rows], FEE))

    def fixed_along(self, prior: Array, rows: Array, values: Array) -> Array:
        place = np.full(prior.shape[1], len(rows))
        place[rows] = np.arange(len(rows))
        nodes, padded = np.full(values.shape, self.root), np.pad(values, ((0, 0), (0, 1)))
        for row, layer in zip(self.rows, self.layers, strict=True):
            nodes = layer[padded[:, place[row], None] * (np.arange(len(rows)) >= place[row]), nodes]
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
