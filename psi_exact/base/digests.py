"""Telling whether two tables hold the same rows."""

from typing import Any

import joblib
import numpy as np
import pandas as pd


def digest(rows: Any) -> str:
    """Hash the cells in their order, whatever the rows are called. joblib alone takes seconds for a table of text."""
    if isinstance(rows, pd.DataFrame | pd.Series):
        table = pd.DataFrame(rows)
        # Objects may be lists, which pandas cannot hash.
        is_object = np.array([pd.api.types.is_object_dtype(kind) for kind in table.dtypes], dtype=bool)
        parts = table.iloc[:, ~is_object], table.iloc[:, is_object].map(str)
        rows = [pd.util.hash_pandas_object(part, index=False).to_numpy() for part in parts if part.shape[1]]
    return str(joblib.hash(rows))
