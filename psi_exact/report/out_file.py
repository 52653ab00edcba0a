"""Every error's listed labels, with the contents of their rows, as CSV or JSON."""

import json
import math
from pathlib import Path
from typing import Any

import pandas as pd

from psi_exact.base.saving import VERIFIED_COLUMNS, inert
from psi_exact.report.findings import Findings

NEW_LABEL = VERIFIED_COLUMNS[-1]


def write_csv(path: Path, findings: Findings, train: Any, _: Any) -> None:
    top = findings.top
    errors = _errors(findings)
    details = errors[errors.columns.difference(top.columns, sort=False)].iloc[findings.owners]
    contents = train.loc[top["train_row"]].add_prefix("train.")
    table = pd.concat([part.set_axis(top.index) for part in (top, details, contents)], axis=1)
    table.insert(table.columns.get_loc("suggested") + 1, NEW_LABEL, "")
    table.astype(object).map(inert).to_csv(path, index=False, lineterminator="\r\n", compression=None)


def write_json(path: Path, findings: Findings, train: Any, test: Any) -> None:
    top, errors = findings.top, _errors(findings)
    described = [
        {"test_row": name, **error, "contents": contents, "labels": []}
        for name, error, contents in zip(errors.index, _records(errors), _records(test.loc[errors.index]), strict=True)
    ]
    labels = _records(top.drop(columns=["test_row", *errors.columns], errors="ignore"))
    for owner, label, contents in zip(findings.owners, labels, _records(train.loc[top["train_row"]]), strict=True):
        described[owner]["labels"].append(label | {"contents": contents})
    ranking = _records(findings.ranking.rename_axis("train_row").reset_index())
    skipped = [
        {"test_row": one.test_row, "reason": one.refusal.worded(findings.spell)} for one in findings.result.refusals
    ]
    document = {"errors": described, "skipped": _records(pd.DataFrame(skipped)), "ranking": ranking}
    with path.open("w", encoding="utf-8") as file:
        json.dump(document, file, ensure_ascii=False, allow_nan=False, indent=1)


WRITERS = {".csv": write_csv, ".json": write_json}


def _errors(findings: Findings) -> Any:
    return findings.errors.join(findings.check.add_prefix("check_"))


def _records(table: Any) -> list[dict[str, Any]]:
    """JSON has null where a table has NaN, or the logarithm of 0."""
    return [
        {name: None if pd.isna(cell) or cell == -math.inf else cell for name, cell in record.items()}
        for record in table.to_dict("records")
    ]
