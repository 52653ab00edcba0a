"""A table of text cells that knows where in its file each one stands."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from psi_exact.base.errors import InputError, Option, some
from psi_exact.tables.cells import Uncomputed
from psi_exact.tables.formats.grid import STANDARD, Format, Grid, Pieces
from psi_exact.tables.spellings import matching_name

UNNAMED = "unnamed column"


@dataclass(frozen=True, eq=False)
class Origin:
    """Where a table stands in its file. The column `label` is at `position`; see `Sheet` and `Grid` for the rest.

    `cells` has all of the file's rows, and `lines` names those that the table has.
    """

    path: Path
    form: Format
    cells: Any
    lines: Any
    label: str
    position: int
    format: str
    unit: str
    separator: str | None
    title: str | None


@dataclass(frozen=True)
class Sheet:
    """`cells` holds text without surrounding spaces, "" for an empty cell, and is indexed by line number.

    `names` has the file's columns in order, also the empty ones that `cells` leaves out. If rows with no label
    were left out, `with_unlabelled` has the cells as they were.
    """

    path: Path
    cells: Any
    grid: Grid
    names: Sequence[str] = ()
    form: Format = STANDARD
    with_unlabelled: Any = None

    @property
    def all_cells(self) -> Any:
        return self.cells if self.with_unlabelled is None else self.with_unlabelled

    @property
    def positions(self) -> pd.Index:
        """Where each row stands among the file's data rows, from 0."""
        every = pd.RangeIndex(len(self.all_cells))
        return every if self.with_unlabelled is None else every[self.all_cells.index.isin(self.cells.index)]

    def origin(self, label: str) -> Origin:
        name, grid = self.column(label).name, self.grid
        where = self.all_cells, self.cells.index, name, self.names.index(name)
        return Origin(self.path, self.form, *where, grid.format, grid.unit, grid.separator, grid.title)

    @property
    def separator(self) -> str | None:
        return self.grid.separator

    def place(self, line: int) -> str:
        return f"{self.path}, {self.grid.unit} {line}"

    def name(self, wanted: str) -> str | None:
        return matching_name(wanted, self.cells.columns)

    def column(self, wanted: str, *advice: str | Option) -> Any:
        if (name := self.name(wanted)) is None:
            raise InputError(
                f"{self.path} has no column {wanted!r}.", *advice, f" Its columns are {listed(self.cells)}."
            )
        return self.cells[name]

    def refusal(self, name: str, cell: str, *reason: str | Option) -> InputError:
        """Names the first line on which the column holds `cell`."""
        line = (self.column(name) == cell).idxmax()
        return InputError(f"{self.place(line)}: column {name!r} holds {cell!r:.60}, ", *reason)

    def require_computed(self, names: Iterable[str]) -> None:
        for name in names if self.grid.title else ():
            for line, cell in self.column(name).items():
                if isinstance(cell, Uncomputed):
                    raise InputError(
                        f"{self.place(line)}: column {name!r} holds a formula whose value the file does not store. "
                        "Open the workbook in a spreadsheet program, let it calculate, and save it."
                    )


def listed(names: Iterable[str]) -> str:
    return some([name[:40] for name in names], 20)


def other_uses(name: str, kind: str) -> Pieces:
    """The end of a refusal: the column could be read as `kind`, or left out."""
    return Option("types", {name: kind}), " or ", Option("ignore", [name]), "."
