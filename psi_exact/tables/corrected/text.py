"""Labels replaced where they stand in delimited text, JSON or ARFF. Every other character stays."""

import json
import re
from collections.abc import Iterator

from psi_exact.tables.cells import spelt
from psi_exact.tables.sheet import Origin

Span = tuple[int, int]
Edit = tuple[int, int, str]  # the start and the end of what goes, and what comes in its place

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n|$)")
_JSON_GAP = re.compile(r"[\s,:\[\]]*")
_BEFORE_VALUE = re.compile(r"\s*:\s*")
_ARFF_VALUE = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^,\r\n]*?)"""
_ARFF_ENTRY = re.compile(rf"[{{,]\s*(\d+)\s+({_ARFF_VALUE})(?=\s*[,}}])")


def relabelled(text: str, origin: Origin, donors: dict[int, int]) -> str:
    edits = {"delimited": _delimited, "JSON": _json, "ARFF": _arff}[origin.format](text, origin, donors)
    pieces, done = [], 0
    for start, end, new in sorted(edits):
        pieces += [text[done:start], new]
        done = end
    return "".join([*pieces, text[done:]])


def _copies(text: str, spans: dict[int, Span], donors: dict[int, int]) -> list[Edit]:
    return [(*spans[line], text[slice(*spans[donor])]) for line, donor in donors.items()]


def _delimited(text: str, origin: Origin, donors: dict[int, int]) -> list[Edit]:
    separator = re.escape(origin.separator or "")
    quoted = '"(?:[^"]|"")*+"|' if origin.form.quotes else ""
    earlier_cell = rf" *+(?>{quoted}[^{separator}\r\n]*){separator}"
    label = rf"{quoted}[^{separator}\r\n]*[^{separator}\s]"  # without the spaces that line a column up
    row = re.compile(rf"(?:{earlier_cell}){{{origin.position}}} *+({label}|)")
    starts = [line.start() for line in _LINE.finditer(text)]
    found = {line: row.match(text, starts[line - 1]) for line in {*donors, *donors.values()}}
    return _copies(text, {line: match.span(1) if match else (0, 0) for line, match in found.items()}, donors)


def _json(text: str, origin: Origin, donors: dict[int, int]) -> list[Edit]:
    starts = list(_record_starts(text))
    records = {*donors, *donors.values()}
    return _copies(text, {k: dict(_value_spans(text, starts[k - 1]))[origin.label] for k in records}, donors)


def _after(gap: re.Pattern[str], text: str, start: int) -> int:
    found = gap.match(text, start)
    return found.end() if found else start


def _record_starts(text: str) -> Iterator[int]:
    decoder, end = json.JSONDecoder(), 0
    while (start := _after(_JSON_GAP, text, end)) < len(text):
        yield start
        _, end = decoder.raw_decode(text, start)


def _value_spans(text: str, opening: int, prefix: str = "") -> Iterator[tuple[str, Span]]:
    """Each column of the object that opens here, and where its value stands."""
    decoder, end = json.JSONDecoder(), opening + 1
    while text[start := _after(_JSON_GAP, text, end)] != "}":
        name, end = decoder.raw_decode(text, start)
        value, end = decoder.raw_decode(text, start := _after(_BEFORE_VALUE, text, end))
        if isinstance(value, dict):
            yield from _value_spans(text, start, f"{prefix}{name}.")
        else:
            yield spelt(prefix + name), (start, end)


def _arff(text: str, origin: Origin, donors: dict[int, int]) -> list[Edit]:
    """A sparse row may leave its label out, so the new one is spelt here and not copied."""
    from arff import encode_string

    lines = [line for line in _LINE.finditer(text) if line[0].strip() and not line[0].lstrip().startswith("%")]
    first = next(k for k, line in enumerate(lines) if line[0].lstrip().lower().startswith("@data"))
    edits = []
    for row, donor in donors.items():
        line = lines[first + row]
        edit = _sparse_arff if line[0].lstrip().startswith("{") else _dense_arff
        start, end, new = edit(line[0], origin.position, encode_string(origin.cells[origin.label][donor]))
        edits.append((line.start() + start, line.start() + end, new))
    return edits


def _dense_arff(line: str, position: int, label: str) -> Edit:
    cells = list(re.finditer(rf"\s*+({_ARFF_VALUE})\s*(?:,|$)", line))
    return *cells[position].span(1), label


def _sparse_arff(line: str, position: int, label: str) -> Edit:
    entries = list(_ARFF_ENTRY.finditer(line))
    for entry in entries:
        if int(entry[1]) == position:
            return *entry.span(2), label
        if int(entry[1]) > position:
            return entry.start(1), entry.start(1), f"{position} {label},"
    end = entries[-1].end() if entries else line.index("{") + 1
    return end, end, f"{',' if entries else ''}{position} {label}"
