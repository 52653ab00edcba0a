"""What there is to say of a result's groups."""

from collections.abc import Hashable
from typing import Any

import pandas as pd

from psi_exact.analysis.explanation import Explanation
from psi_exact.base.figures import amount, chance, counted, figure


def sentences(result: Explanation) -> list[str]:
    """Describe the most suspect group. A caller's own prior does not say whether a group is bad."""
    if not len(groups := result.groups):
        return []
    name, first, among = groups.index[0], groups.iloc[0], counted(len(groups), "group")
    errors = f"about {amount(first['errors'])} of the errors"
    if pd.isna(first["p_bad"]):
        return [f"Of the {among}, {name} accounts for the most: {errors}."]
    wrong = f"about {amount(first['expected_wrong'])} wrong among {counted(int(first['rows']), 'label')}"
    return [
        f"The most suspect of the {among} is {name}, with a {chance(first['p_bad'])} chance of being bad. "
        f"It has {wrong}, and accounts for {errors}."
    ]


def described(column: str, name: Hashable, group: pd.Series) -> str:
    wrong = f"about {amount(group['expected_wrong'])} wrong labels among {counted(int(group['rows']), 'row')}"
    return f"The group with {column} = {name} has {wrong}, and accounts for about {amount(group['errors'])} errors."


def table(result: Explanation, most: int | None = None) -> dict[str, list[str]]:
    """Cells by heading, the most suspect group first."""
    groups = result.groups.iloc[:most]
    columns = {
        "group": list(map(str, groups.index)),
        "rows": [f"{n:,}" for n in groups["rows"]],
        "chance of being bad": list(map(chance, groups["p_bad"].dropna())),
        "wrong labels": list(map(amount, groups["expected_wrong"])),
        "errors": list(map(amount, groups["errors"])),
    }
    return {heading: cells for heading, cells in columns.items() if cells}


def of_error(result: Explanation, test_row: Hashable) -> str:
    if not len(result.groups):
        return ""
    ps: Any = result.group_ps[test_row]
    return f" The group with the highest ps is {ps.idxmax()} ({figure(ps.max())})." if ps.max() > 0 else ""
