"""What was decided for the user, said as a warning."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from psi_exact.base.errors import Option, Worded

Pieces = tuple[str | Option, ...]


class Note(Worded, UserWarning):
    """Something that was decided about the input, which the user should know of."""


_collected: ContextVar[list[Pieces] | None] = ContextVar("collected", default=None)


def note(*pieces: str | Option) -> None:
    if (notes := _collected.get()) is None:
        warnings.warn(Note(*pieces), stacklevel=2)
    else:
        notes.append(pieces)


@contextmanager
def collected_notes() -> Iterator[list[Pieces]]:
    """Notes go into this list, to be said somewhere else."""
    notes: list[Pieces] = []
    token = _collected.set(notes)
    try:
        yield notes
    finally:
        _collected.reset(token)
