"""Labels replaced in a sheet's own XML. Saving through openpyxl would lose charts and the values of formulas."""

import io
import re
import zipfile

from psi_exact.base.errors import InputError
from psi_exact.tables.formats.workbooks import sheet_part
from psi_exact.tables.sheet import Origin

_TYPE = re.compile(rb"""\s+t=("\w*"|'\w*')""")
_ROW = re.compile(rb"""<(?P<tag>(?:\w+:)?row)\s[^>]*?\br=["'](?P<row>\d+)["'][^>]*(?<!/)>.*?</(?P=tag)>""", re.DOTALL)
_FORMULA = re.compile(rb"<(?:\w+:)?f\b(?:[^>]*/>|.*?</(?:\w+:)?f>)", re.DOTALL)


def rewritten(content: bytes, origin: Origin, donors: dict[int, int], dropped: list[int]) -> bytes:
    part, written = sheet_part(content, origin.title or ""), io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as original, zipfile.ZipFile(written, "w") as copy:
        for member in original.infolist():
            data = original.read(member)
            if member.filename == part:
                data = _without_rows(_relabelled_sheet(data, origin, donors), origin, set(dropped))
            copy.writestr(member, data)
    return written.getvalue()


def _without_rows(xml: bytes, origin: Origin, dropped: set[int]) -> bytes:
    """They are left blank. Moving the other rows up would break whatever refers to their cells."""

    def kept(row: re.Match[bytes]) -> bytes:
        if int(row["row"]) not in dropped:
            return row[0]
        if _FORMULA.search(row[0]):
            raise InputError(
                f"{origin.path}, row {int(row['row'])}: the row to drop holds a formula, which others may share. "
                "Paste its columns as values, and run again."
            )
        return b""

    return _ROW.sub(kept, xml) if dropped else xml


def _relabelled_sheet(xml: bytes, origin: Origin, donors: dict[int, int]) -> bytes:
    """A changed cell keeps its place and its style, and takes the other's type and value."""
    from openpyxl.utils import get_column_letter

    column = get_column_letter(origin.position + 1).encode()
    opening = rb"""(?P<opening><(?P<tag>(?:\w+:)?c)\s[^>]*?\br=["']%b(?P<row>\d+)["'][^>]*)(?<!/)>""" % column
    filled_cell = re.compile(opening + rb"(?P<value>.*?)</(?P=tag)>", re.DOTALL)
    cells = {int(cell["row"]): cell for cell in filled_cell.finditer(xml)}

    def replaced(cell: re.Match[bytes]) -> bytes:
        row = int(cell["row"])
        if row not in donors:
            return cell[0]
        if _FORMULA.search(cell["value"]):
            raise InputError(
                f"{origin.path}, row {row}: the label to correct is a formula. Paste that column as values, and run "
                "again."
            )
        donor = cells[donors[row]]
        kind = _TYPE.search(donor["opening"])
        start = _TYPE.sub(b"", cell["opening"]) + (kind[0] if kind else b"")
        return b"%b>%b</%b>" % (start, _FORMULA.sub(b"", donor["value"]), cell["tag"])

    return filled_cell.sub(replaced, xml)
