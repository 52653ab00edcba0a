"""Numbers as people write them, with a decimal point or a decimal comma."""

import math
import re
from itertools import takewhile
from typing import Any, cast

import pandas as pd

from psi_exact.base.errors import Option
from psi_exact.tables.cells import StoredNumber
from psi_exact.tables.sheet import Sheet, other_uses
from psi_exact.tables.spellings import plain_forms

MISSING = {"", "-", "--", "?", ".", "na", "n/a", "n.a.", "nan", "null", "none", "<na>", "nat", "\\n"}
MISSING |= {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
_CURRENCY = re.compile("[$€£¥₹]")
_AMOUNT = re.compile(rf"([+-]?){_CURRENCY.pattern} *(.*)|(.*?) *{_CURRENCY.pattern}")
_PLAIN = re.compile(r"-?\d+(\.\d+)?")
# As accountants write a negative amount. Shorter ones, such as (1) and 2-, are more often names or grades.
_DEBIT = re.compile(r"\(([^()+-]{3,})\)|([^()+-]{3,})-")
_DURATION = re.compile(
    r"(-?\d{1,5} days?,? \+?)?\d{1,5}:[0-5]\d:[0-5]\d(\.\d+)?|-?\d{1,5} days|P\d+DT\d+H\d+M[\d.]+S", re.ASCII
)
_SIGNS = str.maketrans({"\N{MINUS SIGN}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"})


def _notation(mark: str, group: str) -> re.Pattern[str]:
    thousands = rf"[1-9]\d{{0,2}}(?P<group>[{group} '])\d{{3}}((?P=group)\d{{3}})*"
    lakhs = r"|[1-9]\d?(,\d\d)+,\d{3}" if group == "," else ""
    whole = rf"{thousands}{lakhs}|\d+"
    return re.compile(rf"[+-]?(({whole})([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?|[+-]?inf(inity)?")


_NOTATIONS = {".": _notation(".", ","), ",": _notation(",", ".")}


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def number(cell: str, mark: str) -> float | None:
    """The value of `cell` if `mark` is the decimal mark, or None if it is then no number. A duration is in seconds."""
    if isinstance(cell, StoredNumber) or (mark == "." and _PLAIN.fullmatch(cell)):
        return float(cell)
    if _DURATION.fullmatch(cell):
        return _seconds(cell)
    text = plain_forms(cell).lower().translate(_SIGNS)
    if debit := _DEBIT.fullmatch(text):
        text = "-" + "".join(debit.groups(""))
    if amount := _AMOUNT.fullmatch(text):
        text = "".join(amount.groups(""))
    elif text.endswith("%"):
        text = f"{text[:-1].strip()}e-2"
    if not _NOTATIONS[mark].fullmatch(text):
        return None
    return float(re.sub(rf"[^\w+\-{mark}]", "", text).replace(",", "."))


def _seconds(duration: str) -> float | None:
    try:
        return float(pd.Timedelta(duration) / pd.Timedelta(seconds=1))
    except (ValueError, OverflowError):
        return None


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
            stray = _first_stray(self._sheet.column(name))
            raise self._sheet.refusal(
                name, stray, "but is read as a column of numbers. Correct it, or pass ", *other_uses(name, "category")
            )
        values = self._readings[name][self._mark(name)]
        if infinite := [cell for cell, value in values.items() if not math.isfinite(value or 0)]:
            raise self._sheet.refusal(
                name, infinite[0], "which no model can use. Empty the cell to mark it as missing."
            )
        if len(currencies := {sign: cell for cell in values for sign in _CURRENCY.findall(cell)}) > 1:
            raise self._sheet.refusal(name, [*currencies.values()][1], f"but also amounts in {next(iter(currencies))}.")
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
        raise self._sheet.refusal(
            name,
            unclear[0],
            f"which may be {point[unclear[0]]:g} or {comma[unclear[0]]:g}. Pass ",
            Option("decimal", "point"),
            " or ",
            Option("decimal", "comma"),
            ".",
        )
