"""The labels that a person has checked, from the report's saved file or from a filled-in --out."""

from collections.abc import Iterable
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
from psi_exact.tables.spellings import value_key

ROW, OLD_LABEL, NEW_LABEL = VERIFIED_COLUMNS
NEW_LABEL_NAMES = (NEW_LABEL, "verified", "true_label")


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


def read_verified(files: File | Iterable[File], labels: Any) -> dict[Any, Any]:
    """The true label by training row, as `explain` takes it for `verified`.

    Parameters
    ----------
    files : a verified-labels CSV, or several, of which a later one overrules an earlier one.
    labels : the training labels. A Series gives the rows' names, and otherwise they go by position.
    """
    labels = pd.Series(labels)
    if labels.index.has_duplicates:
        raise InputError("The training labels need an index that names each row once.")
    verified: dict[Any, Any] = {}
    for file in [files] if isinstance(files, str | PathLike) else files:
        verified |= _read(read_sheet(Path(file), STANDARD, ROW), labels)
    return verified


def _read(sheet: Sheet, labels: Any) -> dict[Any, Any]:
    names = labels.unique().tolist()
    rows, classes = (
        _Lookup(labels.index.tolist(), loose=pd.api.types.is_numeric_dtype(labels.index)),
        _Lookup(names, loose=True),
    )
    new_labels = sheet.column(next(filter(sheet.name, NEW_LABEL_NAMES), NEW_LABEL))
    sheet.require_computed([new_labels.name])
    old_labels = sheet.column(OLD_LABEL) if sheet.name(OLD_LABEL) else {}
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
        if verified.setdefault(row, label) != label:
            raise InputError(f"{place} gives row {row_text} the label {text!r}, but an earlier line gave it another.")

    if not verified:
        note(f"{sheet.path} has nothing in its column {new_labels.name!r}, so it verifies no label.")
    return verified
