"""The answers of a review, in a verified-labels CSV that is whole on disk after each one."""

import csv
import io
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from psi_exact.base.answers import OfTest, of_training_rows
from psi_exact.base.errors import InputError, Option, some
from psi_exact.base.saving import TEST_ROW, VERIFIED_COLUMNS, WITHDRAWN, inert, write_durably
from psi_exact.learners.fingerprints import Verified
from psi_exact.tables.formats.grid import STANDARD
from psi_exact.tables.reading import read_sheet
from psi_exact.tables.tables import Tables
from psi_exact.tables.verified import ROW, Part, fingerprint, read_findings, read_unanswered, require_in_place


class Answers:
    """`findings` has the answer by row, oldest first. They start from the `earlier` ones and then the file's.

    An earlier finding that is undone keeps a line that says so, which overrules the earlier file from then on.
    """

    def __init__(
        self,
        path: Path,
        parts: list[Part],
        fingerprint_of: Callable[[Hashable], str],
        require_unmoved: Callable[[Verified], None],
        earlier: Mapping[Hashable, Any],
    ) -> None:
        self.path, self._parts, self._fingerprint_of, self._earlier = path, parts, fingerprint_of, set(earlier)
        self._lines: dict[tuple[Hashable, Any, int], str] = {}
        self._answers: dict[Hashable, Any] = dict(earlier)
        if path.exists():
            sheet = read_sheet(path, STANDARD, ROW)
            ours = list(map(sheet.name, (*VERIFIED_COLUMNS, WITHDRAWN, TEST_ROW)))
            if others := [name for name in sheet.cells.columns if name not in ours]:
                raise InputError(
                    f"{path} has the columns {some(others)}, which saving answers there would lose. Pass it to ",
                    Option("verified"),
                    ", and another file to ",
                    Option("answers"),
                    ".",
                )
            require_unmoved(found := read_findings(sheet, parts))
            own = dict.fromkeys(read_unanswered(sheet, parts)) | found
            self._answers = {row: label for row, label in earlier.items() if row not in own} | own

    @classmethod
    def of_tables(cls, path: Path, tables: Tables, earlier: Mapping[Hashable, Any]) -> Self:
        train, test = tables.train, tables.test
        parts = Part.both(train.y, train.contents, test and test.y, test and test.contents)

        def fingerprint_of(key: Hashable) -> str:
            part, row = (parts[-1], key.row) if isinstance(key, OfTest) else (parts[0], key)
            return fingerprint(part.contents.loc[row].to_dict())

        return cls(path, parts, fingerprint_of, partial(require_in_place, tables=tables), earlier)

    @property
    def findings(self) -> dict[Hashable, Any]:
        return {row: label for row, label in self._answers.items() if label is not None}

    def record(self, labels: Mapping[Hashable, Any]) -> None:
        """None undoes a row's finding. If this raises, nothing has changed."""
        answers = {row: found for row, found in self._answers.items() if row not in labels}
        answers |= {row: label for row, label in labels.items() if label is not None or row in self._earlier}
        self._require_every_class(answers)
        # A further column is only written where it, or one after it, is needed.
        n_further = 2 if any(isinstance(key, OfTest) for key in answers) else int(None in answers.values())
        lines = [_line([*VERIFIED_COLUMNS, *(WITHDRAWN, TEST_ROW)[:n_further]])]
        lines += (self._line_of(key, answer, n_further) for key, answer in answers.items())
        write_durably(self.path, "\r\n".join([*lines, ""]).encode("utf-8-sig"))  # Excel takes UTF-8 by its mark
        self._answers = answers

    def _require_every_class(self, answers: dict[Hashable, Any]) -> None:
        given = self._parts[0].labels
        found = {row: label for row, label in of_training_rows(answers).items() if label is not None}
        if emptied := set(given.unique()) - set(given.drop(list(found)).unique()) - set(found.values()):
            raise InputError(f"It would leave class {some(emptied)} with no training row, and the model needs one.")

    def _line_of(self, key: Hashable, label: Any, n_further: int) -> str:
        if (key, label, n_further) not in self._lines:
            part, row = (self._parts[-1], key.row) if isinstance(key, OfTest) else (self._parts[0], key)
            train_row, test_row = ("", row) if isinstance(key, OfTest) else (row, "")
            answer, withdrawn = ("", "yes") if label is None else (label, "")
            cells = [train_row, part.labels.iloc[part.labels.index.get_loc(row)], answer, self._fingerprint_of(key)]
            self._lines[key, label, n_further] = _line(map(str, [*cells, *(withdrawn, test_row)[:n_further]]))
        return self._lines[key, label, n_further]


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
