"""The result of `explain`, and the ways to look at it."""

from collections.abc import Hashable
from os import PathLike
from pathlib import Path
from typing import Any

from psi_exact.analysis.analysis import Analysis
from psi_exact.base.errors import InputError, require_whole
from psi_exact.base.saving import atomic
from psi_exact.report import wording
from psi_exact.report.contents import as_table
from psi_exact.report.findings import Findings, require_own_names

ROWS_IN_NOTEBOOK = 10


class Result(Analysis):
    """What `explain` returns: an `Analysis`, which can also be shown as a page, a plot or in a notebook."""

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
        index = self.prior.index
        require_own_names(index, "training")
        findings = Findings([self], top) if checked is None else Findings([self], top, checked)
        headline = (
            f"{wording.counted(len(self.errors), 'error')} of a model trained on {wording.counted(len(index), 'row')}."
        )
        train, test = as_table(self.training_data, index), as_table(self.error_data, self.errors.index)
        labels = self.prior.idxmax(axis=1)  # right for the verified rows, which the ranking leaves out
        labels.iloc[index.get_indexer(self.ranking.index)] = self.ranking["label"].to_numpy()
        findings.add_repairs(findings.cases(errors))
        page = render(findings, errors, train, labels, test, [headline], {})
        if path is not None:
            with atomic(Path(path)) as partial:
                partial.write_text(page, encoding="utf-8")
        return page

    def plot(self, test_row: Hashable | None = None, *, top: int = 10, errors: int = 4) -> Any:
        """A matplotlib Figure of the labels with the most blame for `test_row`, or for the clearest `errors`."""
        from psi_exact.report.plot import plot_cases

        require_whole("errors", errors, 1)
        findings = Findings([self], top)
        if test_row is None:
            return plot_cases(findings.cases(errors))
        if test_row not in self.errors.index:
            raise InputError(f"Test row {test_row!r} is not among the errors.")
        return plot_cases([findings.case(self.errors.index.get_loc(test_row))])

    def _repr_html_(self) -> str:
        tables = {"errors": self.errors, "top(3)": self.top(3).loc[:, :"p_fixed"]}
        parts = [
            f"<p><b>{name}</b>: {wording.counted(len(table), 'row')}</p>"
            + table.head(ROWS_IN_NOTEBOOK).to_html(float_format=wording.figure, border=0)
            for name, table in tables.items()
        ]
        # The classes keep MathJax from typesetting text between dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
