"""Which spellings mean the same column, class or category."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from decimal import Decimal

from psi_exact.base.errors import some
from psi_exact.base.notes import note

_DECIMAL = re.compile(r"[+-]?(\d{1,25}\.?\d{0,25}|\.\d{1,25})")


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def name_key(name: str) -> str:
    return re.sub(r"[ _-]", "", _folded(name))


def matching_name(wanted: str, names: Collection[str]) -> str | None:
    """`wanted` itself, or the one name that differs from it only in case, spaces, hyphens and underscores."""
    if wanted in names:
        return wanted
    key = name_key(wanted)
    near = [name for name in names if name and name_key(name) == key]
    return near[0] if len(near) == 1 else None


def value_key(value: str) -> str:
    """The same for `Spam`, `spam` and `spam.`, and for `1` and `1.0`."""
    folded = _folded(value)
    if _DECIMAL.fullmatch(folded):
        return "{}/{}".format(*Decimal(folded).as_integer_ratio()) + " as a number"
    return folded.removesuffix(".") or folded


def usual_spellings(values: Iterable[str], column: str) -> dict[str, str]:
    """Each value's most frequent spelling."""
    groups: dict[str, list[str]] = {}
    for value, _ in Counter(values).most_common():
        groups.setdefault(value_key(value), []).append(value)
    if merged := [" = ".join(group) for group in groups.values() if len(group) > 1]:
        note(f"In column {column!r} these count as one value: {some(merged, 3)}. --as-typed keeps them apart.")
    return {value: group[0] for group in groups.values() for value in group}
