"""Each corrected cell becomes a copy of a cell that has the new class, so it is spelt and typed as the file does it."""

import gzip
import os
from pathlib import Path
from typing import Any

import pandas as pd

from psi_exact.base.answers import DROP
from psi_exact.base.errors import InputError, some
from psi_exact.base.notes import collected_notes
from psi_exact.base.saving import atomic
from psi_exact.tables.corrected import text, workbooks
from psi_exact.tables.formats import label_studio
from psi_exact.tables.formats.opening import decoded, unpacked
from psi_exact.tables.reading import File, read_sheet
from psi_exact.tables.sheet import Origin
from psi_exact.tables.tables import Table

GZIP = ".gz"
FORMAT_OF_SUFFIX = {
    ".csv": "delimited",
    ".tsv": "delimited",
    ".xlsx": "xlsx",
    ".parquet": "Parquet",
    ".json": "JSON",
    ".jsonl": "JSON",
    ".arff": "ARFF",
    ".svm": "svmlight",
}


def write_corrected(table: Table, labels: Any, path: File) -> None:
    """Write the file that `table` was read from to `path`, in its own format, with `labels` as its labels.

    Parameters
    ----------
    table : the `train` of `read_tables`.
    labels : a class for each of its rows, such as `result.labels`. A row with DROP is left out of the new file.
    path : the new file. It is gzipped if its name ends in .gz.
    """
    origin, path = table.origin, Path(path)
    require_correctable(origin, path)
    donors, dropped = _changes(table, labels)
    with collected_notes():  # they were said when the file was read
        if not _holds(origin.path, origin, origin.cells):
            raise InputError(f"{origin.path} has changed since it was read, so {path} was not written. Run again.")
        content = _rewritten(origin, donors, dropped)
        wanted = origin.cells.copy()
        wanted.loc[list(donors), origin.label] = origin.cells[origin.label][list(donors.values())].to_numpy()
        with atomic(path) as partial:
            partial.write_bytes(gzip.compress(content, mtime=0) if path.suffix.lower() == GZIP else content)
            if not _holds(partial, origin, wanted.drop(dropped)):
                raise InputError(
                    f"The labels of {origin.path} cannot be changed without changing more, so {path} was not "
                    "written. Save the table anew, as plain CSV if you can, and run again."
                )


def require_correctable(origin: Origin, path: Path) -> None:
    if not origin.path.is_file():
        raise InputError(f"{origin.path} is not a regular file, so it cannot be read again to write {path}.")
    if path.exists() and os.path.samefile(path, origin.path):
        raise InputError(f"{path} is an input file, and will not be written over.")
    suffix, own = _suffix(path), _suffix(origin.path)
    format = "JSON" if origin.format == label_studio.FORMAT else origin.format
    if suffix != own and FORMAT_OF_SUFFIX.get(suffix, format) != format:
        raise InputError(f"{path} would keep the format of {origin.path}, so its name cannot end in {suffix}.")


def beside_original(path: Path, tag: str, suffix: str | None = None) -> Path:
    """train.csv.gz becomes train.TAG.csv.gz, or train.TAG with the `suffix` that is given."""
    return path.with_name(f"{_without_gzip(path).stem}.{tag}{ending_of(path) if suffix is None else suffix}")


def ending_of(path: Path) -> str:
    """Such as .csv.gz."""
    return path.name[len(_without_gzip(path).stem) :]


def _without_gzip(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == GZIP else path


def _suffix(path: Path) -> str:
    return _without_gzip(path).suffix.lower()


def _changes(table: Table, labels: Any) -> tuple[dict[int, int], list[int]]:
    """For each line that changes, one that has the new class in its commonest spelling; and the lines to drop."""
    if len(labels) != len(table.y) or (isinstance(labels, pd.Series) and not labels.index.equals(table.y.index)):
        raise InputError(f"labels must have a class for each of the table's {len(table.y):,} rows, in their order.")
    spellings = table.origin.cells[table.origin.label][table.origin.lines]
    old, new = table.y.set_axis(spellings.index), pd.Series(list(labels), spellings.index)
    changed = new[old.astype(object) != new.astype(object)]
    dropped = [line for line, label in changed.items() if label is DROP]
    changed = changed.drop(dropped)
    if unknown := set(changed) - set(old):
        raise InputError(f"labels has the class {some(sorted(unknown, key=str))}, which no row of the table has.")
    lines = {label: (spellings == spellings[old == label].mode()[0]).idxmax() for label in set(changed)}
    return {int(line): int(lines[label]) for line, label in changed.items()}, dropped


def _rewritten(origin: Origin, donors: dict[int, int], dropped: list[int]) -> bytes:
    content = unpacked(origin.path)
    if not donors and not dropped:
        return content
    if origin.format == "Parquet":
        from psi_exact.tables.corrected import parquet  # pyarrow's writer is slow to load

        content = parquet.relabelled(content, origin, donors) if donors else content
        return parquet.without_rows(content, origin, dropped) if dropped else content
    if origin.format == "xlsx":
        return workbooks.rewritten(content, origin, donors, dropped)
    original = decoded(origin.path, content, origin.form)
    return original.mark + text.rewritten(original.text, origin, donors, dropped).encode(original.encoding)


def _holds(path: Path, origin: Origin, cells: Any) -> bool:
    try:
        found = read_sheet(path, origin.form, origin.label).cells
        if origin.format == label_studio.FORMAT:  # after a correction, another annotator's answer may stand for the row
            found, cells = (table.drop(columns=["annotator", "lead_time"]) for table in (found, cells))
        if len(cells) < len(origin.cells):  # the lines have moved up, and a column may have gone with its rows
            found = found.reindex(columns=found.columns.union(cells.columns), fill_value="").astype(object)
            found, cells = found.reset_index(drop=True), cells.reindex(columns=found.columns).reset_index(drop=True)
        return bool(found.equals(cells))
    except InputError:
        return False
