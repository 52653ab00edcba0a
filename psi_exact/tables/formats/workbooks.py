"""The sheets of an .xlsx workbook."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from psi_exact.base.errors import InputError, some
from psi_exact.tables.cells import Respelt, Uncomputed, spelt
from psi_exact.tables.formats.grid import Grid, Row, parsed_as
from psi_exact.tables.limits import require_within
from psi_exact.tables.spellings import matching_name

KIND = "an .xlsx workbook"
FORMULA = Uncomputed("(a formula)")
# XlsxWriter stores 0 for every formula, and marks the workbook so. openpyxl cannot tell whether the mark is there.
_TO_BE_COMPUTED = re.compile(rb'fullCalcOnLoad="(1|true)"')
_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(spreadsheetml|drawingml|officeDocument)/")


def sheet_grids(path: Path, content: bytes, wanted: str | None) -> list[Grid]:
    """The sheet `wanted`, or else the visible ones. A workbook of one sheet gives that one."""
    with parsed_as(path, KIND):
        archive = zipfile.ZipFile(io.BytesIO(content))
        require_within(path, "bytes unpacked", sum(part.file_size for part in archive.infolist()))
        content = _transitional(content)
        sheets = _sheets(content, values=False)
        books = (archive.read(name) for name in archive.namelist() if name.endswith("workbook.xml"))
        zero_is_stale = any(map(_TO_BE_COMPUTED.search, books))

    def rows(title: str) -> Iterator[Row]:
        stored = _stored_rows(content, title)
        with parsed_as(path, KIND):
            for line, cells in _numbered(sheets[title]):
                texts = [_text(cell.value) for cell in cells]
                if formulas := [k for k, cell in enumerate(cells) if cell.data_type == "f"]:
                    results = next(results for other, results in stored if other == line)
                    for k in formulas:
                        texts[k] = _text(results[k].value) if _holds_result(results[k], zero_is_stale) else FORMULA
                yield line, texts

    if wanted is None or len(sheets) == 1:
        titles = [title for title, sheet in sheets.items() if sheet.sheet_state == "visible"]
    elif title := matching_name(wanted, sheets):
        titles = [title]
    else:
        raise InputError(f"{path} has no sheet {wanted!r}. Its sheets are {some(sheets, 20)}.")
    return [Grid("xlsx", rows(title), title=title) for title in titles]


def sheet_part(content: bytes, title: str) -> str:
    """The name of a sheet's XML inside the workbook. openpyxl has no public way to tell."""
    return str(_sheets(_transitional(content), values=False)[title]._worksheet_path)


def _text(value: object) -> str:
    """A workbook writes a control character as, say, _x000D_, and openpyxl leaves that as it is."""
    if isinstance(value, str) and "_x00" in value:
        from openpyxl.utils.escape import unescape

        return Respelt(spelt(unescape(value).replace("\r\n", "\n")), spelt(value))
    return spelt(value)


def _transitional(content: bytes) -> bytes:
    """Excel's "Strict Open XML" has other namespaces than the usual kind, which is all that openpyxl reads."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    if not any(_STRICT.search(archive.read(name)) for name in archive.namelist() if name.endswith("workbook.xml")):
        return content
    with zipfile.ZipFile(usual := io.BytesIO(), "w") as copy:
        for name in archive.namelist():
            copy.writestr(name, _STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", archive.read(name)))
    return usual.getvalue()


def _sheets(content: bytes, values: bool) -> dict[str, Any]:
    """openpyxl gives either the formulas or their `values`."""
    from openpyxl import load_workbook

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions
        workbook = load_workbook(io.BytesIO(content), read_only=True, data_only=values)
    return {sheet.title: sheet for sheet in workbook.worksheets}


def _numbered(sheet: Any) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # some programs record a wrong size
    return enumerate(sheet.iter_rows(), 1)


def _stored_rows(content: bytes, title: str) -> Iterator[tuple[int, Any]]:
    """A generator, so that a sheet without formulas is read only once."""
    yield from _numbered(_sheets(content, values=True)[title])


def _holds_result(cell: Any, zero_is_stale: bool) -> bool:
    if cell.value is None:
        return bool(cell.data_type == "str")  # the result is empty text
    return not (zero_is_stale and cell.value == 0)
