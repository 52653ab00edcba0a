"""The results of `explain` and `cross_explain`, and the ways to look at them."""

from collections.abc import Hashable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from psi_exact.analysis.explanation import Explanation
from psi_exact.analysis.refitting.repair import Repairs
from psi_exact.base.errors import InputError, require_whole
from psi_exact.base.figures import counted
from psi_exact.base.saving import atomic
from psi_exact.learners.contents import as_table
from psi_exact.learners.inputs import take_rows
from psi_exact.report import notebook
from psi_exact.report.findings import Findings
from psi_exact.report.sources import Sources

LABELS_IN_NOTEBOOK = 3
HIGHEST_PORT = 65_535


class Result(Explanation):
    """What `explain` and `cross_explain` return. It adds the ways to show an explanation, and to save it."""

    def to_html(
        self, path: str | PathLike[str] | None = None, *, top: int = 5, errors: int = 20, checked: Any = None
    ) -> str:
        """The report, as one page that works offline. It is also written to `path`, if that is given.

        Parameters
        ----------
        top : labels to list for each error.
        errors : errors whose set of labels is named, which takes a refit: the clearest. All errors are listed.
        checked : what `check()` returned, to show each gray box's agreement with refits.
        """
        from psi_exact.report.page import render

        require_whole("errors", errors, 1)
        findings = Findings(self, self._sources, top, pd.DataFrame() if checked is None else checked)
        findings.add_causes(findings.clearest(errors))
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
        return Sources.of(self)

    def review(
        self, answers: str | PathLike[str] | None = None, *, port: int = 0, open_browser: bool = True
    ) -> "Result":
        """Check rows in the browser, and get the updated result once you press Finish, or interrupt the call.

        Parameters
        ----------
        answers : the CSV file in which each answer is saved at once, and from which a later call resumes. By default
            it is in the working directory, and named after the training rows.
        port : on 127.0.0.1; any free one by default.
        """
        from psi_exact.live.sitting import reviewed  # the server is slow to load

        require_whole("port", port, 0, HIGHEST_PORT)
        if answers is not None and Path(answers).suffix.lower() != ".csv":
            raise InputError(f"The name of the file of answers must end in .csv, and is {str(answers)!r}.")
        self._asking("a review", lambda explainer: explainer)
        path = None if answers is None else Path(answers)
        return reviewed(self, path, port, open_browser, lambda result: [result._headline])

    @property
    def _headline(self) -> str:
        n_errors, n_rows = counted(len(self.errors), "error"), counted(len(self.scored_labels), "row")
        return f"{n_errors} of a model {'cross-validated' if self.is_one_table else 'trained'} on {n_rows}."

    def _repr_html_(self) -> str:
        if self.scored_labels.index.has_duplicates or self.error_index.has_duplicates:  # then no name leads to a row
            return notebook.tables_html({"errors": self.errors, "top(3)": self.top(3).loc[:, :"p_fixed"]})
        return notebook.result_html(Findings(self, self._sources, LABELS_IN_NOTEBOOK), self._headline)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the tables, and the rows that the page shows, to a file for `load_result`. It holds no model."""
        from psi_exact.api.saving import save  # pyarrow's writer is slow to load

        save(self, Path(path))

    def repair(self, test_row: Hashable) -> Repairs:
        return notebook.displayed(super().repair(test_row), self._contents_of)

    def _contents_of(self, rows: pd.Index) -> pd.DataFrame:
        """Where the index repeats a name, its rows cannot be told apart, and none is shown."""
        if self._row_index.has_duplicates:
            return pd.DataFrame(index=rows)
        return as_table(take_rows(self.training_data, self._row_index.get_indexer(rows)), rows)


def load_result(path: str | PathLike[str]) -> Result:
    """A result from `result.save`. Opening it runs no code.

    It has the tables, the page and the plot. It has no model, so it cannot `update`, `review`, `repair` or `check`,
    give a `network` or a `compact` one, answer `jointly`, or give `cleaned` rows. `cause_of` knows the errors that it
    was asked about before.
    """
    from psi_exact.api.saving import loaded_attributes

    whole, folds = loaded_attributes(Path(path))
    return _holding(whole | ({"folds": tuple(map(_holding, folds))} if folds else {}))


def _holding(attributes: dict[str, Any]) -> Result:
    """Each table that a result would work out on first access is there already."""
    result = Result.__new__(Result)
    vars(result).update(attributes)
    return result
