"""Which equal rows are copies of one another, and which are alike by chance, as in a table of few categories.

The distinct rows are told apart column by column, until a row that has a twin stands alone. Chance must then also have
made all its remaining cells equal. Where that is out of the question, the twin is a copy. Asking only about the
remaining cells keeps columns that go together, such as votes along party lines, from counting as evidence twice.
"""

from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from psi_exact.base.arrays import Array
from psi_exact.base.words import words
from psi_exact.learners.inputs import as_frame

NEVER_BY_CHANCE = 1e-8
SELDOM_BY_CHANCE = 0.01  # where this holds for most twins, something has been making copies, so all twins count
COMMON_VALUE = 5  # times as many twins as usual, such as the rows with an empty text: these do not
MOST_COLUMNS = 100  # of a table, or words of a text, that are looked at
MANY_ROWS = 20  # that are not all repeated equally often by chance


def originals(X: Any) -> Array:
    """For each row, the position of the first row that it is a copy of, or else its own."""
    table = sparse.csr_array(X).sorted_indices() if sparse.issparse(X) else as_frame(X)
    kinds = pd.factorize(row_keys(table))[0]
    _, firsts, counts = np.unique(kinds, return_index=True, return_counts=True)
    rows = np.arange(len(kinds))
    if counts.max() == 1:
        return rows
    chance = _chance_of_a_twin(table[firsts] if sparse.issparse(table) else table.iloc[firsts], len(firsts))
    is_copied = chance < NEVER_BY_CHANCE
    if np.median(chance[counts > 1]) < SELDOM_BY_CHANCE:
        is_copied |= counts <= COMMON_VALUE * np.median(counts[counts > 1])
    # A table that was appended to itself has each row as many times over, whatever else repeats in it.
    times = int(np.gcd.reduce(counts)) if len(counts) >= MANY_ROWS else 1
    turn = pd.Series(kinds).groupby(kinds).cumcount().to_numpy() % (counts // times)[kinds]
    return np.asarray(pd.Series(rows).groupby([kinds, np.where(is_copied[kinds], 0, turn)]).transform("min"))


def row_keys(table: Any) -> Array:
    if sparse.issparse(table):
        return np.asarray(table @ np.random.default_rng(0).random(table.shape[1]))
    keys = np.zeros(len(table), dtype=np.uint64)
    for _, cells in table.items():
        keys = keys * np.uint64(1_000_003) + pd.util.hash_pandas_object(_hashable(cells), index=False).to_numpy()
    return keys


def _hashable(cells: pd.Series) -> pd.Series:
    if cells.dtype != object or pd.api.types.infer_dtype(cells, skipna=False) == "string":
        return cells
    return cells.map(lambda cell: cell.tobytes().hex() if isinstance(cell, np.ndarray) else str(cell))


def _columns(table: Any) -> Iterator[Array]:
    """Each as a number for each value. A text gives a column for each word, and a sparse row one for each entry."""
    if sparse.issparse(table):
        entries = list(zip(table.indices.tolist(), table.data.tolist(), strict=True))
        yield from _by_place([entries[span] for span in map(slice, table.indptr[:-1], table.indptr[1:])])
        return
    for _, cells in table.items():
        first = cells.iloc[0]
        if isinstance(first, np.ndarray | list):
            yield from _by_place([np.ravel(cell).tolist() for cell in cells])
        elif isinstance(first, str) and 2 * cells.nunique() > len(cells):
            yield from _by_place([words(str(cell)) for cell in cells])
        else:
            yield pd.factorize(_hashable(cells), use_na_sentinel=False)[0]


def _by_place(lists: list[list[Any]]) -> Iterator[Array]:
    for items in islice(zip_longest(*lists), MOST_COLUMNS):
        yield pd.factorize(pd.Series(items, dtype=object), use_na_sentinel=False)[0]


def _chance_of_a_twin(distinct: Any, n_rows: int) -> Array:
    """The plainest columns go first, so that those which remain are the hardest to match."""
    # A yes or no that is one-hot has two columns, and counts once.
    unlike = {codes.tobytes() if codes.max() < 2 else k: codes for k, codes in enumerate(_columns(distinct))}
    columns = sorted(unlike.values(), key=lambda codes: -(np.bincount(codes) ** 2).sum())[-MOST_COLUMNS:]
    chance, alike = np.ones(n_rows), np.zeros(n_rows, dtype=np.int64)
    for codes in columns:
        counts = np.bincount(codes)
        if_new = ((counts * (counts - 1)).sum() + 2) / n_rows**2  # how often any two rows match here
        is_alone = np.bincount(alike)[alike] == 1
        chance *= np.where(is_alone, np.where(counts[codes] > 1, (counts[codes] - 1) / n_rows, if_new), 1)
        alike = pd.factorize(alike * len(counts) + codes)[0]
    return chance
