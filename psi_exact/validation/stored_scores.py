"""A case's exact values in JSON: fractions as text, or else numbers."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from psi_exact.base.arrays import log, log_of_fraction
from psi_exact.base.errors import InputError
from psi_exact.networks.network import Network
from psi_exact.networks.scores import SCORE_NAMES, RationalScores, Scores
from psi_exact.validation.case_format import Problem, require_keys

ROUND_OFF = 1e-9  # what the float engines promise
DIGITS = 12  # more than are promised, and fewer than differ between processors


def written_scores(scores: Scores, network: Network) -> dict[str, Any]:
    def written(number: Any) -> Any:
        return str(number) if isinstance(scores, RationalScores) else float(f"{number:.{DIGITS}g}")

    position = {name: k for k, name in enumerate(network.classes.tolist())}
    return {
        "p_fixed": written(scores.p_fixed),
        "log_p_fixed": scores.log_p_fixed if scores.log_p_fixed > -math.inf else None,
        **{name: [written(number) for number in getattr(scores, name)] for name in SCORE_NAMES},
        **({} if scores.group_ps is None else {"group_ps": [written(number) for number in scores.group_ps]}),
        "suggested": [position[name] for name in scores.suggested.tolist()],
    }


def read_scores(stored: Any, problem: Problem) -> Scores:
    n_rows, classes = len(problem.observed), problem.classes
    sizes = {} if problem.groups is None else {"group_ps": problem.groups.max() + 1}
    require_keys(stored, '"exact"', ("p_fixed", "log_p_fixed", *SCORE_NAMES, *sizes, "suggested"))
    is_rational = isinstance(stored["p_fixed"], str)
    try:
        read: Any = Fraction if is_rational else float
        scores: dict[str, Any] = {name: np.reshape(list(map(read, stored[name])), n_rows) for name in SCORE_NAMES}
        scores |= {name: np.reshape(list(map(float, stored[name])), size) for name, size in sizes.items()}
        p_fixed = read(stored["p_fixed"])
        rest: dict[str, Any] = {
            "suggested": classes[stored["suggested"]].reshape(n_rows),
            "log_p_fixed": -math.inf if stored["log_p_fixed"] is None else float(stored["log_p_fixed"]),
            "engine": "stored",
        }
        if not all(0 <= number <= 1 for column in (*scores.values(), [p_fixed]) for number in column):
            raise ValueError("one lies outside 0 to 1")
    except (ArithmeticError, IndexError, TypeError, ValueError) as error:
        raise InputError(f'"exact" must hold {n_rows:,} probabilities for each score: {error}.') from None
    if is_rational:
        log_blame = np.array([log_of_fraction(blame) for blame in scores["blame"]])
        return RationalScores(**scores, **rest, log_blame=log_blame, fraction_fixed=Fraction(p_fixed))
    return Scores(**scores, **rest, log_blame=log(scores["blame"]))


def differences(stored: Scores, fresh: Scores) -> list[str]:
    """The scores that differ: at all between fractions, else by more than round-off."""
    allowed = 0 if isinstance(stored, RationalScores) and isinstance(fresh, RationalScores) else ROUND_OFF
    names = [
        name
        for name in (*SCORE_NAMES, "p_fixed", *["group_ps"] * (stored.group_ps is not None))
        if np.max(abs(getattr(stored, name) - getattr(fresh, name))) > allowed
    ]
    if not math.isclose(stored.log_p_fixed, fresh.log_p_fixed, rel_tol=10.0**-DIGITS, abs_tol=ROUND_OFF):
        names.append("log_p_fixed")
    if not allowed and (stored.suggested != fresh.suggested).any():
        names.append("suggested")
    return names
