"""From the options of `explain` to its tables and its model."""

import re
from argparse import Namespace
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from psi_exact.base.errors import InputError, some
from psi_exact.base.notes import note
from psi_exact.cli.explain import MODEL_NAMES
from psi_exact.tables.formats import Format
from psi_exact.tables.model_file import OwnModel, load_model
from psi_exact.tables.models import NamedModel
from psi_exact.tables.reading import Sheet, read_sheet
from psi_exact.tables.tables import Schema, Table, column_kinds, read_tables
from psi_exact.tables.verified import read_verified


@dataclass(frozen=True)
class Inputs:
    """Without a test file, the training rows are the ones tested. `chosen` marks the tested rows to explain."""

    model: NamedModel | OwnModel
    train: Table
    test: Table | None
    trusted: Table | None
    verified: dict[Any, Any]
    chosen: Any

    @property
    def tested(self) -> Table:
        return self.test or self.train


def read_inputs(options: Namespace) -> Inputs:
    decimal = {"point": ".", "comma": ","}.get(options.decimal)
    schema = Schema(options.label, options.id, options.ignore, dict(options.type), decimal, options.as_typed)
    sheets = _read_sheets(options)
    kinds = column_kinds(sheets["train"], schema)
    model: NamedModel | OwnModel
    if options.model_file:
        loaded = load_model(options.model_file, options.trust_type, options.let_pickle_run_code)
        stated = {sheets["train"].column(name).name for name in schema.types}
        model = OwnModel.of(loaded, sheets["train"], kinds, stated)
    else:
        model = NamedModel.of(options.model or MODEL_NAMES[0], dict(options.param), kinds)
    tables = read_tables(sheets, model.kinds, schema)
    if isinstance(model, OwnModel):
        tables = {part: model.with_its_classes(table) for part, table in tables.items()}
        model = model if options.test else model.unfitted()
    train, test = tables["train"], tables.get("test")
    if test and len(extra := test.contents.columns.difference(train.contents.columns)):
        note(f"{options.test} has the columns {some(extra)}, which the training file lacks. They are no features.")
    chosen = _chosen(options.rows, (test or train).y.index)
    return Inputs(model, train, test, tables.get("trusted"), read_verified(options.verified, train.y), chosen)


def _read_sheets(options: Namespace) -> dict[str, Sheet]:
    form = Format(options.encoding, options.separator, not options.no_quotes, options.sheet)
    forms = {"train": form, "test": replace(form, sheet=options.test_sheet or options.sheet), "trusted": form}
    return {part: read_sheet(path, forms[part], options.label) for part in forms if (path := getattr(options, part))}


def _chosen(lists: list[str] | None, index: Any) -> Any:
    chosen = np.full(len(index), lists is None)
    names = index.map(str)
    for given in lists or ():
        for name in [given] if given in names else map(str.strip, given.split(",")):
            span = re.fullmatch(r"(\d{1,9})-(\d{1,9})", name) if index.dtype != object else None
            rows = (index >= int(span[1])) & (index <= int(span[2])) if span else names == name
            if not rows.any():
                raise InputError(f"--rows: no test row is named {name!r}. They are named {some(index, 3)}.")
            chosen |= rows
    return chosen
