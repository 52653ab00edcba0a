"""CSV files as feature tables and labels."""

from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from psi_exact.errors import InputError, some


def read_tables(paths: list[Path], label: str, id_column: str | None) -> list[tuple[Any, Any]]:
    """(X, y) for each file. The first is the training file, which settles the columns and their types."""
    frames = [_read(path, label, id_column) for path in paths]
    columns = frames[0].columns
    if len(columns) < 2:
        raise InputError(f"{paths[0]} has no feature column.")
    numeric = [name for name in columns.drop(label) if _numbers(frames[0][name].dropna()).notna().all()]
    tables = []
    for path, frame in zip(paths, frames, strict=True):
        if missing := columns.difference(frame.columns).tolist():
            raise InputError(f"{path} lacks the training file's columns {some(missing)}.")
        X = frame[columns.drop(label)].astype(object).fillna("")
        for name in numeric:
            X[name] = _numbers(frame[name])
            if len(text := frame[name][X[name].isna()].dropna()):
                raise InputError(f"{path}: the numeric column {name!r} holds {text.iloc[0]!r}.")
        tables.append((X, frame[label]))
    return tables


def _numbers(cells: Any) -> Any:
    return pd.to_numeric(cells, errors="coerce").astype(float)


def _read(path: Path, label: str, id_column: str | None) -> Any:
    try:
        cells = pd.read_csv(path, header=None, dtype=str, keep_default_na=False, encoding="utf-8-sig")
    except ValueError as error:
        raise InputError(f"{path} is not a UTF-8 CSV file: {str(error).strip()}") from None
    cells = cells.apply(lambda column: column.str.strip()).replace("", None).dropna(how="all")
    header = cells.iloc[0].fillna("").tolist()
    if repeated := [name for name, count in Counter(header).items() if count > 1]:
        raise InputError(f"{path} has more than one column named {some(repeated)}.")
    for name in (label, id_column):
        if name is not None and name not in header:
            raise InputError(f"{path} has no column {name!r}. Its columns are {some(header, 20)}.")
    frame = cells.iloc[1:].set_axis(header, axis=1).reset_index(drop=True)
    if id_column is not None:
        frame = frame.set_index(id_column)
        if frame.index.hasnans or frame.index.has_duplicates:
            raise InputError(f"{path}: column {id_column!r} must give each row a name of its own.")
    return frame
