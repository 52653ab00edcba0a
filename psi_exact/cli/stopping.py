"""Ctrl-C that keeps what is finished. The child raises a flag once it has answers, for the supervisor to see."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

FLAG_VARIABLE = "PSI_EXACT_ANSWERS_FLAG"
# Not SIGINT itself, which the child's own workers must go on ignoring. Windows has no such signal.
WRAP_UP = getattr(signal, "SIGUSR1", None)


def _interrupt(number: int, _: FrameType | None) -> None:
    signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def flag_answers() -> None:
    """From now on, the first Ctrl-C reaches this process as a KeyboardInterrupt."""
    if WRAP_UP and (flag := os.environ.get(FLAG_VARIABLE)) and not Path(flag).exists():
        signal.signal(WRAP_UP, _interrupt)
        Path(flag).touch()


@contextmanager
def until_answers_are_safe() -> Iterator[None]:
    """Afterwards the child only writes them, so it is left to finish."""
    try:
        yield
    finally:
        if WRAP_UP and FLAG_VARIABLE in os.environ:
            signal.signal(WRAP_UP, signal.SIG_IGN)
