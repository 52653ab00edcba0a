"""The user's files as rows with names, labels and typed features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import pandas as pd

from psi_exact.base.errors import InputError, some
from psi_exact.base.notes import note
from psi_exact.tables.columns import CATEGORY, FEATURES, IGNORED, NUMBER, kind_of
from psi_exact.tables.limits import require_within
from psi_exact.tables.numerals import Numbers
from psi_exact.tables.reading import Sheet
from psi_exact.tables.spellings import usual_spellings

ROWS_TO_JUDGE_CLASSES = 30


@dataclass(frozen=True)
class Table:
    """`X` holds the feature columns, and `contents` all columns as typed but the label and the id."""

    X: Any
    y: Any
    contents: Any

    def take(self, rows: Any) -> "Table":
        return Table(self.X.iloc[rows], self.y.iloc[rows], self.contents.iloc[rows])

    @classmethod
    def joined(cls, tables: Sequence["Table"]) -> "Table":
        parts = zip(*((table.X, table.y, table.contents) for table in tables), strict=True)
        return cls(*(pd.concat(part, ignore_index=True) for part in parts))


@dataclass(frozen=True)
class Schema:
    """What the user said about the columns."""

    label: str
    id: str | None
    ignored: Sequence[str]
    types: dict[str, str]
    decimal: str | None
    as_typed: bool


def column_kinds(train: Sheet, schema: Schema) -> dict[str, str]:
    """The kind of each column but the label and the id, in the file's order."""
    ignored = [names for given in schema.ignored for names in ([given] if train.name(given) else given.split(","))]
    stated = {train.column(name).name: kind for name, kind in schema.types.items()}
    stated |= {train.column(name.strip()).name: IGNORED for name in ignored}
    if schema.id is not None and train.column(schema.id).name == train.column(schema.label).name:
        raise InputError("--id and --label name the same column.")
    return {name: stated.get(name) or kind_of(name, cells) for name, cells in _contents(train, schema).items()}


def read_tables(sheets: dict[str, Sheet], kinds: dict[str, str], schema: Schema) -> dict[str, Table]:
    """A table for each of "train", and if they are there "test" and "trusted"."""
    features = {name: kind for name, kind in kinds.items() if kind in FEATURES}
    tables = {part: _table(sheet, features, schema, part != "trusted") for part, sheet in sheets.items()}
    _require_classes(sheets["train"], tables["train"].y, schema.label)
    if not features:
        left_out = some([f"{name}: {kind}" for name, kind in kinds.items()]) or "none"
        raise InputError(f"{sheets['train'].path} has no feature column (left out: {left_out}). --type makes one.")
    categories = [name for name in features if features[name] == CATEGORY]
    if not schema.as_typed:
        tables = _respelt(tables, categories, schema.label)
    classes = sorted(set(tables["train"].y))
    if len(classes) < 2:
        raise InputError(f"{sheets['train'].path} needs at least two classes, but has only {some(classes)}.")
    for part, table in tables.items():
        if (unseen := ~table.y.isin(classes).to_numpy()).any():
            raise InputError(
                f"{sheets[part].place(sheets[part].cells.index[unseen][0])} has the class {table.y[unseen].iloc[0]!r}, "
                f"which no training row has. The training classes are {some(classes, 20)}."
            )
        if strange := [name for name in categories if table.X[name].isin(tables["train"].X[name]).mean() < 0.5]:
            note(f"Most rows of {sheets[part].path} have a value in {some(strange)} that no training row has.")
    return tables


def _contents(sheet: Sheet, schema: Schema) -> Any:
    if sheet.cells.empty:
        raise InputError(f"{sheet.path} has a header, but no rows.")
    return sheet.cells.drop(columns={sheet.name(name) for name in (schema.label, schema.id) if name} - {None})


def _table(sheet: Sheet, features: dict[str, str], schema: Schema, named: bool) -> Table:
    contents, labels = _contents(sheet, schema), sheet.column(schema.label)
    if len(unlabelled := labels.index[labels == ""]):
        others = f", nor have {len(unlabelled) - 1:,} more" if len(unlabelled) > 1 else ""
        raise InputError(f"{sheet.place(unlabelled[0])} has no label{others}. Fill it in, or delete the row.")
    advice = " The training file has it: add it here, or leave it out with --ignore."
    columns = {name: sheet.column(name, advice) for name in features}
    if doubled := [name for name, cells in columns.items() if cells.name != name and cells.name in features]:
        raise InputError(f"{sheet.path} has no column {doubled[0]!r}.{advice}")
    contents = contents.rename(columns={cells.name: name for name, cells in columns.items()})
    numeric = [name for name in features if features[name] == NUMBER]
    numbers = Numbers(sheet, numeric, schema.decimal)
    columns |= {name: numbers.column(name) for name in numeric}
    index = _ids(sheet, schema.id) if named and schema.id else pd.RangeIndex(len(labels))
    return Table(*(part.set_axis(index) for part in (pd.DataFrame(columns, labels.index), labels, contents)))


def _ids(sheet: Sheet, name: str) -> Any:
    ids = sheet.column(name)
    if len(bad := ids[(ids == "") | ids.duplicated()]):
        fault = f"repeats the id {bad.iloc[0]!r}" if bad.iloc[0] else "has no id"
        raise InputError(f"{sheet.place(bad.index[0])} {fault}. --id must give each row a name of its own.")
    return pd.Index(ids.to_numpy(), dtype=object)


def _require_classes(train: Sheet, labels: Any, name: str) -> None:
    n_classes = labels.nunique()
    if len(labels) >= ROWS_TO_JUDGE_CLASSES and 2 * n_classes > len(labels):
        raise InputError(
            f"{train.path}: column {name!r} has {n_classes:,} values in {len(labels):,} rows, so it holds "
            "measurements or names, not classes. Is it the right --label?"
        )
    require_within(train.path, "classes", n_classes)


def _respelt(tables: dict[str, Table], categories: list[str], label: str) -> dict[str, Table]:
    usual = usual_spellings(chain.from_iterable(table.y for table in tables.values()), label)
    tables = {part: replace(table, y=table.y.map(usual)) for part, table in tables.items()}
    for name in categories:
        usual = usual_spellings(chain.from_iterable(table.X[name] for table in tables.values()), name)
        if any(value != spelling for value, spelling in usual.items()):
            for table in tables.values():
                table.X[name] = table.X[name].map(usual)
    return tables
