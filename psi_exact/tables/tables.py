"""Rows with names, labels and typed features."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import pandas as pd

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, Option, some
from psi_exact.base.notes import note
from psi_exact.learners.inputs import take_rows
from psi_exact.tables.cells import StoredVector
from psi_exact.tables.columns.classes import require_classes, require_known_classes, require_single_labels
from psi_exact.tables.columns.guessing import kind_of
from psi_exact.tables.columns.kinds import CATEGORY, FEATURES, FOLDS, GROUPS, IGNORED, NUMBER, SPARSE, VECTOR, WEIGHTS
from psi_exact.tables.columns.numerals import Numbers
from psi_exact.tables.columns.sparse import require_entries
from psi_exact.tables.columns.vectors import places, vector_columns
from psi_exact.tables.formats.grid import Pieces
from psi_exact.tables.formats.label_studio import bookkeeping
from psi_exact.tables.sheet import Origin, Sheet
from psi_exact.tables.spellings import usual_spellings


@dataclass(frozen=True, eq=False)
class Table:
    """`X` holds the features, `y` the labels, and `contents` all columns as typed but the label and the id.

    `values` is a DataFrame of the features as they were read, whatever form a model has made `X` take.
    """

    X: Any
    y: Any
    contents: Any
    values: Any
    origin: Origin

    def take(self, rows: Array) -> "Table":
        """The rows at these positions."""
        X, y, contents, values = (take_rows(part, rows) for part in (self.X, self.y, self.contents, self.values))
        return Table(X, y, contents, values, replace(self.origin, lines=self.origin.lines[rows]))


@dataclass(frozen=True, eq=False)
class Tables:
    """What `read_tables` returns.

    Attributes
    ----------
    kinds : for each column, "number", "vector", "category", "text" or "sparse", or else why it is left out.
    fold_by : each training row's value in that column, as `cross_explain` takes it.
    groups : the same for the column `group`, as `explain` takes it.
    test_weight : each tested row's number in that column, under the row's name.
    """

    train: Table
    test: Table | None
    trusted: Table | None
    kinds: dict[str, str]
    fold_by: Any = None
    for_own_model: bool = False
    holdout: Table | None = None
    old: Table | None = None
    groups: Any = None
    test_weight: Any = None


@dataclass(frozen=True)
class Schema:
    """What the user said about the columns."""

    label: str
    id: str | None
    fold_by: str | None
    group: str | None
    test_weight: str | None
    ignored: Sequence[str]
    types: Mapping[str, str]
    decimal: str | None
    as_typed: bool


def column_kinds(train: Sheet, schema: Schema) -> dict[str, str]:
    """The kind of each column but the label and the id, in the file's order."""
    label = train.column(schema.label).name
    for option, name in (("id", schema.id), ("fold_by", schema.fold_by), ("group", schema.group)):
        if name is not None and train.column(name).name == label:
            raise InputError(Option(option), " and ", Option("label"), " name the same column.")
    ignored = [names for given in schema.ignored for names in ([given] if train.name(given) else given.split(","))]
    weights = None if schema.test_weight is None else train.name(schema.test_weight)  # only the test file needs it
    roles = {FOLDS: schema.fold_by, GROUPS: schema.group, WEIGHTS: weights}
    stated = {train.column(name).name: role for role, name in roles.items() if name is not None}
    stated |= {train.column(name).name: kind for name, kind in schema.types.items()}
    stated |= {train.column(name.strip()).name: IGNORED for name in ignored}
    contents = _contents(train, schema)
    train.require_computed(name for name in contents if stated.get(name) != IGNORED)
    declared = bookkeeping(train.cells.columns) | train.grid.kinds

    def kind(name: str) -> str:
        if declared.get(name, CATEGORY) != CATEGORY:
            return declared[name]
        guess = kind_of(name, contents[name], len(train.all_cells))  # a declared category may still be an id
        return CATEGORY if name in declared and guess in FEATURES else guess

    return {name: stated.get(name) or kind(name) for name in contents}


def typed_tables(sheets: dict[str, Sheet], kinds: dict[str, str], schema: Schema, respell: bool) -> dict[str, Table]:
    """A table for each of "train", and if they are there "test", "trusted" and "holdout".

    `respell` holds for categories.
    """
    features = {name: kind for name, kind in kinds.items() if kind in FEATURES}
    tables: dict[str, Table] = {}
    for part, sheet in sheets.items():
        tables[part] = _table(sheet, features, schema, tables.get("train"), named=part in ("train", "test", "old"))
    require_classes(sheets["train"], schema.label)
    if not features:
        left_out = some([f"{name}: {kind}" for name, kind in kinds.items()]) or "none"
        advice = (" ", Option("types"), " makes one.") if kinds else ()
        raise InputError(f"{sheets['train'].path} has no feature column (left out: {left_out}).", *advice)
    categories = [name for name in features if features[name] == CATEGORY and respell]
    if not schema.as_typed:
        tables = _respelt(tables, categories, schema.label)
    require_known_classes(sheets, {part: table.y for part, table in tables.items()})
    for part, table in tables.items():
        if strange := [name for name in categories if table.X[name].isin(tables["train"].X[name]).mean() < 0.5]:
            note(f"Most rows of {sheets[part].path} have a value in {some(strange)} that no training row has.")
    return tables


def _contents(sheet: Sheet, schema: Schema) -> Any:
    if sheet.cells.empty:
        raise InputError(f"{sheet.path} has a header, but no rows.")
    return sheet.cells.drop(columns={sheet.name(name) for name in (schema.label, schema.id) if name} - {None})


def _table(sheet: Sheet, features: dict[str, str], schema: Schema, train: Table | None, named: bool) -> Table:
    contents, labels = _contents(sheet, schema), sheet.column(schema.label)
    require_single_labels(sheet, schema.label, schema.as_typed)
    columns = {name: sheet.column(name, *_lacking(name)) for name in features}
    if doubled := [name for name, cells in columns.items() if cells.name != name and cells.name in features]:
        raise InputError(f"{sheet.path} has no column {doubled[0]!r}.", *_lacking(doubled[0]))
    sheet.require_computed(features)
    contents = contents.rename(columns={cells.name: name for name, cells in columns.items()})
    X = _features(sheet, features, schema.decimal, train)
    index = _ids(sheet, schema.id) if named and schema.id else sheet.positions
    X, labels, contents = (part.set_axis(index) for part in (X, labels, contents))
    return Table(X, labels, contents, X, sheet.origin(schema.label))


def _lacking(name: str) -> Pieces:
    return " The training file has it: add it here, or leave it out with ", Option("ignore", [name]), "."


def _features(sheet: Sheet, features: dict[str, str], decimal: str | None, train: Table | None) -> Any:
    numbers = Numbers(sheet, [name for name in features if features[name] == NUMBER], decimal)
    blocks = [sheet.cells[[]]]
    for name, kind in features.items():
        if kind == VECTOR:
            blocks.append(vector_columns(sheet, name, None if train is None else len(places(train.X, name))))
            following = f"{name}_{blocks[-1].shape[1]}"
            if taken := [column for column in (*blocks[-1].columns, following) if column in features]:
                raise InputError(
                    f"{sheet.path}: the vectors in {name!r} need the name of column {taken[0]!r}. Rename it."
                )
        elif kind == NUMBER:
            blocks.append(numbers.column(name).rename(name))
        elif kind == SPARSE:
            require_entries(sheet, name)
            blocks.append(sheet.column(name).rename(name))
        elif not sheet.separator and (stored := _first_vector(sheet.column(name))):
            raise sheet.refusal(name, stored, f"which is a vector, but is read as {kind}.")
        else:
            blocks.append(sheet.column(name).rename(name))
    return pd.concat(blocks, axis=1).copy()


def _first_vector(cells: Any) -> str | None:
    return next((cell for cell in cells if isinstance(cell, StoredVector)), None)


def filled_column(sheet: Sheet, name: str, what: str) -> Any:
    sheet.require_computed([name])
    cells = sheet.column(name)
    if len(empty := cells.index[cells == ""]):
        others = f", nor have {len(empty) - 1:,} more" if len(empty) > 1 else ""
        raise InputError(f"{sheet.place(empty[0])} has no {what}{others}. Fill it in, or delete the row.")
    return cells


def weights_in(sheet: Sheet, name: str, schema: Schema) -> Any:
    cells = filled_column(sheet, name, f"weight in {name!r}")
    if cells.name == sheet.column(schema.label).name:
        raise InputError(Option("test_weight"), " and ", Option("label"), " name the same column.")
    weights = Numbers(sheet, [cells.name], schema.decimal).column(cells.name)
    if len(bad := cells[~weights.between(0, math.inf, inclusive="left")]):
        raise sheet.refusal(cells.name, bad.iloc[0], "which is no weight: a finite number that is not negative.")
    return weights


def _ids(sheet: Sheet, name: str) -> Any:
    sheet.require_computed([name])
    ids = sheet.column(name)
    if len(bad := ids[(ids == "") | ids.duplicated()]):
        fault = f"repeats the id {bad.iloc[0]!r}" if bad.iloc[0] else "has no id"
        raise InputError(
            f"{sheet.place(bad.index[0])} {fault}. ", Option("id"), " must give each row a name of its own."
        )
    return pd.Index(ids.to_numpy(), dtype=object)


def _respelt(tables: dict[str, Table], categories: list[str], label: str) -> dict[str, Table]:
    usual = usual_spellings(chain.from_iterable(table.y for table in tables.values()), label)
    tables = {part: replace(table, y=table.y.map(usual)) for part, table in tables.items()}
    for name in categories:
        usual = usual_spellings(chain.from_iterable(table.X[name] for table in tables.values()), name)
        if any(value != spelling for value, spelling in usual.items()):
            for table in tables.values():
                table.X[name] = table.X[name].map(usual)
    return tables
