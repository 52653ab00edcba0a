"""Two versions of a training set, their differences, and the table in which any of those are undone."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, some
from psi_exact.base.notes import note
from psi_exact.learners import inputs
from psi_exact.learners.unlabelled import labelled_rows, only

ABSENT = -1
KEPT, UNDONE = 0, 1  # the values of a difference
CHANGES = np.array(["", "label", "features", "label and features"], dtype=object)
MOST_NAMED = 3  # edited columns, for one row
FEWEST_SHIFTED = 3  # edited rows that equal other old rows, before that looks like no accident


@dataclass(frozen=True, eq=False)
class Versions:
    """`X` and `y` hold the new rows, followed by the old rows that were removed or edited.

    A **place** is a row of either version, in the order of the new one. `rows[value, place]` is the row of `X` that
    stands there, or `ABSENT`, and `labels[value, place]` is its label. `places` are those where the two differ.

    Attributes
    ----------
    differences : DataFrame by training row, with a line for each of `places`.
    old_order : the places in the order of the old version.
    """

    X: Any
    y: Array
    rows: Array
    labels: Array
    places: Array
    old_order: Array
    differences: pd.DataFrame

    def table(self, undone: Array, order: Array | None = None) -> tuple[Array, Array]:
        """The rows of `X` and their labels, once the differences marked in `undone` are as in the old version."""
        values = np.full(self.rows.shape[1], KEPT)
        values[self.places] = undone
        order = np.arange(len(values)) if order is None else order
        order = order[self.rows[values[order], order] != ABSENT]
        return self.rows[values[order], order], self.labels[values[order], order]

    @property
    def is_reordered(self) -> bool:
        return bool((np.diff(self.old_order) < 0).any())


def read_versions(old: Any, new: Any) -> Versions:
    """Read two pairs (X, y), and match their rows by their index."""
    (X_old, y_old, old_index), (X_new, y_new, new_index) = _version(old, "old"), _version(new, "new")
    X_old, X_new = _alike(X_old, X_new)
    if (y_old.dtype.kind == "U") != (y_new.dtype.kind == "U"):
        raise InputError(f"The labels are text in one version only: {y_old[0].item()!r} and {y_new[0].item()!r}.")

    in_new = new_index.get_indexer(old_index)
    shared, removed = np.flatnonzero(in_new >= 0), np.flatnonzero(in_new < 0)
    edits = _edits(inputs.take_rows(X_old, shared), inputs.take_rows(X_new, in_new[shared]))
    edited = shared[np.diff(edits.indptr) > 0]
    _note_a_shift(X_old, X_new, edited, in_new[edited])

    # A removed row goes back after the row that came before it, so that undoing everything gives the old order.
    n_new, before = len(y_new), np.maximum.accumulate(np.where(in_new >= 0, np.arange(len(in_new)), -1))
    follows = np.append(in_new, -1)[before[removed]]
    order = np.argsort(np.concatenate([np.arange(n_new), follows]), kind="stable")
    in_new[removed] = n_new + np.arange(len(removed))

    # The rows of a class that the new version lacks count as extra too, so that `y` has every class.
    extra = np.union1d(np.concatenate([removed, edited]), np.flatnonzero(~np.isin(y_old, y_new)))
    rows = np.full((2, len(order)), ABSENT)
    rows[KEPT, :n_new], rows[UNDONE, in_new[shared]] = np.arange(n_new), in_new[shared]
    rows[UNDONE, in_new[extra]] = n_new + np.arange(len(extra))
    labels = np.tile(np.concatenate([y_new, y_old[removed]]).astype(np.result_type(y_new, y_old)), (2, 1))
    labels[UNDONE, in_new] = y_old

    columns = np.full(len(order), "", dtype=object)
    columns[in_new[edited]] = _named(edits, X_new)
    described = _described(rows, labels, columns).set_axis(new_index.append(old_index[removed])).iloc[order]
    places = np.flatnonzero(described["change"] != "")
    X = inputs.stacked([X_new, inputs.take_rows(X_old, extra)]) if len(extra) else X_new
    y = np.concatenate([y_new, y_old[extra]])
    return Versions(X, y, rows[:, order], labels[:, order], places, np.argsort(order)[in_new], described.iloc[places])


def with_and_without(X: Any, y: Array, index: pd.Index) -> Versions:
    """A table against no rows at all, so that each row is a difference."""
    places = np.arange(len(y))
    rows = np.stack([places, np.full(len(y), ABSENT)])
    return Versions(X, y, rows, np.tile(y, (2, 1)), places, places, pd.DataFrame({"label": y}, index))


def _version(pair: Any, name: str) -> tuple[Any, Array, pd.Index]:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InputError(f"{name} must be a pair (X, y).")
    X, y = pair
    X, y = only(X, y, labelled_rows(X, y, name))
    labels, index = inputs.read_labels(X, y, name), inputs.row_index(X, y)
    if not len(labels):
        raise InputError(f"The {name} version has no rows.")
    if index.has_duplicates:
        repeated = some(index[index.duplicated()].unique().tolist())
        raise InputError(f"Rows are matched by their index, and the {name} version's repeats {repeated}.")
    return list(X) if isinstance(X, tuple) else X, labels, index


def _alike(old: Any, new: Any) -> tuple[Any, Any]:
    """With the same columns in the same order, and the same categories."""
    if type(old) is not type(new) and not (sparse.issparse(old) and sparse.issparse(new)):
        raise InputError(f"Give both versions in one form, not as {type(old).__name__} and {type(new).__name__}.")
    if hasattr(new, "columns"):
        if unshared := sorted(set(old.columns) ^ set(new.columns), key=str):
            raise InputError(f"Only one of the versions has the columns {some(unshared)}. They must have the same.")
        old = old if list(old.columns) == list(new.columns) else old[list(new.columns)]
    shapes = [np.shape(inputs.take_rows(X, [0]))[1:] for X in (old, new)]
    if shapes[0] != shapes[1]:
        raise InputError(f"A row has the shape {shapes[0]} in the old version, and {shapes[1]} in the new one.")
    if isinstance(new, pd.DataFrame):
        for name in new.select_dtypes("category").columns:
            gone = pd.Index(old[name].dropna().unique()).difference(new[name].cat.categories)
            kind = {name: new[name].cat.add_categories(gone).dtype}
            old, new = old.astype(kind), new.astype(kind)
    return old, new


def _cells(X: Any) -> Array:
    """Rows x cells, with None for each missing one that is not among floats."""
    cells = np.array(X, dtype=object) if isinstance(X, list) else inputs.dense(inputs.as_pandas(X))
    cells = cells.reshape(len(cells), int(np.prod(cells.shape[1:])))
    return np.where(pd.isna(cells), None, cells) if cells.dtype == object else cells  # type: ignore[call-overload]


def _edits(old: Any, new: Any) -> sparse.csr_array:
    """Marks the cells that differ. Two missing cells are equal."""
    if sparse.issparse(new):
        old, new = (sparse.csr_array(X, dtype=float, copy=True) for X in (old, new))
        for X in (old, new):
            X.data[np.isnan(X.data)] = np.inf
        return sparse.csr_array(old != new)
    old, new = _cells(old), _cells(new)
    return sparse.csr_array((old != new) & ~(pd.isna(old) & pd.isna(new)))


def _named(edits: sparse.csr_array, X: Any) -> list[str]:
    """The edited columns of each row that has some."""
    names = np.array(getattr(X, "columns", range(edits.shape[1])), dtype=object)
    return [
        ", ".join(map(str, names[cells[:MOST_NAMED]]))
        + (len(cells) > MOST_NAMED) * f" and {len(cells) - MOST_NAMED:,} more"
        for cells in np.split(edits.indices, edits.indptr)
        if len(cells)
    ]


def _note_a_shift(X_old: Any, X_new: Any, old_rows: Array, new_rows: Array) -> None:
    """Under an index of positions, one deleted row makes all the later ones look edited."""
    if len(old_rows) < FEWEST_SHIFTED:
        return
    old, new = (_fingerprints(inputs.take_rows(X, rows)) for X, rows in ((X_old, old_rows), (X_new, new_rows)))
    if (n_moved := int(np.isin(new, old).sum())) > max(len(new) / 2, FEWEST_SHIFTED - 1):
        note(
            f"{n_moved:,} of the {len(new):,} rows that count as edited have the features of another old row. Rows "
            "are matched by their index. If they were only moved, give both versions an index of ids that stay."
        )


def _fingerprints(X: Any) -> Array:
    if sparse.issparse(X):
        return np.asarray(X @ np.random.default_rng(0).random(X.shape[1]))
    return np.array([hash(repr(row)) for row in _cells(X).tolist()])


def _described(rows: Array, labels: Array, columns: Array) -> pd.DataFrame:
    is_absent = rows == ABSENT
    change = CHANGES[(labels[KEPT] != labels[UNDONE]) + 2 * (columns != "")]
    change[is_absent[UNDONE]], change[is_absent[KEPT]] = "added", "removed"
    shown = labels.astype(object)
    shown[is_absent] = None
    table = {"change": change, "old_label": shown[UNDONE], "new_label": shown[KEPT], "columns": columns}
    return pd.DataFrame(table, dtype=object)
