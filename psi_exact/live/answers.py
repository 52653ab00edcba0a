"""The answers of a review, in a verified-labels CSV that is whole on disk after each one."""

import csv
import io
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from psi_exact.base.errors import InputError, Option, some
from psi_exact.base.saving import VERIFIED_COLUMNS, WITHDRAWN, inert, write_durably
from psi_exact.learners.fingerprints import require_unmoved
from psi_exact.tables.formats.grid import STANDARD
from psi_exact.tables.reading import read_sheet
from psi_exact.tables.tables import Table
from psi_exact.tables.verified import ROW, fingerprint, read_findings, read_unanswered


class Answers:
    """`findings` has the true label by row, oldest first. They start from the `earlier` ones and then the file's.

    An earlier finding that is undone keeps a line that says so, which overrules the earlier file from then on.
    """

    def __init__(self, path: Path, train: Table, earlier: Mapping[Hashable, Any]) -> None:
        self.path, self._train, self._earlier = path, train, set(earlier)
        self._lines: dict[tuple[Hashable, Any], str] = {}
        self._answers: dict[Hashable, Any] = dict(earlier)
        if path.exists():
            sheet = read_sheet(path, STANDARD, ROW)
            ours = list(map(sheet.name, (*VERIFIED_COLUMNS, WITHDRAWN)))
            if others := [name for name in sheet.cells.columns if name not in ours]:
                raise InputError(
                    f"{path} has the columns {some(others)}, which saving answers there would lose. Pass it to ",
                    Option("verified"),
                    ", and another file to ",
                    Option("answers"),
                    ".",
                )
            found = read_findings(sheet, train.y, train.contents)
            require_unmoved(found, train.values, train.y.index)
            own = dict.fromkeys(read_unanswered(sheet, train.y)) | found
            self._answers = {row: label for row, label in earlier.items() if row not in own} | own

    @property
    def findings(self) -> dict[Hashable, Any]:
        return {row: label for row, label in self._answers.items() if label is not None}

    def record(self, row: Hashable, label: Any) -> None:
        """None undoes the row's finding. If this raises, nothing has changed."""
        answers = {other: found for other, found in self._answers.items() if other != row}
        if label is not None or row in self._earlier:
            answers[row] = label
        self._require_every_class(answers)
        has_withdrawn = None in answers.values()
        lines = [_line([*VERIFIED_COLUMNS, *[WITHDRAWN] * has_withdrawn])]
        for answer in answers.items():
            lines.append(self._line_of(*answer) + (",yes" if answer[1] is None else "," * has_withdrawn))
        write_durably(
            self.path, "\r\n".join([*lines, ""]).encode("utf-8-sig")
        )  # the mark tells Excel that this is UTF-8
        self._answers = answers

    def _require_every_class(self, answers: dict[Hashable, Any]) -> None:
        given = self._train.y
        found = {row: label for row, label in answers.items() if label is not None}
        if emptied := set(given.unique()) - set(given.drop(list(found)).unique()) - set(found.values()):
            raise InputError(f"It would leave class {some(emptied)} with no training row, and the model needs one.")

    def _line_of(self, row: Hashable, label: Any) -> str:
        if (row, label) not in self._lines:
            cells = [row, self._train.y.loc[row], "" if label is None else label]
            self._lines[row, label] = _line([*map(str, cells), fingerprint(self._train.contents.loc[row].to_dict())])
        return self._lines[row, label]


def _line(cells: Any) -> str:
    csv.writer(text := io.StringIO()).writerow(map(inert, cells))
    return text.getvalue().removesuffix("\r\n")


@contextmanager
def sole_use(path: Path) -> Iterator[None]:
    """Two reviews would write over each other's answers. The system frees the lock of one that is killed."""
    target = path.resolve()
    lock = FileLock(target.with_name(f".{target.name}.lock"), blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another review is saving its answers to {path}. End it, or pass another file to ", Option("answers"), "."
        ) from None
    try:
        yield
    finally:
        lock.release()
