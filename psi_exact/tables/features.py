"""Typed columns as a matrix that suits the model. No step here sees a label, so it holds in every world."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError
from psi_exact.tables.columns import CATEGORY, NUMBER, TEXT, UNSPACED
from psi_exact.tables.spellings import name_key, value_key

MOST_BINS = 10
MOST_WORDS = 50_000
MOST_DENSE_CELLS = 50_000_000
WORD = rf"[{UNSPACED}]|[^\W{UNSPACED}]{{2,}}"

COUNTED = {NUMBER: "cut into bins", CATEGORY: "counted", TEXT: "as word counts"}
MEASURED = {NUMBER: "standardized", CATEGORY: "one-hot", TEXT: "as TF-IDF"}


@dataclass(frozen=True)
class Codes:
    """One column as whole numbers below `size`, for the rows of all tables."""

    values: Array
    size: int

    def one_hot(self) -> Any:
        starts = np.arange(len(self.values) + 1, dtype=np.int32)
        return sparse.csr_matrix((np.ones(len(self.values)), self.values, starts), (len(self.values), self.size))


class Features:
    """Learns from the first table, and transforms all of them."""

    def __init__(self, tables: Sequence[Any], kinds: dict[str, str]) -> None:
        self._rows = pd.concat(tables, ignore_index=True)
        self._ends = np.cumsum([len(table) for table in tables])
        self._known = slice(self._ends[0])
        # By name, since trees break ties by position and the order of a file's columns should not matter.
        self._kinds = {name: kinds[name] for name in sorted(self._rows.columns, key=name_key)}
        self.has_text = TEXT in self._kinds.values()

    def codes(self) -> tuple[list[Any], list[int]]:
        """For CategoricalNB: the matrices, and the number of categories in each column."""
        columns = [self._codes(name) for name in self._kinds]
        return self._split(np.column_stack([column.values for column in columns])), [column.size for column in columns]

    def counts(self) -> list[Any]:
        """For MultinomialNB, in which a category or a bin counts as one more word."""
        blocks = [
            self._words(name, CountVectorizer) if kind == TEXT else self._codes(name).one_hot()
            for name, kind in self._kinds.items()
        ]
        return self._split(sparse.hstack(blocks, format="csr", dtype=float))

    def measures(self) -> list[Any]:
        blocks = []
        if numbers := [name for name, kind in self._kinds.items() if kind == NUMBER]:
            fill = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
            values = self._rows[numbers].to_numpy()
            blocks.append(make_pipeline(fill, StandardScaler()).fit(values[self._known]).transform(values))
        for name, kind in self._kinds.items():
            if kind == TEXT:
                blocks.append(self._words(name, TfidfVectorizer))
            elif kind == CATEGORY:
                codes = self._codes(name)
                seen = 1 + codes.values[self._known].max()
                blocks.append(codes.one_hot()[:, int(seen == 2) : seen])
        matrix = sparse.hstack([sparse.csr_matrix(block) for block in blocks], format="csr")
        return self._split(matrix if self.has_text or math.prod(matrix.shape) > MOST_DENSE_CELLS else matrix.toarray())

    def _split(self, matrix: Any) -> list[Any]:
        return [matrix[start:end] for start, end in zip([0, *self._ends], self._ends, strict=False)]

    def _codes(self, name: str) -> Codes:
        """The values that no training row has share the code after the last."""
        cells = self._rows[name]
        if self._kinds[name] == NUMBER:
            values = cells.to_numpy()
            cells = pd.Series(np.where(np.isnan(values), -1, np.searchsorted(bin_edges(values[self._known]), values)))
            seen = sorted(cells.iloc[self._known].unique())
        else:
            seen = sorted(cells.iloc[self._known].unique(), key=lambda value: (value_key(value), value))
        codes = pd.Index(seen).get_indexer(cells)
        codes[codes < 0] = len(seen)
        return Codes(codes, int(codes.max()) + 1)

    def _words(self, name: str, vectorizer: Any) -> Any:
        texts = self._rows[name]
        try:
            return vectorizer(token_pattern=WORD, max_features=MOST_WORDS).fit(texts.iloc[self._known]).transform(texts)
        except ValueError:
            raise InputError(f"Column {name!r} has no words. Pass --type {name}=category or --ignore {name}.") from None


def bin_edges(values: Array) -> Array:
    """Bins of about equal counts, none of them empty. A value that would fill one, as 0 often does, has its own."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    n_bins = int(np.clip(math.sqrt(counts.sum()) / 2, 3, MOST_BINS))
    bins = np.arange(len(distinct))
    if len(distinct) > n_bins:
        common = counts * n_bins >= counts.sum()
        rest = np.where(common, 0, counts)
        shares = (np.cumsum(rest) - rest / 2) * (n_bins - common.sum()) // rest.sum()
        bins = np.where(common, -1 - bins, shares)
    return np.asarray((distinct[:-1] / 2 + distinct[1:] / 2)[bins[:-1] != bins[1:]])
