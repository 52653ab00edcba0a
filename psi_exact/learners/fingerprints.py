"""Tying a verified label to the row that a person saw, where rows come from Python and not from a file."""

import hashlib
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from psi_exact.base.answers import of_test_rows, of_training_rows
from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, some
from psi_exact.base.notes import note
from psi_exact.learners.inputs import as_pandas, take_rows

PREFIX = "x"  # those of a file's rows start with r


class Verified(dict[Hashable, Any]):
    """The answer by training row, or by `OfTest` row, with what else its file said.

    Attributes
    ----------
    fingerprints : by row, those that were made from the rows as a model takes them.
    withdrawn : the rows whose earlier answers were taken back.
    """

    def __init__(self) -> None:
        self.fingerprints: dict[Hashable, str] = {}
        self.withdrawn: list[Hashable] = []


def row_fingerprints(X: Any, rows: Array) -> list[str]:
    """Saved files hold these, so they must never change. Numbers count to single precision, which outlasts a CSV."""
    return [PREFIX + hashlib.blake2s(row, digest_size=6).hexdigest() for row in _as_bytes(take_rows(X, rows))]


def _as_bytes(X: Any) -> list[bytes]:
    if sparse.issparse(X):
        X = sparse.csr_array(X).sorted_indices()
        X.eliminate_zeros()
        spans = map(slice, X.indptr[:-1], X.indptr[1:])
        return [X.indices[span].astype("<i8").tobytes() + _single(X.data[span]) for span in spans]
    if isinstance(X := as_pandas(X), pd.DataFrame):
        X = X.iloc[:, np.argsort(X.columns.map(str), kind="stable")]
        is_number = np.array(list(map(pd.api.types.is_numeric_dtype, X.dtypes)), dtype=bool)
        numbers = X.iloc[:, is_number].to_numpy(float, na_value=np.nan)
        texts = X.iloc[:, ~is_number].astype(object).fillna("").to_numpy().tolist()
        return [_single(first) + _spelt(second) for first, second in zip(numbers, texts, strict=True)]
    return [_single(row) if np.asarray(row).dtype.kind in "biuf" else _spelt(np.ravel(row).tolist()) for row in X]


def _single(numbers: Any) -> bytes:
    with np.errstate(over="ignore"):
        return bytes((np.nan_to_num(np.asarray(numbers, dtype="<f4"), nan=np.inf) + np.float32(0)).tobytes())


def _spelt(cells: list[Any]) -> bytes:
    return "\n".join(map(str, cells)).encode(errors="replace")


def require_unmoved(verified: Any, X: Any, index: pd.Index, *, of_test: bool = False) -> None:
    """A fingerprint that no row has may only mean other features. One that another row has means another order."""
    marks = verified.fingerprints if isinstance(verified, Verified) and index.is_unique else {}
    saved = (of_test_rows if of_test else of_training_rows)({key: marks[key] for key in marks if key in verified})
    if not (rows := [row for row in saved if row in index]):
        return
    now = row_fingerprints(X, index.get_indexer(rows))
    if not (changed := [row for row, mark in zip(rows, now, strict=True) if mark != saved[row]]):
        return
    anywhere = set(row_fingerprints(X, np.arange(len(index))))
    if moved := [row for row in changed if saved[row] in anywhere]:
        raise InputError(
            f"The rows that were checked as {some(moved)} now stand elsewhere in their table, so their labels "
            "would go to other rows. Put the rows back in their order, or keep their index when you sort them."
        )
    note(f"The verified rows {some(changed)} have other features than when they were checked. Are they the same rows?")
