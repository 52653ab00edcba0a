"""A result as the page's script takes it. Rows go by their `mark_of`, classes by number, and errors by name."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from psi_exact.analysis.diagnosis.faults import TEST_LABEL, UNLIKE
from psi_exact.analysis.explanation import Explanation
from psi_exact.analysis.reviewing import spot_checks
from psi_exact.base.answers import DROP, OfTest
from psi_exact.base.figures import chance, figure
from psi_exact.base.saving import TEST_ROW, VERIFIED_COLUMNS, WITHDRAWN, inert
from psi_exact.learners.contents import cell_text, cut, is_text
from psi_exact.report import groups, summary, wording
from psi_exact.report.findings import Findings, ShownError
from psi_exact.report.similarities import SAMPLE_ROWS, WORD
from psi_exact.report.sources import Rows, Sources

# These keep the page quick to open.
RANKED_ROWS = 200
MOST_CHARACTERS = 20_000  # of one cell
MOST_IN_PAGE = 8_000_000  # characters of all cells. Past this, further errors are listed without their rows.

USUAL = 4  # times as common as any other: such a value, like the 0 of a count, is not worth a look
KEYS = "1234567890abcdefghijklmnopqrtvwxyz"  # without s and u, which skip and undo

Data = dict[str, Any]


def setup(sources: Sources) -> Data:
    """What no finding changes."""
    train, names = sources.train, list(map(str, sources.classes))
    return {
        "digest": sources.digest,
        "files": list(dict.fromkeys(filter(None, (train.file, sources.test.file)))),
        "header": [*VERIFIED_COLUMNS, WITHDRAWN, TEST_ROW],
        "drop": {"name": str(DROP), "saved": str(DROP), "key": "-"},
        "classes": [
            {"name": name, "saved": inert(name), "key": key} for name, key in zip(names, _keys(names), strict=True)
        ],
        "columns": _columns(sources),
        "spotCheckEvery": spot_checks.EVERY,
    }


def _keys(classes: list[str]) -> list[str]:
    """A class that is named by one digit or letter has that key. Any other key for the class 0 would mislead."""
    free = iter(key for key in KEYS if key not in classes)
    return [name if len(name) == 1 and name in KEYS else next(free, "") for name in classes]


def _columns(sources: Sources) -> list[Data]:
    """Texts are the most `telling`, and then the columns that say most about the label."""
    contents, relevance = sources.train.contents, sources.ties.relevance
    columns = []
    for name, sample in contents.iloc[:: 1 + len(contents) // SAMPLE_ROWS].items():
        cells = list(map(cell_text, sample))
        shares = pd.Series(cells).value_counts(normalize=True)
        stands_out = len(shares) == 1 or shares.iloc[0] >= USUAL * shares.iloc[1]
        usual = shares.index[0] if stands_out else None
        columns.append({"name": str(name), "usual": usual, "telling": is_text(cells) + relevance.get(name, 0)})
    return columns


def answers_in(result: Explanation) -> dict[Hashable, Any]:
    of_test = {OfTest(row): label for row, label in result.verified_test["verified_label"].items()}
    return dict(result.verified["verified_label"].items()) | of_test


class PageData:
    """Gathers the rows that the page names as it goes."""

    def __init__(self, findings: Findings) -> None:
        self._findings, self._sources = findings, findings.sources
        self._classes = {name: k for k, name in enumerate(self._sources.choices)}
        self._column_numbers = {name: k for k, name in enumerate(self._sources.train.contents.columns)}
        self._rows: dict[int, Data] = {}
        self._characters = 0

    def whole(self, facts: Sequence[str], n_detailed: int) -> Data:
        """`facts` has a headline first. The first `n_detailed` errors have their rows whatever the page's size."""
        findings, result = self._findings, self._findings.result
        ranked, errors = findings.ranked(RANKED_ROWS), findings.clearest()
        ranking = list(map(self._ranked, ranked))
        needed = {shown.name for shown in errors[:n_detailed]} | {
            row["cause"]["test_row"] for row in ranked if row["cause"]
        }
        verified = [[self._row(key), self._classes[answer]] for key, answer in answers_in(result).items()]
        return {
            "headline": facts[0],
            "facts": facts[1:],
            "prospects": summary.prospects(findings),
            "progress": summary.progress(findings),
            "payoff": summary.whether_to_go_on(findings),
            "warnings": summary.warnings(findings),
            "causes": summary.root_causes(findings),
            "groups": list(groups.table(result).items()),
            "outcome": self._outcome() if verified else None,
            "verified": verified,
            "ranking": ranking,
            "errors": [self._error(shown, shown.name in needed or self._characters < MOST_IN_PAGE) for shown in errors],
            "skipped": self._skipped,
            "detailed": n_detailed,
            "rows": self._rows,
        }

    def errors(self, shown_errors: Sequence[ShownError]) -> Data:
        """Only these errors and their rows, which needs no ranking."""
        errors = [self._error(shown, True) for shown in shown_errors]
        return {"errors": errors, "skipped": self._skipped, "rows": self._rows}

    @property
    def _skipped(self) -> list[str]:
        return list(map(str, self._findings.result.skipped.index))

    def _outcome(self) -> Data:
        outcome = self._findings.result.outcome
        return {
            "fixed": list(map(str, outcome.fixed)),
            "broken": list(map(str, outcome.broken)),
            "pays": self._findings.result.payoff.pays,
        }

    def _ranked(self, row: Data) -> Data:
        entry: Data = {"row": self._row(row["train_row"]), "suggested": self._classes[row["suggested"]]}
        entry |= {"wrong": chance((row["cause"] or row)["prior"]), "random": bool(row["random"])}
        return entry | self._suspect(row["cause"]) if row["cause"] else entry

    def _error(self, shown: ShownError, with_rows: bool) -> Data:
        error, test = shown.error, self._sources.test
        position, of_groups = test.position(shown.name), groups.of_error(self._findings.result, shown.name)
        entry = {
            "name": str(shown.name),
            "place": test.place(position),
            "expected": self._classes[error["expected"]],
            "predicted": self._classes[error["predicted"]],
            "kind": error.get("kind", ""),
            "brief": wording.cause(shown, self._findings.description(shown.name)),
            "verdict": error["verdict"],
            "fixable": chance(error["p_fixed"]),
            "remarks": [remark._asdict() for remark in wording.remarks(shown)],
            "method": f"{wording.exactness([shown])[0]} p_fixed is {wording.p_fixed(error)}.{of_groups}",
        }
        if with_rows:
            entry["cells"] = self._cells(test, position)
            entry["own"] = self._row(shown.name if test is self._sources.train else OfTest(shown.name))
            entry["suspects"] = list(map(self._suspect, shown.listed))
        if cause := self._findings.causes.get(shown.name):
            named = [] if cause.kind in (TEST_LABEL, UNLIKE) else cause.rows  # those two are about the test row
            rows = [{"row": self._row(name)} for name in named[:RANKED_ROWS]]
            entry["set"] = {"text": entry["brief"], "rows": rows, "size": len(named)}
        return entry

    def _suspect(self, listed: Data) -> Data:
        ties = self._findings.why(listed)
        return {
            "row": self._row(listed["train_row"]),
            "error": str(listed["test_row"]),
            "suggested": self._classes[listed["suggested"]],
            "wrong": chance(listed["prior"]),
            "cause": chance(listed["p_cause"]),
            "bar": round(100 * listed["p_cause"], 1),
            "scores": ", ".join(f"{name} {figure(listed[name])}" for name in wording.SCORES),
            "why": wording.why(ties),
            "columns": list(dict.fromkeys(self._column_numbers[tie.column] for tie in ties)),
            "words": [tie.value for tie in ties if tie.kind == WORD],
        }

    def _row(self, key: Hashable) -> int:
        sources, is_test = self._sources, isinstance(key, OfTest)
        if (mark := sources.mark_of(key)) not in self._rows:
            rows, labels = (sources.test, sources.test_labels) if is_test else (sources.train, sources.labels)
            position = rows.position(name := key.row if isinstance(key, OfTest) else key)
            self._rows[mark] = {
                "name": str(name),
                "saved": inert(str(name)),
                "fingerprint": rows.fingerprint(position),
                "label": self._classes.get(labels.iloc[position]),  # a test row may have a class of its own
                "isTest": is_test,
                "place": rows.place(position),
                "cells": self._cells(rows, position),
            }
        return mark

    @cached_property
    def _test_columns(self) -> Sequence[int]:
        """Where the test rows have each column of the training rows, or -1."""
        ours, theirs = self._sources.train.contents.columns, self._sources.test.contents.columns
        return list(theirs.get_indexer(ours)) if theirs.is_unique else range(len(ours))

    def _cells(self, rows: Rows, position: int) -> list[str]:
        cells = [cut(cell_text(cell), MOST_CHARACTERS) for cell in rows.cells(position)]
        if rows is not self._sources.train:
            cells = [cells[k] if k >= 0 else "" for k in self._test_columns]
        self._characters += sum(map(len, cells)) + len('"",') * len(cells)
        return cells
