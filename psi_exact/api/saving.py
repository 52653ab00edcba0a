"""What a saved result holds. Once a version of the format is released, every later release must read it."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from psi_exact.analysis.diagnosis.causes import Cause
from psi_exact.analysis.diagnosis.root_causes import root_table
from psi_exact.analysis.diagnosis.rows import ShownRows
from psi_exact.analysis.explanation import Explanation
from psi_exact.analysis.reviewing.outcome import Gain, Outcome
from psi_exact.analysis.scoring import MOST_KEPT_SCORES
from psi_exact.analysis.skipping import Skipped
from psi_exact.api.archive import read_archive, write_archive
from psi_exact.base.errors import InputError, PsiError
from psi_exact.base.saving import atomic
from psi_exact.learners.inputs import as_frame, take_rows
from psi_exact.noise.counting import WrongLabels

FORMAT, VERSION = "psi-exact-result", 3
AS_THEY_ARE = (
    *("is_partial", "is_one_table", "has_outcome", "random_state"),
    *("labels", "scored_labels", "verified", "ranking", "groups", "group_ps"),
)
NOT_IN_VERSION_1 = {
    "recall": pd.DataFrame(columns=["before", "after"]),
    "weighted_before": None,
    "weighted_after": None,
}
NOT_IN_VERSION_2 = {"dropped": 0, "test_checked": 0, "test_corrected": 0}


def save(result: Explanation, path: Path) -> None:
    n_scores = sum(len(fold.error_index) * len(fold.scored_labels) for fold in result.folds)
    tables = _tables(result, n_scores <= MOST_KEPT_SCORES)
    document = {"format": FORMAT, "version": VERSION, "about": result.about, "tables": tables}
    if result.is_one_table:
        document["folds"] = [_tables(fold, n_scores <= MOST_KEPT_SCORES) for fold in result.folds]
    else:
        X, labels, contents = result._shown_test_rows
        document |= {"error_rows": _rows(X), "shown_test_labels": labels, "test_contents": contents}
    outcome = _fields(result.outcome) | {"holdout": result.outcome.holdout and _fields(result.outcome.holdout)}
    document |= {
        "training_rows": _rows(result.training_data),
        "contents": result._training_contents,
        "outcome": outcome,
    }
    with atomic(path) as partial:
        write_archive(partial, document)


def _tables(result: Explanation, has_room: bool) -> dict[str, Any]:
    """The five tables of scores are kept if they are small, or if the caller has read them."""
    owners, listed = result._top(max(map(len, (one["row"] for one in result._lists)), default=0) or 1)
    tables = {name: getattr(result, name) for name in AS_THEY_ARE} | {
        "errors": result._diagnosed,
        "test_labels": result.test_labels,
        "verified_test": result.verified_test,
        "root_causes": list(map(_with_indexes, result.root_causes.to_dict("records"))),
        "causes": [[position, _with_indexes(vars(cause))] for position, cause in result._causes.items()],
        "briefs": result._briefs,
        "group_of_row": result._group_of_row,
        "skipped": {"rows": result.skipped.index, "reasons": result.skipped["reason"].tolist()},
        "wrong_labels": asdict(result.wrong_labels),
        "test_trust": result.test_trust,
        "next_gain": result._next_gain,
        "listed": pd.DataFrame(listed | {"error": owners}),
    }
    if not result.is_one_table:
        tables["prior"] = result.prior
        if "_scores" in vars(result) or (has_room and result._scored):
            tables["scores"] = result._scores
    return tables


def _with_indexes(entry: dict[str, Any]) -> dict[str, Any]:
    """An index keeps the types of the rows' names, which JSON would not."""
    return {
        name: pd.Index(cell, tupleize_cols=False) if isinstance(cell, list) else cell for name, cell in entry.items()
    }


def _with_lists(entry: dict[str, Any]) -> dict[str, Any]:
    return {name: cell.tolist() if isinstance(cell, pd.Index) else cell for name, cell in entry.items()}


def _fields(outcome: Any) -> dict[str, Any]:
    return {field.name: getattr(outcome, field.name) for field in fields(outcome)}


def _rows(X: Any) -> Any:
    """In a form that gives the same page and the same fingerprints."""
    if sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype != object):
        return X
    return as_frame(X) if hasattr(X, "columns") or isinstance(X, pd.Series) else [np.asarray(row).tolist() for row in X]


def loaded_attributes(path: Path) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Read a saved result into its attributes, and those of each of its folds."""
    try:
        document = read_archive(path, with_tables=False)
        if document["format"] != FORMAT:
            raise ValueError(f"its format is {document['format']!r:.60}")
        if document["version"] > VERSION:
            raise InputError(f"{path} was saved by psi-exact {document['about']['version']}. Upgrade to open it.")
        return _attributes(read_archive(path))
    except (PsiError, FileNotFoundError, PermissionError, IsADirectoryError, MemoryError):
        raise
    except Exception as error:  # a damaged file may fail in any way
        raise InputError(f"{path} is not a whole result from result.save: {error}") from None


def _attributes(document: dict[str, Any]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    X, outcome = document["training_rows"], document["outcome"]
    whole = _from_tables(document["tables"]) | {"about": document["about"], "training_data": X}
    whole["_training_contents"] = contents = document.get("contents")
    holdout = outcome["holdout"] and Gain(**NOT_IN_VERSION_1 | outcome["holdout"])
    whole["outcome"] = Outcome(**NOT_IN_VERSION_1 | NOT_IN_VERSION_2 | outcome | {"holdout": holdout})
    if not whole["is_one_table"]:
        labels = document.get("shown_test_labels", whole["_errors"]["expected"])
        return whole | {
            "_shown_test_rows": ShownRows(document["error_rows"], labels, document.get("test_contents"))
        }, []
    folds, places = list(map(_from_tables, document["folds"])), whole["_row_index"].get_indexer
    for fold in folds:
        train, errors = places(fold["_row_index"]), places(fold["_errors"].index)
        fold["training_data"], fold["_training_contents"] = take_rows(X, train), _some(contents, train)
        fold["_shown_test_rows"] = ShownRows(take_rows(X, errors), fold["_errors"]["expected"], _some(contents, errors))
    return whole, folds


def _some(contents: pd.DataFrame | None, rows: Any) -> pd.DataFrame | None:
    return None if contents is None else contents.iloc[rows]


def _from_tables(tables: dict[str, Any]) -> dict[str, Any]:
    errors, skipped, listed = tables["errors"], tables["skipped"], tables["listed"]
    edges = np.searchsorted(listed["error"], np.arange(len(errors) + 1))
    columns = {name: listed[name].to_numpy() for name in listed}
    attributes = (
        {name: tables[name] for name in AS_THEY_ARE}
        | {
            "_scored": (),
            "_explainer": None,
            "_row_index": tables["scored_labels"].index,
            "_errors": errors,
            "_lists": [{name: cells[span] for name, cells in columns.items()} for span in map(slice, edges, edges[1:])],
            "_diagnosed": errors,
            "refusals": list(map(Skipped, skipped["rows"].tolist(), map(InputError, skipped["reasons"]))),
            "wrong_labels": WrongLabels(**tables["wrong_labels"]),
            "test_trust": tables.get("test_trust"),  # version 1 has neither of these
            "_next_gain": tables.get("next_gain"),
            "test_labels": tables.get("test_labels", errors["expected"]),  # nor has version 2 any of the rest
            "verified_test": tables.get("verified_test", tables["verified"][:0]),
            "root_causes": root_table(list(map(_with_lists, tables.get("root_causes", [])))),
            "_causes": {position: Cause(**_with_lists(cause)) for position, cause in tables.get("causes", [])},
            "_group_of_row": tables.get("group_of_row"),
            "_briefs": tables.get("briefs", [""] * len(errors)),
        }
    )
    return attributes | {
        own: tables[name] for name, own in (("prior", "prior"), ("scores", "_scores")) if name in tables
    }
