"""The five scores, from the few probabilities that an engine computes."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np

from psi_exact.base.arrays import LOGS, RATIONALS, Arithmetic, Array, log_of_fraction
from psi_exact.networks.priors import class_of

SCORE_NAMES = ("ps", "pn", "pns", "posterior", "blame")
TIE = 1e-10  # probabilities this close, relatively, differ by round-off alone
LONGEST_TIE = 1000  # steps of that size in a run of ties


@dataclass(frozen=True, eq=False)
class Marginals:
    """Logarithms of probabilities, or else fractions. `fixed` does not depend on rows outside `rows`.

    The arrays have a column for each of `rows`, and the two-dimensional ones a line for each value but 0.
    """

    fixed: float
    unfixed: float
    rows: Array
    fixed_if_changed: Array  # P(fixed(Y[i:=v]))
    unfixed_if_kept: Array  # P(not fixed(Y[i:=y]))
    decides: Array  # P(fixed(Y[i:=v]) and not fixed(Y[i:=y]))

    @classmethod
    def constant(cls, fixed: bool, n_values: int, numbers: Arithmetic = LOGS) -> "Marginals":
        none = numbers.zeros((n_values - 1, 0))
        yes, no = (numbers.one, numbers.zero) if fixed else (numbers.zero, numbers.one)
        return cls(yes, no, np.empty(0, dtype=np.intp), none, none[0], none)

    def on(self, rows: Array) -> "Marginals":
        """With a column for each of `rows`, which include its own."""
        order = np.argsort(rows)
        places = order[np.searchsorted(rows, self.rows, sorter=order)]

        def widened(columns: Array, elsewhere: float) -> Array:
            wide = np.full((*columns.shape[:-1], len(rows)), elsewhere)
            wide[..., places] = columns
            return wide

        fixed_if, unfixed_if = widened(self.fixed_if_changed, self.fixed), widened(self.unfixed_if_kept, self.unfixed)
        return Marginals(self.fixed, self.unfixed, rows, fixed_if, unfixed_if, widened(self.decides, -np.inf))


@dataclass(frozen=True, eq=False)
class Scores:
    """One error's scores: arrays with an entry for each training row.

    `log_blame` keeps the order of labels whose `blame` is below the smallest float. `suggested` holds class
    names, and `engine` says which engine counted.
    """

    is_estimate: ClassVar[bool] = False

    ps: Array
    pn: Array
    pns: Array
    posterior: Array
    blame: Array
    log_blame: Array
    suggested: Array
    log_p_fixed: float
    engine: str

    @property
    def p_fixed(self) -> float:
        return math.exp(self.log_p_fixed)


@dataclass(frozen=True, eq=False)
class RationalScores(Scores):
    """Scores with no round-off: the five arrays and `p_fixed` hold `fractions.Fraction`s."""

    fraction_fixed: Fraction

    @property
    def p_fixed(self) -> Any:
        return self.fraction_fixed


def scores_from(found: Marginals, prior: Array, observed: Array, classes: Array, engine: str) -> Scores:
    # Near 1, only the complement has the digits.
    log_p_fixed = math.log1p(-math.exp(found.unfixed)) + 0.0 if found.unfixed < -1 else found.fixed
    scores, log_blame, value = _defined(found, log_p_fixed, prior, LOGS, TIE)
    suggested = classes[class_of(value, observed)]
    return Scores(**scores, log_blame=log_blame, suggested=suggested, log_p_fixed=log_p_fixed, engine=engine)


def rational_scores_from(found: Marginals, prior: Array, observed: Array, classes: Array) -> RationalScores:
    p_fixed = Fraction(found.fixed)
    scores, _, value = _defined(found, p_fixed, prior, RATIONALS, 0)
    return RationalScores(
        **{name: RATIONALS.decode(column) for name, column in scores.items()},
        log_blame=np.array([log_of_fraction(blame) for blame in scores["blame"]]),
        suggested=classes[class_of(value, observed)],
        log_p_fixed=log_of_fraction(p_fixed),
        engine="diagram",
        fraction_fixed=p_fixed,
    )


def _defined(
    found: Marginals, p_fixed: Any, prior: Array, numbers: Arithmetic, tie: float
) -> tuple[dict[str, Array], Array, Array]:
    """The five scores by their definitions; `blame` as `numbers` hold it; and each row's suggested value."""
    rows, n_rows = found.rows, prior.shape[1]
    changes = numbers.encode(prior[1:].take(rows, axis=1))
    wrong_and_fixed = numbers.total(numbers.times(changes, found.fixed_if_changed))
    causes = numbers.times(changes, found.decides)
    cause = numbers.total(causes)
    pns = numbers.ratio(cause, numbers.total(changes))

    def per_row(values: Array, elsewhere: Array | float = 0) -> Array:
        spread: Array = np.full(n_rows, elsewhere, dtype=numbers.dtype)
        spread[rows] = values
        return spread

    blame = per_row(numbers.ratio(cause, p_fixed), numbers.zero)
    unmoved = np.minimum(prior[1:].sum(axis=0), 1) if p_fixed > numbers.zero else 0
    value = np.ones(n_rows, dtype=np.intp)
    if len(prior) > 2:
        value[rows] += np.argmax(causes >= causes.max(axis=0) - tie, axis=0)
    scores = {
        "ps": per_row(numbers.decode(numbers.ratio(cause, wrong_and_fixed))),
        "pn": per_row(numbers.decode(numbers.ratio(pns, found.unfixed_if_kept)) * (prior[0, rows] > 0)),
        "pns": per_row(numbers.decode(pns)),
        "posterior": per_row(numbers.decode(numbers.ratio(wrong_and_fixed, p_fixed)), unmoved),
        "blame": numbers.decode(blame),
    }
    return scores, blame, value


def best_first(logs: Array, most: int) -> Array:
    """Positions of the `most` largest probabilities above 0. Ties, up to round-off, go to the first."""
    floor = np.partition(logs, -most)[-most] - LONGEST_TIE * TIE if most < len(logs) else -np.inf
    candidates = np.flatnonzero((logs >= floor) & (logs > -np.inf))
    order = candidates[np.argsort(-logs[candidates], kind="stable")]
    tier = np.cumsum(np.diff(logs[order], prepend=np.inf) < -TIE)
    return np.asarray(order[np.lexsort((order, tier))][:most])
