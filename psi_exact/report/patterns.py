"""What the rows at the top of the ranking have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, starmap
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from psi_exact.base.arrays import Array
from psi_exact.report.contents import cell_text

FALSE_ALARM = 0.01  # the chance that suspects drawn at random show any pattern
LEAST_LIFT = 1.5  # a smaller excess is no help in finding rows, however sure
MOST_PATTERNS = 6  # more would not be read
RANGES = 10  # numbers and positions are compared by tenths
MOST_CHARACTERS = 80  # of a value in a description


Grouping = tuple[Array, Callable[[int], str]]  # each row's group, and how to describe a group


@dataclass(frozen=True, order=True)
class Pattern:
    chance: float
    description: str
    suspects: int
    others: int


@dataclass(frozen=True)
class Shared:
    n_suspects: int
    n_others: int
    patterns: list[Pattern]


def shared_by_suspects(contents: Any, labels: Any, ranking: Any) -> Shared:
    """The suspects top the ranking: as many rows as the prior expects to be wrong, and at most a fifth."""
    n_suspects = int(min(round(ranking["prior"].sum()), len(ranking) // 5, (ranking["blame"] > 0).sum()))
    names = ranking.index.to_flat_index()
    suspects, unverified = names[~ranking["random"].to_numpy()][:n_suspects], contents.index.isin(names)
    patterns = common_patterns(contents[unverified], labels[unverified], suspects)
    return Shared(len(suspects), len(ranking) - len(suspects), patterns)


def common_patterns(contents: Any, labels: Any, suspects: Any) -> list[Pattern]:
    """Each column's value that is most surely commoner among the suspects, by Fisher's test and Bonferroni's bound."""
    is_suspect = contents.index.isin(suspects)
    if not is_suspect.any():
        return []
    sources = [_of_column("the label", labels)[:1], [_by_position(contents.index)]]
    patterns, n_tests = [], 0
    for groupings in chain(sources, starmap(_of_column, contents.items())):
        n_tests += sum(int((np.bincount(groups) > 1).sum()) for groups, _ in groupings)
        found = [pattern for grouping in groupings for pattern in _surest(*grouping, is_suspect)]
        patterns += sorted(found)[:1]
    return sorted(pattern for pattern in patterns if pattern.chance * n_tests <= FALSE_ALARM)[:MOST_PATTERNS]


def _surest(groups: Array, describe: Callable[[int], str], is_suspect: Array) -> list[Pattern]:
    n_rows, n_suspects, totals = len(groups), int(is_suspect.sum()), np.bincount(groups)
    among = np.bincount(groups[is_suspect], minlength=len(totals))
    others = totals - among
    lifted = np.flatnonzero((among > 1) & (among * (n_rows - n_suspects) >= LEAST_LIFT * others * n_suspects))
    if not len(lifted):
        return []
    p_values = hypergeom.sf(among[lifted] - 1, n_rows, totals[lifted], n_suspects)
    k = int(lifted[p_values.argmin()])
    return [Pattern(float(p_values.min()), describe(k), int(among[k]), int(others[k]))]


def _of_column(name: object, cells: Any) -> list[Grouping]:
    try:
        groups, values = pd.factorize(cells, use_na_sentinel=False)
    except TypeError:  # cells such as lists
        groups, values = pd.factorize(cells.map(str))
    groupings: list[Grouping] = [(groups, lambda k: f"{name} is {cell_text(values[k])[:MOST_CHARACTERS] or 'empty'}")]
    if len(values) > RANGES:
        numbers = pd.to_numeric(pd.Series(values, dtype=object), errors="coerce").astype(float).to_numpy()
        if np.isfinite(numbers).sum() > RANGES:
            groupings.append(_by_range(name, numbers[groups]))
    return groupings


def _by_position(index: Any) -> Grouping:
    groups = np.arange(len(index)) * RANGES // len(index)
    return groups, lambda k: f"the row lies between rows {index[groups == k][0]} and {index[groups == k][-1]}"


def _by_range(name: object, numbers: Array) -> Grouping:
    known = np.isfinite(numbers)
    edges = np.quantile(numbers[known], np.arange(1, RANGES) / RANGES)
    groups = np.where(known, np.searchsorted(edges, numbers), RANGES)

    def describe(k: int) -> str:
        low, high = cell_text(numbers[groups == k].min()), cell_text(numbers[groups == k].max())
        return f"{name} is {low or 'no number'}" if low == high else f"{name} is from {low} to {high}"

    return groups, describe
