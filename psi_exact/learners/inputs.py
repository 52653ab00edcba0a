"""The caller's rows and labels: checked, copied, and otherwise left in their own format."""

import copy
import math
import warnings
from collections import Counter
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import _safe_indexing

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, UnsupportedError, some
from psi_exact.base.notes import note
from psi_exact.networks.priors import read_prior

PANDAS = (pd.DataFrame, pd.Series)
MOST_CLASSES_NAMED = 20  # in a message
MOST_GRADES = 11  # such as marks from 0 to 10, which are often predicted as classes
UNEVEN = 10  # times as many rows in the largest class as in the smallest


def count_rows(X: Any, name: str = "X") -> int:
    if getattr(X, "shape", ()):
        return int(X.shape[0])
    if not isinstance(X, list | tuple):
        raise InputError(f"{name} must be an array, a DataFrame, a sparse matrix or a list, not {X!r:.60}.")
    return len(X)


def take_rows(X: Any, rows: Any) -> Any:
    if type(X) is np.ndarray:  # finding out what else it is takes longer than an error's arithmetic
        return X[rows]
    if sparse.issparse(X) and X.format not in ("csr", "csc"):
        X = X.tocsr()
    return _safe_indexing(X, rows)


def stacked(tables: list[Any]) -> Any:
    """Tables of one form, one under another."""
    first = tables[0]
    if len(tables) == 1:
        return first
    if isinstance(first, PANDAS):
        return pd.concat(tables)
    if isinstance(first, list):
        return [row for table in tables for row in table]
    if hasattr(first, "vstack"):  # Polars
        return reduce(type(first).vstack, tables)
    return sparse.vstack(tables, format="csr") if sparse.issparse(first) else np.concatenate(tables)


def as_pandas(X: Any) -> Any:
    """A table of another library, such as Polars, as a DataFrame with its column names. Anything else as it is."""
    if hasattr(X, "columns") and not isinstance(X, pd.DataFrame):
        return pd.DataFrame({name: X[name].to_list() for name in X.columns})
    return X


def as_frame(X: Any) -> pd.DataFrame:
    """Any rows but sparse ones. A row of several axes, such as an image, is laid out flat."""
    X = as_pandas(X)
    if isinstance(X, list | tuple) and X and np.ndim(X[0]) > 1 and len(set(map(np.shape, X))) == 1:
        X = np.asarray(X)
    if not isinstance(X, (*PANDAS, list, tuple)) and np.ndim(X) > 2:
        X = np.asarray(X).reshape(len(X), math.prod(np.shape(X)[1:]))
    return pd.DataFrame(X)


def dense(X: Any) -> Array:
    """Nullable and Arrow columns of numbers come out as floats, with NaN where a value is missing."""
    if isinstance(X, pd.DataFrame) and all(map(pd.api.types.is_numeric_dtype, X.dtypes)):
        is_plain = all(isinstance(kind, np.dtype) for kind in X.dtypes)
        return np.asarray(X if is_plain else X.to_numpy(float, na_value=np.nan))
    return np.asarray(X.toarray() if sparse.issparse(X) else X)


def as_floats(X: Any, dtype: type = float) -> Any:
    """Features in any form as an array of floats, with NaN for every kind of missing value. Sparse ones stay sparse."""
    if sparse.issparse(X):
        return X.astype(dtype, copy=False)
    cells = dense(X)
    try:
        return (np.where(pd.isna(cells), np.nan, cells) if cells.dtype == object else cells).astype(dtype, copy=False)
    except (TypeError, ValueError) as error:
        raise UnsupportedError(f"The classifier's features are not all numbers: {error}.") from None


def in_double_precision(X: Any) -> Any:
    """`X` itself if it has no float32."""
    if isinstance(X, pd.DataFrame):
        singles = X.select_dtypes(np.float32).columns
        return X.astype(dict.fromkeys(singles, float)) if len(singles) else X
    return X.astype(float) if getattr(X, "dtype", None) == np.dtype(np.float32) else X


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


def label_cells(X: Any, y: Any, part: str) -> Array:
    """`y` as a flat array with an entry for each row of `X`."""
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
    return labels


def read_labels(X: Any, y: Any, part: str) -> Array:
    """`y` as a flat array with a class for each row of `X`."""
    labels = label_cells(X, y, part)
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


def note_measurements(labels: pd.Series) -> None:
    """Classes that are numbers are codes from 0 or 1, of about equal sizes. Ages and counts are not."""
    counts = labels.map(str).value_counts()
    numbers = np.sort(pd.to_numeric(counts.index, errors="coerce").to_numpy(float))
    if len(numbers) <= MOST_GRADES or np.isnan(numbers).any():
        return
    are_codes = numbers[0] in (0, 1) and (np.diff(numbers) == 1).all() and counts.min() * UNEVEN > counts.max()
    if not are_codes:
        note(
            f"The labels are {len(numbers):,} numbers from {numbers[0]:g} to {numbers[-1]:g}, which looks like a "
            "regression target. Each is taken as a class of its own, so a near miss counts as a plain error."
        )


def classes_of(labels: Array) -> tuple[Array, Array]:
    """The classes in order, and each row's place among them."""
    classes, observed = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise InputError(f"y_train needs at least two classes, but has {classes.tolist()}.")
    return classes, observed


def unknown_classes(unknown: list[Any], classes: Array, name: str) -> InputError:
    return InputError(
        f"{name} has the class {some(unknown)}, which no training row has. "
        f"The training classes are {some(classes.tolist(), MOST_CLASSES_NAMED)}."
    )


def class_codes(labels: Array, classes: Array, name: str) -> Array:
    place = {label: code for code, label in enumerate(classes.tolist())}
    if unknown := [label for label in dict.fromkeys(labels.tolist()) if label not in place]:
        raise unknown_classes(unknown, classes, name)
    return np.array([place[label] for label in labels.tolist()], dtype=np.intp)


def require_own_names(index: Any, part: str) -> None:
    if index.has_duplicates:
        raise InputError(
            f"Rows are shown by their index, and the {part} index repeats {some(index[index.duplicated()].unique())}. "
            "Explain the data with an index that names each row once, such as reset_index(drop=True) gives."
        )


def read_labelled_prior(prior: Any, index: Any, observed: Array, classes: Array) -> Array:
    """Read a prior into values x rows. A pandas one must be labelled as the training rows and the classes are."""
    require_same_index(pd.Series(index=index), prior, "The training rows and prior")
    if hasattr(prior, "columns"):
        prior = np.asarray(prior)[:, _class_columns(prior.columns, classes.tolist())]
    return read_prior(prior, observed, classes)


def _class_columns(columns: Any, classes: list[Any]) -> list[int]:
    """Where each class's column is. A file spells all names as text, and `DataFrame(array)` only numbers them."""
    names = list(columns)
    for spelt, wanted in ((names, classes), (list(map(str, names)), list(map(str, classes)))):
        if len(spelt) == len(wanted) and set(spelt) == set(wanted):
            return [spelt.index(name) for name in wanted]
    # Numbers that are also classes, as in columns 0, 1 for classes 1, 2, could mean either.
    if names == list(range(len(classes))) and not set(map(str, names)) & set(map(str, classes)):
        return names
    raise InputError(
        f"prior has the columns {some(names)}, but the classes are {some(classes, MOST_CLASSES_NAMED)}. Name each "
        "column by its class, or pass .to_numpy() to match them by position."
    )


def read_fit_params(fit_params: Any, X: Any) -> dict[str, Any]:
    if fit_params is None:
        return {}
    if not isinstance(fit_params, Mapping) or not all(isinstance(name, str) for name in fit_params):
        raise InputError(f"fit_params must be a dict of the keyword arguments of fit, not {fit_params!r:.60}.")
    for name, value in fit_params.items():
        if _has_rows(value, count_rows(X)):
            require_same_index(X, value, f"X_train and fit_params[{name!r}]")
    return dict(fit_params)


def take_entries(value: Any, n_rows: int, rows: Array) -> Any:
    """As in scikit-learn's cross-validation, whatever is as long as the table is taken to follow its rows."""
    return take_rows(value, rows) if _has_rows(value, n_rows) else value


def _has_rows(value: Any, n_rows: int) -> bool:
    return bool(getattr(value, "shape", ()) or isinstance(value, list | tuple)) and count_rows(value) == n_rows


def read_sample_weight(sample_weight: Any, X: Any) -> Array | None:
    return None if sample_weight is None else read_weights(sample_weight, X, "sample_weight", "X_train")


def read_weights(given: Any, X: Any, name: str, of: str) -> Array:
    require_same_index(X, given, f"{of} and {name}")
    try:
        weights = np.array(given, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be made of numbers.") from None
    if weights.shape != (count_rows(X),) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(f"{name} must be {count_rows(X):,} finite numbers, none of them negative.")
    return weights


def as_test_rows(X_test: Any, y_test: Any, X: Any) -> tuple[Any, Any]:
    """Test rows and their labels. A single row may come alone, as a dict, a Series or flat, with a bare label."""
    is_record = isinstance(X_test, Mapping) or (isinstance(X_test, pd.Series) and np.ndim(take_rows(X, [0])) == 2)
    has_bare_label = y_test is not None and pd.api.types.is_scalar(y_test)
    if is_record or (
        has_bare_label and (isinstance(X_test, str) or np.ndim(X_test) in (1, _row_axes(X)) or count_rows(X_test) == 1)
    ):
        row = one_row(X_test, X)
        if isinstance(y_test, pd.Series) and isinstance(row, pd.DataFrame) and len(y_test) == 1:
            row = row.set_axis(y_test.index) if getattr(X_test, "name", None) is None else row
        return row, [y_test] if has_bare_label else y_test
    return X_test, y_test


def one_row(x: Any, X: Any) -> Any:
    """A single test row, given flat, by column name or as a table of one row, in the form of `X`."""
    if hasattr(X, "columns") and (isinstance(x, Mapping | pd.Series) or (np.ndim(x) == 1 and len(x) == X.shape[1])):
        return _row_of_table(x, X)
    if isinstance(x, str | Mapping):
        return [x]
    if 0 < _row_axes(X) == np.ndim(x):
        x = x.reshape(1, -1) if sparse.issparse(x) else np.asarray(x)[None]
    if count_rows(x, "x") != 1:
        raise InputError(f"x must be one test row, but has {count_rows(x):,}.")
    return x


def _row_axes(X: Any) -> int:
    return 1 if sparse.issparse(X) else int(np.ndim(take_rows(X, [0]))) - 1


def _row_of_table(x: Any, X: Any) -> Any:
    cells = dict(x.items() if isinstance(x, Mapping | pd.Series) else zip(X.columns, x, strict=True))
    if missing := [name for name in X.columns if name not in cells]:
        raise InputError(f"The test row has no value for the columns {some(missing)}.")
    if unknown := [name for name in cells if name not in list(X.columns)]:
        raise InputError(f"The test row has the columns {some(unknown)}, which the training rows do not have.")
    if several := [name for name, cell in cells.items() if pd.api.types.is_list_like(cell)]:
        raise InputError(f"A test row has one value in each column, but {some(several)} has several. Pass a DataFrame.")
    if not isinstance(X, pd.DataFrame):
        return type(X)({name: [cells[name]] for name in X.columns})
    row = pd.DataFrame({name: _cell_like(cells[name], kind) for name, kind in X.dtypes.items()})
    return row if getattr(x, "name", None) is None else row.set_axis(pd.Index([x.name]))


def _cell_like(cell: Any, kind: Any) -> Any:
    """One cell cannot show that its column has categories, or numbers if it is missing. No value is rounded to fit."""
    if isinstance(kind, pd.CategoricalDtype):
        is_new = pd.notna(cell) and cell not in kind.categories
        return pd.Categorical([cell], [*kind.categories, cell] if is_new else kind.categories, kind.ordered)
    if pd.isna(cell):
        return pd.Series([np.nan], dtype=float if pd.api.types.is_numeric_dtype(kind) else kind)
    return pd.Series([cell])
