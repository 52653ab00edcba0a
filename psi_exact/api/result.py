"""The results of `explain` and `cross_explain`, and the ways to look at them."""

from abc import abstractmethod
from collections.abc import Hashable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd

from psi_exact.analysis.analysis import Analysis
from psi_exact.analysis.explanation import Explanation
from psi_exact.analysis.merging import CrossAnalysis
from psi_exact.analysis.repair import Repairs
from psi_exact.analysis.rounds import CrossRound, Round, SingleRound
from psi_exact.analysis.scoring import Scored, score_all
from psi_exact.base.errors import InputError, require_whole
from psi_exact.base.saving import atomic
from psi_exact.learners.inputs import take_rows
from psi_exact.report import notebook, wording
from psi_exact.report.contents import as_table
from psi_exact.report.findings import Findings
from psi_exact.report.sources import Sources

LABELS_IN_NOTEBOOK = 3


class Displayed(Explanation):
    """An explanation that can be shown as a page, a plot or in a notebook."""

    _fitting = "trained"

    def to_html(
        self, path: str | PathLike[str] | None = None, *, top: int = 5, errors: int = 20, checked: Any = None
    ) -> str:
        """The report, as one page that works offline. It is also written to `path`, if that is given.

        Parameters
        ----------
        top : labels to list for each error.
        errors : errors that get repairs, which take refits: the clearest. All errors are listed.
        checked : what `check()` returned, to show each gray box's agreement with refits.
        """
        from psi_exact.report.page import render

        require_whole("errors", errors, 1)
        findings = Findings(self, self._sources, top, pd.DataFrame() if checked is None else checked)
        findings.add_repairs(findings.clearest(errors))
        page = render(findings, errors, [self._headline])
        if path is not None:
            with atomic(Path(path)) as partial:
                partial.write_text(page, encoding="utf-8")
        return page

    def plot(self, test_row: Hashable | None = None, *, top: int = 10, errors: int = 4) -> Any:
        """A matplotlib Figure of the labels that most likely cause `test_row`, or the clearest `errors`."""
        from psi_exact.report.plot import plot_causes

        require_whole("errors", errors, 1)
        findings = Findings(self, self._sources, top)
        if test_row is None:
            return plot_causes(findings.clearest(errors))
        if test_row not in self.errors.index:
            raise InputError(f"Test row {test_row!r} is not among the errors.")
        return plot_causes([findings.shown_error(self.errors.index.get_loc(test_row))])

    def why(self, test_row: Hashable, train_row: Hashable) -> pd.DataFrame:
        """The words and columns that tie a training row to an error, the strongest first.

        Each has its `column`, its `kind`, the training row's `value` or word, and the `share` of rows that have it too.
        """
        expected = self._errors["expected"].iloc[self._position(test_row)]
        if train_row not in self._sources.labels.index:
            raise InputError(f"The training rows' index does not have {train_row!r}.")
        label = self.scored_labels.iloc[self._sources.train.position(train_row)]
        ties = self._sources.why(test_row, train_row, label == expected)
        return pd.DataFrame([tie.stated for tie in ties], columns=["column", "kind", "value", "share"])

    @cached_property
    def _sources(self) -> Sources:
        return Sources.of(self, isinstance(self, CrossAnalysis))

    @property
    def _headline(self) -> str:
        n_errors, n_rows = wording.counted(len(self.errors), "error"), wording.counted(len(self.scored_labels), "row")
        return f"{n_errors} of a model {self._fitting} on {n_rows}."

    def _repr_html_(self) -> str:
        if self.scored_labels.index.has_duplicates or self.error_index.has_duplicates:  # then no name leads to a row
            return notebook.tables_html({"errors": self.errors, "top(3)": self.top(3).loc[:, :"p_fixed"]})
        return notebook.result_html(Findings(self, self._sources, LABELS_IN_NOTEBOOK), self._headline)


class Updatable(Displayed):
    """An explanation that can take further findings."""

    @classmethod
    def of(cls, current: Round) -> Self:
        """The scores of a round of the review."""

        def assembled(scored: list[Scored]) -> Any:
            result = cls._assembled(scored, current)
            result._round = current
            return result

        result: Self = score_all(current.studies, current.settings, assembled)
        return result

    @classmethod
    @abstractmethod
    def _assembled(cls, scored: list[Scored], current: Any) -> Self: ...

    def update(self, verified: Any, *, rows: Any = None) -> Self:
        """A new result, as from the same call with these findings added to the earlier ones.

        Parameters
        ----------
        verified : a dict or Series from training rows to their true labels. None withdraws an earlier finding.
        rows : explain only these of the first call's test rows this time, which is quicker.
        """
        return self.of(self.round.following(verified, rows))


class Result(Analysis, Updatable):
    """What `explain` returns."""

    @classmethod
    def _assembled(cls, scored: list[Scored], current: SingleRound) -> Self:
        return cls(*scored)

    def repair(self, test_row: Hashable) -> Repairs:
        return notebook.displayed(super().repair(test_row), self._contents_of)

    def _contents_of(self, rows: pd.Index) -> pd.DataFrame:
        """Where the index repeats a name, its rows cannot be told apart, and none is shown."""
        if self.scored_labels.index.has_duplicates:
            return pd.DataFrame(index=rows)
        return as_table(take_rows(self.training_data, self.scored_labels.index.get_indexer(rows)), rows)


class CrossResult(CrossAnalysis, Updatable):
    """What `cross_explain` returns. `folds` has a `Result` for each fold."""

    _fitting = "cross-validated"

    @classmethod
    def _assembled(cls, scored: list[Scored], current: CrossRound) -> Self:
        folds = current.folds
        return cls(list(map(Result, scored)), folds.X, current.labels, current.verified.index, folds.grouping)
