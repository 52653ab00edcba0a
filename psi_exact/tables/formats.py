"""Delimited text, workbooks and Parquet, each as numbered rows of text."""

import codecs
import csv
import datetime
import gzip
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Any

from bs4.dammit import UnicodeDammit
from clevercsv import Detector

from psi_exact.base.errors import InputError, PsiError
from psi_exact.base.notes import note
from psi_exact.tables.limits import MOST, require_shape, require_within
from psi_exact.tables.spellings import matching_name

SEPARATORS = [",", ";", "\t", "|"]
SAMPLE_LINES, SAMPLE_CHARACTERS = 30, 30_000
_QUOTED = re.compile('"[^"]*"')

Row = tuple[int, list[str]]


class StoredNumber(str):
    """A cell that the file holds as a number, so that its point is no thousands separator."""


@dataclass(frozen=True)
class Format:
    """What the user said about a file. None is left to the libraries."""

    encoding: str | None = None
    separator: str | None = None
    quotes: bool = True
    sheet: str | None = None


@dataclass(frozen=True)
class Grid:
    """Rows with their line numbers. Workbooks and Parquet files have no separator."""

    rows: Iterator[Row]
    separator: str | None = None
    name: str = ""


def grids(path: Path, form: Format, key: str | None) -> list[Grid]:
    """One for each visible sheet of a workbook, and a single one for any other file. Its header names `key`."""
    content = _unpacked(path)
    if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
        return [Grid(_parquet_rows(path, content))]
    if content.startswith(b"PK\x03\x04"):
        return _sheets(path, content, form.sheet)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is an .xls or password-protected workbook. Save it as a plain .xlsx or as CSV.")
    return [_delimited(path, content, form, key)]


@contextmanager
def parsed_as(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except (PsiError, MemoryError):
        raise
    except Exception as error:  # a library may fail in any way on a damaged file
        raise InputError(f"{path} cannot be read as {kind}: {error}") from None


def _unpacked(path: Path) -> bytes:
    require_within(path, "bytes unpacked", path.stat().st_size)
    with path.open("rb") as file:
        if file.peek(2).startswith(b"\x1f\x8b"):
            with parsed_as(path, "gzip"):
                return _bounded(path, gzip.GzipFile(fileobj=file))
        return _bounded(path, file)


def _bounded(path: Path, file: io.BufferedIOBase) -> bytes:
    content = io.BytesIO()
    while block := file.read(2**20):
        content.write(block)
        require_within(path, "bytes unpacked", content.tell())
    return content.getvalue()


def _decoded(path: Path, content: bytes, encoding: str | None) -> str:
    if encoding:
        with parsed_as(path, encoding):
            return content.decode(encoding).removeprefix("\ufeff")
    # A fixed order, after any byte-order mark: a statistical guess could read two files of one export differently.
    decoded = UnicodeDammit(content or " ", user_encodings=["utf-8", "windows-1252", "latin-1"])
    if not codecs.lookup(decoded.original_encoding or "utf-8").name.startswith("utf"):
        note(f"{path} is not UTF-8, and was read as {decoded.original_encoding}. --encoding names another encoding.")
    return decoded.unicode_markup or ""


def _delimited(path: Path, content: bytes, form: Format, key: str | None) -> Grid:
    text = unicodedata.normalize("NFC", _decoded(path, content, form.encoding)).replace("\0", "")
    lines = io.StringIO(text, newline=None)
    head = list(islice(lines, SAMPLE_LINES))
    separator = form.separator or _separator(head, key)
    if text.count(separator) > MOST["cells"]:  # far quicker than finding out row by row
        require_within(path, "cells", _QUOTED.sub("", text).count(separator))
    csv.field_size_limit(MOST["bytes unpacked"])
    quoting: Any = csv.QUOTE_MINIMAL if form.quotes else csv.QUOTE_NONE
    reader = csv.reader(chain(head, lines), delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)

    def rows() -> Iterator[Row]:
        line = 1
        try:
            for cells in reader:
                yield line, list(map(str.strip, cells))
                line = reader.line_num + 1
        except csv.Error:
            raise InputError(
                f"{path}, line {line}: a quotation mark opens a cell and does not close it at its end. "
                "If quotation marks are plain text in this file, pass --no-quotes."
            ) from None

    return Grid(rows(), separator)


def _separator(head: list[str], key: str | None) -> str:
    """Cells of prose mislead the detector, so it chooses among the separators that set the column `key` apart."""

    def sets_apart(separator: str) -> bool:
        rows = ([cell.strip('" \n') for cell in line.split(separator)] for line in head)
        return key is not None and any(matching_name(key, cells) for cells in rows)

    choices = list(filter(sets_apart, SEPARATORS)) or SEPARATORS
    sample = "".join(head)[:SAMPLE_CHARACTERS]
    dialect = Detector().detect(sample, delimiters=choices) if len(choices) > 1 and sample.strip() else None
    return str(dialect.delimiter) if dialect and dialect.delimiter else choices[0]


def _sheets(path: Path, content: bytes, wanted: str | None) -> list[Grid]:
    from openpyxl import load_workbook

    with parsed_as(path, "an .xlsx workbook"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions
        parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
        require_within(path, "bytes unpacked", sum(part.file_size for part in parts))
        sheets = load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets

    def rows(sheet: Any) -> Iterator[Row]:
        with parsed_as(path, "an .xlsx workbook"):
            sheet.reset_dimensions()  # some programs record a wrong size
            yield from _numbered(sheet.iter_rows(values_only=True), 1)

    if wanted is None or len(sheets) == 1:
        return [Grid(rows(sheet), name=sheet.title) for sheet in sheets if sheet.sheet_state == "visible"]
    titles = [sheet.title for sheet in sheets]
    if wanted not in titles:
        raise InputError(f"{path} has no sheet {wanted!r}. Its sheets are {', '.join(map(repr, titles))}.")
    return [Grid(rows(sheets[titles.index(wanted)]), name=wanted)]


def _parquet_rows(path: Path, content: bytes) -> Iterator[Row]:
    from pyarrow.parquet import ParquetFile

    with parsed_as(path, "Parquet"):
        file, size = ParquetFile(io.BytesIO(content)), 0
        facts = file.metadata
        require_shape(path, facts.num_rows, facts.num_columns)
        groups = map(facts.row_group, range(facts.num_row_groups))
        require_within(path, "bytes unpacked", sum(group.total_byte_size for group in groups))
        yield 0, [_spelt(name) for name in file.schema_arrow.names]
        first = 1
        for batch in file.iter_batches(1024):
            size += batch.nbytes  # a repeated value is stored once, so the recorded size can be far too low
            require_within(path, "bytes unpacked", size)
            yield from _numbered(zip(*(column.to_pylist() for column in batch.columns), strict=True), first)
            first += batch.num_rows


def _numbered(rows: Iterable[Iterable[object]], first: int) -> Iterator[Row]:
    return enumerate(([_spelt(value) for value in row] for row in rows), first)


def _spelt(value: object) -> str:
    """A typed cell as it would stand in a CSV file."""
    if value is None or value != value:
        return ""
    if isinstance(value, float | Decimal):
        return StoredNumber(str(value).removesuffix(".0"))
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return unicodedata.normalize("NFC", str(value)).strip()
