"""Users' text, kept as text in a terminal."""


def printable(value: object) -> str:
    """With control characters spelt out, so that none reaches a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))
