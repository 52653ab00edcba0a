"""The input files' rows, as the reports take them."""

from argparse import Namespace
from functools import partial
from typing import Any

from scipy.sparse import csr_array

from psi_exact.base.errors import InputError
from psi_exact.cli.labels.inputs import Inputs
from psi_exact.report.sources import Rows, Sources
from psi_exact.tables.columns.kinds import SPARSE
from psi_exact.tables.columns.sparse import as_matrix
from psi_exact.tables.spellings import matching_name
from psi_exact.tables.tables import Table
from psi_exact.tables.verified import fingerprint


def sources_of(inputs: Inputs, options: Namespace) -> Sources:
    tables = inputs.tables
    train = _rows(tables.train, tables.kinds, options.contents)
    test = _rows(tables.test, tables.kinds, options.contents) if tables.test else train
    return Sources(train, test, tables.train.y, inputs.tested.y, options.group or "group")


def _rows(table: Table, kinds: dict[str, str], shown: str | None) -> Rows:
    origin, of_row = table.origin, partial(_fingerprint, table.contents)
    file = origin.path.name if origin.title is None else f"{origin.path.name}, sheet {origin.title}"
    values = next((csr_array(as_matrix(table.values[name])) for name in kinds if kinds[name] == SPARSE), table.values)
    rows = Rows(table.contents, values, file, origin.lines, origin.unit, of_row, folder=origin.path.parent.absolute())
    if shown is None:
        return rows
    if (name := matching_name(shown, list(table.contents))) is None:
        raise InputError(f"{origin.path} has no column {shown!r} beside its label and its id, for --contents to show.")
    return rows.showing(table.contents[[name]])


def _fingerprint(contents: Any, position: int) -> str:
    return fingerprint(contents.iloc[position].to_dict())
