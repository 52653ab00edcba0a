"""Numbers as people write them, with a decimal point or a decimal comma."""

import math
import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from psi_exact.cli.formats import StoredNumber
from psi_exact.cli.reading import Sheet
from psi_exact.errors import InputError

MISSING = {"", "-", "--", "?", ".", "na", "n/a", "n.a.", "nan", "null", "none", "<na>", "\\n"}
SPREADSHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
_CURRENCY = re.compile("[$€£¥₹]")
_NOTATIONS = {
    mark: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([{group} ']\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?|[+-]?inf(inity)?"
    )
    for mark, group in (".,", ",.")
}


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING or cell.lower() in SPREADSHEET_ERRORS


def number(cell: str, mark: str) -> float | None:
    """The value of `cell` if `mark` is the decimal mark, or None if it is then no number."""
    if isinstance(cell, StoredNumber):
        return float(cell)
    text = unicodedata.normalize("NFKC", cell).lower().replace("\N{MINUS SIGN}", "-")
    text = _CURRENCY.sub("", text, count=1).strip()
    if text.endswith("%"):
        text = f"{text[:-1].strip()}e-2"
    if not _NOTATIONS[mark].fullmatch(text):
        return None
    return float(re.sub(rf"[^\w+\-{mark}]", "", text).replace(",", "."))


@dataclass(frozen=True)
class Readings:
    """A column's distinct cells under each decimal mark. Missing cells are left out."""

    by_mark: dict[str, dict[str, float | None]]

    @classmethod
    def of(cls, cells: Any) -> "Readings":
        distinct = [cell for cell in cells.unique() if not is_missing(cell)]
        return cls({mark: {cell: number(cell, mark) for cell in distinct} for mark in _NOTATIONS})

    @cached_property
    def marks(self) -> list[str]:
        """Those under which every cell is a number."""
        return [mark for mark, values in self.by_mark.items() if None not in values.values()]

    @cached_property
    def best(self) -> dict[str, float | None]:
        return min(self.by_mark.values(), key=lambda values: list(values.values()).count(None))

    @property
    def strays(self) -> list[str]:
        return [cell for cell, value in self.best.items() if value is None]


class Numbers:
    """The numeric columns of one file. Those that fit just one decimal mark settle it for the others."""

    def __init__(self, sheet: Sheet, decimal: str | None) -> None:
        self._sheet, self._decimal = sheet, decimal
        self._readings: dict[str, Readings] = {}

    def readings(self, name: str) -> Readings:
        if name not in self._readings:
            self._readings[name] = Readings.of(self._sheet.column(name))
        return self._readings[name]

    def read(self, names: list[str]) -> dict[str, Any]:
        """Each column as floats, NaN where a cell is missing."""
        settled = {marks[0] for name in names if len(marks := self.readings(name).marks) == 1}
        return {name: self._column(name, settled) for name in names}

    def _column(self, name: str, settled: set[str]) -> Any:
        readings = self.readings(name)
        if not readings.marks:
            advice = f"Correct it, or pass --type {name}=category or --ignore {name}."
            raise self._refusal(name, readings.strays[0], f"but is otherwise a column of numbers. {advice}")
        values = readings.by_mark[self._mark(name, settled)]
        if infinite := [cell for cell, value in values.items() if not math.isfinite(value or 0)]:
            raise self._refusal(name, infinite[0], "which no model can use. Empty the cell to mark it as missing.")
        if len(currencies := {sign: cell for cell in values for sign in _CURRENCY.findall(cell)}) > 1:
            raise self._refusal(name, [*currencies.values()][1], f"but also amounts in {next(iter(currencies))}.")
        return self._sheet.column(name).map(values).astype(float)

    def _mark(self, name: str, settled: set[str]) -> str:
        readings, separator = self.readings(name), self._sheet.separator
        point, comma = readings.by_mark.values()
        if len(readings.marks) == 1 or point == comma:
            return readings.marks[0]
        unclear = [cell for cell in point if point[cell] != comma[cell]]
        if self._decimal or len(settled) == 1:
            return self._decimal or next(iter(settled))
        # Programs that write decimal commas put semicolons between cells.
        if separator != ";" and not settled and not any("," in cell for cell in unclear):
            return "."
        raise self._refusal(
            name,
            unclear[0],
            f"which may be {point[unclear[0]]:g} or {comma[unclear[0]]:g}. Pass --decimal point or --decimal comma.",
        )

    def _refusal(self, name: str, cell: str, reason: str) -> InputError:
        cells = self._sheet.column(name)
        return InputError(
            f"{self._sheet.place((cells == cell).idxmax())}: column {name!r} holds {cell!r:.60}, {reason}"
        )
