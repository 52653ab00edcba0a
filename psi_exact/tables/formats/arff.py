"""ARFF, through liac-arff, which takes less than Weka does. Each data row is first put into the form that it takes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import arff

from psi_exact.base.errors import InputError
from psi_exact.base.notes import note
from psi_exact.tables.cells import spelt
from psi_exact.tables.columns.kinds import CATEGORY
from psi_exact.tables.formats.grid import Grid, numbered, parsed_as

_TYPE = r"""(?im)^([ \t]*@attribute\s+("[^"\n]*"|'[^'\n]*'|\S+)[ \t]+){}\b.*"""
_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_UP_TO_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%\r\n]|(?<=[\d])%(?=\s*(?:,|$)))*+")  # 50% is a value
_WEIGHT = re.compile(r"(?<=[^\s,])[\s,]*\{\s*([\d.eE+-]+)\s*\}\s*$")
_TOKEN = re.compile(rf"{_QUOTED}|[^\s,{{}}]+")
_AFTER_COMMA = re.compile(rf"(?:^|,)\s*+({_QUOTED}|[^,]*?)\s*(?=,|$)")


@dataclass(frozen=True)
class DataRow:
    """Where each value stands in its line. In a sparse row, each comes after the number of its column."""

    spans: list[tuple[int, int]]
    is_sparse: bool
    weight: str | None

    @classmethod
    def of(cls, line: str) -> "DataRow":
        line = _uncommented(line)
        weight = _WEIGHT.search(line)
        line = line[: weight.start()] if weight else line
        is_sparse = line.lstrip().startswith("{")
        if is_sparse or "," not in re.sub(_QUOTED, "", line):  # Weka also takes tabs and spaces between values
            spans = [token.span() for token in _TOKEN.finditer(line)]
        else:
            spans = [value.span(1) for value in _AFTER_COMMA.finditer(line)]
        return cls(spans, is_sparse, weight[1] if weight else None)

    def plain(self, line: str) -> str:
        values = [line[start:end] for start, end in self.spans]
        if self.is_sparse:
            return "{" + ",".join(" ".join(values[k : k + 2]) for k in range(0, len(values), 2)) + "}"
        return ",".join(values)


def _uncommented(line: str) -> str:
    found = _UP_TO_COMMENT.match(line)
    return found[0] if found else line


def data_lines(lines: list[str]) -> list[int]:
    """The positions of the line that says @data, and of each row after it."""
    filled = [k for k, line in enumerate(lines) if line.strip() and not line.lstrip().startswith("%")]
    start = next((k for k in filled if lines[k].lstrip().lower().startswith("@data")), len(lines))
    return [k for k in filled if k >= start]


def arff_grid(path: Path, text: str) -> Grid:
    # liac-arff refuses dates, and cuts the decimals off an "integer", which Weka keeps.
    for declared, read_as in (("date", "string"), ("integer", "numeric")):
        text = re.sub(_TYPE.format(declared), rf"\1{read_as}", text)
    lines = text.split("\n")
    start, *rows = data_lines(lines) or [len(lines)]
    header = [_uncommented(line).replace("\t", " ") for line in lines[: start + 1]]
    with parsed_as(path, "ARFF"):
        document = arff.load(chain(header, _plain_rows(path, lines, rows)), return_type=arff.DENSE_GEN)

    def values() -> Iterator[list[Any]]:
        for position in rows:
            try:
                yield next(document["data"])
            except (arff.ArffException, ValueError) as error:
                reason = str(error).replace("line -1", f"line {position + 1}")
                raise InputError(f"{path} cannot be read as ARFF: {reason}") from None

    names = [name for name, _ in document["attributes"]]
    kinds = {spelt(name): CATEGORY for name, kind in document["attributes"] if isinstance(kind, list)}
    return Grid("ARFF", numbered(chain([names], values())), "data row", has_schema=True, kinds=kinds)


def _plain_rows(path: Path, lines: list[str], positions: list[int]) -> Iterator[str]:
    is_noted = False
    for position in positions:
        row = DataRow.of(lines[position])
        if row.weight and float(row.weight) != 1 and not is_noted:
            is_noted = True
            note(f"{path} gives rows weights, first on line {position + 1}. They are not used: all rows count alike.")
        yield row.plain(lines[position])
