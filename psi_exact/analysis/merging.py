"""The results of all folds, as one."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import astuple
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from psi_exact.analysis.analysis import Analysis
from psi_exact.analysis.explanation import Explanation, joined
from psi_exact.analysis.groups import Grouping, no_groups
from psi_exact.analysis.repair import Repairs
from psi_exact.analysis.spot_checks import with_spot_checks
from psi_exact.learners.inputs import take_rows
from psi_exact.networks.network import Network
from psi_exact.noise.counting import WrongLabels

MERGES = {"label": "first", "suggested": "first", "prior": "mean", "priority": "mean"}


class CrossAnalysis(Explanation):
    """The errors of each of the `folds` in turn. A row of the table is an error in at most one of them."""

    def __init__(
        self, folds: Sequence[Analysis], X: Any, labels: pd.Series, verified: pd.Index, grouping: Grouping | None
    ) -> None:
        self.folds, self._grouping = tuple(folds), grouping
        self.is_partial = folds[0].is_partial
        self._fold_of_error = [fold for fold in folds for _ in fold.error_index]
        errors, refusals = joined([fold.errors for fold in folds]), [one for fold in folds for one in fold.refusals]
        errors.loc[errors.index.isin(verified), ["test_label_doubt", "test_label_suspect"]] = 0.0, False
        super().__init__(errors, refusals, labels, X, folds[0].random_state)

    def _fold(self, test_row: Hashable) -> Analysis:
        return self._fold_of_error[self._position(test_row)]

    @property
    def error_data(self) -> Any:
        return take_rows(self.training_data, self.scored_labels.index.get_indexer(self.error_index))

    def top(self, n: int = 10) -> pd.DataFrame:
        return joined([fold.top(n) for fold in self.folds]).reset_index(drop=True)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """Over folds, numbers of test rows add up, the rest is averaged, and a row's best fold suggests its label."""
        rows = _by_priority(pd.concat([fold.ranking for fold in self.folds]).drop(columns="random"))
        by_position = rows.groupby(self.scored_labels.index.get_indexer(rows.index), sort=False)
        merged = by_position.agg(dict.fromkeys(rows.columns, "sum") | MERGES)
        if self.is_partial:
            merged["breaks"] = np.nan
        positions = _by_priority(merged).index.to_numpy()
        ranking = merged.loc[positions].set_axis(self.scored_labels.index[positions])
        return with_spot_checks(ranking, positions, len(self.scored_labels), self.folds[0].spot_check_seed)

    @cached_property
    def wrong_labels(self) -> WrongLabels:
        """The folds' shares of wrong labels are averaged."""
        n_open, n_seen = len(self.scored_labels) - len(self.verified), sum(fold.n_unverified for fold in self.folds)
        expected, low, high = np.sum([astuple(fold.wrong_labels) for fold in self.folds], 0) * n_open / max(n_seen, 1)
        return WrongLabels(float(expected), math.floor(low), math.ceil(high))

    @cached_property
    def groups(self) -> pd.DataFrame:
        return self._grouping.merged([fold.groups for fold in self.folds]) if self._grouping else no_groups()

    @cached_property
    def group_ps(self) -> pd.DataFrame:
        """A group that has no training row in an error's fold scores 0."""
        names = self._grouping.names if self._grouping else no_groups().index
        return joined([fold.group_ps.reindex(names, fill_value=0.0).T for fold in self.folds]).T

    def network(self, test_row: Hashable) -> Network:
        """Its rows are those of the fold's training rows: see `labels` of that one of `folds`."""
        return self._fold(test_row).network(test_row)

    def repair(self, test_row: Hashable) -> Repairs:
        return self._fold(test_row).repair(test_row)

    def check(self, worlds: int = 200, rows: Iterable[Hashable] | None = None) -> pd.DataFrame:
        checks = [self._fold(row).check(worlds, [row]) for row in (self.error_index if rows is None else rows)]
        return joined(checks or [self.folds[0].check(worlds, [])])


def _by_priority(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sort_values("priority", ascending=False, kind="stable")
