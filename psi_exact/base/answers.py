"""What a person can answer besides a training row's class."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any


class Answer(Enum):
    """`DROP` leaves a training row out. Its value is how files and the page spell it."""

    DROP = "(drop)"

    def __str__(self) -> str:
        return self.value

    def __repr__(self) -> str:
        return f"psi_exact.{self.name}"


DROP = Answer.DROP


@dataclass(frozen=True)
class OfTest:
    """The name of a test row, among those of training rows."""

    row: Hashable


Findings = dict[Hashable, Any]  # the true label, or DROP, by row, in the order of the checks


def of_training_rows(findings: Mapping[Hashable, Any]) -> Findings:
    return {row: answer for row, answer in findings.items() if not isinstance(row, OfTest)}


def of_test_rows(findings: Mapping[Hashable, Any]) -> Findings:
    return {key.row: answer for key, answer in findings.items() if isinstance(key, OfTest)}


def with_answers(labels: Any, findings: Mapping[Hashable, Any]) -> Any:
    """A copy of a Series of labels, with the findings in place of theirs."""
    answered = labels.astype(object).copy()
    if findings:
        answered.iloc[labels.index.get_indexer(list(findings))] = list(findings.values())
    if any(answer is DROP for answer in findings.values()):
        return answered
    return typed if ((typed := answered.astype(labels.dtype)) == answered).all() else answered
