"""What the page is told after each answer, against real refits; and what a review does when scoring fails."""

import threading
from dataclasses import replace
from typing import ClassVar

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import BernoulliNB

import psi_exact
from psi_exact.base.figures import chance
from psi_exact.live import review as review_module
from psi_exact.live import sitting
from psi_exact.live.review import Files, Review
from psi_exact.live.scorer import Scorer
from psi_exact.report.sources import Rows, Sources

RANDOM = np.random.default_rng(3)
X, Y = RANDOM.random((40, 4)) < 0.5, np.arange(40) % 2
TRAIN, TEST = (X[:7], Y[:7]), (X[28:], Y[28:])


def is_right(labels):
    return BernoulliNB().fit(X[:7], labels).predict(TEST[0]) == TEST[1]


def p_fixed(findings):
    """Each other label is wrong with chance 0.2. A world of one class predicts it."""
    flips = (np.arange(2**7)[:, None] >> np.arange(7)) & 1
    worlds = [(Y[:7] ^ flip, np.delete(np.where(flip, 0.2, 0.8), list(findings)).prod()) for flip in flips]
    return sum(p * is_right(world) for world, p in worlds if all(world[row] == y for row, y in findings.items()))


@pytest.fixture(scope="module")
def first():
    result = psi_exact.explain(BernoulliNB(), *TRAIN, *TEST, prior=0.2, exact_for="refit")
    sources = replace(Sources.of(result), test=Rows.of(TEST[0], pd.RangeIndex(12)), test_labels=pd.Series(TEST[1]))
    return Scorer(result, sources, 3, lambda _: ["headline"], str)


def chances(data):
    return {int(error["name"]): error["fixable"] for error in data["errors"]}


def test_errors_in_view_follow_each_answer_with_no_refit(first, monkeypatch):
    rows, findings = first.result.errors.index.tolist(), {1: 0, 2: 0}
    wanted = p_fixed(findings)
    assert abs(wanted - p_fixed({}))[rows].max() > 0.1
    monkeypatch.delattr(BernoulliNB.__mro__[1], "fit")
    data = first.errors(findings, rows, False)
    assert chances(data) == {row: chance(wanted[row]) for row in rows}
    assert not {suspect["row"] for error in data["errors"] for suspect in error["suspects"]} & set(findings)


def test_a_whole_round_and_an_undo_of_it_follow_real_refits(first):
    scorer = replace(first)
    for findings in ({1: 0, 2: 0}, {2: 0}):
        labels = [findings.get(row, label) for row, label in enumerate(Y[:7])]
        wrong, wanted = np.flatnonzero(~is_right(labels)), p_fixed(findings)
        assert sorted(map(int, scorer.outcome(findings)["wrong"])) == wrong.tolist()
        [in_view] = scorer.errors(findings, wrong[:1].tolist(), True)["errors"]
        assert (in_view["fixable"], "set" in in_view) == (chance(wanted[wrong[0]]), True)
        assert chances(scorer.content(findings)) == {row: chance(wanted[row]) for row in wrong}


class InProcess:
    """Stands in for a worker. It raises whatever is put in `faults`, once each."""

    faults: ClassVar = []

    def __init__(self, pickled):
        self.scorer = cloudpickle.loads(pickled)

    def call(self, method, *arguments):
        if self.faults:
            raise self.faults.pop()
        return getattr(self.scorer, method)(*arguments)

    def close(self):
        pass


class InMemory:
    def __init__(self):
        self.findings = {}

    def record(self, labels):
        self.findings = self.findings | labels


def test_a_failed_round_is_said_and_loses_no_answer(first, monkeypatch, tmp_path):
    monkeypatch.setattr(review_module, "Worker", InProcess)
    written = []

    def settled(review):
        while (status := review.status())["scored"] < status["version"] and not status["failure"]:
            threading.Event().wait(0.01)
        return status["scored"], status["failure"]

    files = Files([tmp_path / "new"], write=lambda found, _: written.append(found) or [])
    with Review(replace(first), InMemory(), files) as review:
        InProcess.faults.append(psi_exact.TooLargeError("No room."))
        review.answer([{"row": 1, "choice": 0}])
        assert settled(review) == (0, "No room.")
        review.answer([{"row": 2, "choice": 0}])
        assert settled(review) == (2, "")
        assert len(review.round()["content"]["verified"]) == 2
        InProcess.faults.append(psi_exact.TooLargeError("No room."))
        review.answer([{"row": 3, "choice": 0}])
        review.finish(may_replace=False)
    assert (written, review.conclusion) == ([{1: 0, 2: 0, 3: 0}], ["Not scored: No room."])


def test_an_interrupted_review_in_python_keeps_its_answers_for_the_same_rows_only(first, monkeypatch, tmp_path):
    changes = [{"row": 1, "choice": 0}]

    def answer_and_stop(review, *_):
        review.answer(changes)
        raise KeyboardInterrupt

    monkeypatch.setattr(review_module, "Worker", InProcess)
    monkeypatch.setattr(sitting, "sit", answer_and_stop)
    monkeypatch.chdir(tmp_path)
    assert first.result.review().labels[1] == 0
    changes[0] = {"row": 2, "choice": 2}
    assert first.result.review().verified["verified_label"].to_dict() == {1: 0, 2: psi_exact.DROP}
    [path] = tmp_path.glob("verified-*.csv")
    moved = psi_exact.explain(BernoulliNB(), X[[0, 3, 2, 1, 4, 5, 6]], Y[:7], *TEST, prior=0.2, exact_for="gray-box")
    with pytest.raises(psi_exact.InputError, match="now stand elsewhere"):
        moved.review(path)
