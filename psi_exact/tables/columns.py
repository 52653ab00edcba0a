"""What each column of the training file is: a number, a category, text, or no feature at all."""

import re
from typing import Any

from psi_exact.base.notes import note
from psi_exact.tables.numerals import is_missing, number
from psi_exact.tables.reading import UNNAMED

NUMBER, CATEGORY, TEXT = FEATURES = ("number", "category", "text")
ID, DATE, EMPTY, IGNORED = ("looks like an id", "dates", "empty", "ignored")

FEW_VALUES = 10  # up to here, numbers among words are categories, such as 2, 3, 4 and "5more"
ENOUGH_ROWS = 12  # below this, values that never repeat may be chance
SAMPLE = 300
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # scripts without spaces, in which a character counts as a word

_ID_NAME = re.compile(
    rf"(?i:(.*[ _.-])?(id|uuid|guid)|id[ _.-].*|idx|index|row|row[ _-]?(id|no|num|number)|#|{UNNAMED} 1|unnamed: 0)"
    r"|.*[a-z](Id|ID)|__index_level_\d+__"
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3(\d{4}|\d\d)"
    rf"|\d\d?[ -]{_MONTH}[ -]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})"
    r"([ t]\d\d?:\d\d.{0,22})?",
    re.IGNORECASE,
)
_WHOLE = re.compile(r"-?\d+(\.0+)?")
_WORD = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")


def kind_of(name: str, cells: Any) -> str:
    """From the column's name and cells. The labels play no part."""
    filled = cells[cells != ""]
    distinct = [cell for cell in filled.unique() if not is_missing(cell)]
    sample = distinct[:: 1 + len(distinct) // SAMPLE]
    if _ID_NAME.fullmatch(name):
        return ID
    if not distinct:
        return CATEGORY if filled.nunique() > 1 else EMPTY
    if 2 * sum(bool(_DATE.fullmatch(cell)) for cell in sample) > len(sample):
        return DATE
    numeric = [cell for cell in sample if number(cell, ".") is not None or number(cell, ",") is not None]
    are_codes = any(re.fullmatch(r"0\d+", cell) for cell in numeric) and all(map(str.isdecimal, numeric))
    if numeric and not are_codes:
        if len(numeric) == len(sample):
            return ID if _numbers_the_rows(name, cells) else NUMBER
        if len(numeric) > FEW_VALUES and 5 * len(numeric) > len(sample):
            return NUMBER  # with strays, which reading it will name
    words = sum(len(_WORD.findall(cell)) for cell in sample) / len(sample)
    seldom_repeats = 2 * len(distinct) > len(filled)
    if (words >= 2 and seldom_repeats and len(distinct) >= ENOUGH_ROWS) or (
        words >= 3 and (seldom_repeats or len(distinct) > 5 * FEW_VALUES)
    ):
        return TEXT
    return ID if len(distinct) >= max(0.9 * len(filled), ENOUGH_ROWS) else CATEGORY


def _numbers_the_rows(name: str, cells: Any) -> bool:
    if len(cells) < ENOUGH_ROWS or not all(map(_WHOLE.fullmatch, cells)) or not cells.is_unique:
        return False
    values = cells.astype(float)
    if values.max() - values.min() < 2 * len(cells):
        return True
    note(
        f"Column {name!r} is a feature, with another whole number in every row. If it is an id, pass --id or --ignore."
    )
    return False
