"""Which row of an old file is which row of a new one, where no column names them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable
from typing import Any

import pandas as pd

from psi_exact.tables.tables import Table


def matched_names(old: Table, new: Table) -> pd.Index:
    """For each old row, the position of the new row with the same features, or else "old" and its own position.

    Among equal rows the order is kept, so far as the labels allow it.
    """
    old_keys, old_labels = _keys(old), old.y.tolist()
    waiting: dict[Hashable, dict[Any, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, (key, label) in enumerate(zip(old_keys, old_labels, strict=True)):
        waiting[key][label].append(row)
    names: dict[int, int] = {}
    following = 0
    for name, key, label in zip(new.y.index, _keys(new), new.y.tolist(), strict=True):
        is_next = following < len(old_keys) and old_keys[following] == key and following not in names
        by_label = waiting[key]
        if rows := by_label[old_labels[following] if is_next else label] or max(by_label.values(), key=len):
            row = rows.pop(bisect_left(rows, following) % len(rows))
            names[row], following = name, row + 1
    return pd.Index([names.get(row, f"old {name}") for row, name in enumerate(old.y.index)], dtype=object)


def _keys(table: Table) -> list[int]:
    return list(pd.util.hash_pandas_object(table.values, index=False))
