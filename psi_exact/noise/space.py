"""The classifier's features as numbers on one scale, for models other than itself."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import OneHotEncoder, normalize

from psi_exact.base.arrays import TINY, Array
from psi_exact.base.errors import Option, UnsupportedError
from psi_exact.learners.inputs import as_pandas, count_rows, dense

NARROW = 300  # columns, up to which a table is made dense
NO_VARIANCE = 1e-12  # less than this is the round-off of equal rows


def common_space(tables: list[Any], are_categories: bool) -> Any:
    """The tables stacked, on the scale that gives the first a total variance of 1. Narrow ones come out dense."""
    tables = [as_pandas(table) for table in tables]
    if not are_categories and getattr(tables[0], "dtype", None) == np.dtype(object) and tables[0].ndim == 2:
        tables = [pd.DataFrame(table) for table in tables]  # text among numbers, as CatBoost takes
    if sparse.issparse(tables[0]):
        X = sparse.csr_array(sparse.vstack([sparse.csr_array(table) for table in tables]), dtype=np.float32)
    elif isinstance(tables[0], pd.DataFrame) and not are_categories:
        frames = [pd.DataFrame(table, columns=tables[0].columns) for table in tables]
        X = pd.get_dummies(pd.concat(frames).infer_objects()).to_numpy(np.float32, na_value=np.nan)
    else:
        X = np.concatenate([dense(table) for table in tables])
        X = X.reshape(len(X), -1) if X.ndim > 2 else X
        if X.ndim != 2 or X.dtype.kind in "US":
            raise UnsupportedError(
                Option("prior", "auto"),
                " needs a classifier that takes a table of numbers. Give a number as ",
                Option("prior"),
                ".",
            )
        X = sparse.csr_array(OneHotEncoder().fit_transform(X.astype(int))) if are_categories else X
    n = count_rows(tables[0])
    X = X.astype(np.float32)
    X = X[:, np.union1d([0], np.unique(X[:n].indices) if sparse.issparse(X) else np.flatnonzero(X[:n].any(axis=0)))]
    if sparse.issparse(X) and X.shape[1] > NARROW:
        X.data = np.arcsinh(np.nan_to_num(X.data))
        X = normalize(X)
        variance = (X[:n] * X[:n]).sum() / n - (X[:n].mean(axis=0) ** 2).sum()
    else:
        X = _standardised(np.ascontiguousarray(dense(X)), n)
        variance = np.einsum("rc,rc->", X[:n], X[:n], dtype=float) / n
    return X / np.float32(np.sqrt(variance if variance > NO_VARIANCE else 1))


def _standardised(X: Array, n: int) -> Array:
    """Centred on the first `n` rows. Columns other than 0/1 flags lose their long tails and get a variance of 1."""
    measured = ((X[:n] != 0) & (X[:n] != 1)).any(axis=0) | ~np.isfinite(X).all(axis=0)
    if measured.any():
        columns = pd.DataFrame(X[:, measured]).replace([np.inf, -np.inf], np.nan)
        offsets = (columns - columns[:n].median()).fillna(0).to_numpy(float)
        spread = abs(offsets[:n]).mean(axis=0)
        squashed = np.arcsinh(offsets / np.where(spread > 0, spread, np.inf))
        X[:, measured] = squashed / np.maximum(squashed[:n].std(axis=0), TINY)
    X -= X[:n].mean(axis=0, dtype=float).astype(np.float32)
    return X


def distinct_rows(X: Any) -> tuple[Array, Array]:
    """The first row with each content, and each row's place among those. Their order follows the contents alone."""
    keys = (X.sorted_indices() if sparse.issparse(X) else X) @ np.random.default_rng(0).random(X.shape[1])
    if sparse.issparse(X):
        of_row = pd.factorize(keys)[0]
    else:  # a dense product may round equal rows differently
        odd = np.random.default_rng(0).integers(2**62, size=X.shape[1]) * 2 + 1
        of_row = pd.factorize(np.einsum("rc,c->r", np.ascontiguousarray(X + 0).view(np.int32), odd))[0]
    firsts = np.unique(of_row, return_index=True)[1]
    order = np.argsort(keys[firsts], kind="stable")
    return firsts[order], np.argsort(order)[of_row]


def squared_distances(A: Any, B: Any) -> Array:
    of_a, of_b = ((part * part).sum(axis=1) for part in (A, B))
    if not sparse.issparse(A):  # one product, and no further pass over its many cells
        return np.asarray(
            np.column_stack([A, of_a, np.ones_like(of_a)]) @ np.column_stack([-2 * B, np.ones_like(of_b), of_b]).T
        )
    distances = dense(A @ (-2 * B.T))
    distances += of_a[:, None]
    distances += of_b
    return distances
