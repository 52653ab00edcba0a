"""Numba, for the few loops that NumPy cannot do quickly. It takes most of a second to load, so import this late."""

from collections.abc import Callable
from typing import TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function) -> Function:
    """It is compiled on first use and kept on disk. Sums may be reordered, which lets them use vector instructions."""
    return cast(Function, njit(cache=True, error_model="numpy", fastmath={"contract", "reassoc", "nsz"})(function))


def compiled_in_order(function: Function) -> Function:
    """It keeps the order of its arithmetic: for sums that track their round-off, and for loops that others call.

    Numba optimises such a part once on its own and again in each caller, and which copy runs depends on whether the
    caller came from the disk. Were they free to reorder, a worker's last digits would differ from the first process's.
    """
    return cast(Function, njit(cache=True, error_model="numpy", fastmath=False)(function))
