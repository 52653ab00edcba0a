"""The runs of `bench` as they end, in a CSV file from which a stopped call goes on."""

import csv
import hashlib
import inspect
import io
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from psi_exact.base.errors import InputError
from psi_exact.base.notes import note
from psi_exact.base.saving import atomic, inert

ABOUT = ("suite_version", "case", "sha256", "score", "method", "samples", "seed")
MEASURES = {
    "calls": float,
    "rms_error": float,
    "largest_error": float,
    "rank_correlation": float,
    "precision_at_10": float,
    "blank_rows": int,
    "verdict": str,
    "seconds": float,
    "failure": str,
}
HEADER = ("run", *ABOUT, *MEASURES)


def source_digest(method: Any) -> str:
    """A digest of the files that a method is written in, so that a run of other code is not taken over."""
    files = getattr(method, "files", None)
    with suppress(TypeError):
        files = files or [inspect.getfile(method)]
    contents = [Path(file).read_bytes() for file in files or () if os.path.isfile(file)]
    return hashlib.sha256(b"".join(contents)).hexdigest()


class Journal:
    """With no `path` it keeps nothing. A run that failed is written down, and is tried again."""

    def __init__(self, path: Path | None) -> None:
        self._path, self._has_noted = path, False
        self._done: dict[str, dict[str, str]] = {}
        if path is None:
            return
        whole = path.read_bytes() if path.exists() else b""
        if whole and not whole.startswith(_line(("run", *ABOUT)).strip()):
            raise InputError(f"{path} does not hold runs to resume from, and will not be written over.")
        kept = whole[: whole.rfind(b"\n") + 1]  # a stop may have cut the last line short
        given = csv.DictReader(io.StringIO(kept.decode(errors="replace")))
        lines = [{name: line.get(name) or "" for name in HEADER} for line in given]
        self._done = {line["run"]: line for line in lines if not line["failure"]}
        with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([HEADER, *(line.values() for line in lines)])

    def measures(self, about: dict[str, Any], source: str) -> dict[str, Any] | None:
        """The measures of this run, if it is done."""
        if (line := self._done.get(_name(about, source))) is None:
            return None
        if not self._has_noted:
            self._has_noted = True
            note(f"Runs that are already in {self._path} are not made again. Delete it to start afresh.")
        return {name: kind(line[name]) if line[name] else None for name, kind in MEASURES.items()}

    def add(self, about: dict[str, Any], source: str, measures: dict[str, Any]) -> None:
        if self._path:
            with self._path.open("ab") as file:
                file.write(_line((_name(about, source), *about.values(), *measures.values())))


def _name(about: dict[str, Any], source: str) -> str:
    return hashlib.sha256(repr((about, source)).encode()).hexdigest()[:16]


def _line(cells: tuple[Any, ...]) -> bytes:
    text = io.StringIO()
    one_line = (inert(" ".join(cell.splitlines())) if isinstance(cell, str) else cell for cell in cells)
    csv.writer(text, lineterminator="\n").writerow(one_line)
    return text.getvalue().encode(errors="backslashreplace")
