"""The tables as the user's own model takes them, which brings its own preprocessing."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer

from psi_exact.base.errors import InputError, Option, some
from psi_exact.base.notes import note
from psi_exact.learners.estimators.adapters import NO_LABEL
from psi_exact.learners.estimators.adapting import knows_only_numbers
from psi_exact.learners.estimators.models import is_fitted
from psi_exact.tables.columns.kinds import CATEGORY, FEATURES, IGNORED, NUMBER, SPARSE, TEXT, VECTOR
from psi_exact.tables.columns.numerals import is_missing, readings
from psi_exact.tables.columns.sparse import as_matrix, with_columns
from psi_exact.tables.columns.vectors import places
from psi_exact.tables.models import native
from psi_exact.tables.sheet import Sheet
from psi_exact.tables.spellings import matching_values, value_key
from psi_exact.tables.tables import Table

UNUSED = "not a feature of the model"
GAP_WORDS = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None"}  # as pandas.read_csv has them
LARGEST_EXACT = 2**53  # floats hold every whole number up to here


@dataclass(frozen=True)
class OwnModel:
    """All columns go by the file's names.

    Attributes
    ----------
    classes : those that the file's labels spell. None for a model that is not fitted.
    names : the model's name for each column, in its order. None for a model that takes an array.
    categories : the pandas type of each column that the model takes as a "category".
    words : the columns that it takes as they are typed.
    whole : the columns that pandas would read as integers.
    indexes : for a sparse file, the index of each of the model's columns.
    """

    model: Any
    classes: list[Any] | None
    kinds: dict[str, str]
    names: dict[str, str] | None
    categories: dict[str, Any]
    words: list[str]
    whole: list[str]
    indexes: Any = None

    @classmethod
    def of(cls, model: Any, train: Sheet, kinds: dict[str, str], stated: Collection[str], label: str) -> "OwnModel":
        parts, classes = native.parts_of(model), _classes(model, train.column(label))
        first = native.first_step(parts)
        if entries := [name for name in kinds if kinds[name] == SPARSE]:
            return cls(
                model, classes, kinds, None, {}, [], [], _indexes(train.cells[entries[0]], native.count_columns(first))
            )
        known = native.column_names(first) or native.column_names(model)
        if known is None:
            used = [name for name in kinds if kinds[name] in FEATURES]
            by_name = not is_fitted(model) and (not parts.steps or isinstance(first, ColumnTransformer))
            names = {name: name for name in used} if by_name and VECTOR not in kinds.values() else None
            chosen = [name for name in used if kinds[name] == CATEGORY and names and not parts.steps]
            categories = dict.fromkeys(chosen, pd.CategoricalDtype())
        else:
            names = {train.column(name, " The model needs it.").name: name for name in known}
            used, kinds = list(names), _kinds_by_name(train, kinds, names, stated)
            types = native.category_types(parts, lambda name, values: _holds_only(train, name, values))
            categories = {column: dtype for name, dtype in types.items() if (column := train.name(name)) in names}
        if known is None and VECTOR not in kinds.values():
            _require_count(native.count_columns(first), used, train)
        words = [column for name in native.word_columns(parts, used) if (column := train.name(name)) in used]
        categories = {name: _completed(dtype, train.cells[name]) for name, dtype in categories.items()}
        kinds = kinds | {name: CATEGORY for name in (*categories, *words) if kinds.get(name) == NUMBER}
        whole = [name for name in used if kinds[name] == NUMBER and train.cells[name].str.fullmatch(r"-?\d+").all()]
        return cls(model, classes, kinds, names, categories, words, whole)

    def adapted(self, table: Table, sheet: Sheet, is_training: bool) -> Table:
        labels = self._labels(table.y, is_training)
        if (odd := labels.isna()).any():
            note(
                f"{sheet.place(sheet.cells.index[odd.argmax()])} has the class {table.y[odd].iloc[0]!r}, but the "
                f"model's classes are not text. The test rows {some(labels.index[odd].tolist())} are left out."
            )
            table = table.take(np.flatnonzero(~odd))
            labels = self._labels(table.y, is_training)
        return replace(table, X=self._input(table, sheet), y=labels)

    def _input(self, table: Table, sheet: Sheet) -> Any:
        if self.indexes is not None:
            return with_columns(as_matrix(table.X.iloc[:, 0]), self.indexes)
        if self.names is not None:
            return pd.DataFrame({theirs: self._column(name, table, sheet) for name, theirs in self.names.items()})
        X = pd.DataFrame({name: self._column(name, table, sheet) for name in table.X})
        n_taken = native.count_columns(native.first_step(native.parts_of(self.model)))
        _require_count(n_taken, list(X), sheet)
        if X.shape[1] == 1 and self.kinds.get(X.columns[0]) in (CATEGORY, TEXT) and n_taken is None:
            return X.iloc[:, 0].fillna("")  # for a pipeline that starts with a text vectorizer
        if len(X.select_dtypes("number").columns) < X.shape[1]:
            return X.to_numpy()
        is_single = all(name in sheet.grid.singles for name, kind in self.kinds.items() if kind in FEATURES)
        return X.to_numpy(np.float32 if is_single else float)

    def _column(self, name: str, table: Table, sheet: Sheet) -> Any:
        kind = self.kinds.get(name, NUMBER)  # a place in a vector has no kind of its own
        if name in self.words:
            return table.contents[name].map(str).astype(object)
        if name in self.categories:
            return _as_category(table.contents[name], self.categories[name], sheet)
        stored = np.float32 if name in sheet.grid.singles else float
        if kind == VECTOR:
            return pd.Series(list(table.X[places(table.X, name)].to_numpy(stored)), table.X.index)
        if kind == NUMBER and stored is np.float32:
            return table.X[name].astype(stored)
        if kind == NUMBER:
            return _whole_if_possible(table.X[name]) if name in self.whole else table.X[name]
        return _as_pandas_reads(self._without_gap_words(name, table.contents[name]))

    def _without_gap_words(self, name: str, cells: Any) -> Any:
        """A word such as NA stood for a missing value, unless the model's encoder knows it as a category."""
        known = native.encoded_values(native.parts_of(self.model), (self.names or {}).get(name, name))
        if known is None or self.kinds[name] == TEXT:
            return cells
        return cells.mask(cells.isin(GAP_WORDS - known), "")

    def _labels(self, labels: Any, is_training: bool) -> Any:
        """The labels as the model knows them, which need not be text. None where it can have no such class."""
        if self.classes is None:
            return labels
        classes = self.classes
        matched = matching_values(labels, [NO_LABEL, *classes])
        unknown = [label for label, name in matched.items() if name is None]
        if unknown and is_training:
            raise InputError(f"The model has no class {some(unknown)}. Its classes are {some(classes, 20)}.")
        if isinstance(classes[0], str):
            matched |= {label: label for label in unknown}
        elif not isinstance(classes[0], bool):
            matched |= {label: int(label) for label in unknown if label.isdecimal()}
        return labels.map(matched)


def _classes(model: Any, labels: Any) -> list[Any] | None:
    """Where a booster knows only the numbers of its classes, they are the file's, as pandas would read them."""
    if not is_fitted(model) or not hasattr(model, "classes_"):
        return None
    known = np.asarray(model.classes_).tolist()
    spellings = sorted({value_key(label): label for label in labels.unique()}.values())
    if None in matching_values(spellings, known).values() and knows_only_numbers(model, spellings):
        return list(map(int, spellings)) if all(re.fullmatch(r"[+-]?\d+", name) for name in spellings) else spellings
    return list(known)


def _kinds_by_name(
    train: Sheet, kinds: dict[str, str], used: Collection[str], stated: Collection[str]
) -> dict[str, str]:
    if taken := [name for name in used if kinds.get(name, IGNORED) == IGNORED]:
        options = Option("label"), ", ", Option("id"), " or ", Option("ignore")
        raise InputError(f"The model needs the column {some(taken)}, so it cannot be given to ", *options, ".")

    def kind(name: str) -> str:
        if name not in used:
            return UNUSED
        if name in stated or kinds[name] == VECTOR:
            return kinds[name]
        return NUMBER if readings(train.cells[name]) else TEXT if kinds[name] == TEXT else CATEGORY

    return {name: kind(name) for name in kinds}


def _indexes(cells: Any, n_taken: int | None) -> Any:
    """The file's index of each of the model's columns. They start at 1, unless one is 0 or the model has room."""
    found = as_matrix(cells).indices
    last = int(found.max(initial=1))
    first = 0 if 0 in found or n_taken == last + 1 else 1
    return np.arange(first, last + 1 if n_taken is None else first + n_taken)


def _require_count(n_taken: int | None, used: list[str], sheet: Sheet) -> None:
    if n_taken not in (None, len(used)):
        raise InputError(
            f"The model takes {n_taken} columns and knows no names, but {sheet.path} has {len(used)} feature columns: "
            f"{some(used, 20)}. Choose them with ",
            Option("ignore"),
            " and ",
            Option("types"),
            ".",
        )


def _unknown(matched: dict[str, Any]) -> list[str]:
    return [cell for cell, value in matched.items() if value is None and not is_missing(cell)]


def _holds_only(sheet: Sheet, name: str, values: list[Any]) -> bool:
    return sheet.name(name) is not None and not _unknown(matching_values(sheet.column(name), values))


def _completed(dtype: Any, cells: Any) -> Any:
    """With the categories that pandas would find, if the model does not know them."""
    if dtype.categories is not None:
        return dtype
    numbers = readings(cells).get(".")
    values = _as_pandas_reads(cells) if numbers is None else _whole_if_possible(cells.map(numbers).dropna())
    return values.astype("category").dtype


def _as_category(cells: Any, dtype: Any, sheet: Sheet) -> Any:
    matched = matching_values(cells, dtype.categories.tolist())
    if unknown := _unknown(matched):
        note(f"{sheet.path}: the model has no category {some(unknown)} in {cells.name!r}, so it counts as missing.")
    places = {value: place for place, value in enumerate(dtype.categories.tolist())}
    codes = [places.get(matched[cell], -1) for cell in cells]
    return pd.Series(pd.Categorical.from_codes(codes, dtype=dtype), cells.index)


def _whole_if_possible(numbers: Any) -> Any:
    return numbers.astype(np.int64) if ((numbers % 1 == 0) & (abs(numbers) < LARGEST_EXACT)).all() else numbers


def _as_pandas_reads(cells: Any) -> Any:
    lowered = cells.str.lower()
    return lowered == "true" if lowered.isin(["true", "false"]).all() else cells.mask(cells == "")
