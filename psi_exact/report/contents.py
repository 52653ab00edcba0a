"""Rows in any form that a model takes, as a table to read."""

from typing import Any

import pandas as pd
from scipy import sparse

from psi_exact.learners.inputs import as_frame

MOST_ENTRIES = 30  # of a sparse row, which fill a cell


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


def cell_text(cell: Any) -> str:
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return ""
    return f"{cell:.10g}" if isinstance(cell, float) else str(cell)


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


def _entries(columns: Any, values: Any) -> str:
    listed = ", ".join(f"{column}: {value:.3g}" for column, value in zip(columns[:MOST_ENTRIES], values, strict=False))
    return listed if len(columns) <= MOST_ENTRIES else f"{listed} and {len(columns) - MOST_ENTRIES:,} more"
