"""Users' text, kept as text wherever it is shown."""

import warnings

from psi_exact.report.saving import inert

__all__ = ["Note", "inert", "note", "printable"]


class Note(UserWarning):
    """Something that was decided about the input, which the user should know of."""


def note(message: str) -> None:
    warnings.warn(message, Note, stacklevel=2)


def printable(value: object) -> str:
    """With control characters spelt out, so that none reaches a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))
