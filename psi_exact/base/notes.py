"""What was decided for the user, said as a warning."""

import warnings


class Note(UserWarning):
    """Something that was decided about the input, which the user should know of."""


def note(message: str) -> None:
    warnings.warn(message, Note, stacklevel=2)
