"""Rows with no label: a missing value, or the -1 of a semi-supervised model. Nobody doubts them or suggests them."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, some
from psi_exact.base.notes import note
from psi_exact.learners import inputs
from psi_exact.learners.estimators import libraries, models, seeds
from psi_exact.learners.estimators.adapters import NO_LABEL, UnlabelledRows, WithUnlabelled


def training_rows(model: Any, X: Any, y: Any) -> tuple[Any, Array, bool]:
    """The model for the labelled rows, whether each row is one, and whether -1 means no label."""
    cells = inputs.label_cells(X, y, "train")
    is_missing, is_marked = pd.isna(cells), _is_marked(cells)
    marks_gaps, learns_from_them = False, False
    if is_marked.any() and len(pd.unique(cells[~is_missing])) > 2:
        known = np.flatnonzero(~is_missing)
        learns_from_them = _is_semi_supervised(model, inputs.take_rows(X, known), cells[known], is_marked[known])
        marks_gaps = learns_from_them or _lacks_the_mark(model)
    is_labelled = labelled_rows(X, y, "train", marks_gaps, is_used=learns_from_them)
    if learns_from_them:
        rows = UnlabelledRows(inputs.private_copy(inputs.take_rows(X, np.flatnonzero(~is_labelled))), is_labelled)
        wrapped = WithUnlabelled(model, rows)
        model = wrapped.as_fitted(np.array(cells[is_labelled].tolist())) if models.is_fitted(model) else wrapped
    return model, is_labelled, marks_gaps


def labelled_rows(X: Any, y: Any, part: str, marks_gaps: bool = False, is_used: bool = False) -> Array:
    gaps = is_gap(inputs.label_cells(X, y, part), marks_gaps)
    if gaps.any():
        if gaps.all():
            raise InputError(f"y_{part} has no label in any row.")
        fate = "The model learns from them, but they are not scored." if is_used else "They are left out."
        note(f"The {part} rows {some(inputs.row_index(X, y)[gaps].tolist())} have no label. {fate}")
    return ~gaps


def is_gap(cells: Array, marks_gaps: bool) -> Array:
    return np.asarray(pd.isna(cells) | (_is_marked(cells) & marks_gaps))


def only(X: Any, y: Any, is_labelled: Array) -> tuple[Any, Any]:
    """The labelled rows, under the names or positions that they had."""
    if is_labelled.all():
        return X, y
    rows = np.flatnonzero(is_labelled)
    labels = pd.Series(inputs.label_cells(X, y, "train")[rows].tolist(), inputs.row_index(X, y)[rows])
    return inputs.take_rows(X, rows), labels


def _is_marked(cells: Array) -> Array:
    return np.asarray(pd.Series(cells).isin([NO_LABEL, str(NO_LABEL)]))


def _lacks_the_mark(model: Any) -> bool:
    """A booster numbers its classes, whatever they were."""
    classes = None if libraries.uses_any(model) else getattr(model, "classes_", None)
    return classes is not None and not _is_marked(np.asarray(classes)).any()


def _is_semi_supervised(model: Any, X: Any, cells: Array, is_marked: Array) -> bool:
    """To most models -1 is a class like any other. Only a fit tells."""
    if cells.dtype.kind in "UO":
        cells = np.where(is_marked, np.array(NO_LABEL, dtype=object), cells.astype(object))
    with suppress(Exception), warnings.catch_warnings(action="ignore"), seeds.GlobalGenerators(0).seeded():
        if not libraries.uses_any(models.last_step(model)) or hasattr(models.last_step(model), "estimator"):
            fresh = seeds.seeded_clone(model, 0)
            libraries.quieten(fresh)
            return not _is_marked(np.asarray(fresh.fit(inputs.private_copy(X), cells).classes_)).any()
    return False
