"""What was decided for the user, said as a warning."""

import warnings

from psi_exact.base.errors import Option, Worded


class Note(Worded, UserWarning):
    """Something that was decided about the input, which the user should know of."""


def note(*pieces: str | Option) -> None:
    warnings.warn(Note(*pieces), stacklevel=2)
