"""One sitting: it takes answers at once, and keeps the scores following them."""

import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import cloudpickle

from psi_exact.base.answers import Findings, OfTest, of_test_rows
from psi_exact.base.errors import InputError, PsiError, require_whole
from psi_exact.live.answers import Answers
from psi_exact.live.scorer import Scorer
from psi_exact.live.worker import Worker
from psi_exact.report import images
from psi_exact.report.page_data import Data, setup

RESTART = "Start the review again, and open the new address that it prints. This tab can then be closed."


@dataclass(frozen=True)
class Files:
    """What finishing writes, which in Python is nothing.

    `corrected` has the file of the training rows, and any that corrected test labels would go to. `write` is given the
    findings, and the rows that cleaning changes if the `cleaned` files are wanted. It returns what to say.
    """

    corrected: Sequence[Path] = ()
    cleaned: Sequence[Path] = ()
    write: Callable[[Findings, Any], list[str]] = lambda *_: []


class Review:
    """Each answer raises the `version`. One worker scores everything behind the answers, and one the errors in view.

    They change places after each round, so that the errors in view are scored from the newest networks.
    """

    def __init__(self, scorer: Scorer, answers: Answers, files: Files) -> None:
        self._answered_in: dict[Hashable, int] = {}  # the version of each row's latest answer
        self.spell, self._sources, self._answers, self._files = scorer.spell, scorer.sources, answers, files
        self._test_rows = {str(name): name for name in self._sources.test.contents.index}
        self._classes = {name: k for k, name in enumerate(self._sources.choices)}
        self._changed = threading.Condition()
        # A review starts on a sample of many errors. That counts as one version behind, so all are scored next.
        self._version, self._tried = 0, -bool(scorer.result._unscored)
        self._round: Data = {"scored": self._tried, "content": scorer.content()}
        self._gains: list[Data] = []
        self._gains_version, self._offered = -1, (-1, None)
        self._add_gain(0, self._round["content"]["gain"])
        self._setup, self._failure = setup(self._sources), ""
        self._is_finished = self._is_closed = False
        self._pickled = cloudpickle.dumps(scorer)
        self.conclusion: list[str] = []

    def __enter__(self) -> Self:
        self._for_all, self._for_few = self._workers = Worker(self._pickled), Worker(self._pickled)
        threading.Thread(target=self._follow_answers, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        for worker in self._workers:
            worker.close()

    def page_data(self) -> Data:
        with self._changed:
            live = {"answers": self.answers(), "scored": self._round["scored"], "gains": self._gains}
            live |= {"file": str(self._answers.path), "restart": RESTART}
            return {"setup": self._setup, "content": self._round["content"], "live": live}

    def status(self) -> Data:
        with self._changed:
            failure = self._failure if self._tried == self._version else ""
            named = {"corrected": self._corrected, "cleaned": self._files.cleaned}
            files = {
                name: {"path": " and ".join(map(str, paths)), "exists": any(map(Path.exists, paths))}
                for name, paths in named.items()
            }
            return {"version": self._version, "scored": self._round["scored"], "failure": failure, "files": files}

    @property
    def _corrected(self) -> Sequence[Path]:
        of_test, labels = of_test_rows(self._answers.findings), self._sources.test_labels
        return self._files.corrected[: 1 + any(labels.loc[row] != label for row, label in of_test.items())]

    def round(self) -> Data:
        """The page's `content`, the version of the answers that it was `scored` for, and the `gains` so far."""
        return self._round | {"gains": self._gains}

    def _add_gain(self, version: int, point: Data | None) -> None:
        """An undone check takes its point along."""
        with self._changed:
            if version > self._gains_version:
                earlier = [one for one in self._gains if point and one["checks"] < point["checks"]]
                self._gains, self._gains_version = [*earlier, point] if point else [], version

    def answers(self) -> Data:
        with self._changed:
            marks = [
                [self._sources.mark_of(key), self._classes[label]] for key, label in self._answers.findings.items()
            ]
            return {"version": self._version, "marks": marks}

    def answer(self, changes: Any) -> Data:
        """Return once all are on disk, with the class that each replaced. A `choice` of None withdraws a finding.

        `undoing` is the version of an answer that a change takes back. If its row has a later one, that stands.
        """
        if not isinstance(changes, list) or not all(isinstance(one, dict) and "choice" in one for one in changes):
            raise InputError("The changes must be a list, each with a row and a choice.")
        asked = [(self._key(one.get("row")), one["choice"], one.get("undoing")) for one in changes]
        with self._changed:
            if self._is_finished:
                raise InputError(f"This review has ended. {RESTART}")
            before = self._answers.findings
            labels = {
                row: self._label(row, choice)
                for row, choice, undoing in asked
                if undoing is None or undoing == self._answered_in.get(row)
            }
            if labels:
                self._answers.record(labels)
                self._version += 1
                self._answered_in |= dict.fromkeys(labels, self._version)
                self._changed.notify_all()
            stamps = dict.fromkeys(labels, self._version)
            done = [{"before": self._classes.get(before.get(row)), "stamp": stamps.get(row)} for row, *_ in asked]
            return self.answers() | {"done": done}

    def _key(self, mark: Any) -> Hashable:
        if type(mark) is int and mark >= len(self._sources.labels) and mark in self._tested:
            return self._tested[mark]
        key: Hashable = _one_of(self._sources.labels.index, mark, "training row")
        return key

    def _label(self, row: Hashable, choice: Any) -> Any:
        choices = self._sources.classes if isinstance(row, OfTest) else self._sources.choices
        return None if choice is None else _one_of(choices, choice, "class")

    def picture(self, mark: int) -> bytes | None:
        """By the row, so that no request can name a file."""
        rows, position = self._sources.located(self._key(mark))
        return rows.picture(position, images.LIVE)

    @cached_property
    def _tested(self) -> dict[int, OfTest]:
        sources = self._sources
        keys = [] if sources.test is sources.train else map(OfTest, sources.test_labels.index.tolist())
        return {sources.mark_of(key): key for key in keys}

    def errors(self, names: Any, with_sets: bool) -> Data:
        if not isinstance(names, list) or not all(isinstance(name, str) and name in self._test_rows for name in names):
            raise InputError(f"{names!r:.60} is not a list of test rows.")
        version, findings = self._latest()
        rows = [self._test_rows[name] for name in names]
        return {"version": version, **self._for_few.call("errors", findings, rows, with_sets)}

    def outcome(self) -> Data:
        version, findings = self._latest()
        outcome = self._for_few.call("outcome", findings)
        self._add_gain(version, outcome["gain"])
        return {"version": version, **outcome, "gains": self._gains}

    def ranking(self, length: Any) -> Data:
        require_whole("length", length, 1)
        return dict(self._for_few.call("ranking", length))

    def offer(self) -> Data:
        """What the corrected and the cleaned labels would gain."""
        return dict(self._offer()[0])

    def _offer(self) -> Any:
        version, findings = self._latest()
        if self._offered[0] != version:
            self._offered = version, self._for_few.call("offer", findings)
        return self._offered[1]

    def finish(self, may_replace: bool, is_cleaned: bool = False) -> Data:
        """The corrected labels do not wait for the scores, and do not depend on them."""
        with self._changed:
            outputs = [*self._corrected, *(self._files.cleaned if is_cleaned else ())]
            if (taken := list(filter(Path.exists, outputs))) and not may_replace:
                raise InputError(f"{taken[0]} exists already, and was not replaced. Press Finish again.")
            gains, cleaned_rows = self._offer() if is_cleaned else ({"cleaned": ""}, None)
            sentences, self._is_finished = self._files.write(self._answers.findings, cleaned_rows), True
            self._changed.wait_for(lambda: self._tried == self._version or self._is_closed)
            content = self._round["content"]
            outcome = [f"Not scored: {self._failure}"] if self._failure else content["progress"] + content["payoff"]
            self.conclusion = [*outcome, *filter(None, [gains["cleaned"]]), *sentences]
            return {"sentences": sentences, **self.round()}

    def _latest(self) -> tuple[int, dict[Hashable, Any]]:
        with self._changed:
            return self._version, self._answers.findings

    def _follow_answers(self) -> None:
        """A round is never abandoned, or a quick person would never see one end. The next takes all new answers."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._tried < self._version or self._is_closed)
                if self._is_closed:
                    return
                version, findings = self._latest()
            scored: Data
            try:
                scored, failure = {"scored": version, "content": self._for_all.call("content", findings)}, ""
            except PsiError as refusal:
                scored, failure = self._round, refusal.worded(self.spell)
            with self._changed:
                self._round, self._failure, self._tried = scored, failure, version
                if not failure:
                    self._add_gain(version, scored["content"]["gain"])
                    self._for_all, self._for_few = self._for_few, self._for_all
                self._changed.notify_all()


def _one_of(items: Sequence[Any], number: Any, noun: str) -> Any:
    if type(number) is not int or not 0 <= number < len(items):
        raise InputError(f"There is no {noun} number {number!r:.60}.")
    return items[number]
