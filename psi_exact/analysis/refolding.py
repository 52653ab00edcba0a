"""One split of the rows, from one round of a review to the next."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from psi_exact.analysis.fold import Fold, TestRows, chosen_rows, estimate_of, verified_classes
from psi_exact.analysis.groups import Grouping
from psi_exact.analysis.settings import Settings
from psi_exact.analysis.weighting import is_by_row
from psi_exact.base.answers import DROP, Findings, of_test_rows, of_training_rows, with_answers
from psi_exact.learners import inputs
from psi_exact.learners.training import Training

T = TypeVar("T")


class _Latest(Generic[T]):
    """What was made last. It is made again only for another key."""

    def __init__(self) -> None:
        self._made: tuple[Any, T] | None = None

    def get(self, key: Any, make: Callable[[], T]) -> T:
        if self._made is None or self._made[0] != key:
            self._made = key, make()
        return self._made[1]


class Refolding:
    """A verified training label changes only a fold's cheap part. A dropped row or a test label may change the rest."""

    def __init__(self, model: Any, X: Any, y: Any, X_test: Any, y_test: Any, settings: Settings) -> None:
        self.whole = Training(model, X, y, settings.sample_weight, settings.random_state, settings.fit_params, X_test)
        labels = inputs.read_labels(X_test, y_test, "test")
        self.X_test = inputs.private_copy(X_test)
        self.test_labels = pd.Series(labels, inputs.row_index(X_test, y_test), copy=True)
        self.grouping = Grouping.read(settings.groups, X, self.whole.index)
        self._settings, self._is_chosen = settings, chosen_rows(settings.rows, self.test_labels.index)
        self._training: _Latest[Training] = _Latest()
        self._estimate: _Latest[Any] = _Latest()

    def folds(self, findings: Findings, rows: Any, *, keeps_all: bool = False) -> list[Fold]:
        """Just one. `rows` keeps only some of the chosen test rows."""
        of_train, whole, settings = of_training_rows(findings), self.whole, self._settings
        dropped = [row for row, answer in of_train.items() if answer is DROP]
        kept = np.flatnonzero(~whole.index.isin(dropped))
        given = self._training.get(set(dropped), lambda: whole.of_rows(kept))
        test, tested = self._test_rows(of_test_rows(findings), rows)
        if is_by_row(settings.test_weight):
            settings = replace(settings, test_weight=settings.test_weight[tested])
        grouping = self.grouping
        if dropped:
            settings = replace(settings, prior=inputs.take_entries(settings.prior, len(whole.index), kept))
            grouping = grouping and Grouping.read(grouping.of_rows(kept), None, given.index)
        evidence = set(dropped), test.index.tolist(), settings.trust_test is not False and test.expected.tolist()
        estimate = self._estimate.get(evidence, lambda: estimate_of(given, test, settings))
        return [Fold(settings, given, test, verified_classes(of_train, given), estimate, grouping, whole)]

    def _test_rows(self, findings: Findings, rows: Any) -> tuple[TestRows, Any]:
        """With their positions. With one table, a dropped row is not tested either."""
        X, given = self.X_test, self.test_labels
        is_chosen, answered = (
            self._is_chosen & chosen_rows(rows, given.index),
            with_answers(given.astype(object), findings),
        )
        kept = np.flatnonzero([label is not DROP for label in answered])
        if len(kept) < len(given):
            X, given, answered = inputs.take_rows(X, kept), given.iloc[kept], answered.iloc[kept]
        test = TestRows.of(X, answered, self.whole.classes, is_chosen[kept])
        as_given = pd.Index(self.whole.classes).get_indexer(given[test.is_known])
        return replace(test, given=as_given, is_verified=test.index.isin(list(findings))), kept
