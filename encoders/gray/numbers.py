"""Whatever a classifier takes, as numbers between which distances mean something."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.sparsefuncs import mean_variance_axis

from psi_exact.base.arrays import Array
from psi_exact.learners.inputs import as_frame, dense

MOST_CATEGORIES = 50  # a column of text with more values than this is read as text
MOST_DENSE_COLUMNS = 300
MOST_PIECES = 20_000  # of words, in a column of text
NO_VARIANCE = 1e-12  # less than this is the round-off of equal rows


@dataclass(frozen=True, eq=False)
class Rows:
    """Dense and centred, or else sparse. The training rows have a total variance of 1."""

    train: Any
    test: Any


def as_numbers(train: Any, test: Any) -> tuple[Rows, Rows]:
    """The columns on the scales that they came in, and again with all but the 0/1 flags standardised.

    Nothing is learnt from the test rows, so one row's effects do not depend on the others.
    """
    train, test = (
        (train, test) if sparse.issparse(train) else _encoded(*(as_frame(X).infer_objects() for X in (train, test)))
    )
    if train.shape[1] > MOST_DENSE_COLUMNS and sparse.issparse(train):
        rows = _scaled(*(_finite(sparse.csr_matrix(part, dtype=float, copy=True)) for part in (train, test)))
        return rows, rows
    train, test = (np.array(dense(part), dtype=float) for part in (train, test))
    is_flag = np.isin(train, (0, 1)).all(axis=0)
    known = np.isfinite(train)
    means = np.where(known, train, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    train, test = (np.where(np.isfinite(part), part - means, 0) for part in (train, test))
    variances = train.var(axis=0)
    units = np.sqrt(np.where(is_flag | (variances < NO_VARIANCE), 1, variances))
    return _scaled(train, test), _scaled(train / units, test / units)


def _encoded(train: pd.DataFrame, test: pd.DataFrame) -> tuple[Any, Any]:
    test = test.reindex(columns=train.columns) if train.columns.is_unique and test.shape[1] != train.shape[1] else test
    is_number = np.array([pd.api.types.is_numeric_dtype(kind) for kind in train.dtypes])
    numbers = [part.iloc[:, is_number].to_numpy(float, na_value=np.nan) for part in (train, test)]
    if is_number.all():
        return numbers[0], numbers[1]
    blocks = [numbers, *(_words(train.iloc[:, k], test.iloc[:, k]) for k in np.flatnonzero(~is_number))]
    first, second = (
        sparse.hstack(list(map(sparse.csr_matrix, part)), format="csr") for part in zip(*blocks, strict=True)
    )
    return first, second


def _words(train: pd.Series, test: pd.Series) -> list[Any]:
    """One column as categories, or as text. Pieces of words serve every script."""
    texts: list[Array] = [np.array(list(map(str, part.tolist())), dtype=object) for part in (train, test)]
    if isinstance(train.dtype, pd.CategoricalDtype) or len(set(texts[0])) <= MOST_CATEGORIES:
        encoder = OneHotEncoder(handle_unknown="ignore").fit(texts[0][:, None])
        return [encoder.transform(part[:, None]) for part in texts]
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), max_features=MOST_PIECES).fit(texts[0])
    return [vectorizer.transform(part) for part in texts]


def _finite(X: Any) -> Any:
    X.data[~np.isfinite(X.data)] = 0
    return X


def _scaled(train: Any, test: Any) -> Rows:
    variance = float((mean_variance_axis(train, 0)[1] if sparse.issparse(train) else train.var(axis=0)).sum())
    unit = np.sqrt(variance) if variance > NO_VARIANCE else 1.0
    return Rows(train / unit, test / unit)
