"""What there is to show of a result."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from psi_exact.analysis.explanation import Explanation
from psi_exact.analysis.repair import Repairs
from psi_exact.base.arrays import Array
from psi_exact.base.errors import Option, PsiError
from psi_exact.learners.inputs import require_own_names


@dataclass(frozen=True)
class ShownError:
    """One error: its row of `errors`, its rows of `top`, and its row of `check()` if it has one."""

    name: Hashable
    error: pd.Series
    listed: pd.DataFrame
    check: pd.Series | None
    suspects: int | None


@dataclass
class Findings:
    """Each error lists `n_listed` labels. `spell` words the options that a refusal names, as this reader knows them."""

    result: Explanation
    n_listed: int
    check: pd.DataFrame = field(default_factory=pd.DataFrame)
    repairs: dict[Hashable, Repairs | str] = field(default_factory=dict)
    spell: Callable[[Option], str] = str

    def __post_init__(self) -> None:
        require_own_names(self.result.error_index, "test")

    @property
    def errors(self) -> pd.DataFrame:
        return self.result.errors

    @property
    def ranking(self) -> pd.DataFrame:
        return self.result.ranking

    @cached_property
    def top(self) -> pd.DataFrame:
        top = self.result.top(self.n_listed)
        return top[top["test_row"].isin(self.errors.index.to_flat_index())]  # the caller may have cut `errors`

    @property
    def skipped(self) -> dict[str, list[Hashable]]:
        """The test rows that were skipped, under each reason."""
        rows: dict[str, list[Hashable]] = {}
        for one in self.result.refusals:
            rows.setdefault(one.refusal.worded(self.spell), []).append(one.test_row)
        return rows

    def ranked(self, most: int) -> pd.DataFrame:
        """The top of the ranking, without rows that are not in doubt."""
        return self.ranking[self.ranking["prior"] > 0].head(most if len(self.errors) else 0)

    def add_checks(self, errors: Iterable[ShownError], worlds: int) -> None:
        if checks := [self.result.check(worlds, [shown.name]) for shown in errors]:
            self.check = pd.concat(checks)

    def add_repairs(self, errors: Iterable[ShownError]) -> None:
        """An error whose repair is refused keeps the refusal in its place."""
        for shown in errors:
            try:
                self.repairs[shown.name] = self.result.repair(shown.name)
            except PsiError as refusal:
                self.repairs[shown.name] = refusal.worded(self.spell)

    @cached_property
    def owners(self) -> Array:
        """For each row of `top`, the position of its error."""
        return np.asarray(self.errors.index.to_flat_index().get_indexer(self.top["test_row"]))

    def shown_error(self, position: int) -> ShownError:
        name, error = self.errors.index[position], self.errors.iloc[position]
        check = self.check.loc[name] if name in self.check.index else None
        suspects = None if pd.isna(error["suspects"]) else int(error["suspects"])
        return ShownError(name, error, self.top[self.owners == position], check, suspects)

    def clearest(self, most: int) -> list[ShownError]:
        """First the errors in which one label is most likely to be wrong and the cause: blame x p_fixed."""
        clearness = np.zeros(len(self.errors))
        np.maximum.at(clearness, self.owners, self.top["blame"] * self.top["p_fixed"])
        return [self.shown_error(int(k)) for k in np.argsort(-clearness.astype(np.float32), kind="stable")[:most]]
