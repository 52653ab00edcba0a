"""From the options of `explain` to its tables and its model."""

import re
from argparse import Namespace
from dataclasses import dataclass
from typing import Any

import numpy as np

from psi_exact.base.errors import InputError, some
from psi_exact.tables.files import read_tables
from psi_exact.tables.model_file import load_model
from psi_exact.tables.models import DEFAULT_MODEL, named_model
from psi_exact.tables.tables import Table, Tables
from psi_exact.tables.verified import read_verified


@dataclass(frozen=True)
class Inputs:
    """`rows` names the rows to explain, and is None for all."""

    model: Any
    tables: Tables
    verified: dict[Any, Any]
    rows: Any

    @property
    def tested(self) -> Table:
        return self.tables.test or self.tables.train


def read_inputs(options: Namespace) -> Inputs:
    own = (
        load_model(options.model_file, options.trust_type, options.let_pickle_run_code) if options.model_file else None
    )
    tables = read_tables(
        options.train,
        options.test,
        label=options.label,
        trusted=options.trusted,
        id=options.id,
        fold_by=options.fold_by,
        ignore=options.ignore,
        types=dict(options.type),
        as_typed=options.as_typed,
        model=own,
        encoding=options.encoding,
        separator=options.separator,
        decimal=options.decimal,
        quotes=not options.no_quotes,
        header=options.header,
        sheet=options.sheet,
        test_sheet=options.test_sheet,
    )
    model = named_model(options.model or DEFAULT_MODEL, tables, **dict(options.param)) if own is None else own
    rows = _chosen(options.rows, (tables.test or tables.train).y.index) if options.rows else None
    return Inputs(model, tables, read_verified(options.verified, tables.train.y), rows)


def _chosen(lists: list[str], index: Any) -> Any:
    chosen = np.zeros(len(index), dtype=bool)
    names = index.map(str)
    for given in lists:
        for name in [given] if given in names else map(str.strip, given.split(",")):
            span = re.fullmatch(r"(\d{1,9})-(\d{1,9})", name) if index.dtype != object else None
            rows = (index >= int(span[1])) & (index <= int(span[2])) if span else names == name
            if not rows.any():
                raise InputError(f"--rows: no test row is named {name!r}. They are named {some(index, 3)}.")
            chosen |= rows
    return index[chosen]
