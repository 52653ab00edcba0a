"""Array types, and arithmetic on logarithms that treats probability 0 as an ordinary value."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def log(values: Array) -> Array:
    with np.errstate(divide="ignore"):
        logs: Array = np.log(values)
    return logs


def log_sum(logs: Array) -> Array:
    """log(sum(exp(logs))) down the first axis."""
    if len(logs) == 1:
        return np.asarray(logs[0])
    peak = np.maximum(logs.max(axis=0), np.finfo(float).min)
    return np.asarray(peak + log(np.exp(logs - peak).sum(axis=0)))


def log_ratio(top: Array, bottom: Array | float) -> Array:
    """The logarithm of a conditional probability: at most 1, and 0 where the condition is impossible."""
    ratio: Array = np.minimum(top - np.where(np.isneginf(bottom), np.inf, bottom), 0.0)
    return ratio


def log_minus(top: Array, bottom: Array) -> Array:
    """log(exp(top) - exp(bottom)), or -inf where that is not positive."""
    return np.asarray(top + log(np.where(top > bottom, -np.expm1(log_ratio(bottom, top)), 0.0)))


def distinct(keys: Array) -> tuple[Array, Array]:
    """The sorted distinct values of non-negative integer keys, and each key's place among them."""
    span = int(keys.max(initial=0)) + 1
    if span > 8 * len(keys):
        values, places = np.unique(keys, return_inverse=True)
        return values, places.astype(np.int32)
    seen = np.zeros(span, dtype=bool)
    seen[keys] = True
    values = np.flatnonzero(seen)
    place = np.empty(span, dtype=np.int32)
    place[values] = np.arange(len(values), dtype=np.int32)
    return values, place[keys]
