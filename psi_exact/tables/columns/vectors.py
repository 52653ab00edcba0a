"""Columns that hold a list of numbers in each cell, such as embeddings."""

import re
from collections import Counter
from itertools import count, takewhile
from typing import Any

import numpy as np
import pandas as pd

from psi_exact.base.errors import InputError, Option
from psi_exact.tables.cells import StoredVector
from psi_exact.tables.columns.numerals import is_missing
from psi_exact.tables.limits import require_within
from psi_exact.tables.sheet import Sheet

BYTES_PER_NUMBER = 4  # as embeddings are usually stored
SHORTEST_BARE = 3  # without brackets, two numbers may be one with a decimal comma
# As Python, NumPy, PyTorch, JSON or PostgreSQL writes a list.
_BRACKETED = re.compile(r"(?:(?:array|tensor)\()?(\[.*\]|\(.*\)|\{.*\})(?:,\s+\w+=[^\[\]]*\)|\))?", re.DOTALL)
_PUNCTUATION = re.compile(r"np\.\w+|, shape=.*|[\[\](){},]")
_GAP = re.compile(r"\b(None|null|NULL)\b")
_CUT = "..."


def vector(cell: str) -> Any:
    """The numbers that `cell` lists, or None if it is no list of numbers."""
    if isinstance(cell, StoredVector):
        return cell.numbers
    bracketed = _BRACKETED.fullmatch(cell)
    items = _GAP.sub("nan", _PUNCTUATION.sub(" ", bracketed[1] if bracketed else cell)).split()
    if not items or not (bracketed or (len(items) >= SHORTEST_BARE and all("." in item for item in items[:2]))):
        return None
    try:
        return np.array(items, dtype=float)
    except ValueError:
        return None


def _is_cut_short(cell: str) -> bool:
    return _CUT in cell and vector(cell.replace(_CUT, "")) is not None


def vector_lengths(cells: list[str]) -> Counter[int]:
    """How many of the cells list so many numbers."""
    found = (vector(cell.replace(_CUT, "") if _CUT in cell else cell) for cell in cells)
    return Counter(len(numbers) for numbers in found if numbers is not None)


def vector_columns(sheet: Sheet, name: str, length: int | None) -> Any:
    """A column of floats for each place in the vectors, all NaN for an empty cell. `length` is the training file's."""
    cells = sheet.column(name)
    vectors = {line: vector(cell) for line, cell in cells.items() if not is_missing(cell) and cell != "[]"}
    lengths = Counter(len(numbers) for numbers in vectors.values() if numbers is not None)
    length = length or max(lengths, key=lengths.__getitem__, default=1)
    require_within(sheet.path, "columns", length)
    require_within(sheet.path, "bytes unpacked", len(cells) * length * BYTES_PER_NUMBER)
    matrix = np.full((len(cells), length), np.nan)
    for row, (line, numbers) in zip(cells.index.get_indexer(list(vectors)), vectors.items(), strict=True):
        if fault := _fault(cells[line], numbers, length):
            raise InputError(
                f"{sheet.place(line)}: column {name!r} holds {fault}, or pass ", Option("ignore", [name]), "."
            )
        matrix[row] = numbers
    return pd.DataFrame(matrix, cells.index, [f"{name}_{place}" for place in range(length)])


def places(X: Any, name: str) -> list[str]:
    """The columns of `X` that the vectors in the column `name` became."""
    return list(takewhile(X.columns.__contains__, (f"{name}_{place}" for place in count())))


def _fault(cell: str, numbers: Any, length: int) -> str | None:
    if numbers is None and _is_cut_short(cell):
        return "a vector that was cut short with '...' when it was saved. Save it again as Parquet or as a list"
    if numbers is None:
        return f"{cell!r:.60}, but is read as a column of vectors. Correct it"
    if len(numbers) != length:
        return f"a vector of length {len(numbers):,}, where the training rows have length {length:,}. Correct it"
    return "an infinite number, which no model can use. Correct it" if np.isinf(numbers).any() else None
