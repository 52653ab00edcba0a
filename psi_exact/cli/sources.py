"""The input files' rows, as the reports take them."""

from psi_exact.cli.inputs import Inputs
from psi_exact.report.sources import Rows, Sources
from psi_exact.tables.tables import Table
from psi_exact.tables.verified import fingerprint


def sources_of(inputs: Inputs) -> Sources:
    tables = inputs.tables
    train = _rows(tables.train)
    return Sources(train, _rows(tables.test) if tables.test else train, tables.train.y)


def _rows(table: Table) -> Rows:
    origin = table.origin
    file = origin.path.name if origin.title is None else f"{origin.path.name}, sheet {origin.title}"
    return Rows(table.contents, table.values, file, origin.cells.index, origin.unit, fingerprint)
