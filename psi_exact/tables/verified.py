"""The labels that a person has checked, from the report's saved file or from a filled-in --out."""

import hashlib
from collections.abc import Hashable, Iterable, Mapping
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from psi_exact.base.answers import DROP, OfTest
from psi_exact.base.errors import InputError, Option, some
from psi_exact.base.notes import note
from psi_exact.base.saving import TEST_ROW, VERIFIED_COLUMNS, WITHDRAWN, inert
from psi_exact.learners.fingerprints import PREFIX, Verified, require_unmoved
from psi_exact.tables.formats.grid import STANDARD
from psi_exact.tables.reading import File, read_sheet
from psi_exact.tables.sheet import Sheet
from psi_exact.tables.spellings import name_key, value_key
from psi_exact.tables.tables import Tables

ROW, OLD_LABEL, NEW_LABEL, FINGERPRINT = VERIFIED_COLUMNS
NEW_LABEL_NAMES = (NEW_LABEL, "verified", "true_label")

_name_key, _value_key = lru_cache(2**16)(name_key), lru_cache(2**16)(value_key)  # rows repeat them


class _Lookup:
    """Finds a value by its text: as typed, as saved for a spreadsheet, or if `loose` as respelt by one."""

    def __init__(self, values: Any, loose: bool) -> None:
        self._exact = {str(value): value for value in values} | {inert(str(value)): value for value in values}
        self._near: dict[str, list[Any]] = {}
        for value in values if loose else ():
            self._near.setdefault(value_key(str(value)), []).append(value)

    def find(self, text: str) -> Any:
        near = self._near.get(value_key(text), [])
        return self._exact.get(text, near[0] if len(near) == 1 else None)


def fingerprint(cells: Mapping[str, str]) -> str:
    """A short name for a row's contents, the same in any order of the columns and any spelling of the values.

    It starts with a letter, so that a spreadsheet keeps it as text.
    """
    filled = sorted(
        f"{_name_key(name)}={_value_key(getattr(cell, 'raw', cell))}" for name, cell in cells.items() if cell
    )
    return "r" + hashlib.blake2s("\n".join(filled).encode(errors="replace"), digest_size=4).hexdigest()


def read_verified(
    files: File | Iterable[File],
    labels: Any,
    contents: Any = None,
    *,
    test_labels: Any = None,
    test_contents: Any = None,
) -> Verified:
    """The answers, as `explain` and `update` take them for `verified`: a label or DROP for each row.

    Parameters
    ----------
    files : a verified-labels CSV, or several, of which a later one overrules an earlier one.
    labels : the training labels. A Series gives the rows' names, and otherwise they go by position.
    contents : the `contents` of the training table. A file whose fingerprints are of other rows is then refused.
        One from `to_html` needs none: `explain` and `update` hold it to their own rows.
    test_labels, test_contents : the same for the test rows, if a file answers any.
    """
    parts = Part.both(labels, contents, test_labels, test_contents)
    verified = Verified()
    for file in [files] if isinstance(files, str | PathLike) else files:
        found = read_findings(read_sheet(Path(file), STANDARD, ROW), parts)
        if not found and not found.withdrawn:
            note(f"{file} has nothing in its column {NEW_LABEL!r}, so it verifies no label.")
        for row in (*found, *found.withdrawn):
            verified.pop(row, None)
            verified.fingerprints.pop(row, None)
        verified.update(found)
        verified.fingerprints |= found.fingerprints
        verified.withdrawn = [row for row in (*verified.withdrawn, *found.withdrawn) if row not in found]
    return verified


def require_in_place(verified: Verified, tables: Tables) -> None:
    """Hold the fingerprints that were made in Python to the rows of the files."""
    require_unmoved(verified, tables.train.values, tables.train.y.index)
    if tables.test:
        require_unmoved(verified, tables.test.values, tables.test.y.index, of_test=True)


class Part:
    """The training rows or the test rows, as a file's lines name them."""

    def __init__(self, labels: Any, contents: Any, is_test: bool) -> None:
        self.labels, self.contents, self.is_test = pd.Series(labels), contents, is_test
        self.noun, self.column = ("test", TEST_ROW) if is_test else ("training", ROW)
        if self.labels.index.has_duplicates:
            raise InputError(f"The {self.noun} labels need an index that names each row once.")
        self.rows = _Lookup(self.labels.index.tolist(), loose=pd.api.types.is_numeric_dtype(self.labels.index))
        self.classes = _Lookup(self.labels.unique().tolist(), loose=True)

    @classmethod
    def both(cls, labels: Any, contents: Any, test_labels: Any, test_contents: Any) -> list["Part"]:
        return [cls(labels, contents, False), *([] if test_labels is None else [cls(test_labels, test_contents, True)])]

    def key(self, row: Hashable) -> Hashable:
        return OfTest(row) if self.is_test else row

    def names_in(self, sheet: Sheet) -> Any:
        """The name of the row on each of its lines."""
        is_of_test = _is_of_test(sheet)
        return sheet.column(self.column if is_of_test.any() else ROW)[is_of_test == self.is_test]

    def keys_in(self, sheet: Sheet, is_wanted: Any) -> list[Hashable]:
        names = self.names_in(sheet)
        return [self.key(row) for row in map(self.rows.find, names[is_wanted[names.index]]) if row is not None]


def _is_of_test(sheet: Sheet) -> Any:
    """A filled-in --out has both columns on every line, and answers training rows."""
    return (sheet.column(ROW) == "") & ((sheet.column(TEST_ROW) != "") if sheet.name(TEST_ROW) else False)


def read_unanswered(sheet: Sheet, parts: list[Part]) -> list[Hashable]:
    """The rows that have a line, but no verified label."""
    return [key for part in parts for key in part.keys_in(sheet, sheet.column(NEW_LABEL) == "")]


def read_findings(sheet: Sheet, parts: list[Part]) -> Verified:
    answers, verified = sheet.column(next(filter(sheet.name, NEW_LABEL_NAMES), NEW_LABEL)), Verified()
    sheet.require_computed([answers.name])
    if len(parts) == 1 and (of_test := _is_of_test(sheet) & (answers != "")).any():
        raise InputError(
            f"{sheet.place(of_test.idxmax())} answers a test row, but no test labels were given to read it by."
        )
    for part in parts:
        if sheet.name(WITHDRAWN):
            verified.withdrawn += part.keys_in(sheet, (sheet.column(WITHDRAWN) != "") & (answers == ""))
        _add_findings(verified, sheet, answers, part, parts[0])
    return verified


def _add_findings(verified: Verified, sheet: Sheet, answers: Any, part: Part, train: Part) -> None:
    labels, names, by_position = part.labels, part.names_in(sheet), {}
    old_labels = sheet.column(OLD_LABEL) if sheet.name(OLD_LABEL) else {}
    fingerprints = sheet.column(FINGERPRINT) if sheet.name(FINGERPRINT) else {}
    for line, row_text in names[answers[names.index] != ""].items():
        place, text = sheet.place(line), answers[line]
        row, label = part.rows.find(row_text), train.classes.find(text)
        if row is None:
            raise InputError(
                f"{place}: no {part.noun} row is named {row_text!r}. They are named {some(labels.index, 3)}. "
                "Pass the same ",
                Option("id"),
                " as before, and keep ids as text in a spreadsheet.",
            )
        if label is None and (part.is_test or text.lower() != str(DROP)):
            classes, or_drop = sorted(train.labels.unique().tolist()), "" if part.is_test else f", nor {DROP}"
            raise InputError(f"{place}: {text!r} is not one of the classes {some(classes, 20)}{or_drop}.")
        label = DROP if label is None else label
        if (old := old_labels.get(line)) and labels.loc[row] not in (part.classes.find(old), label):
            raise InputError(
                f"{place} says that row {row_text} was labelled {old!r}, but the {part.noun} file has "
                f"{str(labels.loc[row])!r}. Was it made for another {part.noun} file?"
            )
        mark = fingerprints.get(line, "")
        if mark.startswith(PREFIX):
            verified.fingerprints[part.key(row)] = mark
        elif not mark or part.contents is None:
            by_position[line] = row, part.classes.find(old) if old else None, label
        elif mark != fingerprint(part.contents.loc[row].to_dict()):
            raise InputError(
                f"{place}: row {row_text} has other contents than when it was checked. Was this made for another "
                f"{part.noun} file? If you only edited the rows or added a column, delete the column {FINGERPRINT!r}."
            )
        if verified.setdefault(part.key(row), label) != label:
            raise InputError(f"{place} gives row {row_text} the label {text!r}, but an earlier line gave it another.")
    if pd.api.types.is_integer_dtype(labels.index):
        _require_same_order(sheet, by_position, part)


def _require_same_order(sheet: Sheet, lines: dict[int, tuple[Any, Any, Any]], part: Part) -> None:
    """`lines` has the row, the old label and the answer of each line that has only a position to go by.

    A row that already has its new label may have been corrected, or may be a stranger. With two classes every stranger
    has one of the two, so the labels must be all as they were, or all corrected.
    """
    labels = part.labels
    changing = [row for row, _, answer in lines.values() if labels.loc[row] != answer]
    done = [line for line, (row, old, _) in lines.items() if old is not None and labels.loc[row] != old]
    if changing and done:
        row, old, _ = lines[done[0]]
        raise InputError(
            f"{sheet.place(done[0])} says that row {row} was labelled {str(old)!r}, but the {part.noun} file has "
            f"{str(labels.loc[row])!r}. If its rows were sorted, added or removed since, other rows would be "
            f"relabelled: use the {part.noun} file as it was. If that row is already corrected, delete its line."
        )
    if changing or done:
        note(
            f"{sheet.path} names rows by their position alone, so it is right only if no {part.noun} row was sorted, "
            "added or removed since it was written. A column of ids keeps it safe from that."
        )
