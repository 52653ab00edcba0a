"""A table times a few lines of numbers, which is most of a linear gray box's time on text."""

from typing import Any

import numpy as np
from scipy import sparse

from psi_exact.base.arrays import Array
from psi_exact.base.compiling import compiled_if_large

FEW_LINES, MANY_CELLS = range(2, 9), 50_000  # here the loop below takes half the time of SciPy's


def times_transposed(lines: Array, table: Any) -> Array:
    """`lines @ table.T`, with each line in one piece for the passes that follow. A sparse table is stored by rows."""
    if not sparse.issparse(table):
        return np.asarray(lines @ table.T)
    if len(lines) in FEW_LINES and table.nnz >= MANY_CELLS:
        return _by_fours(table.data, table.indices, table.indptr, np.ascontiguousarray(lines.T))
    return np.ascontiguousarray((table @ lines.T).T)


@compiled_if_large
def _by_fours(cells: Array, columns: Array, starts: Array, by_column: Array) -> Array:
    """Four sums stay in the processor's registers. Past the last line, that one is repeated."""
    found, last = np.empty((by_column.shape[1], len(starts) - 1), cells.dtype), by_column.shape[1] - 1
    for first in range(0, last + 1, 4):
        a, b = np.uintp(first), np.uintp(min(first + 1, last))
        c, d = np.uintp(min(first + 2, last)), np.uintp(min(first + 3, last))
        for row in range(len(starts) - 1):
            sum_a = sum_b = sum_c = sum_d = cells.dtype.type(0)
            for cell in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
                value, column = cells[cell], np.uintp(columns[cell])
                sum_a += value * by_column[column, a]
                sum_b += value * by_column[column, b]
                sum_c += value * by_column[column, c]
                sum_d += value * by_column[column, d]
            found[a, row], found[b, row], found[c, row], found[d, row] = sum_a, sum_b, sum_c, sum_d
    return found
