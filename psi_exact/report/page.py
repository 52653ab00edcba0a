"""The report: one HTML file that loads nothing."""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from psi_exact.base.saving import VERIFIED_COLUMNS, inert
from psi_exact.learners.inputs import require_own_names
from psi_exact.report import wording
from psi_exact.report.contents import cell_text
from psi_exact.report.findings import Findings
from psi_exact.report.patterns import common_patterns, suspects_of

# These keep the page quick to open and to read.
RANKED_ROWS = 30
MOST_COLUMNS = 60
MOST_CHARACTERS = 2_000


def render(
    findings: Findings,
    n_errors: int,
    train: Any,
    labels: Any,
    test: Any,
    facts: Sequence[str],
    verified: Mapping[Any, Any],
) -> str:
    """`train` and `test` are the rows' contents by name, `labels` the training labels, and `facts` a headline first.

    `findings` holds the repairs of its first `n_errors` errors.
    """
    require_own_names(train.index, "training")
    shown_errors, ranked, suspects = (
        findings.clearest(n_errors),
        findings.ranked(RANKED_ROWS),
        suspects_of(findings.ranking),
    )
    train, labels, test = (table.set_axis(table.index.to_flat_index()) for table in (train, labels, test))
    places = {name: k for k, name in enumerate(train.index)}
    markable = {*verified, *ranked.index, *(name for shown in shown_errors for name in shown.listed["train_row"])}
    unverified = train.index.isin(findings.ranking.index.to_flat_index())
    columns = train.columns[:MOST_COLUMNS]
    test_columns = test.columns.get_indexer(columns) if test.columns.is_unique else range(len(columns))

    def test_cells(name: Any) -> list[str]:
        row = test.iloc[test.index.get_loc(name)]
        return [_cut(row.iloc[k]) if k >= 0 else "" for k in test_columns]

    script = _asset("page.js")
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    page: str = environment.from_string(_asset("page.html")).render(
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        review=_review({places[name]: name for name in markable}, labels, verified),
        wording=wording,
        facts=facts,
        findings=findings,
        shown_errors=shown_errors,
        ranked=ranked,
        places=places,
        columns=columns,
        n_columns=train.shape[1],
        train_cells=lambda name: [
            _cut(cell) for cell in train.iloc[[places[name]], :MOST_COLUMNS].astype(object).iloc[0]
        ],
        test_cells=test_cells,
        n_suspects=len(suspects),
        n_others=len(findings.ranking) - len(suspects),
        patterns=common_patterns(train[unverified], labels[unverified], suspects.to_flat_index()),
    )
    return page


def _review(names: dict[int, Any], labels: Any, verified: Mapping[Any, Any]) -> dict[str, Any]:
    """What the page's script needs to mark rows and save them. Classes go by number, rows by position."""
    classes = {name: k for k, name in enumerate(sorted(labels.unique().tolist()))}
    review = {
        "header": VERIFIED_COLUMNS,
        "classes": [{"shown": str(name), "saved": inert(str(name))} for name in classes],
        "rows": {k: {"saved": inert(str(name)), "label": classes[labels.iloc[k]]} for k, name in sorted(names.items())},
        "verified": {k: classes[verified[name]] for k, name in sorted(names.items()) if name in verified},
    }
    return review | {"key": hashlib.sha256(json.dumps(review).encode()).hexdigest()}


def _cut(cell: Any) -> str:
    text = cell_text(cell)
    return text if len(text) <= MOST_CHARACTERS else f"{text[:MOST_CHARACTERS]}…"


def _asset(name: str) -> str:
    return files("psi_exact.report").joinpath(name).read_text(encoding="utf-8")
