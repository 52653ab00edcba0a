"""The one call that reads the user's files."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from psi_exact.base.errors import InputError, Option, require_choice, some
from psi_exact.base.notes import note
from psi_exact.learners.estimators.boosters import with_classifier_interface
from psi_exact.learners.estimators.models import require_classifier
from psi_exact.tables.columns.kinds import FEATURES, ID, TYPES
from psi_exact.tables.columns.numerals import is_missing
from psi_exact.tables.formats.grid import Format
from psi_exact.tables.models.own_model import OwnModel
from psi_exact.tables.reading import File, read_sheet
from psi_exact.tables.sheet import Sheet
from psi_exact.tables.spellings import matching_name, usual_spellings
from psi_exact.tables.tables import Schema, Tables, column_kinds, filled_column, typed_tables, weights_in
from psi_exact.tables.unlabelled import labelled_rows

DECIMAL_MARKS = {"point": ".", "comma": ","}


def read_tables(
    train: File,
    test: File | None = None,
    *,
    label: str,
    trusted: File | None = None,
    holdout: File | None = None,
    old: File | None = None,
    id: str | None = None,
    fold_by: str | None = None,
    group: str | None = None,
    test_weight: str | None = None,
    ignore: str | Sequence[str] = (),
    types: Mapping[str, str] | None = None,
    as_typed: bool = False,
    model: Any = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    quotes: bool = True,
    header: bool | None = None,
    sheet: str | None = None,
    test_sheet: str | None = None,
) -> Tables:
    """Read files in any format that the command reads. Rows with no label are left out.

    The training file settles each column's type. Whatever is decided about a file is said in a warning.

    Parameters
    ----------
    label : the column that holds the class.
    trusted : a file of further rows, whose labels are known to be right.
    holdout : a file of further test rows, which only measure what the corrections gain.
    old : an earlier version of the training file, for `compare`.
    id : the column that names rows. Without it they go by position, from 0.
    fold_by : without `test`, the column whose rows must stay in one fold, such as a patient.
    group : the training file's column of annotators, batches or sources, which `explain` takes as `groups`.
    test_weight : the test file's column that says how much each row matters; with one file, the training file's.
    ignore : columns that are no features.
    types : "number", "vector", "category" or "text", by column.
    as_typed : keep spellings such as Spam and spam apart.
    model : your own classifier. The tables then hold the columns and the classes that it was fitted on.
    encoding, separator : of a text file, where the file leaves them unclear.
    decimal : "point" or "comma", which settles a number such as 1,234.
    quotes : False if quotation marks are plain text.
    header : False if there is none, and the columns are then named "1", "2" and so on. True to take an odd one.
    sheet, test_sheet : the sheet to read of a workbook, and the test file's if it is another.
    """
    if decimal is not None:
        require_choice("decimal", decimal, DECIMAL_MARKS)
    for name, kind in (types or {}).items():
        require_choice(f"The type of {name!r}", kind, TYPES)
    if separator is not None and (not isinstance(separator, str) or len(separator) != 1 or separator in '"\r\n'):
        raise InputError(Option("separator"), f" must be one character that can separate cells, not {separator!r}.")
    if fold_by is not None and test is not None:
        raise InputError(Option("fold_by"), " is for one file alone, without a test file.")
    if test_sheet is not None and test is None:
        raise InputError(Option("test_sheet"), " needs a test file.")
    schema = Schema(
        label=str(label),
        id=None if id is None else str(id),
        fold_by=None if fold_by is None else str(fold_by),
        group=None if group is None else str(group),
        test_weight=None if test_weight is None else str(test_weight),
        ignored=[ignore] if isinstance(ignore, str) else list(map(str, ignore)),
        types={str(name): kind for name, kind in (types or {}).items()},
        decimal=DECIMAL_MARKS.get(decimal or ""),
        as_typed=as_typed,
    )
    files = {"train": train, "test": test, "trusted": trusted, "holdout": holdout, "old": old}
    paths = {part: Path(file) for part, file in files.items() if file is not None}
    form = Format(encoding, separator, quotes, header, sheet)
    sheets = _read_sheets(paths, form, test_sheet, schema.label)
    return _tables(labelled_rows(sheets, schema.label, as_typed), schema, model)


def _read_sheets(paths: dict[str, Path], form: Format, test_sheet: str | None, label: str) -> dict[str, Sheet]:
    """`form` holds for all files, so a sheet that it names need only be in one of them."""
    titles = {part: test_sheet if part == "test" and test_sheet is not None else form.sheet for part in paths}
    sheets = {part: read_sheet(path, replace(form, sheet=titles[part]), label) for part, path in paths.items()}
    for title in filter(None, (form.sheet, test_sheet)):
        asked = [sheet for part, sheet in sheets.items() if titles[part] == title]
        if not any(matching_name(title, [sheet.grid.title or ""]) for sheet in asked):
            only = asked[0].grid.title
            reason = "It is not a workbook." if only is None else f"Its only sheet is {only!r}."
            raise InputError(f"{asked[0].path} has no sheet {title!r}. {reason}")
    return sheets


def _tables(sheets: dict[str, Sheet], schema: Schema, model: Any) -> Tables:
    train = sheets["train"]
    kinds = guessed = column_kinds(train, schema)
    if "old" in sheets:  # a column that the new version has emptied may be the very cause
        before = column_kinds(sheets["old"], schema)
        kinds = kinds | {
            name: kind
            for name, kind in before.items()
            if kind in FEATURES and kinds.get(train.name(name) or name) not in FEATURES
        }
    if model is None:
        tables = typed_tables(sheets, kinds, schema, respell=True)
    else:
        require_classifier(model := with_classifier_interface(model))
        own = OwnModel.of(
            model, train, kinds, stated={train.column(name).name for name in schema.types}, label=schema.label
        )
        kinds = own.kinds
        tables = typed_tables(sheets, kinds, schema, respell=False)
        tables = {
            part: own.adapted(table, sheets[part], part in ("train", "trusted", "old"))
            for part, table in tables.items()
        }
    fold_by, weights, tested = None, None, "test" if "test" in tables else "train"
    if schema.test_weight is not None:
        weights = weights_in(sheets[tested], schema.test_weight, schema).set_axis(tables[tested].y.index)
    if "test" in tables:
        expected = [*tables["train"].contents.columns, *([] if weights is None else [weights.name])]
        if len(extra := tables["test"].contents.columns.difference(expected)):
            path = sheets["test"].path
            note(f"{path} has the columns {some(extra)}, which the training file lacks. They are no features.")
    elif schema.fold_by is None:
        _note_repeated_ids(train, [name for name, kind in guessed.items() if kind == ID])
    else:
        fold_by = _groups(train, schema.fold_by, schema.as_typed).set_axis(tables["train"].y.index)
    test, trusted, holdout = map(tables.get, ("test", "trusted", "holdout"))
    groups = (
        None
        if schema.group is None
        else _groups(train, schema.group, schema.as_typed).set_axis(tables["train"].y.index)
    )
    old = tables.get("old")
    return Tables(tables["train"], test, trusted, kinds, fold_by, model is not None, holdout, old, groups, weights)


def _groups(train: Sheet, name: str, as_typed: bool) -> Any:
    cells = filled_column(train, name, f"value in {name!r}")
    return cells if as_typed else cells.map(usual_spellings(cells, name))


def _note_repeated_ids(train: Sheet, names: list[str]) -> None:
    for name in names:
        ids = train.cells[name][~train.cells[name].map(is_missing)]
        if 1 < ids.nunique() < len(ids):
            note(
                f"Column {name!r} looks like an id, but has only {ids.nunique():,} values in {len(ids):,} rows. Rows "
                "that belong together make the model look better than it is, unless ",
                Option("fold_by", name),
                " keeps them in one fold.",
            )
