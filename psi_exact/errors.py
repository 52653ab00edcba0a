"""Everything that the package raises on purpose."""

import math
from collections.abc import Collection
from numbers import Integral
from typing import Any


class PsiError(Exception):
    """Base of every refusal."""


class InputError(PsiError, ValueError):
    """An argument or a file is not what it must be."""


class UnsupportedError(InputError):
    """The input is sound, but the method asked for does not cover it."""


class TooLargeError(PsiError):
    """The job is past its budget. The message says what would fit."""


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def require_whole(name: str, value: Any, least: int, most: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        span = f"of {least} or more" if most == math.inf else f"from {least} to {most:,}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}.")


def some(items: Collection[object], most: int = 5) -> str:
    """The first few items, for a message."""
    shown = ", ".join(repr(item) for item, _ in zip(items, range(most), strict=False))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"
