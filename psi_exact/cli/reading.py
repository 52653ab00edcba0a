"""A file as a table of text cells."""

from pathlib import Path
from typing import Any

import pandas as pd

from psi_exact.errors import InputError


def read_cells(path: Path) -> Any:
    """The cells under the header, as text without surrounding spaces. An empty cell is ""."""
    try:
        cells = pd.read_csv(path, dtype=str, keep_default_na=False, encoding="utf-8-sig")
    except ValueError as error:
        raise InputError(f"{path} is not a CSV file: {str(error).strip()}") from None
    return cells.apply(lambda column: column.str.strip())
