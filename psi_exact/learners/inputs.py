"""The caller's rows and labels: checked, copied, and otherwise left in their own format."""

import copy
import warnings
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import _safe_indexing

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, some

PANDAS = (pd.DataFrame, pd.Series)


def count_rows(X: Any, name: str = "X") -> int:
    if getattr(X, "shape", ()):
        return int(X.shape[0])
    if not isinstance(X, list | tuple):
        raise InputError(f"{name} must be an array, a DataFrame, a sparse matrix or a list, not {X!r:.60}.")
    return len(X)


def take_rows(X: Any, rows: Any) -> Any:
    if sparse.issparse(X) and X.format not in ("csr", "csc"):
        X = X.tocsr()
    return _safe_indexing(X, rows)


def dense(X: Any) -> Array:
    return np.asarray(X.toarray() if sparse.issparse(X) else X)


def private_copy(X: Any) -> Any:
    """Scores are built on first access, by when the caller may have changed the data."""
    return copy.deepcopy(X)


def row_index(X: Any, y: Any) -> Any:
    return next((part.index for part in (X, y) if isinstance(part, PANDAS)), pd.RangeIndex(count_rows(X)))


def require_same_index(first: Any, second: Any, names: str) -> None:
    if not isinstance(first, PANDAS) or not isinstance(second, PANDAS) or first.index.equals(second.index):
        return
    pairs = enumerate(zip(first.index.tolist(), second.index.tolist(), strict=False))
    difference = next(
        (f"at position {k} one has {ours!r} and the other {theirs!r}" for k, (ours, theirs) in pairs if ours != theirs),
        f"they have {len(first):,} and {len(second):,} rows",
    )
    raise InputError(
        f"{names} have different indexes, so their rows may not match: {difference}. Align them with .loc, or pass "
        ".to_numpy() to match rows by position."
    )


def read_labels(X: Any, y: Any, part: str) -> Array:
    """`y` as a flat array with a class for each row of `X`."""
    n_rows = count_rows(X, f"X_{part}")
    # From a list, NumPy would spell a NaN or a number among text as text.
    labels = np.array(y, dtype=object if isinstance(y, list | tuple) else None)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        found = f"has shape {labels.shape}" if labels.ndim else f"is {y!r:.60}"
        raise InputError(f"y_{part} must hold one label per row, but {found}.")
    if len(labels) != n_rows:
        raise InputError(f"X_{part} has {n_rows:,} rows, but y_{part} has {len(labels):,} labels.")
    require_same_index(X, y, f"X_{part} and y_{part}")
    if (missing := pd.isna(labels)).any():
        raise InputError(f"y_{part} has no label in rows {some(row_index(X, y)[missing].tolist())}.")
    if labels.dtype.kind not in "biuU" and (
        odd := [k for k, name in enumerate(labels.tolist()) if not _is_class(name)]
    ):
        raise InputError(
            f"y_{part} must hold classes: text, whole numbers or booleans. It has {some(labels[odd].tolist(), 3)} "
            f"in rows {some(row_index(X, y)[odd].tolist(), 3)}."
        )
    if labels.dtype == object:
        if len({isinstance(label, str) for label in labels}) > 1:
            raise InputError(f"y_{part} mixes text and numbers: {some(list(dict.fromkeys(labels)))}.")
        labels = np.array(labels.tolist())
    if labels.dtype.kind == "U":
        _warn_of_near_twins(set(labels.tolist()), part)
    return labels


def _is_class(label: object) -> bool:
    if isinstance(label, str | int | np.integer | np.bool_):
        return True
    return isinstance(label, float | np.floating) and float(label).is_integer()


def _warn_of_near_twins(classes: set[str], part: str) -> None:
    """The caller's model takes them as they are, so they cannot be merged here."""
    counts = Counter(name.strip().casefold() for name in classes)
    if twins := sorted(name for name in classes if counts[name.strip().casefold()] > 1):
        warnings.warn(
            f"y_{part} has the separate classes {some(twins)}, which differ only in case or spaces.", stacklevel=4
        )


def class_codes(labels: Array, classes: Array, name: str) -> Array:
    place = {label: code for code, label in enumerate(classes.tolist())}
    if unseen := [label for label in dict.fromkeys(labels.tolist()) if label not in place]:
        raise InputError(
            f"{name} has the class {some(unseen)}, which no training row has. "
            f"The training classes are {some(place, 20)}."
        )
    return np.array([place[label] for label in labels.tolist()], dtype=np.intp)


def read_sample_weight(sample_weight: Any, X: Any) -> Array | None:
    if sample_weight is None:
        return None
    require_same_index(X, sample_weight, "X_train and sample_weight")
    try:
        weights = np.array(sample_weight, dtype=float)
    except (TypeError, ValueError):
        raise InputError("sample_weight must be made of numbers.") from None
    if weights.shape != (count_rows(X),) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(f"sample_weight must be {count_rows(X):,} finite numbers, none of them negative.")
    return weights


def one_row(x: Any, X: Any) -> Any:
    """A single test row, given flat or as a table of one row, in the form of `X`."""
    if isinstance(x, str | dict):
        return [x]
    if isinstance(X, pd.DataFrame) and np.ndim(x) == 1 and len(x) == X.shape[1]:
        columns = x.index if isinstance(x, pd.Series) else X.columns
        x = pd.DataFrame([list(x)], columns=columns)
    elif (sparse.issparse(X) or np.ndim(take_rows(X, [0])) == 2) and np.ndim(x) == 1:
        x = x.reshape(1, -1) if sparse.issparse(x) else np.asarray(x)[None]
    if count_rows(x, "x") != 1:
        raise InputError(f"x must be one test row, but has {count_rows(x):,}.")
    return x
