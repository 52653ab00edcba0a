"""Users' text, kept as text wherever it is shown."""

import re

_FORMULA = re.compile(r"[=+\-@\t\r']")
_NUMBER = re.compile(r"[+-]?[\d.]+([eE][+-]?\d+)?")


def printable(value: object) -> str:
    """With control characters spelt out, so that none reaches a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


def inert(cell: object) -> object:
    """With an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
