"""Everything that the package raises on purpose."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self


@dataclass(frozen=True)
class Option:
    """An argument that a message names. Python and the command line each spell it in their own way."""

    name: str
    value: object = None

    def __str__(self) -> str:
        value = f'"{self.value}"' if isinstance(self.value, str) else self.value
        return f"{self.name}={'' if value is None else value}"


class Worded(Exception):
    """A refusal or a warning. Its `args` are the pieces of its message, in order: text, and `Option`s."""

    def __str__(self) -> str:
        return self.worded(str)

    @property
    def options(self) -> list[Option]:
        return [piece for piece in self.args if isinstance(piece, Option)]

    def worded(self, spell: Callable[[Option], str]) -> str:
        return "".join(spell(piece) if isinstance(piece, Option) else str(piece) for piece in self.args)

    def bare(self) -> Self:
        """A copy to keep. It has no traceback, which would hold on to the arrays of the failed work."""
        return type(self)(*self.args)


class PsiError(Worded):
    """Base of every refusal."""


class InputError(PsiError, ValueError):
    """An argument or a file is not what it must be."""


class UnsupportedError(InputError):
    """The input is sound, but the method asked for does not cover it."""


class UnrepeatableError(UnsupportedError):
    """Two fits of the model on the same labels differ."""


class TooLargeError(PsiError):
    """The job is past its budget. The message says what would fit."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C came after some errors were scored. `result` has those."""

    def __init__(self, result: Any) -> None:
        super().__init__("The errors that were scored are in this exception's `result`.")
        self.result = result


def _subject(name: str) -> str | Option:
    """An argument's name as an option. Anything else, such as "A tag", is text."""
    return Option(name) if name.isidentifier() else name


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(_subject(name), f" must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def require_whole(name: str, value: Any, least: int, most: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        span = f"of {least} or more" if most == math.inf else f"from {least} to {most:,}"
        raise InputError(_subject(name), f" must be a whole number {span}, not {value!r}.")


def some(items: Collection[object], most: int = 5) -> str:
    """The first few items, for a message."""
    shown = ", ".join(repr(item) for item, _ in zip(items, range(most), strict=False))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"
