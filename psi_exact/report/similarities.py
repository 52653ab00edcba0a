"""The words and columns that tie a training row to a test row.

A row sways a test row through what the two have in common, and the more so the rarer that is and the more its column
says about the label. This is read off the data, in the same way for every model.
"""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from psi_exact.base.arrays import TINY, Array
from psi_exact.base.words import words
from psi_exact.learners.contents import cell_text, is_text

SAME, HIGH, LOW, NEAR, WORD, OPPOSITE, SIMILAR = "same", "high", "low", "near", "word", "opposite", "similar"

SAMPLE_ROWS = 2_000  # that tell how common a value is
MOST_COLUMNS, MOST_WORDS = 3, 6  # that a sentence can name
COMMONEST_VALUE, COMMONEST_WORD = 0.65, 0.3  # shares of the rows, past which having it in common says nothing
CLOSE_BY_CHANCE = 0.25  # is added to the share of rows between two numbers: among many columns, some are close
LEAST_RELEVANCE = 0.2  # a column may matter only together with others
WEAKEST = 1 / 3  # of the strongest tie's weight
FEWEST_PLACES = 64  # columns of fractions, past which they are an embedding, whose places mean nothing alone
MOST_SIMILAR = 0.25  # the share of the training rows that count as like a test row, by their embeddings
BINS = 5  # into which numbers are cut to see what they say about the label


@dataclass(frozen=True)
class Similarity:
    """`share` of the training rows have this too. `value` is the word, or the training row's value."""

    column: Hashable
    kind: str
    value: str
    share: float
    weight: float

    @property
    def stated(self) -> dict[str, Any]:
        """The weight only orders the ties, and is left out."""
        return {"column": self.column, "kind": self.kind, "value": self.value, "share": float(self.share)}


@dataclass(frozen=True)
class Profile:
    """One row. For each of its numbers, the shares of training rows that are `below` it, and `up_to` it."""

    numbers: Array
    below: Array
    up_to: Array
    categories: list[str]
    words: list[list[str]]
    direction: Array


class Similarities:
    """`values` has the training rows' features. Only the columns that are `shown` can be ties.

    Numbers that are not shown, and an embedding's, tie two rows only all together, by their direction from the mean.
    """

    def __init__(self, values: Any, labels: pd.Series, shown: Sequence[Hashable]) -> None:
        rows = np.linspace(0, len(labels) - 1, min(len(labels), SAMPLE_ROWS)).round().astype(np.intp)
        self._n_rows, self._is_sparse = len(rows), sparse.issparse(values)
        table = pd.DataFrame(index=rows) if self._is_sparse else values.iloc[rows]
        self._names = table.columns
        is_number = np.array([pd.api.types.is_numeric_dtype(kind) for kind in table.dtypes], dtype=bool)
        self._places = _embedding(table, is_number, table.columns.isin(shown))
        usable = np.setdiff1d(np.flatnonzero(table.columns.isin(shown)), self._places)
        vectors = np.nan_to_num(table.iloc[:, self._places].to_numpy(float, na_value=np.nan))
        self._centre, self._spread = vectors.mean(axis=0), np.maximum(vectors.std(axis=0), TINY)
        self._spread[self._spread <= TINY] = np.inf
        self._directions = self._direction(vectors)
        self._number_columns = usable[is_number[usable]]
        self._numbers = table.iloc[:, self._number_columns].to_numpy(float, na_value=np.nan)
        cells = {int(k): list(map(cell_text, table.iloc[:, k])) for k in usable[~is_number[usable]]}
        self._text_columns = [k for k in cells if is_text(cells[k])]
        self._categories = {k: Counter(cells[k]) for k in cells if k not in self._text_columns}
        if self._is_sparse:
            self._words = {shown[0]: Counter(_entries(values[rows]))}
        else:
            self._words = {
                self._names[k]: Counter(word for text in cells[k] for word in _words(text)) for k in self._text_columns
            }
        groups = {int(k): _bins(self._numbers[:, j]) for j, k in enumerate(self._number_columns)}
        groups |= {k: pd.factorize(np.array(cells[k], dtype=object))[0] for k in self._categories}
        self._relevance = _relevance(groups, pd.factorize(labels.iloc[rows])[0], len(self._names))

    @property
    def relevance(self) -> dict[Hashable, float]:
        """How much each column says about the label, up to 1."""
        return dict(zip(self._names, self._relevance.tolist(), strict=True))

    def _direction(self, vectors: Array) -> Array:
        standard = np.nan_to_num((vectors - self._centre) / self._spread)
        return np.asarray(standard / (np.linalg.norm(standard, axis=-1, keepdims=True) + TINY))

    def profile(self, row: Any) -> Profile:
        """Describe a row that is given as its values, or as a sparse matrix of one row."""
        if self._is_sparse:
            return Profile(np.zeros(0), np.zeros(0), np.zeros(0), [], [_entries(row)], np.zeros(0))
        numbers, vector = (_numbers_at(row, columns) for columns in (self._number_columns, self._places))
        below, up_to = ((side(self._numbers, numbers)).mean(axis=0) for side in (np.less, np.less_equal))
        categories = [cell_text(row[k]) for k in self._categories]
        texts = [_words(cell_text(row[k])) for k in self._text_columns]
        return Profile(numbers, below, up_to, categories, texts, self._direction(vector))

    def between(self, train: Profile, test: Profile, is_opposite: bool) -> list[Similarity]:
        """The strongest first. A row that has the test row's true class can only mislead by being its opposite."""
        if is_opposite:
            columns, shared = self._opposite_numbers(train, test) + self._other_categories(train, test), []
        else:
            columns, shared = (
                self._like_numbers(train, test) + self._same_categories(train, test),
                self._shared_words(train, test),
            )
        ties = _strongest(_strongest(columns)[:MOST_COLUMNS] + _strongest(shared)[:MOST_WORDS])
        return self._alike(train, test) + [tie for tie in ties if tie.weight >= WEAKEST * ties[0].weight]

    def _alike(self, train: Profile, test: Profile) -> list[Similarity]:
        if not len(self._places):
            return []
        cosine = float(train.direction @ test.direction)
        share = max(float((self._directions @ test.direction >= cosine).mean()), 1 / self._n_rows)
        return [Similarity("embedding", SIMILAR, f"{cosine:.2f}", share, -math.log(share))] * (share <= MOST_SIMILAR)

    def _like_numbers(self, train: Profile, test: Profile) -> list[Similarity]:
        below, up_to = np.minimum(train.below, test.below), np.maximum(train.up_to, test.up_to)
        by_kind = np.array([1 - below, up_to, up_to - below + CLOSE_BY_CHANCE])
        shares = by_kind.min(axis=0, initial=1).clip(1 / self._n_rows)
        kinds = np.where(train.numbers == test.numbers, SAME, np.array([HIGH, LOW, NEAR])[by_kind.argmin(axis=0)])
        return self._number_ties(train, test, kinds, shares, -np.log(shares) * (shares <= COMMONEST_VALUE))

    def _opposite_numbers(self, train: Profile, test: Profile) -> list[Similarity]:
        shares = [np.minimum(1 - row.below, row.up_to).clip(1 / self._n_rows) for row in (train, test)]
        is_apart = (train.below + train.up_to > 1) != (test.below + test.up_to > 1)
        weights = np.sqrt(np.log(shares[0]) * np.log(shares[1])) * is_apart
        return self._number_ties(train, test, np.full(len(weights), OPPOSITE), shares[0], weights)

    def _number_ties(
        self, train: Profile, test: Profile, kinds: Array, shares: Array, weights: Array
    ) -> list[Similarity]:
        is_known = ~np.isnan(train.numbers) & ~np.isnan(test.numbers)
        weights = weights * self._relevance[self._number_columns] * is_known
        return [
            Similarity(
                self._names[self._number_columns[j]], str(kinds[j]), cell_text(train.numbers[j]), shares[j], weights[j]
            )
            for j in np.argsort(-weights, kind="stable")[:MOST_COLUMNS]
        ]

    def _same_categories(self, train: Profile, test: Profile) -> list[Similarity]:
        return [
            Similarity(self._names[k], SAME, ours, share, -math.log(share) * self._relevance[k])
            for (k, counts), ours, theirs in zip(
                self._categories.items(), train.categories, test.categories, strict=True
            )
            if ours == theirs and (share := self._share(counts, ours)) <= COMMONEST_VALUE
        ]

    def _other_categories(self, train: Profile, test: Profile) -> list[Similarity]:
        """Two values are the more of a contrast the fewer others there are."""
        ties = []
        for (k, counts), ours, theirs in zip(self._categories.items(), train.categories, test.categories, strict=True):
            if ours != theirs:
                share = self._share(counts, ours)
                contrast = math.sqrt(math.log(share) * math.log(self._share(counts, theirs))) / max(len(counts) - 1, 1)
                ties.append(Similarity(self._names[k], OPPOSITE, ours, share, contrast * self._relevance[k]))
        return ties

    def _shared_words(self, train: Profile, test: Profile) -> list[Similarity]:
        return [
            Similarity(column, WORD, word, share, -math.log(share))
            for (column, counts), ours, theirs in zip(self._words.items(), train.words, test.words, strict=True)
            for word in sorted(set(ours) & set(theirs))
            if (share := self._share(counts, word)) <= COMMONEST_WORD
        ]

    def _share(self, counts: Counter[str], value: str) -> float:
        return max(counts[value], 1) / self._n_rows


def _strongest(ties: list[Similarity]) -> list[Similarity]:
    return sorted((tie for tie in ties if tie.weight > 0), key=lambda tie: -tie.weight)


def _words(text: str) -> list[str]:
    return [word for word in dict.fromkeys(words(text.lower())) if word not in ENGLISH_STOP_WORDS]


def _numbers_at(row: Any, columns: Array) -> Array:
    return np.array([row[k] if isinstance(row[k], Real | np.bool_) else math.nan for k in columns], dtype=float)


def _embedding(table: pd.DataFrame, is_number: Array, is_shown: Array) -> Array:
    """The positions of its columns."""
    if (hidden := is_number & ~is_shown).sum() > 1:
        return np.flatnonzero(hidden)
    numbers = table.loc[:, is_number].to_numpy(float, na_value=0)
    is_fractional = (numbers != numbers.round()).mean(axis=0) > 0.5
    return np.asarray(np.flatnonzero(is_number)[is_fractional & (is_fractional.sum() >= FEWEST_PLACES)])


def _entries(rows: Any) -> list[str]:
    """A sparse matrix is mostly word counts, so each of its columns stands for a word."""
    return [f"column {k}" for k in rows.nonzero()[1]]


def _bins(numbers: Array) -> Array:
    known = numbers[~np.isnan(numbers)]
    edges = np.quantile(known, np.arange(1, BINS) / BINS, method="lower") if len(known) else known
    return np.asarray(np.searchsorted(edges, numbers) + np.searchsorted(edges, numbers, "right"))


def _relevance(groups: dict[int, Array], classes: Array, n_columns: int) -> Array:
    """Each column's association with the label beyond chance, by chi-squared, as a share of the strongest one's."""
    excess = np.zeros(n_columns)
    for k, of_row in groups.items():
        counts = np.zeros((of_row.max() + 1, classes.max() + 1))
        np.add.at(counts, (of_row, classes), 1)
        counts = counts[counts.any(axis=1)]
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(classes)
        excess[k] = max(((counts - expected) ** 2 / expected).sum() - np.prod(np.array(counts.shape) - 1), 0)
    return np.asarray(LEAST_RELEVANCE + (1 - LEAST_RELEVANCE) * np.sqrt(excess / max(excess.max(initial=0), TINY)))
