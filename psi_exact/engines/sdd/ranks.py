"""A root with thousands of ordered states as a balanced tree of coins, and the circuits for "it is among the first k".

A chain of coins would do as well, but PySDD's count is quadratic on one. Here each inner node of a binary tree over the
states has a coin, whose head picks the later half. Its vtree is the coin, beside the vtrees of the two halves.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.engines.sdd.files import FALSE, TRUE, Writer, leaf


@dataclass(frozen=True)
class CoinTree:
    """Its coins are the variables from `first` on."""

    first: int
    n_states: int

    @property
    def depth(self) -> int:
        return max(self.n_states - 1, 1).bit_length()

    @property
    def last(self) -> int:
        return int(self.first + 2**self.depth - 2)

    @cached_property
    def levels(self) -> list[Array]:
        """The coins of each, from the root down. Each coin comes before those of its halves."""
        levels = [np.array([self.first])]
        for level in range(1, self.depth):
            levels.append(np.column_stack([levels[-1] + 1, levels[-1] + 2 ** (self.depth - level)]).ravel())
        return levels

    def vtree(self) -> tuple[list[str], int]:
        """Its lines, and its top."""
        lines, tops = [f"L {leaf(coin)} {coin}" for coin in range(self.first, self.last + 1)], leaf(self.levels[-1])
        for coins, halves in zip(self.levels[-2::-1], self.levels[::-1], strict=False):
            joints = leaf(halves[1::2]) - 1
            for inner in (
                np.column_stack([joints, tops[::2], tops[1::2]]),
                np.column_stack([leaf(coins) + 1, leaf(coins), joints]),
            ):
                lines += map("I %d %d %d".__mod__, map(tuple, inner.tolist()))
            tops = leaf(coins) + 1
        return lines, int(tops[0])

    def write_among_first(self, writer: Writer, counts: Array, holds: bool) -> Array:
        """For each of `counts`, the node that says whether the state is among so many first ones: that it `holds`."""
        yes, no = (TRUE, FALSE) if holds else (FALSE, TRUE)
        variables = np.arange(self.first, self.last + 1)
        tails, heads = (writer.literals(sign * variables) for sign in (-1, 1))
        nodes, is_open = np.where(counts < 2**self.depth, no, yes), counts < 2**self.depth
        for bit, coins in enumerate(self.levels[::-1]):
            own, is_later = coins[np.where(is_open, counts, 0) >> bit + 1] - self.first, counts >> bit & 1 > 0
            is_bare, needs_node = is_open & is_later & (nodes == no), is_open & (nodes != no)
            subs = np.where(is_later, [np.full(len(nodes), yes), nodes], [nodes, np.full(len(nodes), no)])
            nodes[is_bare] = (tails if holds else heads)[own[is_bare]]
            own = own[needs_node]
            nodes[needs_node] = writer.decisions(
                leaf(own + self.first) + 1, np.array([tails[own], heads[own]]), subs[:, needs_node]
            )
        return nodes

    def weights(self, chances: Array) -> tuple[Array, Array]:
        """Of each coin's tail and head, under which the states have these chances, scaled to a total of 1."""
        masses, weights = np.pad(chances, (0, 2**self.depth - len(chances))), np.empty((self.last - self.first + 1, 2))
        for coins in self.levels[::-1]:
            halves = masses.reshape(-1, 2)
            masses = halves.sum(axis=1)
            weights[coins - self.first] = np.divide(
                halves, masses[:, None], np.full(halves.shape, 0.5), where=masses[:, None] > 0
            )
        return weights[:, 0], weights[:, 1]
