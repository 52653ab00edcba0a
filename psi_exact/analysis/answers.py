"""A caller's answers, checked against the rows and the classes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from psi_exact.base.answers import DROP, Findings, OfTest, of_test_rows, of_training_rows, with_answers
from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, some
from psi_exact.learners import inputs
from psi_exact.learners.fingerprints import Verified


def read_findings(earlier: Findings, verified: Any, test: Any, labels: pd.Series, test_labels: Any) -> Findings:
    """`earlier` with these answers added, where None withdraws one. With one table, `test_labels` is None."""
    answers = _pairs(verified, "verified", "training")
    answers += [(OfTest(row), answer) for row, answer in _pairs(test, "test", "test")]
    if isinstance(verified, Verified):
        answers += [(row, None) for row in verified.withdrawn if row not in verified]
    classes = np.unique(labels.to_numpy())
    added: Findings = {}
    for key, answer in answers:
        key = key.row if isinstance(key, OfTest) and test_labels is None else key
        if added.setdefault(key, answer) != answer:
            raise InputError(f"verified gives row {getattr(key, 'row', key)!r} two different labels.")
    of_train = _as_in_table(of_training_rows(added), labels.index, classes, "verified", "training")
    of_test = _as_in_table(of_test_rows(added), getattr(test_labels, "index", None), classes, "test", "test")
    if dropped := [row for row, answer in of_test.items() if answer is DROP]:
        raise InputError(f"DROP is for training rows. To leave out test row {some(dropped)}, take it out of the table.")
    added = of_train | {OfTest(row): answer for row, answer in of_test.items()}
    kept = {key: answer for key, answer in earlier.items() if key not in added}
    return kept | {key: answer for key, answer in added.items() if answer is not None}


def _pairs(answers: Any, name: str, part: str) -> list[tuple[Any, Any]]:
    if answers is not None and not isinstance(answers, Mapping | pd.Series):
        raise InputError(f"{name} must be a dict or a Series, from {part} rows to their true labels.")
    return [] if answers is None else list(answers.items())


def _as_in_table(answers: Findings, index: Any, classes: Any, name: str, part: str) -> Findings:
    """With the rows and the classes spelt as the table has them."""
    if not answers:
        return {}
    if not index.is_unique:
        raise InputError(f"{name} needs {part} rows with an index that names each row once.")
    rows = index.get_indexer(list(answers))
    if unknown := [row for row, position in zip(answers, rows, strict=True) if position < 0]:
        raise InputError(f"{name} names {some(unknown)}, which the {part} rows' index does not have.")
    found = np.fromiter(answers.values(), dtype=object)
    is_class = np.array([answer is not None and answer is not DROP for answer in found])
    found[is_class] = classes[inputs.class_codes(found[is_class], classes, name)].tolist()
    return dict(zip(index[rows].tolist(), found.tolist(), strict=True))


def verified_table(labels: pd.Series, findings: Findings) -> pd.DataFrame:
    """The rows that were checked, in that order."""
    rows = labels.index.get_indexer(list(findings)) if findings else []
    return labels.iloc[rows].to_frame("label").assign(verified_label=with_answers(labels, findings).to_numpy()[rows])


def positions_in(index: pd.Index, rows: Any) -> Array:
    """Of the training rows that a caller names, each once."""
    if not pd.api.types.is_list_like(rows):
        raise InputError(f"rows must be a list of training rows, not {rows!r:.60}.")
    rows = list(rows)
    inputs.require_own_names(index, "training")
    if unknown := [row for row in rows if isinstance(row, bool | np.bool_) or row not in index]:
        raise InputError(f"rows names {some(unknown)}, which the training rows' index does not have.")
    return np.asarray(index.get_indexer(list(dict.fromkeys(rows))))
