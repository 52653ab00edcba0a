"""Labels replaced in a Parquet file, which keeps its types, metadata and compression."""

import io
from typing import Any

import numpy as np

from psi_exact.tables.cells import spelt
from psi_exact.tables.sheet import Origin

WRITTEN_AS = {"UNCOMPRESSED": "NONE"}  # pyarrow reports this codec by another name than it takes


def relabelled(content: bytes, origin: Origin, donors: dict[int, int]) -> bytes:
    import pyarrow as pa
    from pyarrow import parquet

    file = parquet.ParquetFile(io.BytesIO(content))
    table, first = file.read(), file.metadata.row_group(0)
    order = np.arange(len(table))
    order[np.array(list(donors)) - 1] = np.array(list(donors.values())) - 1

    def with_new_labels(name: str, column: Any) -> Any:
        if spelt(name) == origin.label:
            return column.take(order)
        if not pa.types.is_struct(column.type) or not origin.label.startswith(spelt(f"{name}.")):
            return column
        struct = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        fields = [with_new_labels(f"{name}.{field.name}", struct.field(field.name)) for field in struct.type]
        return pa.StructArray.from_arrays(fields, fields=list(struct.type), mask=struct.is_null())

    columns = list(map(with_new_labels, table.column_names, table.columns))
    codec, written = first.column(0).compression, io.BytesIO()
    parquet.write_table(
        pa.Table.from_arrays(columns, schema=table.schema),
        written,
        row_group_size=first.num_rows or None,
        compression=WRITTEN_AS.get(codec, codec),
    )
    return written.getvalue()
