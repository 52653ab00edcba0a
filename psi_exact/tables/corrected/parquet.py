"""Labels replaced in a Parquet file. Every other column is copied byte for byte, and so is the schema.

Reading a table and writing it again changes how some types are stored, and can change values. So pyarrow only encodes
the new labels. A file is its columns' chunks, one row group after another, and then a footer that says where each is.
"""

import io
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from psi_exact.base.errors import InputError
from psi_exact.tables.cells import spelt
from psi_exact.tables.corrected.thrift import Struct, read_struct, written
from psi_exact.tables.sheet import Origin

MAGIC = b"PAR1"
WRITTEN_AS = {"UNCOMPRESSED": "NONE"}  # pyarrow reports this codec by another name than it takes

# The numbers of fields in the footer, from the format's parquet.thrift.
SCHEMA, ROW_GROUPS, METADATA = 2, 4, 5
CHUNKS, GROUP_SIZE, SORTED_BY, GROUP_START, GROUP_PACKED_SIZE = 1, 2, 4, 5, 6  # of a row group
CHUNK_START, FACTS, PAGE_INDEXES = 2, 3, (4, 5, 6, 7)  # of a chunk
COLUMN_PATH, SIZE, PACKED_SIZE, PAGES, BLOOM_FILTER = 3, 6, 7, (9, 10, 11), (14, 15)  # of its facts


def relabelled(content: bytes, origin: Origin, donors: dict[int, int]) -> bytes:
    file = parquet.ParquetFile(io.BytesIO(content))
    column = list(_stored_columns(file.schema_arrow)).index(origin.label)
    encoded = _encoded_labels(file, column, donors)
    new_groups = iter(_footer(encoded)[ROW_GROUPS])
    footer, copy = _footer(content), bytearray(MAGIC)
    for number, group in enumerate(footer[ROW_GROUPS]):
        chunks, start = group[CHUNKS], len(copy)
        sources = [content] * len(chunks)
        if file.metadata.row_group(number).num_rows:
            [chunk] = next(new_groups)[CHUNKS]
            chunk[FACTS][COLUMN_PATH] = chunks[column][FACTS][COLUMN_PATH]
            group[GROUP_SIZE] += chunk[FACTS][SIZE] - chunks[column][FACTS][SIZE]
            chunks[column], sources[column] = chunk, encoded
        for chunk, source in zip(chunks, sources, strict=True):
            _append(chunk, source, copy)
        placed = {GROUP_START: start, GROUP_PACKED_SIZE: len(copy) - start}
        group.update({field: value for field, value in placed.items() if field in group})
        if any(order[1] == column for order in group.get(SORTED_BY, ())):
            del group[SORTED_BY]
    return _with_footer(bytes(copy), footer)


def without_rows(content: bytes, origin: Origin, dropped: list[int]) -> bytes:
    """Here pyarrow must encode every column. If it stores each as it was stored, the file's own schema still holds."""
    file, encoded = parquet.ParquetFile(io.BytesIO(content), coerce_int96_timestamp_unit="us"), io.BytesIO()
    table, columns, facts = file.read(), list(file.schema), file.metadata
    edges = [0, *sorted(dropped), len(table) + 1]  # rows count from 1
    table = pa.concat_tables([table.slice(start, end - start - 1) for start, end in pairwise(edges)])
    codec = facts.row_group(0).column(0).compression
    parquet.write_table(
        table,
        encoded,
        max(facts.row_group(k).num_rows for k in range(facts.num_row_groups)),
        compression=WRITTEN_AS.get(codec, codec),
        use_deprecated_int96_timestamps=any(column.physical_type == "INT96" for column in columns),
        store_decimal_as_integer=any(
            one.logical_type.type == "DECIMAL" and "INT" in one.physical_type for one in columns
        ),
    )
    for old, new in zip(columns, parquet.ParquetFile(encoded).schema, strict=True):
        if _storage(old) != _storage(new):
            raise InputError(
                f"Rows cannot be dropped from {origin.path} without changing how its column {old.path!r} is stored. "
                "Save the table anew with pandas, and run again."
            )
    copy, theirs = encoded.getvalue(), _footer(content)
    footer = _footer(copy)
    for group in footer[ROW_GROUPS]:
        for chunk, old in zip(group[CHUNKS], theirs[ROW_GROUPS][0][CHUNKS], strict=True):
            chunk[FACTS][COLUMN_PATH] = old[FACTS][COLUMN_PATH]
    footer.pop(METADATA, None)
    footer.update({field: theirs[field] for field in (SCHEMA, METADATA) if field in theirs})
    return _with_footer(copy[: _footer_start(copy)], footer)


def _storage(column: Any) -> tuple[Any, ...]:
    length = column.length if column.physical_type == "FIXED_LEN_BYTE_ARRAY" else 0
    return column.physical_type, length, column.max_definition_level, column.max_repetition_level


def _with_footer(chunks: bytes, footer: Struct) -> bytes:
    ending = written(footer)
    return chunks + ending + len(ending).to_bytes(4, "little") + MAGIC


def _footer_start(content: bytes) -> int:
    return -8 - int.from_bytes(content[-8:-4], "little")


def _footer(content: bytes) -> Struct:
    return read_struct(content[_footer_start(content) : -8])


def _append(chunk: Struct, source: bytes, copy: bytearray) -> None:
    """Page indexes and Bloom filters only speed up searches. They stand apart from the chunks, and are left out."""
    facts = chunk[FACTS]
    pages = [field for field in PAGES if facts.get(field)]
    start = min((facts[field] for field in pages), default=0)
    shift = len(copy) - start
    copy += source[start : start + facts[PACKED_SIZE]]
    facts.update({field: facts[field] + shift for field in pages})
    chunk[CHUNK_START] = 0  # as the format now asks
    for holder, fields in ((chunk, PAGE_INDEXES), (facts, BLOOM_FILTER)):
        for field in fields:
            holder.pop(field, None)


def _stored_columns(fields: Any, prefix: str = "") -> Iterator[str]:
    """For each column as it is stored, the name of the column that we read it into."""
    for field in fields:
        if pa.types.is_struct(field.type):
            yield from _stored_columns(field.type, f"{prefix}{field.name}.")
        else:
            yield from [spelt(prefix + field.name)] * _count_leaves(field.type)


def _count_leaves(kind: Any) -> int:
    kind = getattr(kind, "storage_type", kind)
    return sum(_count_leaves(kind.field(k).type) for k in range(kind.num_fields)) or 1


def _encoded_labels(file: Any, column: int, donors: dict[int, int]) -> bytes:
    """A Parquet file of the new labels alone, with the type, the nesting and the row groups of the old."""
    stored, facts = file.schema.column(column), file.metadata
    table = file.reader.read_all(column_indices=[column])
    labels = table.column(0).to_pylist()
    for row, donor in donors.items():
        labels[row - 1] = table.column(0)[donor - 1].as_py()
    table = pa.Table.from_arrays([pa.array(labels, table.schema.field(0).type)], schema=table.schema)
    codec, encoded = facts.row_group(0).column(column).compression, io.BytesIO()
    as_integer = stored.physical_type in ("INT32", "INT64")
    options = {"compression": WRITTEN_AS.get(codec, codec), "store_decimal_as_integer": as_integer}
    with parquet.ParquetWriter(encoded, table.schema, **options) as writer:
        sizes = [facts.row_group(k).num_rows for k in range(facts.num_row_groups)]
        for size, end in zip(sizes, np.cumsum(sizes).tolist(), strict=True):
            if size:
                writer.write_table(table.slice(end - size, size), size)
    return encoded.getvalue()
