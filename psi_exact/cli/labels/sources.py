"""The input files' rows, as the reports take them."""

from functools import partial
from typing import Any

from scipy.sparse import csr_array

from psi_exact.cli.labels.inputs import Inputs
from psi_exact.report.sources import Rows, Sources
from psi_exact.tables.columns.kinds import SPARSE
from psi_exact.tables.columns.sparse import as_matrix
from psi_exact.tables.tables import Table
from psi_exact.tables.verified import fingerprint


def sources_of(inputs: Inputs) -> Sources:
    tables = inputs.tables
    train = _rows(tables.train, tables.kinds)
    return Sources(train, _rows(tables.test, tables.kinds) if tables.test else train, tables.train.y, inputs.tested.y)


def _rows(table: Table, kinds: dict[str, str]) -> Rows:
    origin = table.origin
    file = origin.path.name if origin.title is None else f"{origin.path.name}, sheet {origin.title}"
    values = next((csr_array(as_matrix(table.values[name])) for name in kinds if kinds[name] == SPARSE), table.values)
    return Rows(table.contents, values, file, origin.lines, origin.unit, partial(_fingerprint, table.contents))


def _fingerprint(contents: Any, position: int) -> str:
    return fingerprint(contents.iloc[position].to_dict())
