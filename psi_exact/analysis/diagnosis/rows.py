"""The training rows and the test rows as one table, with the traits that describe them. No check changes it."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from psi_exact.analysis.diagnosis.columns import Categories, Column, News, Trait, Words, categories, columns_of
from psi_exact.analysis.groups import Grouping
from psi_exact.base.arrays import Array
from psi_exact.learners.contents import as_table, in_columns
from psi_exact.learners.copies import originals, row_keys
from psi_exact.learners.inputs import take_rows

STRETCHES = 10  # of the table, each of which is a trait: labels that went wrong in one sitting lie together
FEW_TWINS = 0.1  # where a smaller share of the distinct rows have a twin, twins are no accident


@dataclass(frozen=True, eq=False)
class Traits:
    """`has` is rows x traits. Of a trait that is no feature, such as a row's annotator, the model knows nothing."""

    has: Any
    about: list[Trait]
    is_feature: Array
    is_word: Array
    is_stretch: Array

    def rows_with(self, trait: int) -> Array:
        return np.asarray(self._by_trait.indices[slice(*self._by_trait.indptr[trait : trait + 2])])

    def counts(self, rows: Array) -> Array:
        """How many of these rows have each trait."""
        return np.bincount(self.has[rows].indices, minlength=len(self.about))

    def one_for_each_topic(self, traits: Array) -> list[int]:
        """The first of each."""
        firsts: dict[Hashable, int] = {}
        for trait in traits.tolist():
            firsts.setdefault(self.about[trait].topic, trait)
        return list(firsts.values())

    @cached_property
    def _by_trait(self) -> Any:
        return self.has.tocsc()


class ShownRows(NamedTuple):
    """Some rows as the model takes them, their labels as given, and any contents that are shown in their place."""

    X: Any
    labels: pd.Series
    contents: pd.DataFrame | None


@dataclass(frozen=True, eq=False)
class AllRows:
    """Each list has the training rows and then the test rows. One table has just one entry, whose rows are both."""

    tables: list[Any]
    labels: list[pd.Series]
    contents: list[pd.DataFrame] | None
    grouping: Grouping | None

    @property
    def is_one_table(self) -> bool:
        return len(self.tables) == 1

    @property
    def n_train(self) -> int:
        return len(self.labels[0])

    @property
    def n_rows(self) -> int:
        return sum(map(len, self.labels))

    def shown(self, part: int, rows: Array) -> ShownRows:
        contents = self.contents[part].iloc[rows] if self.contents else None
        return ShownRows(take_rows(self.tables[part], rows), self.labels[part].iloc[rows], contents)

    @cached_property
    def _stacked(self) -> Any:
        if sparse.issparse(self.tables[0]):
            return sparse.vstack(list(map(sparse.csr_array, self.tables)), format="csr").sorted_indices()
        first = as_table(self.tables[0], self.labels[0].index)
        return _under(
            first,
            [in_columns(X, y.index, first.columns) for X, y in zip(self.tables[1:], self.labels[1:], strict=True)],
        )

    @cached_property
    def _given(self) -> list[Column]:
        """Those that the model is given."""
        return columns_of(self._stacked)

    @cached_property
    def _shown(self) -> list[Column]:
        """The further ones of the contents."""
        if not self.contents:
            return []
        first, *others = self.contents
        is_further = ~first.columns.isin(getattr(self.tables[0], "columns", []))
        aligned = [in_columns(part, part.index, first.columns) for part in others]
        return columns_of(_under(first, aligned).loc[:, is_further])

    @property
    def _is_encoded(self) -> bool:
        """Whether `X` is an array with no names, which the contents describe better."""
        return bool(self.contents) and not hasattr(self.tables[0], "columns")

    def _of_training_rows(self, column: Categories) -> Categories:
        """The test rows get a value of their own."""
        codes = np.pad(column.codes, (0, self.n_rows - self.n_train), constant_values=len(column.values))
        return Categories(column.name, codes, column.values, column.describe)

    @cached_property
    def traits(self) -> Traits:
        features, others = (self._shown, []) if self._is_encoded else (self._given, list(self._shown))
        if self.grouping and not any(_is_alike(column, self.grouping) for column in others):
            others.append(self._of_training_rows(categories("group", self.grouping.of_row, self.grouping.names)))
        index = self.labels[0].index
        stretch = np.arange(self.n_train) * STRETCHES // self.n_train
        spans = [
            f"a place from row {rows[0]} to row {rows[-1]}" if len(rows := index[stretch == k]) else ""
            for k in range(STRETCHES)
        ]
        columns = [*features, *others, self._of_training_rows(Categories("place", stretch, spans, str))]
        blocks, about = zip(*(column.traits(self.n_train) for column in columns), strict=True)
        owners = np.repeat(np.arange(len(columns)), list(map(len, about)))
        traits = [trait for of_column in about for trait in of_column]
        is_word = np.array([isinstance(column, Words) for column in columns])[owners]
        return Traits(
            sparse.hstack(blocks, format="csr"), traits, owners < len(features), is_word, owners == len(columns) - 1
        )

    def news(self, known: Array, rows: Array) -> News:
        """What `rows` have that the `known` ones lack."""
        texts = [column for column in self._shown if isinstance(column, Words) and self._is_encoded]
        return {row: news for column in (*self._given, *texts) for row, news in column.news(known, rows).items()}

    @cached_property
    def kinds(self) -> Array:
        """A number for each row, which rows with the same features share. Texts may differ in case and punctuation."""
        table = self._stacked
        if not sparse.issparse(table):
            texts = {one.name: one for one in self._given if isinstance(one, Words) and one.noun == "word"}
            table = pd.DataFrame(
                {
                    k: row_keys(texts[name].has.sorted_indices()) if name in texts else cells
                    for k, (name, cells) in enumerate(table.items())
                }
            )
        return np.asarray(pd.factorize(row_keys(table))[0])

    @cached_property
    def is_copied(self) -> Array:
        """For each of the `kinds`, whether its rows are copies of one another, and not alike by chance."""
        counts = np.bincount(self.kinds)
        if (counts > 1).mean() < FEW_TWINS:
            return np.ones(len(counts), dtype=bool)
        return np.bincount(self.kinds, originals(self._stacked) != np.arange(self.n_rows)) > 0


def _under(first: pd.DataFrame, others: list[pd.DataFrame]) -> pd.DataFrame:
    parts = [part.set_axis(range(first.shape[1]), axis=1) for part in (first, *others) if len(part)]
    return pd.concat(parts, ignore_index=True).set_axis(first.columns, axis=1)


def _is_alike(column: Column, grouping: Grouping) -> bool:
    return isinstance(column, Categories) and np.array_equal(column.codes[: len(grouping.of_row)], grouping.of_row)
