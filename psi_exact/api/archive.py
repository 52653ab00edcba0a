"""A zip file of plain data: one JSON document, whose tables and arrays are files beside it. Reading runs no code."""

import io
import json
import zipfile
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet
from scipy import sparse

from psi_exact.base.answers import DROP

DOCUMENT = "result.json"
KIND = "$kind"  # the key that marks a place in the document where a file, or a tuple, stands


def write_archive(file: Any, document: dict[str, Any]) -> None:
    """`document` holds what JSON does, and DROP, tuples, DataFrames, Series, indexes, arrays and sparse matrices."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(DOCUMENT, json.dumps(_packed(document, archive), indent=1))


def read_archive(file: Any, *, with_tables: bool = True) -> Any:
    with zipfile.ZipFile(file) as archive:
        return json.loads(
            archive.read(DOCUMENT), object_hook=partial(_unpacked, archive=archive) if with_tables else None
        )


def _packed(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, dict):
        return {name: _packed(item, archive) for name, item in value.items()}
    if isinstance(value, list):
        return [_packed(item, archive) for item in value]
    if isinstance(value, tuple):
        return {KIND: "tuple", "items": _packed(list(value), archive)}
    if isinstance(value, pd.DataFrame):
        cells = _packed_columns([cells for _, cells in value.items()], archive)
        return {KIND: "table", "cells": cells, **_packed({"index": value.index, "columns": value.columns}, archive)}
    if isinstance(value, pd.Series):
        return {KIND: "series", "table": _packed(value.to_frame(0), archive), "name": _packed(value.name, archive)}
    if isinstance(value, pd.Index):
        levels = _packed_columns([pd.Series(value.get_level_values(k)) for k in range(value.nlevels)], archive)
        return {KIND: "index", "levels": levels, "names": _packed(list(value.names), archive)}
    if sparse.issparse(value):
        rows = sparse.csr_array(value)
        return {
            KIND: "sparse",
            **_packed({"parts": (rows.data, rows.indices, rows.indptr), "shape": rows.shape}, archive),
        }
    if isinstance(value, np.ndarray):
        with _new_member(archive, ".npy") as file:
            np.save(file, value, allow_pickle=False)
        return {KIND: "array", "file": archive.namelist()[-1]}
    if value is DROP:
        return {KIND: "drop"}
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or value is pd.NA:
        return None
    return value if isinstance(value, str | int | float) else str(value)


def _new_member(archive: zipfile.ZipFile, suffix: str) -> Any:
    return archive.open(f"{len(archive.namelist())}{suffix}", "w", force_zip64=True)


def _packed_columns(columns: list[pd.Series], archive: zipfile.ZipFile) -> dict[str, Any]:
    mixed = {str(k): _packed(cells.tolist(), archive) for k, cells in enumerate(columns) if _is_mixed(cells)}
    plain = {str(k): cells.reset_index(drop=True) for k, cells in enumerate(columns) if str(k) not in mixed}
    with _new_member(archive, ".parquet") as file:
        parquet.write_table(pa.Table.from_pandas(pd.DataFrame(plain), preserve_index=False), file)
    objects = [name for name, cells in plain.items() if cells.dtype == object]
    return {KIND: "columns", "file": archive.namelist()[-1], "mixed": mixed, "objects": objects}


def _is_mixed(cells: pd.Series) -> bool:
    """Parquet gives each column one type, and has none for a tuple or for most objects."""
    if cells.dtype != object:
        return False
    kinds = set(map(type, cells)) - {type(None)}
    try:
        return len(kinds) > 1 or not kinds.isdisjoint({tuple, int, bool}) or pa.types.is_null(pa.array(cells).type)
    except (pa.ArrowException, OverflowError, UnicodeError):
        return True


def _unpacked(entry: dict[str, Any], archive: zipfile.ZipFile) -> Any:
    match entry.get(KIND):
        case "tuple":
            return tuple(entry["items"])
        case "drop":
            return DROP
        case "table":
            table = pd.DataFrame(dict(enumerate(entry["cells"])), range(len(entry["index"])))
            return table.set_axis(entry["index"]).set_axis(entry["columns"], axis=1)
        case "series":
            return entry["table"].iloc[:, 0].rename(entry["name"])
        case "index" if len(entry["levels"]) > 1:
            return pd.MultiIndex.from_arrays(entry["levels"], names=entry["names"])
        case "index":
            [level], [name] = entry["levels"], entry["names"]
            return pd.Index(level.array, level.dtype, name=name, tupleize_cols=False)
        case "columns":
            plain = parquet.read_table(io.BytesIO(archive.read(entry["file"]))).to_pandas()
            columns = {
                name: cells.astype(object) if name in entry["objects"] else cells for name, cells in plain.items()
            }
            columns |= {name: pd.Series(cells, dtype=object) for name, cells in entry["mixed"].items()}
            return [columns[str(k)] for k in range(len(columns))]
        case "sparse":
            rows = sparse.csr_array(entry["parts"], entry["shape"])
            rows.check_format(full_check=True)  # SciPy trusts the indexes otherwise
            return rows
        case "array":
            with archive.open(entry["file"]) as file:
                return np.load(file, allow_pickle=False)
    return entry
