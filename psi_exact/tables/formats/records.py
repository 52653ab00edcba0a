"""JSON with an object for each row: one after another, as in JSON Lines, or in one list."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from psi_exact.base.errors import InputError, some
from psi_exact.tables.cells import spelt
from psi_exact.tables.formats import label_studio
from psi_exact.tables.formats.grid import Grid, parsed_as
from psi_exact.tables.limits import require_shape
from psi_exact.tables.spellings import matching_name

_SPACE = re.compile(r"\s*")


def json_grid(path: Path, text: str, key: str | None) -> Grid:
    """A Label Studio export is read as plain JSON too, if `key` names one of the fields that it has as such."""
    records: list[dict[str, str]] = []
    names: dict[str, None] = {}
    with parsed_as(path, "JSON"):
        objects = _objects(path, text)
        first = next(objects, {})
        objects = chain([first], objects)
        if is_export := label_studio.is_task(first) and not matching_name(key or "", dict(_fields(first))):
            tasks, kinds = label_studio.as_records(path, list(objects), key or "")
            objects = iter(tasks)
        for record in objects:
            records.append(_without_repeats(list(_fields(record))))
            names |= dict.fromkeys(records[-1])
            require_shape(path, len(records), len(names))
    rows = enumerate(chain([list(map(spelt, names))], ([record.get(name, "") for name in names] for record in records)))
    if is_export:
        return Grid(label_studio.FORMAT, rows, "task", has_schema=True, kinds=kinds)
    return Grid("JSON", rows, "record", has_schema=True)


def _objects(path: Path, text: str) -> Iterator[dict[str, Any]]:
    for number, record in enumerate(_json_records(text), 1):
        if not isinstance(record, dict):
            raise InputError(f"{path}, record {number} is {record!r:.60}, not an object with columns.")
        if number == 1 and _is_whole_table(record, text):
            raise InputError(
                f"{path} holds a single JSON object. Save one for each row, as pandas does with orient='records'."
            )
        yield record


def _json_records(text: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(object_pairs_hook=_without_repeats), 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        value, end = decoder.raw_decode(text, space.end())
        yield from value if isinstance(value, list) else [value]


def _is_whole_table(first: dict[str, Any], text: str) -> bool:
    """Whether one object holds all rows, with an object or a list for each column, as pandas saves by default."""
    holds_rows = any(isinstance(value, list) and isinstance(next(iter(value), 0), dict) for value in first.values())
    is_nested = holds_rows or all(isinstance(value, dict | list) for value in first.values())
    return is_nested and len(list(islice(_json_records(text), 2))) == 1


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        counts = Counter(name for name, _ in pairs)
        raise ValueError(f"an object repeats the key {some([name for name in counts if counts[name] > 1])}.")
    return record


def _fields(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{name}.")
        else:
            yield prefix + name, spelt(value)
