"""Parquet, through pyarrow."""

import io
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from psi_exact.tables.cells import Respelt, spelt
from psi_exact.tables.formats.grid import Grid, numbered, parsed_as
from psi_exact.tables.limits import require_shape, require_within

BATCH_ROWS = 1024  # read between two looks at the limit


def parquet_grid(path: Path, content: bytes) -> Grid:
    with parsed_as(path, "Parquet"):
        # In nanoseconds, which are pyarrow's default, Spark's times overflow outside the years 1677 to 2262.
        file = ParquetFile(io.BytesIO(content), coerce_int96_timestamp_unit="us")
        facts = file.metadata
        require_shape(path, facts.num_rows, facts.num_columns)
        groups = map(facts.row_group, range(facts.num_row_groups))
        require_within(path, "bytes unpacked", sum(group.total_byte_size for group in groups))
        schema = _flat(pa.Table.from_batches([], file.schema_arrow)).schema
    singles = [spelt(field.name) for field in schema if pa.types.is_float32(_item_type(field.type))]
    rows = numbered(chain([schema.names], _rows(path, file, content)))
    return Grid("Parquet", rows, has_schema=True, singles=singles)


def _rows(path: Path, file: Any, content: bytes) -> Iterator[tuple[Any, ...]]:
    has_spark_times = any(column.physical_type == "INT96" for column in file.schema)
    in_nanoseconds = _batches(path, ParquetFile(io.BytesIO(content)))
    with parsed_as(path, "Parquet"):
        for columns in _batches(path, file):
            others = next(in_nanoseconds) if has_spark_times else columns
            yield from zip(*map(_values, columns, others), strict=True)


def _batches(path: Path, file: Any) -> Iterator[list[Any]]:
    size = 0
    for batch in file.iter_batches(BATCH_ROWS):
        size += batch.nbytes  # a repeated value is stored once, so the recorded size can be far too low
        require_within(path, "bytes unpacked", size)
        yield _flat(pa.Table.from_batches([batch])).columns


def _flat(table: Any) -> Any:
    """The fields of a struct become the columns `struct.field`."""
    return _flat(table.flatten()) if any(map(pa.types.is_struct, table.schema.types)) else table


def _item_type(kind: Any) -> Any:
    return _item_type(kind.field(0).type) if kind.num_fields == 1 else kind


def _values(column: Any, in_nanoseconds: Any) -> Any:
    if column.type != in_nanoseconds.type:
        pairs = zip(column.to_pylist(), in_nanoseconds.to_pylist(), strict=True)
        return [Respelt(spelt(time), spelt(other)) for time, other in pairs]
    holds_vectors = column.type.num_fields == 1 and pa.types.is_floating(column.type.field(0).type)
    return column.to_numpy() if holds_vectors else column.to_pylist()
