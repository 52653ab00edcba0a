"""The groups that a caller names, and what a result says of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, Option, some
from psi_exact.learners import inputs
from psi_exact.networks.causes.groups import Groups
from psi_exact.noise.groups import group_doubt
from psi_exact.noise.revising import Revision

GROUPS = Option("groups")
TYPES = {"rows": int, "p_bad": float, "expected_wrong": float, "errors": float}


@dataclass(frozen=True, eq=False)
class Grouping:
    """`of_row` has each row's position among the `names`, which are in the order in which they first appear."""

    names: pd.Index
    of_row: Array

    @classmethod
    def read(cls, given: Any, X: Any, index: pd.Index, option: Option = GROUPS) -> "Grouping | None":
        """Read a group for each row, or the name of a column of `X`."""
        if given is None:
            return None
        if not pd.api.types.is_list_like(given):
            if given not in list(getattr(X, "columns", [])):
                raise InputError(option, f" names the column {given!r}, which X does not have.")
            given = X[given]
        inputs.require_same_index(pd.Series(index=index), given, f"The rows and {option.name}")
        values = np.asarray(pd.Series(given) if isinstance(given, list | tuple) else given, dtype=object)
        if values.shape != (len(index),) or not all(map(pd.api.types.is_hashable, values)):
            raise InputError(option, f" must give one group for each of the {len(index):,} rows.")
        of_row, names = pd.factorize(values)
        if (of_row < 0).any():
            raise InputError(option, f" gives no group for rows {some(index[of_row < 0].tolist())}.")
        return cls(pd.Index(names.tolist(), name="group", tupleize_cols=False), of_row)

    def of_rows(self, rows: Array) -> Array:
        """The name of each row's group."""
        return np.asarray(self.names)[self.of_row[rows]]

    def with_doubt(self, revision: Revision | None, observed: Array, verified: Array) -> tuple[Groups, Revision | None]:
        """Under the learnt prior each group is a root, and the prior is revised by them."""
        if revision is None:
            return Groups(self.of_row, len(self.names)), None
        doubt = group_doubt(revision.by_class, observed, verified, self.of_row)
        return Groups(self.of_row, len(self.names), doubt.p_bad, doubt.odds), replace(revision, by_class=doubt.by_class)

    def table(self, groups: Groups, p_wrong: Array, errors: Array) -> pd.DataFrame:
        columns = {
            "rows": np.bincount(self.of_row),
            "p_bad": np.nan if groups.p_bad is None else groups.p_bad,
            "expected_wrong": groups.totals(p_wrong),
            "errors": errors,
        }
        return _most_suspect_first(pd.DataFrame(columns, self.names))

    def merged(self, tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
        """Over folds, errors add up, and `p_bad` and the share of wrong labels are averaged."""
        by_fold = pd.concat(tables)
        by_group = by_fold.groupby(self.names.get_indexer(by_fold.index))
        merged = by_group.agg(dict.fromkeys(TYPES, "sum") | {"p_bad": "mean"}).reindex(range(len(self.names)))
        rows = np.bincount(self.of_row)
        merged = merged.assign(expected_wrong=merged["expected_wrong"] / merged["rows"] * rows, rows=rows)
        return _most_suspect_first(merged.fillna({"errors": 0}).set_axis(self.names))


def no_groups() -> pd.DataFrame:
    return pd.DataFrame(columns=list(TYPES), index=pd.Index([], name="group")).astype(TYPES)


def _most_suspect_first(table: pd.DataFrame) -> pd.DataFrame:
    """Several groups may be as good as certainly bad, and under a caller's prior none has a `p_bad`."""
    return table.sort_values(["p_bad", "errors", "expected_wrong"], ascending=False, kind="stable")
