"""Where PySDD runs: one call at a time, on a stack that is deep enough for it."""

import math
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from psi_exact.base.errors import TooLargeError

LEAST_STACK = 16  # megabytes
MOST_STACK = 255 if sys.platform == "win32" else math.inf  # Python refuses more on Windows
APPLY_LEVELS_PER_MEGABYTE, VARIABLES_PER_MEGABYTE = 16, 2048  # of further stack, with room to spare

T = TypeVar("T")
_ONE_AT_A_TIME = threading.Lock()  # the C library has global state, and so has threading.stack_size


def on_a_deep_stack(work: Callable[[], T], n_variables: int, apply_levels: int) -> T:
    """The library recurses once per vtree level, and takes 49 KB for each level that an `apply` descends."""
    megabytes = LEAST_STACK + apply_levels // APPLY_LEVELS_PER_MEGABYTE + n_variables // VARIABLES_PER_MEGABYTE
    if megabytes > MOST_STACK:
        raise TooLargeError(
            f"PySDD needs a stack of {megabytes} MB for these {n_variables:,} variables, and this system gives a "
            f"thread {MOST_STACK}."
        )
    with _ONE_AT_A_TIME, ThreadPoolExecutor(1) as pool:
        usual = threading.stack_size(megabytes * 2**20)
        try:
            running = pool.submit(work)
        finally:
            threading.stack_size(usual)
        return running.result()
