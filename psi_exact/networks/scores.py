"""The five scores, from the few probabilities that an engine computes."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from functools import reduce
from typing import Any, ClassVar, NamedTuple

import numpy as np

from psi_exact.base.arrays import (
    FLOATS,
    LOGS,
    RATIONALS,
    Arithmetic,
    Array,
    columns,
    is_every_row,
    log,
    log_of_fraction,
    log_ratio,
)
from psi_exact.networks.causes.laws import SharedCause
from psi_exact.networks.priors import class_of

SCORE_NAMES = ("ps", "pn", "pns", "posterior", "blame")
TIE = 1e-10  # probabilities this close, relatively, differ by round-off alone
LONGEST_TIE = 1000  # steps of that size in a run of ties


@dataclass(frozen=True, eq=False)
class Marginals:
    """Logarithms of probabilities, or else floats or fractions. `fixed` does not depend on rows outside `rows`.

    They hold under independent labels, as in one state of a shared cause.
    The arrays have a column for each of `rows`, and the two-dimensional ones a line for each value but 0. One
    column may stand for all, if the outcome is certain.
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

    def in_logs(self) -> "Marginals":
        """The logarithms of marginals that are plain floats."""
        fixed, unfixed = log(np.array([self.fixed, self.unfixed]))
        return Marginals(
            fixed, unfixed, self.rows, *map(log, (self.fixed_if_changed, self.unfixed_if_kept, self.decides))
        )

    def on(self, rows: Array) -> "Marginals":
        """With a column for each of `rows`, which include its own."""
        if rows is self.rows or np.array_equal(rows, self.rows):
            return self
        order = np.argsort(rows)
        places = order[np.searchsorted(rows, self.rows, sorter=order)]

        def widened(columns: Array, elsewhere: float) -> Array:
            wide = np.full((*columns.shape[:-1], len(rows)), elsewhere)
            wide[..., places] = columns
            return wide

        fixed_if, unfixed_if = widened(self.fixed_if_changed, self.fixed), widened(self.unfixed_if_kept, self.unfixed)
        return Marginals(self.fixed, self.unfixed, rows, fixed_if, unfixed_if, widened(self.decides, -np.inf))


@dataclass(frozen=True, eq=False)
class Joint:
    """The probabilities of which the scores are ratios, whatever the labels' law. They are held as `Marginals` are.

    A label **decides** where fixed(Y[i:=other]) and not fixed(Y[i:=y]).
    """

    fixed: Any
    unfixed: Any
    rows: Array
    causes: Array  # P(Y_i = v, fixed, not fixed(Y[i:=y])), with a line for each value but 0
    wrong_and_fixed: Array
    decides: Array
    kept_and_decides: Array
    kept_and_unfixed: Array
    unmoved: Array  # `posterior` as a plain number, for every training row; it counts outside `rows`
    cause_given_fixed: Array | None = None
    numbers: Arithmetic = LOGS
    parents_given_fixed: dict[Hashable, dict[Any, float]] | None = None
    groups: tuple[Array, Array] | None = None  # logs of P(fixed, not once it is restored), P(fixed, a label wrong)

    @classmethod
    def of(cls, found: Sequence[Marginals], cause: SharedCause, numbers: Arithmetic = LOGS) -> "Joint":
        """From the marginals in each state of `cause`."""
        same = all(state.rows is found[0].rows or np.array_equal(state.rows, found[0].rows) for state in found)
        rows = found[0].rows if same else reduce(np.union1d, (state.rows for state in found))
        found, chances = [state.on(rows) for state in found], numbers.encode(cause.chances)
        in_states = numbers.times(chances, np.array([state.fixed for state in found], dtype=numbers.dtype))
        fixed = numbers.total(in_states)
        unfixed = numbers.total(numbers.times(chances, [state.unfixed for state in found]))
        given_fixed = numbers.decode(numbers.ratio(in_states, fixed))
        weights = numbers.times(chances[:, None, None], numbers.encode(columns(cause.priors, rows)))
        n_rows = cause.priors.shape[2]
        return cls(
            fixed,
            unfixed,
            rows,
            *summed_over_states(found, weights, chances[:, None], columns(cause.prior, rows), numbers),
            unmoved=np.zeros(n_rows)
            if len(rows) == n_rows
            else np.minimum(given_fixed @ cause.priors[:, 1:].sum(axis=1), 1),
            cause_given_fixed=None if cause.is_independent else given_fixed,
            numbers=numbers,
        )


def summed_over_states(
    found: Sequence[Marginals], weights: Array, chances: Array, prior: Array, numbers: Arithmetic = LOGS
) -> tuple[Array, Array, Array, Array, Array]:
    """A `Joint`'s arrays for the rows, from `found` given each state of the causes that a row has.

    `chances` is P(state), and `weights` is P(state, Y_i = v): a label's own value is evidence on the state. The
    value of an intervention is not, so "other" follows the `prior` itself.
    """
    times, total = numbers.times, numbers.total
    changes = numbers.encode(prior[1:])
    others = numbers.ratio(changes, total(changes))
    decides = [total(times(others, state.decides)) for state in found]

    def mixed(shares: Array, in_states: list[Array]) -> Array:
        if numbers is not FLOATS:
            return total([times(share, state) for share, state in zip(shares, in_states, strict=True)])
        mixture: Array = shares[0] * in_states[0]
        for share, state in zip(shares[1:], in_states[1:], strict=True):
            mixture += share * state  # in place, so that it stays in the processor's cache
        return mixture

    return (
        mixed(weights[:, 1:], [state.decides for state in found]),
        total(mixed(weights[:, 1:], [state.fixed_if_changed for state in found])),
        mixed(chances, decides),
        mixed(weights[:, 0], decides),
        mixed(weights[:, 0], [state.unfixed_if_kept for state in found]),
    )


@dataclass(frozen=True, eq=False)
class Scores:
    """One error's scores: arrays with an entry for each training row.

    `log_blame` keeps the order of labels whose `blame` is below the smallest float. `suggested` holds class
    names, and `engine` says which engine counted. `cause_given_fixed` is P(state given fixed) for each state of the
    labels' shared cause, and `parents_given_fixed` the same by name for the causes in a user's own network.
    `group_ps` and `group_blame` have an entry for each group. Each of these four is None where it does not apply.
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
    _: KW_ONLY
    cause_given_fixed: Array | None = None
    parents_given_fixed: dict[Hashable, dict[Any, float]] | None = None
    group_ps: Array | None = None
    group_blame: Array | None = None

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


class SetScores(NamedTuple):
    """Of a set of labels together: its `group_ps`, and its `group_blame` times `p_fixed`."""

    ps: float
    p_cause: float


def joint_scores(joint: Joint, observed: Array, classes: Array, engine: str) -> Scores:
    as_logs = np.asarray if joint.numbers is LOGS else _log_of_chances
    fixed, unfixed = as_logs(np.array([joint.fixed, joint.unfixed])).tolist()
    # Near 1, only the complement has the digits.
    log_p_fixed = math.log1p(-math.exp(unfixed)) + 0.0 if unfixed < -1 else fixed
    scores, blame, value = _defined(joint, log_p_fixed if joint.numbers is LOGS else joint.fixed, joint.numbers, TIE)
    return Scores(
        **scores,
        log_blame=as_logs(blame),
        suggested=classes.take(class_of(value, observed)),
        log_p_fixed=log_p_fixed,
        engine=engine,
        cause_given_fixed=joint.cause_given_fixed,
        parents_given_fixed=joint.parents_given_fixed,
        group_ps=None if joint.groups is None else np.exp(log_ratio(*joint.groups)),
        group_blame=None if joint.groups is None else np.exp(log_ratio(joint.groups[0], log_p_fixed)),
    )


def _log_of_chances(chances: Array) -> Array:
    """Half of a table's labels have no blame, and the logarithm of 0 takes NumPy three times as long."""
    logs, possible = np.full(len(chances), -np.inf), np.flatnonzero(chances > 0)
    logs[possible] = np.log(chances.take(possible))
    return logs


def rational_joint_scores(joint: Joint, observed: Array, classes: Array) -> RationalScores:
    p_fixed = Fraction(joint.fixed)
    scores, _, value = _defined(joint, p_fixed, RATIONALS, 0)
    fractions: dict[str, Any] = {name: RATIONALS.decode(column) for name, column in scores.items()}
    return RationalScores(
        **fractions,
        log_blame=np.array([log_of_fraction(blame) for blame in scores["blame"]]),
        suggested=classes.take(class_of(value, observed)),
        log_p_fixed=log_of_fraction(p_fixed),
        engine="diagram",
        cause_given_fixed=joint.cause_given_fixed,
        fraction_fixed=p_fixed,
    )


def _defined(joint: Joint, p_fixed: Any, numbers: Arithmetic, tie: float) -> tuple[dict[str, Any], Array, Array]:
    """The five scores by their definitions; `blame` as `numbers` hold it; and each row's suggested value."""
    rows, n_rows, causes = joint.rows, len(joint.unmoved), joint.causes
    cause, has_all_rows = numbers.total(causes), is_every_row(rows, n_rows)

    def per_row(values: Array, elsewhere: Array | float = 0) -> Array:
        if has_all_rows:
            return values
        spread: Array = np.full(n_rows, elsewhere, dtype=numbers.dtype)
        spread[rows] = values
        return spread

    def share(part: Array, whole: Any, elsewhere: Array | float = 0) -> Array:
        return per_row(numbers.decode(numbers.ratio(part, whole)), elsewhere)

    blame = per_row(numbers.ratio(cause, p_fixed), numbers.zero)
    value = np.ones(n_rows, dtype=np.intp)
    if len(causes) > 1:
        value[rows] += np.argmax(causes >= numbers.times(causes.max(axis=0), numbers.encode(np.array(1 - tie))), axis=0)
    scores = {
        "ps": share(cause, joint.wrong_and_fixed),
        "pn": share(joint.kept_and_decides, joint.kept_and_unfixed),
        "pns": share(joint.decides, numbers.one),
        "posterior": share(joint.wrong_and_fixed, p_fixed, joint.unmoved),
        "blame": numbers.decode(blame),
    }
    return scores, blame, value


def best_first(logs: Array, most: int) -> Array:
    """Positions of the `most` largest probabilities above 0. Similarities, up to round-off, go to the first."""
    floor = np.partition(logs, -most)[-most] - LONGEST_TIE * TIE if most < len(logs) else -np.inf
    candidates = np.flatnonzero(logs >= max(floor, np.finfo(float).min))
    order = candidates[np.argsort(-logs[candidates])]
    keys = logs[order]
    if (is_lower := keys[1:] < keys[:-1] - TIE).all():
        return np.asarray(order[:most])
    return np.asarray(np.sort(np.append(0, is_lower.cumsum()) * len(logs) + order)[:most] % len(logs))
