"""What the rows at the top of the ranking have in common."""

from dataclasses import dataclass
from itertools import chain, starmap
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from psi_exact.arrays import Array
from psi_exact.report.contents import shown

FALSE_ALARM = 0.01  # the chance that suspects drawn at random show any pattern
LEAST_LIFT = 1.5
MOST_PATTERNS = 6
RANGES = 10


Grouping = tuple[Array, list[str]]  # each row's group, and each group's description


@dataclass(frozen=True, order=True)
class Pattern:
    chance: float
    description: str
    suspects: int
    others: int


def suspects_of(ranking: Any) -> Any:
    """The top of the ranking: as many rows as the prior expects to be wrong, and at most a fifth."""
    return ranking.index[: min(round(ranking["prior"].sum()), len(ranking) // 5, (ranking["blame"] > 0).sum())]


def common_patterns(contents: Any, labels: Any, suspects: Any) -> list[Pattern]:
    """Each column's value that is most surely commoner among the suspects, by Fisher's test and Bonferroni's bound."""
    is_suspect = contents.index.isin(suspects)
    if not is_suspect.any():
        return []
    sources = [[_by_value("the label", labels)], [_by_position(contents.index)]]
    patterns, n_tests = [], 0
    for groupings in chain(sources, starmap(_of_column, contents.items())):
        n_tests += sum(int((np.bincount(groups) > 1).sum()) for groups, _ in groupings)
        found = [pattern for grouping in groupings for pattern in _lifted(*grouping, is_suspect)]
        patterns += sorted(found)[:1]
    return sorted(pattern for pattern in patterns if pattern.chance * n_tests <= FALSE_ALARM)[:MOST_PATTERNS]


def _lifted(groups: Array, descriptions: list[str], is_suspect: Array) -> list[Pattern]:
    n_rows, n_suspects = len(groups), int(is_suspect.sum())
    totals, among = (np.bincount(part, minlength=len(descriptions)) for part in (groups, groups[is_suspect]))
    others = totals - among
    lifted = np.flatnonzero((among > 1) & (among * (n_rows - n_suspects) >= LEAST_LIFT * others * n_suspects))
    chances = hypergeom.sf(among[lifted] - 1, n_rows, totals[lifted], n_suspects)
    return [
        Pattern(float(chance), descriptions[k], int(among[k]), int(others[k]))
        for k, chance in zip(lifted, chances, strict=True)
    ]


def _of_column(name: object, cells: Any) -> list[Grouping]:
    by_value = _by_value(name, cells)
    groups = by_value[0]
    firsts = cells.iloc[np.unique(groups, return_index=True)[1]]
    numbers = np.asarray(pd.to_numeric(firsts.astype(object).map(shown), errors="coerce"), dtype=float)
    return [by_value, _by_range(name, numbers[groups])] if np.isfinite(numbers).sum() > RANGES else [by_value]


def _by_position(index: Any) -> Grouping:
    groups = pd.factorize(np.arange(len(index)) * RANGES // len(index))[0]
    stretches = [index[groups == k] for k in np.unique(groups)]
    return groups, [f"the row lies between rows {rows[0]} and {rows[-1]}" for rows in stretches]


def _by_value(name: object, cells: Any) -> Grouping:
    groups, values = pd.factorize(cells if cells.dtype != object else cells.map(shown), use_na_sentinel=False)
    return groups, [f"{name} is {shown(value)[:80] or 'empty'}" for value in values]


def _by_range(name: object, numbers: Array) -> Grouping:
    known = np.isfinite(numbers)
    edges = np.quantile(numbers[known], np.arange(1, RANGES) / RANGES)
    groups = pd.factorize(np.where(known, np.searchsorted(edges, numbers), -1))[0]
    ends = pd.Series(numbers).groupby(groups).agg(["min", "max"]).to_numpy()
    return groups, [
        f"{name} is from {shown(low)} to {shown(high)}" if low < high else f"{name} is {shown(low) or 'empty'}"
        for low, high in ends
    ]
