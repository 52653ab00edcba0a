"""Numba, for the loops that NumPy cannot do quickly. It takes most of a second to load, so that is put off."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., object])

FEW_CELLS = 128  # Python goes through these in under a millisecond


def compiled(function: Function) -> Function:
    """Compile a loop on first use, and keep it on disk. Its sums may be reordered, to use vector instructions."""
    return _compile(function, {"contract", "reassoc", "nsz"})


def compiled_in_order(function: Function) -> Function:
    """Compile a loop in the order of its arithmetic: for sums that track their round-off, and loops that others call.

    Numba optimises such a part once on its own and again in each caller, and which copy runs depends on whether the
    caller came from the disk. Were they free to reorder, a worker's last digits would differ from the first process's.
    """
    return _compile(function, False)


def compiled_if_large(function: Function) -> Function:
    """Compile a loop only once its first argument has many cells, so that a tiny job never loads Numba."""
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
