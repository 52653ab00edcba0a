"""Every error's listed labels, with the contents of their rows, as CSV or JSON."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from psi_exact.analysis.reviewing.outcome import Change
from psi_exact.base.saving import VERIFIED_COLUMNS, write_inert_csv
from psi_exact.report import wording
from psi_exact.report.findings import Findings

NEW_LABEL, FINGERPRINT = VERIFIED_COLUMNS[-2:]


def write_csv(path: Path, findings: Findings) -> None:
    top, train = findings.top, findings.sources.train
    errors = _errors(findings)
    details = errors[errors.columns.difference(top.columns, sort=False)].iloc[findings.owners]
    contents = train.contents.loc[top["train_row"]].add_prefix("train.")
    fingerprints = {name: train.fingerprint(train.position(name)) for name in set(top["train_row"])}
    details = details.assign(
        why=[wording.why(findings.why(row)) for row in top.to_dict("records")],
        **{FINGERPRINT: [fingerprints[name] for name in top["train_row"]]},
    )
    table = pd.concat([part.set_axis(top.index) for part in (top, details, contents)], axis=1)
    table.insert(table.columns.get_loc("suggested") + 1, NEW_LABEL, "")
    write_inert_csv(path, table)


def write_json(path: Path, findings: Findings) -> None:
    train, test = findings.sources.train.contents, findings.sources.test.contents
    top, errors = findings.top, _errors(findings)
    described = [
        {"test_row": name, **error, "contents": contents, "labels": []}
        for name, error, contents in zip(errors.index, _records(errors), _records(test.loc[errors.index]), strict=True)
    ]
    if len(findings.result.groups):
        for error in described:
            error["group_ps"] = findings.result.group_ps[error["test_row"]].to_dict()
    labels = _records(top.drop(columns=["test_row", *errors.columns], errors="ignore"))
    ties, rows = map(findings.why, top.to_dict("records")), _records(train.loc[top["train_row"]])
    for owner, label, of_label, contents in zip(findings.owners, labels, ties, rows, strict=True):
        why = {"why": wording.why(of_label), "ties": [tie.stated for tie in of_label]}
        described[owner]["labels"].append(label | why | {"contents": contents})
    ranking = _records(findings.ranking.rename_axis("train_row").reset_index())
    skipped = [
        {"test_row": one.test_row, "reason": one.refusal.worded(findings.spell)} for one in findings.result.refusals
    ]
    document = {
        "about": findings.about,
        "wrong_labels": asdict(findings.result.wrong_labels),
        "test_trust": findings.result.test_trust,
        "outcome": _outcome(findings),
        "root_causes": findings.result.root_causes.to_dict("records"),
        "groups": _records(findings.result.groups.rename_axis("group").reset_index()),
        "errors": described,
        "skipped": _records(pd.DataFrame(skipped)),
        "ranking": ranking,
    }
    with path.open("w", encoding="utf-8") as file:
        json.dump(document, file, ensure_ascii=False, allow_nan=False, indent=1)


WRITERS = {".csv": write_csv, ".json": write_json}


def _outcome(findings: Findings) -> dict[str, Any] | None:
    if not findings.result.has_outcome:
        return None
    outcome = findings.result.outcome
    held = outcome.holdout
    holdout = held and _change(held) | {"gain": held.gain, "low": held.low, "high": held.high}
    counts = {
        name: getattr(outcome, name) for name in ("checked", "corrected", "dropped", "test_checked", "test_corrected")
    }
    return counts | _change(outcome) | {"holdout": holdout, "checking_pays": findings.result.payoff.pays}


def _change(change: Change) -> dict[str, Any]:
    return {
        "rows": change.rows,
        "fixed": change.fixed.tolist(),
        "broken": change.broken.tolist(),
        "accuracy_before": change.accuracy_before,
        "accuracy_after": change.accuracy_after,
        "weighted_before": change.weighted_before,
        "weighted_after": change.weighted_after,
        "recall": _records(change.recall.reset_index()),
    }


def _errors(findings: Findings) -> Any:
    errors = findings.errors.assign(cause=list(map(findings.description, findings.errors.index.tolist())))
    return errors.join(findings.check.add_prefix("check_"))


def _records(table: Any) -> list[dict[str, Any]]:
    """JSON has null where a table has NaN, or the logarithm of 0."""
    return [
        {name: None if pd.isna(cell) or cell == -math.inf else cell for name, cell in record.items()}
        for record in table.to_dict("records")
    ]
