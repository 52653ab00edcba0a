"""Users' text, kept as text in a terminal."""

JOINERS = "\u200c\u200d"  # part of the spelling in Persian and in Indian scripts


def printable(value: object) -> str:
    """With control characters spelt out, so that none reaches a terminal."""
    return "".join(c if c.isprintable() or c in JOINERS else repr(c)[1:-1] for c in str(value))
