"""A file's contents decide its format."""

import codecs
import gzip
import io
import re
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from bs4.dammit import EncodingDetector, UnicodeDammit

from psi_exact.base.errors import InputError, Option
from psi_exact.base.notes import note
from psi_exact.tables.formats import lines
from psi_exact.tables.formats.arff import arff_grid
from psi_exact.tables.formats.delimited import delimited_grid
from psi_exact.tables.formats.grid import Format, Grid, parsed_as
from psi_exact.tables.formats.records import json_grid
from psi_exact.tables.formats.workbooks import sheet_grids
from psi_exact.tables.limits import require_within

BLOCK_BYTES = 2**20  # unpacked between two looks at the limit
# Also behind a comment, so that the refusal is about JSON.
_JSON = re.compile(r'(\s*(//|#|```).*\n)*+\s*(\[\s*)?\{\s*["}]')
_FILLED_LINE = re.compile(r"\S.*")
_ARFF = re.compile(r"(\s*%.*\n)*+\s*@relation\s", re.IGNORECASE)


class Decoded(NamedTuple):
    """A file's bytes are its byte-order `mark`, if it has one, and then its `text` in its `encoding`."""

    mark: bytes
    text: str
    encoding: str


def grids(path: Path, form: Format, key: str | None) -> list[Grid]:
    """One for each visible sheet of a workbook, and a single one for any other file. Its header names `key`."""
    content = unpacked(path)
    if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
        from psi_exact.tables.formats.parquet import parquet_grid  # pyarrow's reader is slow to load

        return [parquet_grid(path, content)]
    if content.startswith(b"PK\x03\x04"):
        return sheet_grids(path, content, form.sheet)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is an .xls or password-protected workbook. Save it as a plain .xlsx or as CSV.")
    text = io.StringIO(decoded(path, content, form).text, newline=None).read()
    if _JSON.match(text):
        return [json_grid(path, text, key)]
    if _ARFF.match(text):
        return [arff_grid(path, text)]
    if form.header is None and form.separator is None:
        head = [line[0] for line in islice(_FILLED_LINE.finditer(text), lines.SAMPLE_LINES)]
        if lines.is_fasttext(head):
            return [lines.fasttext_grid(text)]
        if lines.is_svmlight(head):
            return [lines.svmlight_grid(text)]
    return [delimited_grid(path, text, form, key)]


def unpacked(path: Path) -> bytes:
    require_within(path, "bytes unpacked", path.stat().st_size)
    with path.open("rb") as file:
        if file.peek(2).startswith(b"\x1f\x8b"):
            with parsed_as(path, "gzip"):
                return _bounded(path, gzip.GzipFile(fileobj=file))
        return _bounded(path, file)


def _bounded(path: Path, file: io.BufferedIOBase) -> bytes:
    content = io.BytesIO()
    while block := file.read(BLOCK_BYTES):
        content.write(block)
        require_within(path, "bytes unpacked", content.tell())
    return content.getvalue()


def decoded(path: Path, content: bytes, form: Format) -> Decoded:
    unmarked, marked_as = EncodingDetector.strip_byte_order_mark(content)
    mark = content[: len(content) - len(unmarked)]
    if form.encoding:
        with parsed_as(path, form.encoding):
            return Decoded(mark, content.decode(form.encoding).removeprefix("\ufeff"), marked_as or form.encoding)
    # A fixed order, after any byte-order mark: a statistical guess could read two files of one export differently.
    found = UnicodeDammit(content or " ", user_encodings=["utf-8", "windows-1252", "latin-1"])
    if not codecs.lookup(used := found.original_encoding or "utf-8").name.startswith("utf"):
        note(f"{path} is not UTF-8, and was read as {used}.", *form.advice(" ", Option("encoding"), " names another."))
    return Decoded(mark, found.unicode_markup or "", used)
