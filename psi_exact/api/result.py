"""The results of `explain` and `cross_explain`, and the ways to look at them."""

from abc import abstractmethod
from collections.abc import Callable, Hashable
from os import PathLike
from pathlib import Path
from typing import Any, Self

from psi_exact.analysis.analysis import Analysis, analyse
from psi_exact.analysis.explanation import Explanation
from psi_exact.analysis.merging import CrossAnalysis
from psi_exact.analysis.rounds import CrossRound, SingleRound
from psi_exact.base.errors import InputError, require_whole
from psi_exact.base.saving import atomic
from psi_exact.learners.inputs import require_own_names
from psi_exact.report import wording
from psi_exact.report.contents import as_table
from psi_exact.report.findings import Findings

ROWS_IN_NOTEBOOK = 10
Progress = Callable[[int, int], object] | None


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
        errors : errors to show, the clearest first. Each costs two refits for its repairs. The ranking covers all.
        checked : what `check()` returned, to show each gray box's agreement with refits.
        """
        from psi_exact.report.page import render

        require_whole("errors", errors, 1)
        index = self.labels.index
        require_own_names(index, "training")
        findings = Findings(self, top) if checked is None else Findings(self, top, checked)
        n_errors, n_rows = wording.counted(len(self.errors), "error"), wording.counted(len(index), "row")
        headline = f"{n_errors} of a model {self._fitting} on {n_rows}."
        train, test = as_table(self.training_data, index), as_table(self.error_data, self.error_index)
        findings.add_repairs(findings.clearest(errors))
        page = render(findings, errors, train, self.labels, test, [headline], {})
        if path is not None:
            with atomic(Path(path)) as partial:
                partial.write_text(page, encoding="utf-8")
        return page

    def plot(self, test_row: Hashable | None = None, *, top: int = 10, errors: int = 4) -> Any:
        """A matplotlib Figure of the labels with the most blame for `test_row`, or for the clearest `errors`."""
        from psi_exact.report.plot import plot_blame

        require_whole("errors", errors, 1)
        findings = Findings(self, top)
        if test_row is None:
            return plot_blame(findings.clearest(errors))
        if test_row not in self.errors.index:
            raise InputError(f"Test row {test_row!r} is not among the errors.")
        return plot_blame([findings.shown_error(self.errors.index.get_loc(test_row))])

    def _repr_html_(self) -> str:
        tables = {"errors": self.errors, "top(3)": self.top(3).loc[:, :"p_fixed"]}
        if len(self.skipped):
            tables["skipped"] = self.skipped
        parts = [
            f"<p><b>{name}</b>: {wording.counted(len(table), 'row')}</p>"
            + table.head(ROWS_IN_NOTEBOOK).to_html(float_format=wording.figure, border=0)
            for name, table in tables.items()
        ]
        # The classes keep MathJax from typesetting text between dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


class Updatable(Displayed):
    """An explanation that can take further findings."""

    @classmethod
    @abstractmethod
    def of(cls, current: Any, progress: Progress) -> Self:
        """The scores of a round of the review."""

    def update(self, verified: Any, *, rows: Any = None, progress: Progress = None) -> Self:
        """A new result, as from the same call with these findings added to the earlier ones.

        Parameters
        ----------
        verified : a dict or Series from training rows to their true labels. None withdraws an earlier finding.
        rows : the test rows to explain this time, which is quicker than all. By default, those of the first call.
        progress : called with the number of errors scored so far, and the number of errors.
        """
        return self.of(self._own_round.following(verified, rows), progress)


class Result(Analysis, Updatable):
    """What `explain` returns."""

    @classmethod
    def of(cls, current: SingleRound, progress: Progress) -> Self:
        (result,) = analyse(current.studies, cls, progress)
        result._round = current
        return result


class CrossResult(CrossAnalysis, Updatable):
    """What `cross_explain` returns. `folds` has a `Result` for each fold."""

    _fitting = "cross-validated"

    @classmethod
    def of(cls, current: CrossRound, progress: Progress) -> Self:
        result = cls(analyse(current.studies, Result, progress), current.folds.X, current.labels)
        result._round = current
        return result
