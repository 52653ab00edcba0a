"""What there is to show of a result."""

from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from psi_exact.analysis.diagnosis.causes import Cause
from psi_exact.analysis.explanation import Explanation
from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, Option
from psi_exact.learners.inputs import require_own_names
from psi_exact.report.similarities import Similarity
from psi_exact.report.sources import Sources

DEEPEST_LISTS = 100  # labels of each error, among which a ranked row's error is looked for


@dataclass(frozen=True)
class ShownError:
    """One error: its row of `errors`, its rows of `top`, and its row of `check()` if it has one."""

    name: Hashable
    error: dict[str, Any]
    listed: list[dict[str, Any]]
    check: pd.Series | None
    suspects: int | None


@dataclass
class Findings:
    """Each error lists `n_listed` labels. `spell` words the options that a refusal names, as this reader knows them.

    `about` says where the result came from, for an output file.
    """

    result: Explanation
    sources: Sources
    n_listed: int
    check: pd.DataFrame = field(default_factory=pd.DataFrame)
    causes: dict[Hashable, Cause] = field(default_factory=dict)
    spell: Callable[[Option], str] = str
    about: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_own_names(self.result.error_index, "test")

    @property
    def errors(self) -> pd.DataFrame:
        return self.result.errors

    @property
    def n_errors(self) -> int:
        """With those that were left unscored."""
        return len(self.errors) + len(self.result._unscored)

    @property
    def ranking(self) -> pd.DataFrame:
        return self.result.ranking

    @cached_property
    def top(self) -> pd.DataFrame:
        return self._top(self.n_listed)

    def _top(self, n: int) -> pd.DataFrame:
        top = self.result.top(n)
        return top[top["test_row"].isin(self.errors.index.to_flat_index())]  # the caller may have cut `errors`

    @property
    def skipped(self) -> dict[str, list[Hashable]]:
        """The test rows that were skipped, under each reason."""
        rows: dict[str, list[Hashable]] = {}
        for one in self.result.refusals:
            rows.setdefault(one.refusal.worded(self.spell), []).append(one.test_row)
        return rows

    def ranked(self, most: int) -> list[dict[str, Any]]:
        """The top of the ranking, without rows that are not in doubt.

        Each has as `cause` its row of `top` for the error that it most likely causes, or None.
        """
        if not len(self.errors):
            return []
        ranked = self.ranking[self.ranking["prior"] > 0].head(most)
        names, top = ranked.index.to_flat_index(), self._top(DEEPEST_LISTS)
        likeliest = top[top["train_row"].isin(names)].sort_values("p_cause", ascending=False, kind="stable")
        causes = {row["train_row"]: row for row in likeliest.drop_duplicates("train_row").to_dict("records")}
        return [
            row | {"train_row": name, "cause": None if row["random"] else causes.get(name)}
            for name, row in zip(names, ranked.to_dict("records"), strict=True)
        ]

    @cached_property
    def cleaned_rows(self) -> pd.DataFrame:
        """The rows whose `label` the program changes to a `cleaned_label`, and the chance that they are `wrong`."""
        cleaned = self.result.cleaned()[1]
        labels = self.result.scored_labels.loc[cleaned.index]
        changed = pd.DataFrame({"label": labels, "cleaned_label": cleaned})[labels != cleaned]
        return changed.assign(wrong=self.ranking["prior"].loc[changed.index]).rename_axis("train_row")

    def why(self, listed: dict[str, Any]) -> list[Similarity]:
        """For a row of `top`."""
        return self.sources.why(listed["test_row"], listed["train_row"], listed["label"] == listed["expected"])

    def add_checks(self, errors: Iterable[ShownError], worlds: int) -> None:
        if checks := [self.result.check(worlds, [shown.name]) for shown in errors]:
            self.check = pd.concat(checks)

    def add_causes(self, errors: Iterable[ShownError]) -> None:
        for shown in errors:
            with suppress(InputError):  # a loaded result has only those that were asked for before it was saved
                self.causes[shown.name] = self.result.cause_of(shown.name)

    def description(self, name: Hashable) -> str:
        """With the error's set of labels if that was added, and else in brief."""
        return self.causes[name].description if name in self.causes else self._briefs[name]

    @cached_property
    def _briefs(self) -> dict[Hashable, str]:
        return dict(zip(self.result.error_index.tolist(), self.result._briefs, strict=True))

    @cached_property
    def owners(self) -> Array:
        """For each row of `top`, the position of its error."""
        return np.asarray(self.errors.index.to_flat_index().get_indexer(self.top["test_row"]))

    @cached_property
    def _records(self) -> list[tuple[dict[str, Any], list[dict[str, Any]]]]:
        records: list[tuple[Any, list[Any]]] = [(error, []) for error in self.errors.to_dict("records")]
        for owner, listed in zip(self.owners, self.top.to_dict("records"), strict=True):
            records[owner][1].append(listed)
        return records

    def shown_error(self, position: int) -> ShownError:
        name, (error, listed) = self.errors.index[position : position + 1].tolist()[0], self._records[position]
        check = self.check.loc[name] if name in self.check.index else None
        suspects = None if pd.isna(error["suspects"]) else int(error["suspects"])
        return ShownError(name, error, listed, check, suspects)

    def clearest(self, most: int | None = None) -> list[ShownError]:
        """First the errors in which one label is most likely to be wrong and a cause."""
        clearness = np.zeros(len(self.errors))
        np.maximum.at(clearness, self.owners, self.top["p_cause"])
        return [self.shown_error(int(k)) for k in np.argsort(-clearness.astype(np.float32), kind="stable")[:most]]
