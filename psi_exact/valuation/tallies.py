"""The subsets of one class's rows, merged wherever they have the same counts."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget, Work, require_memory
from psi_exact.base.errors import TooLargeError, UnsupportedError
from psi_exact.encoders.builders.tally import distinct_columns
from psi_exact.valuation.game import Game, Values
from psi_exact.valuation.weights import MOST_ROWS, values_from

LARGEST_KEY = 2**63
BYTES_PER_TALLY = 110  # measured, with the scores of one test row
EDGES_PER_TALLY = 10  # that take as long to follow as a tally takes to score


class Tallies:
    """A tally is a subset's size, followed by its sum of each column of `stats`. They are in the order of size.

    Equal rows are one **kind**. Each kind is a layer, which adds any number of its copies to the tallies so far.
    """

    def __init__(self, stats: Array, budget: Budget) -> None:
        stats = np.column_stack([np.ones(len(stats)), stats]).astype(np.int64)
        firsts, kind_of_row = distinct_columns(stats.T)
        order = np.argsort(-np.bincount(kind_of_row), kind="stable")  # the wide layers then have few copies
        self._kind_of_row, self._copies = np.argsort(order)[kind_of_row], np.bincount(kind_of_row)[order].tolist()
        digits, self._basis, self._bases = _digits(stats[firsts[order]], self._copies)
        self._units = np.append(np.cumprod(self._bases[:0:-1])[::-1], 1)
        self._steps, self._layers, n_edges = digits @ self._units, [np.zeros(1, dtype=np.int64)], 0
        for step, copies in zip(self._steps, self._copies, strict=True):
            n_edges += len(self._layers[-1]) * (copies + 1)
            budget.require(Work.SUBSET_TALLIES, n_edges / EDGES_PER_TALLY)
            self._layers.append(_with_copies(self._layers[-1], step, copies, budget))
        self.starts = np.searchsorted(self._layers[-1] // self._units[0], np.arange(len(stats) + 2))
        self._counts: list[Array] = []

    def __len__(self) -> int:
        return len(self._layers[-1])

    @property
    def by_size(self) -> list[slice]:
        return list(map(slice, self.starts, self.starts[1:]))

    def sums(self, which: slice | Array) -> Array:
        """These tallies, one on each line."""
        return np.asarray((self._layers[-1][which, None] // self._units % self._bases).astype(float) @ self._basis)

    def _edges(self, kind: int) -> Iterator[tuple[int, float, Array]]:
        """For each number of copies: the ways to choose them, and where each earlier tally goes."""
        before, after, copies = self._layers[kind], self._layers[kind + 1], self._copies[kind]
        for taken in range(copies + 1):
            yield taken, float(math.comb(copies, taken)), np.searchsorted(after, before + taken * self._steps[kind])

    def counts(self) -> Array:
        """How many subsets have each tally."""
        if not self._counts:
            self._counts = [np.ones(1)]
            for kind, after in enumerate(self._layers[1:]):
                counts = np.zeros(len(after))
                for _, ways, places in self._edges(kind):
                    counts[places] += ways * self._counts[kind]
                self._counts.append(counts)
        return self._counts[-1]

    def by_row(self, gains: Array) -> tuple[Array, Array]:
        """Each line of `gains` added up over the subsets that hold each row, and over all subsets."""
        self.counts()
        with_kind = np.zeros((len(gains), len(self._copies)))
        for kind in reversed(range(len(self._copies))):
            earlier = np.zeros((len(gains), len(self._layers[kind])))
            for taken, ways, places in self._edges(kind):
                part = ways * gains.take(places, axis=1)
                with_kind[:, kind] += taken / self._copies[kind] * (part @ self._counts[kind])
                earlier += part
            gains = earlier
        return with_kind[:, self._kind_of_row], gains[:, 0]


def _digits(kinds: Array, copies: list[int]) -> tuple[Array, Array, Array]:
    """What each kind adds to the digits of a key, what each digit adds to the tally, and the digits' bases.

    The digits are the distinct columns. If those do not fit in a key, they are the numbers of copies.
    """
    columns, places = distinct_columns(kinds)
    by_kind = np.column_stack([kinds[:, 0], np.eye(len(kinds), dtype=np.int64)]), np.vstack([0 * kinds[0], kinds])
    for digits, basis in (kinds[:, columns], np.eye(len(columns))[:, places]), by_kind:
        if math.prod((bases := copies @ digits + 1).tolist()) < LARGEST_KEY:
            return digits, basis.astype(float), bases
    raise TooLargeError(f"A class of {sum(copies):,} rows has countless tallies.")


def _with_copies(keys: Array, step: int, copies: int, budget: Budget) -> Array:
    """With up to `copies` steps added. Each round doubles that number, and merges two sorted runs."""
    added = 0
    while added < copies:
        more = min(added + 1, copies - added)
        keys = np.concatenate([keys, keys + more * step])
        keys.sort(kind="stable")
        keys, added = keys[np.append(True, keys[1:] != keys[:-1])], added + more
        budget.require(Work.SUBSET_TALLIES, len(keys))
        require_memory(BYTES_PER_TALLY * len(keys))
    return keys


def require_two_classes(game: Game, budget: Budget, n_columns: int) -> None:
    if game.n_classes > 2:
        raise UnsupportedError("Subsets are only merged for two classes.")
    if game.n_rows > MOST_ROWS:
        raise TooLargeError(f"Subsets are only merged for up to {MOST_ROWS:,} rows.")
    budget.require(Work.SUBSET_TALLIES, n_columns * (game.n_rows + len(game.expected)))


def tallies_by_class(game: Game, stats: Array, budget: Budget) -> list[Tallies]:
    return [Tallies(stats[game.training.observed == label], budget) for label in range(game.n_classes)]


def values_by_class(game: Game, tallies: Sequence[Tallies], gains: Sequence[Array]) -> Values:
    """A tally's `gains` are the test rows that it gets right with each subset of the other class, by `size_weights`."""
    with_row, n_tested = np.empty((2, game.n_rows)), len(game.expected)
    for label, (own, of_tallies) in enumerate(zip(tallies, gains, strict=True)):
        with_row[:, game.training.observed == label], in_all = own.by_row(of_tallies)
    return values_from(with_row / n_tested, in_all / n_tested, game.worth(np.ones(game.n_rows, dtype=bool)))
