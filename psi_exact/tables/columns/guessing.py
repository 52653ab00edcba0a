"""What each column of the training file is: a number, a vector, a category, text, or no feature at all."""

import re
from collections.abc import Callable
from typing import Any

from psi_exact.base.errors import Option
from psi_exact.base.notes import note
from psi_exact.base.words import count_words
from psi_exact.tables.cells import StoredVector
from psi_exact.tables.columns.kinds import BYTES, CATEGORY, DATE, EMPTY, ID, NESTED, NUMBER, STRAY, TEXT, VECTOR
from psi_exact.tables.columns.numerals import is_missing, number
from psi_exact.tables.columns.vectors import vector_lengths
from psi_exact.tables.sheet import UNNAMED

FEW_VALUES = 10  # up to here, numbers among words are categories, such as 2, 3, 4 and "5more"
MANY_VALUES = 50  # above this, phrases are text although they repeat
ENOUGH_ROWS = 12  # below this, values that never repeat may be chance
NEARLY_ALL = 0.9  # of the rows, for a column whose values hardly repeat
LEAST_NUMERIC = 0.2  # of a column's values, for its words to be taken for mistakes
SEVERAL_CODES = 5  # fewer codes among numbers may be slips of the finger
SAMPLE = 300  # distinct values, which is plenty to judge a majority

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
_BYTES = re.compile(r"<\d+ bytes>|b['\"].*\\x[0-9a-f]{2}.*")
_NESTED = re.compile(r"""(\{\s*["']|\[\s*[\[{(]).*[\]}]""", re.DOTALL)
_CODE = re.compile(r"(?=.*\d)(?=.*[A-Z])[A-Z\d][A-Za-z\d ./_-]*")
_WITH_UNIT = re.compile(
    r"[\d.]+( [A-Za-z]+|[KMB]|[KMGT]B|KG|[a-z]+)|(USD|EUR|GBP|CHF|JPY|INR|Rs\.?|[A-Z][a-z]+) ?[\d.]+"
)


def kind_of(name: str, cells: Any, n_rows: int) -> str:
    """Guess a column's kind from its name and its cells. Those are of the labelled rows among `n_rows`."""
    filled = cells[cells != ""]
    distinct = [cell for cell in filled.unique() if not is_missing(cell)]
    sample = distinct[:: 1 + len(distinct) // SAMPLE]

    def mostly(fits: Callable[[str], object]) -> bool:
        return 2 * sum(bool(fits(cell)) for cell in sample) > len(sample)

    if _ID_NAME.fullmatch(name):
        return ID
    if not distinct:
        return CATEGORY if filled.nunique() > 1 else EMPTY
    if name.startswith(UNNAMED) and 2 * len(filled) < len(cells):
        return STRAY
    if mostly(_DATE.fullmatch):
        return DATE
    if any(map(_BYTES.fullmatch, sample)):
        return BYTES
    numeric = [cell for cell in sample if number(cell, ".") is not None or number(cell, ",") is not None]
    are_pairs = all(cell.startswith("(") for cell in sample)  # (1,2) alone could be a negative amount
    if numeric and not are_pairs and not _are_codes(numeric, distinct):
        if len(numeric) == len(sample):
            return ID if _numbers_the_rows(name, cells, n_rows) else NUMBER
        if len(numeric) > FEW_VALUES and len(numeric) > LEAST_NUMERIC * len(sample):
            return NUMBER  # with strays, which reading it will name
    if kind := _kind_of_lists(sample):
        return kind
    if mostly(_NESTED.fullmatch):
        return NESTED
    return _kind_of_words(sample, len(distinct), len(filled))


def _are_codes(numeric: list[str], distinct: list[str]) -> bool:
    """Digits with leading zeros, or digits among several values such as `PC 17599` and `C536379`."""
    if all(map(str.isdecimal, numeric)) and any(re.fullmatch(r"0\d+", cell) for cell in numeric):
        return True
    if 2 * sum(map(str.isdecimal, numeric)) < len(numeric):
        return False
    codes = [cell for cell in distinct if _CODE.fullmatch(cell) and not _WITH_UNIT.fullmatch(cell)]
    return sum(number(cell, ".") is None for cell in codes) >= SEVERAL_CODES


def _kind_of_lists(sample: list[str]) -> str | None:
    """For a column that mostly lists numbers. A few short lists, such as the ranges [0, 9] and [10, 19], are names."""
    lengths = vector_lengths(sample)
    if 2 * lengths.total() <= len(sample):
        return None
    is_stored = any(isinstance(cell, StoredVector) for cell in sample)
    if not is_stored and len(sample) <= FEW_VALUES and (len(lengths) > 1 or max(lengths) <= 2):
        return CATEGORY
    return VECTOR if 2 * max(lengths.values()) > lengths.total() else NESTED


def _kind_of_words(sample: list[str], n_distinct: int, n_filled: int) -> str:
    words = sum(map(count_words, sample)) / len(sample)
    seldom_repeats = 2 * n_distinct > n_filled
    if words >= 2 and seldom_repeats and n_distinct >= ENOUGH_ROWS:
        return TEXT
    if words >= 3 and (seldom_repeats or n_distinct > MANY_VALUES):
        return TEXT
    return ID if n_distinct >= max(NEARLY_ALL * n_filled, ENOUGH_ROWS) else CATEGORY


def _numbers_the_rows(name: str, cells: Any, n_rows: int) -> bool:
    if len(cells) < ENOUGH_ROWS or not all(map(_WHOLE.fullmatch, cells)) or not cells.is_unique:
        return False
    values = cells.astype(float)
    if values.max() - values.min() < 2 * n_rows:
        return True
    said = f"Column {name!r} is a feature, with another whole number in every row. If it is an id, pass "
    note(said, Option("id", name), " or ", Option("ignore", [name]), ".")
    return False
