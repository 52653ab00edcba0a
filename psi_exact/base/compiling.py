"""Numba, for the few loops that NumPy cannot do quickly. It takes most of a second to load, so import this late."""

from collections.abc import Callable
from typing import TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function) -> Function:
    """It is compiled on first use and kept on disk. Sums may be reordered, which lets them use vector instructions."""
    return cast(Function, njit(cache=True, error_model="numpy", fastmath={"contract", "reassoc", "nsz"})(function))
