"""Label Studio's exports. Its JSON has a task for each row, with the row's `data` and people's `annotations`."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from psi_exact.base.errors import some
from psi_exact.base.notes import note
from psi_exact.tables.cells import spelt
from psi_exact.tables.columns.kinds import BOOKKEEPING
from psi_exact.tables.spellings import matching_name, value_key

FORMAT = "Label Studio"
_ABOUT_ANNOTATIONS = ("annotator", "annotation_id", "lead_time", "created_at", "updated_at", "agreement")


@dataclass(frozen=True)
class Answer:
    """One person's answer to one question about a task. `steps` lead from the task to its value."""

    text: str
    steps: tuple[str | int, ...]
    annotation: dict[str, Any]


def is_task(record: dict[str, Any]) -> bool:
    return isinstance(record.get("data"), dict) and isinstance(record.get(_annotations_key(record)), list)


def _annotations_key(task: dict[str, Any]) -> str:
    return "completions" if "completions" in task else "annotations"  # as it was before version 1


def bookkeeping(names: Collection[str]) -> dict[str, str]:
    """The columns that its flat exports, CSV and JSON-MIN, add to the user's. They come together."""
    found = {name: column for name in _ABOUT_ANNOTATIONS if (column := matching_name(name, names))}
    is_export = "lead_time" in found and ("annotator" in found or "annotation_id" in found)
    return dict.fromkeys(found.values() if is_export else (), BOOKKEEPING)


def answers(task: dict[str, Any]) -> dict[str, list[Answer]]:
    """By question, the latest first. Only those marked as ground truth count, if there are any."""
    found: dict[str, list[Answer]] = {}
    for question, answer in _all_answers(task):
        found.setdefault(question, []).insert(0, answer)
    for given in found.values():
        given.sort(key=lambda answer: str(answer.annotation.get("updated_at") or ""), reverse=True)
    return {name: [a for a in given if a.annotation.get("ground_truth")] or given for name, given in found.items()}


def prevailing(given: list[Answer]) -> list[Answer]:
    """The answers that make the row's label: the commonest, and among equals the latest."""
    [(text, _)] = Counter(answer.text for answer in given).most_common(1)
    return [answer for answer in given if answer.text == text]


def _all_answers(task: dict[str, Any]) -> Iterator[tuple[str, Answer]]:
    key = _annotations_key(task)
    for number, annotation in enumerate(task.get(key) or ()):
        for place, result in enumerate(() if annotation.get("was_cancelled") else annotation.get("result") or ()):
            value = result.get("value") or {}
            # An answer about a part of the row, such as a span or a box, also says where that is.
            if len(value) == 1 and "from_name" in result:
                [(kind, answer)] = value.items()
                steps = (key, number, "result", place, "value", kind)
                yield spelt(result["from_name"]), Answer(_text(answer), steps, annotation)


def _text(answer: Any) -> str:
    if not isinstance(answer, list):
        return spelt(answer)
    chosen = [" > ".join(map(str, item)) if isinstance(item, list) else item for item in answer]  # a taxonomy's paths
    return spelt(chosen[0] if len(chosen) == 1 else chosen)


def as_records(path: Path, tasks: list[dict[str, Any]], label: str) -> tuple[list[dict[str, Any]], dict[str, str]]:
    """A flat record for each task, and the columns that are no features: all but those of `data`."""
    usual: dict[str, str] = {}  # the first spelling of each question's name
    answered = [
        {usual.setdefault(value_key(name), name): given for name, given in answers(task).items()} for task in tasks
    ]
    questions = list(usual.values())
    asked = matching_name(label, questions) or ""
    taken = {"id", "annotator", "lead_time", *questions}
    records = []
    for task, of_task in zip(tasks, answered, strict=True):
        data = {f"data.{name}" if name in taken else name: value for name, value in task["data"].items()}
        chosen = {name: prevailing(given)[0] for name, given in of_task.items()}
        annotation = chosen[asked].annotation if asked in chosen else {}
        who = annotation.get("completed_by")
        about = {"annotator": who.get("id") if isinstance(who, dict) else who, "lead_time": annotation.get("lead_time")}
        records.append({"id": task.get("id"), **data, **{name: one.text for name, one in chosen.items()}, **about})
    if disputed := [k + 1 for k, of_task in enumerate(answered) if len({a.text for a in of_task.get(asked, ())}) > 1]:
        note(
            f"{path}: the annotators disagree in the tasks {some(disputed)}, counted from 1. Each has its commonest "
            "answer, or among equals the latest."
        )
    return records, dict.fromkeys([*taken - {"id"}, *(f"data.{name}" for name in questions)], BOOKKEEPING)
