"""The sentences about an error, which the terminal and the page share."""

import math
from typing import Any

ENGINE_NAMES = {"sdd": "PySDD", "lifted": "the lifted engine"}


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def figure(value: float) -> str:
    """Three decimals, without rounding a small number to 0 or a chance to 1."""
    if 0 < abs(value) < 0.001:
        return f"{value:.1e}"
    return ">0.999" if 0.9995 <= value < 1 else f"{value:.3f}"


def p_fixed(error: Any) -> str:
    if -math.inf < error["log_p_fixed"] < -700:
        return f"about 1e{error['log_p_fixed'] / math.log(10):.0f}"
    return figure(error["p_fixed"])


def verdict(error: Any) -> str:
    if error["log_p_fixed"] == -math.inf:
        return "No relabelling that this prior allows fixes it: p_fixed = 0."
    return f"p_fixed = {p_fixed(error)}."


def exactness(error: Any) -> str:
    if error["exact_for"] == "refit":
        subject = "refits of the model"
    else:
        subject = f"a gray box that stands in for refits (rival: {error['rival']})"
    return f"Exact for {subject}, counted by {ENGINE_NAMES[error['engine']]}."


def heading(name: object, error: Any) -> str:
    return f"Test row {name}: predicted {error['predicted']}, expected {error['expected']}"
