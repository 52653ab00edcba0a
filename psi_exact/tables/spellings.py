"""Which spellings mean the same column, class or category."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from decimal import Decimal
from itertools import groupby
from typing import Any

from psi_exact.base.errors import Option, some
from psi_exact.base.notes import note

_DECIMAL = re.compile(r"[+-]?(\d{1,25}\.?\d{0,25}|\.\d{1,25})")
_QUOTED = r"""(?:"[^"]*"|'[^']*')"""
_CHOICES = re.compile(rf"(\{{{_QUOTED}: ?)?[\[({{](?P<items>({_QUOTED},? ?)+)[\])}}]\}}?")


def plain_forms(text: str) -> str:
    """With full-width letters, ligatures and odd spaces made ordinary. Powers and fractions stay: 10³ is not 103."""
    if text.isascii():
        return text
    runs = groupby(text, lambda character: unicodedata.category(character) == "No")
    return "".join("".join(run) if stays else unicodedata.normalize("NFKC", "".join(run)) for stays, run in runs)


def _folded(text: str) -> str:
    return " ".join(plain_forms(text).casefold().split())


def choices(cell: str) -> list[str]:
    """The items of a list of words, as JSON, Python or an annotation tool writes it. Other cells have none."""
    listed = _CHOICES.fullmatch(cell)
    return [item[1:-1] for item in re.findall(_QUOTED, listed["items"])] if listed else []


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
    """A key that `Spam`, `spam` and `spam.` share, as do `1` and `1.0`. A list of one choice counts as that choice."""
    folded = _folded(value)
    if len(chosen := choices(folded)) == 1:
        folded = chosen[0]
    if _DECIMAL.fullmatch(folded):
        return "{}/{}".format(*Decimal(folded).as_integer_ratio()) + " as a number"
    return folded.removesuffix(".") or folded


def usual_spellings(values: Iterable[str], column: str) -> dict[str, str]:
    """Each value's most frequent spelling."""
    groups: dict[str, list[str]] = {}
    for value, _ in Counter(values).most_common():
        groups.setdefault(value_key(value), []).append(value)
    if merged := [" = ".join(group) for group in groups.values() if len(group) > 1]:
        said = f"In column {column!r} these count as one value: {some(merged, 3)}. "
        note(said, Option("as_typed", True), " keeps them apart.")
    return {value: group[0] for group in groups.values() for value in group}


def matching_values(cells: Iterable[str], values: Collection[Any]) -> dict[str, Any]:
    """The one of `values` that each distinct cell spells, or None."""
    known = {value_key(str(value)): value for value in values} | {str(value): value for value in values}
    return {cell: known.get(cell, known.get(value_key(cell))) for cell in dict.fromkeys(cells)}
