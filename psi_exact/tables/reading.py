"""Finding the header in a file, and the table under it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from psi_exact.base.errors import InputError, Option, some
from psi_exact.base.notes import note
from psi_exact.tables.columns.numerals import number
from psi_exact.tables.formats.grid import STANDARD, Format, Grid, Pieces, Row
from psi_exact.tables.formats.opening import grids
from psi_exact.tables.limits import require_shape
from psi_exact.tables.sheet import UNNAMED, Sheet, listed
from psi_exact.tables.spellings import matching_name

HEADER_WITHIN = 30  # rows that are not blank
ROWS_BETWEEN_LIMITS = 256  # read between two looks at the limits
SENTENCE_WORDS = 3  # a cell with this many is more like a text than like a column's name
NO_HEADER = Option("header", False)

File = str | PathLike[str]


def read_cells(path: Path) -> Any:
    """The cells under the header, with the data rows numbered from 0."""
    return read_sheet(path, STANDARD).cells.reset_index(drop=True)


@dataclass(frozen=True)
class _Top:
    """The first rows of a grid, among which the header is."""

    grid: Grid
    rows: list[Row]

    def header_position(self, key: str | None) -> int | None:
        """A title fills few cells of its row. So does a header whose first column has no name, in a narrow table."""
        rows = self.rows[:1] if self.grid.has_schema else self.rows
        widths = [sum(map(bool, cells)) for _, cells in rows]
        named = [k for k, (_, cells) in enumerate(rows) if key is None or matching_name(key, cells) is not None]
        return next((k for k in named if 2 * widths[k] > max(widths)), named[0] if named else None)

    def rows_from(self, start: int) -> Iterator[Row]:
        return chain(self.rows[start:], _filled(self.grid))


def read_sheet(path: Path, form: Format, key: str | None = None) -> Sheet:
    """The table whose header names the column `key`, below any titles."""
    key = None if form.header is False else key
    tops = [_Top(grid, list(islice(_filled(grid), HEADER_WITHIN))) for grid in grids(path, form, key)]
    tops = [top for top in tops if top.rows]
    if not tops:
        raise InputError(f"{path} is empty.")
    found = [(top, start) for top in tops if (start := top.header_position(key)) is not None]
    if not found:
        raise _no_such_column(path, tops[0], form, key)
    if len(found) > 1:
        titles = some([top.grid.title for top, _ in found])
        raise InputError(
            f"{path} has a table on each of the sheets {titles}.",
            *form.advice(" Choose one with ", Option("sheet"), "."),
        )
    top, start = found[0]
    if form.header is False:
        return replace(_without_header(path, top), form=form)
    may_lack_header = form.header is None and not top.grid.has_schema
    advice = (" If the file has no header, pass ", NO_HEADER, ".") if may_lack_header else ()
    line, header = top.rows[start]
    sheet = _under_header(path, top.grid, header, top.rows_from(start + 1), advice)
    if may_lack_header and key is not None:
        _require_real_header(sheet, line, key)
    if start:
        note(f"{path}: the header is on line {line}, and what stands above it was skipped.")
    return replace(sheet, form=form)


def _filled(grid: Grid) -> Iterator[Row]:
    return (row for row in grid.rows if any(row[1]))


def _no_such_column(path: Path, top: _Top, form: Format, key: str | None) -> InputError:
    names = top.rows[top.header_position(None) or 0][1]
    advice: Pieces = () if top.grid.has_schema else (" If the file has no header, pass ", NO_HEADER, ".")
    if top.grid.separator:
        advice += (" If they are split or spelt wrongly, pass ", Option("separator"), " or ", Option("encoding"), ".")
    return InputError(f"{path} has no column {key!r}. Its columns are {listed(names)}.", *form.advice(*advice))


def _without_header(path: Path, top: _Top) -> Sheet:
    if top.grid.has_schema:
        raise InputError(f"{path} names its columns itself, so it does not go with ", NO_HEADER, ".")
    # A workbook's row ends at its last filled cell, and a text file's row has all its cells.
    width = len(top.rows[0][1]) if top.grid.separator else max(len(cells) for _, cells in top.rows)
    return _under_header(path, top.grid, [str(k + 1) for k in range(width)], top.rows_from(0), None)


def _require_real_header(sheet: Sheet, line: int, key: str) -> None:
    """In a file with no header, the label of a data row can pass for the name of the label column."""
    labels = sheet.column(key)
    if not (labels == labels.name).any():
        return
    names = sheet.cells.columns.tolist()
    if names in ([str(k + first) for k in range(len(names))] for first in (0, 1)):
        return
    doubt = f"{sheet.place(line)} was taken for the header, but {labels.name!r} is also a class in its column."
    others = [name for name in names if name != labels.name and not name.startswith(UNNAMED)]
    like_data = [_is_like_data(name, sheet.cells[name]) for name in others]
    if 2 * sum(like_data) >= len(like_data):
        raise InputError(
            doubt,
            " If the file has no header, pass ",
            NO_HEADER,
            ", which names the columns 1, 2, 3 and so on. If it has one, pass ",
            Option("header", True),
            ".",
        )
    note(doubt, " If the file has no header, pass ", NO_HEADER, ".")


def _is_like_data(name: str, cells: Any) -> bool:
    is_number = number(name, ".") is not None or number(name, ",") is not None
    return is_number or len(name.split()) >= SENTENCE_WORDS or bool((cells == name).any())


def _under_header(path: Path, grid: Grid, header: list[str], rows: Iterator[Row], advice: Pieces | None) -> Sheet:
    """`advice` ends a refusal that a missing header would explain. It is None if the header is not the file's."""
    require_shape(path, 0, len(header))
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise InputError(f"{path} has more than one column named {some(repeated)}.", *advice or ())
    place = Sheet(path, None, grid).place
    n_named = width = 1 + max(k for k, name in enumerate(header) if name)
    lines, table = [], []
    for line, cells in rows:
        if len(cells) != n_named:
            if grid.separator and (len(cells) < n_named or any(cells[len(header) :]) or _spills(cells, header)):
                expected = "the first row has" if advice is None else "the header names"
                raise InputError(
                    f"{place(line)} has {len(cells)} cell{'s' * (len(cells) > 1)}, but {expected} {n_named} columns. "
                    f"A cell that holds {grid.separator!r} must be in quotes."
                )
            last = max(k for k, cell in enumerate(cells) if cell)
            if last >= n_named == width:
                note(f"{place(line)} has a cell to the right of the named columns. Check that its row is not shifted.")
            cells = cells[: max(last + 1, n_named)] + [""] * (n_named - len(cells))
            width = max(width, len(cells))
        if advice is not None and cells == header[:n_named]:
            raise InputError(f"{place(line)} repeats the header. Delete it.", *advice)
        lines.append(line)
        table.append(cells)
        if not len(table) % ROWS_BETWEEN_LIMITS:
            require_shape(path, len(table), width)
    require_shape(path, len(table), width)
    if width > n_named:
        table = [cells + [""] * (width - len(cells)) for cells in table]
    given = header[:n_named] + [""] * (width - n_named)
    names = [name or f"{UNNAMED} {k + 1}" for k, name in enumerate(given)]
    frame = pd.DataFrame(table, lines, names, dtype=object)
    nameless = [name for name, in_file in zip(names, given, strict=True) if not in_file or advice is None]
    return Sheet(path, frame.drop(columns=[name for name in nameless if not frame[name].any()]), grid, names)


def _spills(cells: list[str], header: list[str]) -> bool:
    """A row with more cells than the header, and something in one that has no name."""
    return len(cells) > len(header) and not header[-1] and bool(cells[len(header) - 1])
