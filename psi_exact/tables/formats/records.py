"""The formats that name their columns and type their values: Parquet, JSON and ARFF."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from psi_exact.base.errors import InputError, some
from psi_exact.tables.cells import spelt
from psi_exact.tables.formats.grid import Grid, Row, parsed_as
from psi_exact.tables.limits import require_shape, require_within

BATCH_ROWS = 1024  # read between two looks at the limit
_SPACE = re.compile(r"\s*")
_ARFF_TYPE = r"""(?im)^([ \t]*@attribute\s+("[^"\n]*"|'[^'\n]*'|\S+)[ \t]+){}\b.*"""


def parquet_grid(path: Path, content: bytes) -> Grid:
    return Grid("Parquet", _parquet_rows(path, content), has_schema=True)


def _parquet_rows(path: Path, content: bytes) -> Iterator[Row]:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    def flat(table: Any) -> Any:
        """The fields of a struct become the columns `struct.field`."""
        return flat(table.flatten()) if any(map(pa.types.is_struct, table.schema.types)) else table

    def values(column: Any) -> Any:
        holds_vectors = column.type.num_fields == 1 and pa.types.is_floating(column.type.field(0).type)
        return column.to_numpy() if holds_vectors else column.to_pylist()

    with parsed_as(path, "Parquet"):
        file, size = ParquetFile(io.BytesIO(content)), 0
        facts = file.metadata
        require_shape(path, facts.num_rows, facts.num_columns)
        groups = map(facts.row_group, range(facts.num_row_groups))
        require_within(path, "bytes unpacked", sum(group.total_byte_size for group in groups))
        yield from _numbered([flat(pa.Table.from_batches([], file.schema_arrow)).column_names], 0)
        first = 1
        for batch in file.iter_batches(BATCH_ROWS):
            size += batch.nbytes  # a repeated value is stored once, so the recorded size can be far too low
            require_within(path, "bytes unpacked", size)
            columns = flat(pa.Table.from_batches([batch])).columns
            yield from _numbered(zip(*map(values, columns), strict=True), first)
            first += batch.num_rows


def json_grid(path: Path, text: str) -> Grid:
    """An object for each row: one after another, as in JSON Lines, or in one list."""
    records: list[dict[str, str]] = []
    names: dict[str, None] = {}
    with parsed_as(path, "JSON"):
        for record in _json_records(text):
            if not isinstance(record, dict):
                raise InputError(f"{path}, record {len(records) + 1} is {record!r:.60}, not an object with columns.")
            if not records and _is_whole_table(record, text):
                raise InputError(
                    f"{path} holds a single JSON object. Save one for each row, as pandas does with orient='records'."
                )
            records.append(_without_repeats(list(_fields(record))))
            names |= dict.fromkeys(records[-1])
            require_shape(path, len(records), len(names))
    rows = ([record.get(name, "") for name in names] for record in records)
    return Grid("JSON", enumerate(chain([list(map(spelt, names))], rows)), "record", has_schema=True)


def _json_records(text: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(object_pairs_hook=_without_repeats), 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        value, end = decoder.raw_decode(text, space.end())
        yield from value if isinstance(value, list) else [value]


def _is_whole_table(first: dict[str, Any], text: str) -> bool:
    """As pandas saves a table by default, with an object or a list for each column."""
    holds_rows = any(isinstance(value, list) and isinstance(next(iter(value), 0), dict) for value in first.values())
    is_nested = holds_rows or all(isinstance(value, dict | list) for value in first.values())
    return is_nested and len(list(islice(_json_records(text), 2))) == 1


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        counts = Counter(name for name, _ in pairs)
        raise ValueError(f"an object repeats the key {some([name for name in counts if counts[name] > 1])}.")
    return record


def _fields(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{name}.")
        else:
            yield prefix + name, spelt(value)


def arff_grid(path: Path, text: str) -> Grid:
    import arff

    # liac-arff refuses dates, and cuts the decimals off an "integer", which Weka keeps.
    for declared, read_as in (("date", "string"), ("integer", "numeric")):
        text = re.sub(_ARFF_TYPE.format(declared), rf"\1{read_as}", text)
    with parsed_as(path, "ARFF"):
        document = arff.loads(text.replace("\t", " "), return_type=arff.DENSE_GEN)

    def rows() -> Iterator[Row]:
        with parsed_as(path, "ARFF"):
            yield from _numbered(chain([[name for name, _ in document["attributes"]]], document["data"]), 0)

    categories = [spelt(name) for name, kind in document["attributes"] if isinstance(kind, list)]
    return Grid("ARFF", rows(), "data row", has_schema=True, categories=categories)


def _numbered(rows: Iterable[Iterable[object]], first: int) -> Iterator[Row]:
    return enumerate(([spelt(value) for value in row] for row in rows), first)
