"""A sampler's output, from any form that it may take, checked and put in row order."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from psi_exact.base.arrays import UNDERFLOW, Array
from psi_exact.base.errors import InputError, some
from psi_exact.engines.sampling.estimates import CONFIDENCE, SampledScores
from psi_exact.engines.semivalues import SEMIVALUES
from psi_exact.networks.scores import Scores

COLUMNS = ("row", "estimate", "hits", "trials", "stderr", "df")
BLANKS = ("", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "none", "missing")
COARSEST = 2  # the fewest decimals that an estimate is taken to be rounded to
FINEST = 6  # the decimals that single precision keeps


@dataclass(frozen=True, eq=False)
class Reported:
    """An entry for each training row, with NaN for whatever was not given. A NaN estimate had no accepted world."""

    estimate: Array
    hits: Array
    trials: Array
    stderr: Array
    df: Array

    @property
    def answered(self) -> Array:
        return ~np.isnan(self.estimate)

    @property
    def is_bare(self) -> bool:
        """Whether it has estimates, and says nothing of their uncertainty."""
        return bool(self.answered.any() and np.isnan(self.hits).all() and np.isnan(self.stderr).all())


def read_reported(given: Any, n_rows: int, score: str) -> Reported:
    if isinstance(given, Scores) and getattr(given, score, None) is None:
        raise InputError(f"These scores hold no {score} values.")
    columns = _columns(given, score)
    if score in SEMIVALUES and "hits" in columns:
        raise InputError(f"A {score} value is no share of hits. Give its stderr instead.")
    if "estimate" not in columns:
        raise InputError(
            f"The estimates need a header with a column named estimate, and have {some(list(columns), 10) or 'none'}."
        )
    length = np.size(columns["estimate"])
    numbers = {name: _numbers(columns[name], name, length) for name in COLUMNS if name in columns}
    # An empty line between named rows is no row.
    lines = np.flatnonzero(~np.isnan(np.stack(list(numbers.values()))).all(axis=0) | ("row" not in numbers))
    order = lines[_row_order(numbers.get("row", np.arange(length))[lines], n_rows)]
    estimate, hits, trials, stderr, df = (numbers.get(name, np.full(length, np.nan))[order] for name in COLUMNS[1:])
    reported = Reported(np.where(trials == 0, np.nan, estimate), hits, trials, stderr, df)
    _refuse(np.isnan(estimate) & (trials > 0), "has accepted worlds but a blank estimate")
    _refuse((trials < 0) | (stderr < 0) | (df <= 0), "has trials or stderr below 0, or df not above 0")
    counted = ~np.isnan(hits) & ~np.isnan(estimate)
    _refuse(counted & np.isnan(trials), "has hits but no trials")
    whole = (hits % 1 == 0) & (trials % 1 == 0) & (hits >= 0) & (hits <= trials)
    _refuse(counted & ~whole, "needs whole hits from 0 to trials. A weighted sampler gives stderr instead")
    share = hits / np.maximum(trials, 1)
    _refuse(
        counted & reported.answered & (abs(estimate - share) > _last_digit(estimate)),
        "has an estimate that is not hits / trials. trials counts that row's accepted worlds, not the worlds drawn",
    )
    if not reported.is_bare:
        _refuse(reported.answered & ~counted & np.isnan(stderr), "has neither hits and trials, nor stderr")
    return reported


def stated_calls(given: Any, score: str) -> float:
    """What a program says that it spent, in a column `calls`. 0 if it does not say."""
    column = _columns(given, score).get("calls", 0)
    return float(np.nan_to_num(_numbers(column, "calls", np.size(column))).max())


def _columns(given: Any, score: str) -> dict[str, Any]:
    if isinstance(given, SampledScores):
        found = given.estimates[score]
        width, counted = found.high - found.low, ~np.isnan(found.hits)
        # An estimate with no spread has the interval of so many equal outcomes.
        alike = math.log((1 - CONFIDENCE) / 2) / np.log1p(-np.where((width > UNDERFLOW) & (width < 1), width, np.nan))
        return {
            "estimate": found.value,
            "hits": found.hits,
            "trials": np.where(counted | (found.accepted == 0), found.accepted, np.where(found.stderr, np.nan, alike)),
            "stderr": np.where(counted, np.nan, found.stderr),
        }
    if isinstance(given, Scores):
        return {"estimate": getattr(given, score), "stderr": np.zeros(len(getattr(given, score)))}
    if isinstance(given, pd.DataFrame) and given.index.name == "row":
        given = given.reset_index(drop="row" in given.columns)
    if isinstance(given, Mapping | pd.DataFrame):
        columns = {str(name).strip().lower(): column for name, column in given.items()}
        if len(columns) < len(given.keys()):
            raise InputError(f"The estimates have two columns of one name: {some(list(given), 10)}.")
        return columns
    if not isinstance(given, list | tuple | np.ndarray | pd.Series):
        raise InputError(f"The estimates must be a DataFrame, a dict of columns or an array, not {given!r:.60}.")
    return {"estimate": given}


def _numbers(column: Any, name: str, length: int) -> Array:
    cells = np.asarray(column)
    if cells.shape not in ((), (length,)):
        raise InputError(f"{name} must be a flat column of {length:,} numbers, but has shape {cells.shape}.")
    cells = np.broadcast_to(cells, length)
    if cells.dtype.kind not in "biuf":
        cells = np.array([_number(cell, name, k) for k, cell in enumerate(cells.tolist())])
    if np.isinf(cells).any():
        raise InputError(f"{name} is infinite in data line {np.isinf(cells).argmax() + 1}.")
    return cells.astype(float)


def _number(cell: Any, name: str, position: int) -> float:
    if str(cell).strip().lower() in BLANKS:
        return math.nan
    try:
        return float(cell)
    except (TypeError, ValueError):
        raise InputError(
            f"{name} is {cell!r:.40} in data line {position + 1}. Write a plain number, with a decimal point and "
            "no thousands separator or unit."
        ) from None


def _row_order(rows: Array, n_rows: int) -> Array:
    order, wanted = np.argsort(rows), np.arange(n_rows)
    if np.array_equal(rows[order], wanted):
        return order
    if np.array_equal(rows[order], wanted + 1):
        raise InputError(f"row runs from 1 to {n_rows}, but rows are counted from 0.")
    values, counts = np.unique(rows, return_counts=True)
    faults = {
        "unknown": np.setdiff1d(values, wanted),
        "repeated": values[counts > 1],
        "missing": np.setdiff1d(wanted, values),
    }
    found = [f"{fault}: {some([f'{row:g}' for row in rows])}" for fault, rows in faults.items() if len(rows)]
    raise InputError(
        f"The estimates need each row from 0 to {n_rows - 1} once, with a blank estimate where no world was "
        f"accepted. Rows {'; '.join(found)}."
    )


def _last_digit(numbers: Array) -> Array:
    """How far rounding for print may have moved each number. Single precision always passes."""
    step = np.full(len(numbers), 10.0**-FINEST)
    for decimals in range(FINEST - 1, COARSEST - 1, -1):
        step[numbers == numbers.round(decimals)] = 10.0**-decimals
    return step


def _refuse(faulty: Array, fault: str) -> None:
    if faulty.any():
        raise InputError(f"Row {faulty.argmax()} {fault}.")
