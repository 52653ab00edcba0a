"""Rows in any form that a model takes, as a table to read."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import pandas as pd
from scipy import sparse

from psi_exact.base.errors import InputError
from psi_exact.base.words import count_words
from psi_exact.learners.inputs import as_frame, count_rows, dense, require_same_index

MOST_ENTRIES = 30  # of a sparse row, which fill a cell
MANY_PHRASES = 50  # more are text, although they repeat
IMAGE_ENDINGS = (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".webp", ".tif", ".tiff")


def as_table(X: Any, index: Any) -> Any:
    """A sparse row becomes one cell that lists its first entries."""
    if sparse.issparse(X):
        X = sparse.csr_array(X)
        cells = [_entries(X.indices[a:b], X.data[a:b]) for a, b in zip(X.indptr, X.indptr[1:], strict=False)]
        return pd.DataFrame({"entries other than 0": cells}, index)
    table = as_frame(X).set_axis(index)
    if isinstance(table.columns, pd.RangeIndex):
        table = table.add_prefix("column ")
    return table


def in_columns(X: Any, index: pd.Index, columns: pd.Index) -> pd.DataFrame:
    """With the `columns` of other rows. A model may take test rows in another form, or with other columns."""
    table = as_table(dense(X) if sparse.issparse(X) else X, index)
    is_named = hasattr(X, "columns") and columns.isin(table.columns).any()
    if is_named and table.columns.is_unique:
        return table.reindex(columns=columns)
    return table.set_axis(range(table.shape[1]), axis=1).reindex(columns=range(len(columns))).set_axis(columns, axis=1)


def read_contents(given: Any, index: pd.Index, whose: str) -> pd.DataFrame:
    """What a caller gives to be shown in place of the rows: a table, or a list of texts or of pictures' paths."""
    if sparse.issparse(given) or count_rows(given, "contents") != len(index):
        raise InputError(f"contents must be a table or a list of texts or paths, with {len(index):,} rows for {whose}.")
    require_same_index(pd.Series(index=index), given, f"The contents and {whose}")
    table = as_frame(given).copy()
    for name in table.columns[(table.dtypes == "object").to_numpy()]:
        table[name] = table[name].map(lambda cell: str(cell) if isinstance(cell, PurePath) else cell)
    if list(table.columns) == [0]:
        table.columns = ["text" if image_column(table) is None else "image"]
    return as_table(table, index)


def image_column(contents: pd.DataFrame) -> int | None:
    """The position of the first column that mostly names pictures."""
    for k, (_, cells) in enumerate(contents.head(MANY_PHRASES).items()):
        if sum(str(cell).lower().endswith(IMAGE_ENDINGS) for cell in cells) > len(cells) / 2:
            return k
    return None


def is_text(cells: Sequence[str]) -> bool:
    distinct = [cell for cell in dict.fromkeys(cells) if cell]
    sample = distinct[:MANY_PHRASES]
    are_many = len(distinct) > min(len(cells) / 2, MANY_PHRASES)
    return are_many and sum(map(count_words, sample)) >= 2 * len(sample)


def cell_text(cell: Any) -> str:
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return ""
    return f"{cell:.10g}" if isinstance(cell, float) else str(cell)


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


def _entries(columns: Any, values: Any) -> str:
    listed = ", ".join(f"{column}: {value:.3g}" for column, value in zip(columns[:MOST_ENTRIES], values, strict=False))
    return listed if len(columns) <= MOST_ENTRIES else f"{listed} and {len(columns) - MOST_ENTRIES:,} more"
