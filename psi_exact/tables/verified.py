"""The labels that a person has checked, from the report's saved file or from a filled-in --out."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from psi_exact.base.errors import InputError, Option, some
from psi_exact.base.notes import note
from psi_exact.base.saving import VERIFIED_COLUMNS, WITHDRAWN, inert
from psi_exact.learners.fingerprints import PREFIX, Verified
from psi_exact.tables.formats.grid import STANDARD
from psi_exact.tables.reading import File, read_sheet
from psi_exact.tables.sheet import Sheet
from psi_exact.tables.spellings import name_key, value_key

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


def read_verified(files: File | Iterable[File], labels: Any, contents: Any = None) -> Verified:
    """The true label by training row, as `explain` takes it for `verified`.

    Parameters
    ----------
    files : a verified-labels CSV, or several, of which a later one overrules an earlier one.
    labels : the training labels. A Series gives the rows' names, and otherwise they go by position.
    contents : the `contents` of the training table. A file whose fingerprints are of other rows is then refused.
        One from `to_html` needs none: `explain` and `update` hold it to their own rows.
    """
    labels = pd.Series(labels)
    if labels.index.has_duplicates:
        raise InputError("The training labels need an index that names each row once.")
    verified = Verified()
    for file in [files] if isinstance(files, str | PathLike) else files:
        found = read_findings(read_sheet(Path(file), STANDARD, ROW), labels, contents)
        if not found and not found.withdrawn:
            note(f"{file} has nothing in its column {NEW_LABEL!r}, so it verifies no label.")
        for row in (*found, *found.withdrawn):
            verified.pop(row, None)
            verified.fingerprints.pop(row, None)
        verified.update(found)
        verified.fingerprints |= found.fingerprints
        verified.withdrawn = [row for row in (*verified.withdrawn, *found.withdrawn) if row not in found]
    return verified


def read_unanswered(sheet: Sheet, labels: Any) -> list[Any]:
    """The rows that have a line, but no verified label."""
    found = map(_row_lookup(labels).find, sheet.column(ROW)[sheet.column(NEW_LABEL) == ""])
    return [row for row in found if row is not None]


def _row_lookup(labels: Any) -> _Lookup:
    return _Lookup(labels.index.tolist(), loose=pd.api.types.is_numeric_dtype(labels.index))


def read_findings(sheet: Sheet, labels: Any, contents: Any) -> Verified:
    names = labels.unique().tolist()
    rows, classes = _row_lookup(labels), _Lookup(names, loose=True)
    new_labels = sheet.column(next(filter(sheet.name, NEW_LABEL_NAMES), NEW_LABEL))
    sheet.require_computed([new_labels.name])
    old_labels = sheet.column(OLD_LABEL) if sheet.name(OLD_LABEL) else {}
    fingerprints = sheet.column(FINGERPRINT) if sheet.name(FINGERPRINT) else {}
    verified, by_position = Verified(), {}
    if sheet.name(WITHDRAWN):
        taken_back = sheet.column(ROW)[(sheet.column(WITHDRAWN) != "") & (new_labels == "")]
        verified.withdrawn = [row for row in map(rows.find, taken_back) if row is not None]
    for line, text in new_labels[new_labels != ""].items():
        place, row_text = sheet.place(line), sheet.column(ROW)[line]
        row, label = rows.find(row_text), classes.find(text)
        if row is None:
            raise InputError(
                f"{place}: no training row is named {row_text!r}. They are named {some(labels.index, 3)}. "
                "Pass the same ",
                Option("id"),
                " as before, and keep ids as text in a spreadsheet.",
            )
        if label is None:
            raise InputError(f"{place}: {text!r} is not one of the classes {some(sorted(names), 20)}.")
        if (old := old_labels.get(line)) and labels.loc[row] not in (classes.find(old), label):
            raise InputError(
                f"{place} says that row {row_text} was labelled {old!r}, but the training file has "
                f"{str(labels.loc[row])!r}. Was it made for another training file?"
            )
        mark = fingerprints.get(line, "")
        if mark.startswith(PREFIX):
            verified.fingerprints[row] = mark
        elif not mark or contents is None:
            by_position[line] = row, classes.find(old) if old else None
        elif mark != fingerprint(contents.loc[row].to_dict()):
            raise InputError(
                f"{place}: row {row_text} has other contents than when it was checked. Was this made for another "
                f"training file? If you only edited the rows or added a column, delete the column {FINGERPRINT!r}."
            )
        if verified.setdefault(row, label) != label:
            raise InputError(f"{place} gives row {row_text} the label {text!r}, but an earlier line gave it another.")
    if pd.api.types.is_integer_dtype(labels.index):
        _require_same_order(sheet, by_position, verified, labels)
    return verified


def _require_same_order(sheet: Sheet, lines: dict[int, tuple[Any, Any]], verified: Verified, labels: Any) -> None:
    """`lines` has the row and the old label of each line that has only a position to go by.

    A row that already has its new label may have been corrected, or may be a stranger. With two classes every stranger
    has one of the two, so the labels must be all as they were, or all corrected.
    """
    changing = [row for row, _ in lines.values() if labels.loc[row] != verified[row]]
    done = [line for line, (row, old) in lines.items() if old is not None and labels.loc[row] != old]
    if changing and done:
        row, old = lines[done[0]]
        raise InputError(
            f"{sheet.place(done[0])} says that row {row} was labelled {str(old)!r}, but the training file has "
            f"{str(labels.loc[row])!r}. If its rows were sorted, added or removed since, other rows would be "
            "relabelled: use the training file as it was. If that row is already corrected, delete its line."
        )
    if changing or done:
        note(
            f"{sheet.path} names rows by their position alone, so it is right only if no training row was sorted, "
            "added or removed since it was written. A column of ids keeps it safe from that."
        )
