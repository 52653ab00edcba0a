"""Numbers and lists, as a sentence has them."""

from collections.abc import Sequence


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def figure(value: float) -> str:
    """Three decimals, without rounding a small number to 0 or a chance to 1."""
    if 0 < abs(value) < 0.001:
        return f"{value:.1e}"
    return ">0.999" if 0.9995 <= value < 1 else f"{value:.3f}"


def chance(value: float) -> str:
    """As a percentage, without rounding a small chance to none or a large one to certainty."""
    if 0 < value < 0.0095:
        return "<0.1%" if value < 0.001 else f"{value:.1%}"
    return ">99%" if 0.995 <= value < 1 else f"{value:.0%}"


def amount(expected: float) -> str:
    """An expected number of things. One that is below 1 is not rounded to none."""
    return f"{expected:.1f}" if expected < 0.95 else f"{expected:,.0f}"


def listing(items: Sequence[object]) -> str:
    *first, last = map(str, items)
    return f"{', '.join(first)} and {last}" if first else last
