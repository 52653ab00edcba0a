"""CSV and its relatives."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from psi_exact.base.errors import InputError, Option
from psi_exact.tables.formats.grid import Format, Grid, Row
from psi_exact.tables.limits import MOST, require_within
from psi_exact.tables.spellings import matching_name

SEPARATORS = ["\t", ";", "|", ","]  # a tie goes to the one that is rarest inside a cell
SAMPLE_LINES = 60  # enough for the table to outnumber any titles
_QUOTED = re.compile('"[^"]*"')


def delimited_grid(path: Path, text: str, form: Format, key: str | None) -> Grid:
    text = unicodedata.normalize("NFC", text).replace("\0", "")
    lines = io.StringIO(text)
    head = list(islice(lines, SAMPLE_LINES))
    csv.field_size_limit(MOST["bytes unpacked"])
    quoting: Any = csv.QUOTE_MINIMAL if form.quotes else csv.QUOTE_NONE
    separator = form.separator or max(SEPARATORS, key=lambda separator: _fit(separator, head, quoting, key))
    if text.count(separator) > MOST["cells"]:  # far quicker than finding out row by row
        require_within(path, "cells", _QUOTED.sub("", text).count(separator))
    reader = csv.reader(chain(head, lines), delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)

    def rows() -> Iterator[Row]:
        line = 1
        try:
            for cells in reader:
                yield line, list(map(str.strip, cells))
                line = reader.line_num + 1
        except csv.Error:
            raise InputError(
                f"{path}, line {line}: a quotation mark opens a cell and does not close it at its end.",
                *form.advice(" If quotation marks are plain text in this file, pass ", Option("quotes", False), "."),
            ) from None

    return Grid("delimited", rows(), "line", separator)


def _fit(separator: str, head: list[str], quoting: Any, key: str | None) -> tuple[bool, int, bool]:
    """Best is one that sets the column `key` apart, and then one that splits the most rows alike."""
    rows = list(csv.reader(head, delimiter=separator, quoting=quoting, skipinitialspace=True))
    sets_apart = key is not None and any(matching_name(key, cells) for cells in rows)
    alike = max(Counter(len(cells) for cells in rows if len(cells) > 1).values(), default=0)
    return sets_apart, alike, not alike and separator == ","
