"""One sitting: it takes answers at once, and keeps the scores following them."""

import threading
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import cloudpickle

from psi_exact.base.answers import OfTest, of_test_rows
from psi_exact.base.errors import InputError, PsiError
from psi_exact.live.answers import Answers
from psi_exact.live.scorer import Scorer
from psi_exact.live.worker import Worker
from psi_exact.report.page_data import Data, setup


class Review:
    """Each answer raises the `version`. One worker scores everything behind the answers, and one the errors in view.

    They change places after each round, so that the errors in view are scored from the newest networks.

    `conclude` is given the findings when the person finishes, and writes the `corrected` files: that of the training
    rows, and any that corrected test labels would go to.
    """

    def __init__(
        self, scorer: Scorer, answers: Answers, corrected: list[Path], conclude: Callable[[Any], list[str]]
    ) -> None:
        self._corrected = corrected
        self._answered_in: dict[Hashable, int] = {}  # the version of each row's latest answer
        self.spell, self._sources, self._answers, self._conclude = scorer.spell, scorer.sources, answers, conclude
        self._test_rows = {str(name): name for name in self._sources.test.contents.index}
        self._classes = {name: k for k, name in enumerate(self._sources.choices)}
        self._changed = threading.Condition()
        self._version = self._tried = 0
        self._round: Data = {"scored": 0, "content": scorer.content()}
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
            live = {"answers": self.answers(), "scored": self._round["scored"]}
            return {"setup": self._setup, "content": self._round["content"], "live": live}

    def status(self) -> Data:
        with self._changed:
            failure = self._failure if self._tried == self._version else ""
            corrected = {"path": " and ".join(map(str, self._outputs)), "exists": any(map(Path.exists, self._outputs))}
            return {"version": self._version, "scored": self._round["scored"], "failure": failure, "file": corrected}

    @property
    def _outputs(self) -> list[Path]:
        of_test, labels = of_test_rows(self._answers.findings), self._sources.test_labels
        return self._corrected[: 1 + any(labels.loc[row] != label for row, label in of_test.items())]

    def round(self) -> Data:
        """The page's `content`, and the version of the answers that it was `scored` for."""
        return self._round

    def answers(self) -> Data:
        with self._changed:
            marks = [
                [self._sources.mark_of(key), self._classes[label]] for key, label in self._answers.findings.items()
            ]
            return {"version": self._version, "marks": marks}

    def answer(self, position: Any, choice: Any, undoing: Any = None) -> Data:
        """Return once the answer is on disk, with the class that it replaced. A `choice` of None withdraws a finding.

        `undoing` is the version of an answer that this one takes back. If the row has a later one, that stands.
        """
        sources = self._sources
        is_of_test = type(position) is int and position >= len(sources.labels) and position in self._tested
        row = self._tested[position] if is_of_test else _one_of(sources.labels.index, position, "training row")
        label = None if choice is None else _one_of(sources.classes if is_of_test else sources.choices, choice, "class")
        with self._changed:
            if self._is_finished:
                raise InputError("The corrected file is already written. Run the command again to go on.")
            if undoing is not None and undoing != self._answered_in.get(row):
                return self.answers() | {"stamp": None}
            before = self._classes.get(self._answers.findings.get(row))
            self._answers.record(row, label)
            self._answered_in[row] = self._version = self._version + 1
            self._changed.notify_all()
            return self.answers() | {"before": before, "stamp": self._version}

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
        return {"version": version, **self._for_few.call("outcome", findings)}

    def finish(self, may_replace: bool) -> Data:
        """The corrected labels do not wait for the scores, and do not depend on them."""
        with self._changed:
            if (taken := list(filter(Path.exists, self._outputs))) and not may_replace:
                raise InputError(f"{taken[0]} exists already, and was not replaced. Press Finish again.")
            sentences, self._is_finished = self._conclude(self._answers.findings), True
            self._changed.wait_for(lambda: self._tried == self._version or self._is_closed)
            content = self._round["content"]
            outcome = [f"Not scored: {self._failure}"] if self._failure else content["progress"] + content["payoff"]
            self.conclusion = [*outcome, *sentences]
            return {"sentences": sentences, **self._round}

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
            try:
                scored, failure = {"scored": version, "content": self._for_all.call("content", findings)}, ""
            except PsiError as refusal:
                scored, failure = self._round, refusal.worded(self.spell)
            with self._changed:
                self._round, self._failure, self._tried = scored, failure, version
                if not failure:
                    self._for_all, self._for_few = self._for_few, self._for_all
                self._changed.notify_all()


def _one_of(items: Sequence[Any], number: Any, noun: str) -> Any:
    if type(number) is not int or not 0 <= number < len(items):
        raise InputError(f"There is no {noun} number {number!r:.60}.")
    return items[number]
