"""What the corrections did to the model, by real fits on the labels as given and as corrected."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from psi_exact.analysis.fold import Fold
from psi_exact.analysis.reviewing.whole_table import WholeTable
from psi_exact.analysis.settings import Settings
from psi_exact.analysis.weighting import is_by_row, weights_of
from psi_exact.base.answers import DROP
from psi_exact.base.arrays import Array
from psi_exact.base.digests import digest
from psi_exact.base.errors import InputError, Option
from psi_exact.learners import inputs
from psi_exact.learners.queries import predictions
from psi_exact.learners.training import Training

NORMAL_95 = 1.959963984540054  # standard deviations on each side of a 95% interval


@dataclass(frozen=True, eq=False, repr=False)
class Change:
    """Of `rows` rows, the model got `right_before` right. It now gets `fixed` right too, and `broken` wrong.

    `recall` has each class's `before` and `after`. The weighted accuracies are None unless `test_weight` weighs them.
    """

    rows: int
    right_before: int
    fixed: pd.Index
    broken: pd.Index
    recall: pd.DataFrame
    weighted_before: float | None
    weighted_after: float | None

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(self._parts())})"

    def _parts(self) -> list[str]:
        accuracy = f"accuracy {self.accuracy_before:.3f} to {self.accuracy_after:.3f}"
        return [f"{self.rows:,} rows", f"{len(self.fixed):,} fixed", f"{len(self.broken):,} broken", accuracy]

    @property
    def right_after(self) -> int:
        return self.right_before + len(self.fixed) - len(self.broken)

    @property
    def accuracy_before(self) -> float:
        return self.right_before / self.rows if self.rows else math.nan

    @property
    def accuracy_after(self) -> float:
        return self.right_after / self.rows if self.rows else math.nan


@dataclass(frozen=True, eq=False, repr=False)
class Gain(Change):
    """The change on rows that did not steer the review. `low` and `high` are a 95% interval for `gain` on new rows."""

    low: float
    high: float

    def _parts(self) -> list[str]:
        return [*super()._parts(), f"gain {self.gain:+.3f} ({self.low:+.3f} to {self.high:+.3f})"]

    @property
    def gain(self) -> float:
        return (len(self.fixed) - len(self.broken)) / self.rows


@dataclass(frozen=True, eq=False, repr=False)
class Outcome(Change):
    """The change on the test rows, after `checked` labels were verified: `corrected`, `dropped` or kept.

    Both fits are held to the corrected test labels, of which `test_checked` were verified and `test_corrected` changed.
    The test rows chose the labels to check, so they overstate the gain. `holdout` measures it, if there is one.
    """

    checked: int
    corrected: int
    dropped: int
    test_checked: int
    test_corrected: int
    holdout: Gain | None

    def _parts(self) -> list[str]:
        return [
            f"{self.corrected:,} of {self.checked:,} labels corrected",
            *[f"{self.dropped:,} rows dropped"] * bool(self.dropped),
            *super()._parts(),
            f"holdout={self.holdout}",
        ]


@dataclass(frozen=True, eq=False)
class Holdout:
    X: Any
    labels: Array
    index: pd.Index
    weights: Array | None

    @classmethod
    def read(cls, settings: Settings, training: Training, steering: list[Any]) -> "Holdout | None":
        """`steering` has the tables that inform the review. The rows are tried on the model before the long work."""
        if (holdout := settings.holdout) is None:
            return None
        steering = [*steering, settings.trusted[0]] if settings.trusted else steering
        if not isinstance(holdout, tuple | list) or len(holdout) != 2:
            raise InputError(Option("holdout"), " must be a pair (X, y).")
        X, y = holdout
        labels = inputs.read_labels(X, y, "holdout")
        if not set(labels.tolist()) & set(training.classes.tolist()):
            if not len(labels):
                raise InputError(Option("holdout"), " has no rows.")
            raise inputs.unknown_classes(list(dict.fromkeys(labels.tolist())), training.classes, "y_holdout")
        if any(inputs.count_rows(other) == len(labels) and digest(other) == digest(X) for other in steering):
            raise InputError(
                Option("holdout"),
                " has the same rows as the training, test or trusted rows, which steer the review. It needs others.",
            )
        predictions(training, X, "held-out")
        is_by_class = settings.test_weight is not None and not is_by_row(settings.test_weight)
        weights = weights_of(settings.test_weight, labels) if is_by_class else None
        return cls(inputs.private_copy(X), labels, inputs.row_index(X, y), weights)

    def gain(self, before: Training, after: Training) -> Gain:
        labels = self.labels.astype(object)
        was_right, is_right = (
            fit.classes[predictions(fit, self.X)].astype(object) == labels for fit in (before, after)
        )
        fixed, broken = self.index[is_right & ~was_right], self.index[was_right & ~is_right]
        low, high = (0.0, 0.0) if _are_alike(before, after) else paired_interval(len(fixed), len(broken), len(labels))
        shares = _shares(labels, was_right, is_right, self.weights)
        return Gain(len(labels), int(was_right.sum()), fixed, broken, *shares, low, high)


def paired_interval(n_fixed: int, n_broken: int, n_rows: int) -> tuple[float, float]:
    """Bonett and Price's interval for a difference of paired shares: Wald's, with one more row fixed and one broken."""
    fixed, broken = (n_fixed + 1) / (n_rows + 2), (n_broken + 1) / (n_rows + 2)
    reach = NORMAL_95 * math.sqrt((fixed + broken - (fixed - broken) ** 2) / (n_rows + 2))
    return max(fixed - broken - reach, -1.0), min(fixed - broken + reach, 1.0)


def fit_before(fold: Fold) -> Training:
    """The fit that the same call explains when no label is verified."""
    given = fold.whole or fold.given
    return given if fold.settings.for_encoder().exact_for == "refit" else given.as_drawn()


def outcome(table: WholeTable, verified: pd.DataFrame, of_test: pd.DataFrame, holdout: Gain | None) -> Outcome:
    """Compare the fits before and after. Both are held to the same test labels, the corrected ones."""
    marks, fixed, broken = [], [], []
    for fold in table.folds:
        tests, before = fold.tests, fit_before(fold)
        is_unchanged = _are_alike(before, tests.training) or not len(tests)
        was_right = (tests.predicted if is_unchanged else predictions(before, tests.X)) == tests.expected
        is_right = tests.predicted == tests.expected
        marks.append(np.pad([was_right, is_right], ((0, 0), (0, len(fold.test.unknown)))))
        fixed.append(fold.test.index[is_right & ~was_right])
        broken.append(fold.test.index[was_right & ~is_right])
    (was_right, is_right), labels = np.hstack(marks), np.concatenate([fold.test_labels for fold in table.folds])
    weights = None if table.folds[0].settings.test_weight is None else np.concatenate(table.test_weights)
    flipped = fixed[0].append(fixed[1:]), broken[0].append(broken[1:])
    n_dropped = sum(answer is DROP for answer in verified["verified_label"])
    counts = len(verified), _n_changed(verified) - n_dropped, n_dropped, len(of_test), _n_changed(of_test)
    shares = _shares(labels, was_right, is_right, weights)
    return Outcome(len(labels), int(was_right.sum()), *flipped, *shares, *counts, holdout)


def _n_changed(verified: pd.DataFrame) -> int:
    return int((verified["label"].astype(object) != verified["verified_label"].astype(object)).sum())


def _shares(
    labels: Array, was_right: Array, is_right: Array, weights: Array | None
) -> tuple[pd.DataFrame, float | None, float | None]:
    """Each class's recall, and the weighted accuracy before and after."""
    recall = pd.DataFrame({"before": was_right, "after": is_right}).groupby(labels).mean().rename_axis("class")
    if weights is None or not len(weights):
        return recall, None, None
    return recall, float(np.average(was_right, weights=weights)), float(np.average(is_right, weights=weights))


def _are_alike(before: Training, after: Training) -> bool:
    return np.array_equal(before.observed, after.observed)
