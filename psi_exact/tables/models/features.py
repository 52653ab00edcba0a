"""Typed columns as a matrix that suits the model. No step here sees a label, so it holds in every world."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError
from psi_exact.base.words import words
from psi_exact.learners.inputs import dense
from psi_exact.tables.columns.kinds import SPARSE
from psi_exact.tables.columns.sparse import as_matrix, with_columns
from psi_exact.tables.sheet import other_uses
from psi_exact.tables.spellings import name_key, value_key

FEWEST_BINS, MOST_BINS = 3, 10  # in between, half the root of the number of rows
MOST_WORDS = 50_000  # rarer words say little, and each is a column
MOST_DENSE_CELLS = 50_000_000  # 400 MB
MISSING_BIN = -1
WIDEST_VECTOR = 4  # the standard deviation of its numbers, which in embeddings is about 1 or less


@dataclass(frozen=True)
class Codebook:
    """Numbers a column's categories, or its bins if it has `edges`. The values that it has not `seen` come last."""

    seen: Any
    edges: Array | None

    @classmethod
    def of(cls, cells: Any, may_be_missing: bool = False) -> "Codebook":
        if not pd.api.types.is_numeric_dtype(cells):
            return cls(pd.Index(sorted(cells.unique(), key=lambda value: (value_key(value), value))), None)
        values = cells.to_numpy(float)
        edges = bin_edges(values)
        return cls(pd.Index(np.unique([*np.unique(_bins(values, edges)), *[MISSING_BIN] * may_be_missing])), edges)

    def codes(self, cells: Any) -> Array:
        codes = self.seen.get_indexer(cells if self.edges is None else _bins(cells.to_numpy(float), self.edges))
        return np.asarray(np.where(codes < 0, len(self.seen), codes))

    def one_hot(self, cells: Any, first: int, end: int, is_sparse: bool = True) -> Any:
        """A column for each code from `first` up to `end`."""
        if not is_sparse:
            return (self.codes(cells)[:, None] == np.arange(first, end)).astype(float)
        starts = np.arange(len(cells) + 1, dtype=np.int32)
        shape = (len(cells), max(len(self.seen) + 1, end))
        return sparse.csr_matrix((np.ones(len(cells)), self.codes(cells), starts), shape)[:, first:end]


class Counts(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """For naive Bayes: a code for each category or bin. Beside `texts`, each of those counts as one more word.

    Parameters
    ----------
    texts : the kind of each column of text or of sparse numbers.
    sizes : the least number of codes in a column, which leaves room for a value that only test rows have.
    with_gaps : the columns of numbers that get a bin for missing ones, even in a fold that has none.
    """

    def __init__(self, texts: Mapping[str, str], sizes: Mapping[str, int], with_gaps: Collection[str]) -> None:
        self.texts, self.sizes, self.with_gaps = texts, sizes, with_gaps

    def fit(self, X: Any, y: Any = None) -> "Counts":
        self.columns_: dict[str, Any] = {
            name: _vectorizer(X[name], self.texts[name], as_counts=True)
            if name in self.texts
            else Codebook.of(X[name], name in self.with_gaps)
            for name in in_order(X)
        }
        return self

    def transform(self, X: Any) -> Any:
        if not self.texts:
            return np.column_stack([codebook.codes(X[name]) for name, codebook in self.columns_.items()])
        blocks = [
            column.transform(X[name])
            if name in self.texts
            else column.one_hot(X[name], 0, max(len(column.seen), self.sizes[name]))
            for name, column in self.columns_.items()
        ]
        return sparse.hstack(blocks, format="csr", dtype=float)


class Measures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """For the other models: standardized numbers, one-hot categories, and the TF-IDF of `texts`.

    `vectors` has the columns of each vector. They are not standardized, which would distort an embedding's distances
    and all but undo the model's penalty. Large numbers, such as pixels, are shrunk by one common factor.
    """

    def __init__(self, texts: Mapping[str, str], vectors: Sequence[list[str]] = ()) -> None:
        self.texts, self.vectors = texts, vectors

    def fit(self, X: Any, y: Any = None) -> "Measures":
        numeric = set(X.select_dtypes("number").columns)
        alone = numeric.difference(*self.vectors)
        self.numbers_ = [name for name in in_order(X) if name in alone]
        self.vectors_ = [_Vector.of(X[places].to_numpy(float)) for places in self.vectors]
        if self.numbers_:
            fill = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
            self.scaler_ = make_pipeline(fill, StandardScaler()).set_output(transform="default")
            self.scaler_.fit(X[self.numbers_].to_numpy(float))
        self.others_: dict[str, Any] = {
            name: _vectorizer(X[name], self.texts[name], as_counts=False)
            if name in self.texts
            else Codebook.of(X[name])
            for name in in_order(X)
            if name not in numeric
        }
        n_flags = sum(len(column.seen) for name, column in self.others_.items() if name not in self.texts)
        self.is_sparse_ = bool(self.texts) or (len(X) * n_flags > MOST_DENSE_CELLS)
        return self

    def transform(self, X: Any) -> Any:
        blocks = [self.scaler_.transform(X[self.numbers_].to_numpy(float))] if self.numbers_ else []
        for places, vector in zip(self.vectors, self.vectors_, strict=True):
            blocks.append(vector.transform(X[places].to_numpy(float)))
        for name, column in self.others_.items():
            if name in self.texts:
                blocks.append(column.transform(X[name]))
            else:  # of two categories, one says all
                blocks.append(column.one_hot(X[name], int(len(column.seen) == 2), len(column.seen), self.is_sparse_))
        if self.is_sparse_:
            return sparse.hstack([sparse.csr_matrix(block) for block in blocks], format="csr")
        return np.ascontiguousarray(np.hstack(blocks))


def in_order(X: Any) -> list[str]:
    """By name, since trees break ties by position and the order of a file's columns should not matter."""
    return sorted(X.columns, key=name_key)


@dataclass(frozen=True)
class _Vector:
    """A missing number becomes its place's mean."""

    means: Array
    unit: float

    @classmethod
    def of(cls, numbers: Array) -> "_Vector":
        known = np.ma.masked_invalid(numbers)
        spread = math.sqrt(known.var(axis=0).filled(0).mean())
        return cls(known.mean(axis=0).filled(0), max(spread / WIDEST_VECTOR, 1))

    def transform(self, numbers: Array) -> Array:
        return np.where(np.isnan(numbers), self.means, numbers) / self.unit


@dataclass(frozen=True)
class _Entries:
    """The sparse columns that training rows fill. A count cannot be negative, so each sign then has its own column."""

    indexes: Array
    units: Array | None  # None for counts
    has_negatives: bool

    @classmethod
    def of(cls, cells: Any, as_counts: bool) -> "_Entries":
        matrix = as_matrix(cells)
        indexes = np.union1d([0], matrix.indices)
        largest = dense(abs(with_columns(matrix, indexes)).max(axis=0)).ravel()
        return cls(indexes, None if as_counts else np.maximum(largest, 1), bool((matrix.data < 0).any()))

    def transform(self, cells: Any) -> Any:
        matrix = with_columns(as_matrix(cells), self.indexes)
        if self.units is not None:
            return sparse.csr_matrix(matrix.multiply(1 / self.units))
        return sparse.hstack([matrix.maximum(0), *([-matrix.minimum(0)] if self.has_negatives else [])])


def _vectorizer(texts: Any, kind: str, as_counts: bool) -> Any:
    if kind == SPARSE:
        return _Entries.of(texts, as_counts)
    try:
        vectorizer = CountVectorizer if as_counts else TfidfVectorizer
        return vectorizer(tokenizer=words, token_pattern=None, max_features=MOST_WORDS).fit(texts)
    except ValueError:
        raise InputError(f"Column {texts.name!r} has no words. Pass ", *other_uses(texts.name, "category")) from None


def _bins(values: Array, edges: Array) -> Array:
    return np.where(np.isnan(values), MISSING_BIN, np.searchsorted(edges, values))


def bin_edges(values: Array) -> Array:
    """Bins of about equal counts, none of them empty. A value that would fill one, as 0 often does, has its own."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    n_bins = int(np.clip(math.sqrt(counts.sum()) / 2, FEWEST_BINS, MOST_BINS))
    bins: Array = np.arange(len(distinct))
    if len(distinct) > n_bins:
        common = counts * n_bins >= counts.sum()
        rest = np.where(common, 0, counts)
        shares = (np.cumsum(rest) - rest / 2) * (n_bins - common.sum()) // rest.sum()
        bins = np.where(common, -1 - bins, shares)
    return np.asarray((distinct[:-1] / 2 + distinct[1:] / 2)[bins[:-1] != bins[1:]])
