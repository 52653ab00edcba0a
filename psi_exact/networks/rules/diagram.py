"""The layered decision diagram that every builder makes and every counter reads."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from psi_exact.base.arrays import LOGS, POSSIBILITIES, RATIONALS, Array, distinct, log
from psi_exact.base.budget import Budget
from psi_exact.networks.rules.balancing import drawn_by_outcome
from psi_exact.networks.rules.coins import coin_chances, coin_layers
from psi_exact.networks.rules.events import DiagramEvent
from psi_exact.networks.rules.interface import BaseRule
from psi_exact.networks.rules.passes import backward, followed
from psi_exact.networks.rules.repairs import FEE, Changes, cheapest_path, surprise
from psi_exact.networks.rules.residual import Residual


@dataclass(frozen=True, eq=False)
class Diagram(BaseRule):
    """`fixed` as a function of the labels of `rows`, read one per layer.

    `layers[k][value, node]` is the node reached in the next layer. After the last layer, node 1 is fixed and
    node 0 is not. The first layer has one node; with no layers, `root` is the outcome itself.

    A negative row stands for `residuals[row]`, and its layer has a branch for each of that residual's states.
    """

    rows: Array
    layers: tuple[Array, ...]
    root: int = 0
    residuals: tuple[Residual, ...] = ()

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

    def outcomes(self, worlds: Array, states: Array | None = None) -> Array:
        if states is None and self.residuals:
            return self._plain.outcomes(worlds)
        columns = worlds if states is None else np.hstack([worlds, states])
        return followed(self.layers, self.root, columns[:, self.rows])

    def p_fixed_given(self, worlds: Array) -> Array:
        if not self.residuals:
            return super().p_fixed_given(worlds)

        def given(world: Array) -> float:
            read = list(zip(self.rows, self.layers, strict=True))
            layers = [layer if row < 0 else layer[[world[row]]] for row, layer in read]
            weights = [log(self.residuals[row].floats) if row < 0 else np.zeros(1) for row, _ in read]
            return float(backward(layers, weights, 1, LOGS)[0][self.root])

        return np.exp([given(world) for world in worlds])

    @cached_property
    def _plain(self) -> "Diagram":
        """With each residual held in its likeliest state."""
        held = {row: int(self.residuals[row].floats.argmax()) for row in range(-len(self.residuals), 0)}
        return replace(self.holding(held), residuals=()) if held else self

    def holding(self, held: Mapping[int, int]) -> "Diagram":
        """With these rows held at these values, and only the nodes that can be reached and differ."""
        if not self.layers:
            return self
        layers, reached = [], np.array([self.root])
        for row, layer in zip(self.rows.tolist(), self.layers, strict=True):
            children = (np.broadcast_to(layer[held[row]], layer.shape) if row in held else layer)[:, reached]
            reached, places = np.unique(children, return_inverse=True)
            layers.append(places.reshape(children.shape))
        return reduced(self.rows, reversed(layers), reached, self.residuals).without_idle_rows()

    def in_coins(self, n_values: int) -> tuple["Diagram", Array]:
        """With `n_values` branches in every layer, and the chances of the coins that its negative rows stand for."""
        coins = [RATIONALS.zeros((n_values, 0))]
        if not (self.rows < 0).any():
            return self, coins[0]
        parts = []
        for row, layer in zip(self.rows, self.layers, strict=True):
            parts.append(list(coin_layers(layer, n_values)) if row < 0 else [layer])
            if row < 0:
                coins.append(coin_chances(self.residuals[row], n_values))
        rows, layers = np.repeat(self.rows, list(map(len, parts))), [layer for part in parts for layer in part]
        return reduced(rows, drained(layers), np.array([False, True])), np.hstack(coins)

    def simplified(self, prior: Array | None = None) -> "Diagram":
        return self

    def diagram(self, budget: Budget) -> "Diagram":
        return self

    def most_nodes(self) -> int:
        return self.size

    def event(self, prior: Array) -> DiagramEvent:
        tossed, coins = self.in_coins(len(prior))
        return DiagramEvent(tossed.rows, tossed.layers, tossed.root, coins)

    def balanced_worlds(self, prior: Array, count: int, rows: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        plain = self._plain
        return drawn_by_outcome(plain.rows, plain.layers, plain.root, prior, count, rows, rng)

    def smallest_repair(self, prior: Array) -> Changes | None:
        plain = self._plain
        costs = surprise(prior[:, plain.rows])
        costs[1:] += 1 + costs[np.isfinite(costs)].sum()  # among the smallest, the most probable
        return cheapest_path(plain.rows, plain.layers, plain.root, costs)

    def most_probable_repair(self, prior: Array, budget: Budget) -> Changes | None:
        plain = self._plain
        return cheapest_path(plain.rows, plain.layers, plain.root, surprise(prior[:, plain.rows], FEE))

    def fixed_along(self, prior: Array, rows: Array, values: Array) -> Array:
        plain, place = self._plain, np.full(prior.shape[1], len(rows))
        place[rows] = np.arange(len(rows))
        nodes, padded = np.full(values.shape, plain.root), np.pad(values, ((0, 0), (0, 1)))
        for row, layer in zip(plain.rows, plain.layers, strict=True):
            nodes = layer[padded[:, place[row], None] * (np.arange(len(rows)) >= place[row]), nodes]
        return nodes.astype(bool)

    def without_idle_rows(self) -> "Diagram":
        """The same reduced diagram, less the layers whose label changes nothing."""
        matters = [bool((layer != layer[0]).any()) for layer in self.layers]
        if not any(matters):
            return Diagram(self.rows[:0], (), int(self.can_reach[0][1, self.root]), self.residuals)
        kept: list[Array] = []
        for layer, keep in zip(self.layers, matters, strict=True):
            if keep:
                kept.append(layer)
            elif kept:
                kept[-1] = layer[0][kept[-1]]
        return Diagram(self.rows[matters], tuple(kept), 0, self.residuals)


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


def reduced(
    rows: Array, layers_last_first: Iterable[Array], outcomes: Array, residuals: tuple[Residual, ...] = ()
) -> Diagram:
    """Merge the nodes that stand for one function. `outcomes` is `fixed` for each node after the last layer."""
    places = outcomes.astype(np.int32)
    layers = []
    for children in layers_last_first:
        layer, places = merge_equal(places[children])
        layers.append(layer)
    return Diagram(rows, tuple(reversed(layers)), int(places[0]), residuals)


def drained(layers: list[Array]) -> Iterable[Array]:
    """The layers from last to first, each let go as it is used: unreduced layers are the memory peak."""
    while layers:
        yield layers.pop()
