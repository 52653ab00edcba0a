"""The rows that a result is about, and where they came from."""

import hashlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from psi_exact.analysis.explanation import Explanation
from psi_exact.base.answers import DROP, OfTest
from psi_exact.base.digests import digest
from psi_exact.learners.contents import as_table, cell_text, image_column, in_columns
from psi_exact.learners.fingerprints import row_fingerprints
from psi_exact.learners.inputs import require_own_names
from psi_exact.report.images import small_copy
from psi_exact.report.similarities import Similarities, Similarity


@dataclass(frozen=True, eq=False)
class Rows:
    """`contents` has the cells to show, and `values` the features among them: a DataFrame or a sparse matrix.

    Rows from a `file` have their `lines` in it, which the file counts in its `unit`. `fingerprint` gives
    that of the row at a position. The column at `images` names pictures, by their paths from `folder`.
    """

    contents: pd.DataFrame
    values: Any
    file: str | None = None
    lines: Any = None
    unit: str = "line"
    fingerprint: Callable[[int], str] = str
    images: int | None = None
    folder: Path = field(default_factory=Path.cwd)

    @classmethod
    def of(cls, X: Any, index: pd.Index) -> Self:
        contents = as_table(X, index.to_flat_index())
        values = sparse.csr_array(X) if sparse.issparse(X) else contents
        return cls(contents, values, fingerprint=partial(_fingerprint, X))

    def alike(self, X: Any, index: pd.Index) -> Self:
        """Other rows in the form of these."""
        if sparse.issparse(self.values):
            return self.of(sparse.csr_array(X), index)
        contents = in_columns(X, index.to_flat_index(), self.contents.columns)
        return type(self)(contents, contents, fingerprint=partial(_fingerprint, X))

    def showing(self, contents: pd.DataFrame | None) -> Self:
        if contents is None:
            return self
        contents = contents.set_axis(self.contents.index)
        images, values = image_column(contents), contents
        if not sparse.issparse(self.values):  # the numbers that are not shown still say how alike two rows are
            numbers = self.values.select_dtypes("number")
            values = pd.concat([contents, numbers.loc[:, ~numbers.columns.isin(contents.columns)]], axis=1)
        return replace(self, contents=contents, values=values, images=images)

    def picture(self, position: int, side: int) -> bytes | None:
        return (
            None
            if self.images is None
            else small_copy(self.folder / cell_text(self.cells(position)[self.images]), side)
        )

    def position(self, name: Hashable) -> int:
        return int(self.contents.index.get_loc(name))

    def cells(self, position: int) -> list[Any]:
        return [column[position] for column in self._content_columns]

    def features(self, position: int) -> Any:
        """A list of values, or a sparse matrix of one row."""
        if sparse.issparse(self.values):
            return self.values[[position]]
        return [column[position] for column in self._value_columns]

    # A DataFrame takes about a millisecond to hand over one row.
    @cached_property
    def _content_columns(self) -> list[Any]:
        return [column.array for _, column in self.contents.items()]

    @cached_property
    def _value_columns(self) -> list[Any]:
        return [column.array for _, column in self.values.items()]

    def place(self, position: int) -> str:
        return "" if self.file is None else f"{self.file}, {self.unit} {self.lines[position]}"


@dataclass(frozen=True, eq=False)
class Sources:
    """The labels are those before any correction. With one table alone, `test` is `train`."""

    train: Rows
    test: Rows
    labels: pd.Series
    test_labels: pd.Series
    group_column: str = "group"

    @classmethod
    def of(cls, result: Explanation, all_test_rows: bool = False) -> Self:
        """For a result from Python, which has only the rows as the model takes them, and any contents."""
        require_own_names(result.scored_labels.index, "training")
        labels, verified = _flat(result.scored_labels), result.verified
        labels = labels.mask(labels.index.isin(verified.index.to_flat_index()), _flat(verified["label"]))
        labels, as_taken = labels.astype(result.scored_labels.dtype), Rows.of(result.training_data, labels.index)
        train = as_taken.showing(result._training_contents)
        column = "group" if result._group_of_row is None else str(result._group_of_row.name)
        if result.is_one_table:
            return cls(train, train, labels, labels, column)
        X, test_labels, contents = result._shown_test_rows
        if all_test_rows:
            rows = result._of_all.rows
            require_own_names(rows.labels[1].index, "test")
            X, test_labels, contents = rows.shown(1, np.arange(len(rows.labels[1])))
        if contents is not None:
            contents = in_columns(contents, contents.index, train.contents.columns)
        return cls(train, as_taken.alike(X, test_labels.index).showing(contents), labels, _flat(test_labels), column)

    def located(self, key: Hashable) -> tuple[Rows, int]:
        rows, name = (self.test, key.row) if isinstance(key, OfTest) else (self.train, key)
        return rows, rows.position(name)

    def fingerprint_of(self, key: Hashable) -> str:
        if key not in self._fingerprints:
            rows, position = self.located(key)
            self._fingerprints[key] = rows.fingerprint(position)
        return self._fingerprints[key]

    @cached_property
    def _fingerprints(self) -> dict[Hashable, str]:
        return {}

    def mark_of(self, key: Hashable) -> int:
        """A row's number in the page: a training row's position, or one that is a test row's own in any run."""
        if not isinstance(key, OfTest):
            return self.train.position(key)
        name = f"{key.row} {self.fingerprint_of(key)}".encode(errors="replace")
        return len(self.labels) + int(hashlib.blake2s(name, digest_size=6).hexdigest(), 16)

    @cached_property
    def choices(self) -> list[Any]:
        """What a row can be answered with."""
        return [*self.classes, DROP]

    @cached_property
    def classes(self) -> list[Any]:
        return sorted(self.labels.unique().tolist())

    @cached_property
    def digest(self) -> str:
        """A name for the training rows and labels, which no option of the run changes."""
        return digest([digest(part) for part in (self.train.contents, self.labels, self.labels.index.to_series())])

    @cached_property
    def ties(self) -> Similarities:
        shown = self.train.contents.columns
        return Similarities(
            self.train.values, self.labels, shown.delete([] if self.train.images is None else self.train.images)
        )

    def why(self, test_row: Hashable, train_row: Hashable, is_opposite: bool) -> list[Similarity]:
        profiles = (self._profile(self.train, train_row), self._profile(self.test, test_row))
        return self.ties.between(*profiles, is_opposite)

    @cached_property
    def _profiles(self) -> dict[tuple[bool, Hashable], Any]:
        return {}

    def _profile(self, rows: Rows, name: Hashable) -> Any:
        if (key := (rows is self.train, name)) not in self._profiles:
            self._profiles[key] = self.ties.profile(rows.features(rows.position(name)))
        return self._profiles[key]


def _fingerprint(X: Any, position: int) -> str:
    return row_fingerprints(X, np.array([position]))[0]


def _flat(cells: pd.Series) -> pd.Series:
    return cells.set_axis(cells.index.to_flat_index())
