"""A result as the page's script takes it. Rows go by their `mark_of`, classes by number, and errors by name."""

import base64
import re
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from psi_exact.analysis.diagnosis.faults import BAD_ROWS, KINDS, MODEL, TEST_LABEL, UNLIKE
from psi_exact.analysis.diagnosis.root_causes import SCATTERED
from psi_exact.analysis.explanation import Explanation
from psi_exact.analysis.reviewing import spot_checks
from psi_exact.analysis.verdicts import UNLIKELY
from psi_exact.base.answers import DROP, OfTest
from psi_exact.base.figures import chance, figure
from psi_exact.base.saving import TEST_ROW, VERIFIED_COLUMNS, WITHDRAWN, inert
from psi_exact.learners.contents import cell_text, cut, is_text
from psi_exact.report import groups, images, summary, wording
from psi_exact.report.findings import Findings, ShownError
from psi_exact.report.similarities import SAMPLE_ROWS, SIMILAR, WORD
from psi_exact.report.sources import Rows, Sources

# These keep the page quick to open.
RANKED_ROWS = 200
MOST_QUEUED, FEWEST_QUEUED = 500, 20  # rows of the first cause or group, and of the last
MOST_CHARACTERS = 20_000  # of one cell
MOST_IN_PAGE = 8_000_000  # characters of all cells. Past this, further errors are listed without their rows.

DOUBTED = 0.1  # from this chance of a wrong test label, work on an error starts by asking about it
IF_ALL_KEPT = {
    TEST_LABEL: "If these labels are right, the errors have another cause. Work on each under Errors.",
    UNLIKE: "Mend any test row that holds a slip. For the others, add training rows like them.",
    MODEL: "No label mends these. Try more telling columns, more rows like them, or another model.",
}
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
        "imageColumn": train.images,
        "groupColumn": sources.group_column,
        "kinds": KINDS,
        "verdicts": wording.VERDICTS,
        "spotCheckEvery": spot_checks.EVERY,
    }


def _keys(classes: list[str]) -> list[str]:
    """A class that is named by one digit or letter has that key. Any other key for the class 0 would mislead."""
    free = iter(key for key in KEYS if key not in classes)
    return [name if len(name) == 1 and name in KEYS else next(free, "") for name in classes]


def _columns(sources: Sources) -> list[Data]:
    """Pictures and texts are the most `telling`, and then the columns that say most about the label."""
    contents, relevance = sources.train.contents, sources.ties.relevance
    columns = []
    for name, sample in contents.iloc[:: 1 + len(contents) // SAMPLE_ROWS].items():
        cells = list(map(cell_text, sample))
        shares = pd.Series(cells).value_counts(normalize=True)
        stands_out = len(shares) == 1 or shares.iloc[0] >= USUAL * shares.iloc[1]
        usual = shares.index[0] if stands_out else None
        columns.append({"name": str(name), "usual": usual, "telling": is_text(cells) + relevance.get(name, 0)})
    if sources.train.images is not None:
        columns[sources.train.images] |= {"usual": None, "telling": 3}
    return columns


def _is_doubted(error: Data) -> bool:
    """Where nothing else can explain an error, its own label is worth a look however likely it is to be right."""
    is_unexplained = error.get("kind") == MODEL and error["verdict"] == UNLIKELY
    return bool(error.get("kind") == TEST_LABEL or is_unexplained or error["test_label_doubt"] >= DOUBTED)


def answers_in(result: Explanation) -> dict[Hashable, Any]:
    of_test = {OfTest(row): label for row, label in result.verified_test["verified_label"].items()}
    return dict(result.verified["verified_label"].items()) | of_test


class PageData:
    """Gathers the rows that the page names as it goes. A page that `is_live` fetches its pictures itself."""

    def __init__(self, findings: Findings, is_live: bool = False) -> None:
        self._findings, self._sources, self._is_live = findings, findings.sources, is_live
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
            "warnings": summary.warnings(findings) + summary.sample(findings),
            "groups": list(groups.table(result).items()),
            "outcome": self._outcome() if verified else None,
            "verified": verified,
            "gain": summary.gain_point(result.outcome) if verified else None,
            "ranking": ranking,
            "ranked": int((findings.ranking["prior"] > 0).sum()) if ranking else 0,
            "causes": list(self._causes()),
            "errors": [self._error(shown, shown.name in needed or self._characters < MOST_IN_PAGE) for shown in errors],
            "groupRows": list(self._groups()),
            "skipped": self._skipped,
            "detailed": n_detailed,
            "rows": self._rows,
        }

    def errors(self, shown_errors: Sequence[ShownError]) -> Data:
        """Only these errors and their rows, which needs no ranking."""
        errors = [self._error(shown, True) for shown in shown_errors]
        return {"errors": errors, "skipped": self._skipped, "rows": self._rows}

    def ranking(self, length: int) -> Data:
        return {"ranking": list(map(self._ranked, self._findings.ranked(length))), "rows": self._rows}

    def _causes(self) -> Iterator[Data]:
        """A cause that is about no training rows leads through its test rows."""
        causes = self._findings.result.root_causes
        turns = causes.groupby("kind").cumcount()
        for k, cause in enumerate(causes.itertuples()):
            names = cause.test_rows if cause.kind in IF_ALL_KEPT else cause.train_rows
            if cause.kind in IF_ALL_KEPT:
                entries = [
                    {"row": self._own(name), "error": str(name), "isOwn": True} for name in self._queued(names, k)
                ]
            else:
                entries = [{"row": self._row(name)} for name in self._queued(names, k)]
            named = [
                place
                for name, place in self._column_numbers.items()
                if re.search(rf"\b{re.escape(str(name))} [<>=]", cause.description)
            ]
            yield {
                "id": f"{cause.kind} {turns.iloc[k] + 1}",
                "kind": cause.kind,
                "text": cause.description,
                "errors": list(map(str, cause.test_rows)),
                "rows": entries,
                "size": len(names),
                "columns": named,
                "isScattered": cause.description.startswith(SCATTERED),
                "next": IF_ALL_KEPT.get(cause.kind),
            }

    def _groups(self) -> Iterator[Data]:
        """Each group's unchecked rows, the most doubtful first."""
        result = self._findings.result
        if not len(result.groups) or (of_row := result._group_of_row) is None:
            return
        doubts = self._findings.ranking["prior"].sort_values(ascending=False, kind="stable")
        members = doubts.groupby(of_row.loc[doubts.index].to_numpy(), sort=False).groups
        for k, (name, group) in enumerate(result.groups.iterrows()):
            names = list(members.get(name, []))
            entries = [{"row": self._row(row)} for row in self._queued(names, k)]
            text = groups.described(self._sources.group_column, name, group)
            yield {"id": str(name), "text": text, "errors": [], "rows": entries, "size": len(names)}

    def _queued(self, names: list[Hashable], turn: int) -> Iterator[Hashable]:
        """As many as the page has room for. The first queue always gets a few."""
        for k, name in enumerate(names[: max(MOST_QUEUED // (1 + turn), FEWEST_QUEUED)]):
            if self._characters < MOST_IN_PAGE or (not turn and k < FEWEST_QUEUED):
                yield name

    def _own(self, test_row: Hashable) -> int:
        return self._row(test_row if self._sources.test is self._sources.train else OfTest(test_row))

    @property
    def _skipped(self) -> list[str]:
        """The errors that have no scores."""
        return list(map(str, [*self._findings.result.skipped.index, *self._findings.result._unscored]))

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
            "meaning": wording.VERDICTS.get(error["verdict"], ""),
            "isDoubted": _is_doubted(error),
            "isSettled": error["verdict"] == UNLIKELY or error.get("kind") in (BAD_ROWS, UNLIKE),
            "fixable": chance(error["p_fixed"]),
            "remarks": [remark._asdict() for remark in wording.remarks(shown)],
            "method": f"{wording.exactness([shown])[0]} p_fixed is {wording.p_fixed(error)}.{of_groups}",
        }
        if with_rows:
            entry["own"] = self._own(shown.name)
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
            "columns": list(dict.fromkeys(self._column_numbers[tie.column] for tie in ties if tie.kind != SIMILAR)),
            "words": [tie.value for tie in ties if tie.kind == WORD],
        }

    def _row(self, key: Hashable) -> int:
        sources, is_test = self._sources, isinstance(key, OfTest)
        if (mark := sources.mark_of(key)) not in self._rows:
            (rows, position), labels = sources.located(key), sources.test_labels if is_test else sources.labels
            name = key.row if isinstance(key, OfTest) else key
            self._rows[mark] = {
                "name": str(name),
                "saved": inert(str(name)),
                "fingerprint": sources.fingerprint_of(key),
                "label": self._classes.get(labels.iloc[position]),  # a test row may have a class of its own
                "isTest": is_test,
                "place": rows.place(position),
                "cells": self._cells(rows, position),
            }
            if not self._is_live and (picture := rows.picture(position, images.IN_PAGE)):
                self._rows[mark]["image"] = f"data:{images.MEDIA_TYPE};base64,{base64.b64encode(picture).decode()}"
                self._characters += len(self._rows[mark]["image"])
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
