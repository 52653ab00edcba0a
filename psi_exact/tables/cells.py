"""A value from a typed file, as the text that would stand for it in a CSV file."""

import datetime
import json
import unicodedata
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

SHOWN_NUMBERS = 3  # of a vector, in a report


class StoredNumber(str):
    """A cell that the file holds as a number, so that its point is no thousands separator."""


class StoredVector(str):
    """A list of floats. Its text shows only the first, since spelling out a table of embeddings takes minutes."""

    numbers: Any


class Uncomputed(str):
    """A workbook's formula, whose value the file does not hold."""


class Respelt(str):
    """A cell that its library gives as other text, `raw`. Fingerprints in saved files are made from that."""

    raw: str

    def __new__(cls, text: str, raw: str = "") -> "Respelt":
        cell = super().__new__(cls, text)
        cell.raw = raw
        return cell


def spelt(value: object) -> str:
    if isinstance(value, Respelt | StoredNumber):
        return value
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value).strip()
    if isinstance(value, list | np.ndarray):
        return _list(value)
    if value is None or value != value:
        return ""
    if isinstance(value, float | Decimal):
        return StoredNumber(str(value).removesuffix(".0"))
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, datetime.timedelta):
        return str(pd.Timedelta(value))
    if isinstance(value, bytes):
        return _bytes(value)
    return _json(value) if isinstance(value, dict) else str(value)


def _list(items: Any) -> str:
    """A list of lists of one length, such as a small image, counts as one long list."""
    try:
        numbers = np.asarray(items)
    except ValueError:  # lists of several lengths
        return _json(items)
    if not numbers.size:
        return ""
    if numbers.dtype == object and all(isinstance(item, int | float | Decimal | None) for item in numbers.flat):
        numbers = numbers.astype(float)
    if numbers.dtype.kind in "biu":
        return _json((numbers.ravel() + 0).tolist())
    if numbers.dtype.kind != "f":
        return _json(items)
    first = ", ".join(f"{number:.4g}" for number in numbers.flat[:SHOWN_NUMBERS])
    rest = f" and {numbers.size - SHOWN_NUMBERS:,} more" if numbers.size > SHOWN_NUMBERS else ""
    vector = StoredVector(f"[{first}{rest}]")
    vector.numbers = numbers.ravel()
    return vector


def _bytes(content: bytes) -> str:
    """Some programs store text as bytes."""
    text = content.decode(errors="surrogateescape")
    return spelt(text) if "".join(text.split()).isprintable() else f"<{len(content)} bytes>"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=spelt)
