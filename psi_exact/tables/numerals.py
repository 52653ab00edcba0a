"""Numbers as people write them, with a decimal point or a decimal comma."""

import math
import re
import unicodedata
from itertools import takewhile
from typing import Any, cast

from psi_exact.base.errors import InputError
from psi_exact.tables.formats import StoredNumber
from psi_exact.tables.reading import Sheet

MISSING = {"", "-", "--", "?", ".", "na", "n/a", "n.a.", "nan", "null", "none", "<na>", "\\n"}
MISSING |= {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
_CURRENCY = re.compile("[$€£¥₹]")
_PLAIN = re.compile(r"-?\d+(\.\d+)?")
_NOTATIONS = {
    mark: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([{group} ']\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?|[+-]?inf(inity)?"
    )
    for mark, group in (".,", ",.")
}


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def number(cell: str, mark: str) -> float | None:
    """The value of `cell` if `mark` is the decimal mark, or None if it is then no number."""
    if isinstance(cell, StoredNumber) or (mark == "." and _PLAIN.fullmatch(cell)):
        return float(cell)
    text = unicodedata.normalize("NFKC", cell).lower().replace("\N{MINUS SIGN}", "-")
    text = _CURRENCY.sub("", text, count=1).strip()
    if text.endswith("%"):
        text = f"{text[:-1].strip()}e-2"
    if not _NOTATIONS[mark].fullmatch(text):
        return None
    return float(re.sub(rf"[^\w+\-{mark}]", "", text).replace(",", "."))


def readings(cells: Any) -> dict[str, dict[str, float]]:
    """The values of a column's distinct cells, under each decimal mark that makes them all numbers or missing."""
    distinct = [cell for cell in cells.unique() if not is_missing(cell)]
    found = {}
    for mark in _NOTATIONS:
        values = list(takewhile(lambda value: value is not None, (number(cell, mark) for cell in distinct)))
        if len(values) == len(distinct):
            found[mark] = dict(zip(distinct, values, strict=True))
    return cast(dict[str, dict[str, float]], found)


def _first_stray(cells: Any) -> str:
    """A cell that is no number, under the decimal mark that fits the most cells."""
    distinct = [cell for cell in cells.unique() if not is_missing(cell)]
    return str(min(([cell for cell in distinct if number(cell, mark) is None] for mark in _NOTATIONS), key=len)[0])


class Numbers:
    """The numeric columns of one file. Those that fit just one decimal mark settle it for the others."""

    def __init__(self, sheet: Sheet, names: list[str], decimal: str | None) -> None:
        self._sheet, self._decimal = sheet, decimal
        self._readings = {name: readings(sheet.column(name)) for name in names}
        self._settled = {mark for marks in self._readings.values() if len(marks) == 1 for mark in marks}

    def column(self, name: str) -> Any:
        """As floats, NaN where a cell is missing."""
        if not self._readings[name]:
            advice = f"Correct it, or pass --type {name}=category or --ignore {name}."
            stray = _first_stray(self._sheet.column(name))
            raise self._refusal(name, stray, f"but is read as a column of numbers. {advice}")
        values = self._readings[name][self._mark(name)]
        if infinite := [cell for cell, value in values.items() if not math.isfinite(value or 0)]:
            raise self._refusal(name, infinite[0], "which no model can use. Empty the cell to mark it as missing.")
        if len(currencies := {sign: cell for cell in values for sign in _CURRENCY.findall(cell)}) > 1:
            raise self._refusal(name, [*currencies.values()][1], f"but also amounts in {next(iter(currencies))}.")
        return self._sheet.column(name).map(values).astype(float)

    def _mark(self, name: str) -> str:
        found, settled, separator = self._readings[name], self._settled, self._sheet.separator
        if len(found) == 1 or found["."] == found[","]:
            return next(iter(found))
        point, comma = found.values()
        unclear = [cell for cell in point if point[cell] != comma[cell]]
        if self._decimal or len(settled) == 1:
            return self._decimal or next(iter(settled))
        # Programs that write decimal commas put no commas between cells.
        if separator == "," and not settled and not any("," in cell for cell in unclear):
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
