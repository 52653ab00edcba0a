"""A diagram from the outcome of every world, for when tallies do not merge."""

import math

import numpy as np

from psi_exact.base.arrays import Array, distinct
from psi_exact.base.budget import Budget, Work, require_memory
from psi_exact.encoders.builders.tally import Tally, distinct_columns
from psi_exact.encoders.prior import Worlds
from psi_exact.networks.rules.diagram import Diagram, merge_equal

WORD = 16  # bits, few enough to tell the distinct words apart by a table
CELLS_PER_WORLD = 4  # the cost of packing and merging a world, against a cell of its tally


def table_cells(tally: Tally, worlds: Worlds) -> float:
    return worlds.count * (tally.base.size + CELLS_PER_WORLD)


def tabulated(tally: Tally, worlds: Worlds, budget: Budget) -> Diagram:
    """Decide every world, a chunk at a time: the last rows' tallies are made once and shifted by the others'."""
    budget.require(Work.TABLE_CELLS, table_cells(tally, worlds))
    table = TruthTable(worlds)
    split = min(_last_rows_within(worlds, tally.worlds_at_once), table.split)
    tails = np.zeros((*tally.base.shape, 1))
    for k in range(split, len(worlds.rows)):
        tails = np.repeat(tails[..., None], len(worlds.options[k]), axis=-1)
        for option, label in enumerate(worlds.options[k]):
            tails[label, :, :, option] += tally.stats[k, :, None]
        tails = tails.reshape(*tally.base.shape, -1)

    classes, chunk = np.arange(len(tally.base))[:, None], tails.shape[-1]
    starts = np.arange(0, int(worlds.count), chunk)
    close_calls, n_close = [], 0
    for start, labels in zip(starts.tolist(), worlds.labels(starts)[:, :split], strict=True):
        head = tally.base + (labels == classes) @ tally.stats[:split]
        fixed, unsure = tally.decide(head[..., None] + tails)
        if unsure is not None and unsure.any():
            fixed &= ~unsure
            close_calls.append(start + np.flatnonzero(unsure))
            n_close += len(close_calls[-1])
            budget.require(Work.TALLIES, 4 * n_close * (len(worlds.rows) + tally.base.size))
        table.fill(start, fixed)
    if close_calls:
        numbers = np.concatenate(close_calls)
        table.mark_fixed(numbers[_settled(tally, worlds.labels(numbers), budget)])
    return table.diagram(budget)


def _settled(tally: Tally, labels: Array, budget: Budget) -> Array:
    if not tally.settles_ties:
        return tally.settled(labels, budget)
    sums = np.vstack([tally.stats.T @ (labels == label).T for label in range(1, len(tally.base))])
    firsts, places = distinct_columns(sums)
    return np.asarray(tally.settled(labels[firsts], budget)[places])


def _last_rows_within(worlds: Worlds, most: int) -> int:
    """The first position from which the rows have at most `most` worlds."""
    counts = np.cumprod([len(options) for options in reversed(worlds.options)], dtype=float)
    return len(counts) - int(np.searchsorted(counts, most, side="right"))


class TruthTable:
    """A bit per world. The worlds of the rows from `split` on share a word."""

    def __init__(self, worlds: Worlds) -> None:
        require_memory(2 * worlds.count)
        self._worlds = worlds
        self.split = _last_rows_within(worlds, WORD)
        self._bits = (1 << np.arange(math.prod(map(len, worlds.options[self.split :])))).astype(np.uint16)
        self._words = np.zeros(int(worlds.count) // len(self._bits), dtype=np.uint16)

    def fill(self, start: int, fixed: Array) -> None:
        words = fixed.reshape(-1, len(self._bits)) @ self._bits
        self._words[start // len(self._bits) :][: len(words)] = words

    def mark_fixed(self, numbers: Array) -> None:
        words, bits = np.divmod(numbers, len(self._bits))
        np.bitwise_or.at(self._words, words, self._bits[bits])

    def diagram(self, budget: Budget) -> Diagram:
        worlds = self._worlds
        layers: list[Array] = []

        def merged(nodes: Array, positions: range) -> Array:
            for k in reversed(positions):
                layer, nodes = merge_equal(nodes.reshape(-1, len(worlds.options[k])).T)
                layers.append(layer[worlds.option_of_value[k]])
                budget.require(Work.DIAGRAM_NODES, sum(layer.size for layer in layers) / 2)
            return nodes

        words, places = distinct(self._words)
        outcomes = (words[:, None] & self._bits != 0).astype(np.int32)
        word_nodes = merged(outcomes.ravel(), range(self.split, len(worlds.rows)))
        root = merged(word_nodes[places], range(self.split))
        return Diagram(worlds.rows, tuple(reversed(layers)), int(root[0])).without_idle_rows()
