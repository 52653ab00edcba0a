"""Labels replaced where they stand in a text file, and rows taken out. Every other character stays."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from arff import encode_string

from psi_exact.tables.cells import spelt
from psi_exact.tables.formats import arff, label_studio, lines
from psi_exact.tables.sheet import Origin
from psi_exact.tables.spellings import value_key

Span = tuple[int, int]
Edit = tuple[int, int, str]  # the start and the end of what goes, and what comes in its place

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n|$)")
_JSON_GAP = re.compile(r"[\s,:\[\]]*")
_SEPARATORS = re.compile(r"[\s,:]*")


def rewritten(text: str, origin: Origin, donors: dict[int, int], dropped: list[int]) -> str:
    pieces, done = [], 0
    removals = [(*span, "") for span in _spans_of_rows(text, origin, dropped)] if dropped else []
    for start, end, new in sorted(_EDITS[origin.format](text, origin, donors) + removals):
        pieces += [text[done:start], new]
        done = end
    return "".join([*pieces, text[done:]])


def _spans_of_rows(text: str, origin: Origin, rows: list[int]) -> list[Span]:
    if origin.format in ("JSON", label_studio.FORMAT):
        # A record takes the comma after it along, and one at the end that before it.
        records = [(0, 0), *_records(text)]
        last_kept = max(set(range(len(records))) - set(rows))
        return [
            (records[k][0], records[k + 1][0]) if k < last_kept else (records[k - 1][1], records[k][1]) for k in rows
        ]
    found = list(_LINE.finditer(text))
    if origin.format == "ARFF":
        positions = arff.data_lines([line[0] for line in found])
        return [found[positions[row]].span() for row in rows]
    if origin.format != "delimited":
        return [found[line - 1].span() for line in rows]
    following = dict(pairwise([*origin.cells.index, len(found)]))  # a quoted cell may hold line breaks
    return [(found[line - 1].start(), found[following[line] - 1].start()) for line in rows]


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
    starts = [start for start, _ in _records(text)]
    records = {*donors, *donors.values()}
    return _copies(text, {k: dict(_value_spans(text, starts[k - 1]))[origin.label] for k in records}, donors)


def _after(gap: re.Pattern[str], text: str, start: int) -> int:
    found = gap.match(text, start)
    return found.end() if found else start


def _records(text: str) -> Iterator[Span]:
    decoder, end = json.JSONDecoder(), 0
    while (start := _after(_JSON_GAP, text, end)) < len(text):
        _, end = decoder.raw_decode(text, start)
        yield start, end


def _members(text: str, opening: int) -> Iterator[tuple[str | int, Span]]:
    """Each key of the object that opens here, or each position of the list, and where its value stands."""
    decoder, end, position = json.JSONDecoder(), opening + 1, 0
    while text[start := _after(_SEPARATORS, text, end)] not in "}]":
        key: str | int = position
        if text[opening] == "{":
            key, end = decoder.raw_decode(text, start)
            start = _after(_SEPARATORS, text, end)
        _, end = decoder.raw_decode(text, start)
        yield key, (start, end)
        position += 1


def _value_spans(text: str, opening: int, prefix: str = "") -> Iterator[tuple[str, Span]]:
    """Each column of the object that opens here, and where its value stands."""
    for name, span in _members(text, opening):
        if text[span[0]] == "{":
            yield from _value_spans(text, span[0], f"{prefix}{name}.")
        else:
            yield spelt(f"{prefix}{name}"), span


def _label_studio(text: str, origin: Origin, donors: dict[int, int]) -> list[Edit]:
    """Each answer that made the old label is changed, so the new one prevails. Other people's answers stay."""
    starts = [start for start, _ in _records(text)]

    def spans(task: int) -> list[Span]:
        start = starts[task - 1]
        answered = label_studio.answers(json.JSONDecoder().raw_decode(text, start)[0])
        given = next((answered[name] for name in answered if value_key(name) == value_key(origin.label)), None)
        if given is None:  # the labels were imported with the data
            return [dict(_value_spans(text, _span_at(text, start, ["data"])[0]))[origin.label]]
        return [_span_at(text, start, answer.steps) for answer in label_studio.prevailing(given)]

    return [(*span, text[slice(*spans(donor)[0])]) for task, donor in donors.items() for span in spans(task)]


def _span_at(text: str, start: int, steps: Sequence[str | int]) -> Span:
    span = dict(_members(text, start))[steps[0]]
    return _span_at(text, span[0], steps[1:]) if steps[1:] else span


def _by_line(text: str, origin: Origin, donors: dict[int, int]) -> list[Edit]:
    rows = list(_LINE.finditer(text))

    def spans(line: int) -> list[Span]:
        pattern = lines.FASTTEXT_LABEL if origin.format == lines.FASTTEXT else lines.SVMLIGHT_LABEL
        start, row = rows[line - 1].start(), rows[line - 1][0]
        return [(start + found.start(1), start + found.end(1)) for found in pattern.finditer(row)]

    return [(*span, text[slice(*spans(donor)[0])]) for line, donor in donors.items() for span in spans(line)]


def _arff(text: str, origin: Origin, donors: dict[int, int]) -> list[Edit]:
    """A sparse row may leave its label out, so the new one is spelt here and not copied."""
    found = list(_LINE.finditer(text))
    positions, edits = arff.data_lines([line[0] for line in found]), []
    for row, donor in donors.items():
        line = found[positions[row]]
        start, end, new = _in_arff_row(line[0], origin.position, encode_string(origin.cells[origin.label][donor]))
        edits.append((line.start() + start, line.start() + end, new))
    return edits


def _in_arff_row(line: str, position: int, label: str) -> Edit:
    row = arff.DataRow.of(line)
    if not row.is_sparse:
        return *row.spans[position], label
    for (start, end), value in zip(row.spans[::2], row.spans[1::2], strict=True):
        if int(line[start:end]) == position:
            return *value, label
        if int(line[start:end]) > position:
            return start, start, f"{position} {label},"
    end = row.spans[-1][1] if row.spans else line.index("{") + 1
    return end, end, f"{',' if row.spans else ''}{position} {label}"


_EDITS = {
    "delimited": _delimited,
    "JSON": _json,
    "ARFF": _arff,
    label_studio.FORMAT: _label_studio,
    lines.SVMLIGHT: _by_line,
    lines.FASTTEXT: _by_line,
}
