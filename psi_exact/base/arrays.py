"""Array types, and arithmetic on logarithms or fractions that treats probability 0 as an ordinary value."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Terms: TypeAlias = Array | list[Array]  # of a sum, down the first axis

TINY = 1e-150
"""The floor that keeps a divisor or a logarithm finite. Its square, and one over that, are still ordinary floats."""

UNDERFLOW = TINY**2  # a float below this may have lost its digits
SAFE_FROM_UNDERFLOW = 1e-250  # a sum above this keeps its digits though some of its terms underflow
LARGEST_LOG = 600  # its exponential is finite, with room for sums and products
FEW_TERMS = 32  # that are quicker to add one by one
DENSE_KEYS = 8  # a table over the keys' span beats sorting while it is at most this many times their number


def log(values: Array) -> Array:
    with np.errstate(divide="ignore"):
        logs: Array = np.log(values)
    return logs


def log_sum(logs: Terms) -> Array:
    """log(sum(exp(logs))) down the first axis."""
    if len(logs) == 1:
        return np.asarray(logs[0])
    logs = np.asarray(logs)
    peak = np.maximum(logs.max(axis=0), np.finfo(float).min)
    return np.asarray(peak + log(np.exp(logs - peak).sum(axis=0)))


def log_ratio(top: Array, bottom: Array | float) -> Array:
    """The logarithm of a conditional probability: at most 1, and 0 where the condition is impossible."""
    ratio: Array = np.minimum(top - np.where(np.isneginf(bottom), np.inf, bottom), 0.0)
    return ratio


def log_minus(top: Array, bottom: Array) -> Array:
    """log(exp(top) - exp(bottom)), or -inf where that is not positive."""
    return np.asarray(top + log(np.where(top > bottom, -np.expm1(log_ratio(bottom, top)), 0.0)))


def _sum(terms: Terms) -> Array:
    return np.asarray(reduce(np.add, terms) if len(terms) <= FEW_TERMS else np.add.reduce(terms))


def _ratio(top: Array, bottom: Array | float) -> Array:
    """A conditional probability, whose top is 0 where its bottom is."""
    ratio = np.asarray(top / (bottom + UNDERFLOW))
    return ratio.clip(0, 1, out=ratio)


def log_of_fraction(probability: Fraction) -> float:
    """To full precision, also near 1 and below the smallest float."""
    if probability > 0.5:
        return math.log1p(probability - 1)
    if not probability:
        return -math.inf
    halvings = probability.denominator.bit_length() - probability.numerator.bit_length()
    return math.log(probability * 2**halvings) - halvings * math.log(2)


@dataclass(frozen=True)
class Semiring:
    """How values combine along a path, and over the paths, so that a pass over a diagram is written once for all."""

    dtype: type
    zero: float
    one: float
    times: np.ufunc
    total: Callable[[Terms], Array]  # down the first axis

    def zeros(self, shape: int | tuple[int, ...]) -> Array:
        return np.full(shape, self.zero, dtype=self.dtype)


@dataclass(frozen=True)
class Arithmetic(Semiring):
    """A way to hold probabilities, so that counting and the scores' definitions are written once for all."""

    encode: Callable[[Array], Array]
    decode: Callable[[Array], Array]
    plus: np.ufunc
    minus: Callable[[Array, Array], Array]
    ratio: Callable[[Array, Any], Array]  # 0 where the condition is impossible


POSSIBILITIES = Semiring(bool, False, True, np.logical_and, np.logical_or.reduce)
LEAST_COSTS = Semiring(float, math.inf, 0.0, np.add, np.minimum.reduce)
LOGS = Arithmetic(float, -math.inf, 0.0, np.add, log_sum, log, np.exp, np.logaddexp, log_minus, log_ratio)
FLOATS = Arithmetic(float, 0.0, 1.0, np.multiply, _sum, np.asarray, np.asarray, np.add, np.subtract, _ratio)
RATIONALS = Arithmetic(
    dtype=object,
    zero=0,
    one=1,
    encode=np.asarray,
    decode=lambda numbers: np.asarray(np.frompyfunc(Fraction, 1, 1)(numbers)),
    times=np.multiply,
    plus=np.add,
    total=np.add.reduce,
    minus=np.subtract,
    ratio=np.frompyfunc(lambda top, bottom: Fraction(top) / bottom if bottom else Fraction(0), 2, 1),
)


def is_every_row(rows: Array, n_rows: int) -> bool:
    """Whether these distinct rows are all of them, in order."""
    return len(rows) == n_rows and bool((rows[1:] > rows[:-1]).all())


def columns(table: Array, rows: Array) -> Array:
    """`table[..., rows]` for distinct rows, and no copy if they are all."""
    return table if is_every_row(rows, table.shape[-1]) else table.take(rows, axis=-1)


def equal_columns(*tables: Array) -> tuple[Array, Array]:
    """The first column of each kind, and each column's kind. `np.unique` takes twenty times as long for this."""
    lines = [line for table in tables for line in table]
    order, is_first = np.lexsort(lines), np.arange(len(lines[0])) == 0
    for line in lines:
        is_first[1:] |= np.diff(line[order]) != 0
    kinds = np.empty(len(order), dtype=np.intp)
    kinds[order] = is_first.cumsum() - 1
    return order[is_first], kinds


def distinct(keys: Array) -> tuple[Array, Array]:
    """The sorted distinct values of non-negative integer keys, and each key's place among them."""
    span = int(keys.max(initial=0)) + 1
    if span > DENSE_KEYS * len(keys):
        import pandas as pd  # its hash table is several times as quick as sorting, and --help need not load it

        codes, values = pd.factorize(keys)
        order, place = np.argsort(values), np.empty(len(values), dtype=np.int32)
        place[order] = np.arange(len(values), dtype=np.int32)
        return values[order], place[codes]
    seen = np.zeros(span, dtype=bool)
    seen[keys] = True
    values = np.flatnonzero(seen)
    place = np.empty(span, dtype=np.int32)
    place[values] = np.arange(len(values), dtype=np.int32)
    return values, place[keys]
