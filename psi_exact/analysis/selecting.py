"""A fold whose rows may be left out or go back to an old version, where in others they take another class."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from psi_exact.analysis.fold import Fold, TestRows, chosen_rows
from psi_exact.analysis.refitting.trials import Trials
from psi_exact.analysis.settings import Settings
from psi_exact.base.arrays import Array, log
from psi_exact.base.parallel import on_one_thread
from psi_exact.encoders.differences.encoder import DifferenceEncoder
from psi_exact.learners import inputs
from psi_exact.learners.queries import Queries
from psi_exact.learners.undoing import Selections
from psi_exact.learners.unlabelled import labelled_rows, only
from psi_exact.networks.scores import best_first

COLUMNS = ["expected", "predicted", "p_fixed", "exact_for", "engine", "fidelity"]
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class SelectingFold(Fold):
    undoing: Selections = field(kw_only=True)

    @classmethod
    def of(cls, undoing: Selections, X: Any, y: Any, settings: Settings) -> Self:
        training = undoing.training
        X, y = inputs.as_test_rows(X, y, training.X)
        X, y = only(X, y, labelled_rows(X, y, "test"))
        labels = pd.Series(inputs.read_labels(X, y, "test"), inputs.row_index(X, y))
        test = TestRows.of(inputs.private_copy(X), labels, training.classes, chosen_rows(settings.rows, labels.index))
        if test.skipped and not len(test.expected):
            raise test.skipped[0].refusal
        return cls(settings, training, test, np.full(len(training.observed), -1), undoing=undoing)

    @cached_property
    def tests(self) -> Queries:
        return Queries(
            self.given, self.test.X, self.test.expected, self.undoing.predictions(self.undoing.new, self.test.X)
        )

    @cached_property
    def doubts(self) -> Array:
        """The chance that each difference is undone."""
        return np.full(len(self.undoing.observed), 0.5)

    @cached_property
    def trials(self) -> Trials:
        return Trials(self.undoing, self.tests, self.tests.predicted == self.tests.expected)

    @cached_property
    def encoder(self) -> DifferenceEncoder:
        return DifferenceEncoder(
            self.undoing, self.tests.take(self.error_rows), self.settings.for_encoder(), self.doubts
        )

    def in_batches(self, work: Callable[[Fold, Sequence[int]], T], errors: Sequence[int]) -> Iterator[T]:
        """In this process, since any error may ask for more of the refits that all share. Those are spread."""
        for error in errors:
            with on_one_thread():
                found = work(self, [error])
            yield found


def highest_first(rows: pd.DataFrame, name: str, scores: Array) -> pd.DataFrame:
    order = best_first(log(np.maximum(scores, np.finfo(float).smallest_subnormal)), len(scores))
    return rows.assign(**{name: scores}).iloc[order]
