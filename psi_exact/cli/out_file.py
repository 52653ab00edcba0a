"""--out: every error's listed labels, with the contents of their rows."""

import json
import math
from pathlib import Path
from typing import Any

import pandas as pd

from psi_exact.base.saving import inert
from psi_exact.report.findings import Findings
from psi_exact.tables.verified import NEW_LABEL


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
    with path.open("w", encoding="utf-8") as file:
        json.dump({"errors": described, "ranking": ranking}, file, ensure_ascii=False, allow_nan=False, indent=1)


WRITERS = {".csv": write_csv, ".json": write_json}


def _errors(findings: Findings) -> Any:
    return findings.errors.join(findings.check.add_prefix("check_"))


def _records(table: Any) -> list[dict[str, Any]]:
    """JSON has null where a table has NaN, or the logarithm of 0."""
    return [
        {name: None if pd.isna(cell) or cell == -math.inf else cell for name, cell in record.items()}
        for record in table.to_dict("records")
    ]
