"""What there is to show of one result, or of one result for each fold of a table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from psi_exact.base.errors import InputError, PsiError, some


@dataclass(frozen=True)
class ShownError:
    """One error: its row of `errors`, its rows of `top`, its row of `check()` if any, and the result it is from."""

    name: Any
    error: Any
    listed: Any
    check: Any
    result: Any
    suspects: int | None


@dataclass
class Findings:
    """The results' errors have different names, and each lists `n_listed` labels."""

    results: Sequence[Any]
    n_listed: int
    checked: Any = field(default_factory=pd.DataFrame)
    repairs: dict[Any, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_own_names(self.errors.index, "test")

    @cached_property
    def errors(self) -> Any:
        return _joined([result.errors for result in self.results])

    @cached_property
    def top(self) -> Any:
        return _joined([result.top(self.n_listed) for result in self.results]).reset_index(drop=True)

    @cached_property
    def ranking(self) -> Any:
        """Over folds, numbers of test rows add up, the rest is averaged, and a row's best fold suggests its label."""
        if len(self.results) == 1:
            return self.results[0].ranking
        rows = _by_priority(pd.concat([result.ranking for result in self.results]))
        merges = {"label": "first", "suggested": "first", "prior": "mean", "priority": "mean"}
        return _by_priority(rows.groupby(level=0, sort=False).agg(dict.fromkeys(rows.columns, "sum") | merges))

    def ranked(self, most: int) -> Any:
        """The top of the ranking, without rows that are not in doubt."""
        return self.ranking[self.ranking["prior"] > 0].head(most if len(self.errors) else 0)

    def add_checks(self, cases: Iterable[ShownError], worlds: int) -> None:
        if checks := [case.result.check(worlds, [case.name]) for case in cases]:
            self.checked = pd.concat(checks)

    def add_repairs(self, cases: Iterable[ShownError]) -> None:
        """An error whose repair is refused keeps the refusal in its place."""
        for case in cases:
            try:
                self.repairs[case.name] = case.result.repair(case.name)
            except PsiError as refusal:
                self.repairs[case.name] = str(refusal)

    @cached_property
    def owners(self) -> Any:
        """For each row of `top`, the position of its error."""
        return self.errors.index.to_flat_index().get_indexer(self.top["test_row"])

    def case(self, position: int) -> ShownError:
        name = self.errors.index[position]
        result = next(result for result in self.results if name in result.errors.index)
        check = self.checked.loc[name] if name in self.checked.index else None
        error = self.errors.iloc[position]
        suspects = None if pd.isna(error["suspects"]) else int(error["suspects"])
        return ShownError(name, error, self.top[self.owners == position], check, result, suspects)

    def cases(self, most: int) -> list[ShownError]:
        """First the errors in which one label is most likely to be wrong and the cause: blame x p_fixed."""
        clearest = np.zeros(len(self.errors))
        np.maximum.at(clearest, self.owners, self.top["blame"] * self.top["p_fixed"])
        return [self.case(k) for k in np.argsort(-clearest.astype(np.float32), kind="stable")[:most]]


def require_own_names(index: Any, part: str) -> None:
    if index.has_duplicates:
        raise InputError(
            f"Rows are shown by their index, and the {part} index repeats {some(index[index.duplicated()].unique())}. "
            "Explain the data with an index that names each row once, such as reset_index(drop=True) gives."
        )


def _by_priority(rows: Any) -> Any:
    return rows.sort_values("priority", ascending=False, kind="stable")


def _joined(tables: list[Any]) -> Any:
    return pd.concat([table for table in tables if len(table)] or tables[:1])
