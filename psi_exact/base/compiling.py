"""Numba, for the loops that NumPy cannot do quickly. It takes most of a second to load, so that is put off."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., object])

FEW_CELLS = 128  # Python goes through these in under a millisecond


def compiled(function: Function) -> Function:
    """It is compiled on first use and kept on disk. Sums may be reordered, which lets them use vector instructions."""
    return _compile(function, {"contract", "reassoc", "nsz"})


def compiled_in_order(function: Function) -> Function:
    """It keeps the order of its arithmetic: for sums that track their round-off, and for loops that others call.

    Numba optimises such a part once on its own and again in each caller, and which copy runs depends on whether the
    caller came from the disk. Were they free to reorder, a worker's last digits would differ from the first process's.
    """
    return _compile(function, False)


def compiled_if_large(function: Function) -> Function:
    """It runs as plain Python where its first argument has few cells, so that a tiny job never loads Numba."""
    once_compiled = cache(lambda: compiled(function))

    @wraps(function)
    def run(first: Any, *others: Any) -> object:
        return (function if first.size <= FEW_CELLS else once_compiled())(first, *others)

    return cast(Function, run)


def _compile(function: Function, fastmath: set[str] | bool) -> Function:
    from numba import njit

    from psi_exact.base.compiled_cache import keep_on_disk

    loop = njit(error_model="numpy", fastmath=fastmath)(function)
    keep_on_disk(loop)
    return cast(Function, loop)
