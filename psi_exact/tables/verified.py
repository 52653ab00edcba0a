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
from psi_exact.base.saving import VERIFIED_COLUMNS, inert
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
    filled = sorted(f"{_name_key(name)}={_value_key(cell)}" for name, cell in cells.items() if cell)
    return "r" + hashlib.blake2s("\n".join(filled).encode(errors="replace"), digest_size=4).hexdigest()


def read_verified(files: File | Iterable[File], labels: Any, contents: Any = None) -> dict[Any, Any]:
    """The true label by training row, as `explain` takes it for `verified`.

    Parameters
    ----------
    files : a verified-labels CSV, or several, of which a later one overrules an earlier one.
    labels : the training labels. A Series gives the rows' names, and otherwise they go by position.
    contents : the `contents` of the training table. A file whose fingerprints are of other rows is then refused.
    """
    labels = pd.Series(labels)
    if labels.index.has_duplicates:
        raise InputError("The training labels need an index that names each row once.")
    verified: dict[Any, Any] = {}
    for file in [files] if isinstance(files, str | PathLike) else files:
        found = read_findings(read_sheet(Path(file), STANDARD, ROW), labels, contents)
        if not found:
            note(f"{file} has nothing in its column {NEW_LABEL!r}, so it verifies no label.")
        verified |= found
    return verified


def read_withdrawn(sheet: Sheet, labels: Any) -> list[Any]:
    """The rows that have a line, but no verified label."""
    found = map(_row_lookup(labels).find, sheet.column(ROW)[sheet.column(NEW_LABEL) == ""])
    return [row for row in found if row is not None]


def _row_lookup(labels: Any) -> _Lookup:
    return _Lookup(labels.index.tolist(), loose=pd.api.types.is_numeric_dtype(labels.index))


def read_findings(sheet: Sheet, labels: Any, contents: Any) -> dict[Any, Any]:
    names = labels.unique().tolist()
    rows, classes = _row_lookup(labels), _Lookup(names, loose=True)
    new_labels = sheet.column(next(filter(sheet.name, NEW_LABEL_NAMES), NEW_LABEL))
    sheet.require_computed([new_labels.name])
    old_labels = sheet.column(OLD_LABEL) if sheet.name(OLD_LABEL) else {}
    fingerprints = sheet.column(FINGERPRINT) if sheet.name(FINGERPRINT) and contents is not None else {}
    verified: dict[Any, Any] = {}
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
        if (mark := fingerprints.get(line)) and mark != fingerprint(contents.loc[row].to_dict()):
            raise InputError(
                f"{place}: row {row_text} has other contents than when it was checked. Was this made for another "
                f"training file? If you only edited the rows or added a column, delete the column {FINGERPRINT!r}."
            )
        if verified.setdefault(row, label) != label:
            raise InputError(f"{place} gives row {row_text} the label {text!r}, but an earlier line gave it another.")
    return verified
