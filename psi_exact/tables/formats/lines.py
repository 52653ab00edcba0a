"""The formats with a row to a line and no header: svmlight and fastText. Their columns get fixed names."""

import re
from collections.abc import Iterator
from itertools import chain

from psi_exact.tables.cells import spelt
from psi_exact.tables.columns.kinds import BOOKKEEPING, SPARSE, TEXT
from psi_exact.tables.formats.grid import Grid

SVMLIGHT, FASTTEXT = "svmlight", "fastText"
SAMPLE_LINES = 30  # enough to get past rows with no label, or with no entry

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")
SVMLIGHT_LABEL = re.compile(r"^\s*([^\s:#]++)(?!:)")
_QID = re.compile(r"qid:(\S+)")
_ENTRIES = re.compile(r"(\s*\d+:[-+.\deE]+)+\s*")


def is_svmlight(head: list[str]) -> bool:
    """A line with no entries can only have a number, so no header passes for one."""
    rows = [cells for cells in map(_svmlight_cells, head) if cells[0] or cells[1]]
    has_entries = [bool(_ENTRIES.fullmatch(entries)) for _, entries, *_ in rows]
    return any(has_entries) and (has_entries[0] or bool(re.fullmatch(r"[-+.\d]+", rows[0][0]) and not rows[0][1]))


def is_fasttext(head: list[str]) -> bool:
    """In a table whose labels are written as for fastText, a separator follows each, or the first line is a header."""
    has_label = [bool(FASTTEXT_LABEL.search(line)) for line in head]
    return any(has_label) and (has_label[0] or not re.search(r"(?i)label|\t", head[0]))


def svmlight_grid(text: str) -> Grid:
    rows = ((line, _svmlight_cells(row)) for line, row in _lines(text) if not row.lstrip().startswith("#"))
    names = ["label", "features", *(["qid", "comment"] if re.search(r"qid:|\S[ \t]*#", text) else [])]
    kinds = {"features": SPARSE, "qid": BOOKKEEPING, "comment": BOOKKEEPING}
    cut = ((line, cells[: len(names)]) for line, cells in rows)
    return Grid(SVMLIGHT, chain([(0, names)], cut), "line", has_schema=True, kinds=kinds)


def _svmlight_cells(line: str) -> list[str]:
    row, _, comment = line.partition("#")
    labels, query = "".join(SVMLIGHT_LABEL.findall(row)).split(","), "".join(_QID.findall(row))
    return [_one_cell(labels), " ".join(_QID.sub("", SVMLIGHT_LABEL.sub("", row)).split()), query, spelt(comment)]


def fasttext_grid(text: str) -> Grid:
    def cells(row: str) -> list[str]:
        return [_one_cell(FASTTEXT_LABEL.findall(row)), spelt(FASTTEXT_LABEL.sub("", row))]

    rows = ((line, cells(row)) for line, row in _lines(text))
    return Grid(FASTTEXT, chain([(0, ["label", "text"])], rows), "line", has_schema=True, kinds={"text": TEXT})


def _one_cell(labels: list[str]) -> str:
    return spelt(labels[0] if len(set(labels)) == 1 else labels)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    return enumerate(text.split("\n"), 1)
