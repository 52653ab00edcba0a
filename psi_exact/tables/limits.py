"""The most that an input file may hold."""

from pathlib import Path

from psi_exact.base.errors import TooLargeError

MOST = {"rows": 2_000_000, "columns": 20_000, "cells": 50_000_000, "classes": 1_000, "bytes unpacked": 1_000_000_000}


def require_within(path: Path, unit: str, amount: int) -> None:
    if amount > MOST[unit]:
        raise TooLargeError(f"{path} has more than {MOST[unit]:,} {unit}, which is the limit.")


def require_shape(path: Path, rows: int, columns: int) -> None:
    require_within(path, "rows", rows)
    require_within(path, "columns", columns)
    require_within(path, "cells", rows * columns)
