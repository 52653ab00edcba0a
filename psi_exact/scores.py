"""The five scores, from the few probabilities that an engine computes."""

import math
from dataclasses import dataclass

import numpy as np

from psi_exact.arrays import Array, log, log_ratio, log_sum
from psi_exact.priors import class_of

SCORE_NAMES = ("ps", "pn", "pns", "posterior", "blame")
TIE = 1e-10  # probabilities this close, relatively, differ by round-off alone


@dataclass(frozen=True, eq=False)
class Marginals:
    """Logarithms of probabilities. `fixed` does not depend on rows outside `rows`.

    The arrays have a column for each of `rows`, and the two-dimensional ones a line for each value but 0.
    """

    fixed: float
    unfixed: float
    rows: Array
    fixed_if_changed: Array  # P(fixed(Y[i:=v]))
    unfixed_if_kept: Array  # P(not fixed(Y[i:=y]))
    decides: Array  # P(fixed(Y[i:=v]) and not fixed(Y[i:=y]))

    @classmethod
    def constant(cls, fixed: bool, n_values: int) -> "Marginals":
        none = np.empty((n_values - 1, 0))
        yes, no = (0.0, -math.inf) if fixed else (-math.inf, 0.0)
        return cls(yes, no, np.empty(0, dtype=np.intp), none, np.empty(0), none)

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


def scores_from(found: Marginals, chances: Array, observed: Array, classes: Array, engine: str) -> Scores:
    # Near 1, only the complement has the digits.
    log_p_fixed = math.log1p(-math.exp(found.unfixed)) + 0.0 if found.unfixed < -1 else found.fixed
    rows = found.rows
    changes = log(chances[1:].take(rows, axis=1))
    doubt = log_sum(changes)
    wrong_and_fixed = log_sum(changes + found.fixed_if_changed)
    causes = changes + found.decides
    cause = log_sum(causes)
    log_pns = log_ratio(cause, doubt)

    def per_row(values: Array, elsewhere: Array | float = 0.0) -> Array:
        spread = np.full(len(observed), elsewhere)
        spread[rows] = values
        return spread

    log_blame = per_row(log_ratio(cause, log_p_fixed), -np.inf)
    unmoved = np.minimum(chances[1:].sum(axis=0), 1) if log_p_fixed > -math.inf else 0.0
    value = np.ones(len(observed), dtype=np.intp)
    if len(classes) > 2:
        value[rows] += np.argmax(causes >= causes.max(axis=0) - TIE, axis=0)
    return Scores(
        ps=per_row(np.exp(log_ratio(cause, wrong_and_fixed))),
        pn=per_row(np.exp(log_ratio(log_pns, found.unfixed_if_kept)) * (chances[0, rows] > 0)),
        pns=per_row(np.exp(log_pns)),
        posterior=per_row(np.exp(log_ratio(wrong_and_fixed, log_p_fixed)), unmoved),
        blame=np.exp(log_blame),
        log_blame=log_blame,
        suggested=classes[class_of(value, observed)],
        log_p_fixed=log_p_fixed,
        engine=engine,
    )


def best_first(logs: Array, most: int) -> Array:
    """Positions of the `most` largest probabilities above 0. Ties, up to round-off, go to the first."""
    floor = np.partition(logs, -most)[-most] - 1000 * TIE if most < len(logs) else -np.inf
    candidates = np.flatnonzero((logs >= floor) & (logs > -np.inf))
    order = candidates[np.argsort(-logs[candidates], kind="stable")]
    tier = np.cumsum(np.diff(logs[order], prepend=np.inf) < -TIE)
    return np.asarray(order[np.lexsort((order, tier))][:most])
