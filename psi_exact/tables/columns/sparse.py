"""A column whose cells list a row's numbers as svmlight does: `3:0.5 17:1`."""

import io
from typing import Any

import numpy as np
from scipy import sparse

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError
from psi_exact.tables.sheet import Sheet


def as_matrix(cells: Any) -> Any:
    """Each index is the number of its column."""
    from sklearn.datasets import load_svmlight_file  # it is slow to load, and only this format needs it

    return load_svmlight_file(io.BytesIO("".join(f"0 {cell}\n" for cell in cells).encode()), zero_based=True)[0]


def with_columns(matrix: Any, indexes: Array) -> Any:
    """A column for each of the sorted `indexes`. SciPy's own indexing takes memory for every column, filled or not."""
    entries = matrix.tocoo()
    kept = np.isin(entries.col, indexes)
    places = entries.row[kept].astype(np.int32), np.searchsorted(indexes, entries.col[kept]).astype(np.int32)
    return sparse.csr_matrix((entries.data[kept], places), (matrix.shape[0], len(indexes)))


def require_entries(sheet: Sheet, name: str) -> None:
    cells = sheet.column(name)
    if not _fault(cells):
        return
    while len(cells) > 1:
        first, second = cells.iloc[: len(cells) // 2], cells.iloc[len(cells) // 2 :]
        cells = first if _fault(first) else second
    raise InputError(f"{sheet.place(cells.index[0])} must list pairs such as 3:0.5 17:1. {_fault(cells)}")


def _fault(cells: Any) -> str | None:
    try:
        return None if np.isfinite(as_matrix(cells).data).all() else "It has a number that is not finite."
    except (ValueError, OverflowError) as error:
        return f"The cause: {error}"
