"""A file as a table of text cells under its header."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from psi_exact.base.errors import InputError, some
from psi_exact.base.notes import note
from psi_exact.report.wording import counted
from psi_exact.tables.formats import Format, Grid, Row, grids
from psi_exact.tables.limits import require_shape
from psi_exact.tables.spellings import matching_name

HEADER_WITHIN = 30  # rows that are not blank
UNNAMED = "unnamed column"


@dataclass(frozen=True)
class Sheet:
    """`cells` holds text without surrounding spaces, "" for an empty cell, and is indexed by line number."""

    path: Path
    cells: Any
    separator: str | None

    def place(self, line: int) -> str:
        return f"{self.path}, {'line' if self.separator else 'row'} {line}"

    def name(self, wanted: str) -> str | None:
        return matching_name(wanted, self.cells.columns)

    def column(self, wanted: str, advice: str = "") -> Any:
        if (name := self.name(wanted)) is None:
            raise InputError(f"{self.path} has no column {wanted!r}.{advice} Its columns are {_names(self.cells)}.")
        return self.cells[name]


def read_cells(path: Path) -> Any:
    """The cells under the header, with the data rows numbered from 0."""
    return read_sheet(path, Format()).cells.reset_index(drop=True)


def read_sheet(path: Path, form: Format, key: str | None = None) -> Sheet:
    """The table whose header names the column `key`, below any titles."""
    tops = [(grid, list(islice(_filled(grid), HEADER_WITHIN))) for grid in grids(path, form, key)]
    tops = [(grid, top) for grid, top in tops if top]
    if not tops:
        raise InputError(f"{path} is empty.")
    found = [(grid, top, start) for grid, top in tops if (start := _header_position(top, key)) is not None]
    if not found:
        grid, top = tops[0]
        names = top[_header_position(top, None) or 0][1]
        advice = " If they are split or spelt wrongly, pass --separator or --encoding." if grid.separator else ""
        raise InputError(f"{path} has no column {key!r}. Its columns are {_names(names)}.{advice}")
    if len(found) > 1:
        names = [grid.name for grid, _, _ in found]
        raise InputError(f"{path} has a table on each of the sheets {some(names)}. Choose one with --sheet.")
    grid, top, start = found[0]
    if start:
        note(f"{path}: the header is on line {top[start][0]}, and what stands above it was skipped.")
    return _under_header(path, grid, top[start][1], chain(top[start + 1 :], _filled(grid)))


def _names(names: Any) -> str:
    return some([name[:40] for name in names], 20)


def _filled(grid: Grid) -> Iterator[Row]:
    return (row for row in grid.rows if any(row[1]))


def _header_position(top: list[Row], key: str | None) -> int | None:
    """A title fills few cells of its row. So does a header whose first column has no name, if the table is narrow."""
    widths = [sum(map(bool, cells)) for _, cells in top]
    named = [k for k, (_, cells) in enumerate(top) if key is None or matching_name(key, cells) is not None]
    return next((k for k in named if 2 * widths[k] > max(widths)), named[0] if named else None)


def _under_header(path: Path, grid: Grid, header: list[str], rows: Iterator[Row]) -> Sheet:
    require_shape(path, 0, len(header))
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise InputError(f"{path} has more than one column named {some(repeated)}.")
    place = Sheet(path, None, grid.separator).place
    width = 1 + max(k for k, name in enumerate(header) if name)
    lines, table = [], []
    for line, cells in rows:
        if len(cells) != width:
            if any(cells[width:]) or (grid.separator and len(cells) < width):
                advice = f" A cell that holds {grid.separator!r} must be in quotes." if grid.separator else ""
                raise InputError(
                    f"{place(line)} has {counted(len(cells), 'cell')}, but the header names {width} columns.{advice}"
                )
            cells = cells[:width] + [""] * (width - len(cells))
        if cells == header[:width]:
            raise InputError(f"{place(line)} repeats the header. Delete it.")
        lines.append(line)
        table.append(cells)
        if not len(table) % 256:
            require_shape(path, len(table), width)
    require_shape(path, len(table), width)
    names = [name or f"{UNNAMED} {k + 1}" for k, name in enumerate(header[:width])]
    frame = pd.DataFrame(table, lines, names, dtype=object)
    blank = [name for name, given in zip(names, header, strict=False) if not given and not frame[name].any()]
    return Sheet(path, frame.drop(columns=blank), grid.separator)
