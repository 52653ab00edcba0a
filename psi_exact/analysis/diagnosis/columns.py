"""The columns of a table as a person reads them: numbers, categories and words.

Each gives its **traits**, the plain facts that a row may have, and says which of some rows' values are new.
"""

import re
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from psi_exact.base.arrays import TINY, Array
from psi_exact.base.figures import listing
from psi_exact.base.words import words
from psi_exact.learners.contents import cell_text, cut, is_text

FEWEST_ROWS = 3  # with a trait, for it to be worth a test
TAILS = np.array([0.02, 0.05, 0.1, 0.2, 0.35, 0.5])  # the shares of the rows that a number's cuts set apart
COMMON_VALUE, MOST_VALUES = 0.02, 10  # a number that this share of the rows have is a trait, for so many numbers
WIDEST = 0.6  # the share of the rows in a range
FEWEST_VALUES = 5  # distinct ones, whose spread is the measure of a gap
MOST_NUMBERS = 100  # columns; more are the coordinates of a vector, which name nothing
RARE = 0.01  # the share of ordinary rows that may pass for new by a category or by their words
RARE_NUMBER = 0.05  # the same by any number, which must also lie well outside its range
EXTREMES = 10  # values, whose spacing shows how far a column's tail goes
LEAST_EXCESS = 0.1  # of a column's range: a value that is less far outside it is no news
SAMPLE_ROWS = 2000  # that tell a text from a category
MOST_CHARACTERS, MOST_WORDS = 40, 3  # of a value, and of new words, in a sentence
_ENTRIES = re.compile(r"(\s*\d+:\S+)*\s*")  # a cell that holds a sparse row


class Trait(NamedTuple):
    """`phrase` follows "rows with". A sentence needs only one trait of each `topic`, which is its column or its word.

    A trait `is_apart` if a gap parts its values from the others, and is wider than those are spread.
    """

    topic: Hashable
    phrase: str
    is_apart: bool = False


News = dict[int, tuple[Hashable, str]]  # by row: where it is new, and a sentence that says how


def _value(cell: Any) -> str:
    return cut(f"{cell:.6g}" if isinstance(cell, float) else cell_text(cell), MOST_CHARACTERS)


def _is(name: Hashable, cell: Any) -> str:
    return f"{name} = {_value(cell)}" if cell_text(cell) else f"no {name}"


@dataclass(frozen=True, eq=False)
class Numbers:
    """`values` is rows x columns, with NaN where one is missing."""

    names: pd.Index
    values: Array

    def traits(self, n_train: int) -> tuple[Any, list[Trait]]:
        columns = zip(self.names, self.values.T, strict=True) if len(self.names) <= MOST_NUMBERS else ()
        found = [one for name, values in columns for one in _number_traits(name, values, n_train)]
        rows = [np.zeros(0, np.intp), *(rows for rows, _ in found)]
        cells, ends = np.concatenate(rows), np.cumsum(list(map(len, rows)))
        has = sparse.csc_array((np.ones(len(cells), bool), cells, ends), (len(self.values), len(found)))
        return has, [trait for _, trait in found]

    def news(self, known: Array, rows: Array) -> News:
        seen, asked, found = self.values[known], self.values[rows], {}
        is_whole = ~np.isnan(seen).any(axis=0)
        lowest, highest = np.fmin.reduce(seen), np.fmax.reduce(seen)
        least = LEAST_EXCESS if len(self.names) <= MOST_NUMBERS else 1  # a vector's place must be plainly broken
        excess = np.fmax(asked - highest, lowest - asked) > least * (highest - lowest)
        for k, column in np.argwhere(np.isnan(asked) & is_whole).tolist():
            name = self.names[column]
            found[int(rows[k])] = name, f"It has no {name}, and every training row has one."
        for k, column in np.argwhere(excess).tolist():
            name, value, is_high = self.names[column], asked[k, column], asked[k, column] > highest[column]
            side = 1 if is_high else -1
            if _chance_so_high(side * seen[:, column], side * value) * len(self.names) <= RARE_NUMBER:
                limit = f"above {_value(highest[column])}" if is_high else f"below {_value(lowest[column])}"
                found[int(rows[k])] = name, f"No training row has {name} {limit}, and this row has {_value(value)}."
        return found


def _number_traits(name: Hashable, values: Array, n_train: int) -> Iterator[tuple[Array, Trait]]:
    is_known = ~np.isnan(values)
    if (~is_known[:n_train]).sum() >= FEWEST_ROWS:
        yield np.flatnonzero(~is_known), Trait(name, f"no {name}")
    known, tested = values[:n_train][is_known[:n_train]], values[n_train:][is_known[n_train:]]
    distinct, counts = np.unique(known, return_counts=True)
    for side, sign in ((1, ">="), (-1, "<=")) if len(distinct) > 2 else ():
        for edge, is_apart in _upper_cuts(np.sort(side * known), side * tested).items():
            phrase = (
                _is(name, side * edge) if edge == (side * distinct).max() else f"{name} {sign} {_value(side * edge)}"
            )
            has = side * values == edge if edge == (side * distinct).max() else side * values >= edge
            yield np.flatnonzero(has), Trait(name, phrase, is_apart)
    for k in np.argsort(-counts, kind="stable")[:MOST_VALUES]:
        if max(COMMON_VALUE * n_train, FEWEST_ROWS) <= counts[k] < n_train:
            yield np.flatnonzero(values == distinct[k]), Trait(name, _is(name, distinct[k]))


def _upper_cuts(known: Array, tested: Array) -> dict[float, bool]:
    """Where a range of high values starts, and whether it is apart: at some tails, past the test rows, past a gap."""
    cuts = dict.fromkeys(known[((1 - TAILS) * (len(known) - 1)).astype(int)].tolist(), False)
    cuts |= dict.fromkeys(known[known > tested.max(initial=-np.inf)][:1].tolist(), False)
    distinct = np.unique(known)
    spreads = distinct[FEWEST_VALUES - 1 : -1] - distinct[0]
    for edge in distinct[FEWEST_VALUES:][np.diff(distinct[FEWEST_VALUES - 1 :]) > spreads].tolist():
        cuts[edge] = True
    n_beyond = len(known) - np.searchsorted(known, list(cuts))
    return {edge: cuts[edge] for edge, n in zip(cuts, n_beyond, strict=True) if FEWEST_ROWS <= n <= WIDEST * len(known)}


def _chance_so_high(seen: Array, value: float) -> float:
    """That an ordinary row has such a value. Beyond the few highest ones, the tail is taken to be a power law."""
    seen = np.sort(seen[~np.isnan(seen)])
    median, n_extremes = np.median(seen), min(EXTREMES, len(seen) // 2)
    if not (spread := abs(seen - median).mean()):
        return 1 / len(seen)
    start, *extremes, own = np.arcsinh((np.append(seen[-n_extremes - 1 :], value) - median) / spread)
    excess = sum(extremes) - n_extremes * start + TINY
    return float(n_extremes / len(seen) * (excess / (excess + own - start)) ** n_extremes)


@dataclass(frozen=True, eq=False)
class Categories:
    """`codes` has each row's place among the `values`. `describe` makes a phrase of one."""

    name: Hashable
    codes: Array
    values: Any
    describe: Callable[[Any], str]

    def traits(self, n_train: int) -> tuple[Any, list[Trait]]:
        has = sparse.csc_array((np.ones(len(self.codes), bool), (np.arange(len(self.codes)), self.codes)))
        common = np.flatnonzero(np.bincount(self.codes[:n_train]) >= FEWEST_ROWS)
        return has[:, common], [Trait(self.name, self.describe(self.values[k])) for k in common]

    def news(self, known: Array, rows: Array) -> News:
        """A column in which many values occur only once has new ones all the time."""
        counts = np.bincount(self.codes[known], minlength=len(self.values))
        new = rows[counts[self.codes[rows]] == 0] if (counts == 1).sum() <= RARE * len(known) else []
        return {
            int(row): (
                self.name,
                f"No training row has {self.describe(self.values[self.codes[row]])}, as this one does.",
            )
            for row in new
        }


@dataclass(frozen=True, eq=False)
class Words:
    """`has` is rows x `vocabulary`. The columns of a sparse matrix count as words, with "column" as their `noun`."""

    name: Hashable
    has: Any
    vocabulary: Any
    noun: str

    def _spelt(self, word: int) -> str:
        return f'"{_value(self.vocabulary[word])}"' if self.noun == "word" else str(self.vocabulary[word])

    def traits(self, n_train: int) -> tuple[Any, list[Trait]]:
        common = np.flatnonzero(self.has[:n_train].sum(axis=0) >= FEWEST_ROWS)
        start = "the word" if self.noun == "word" else "an entry in column"
        return self.has[:, common], [
            Trait((self.name, word), f"{start} {self._spelt(word)}") for word in common.tolist()
        ]

    def news(self, known: Array, rows: Array) -> News:
        """Any text has some new words. A row is news if most of its words are, and more than in nearly any other."""
        seen, asked = self.has[known], self.has[rows]
        counts = seen.sum(axis=0)
        only_there, lengths = seen @ (counts == 1).astype(int), seen.sum(axis=1)
        usual = only_there.sum() / max(lengths.sum(), 1)

        def surprise(n_new: Array, n_words: Array) -> Array:
            return np.asarray((n_new - usual * n_words) / np.sqrt(np.maximum(n_words, 1)))

        found: News = {}
        n_new, n_words = asked @ (counts == 0).astype(int), asked.sum(axis=1)
        is_news = surprise(n_new, n_words) > np.quantile(surprise(only_there, lengths), 1 - RARE, method="higher")
        for k in np.flatnonzero(is_news & (2 * n_new > n_words)):
            new = [self._spelt(word) for word in asked[[k]].indices if not counts[word]]
            share = f"{len(new):,} of its {n_words[k]:,} {self.noun}s"
            sentence = f"No training row has {share}, such as {listing(new[:MOST_WORDS])}."
            found[int(rows[k])] = f"the {self.noun}s", sentence
        return found


Column = Numbers | Categories | Words


def columns_of(table: Any) -> list[Column]:
    """Read a DataFrame or a sparse matrix. Cells that hold several values, such as vectors, are passed over."""
    if sparse.issparse(table):
        used, places = np.unique(table.indices, return_inverse=True)
        has = sparse.csr_array((table.data != 0, places, table.indptr), (table.shape[0], len(used)), copy=True)
        has.eliminate_zeros()
        return [Words("its entries", has, used, "column")]
    table, types = table.infer_objects(), pd.api.types
    is_number = np.array([types.is_any_real_numeric_dtype(kind) for kind in table.dtypes], dtype=bool)
    values = table.iloc[:, is_number].to_numpy(float, na_value=np.nan)
    columns: list[Column] = [Numbers(table.columns[is_number], np.where(np.isfinite(values), values, np.nan))]
    for name, cells in table.iloc[:, ~is_number].items():
        if cells.dtype != object or not any(map(types.is_list_like, cells)):
            columns.append(_of_cells(name, cells))
    return columns


def _of_cells(name: Hashable, cells: pd.Series) -> Column:
    codes, values = pd.factorize(cells, use_na_sentinel=False)
    sample = list(map(cell_text, cells.iloc[:: 1 + len(cells) // SAMPLE_ROWS]))
    if not is_text(sample):
        return categories(name, codes, values)
    is_sparse = all(map(_ENTRIES.fullmatch, sample))
    counter = CountVectorizer(analyzer=re.compile(r"(\d+):").findall if is_sparse else words, binary=True, dtype=bool)
    try:
        has = sparse.csr_array(counter.fit_transform(cell_text(value).lower() for value in values))
    except ValueError:  # not one word
        return categories(name, codes, values)
    return Words(name, has[codes], counter.get_feature_names_out(), "column" if is_sparse else "word")


def categories(name: Hashable, codes: Array, values: Any) -> Categories:
    return Categories(name, codes, values, partial(_is, name))
