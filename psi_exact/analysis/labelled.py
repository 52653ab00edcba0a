"""The caller's arguments, without the rows that have no label."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from psi_exact.analysis.settings import Settings
from psi_exact.analysis.weighting import is_by_row, read_test_weight
from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError
from psi_exact.learners import inputs
from psi_exact.learners.contents import read_contents
from psi_exact.learners.unlabelled import is_gap, labelled_rows, only, training_rows


@dataclass(frozen=True, eq=False)
class Labelled:
    """`X` and `y` are the labelled training rows, and `all_labels` has every row's entry as it was given.

    `marks_gaps` says that the class -1 means no label.
    """

    model: Any
    X: Any
    y: pd.Series
    all_labels: pd.Series
    is_labelled: Array
    marks_gaps: bool

    @classmethod
    def read(cls, model: Any, X: Any, y: Any) -> "Labelled":
        model, is_labelled, marks_gaps = training_rows(model, X, y)
        all_labels = pd.Series(inputs.label_cells(X, y, "train"), inputs.row_index(X, y))
        inputs.note_measurements(all_labels[is_labelled])
        X, y = only(X, y, is_labelled)
        labels = pd.Series(inputs.read_labels(X, y, "train"), inputs.row_index(X, y), copy=True)
        return cls(model, X, labels, all_labels, is_labelled, marks_gaps)

    def other_rows(self, pair: Any, part: str) -> Any:
        """The labelled ones of further rows, as (X, y). What is no such pair is refused later."""
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            return pair
        X, y = pair
        return only(X, y, labelled_rows(X, y, part, self.marks_gaps))

    def test_rows(self, X: Any, y: Any, test_weight: Any) -> tuple[Any, Any, Any]:
        """The labelled test rows, and `test_weight` for them."""
        is_labelled = labelled_rows(X, y, "test", self.marks_gaps)
        labelled = only(X, y, is_labelled)
        test_weight = read_test_weight(test_weight, X, inputs.read_labels(*labelled, "test"), self.y)
        return *labelled, test_weight[is_labelled] if is_by_row(test_weight) else test_weight

    def contents(self, given: Any, *test: Any) -> list[pd.DataFrame] | None:
        """A table for the labelled training rows, and one for the labelled rows of `test`, which is X and y."""
        if given is None:
            return None
        if not test:
            return [read_contents(given, self.all_labels.index, "the table")[self.is_labelled]]
        if not isinstance(given, tuple | list) or len(given) != 2:
            raise InputError("contents must be a pair: those of the training rows, and those of the test rows.")
        X, y = test
        is_labelled = ~is_gap(inputs.label_cells(X, y, "test"), self.marks_gaps)
        return [
            read_contents(given[0], self.all_labels.index, "the training rows")[self.is_labelled],
            read_contents(given[1], inputs.row_index(X, y), "the test rows")[is_labelled],
        ]

    def entries(self, value: Any) -> Any:
        """Whatever has an entry for each training row keeps those of the labelled ones."""
        if self.is_labelled.all():
            return value
        return inputs.take_entries(value, len(self.is_labelled), np.flatnonzero(self.is_labelled))

    def splits(self, cv: Any) -> Any:
        """A list of splits names rows by their positions among all."""
        if self.is_labelled.all() or not pd.api.types.is_list_like(cv):
            return cv
        places = np.where(self.is_labelled, self.is_labelled.cumsum() - 1, -1)
        return [tuple(places[part][places[part] >= 0] for part in split) for split in cv]

    def settings(self, given: Settings) -> Settings:
        by_row = {name: self.entries(getattr(given, name)) for name in ("prior", "sample_weight", "groups")}
        pairs = {name: self.other_rows(getattr(given, name), name) for name in ("trusted", "holdout")}
        if isinstance(given.fit_params, dict):
            by_row["fit_params"] = {name: self.entries(value) for name, value in given.fit_params.items()}
        return replace(given, **by_row, **pairs)

    def with_unlabelled(self, labels: pd.Series) -> pd.Series:
        if self.is_labelled.all():
            return labels
        whole = self.all_labels.astype(object) if labels.dtype == object else self.all_labels.copy()
        whole.iloc[np.flatnonzero(self.is_labelled)] = labels.to_numpy()
        return whole
