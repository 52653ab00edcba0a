"""Judging a sampler's estimates against exact values."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, Option, require_choice
from psi_exact.engines.semivalues import SEMIVALUES
from psi_exact.networks.network import Network
from psi_exact.networks.scores import SCORE_NAMES, RationalScores, Scores
from psi_exact.validation.case import Case
from psi_exact.validation.convergence import Convergence
from psi_exact.validation.judgement import Judgement, Row
from psi_exact.validation.orders import rank_agreement, top_count, top_overlap
from psi_exact.validation.reported import Reported, read_reported
from psi_exact.validation.row_tests import RowTests
from psi_exact.validation.stored_scores import ROUND_OFF
from psi_exact.validation.suite import DIAGNOSTIC, AnyCase, load_case
from psi_exact.validation.value_case import ValueCase

LEVEL = 0.003  # three standard errors
BUDGETS = (1_000, 5_000, 20_000, 100_000)
SEEDS = 6  # runs at each budget, enough to tell a slope of -0.5 from a flat one
QUANTITIES = (*SCORE_NAMES, *SEMIVALUES, "group_ps")
USELESS_BIAS = 0.5  # a row in which so large a bias could hide has not been tested
MOST_OVERSHOOT = 0.5  # past its range; an unbiased estimate may stray a little beyond it


@dataclass(frozen=True, eq=False)
class Truth:
    """Exact values by the score's name. Those from fractions are right to their last digits, however small."""

    values: dict[str, Array]
    is_rational: bool = False
    exact_for: str | None = None

    @classmethod
    def of(cls, exact: Any, score: str) -> "Truth":
        if isinstance(exact, ValueCase) and score not in SEMIVALUES:
            raise InputError(f"{exact.name} has data values, so ", Option("score"), " must be shapley or banzhaf.")
        if isinstance(exact, Case | ValueCase):
            found = cls.of(
                exact.exact if isinstance(exact, Case) and score not in SEMIVALUES else exact.semivalues, score
            )
            return replace(found, exact_for=exact.exact_for)
        if isinstance(exact, pd.DataFrame) and score in SEMIVALUES and set(SEMIVALUES) <= set(exact.columns):
            return cls({name: exact[name].to_numpy(float) for name in SEMIVALUES})
        if isinstance(exact, Scores) and score not in SEMIVALUES:
            if exact.is_estimate:
                raise InputError("The values to validate against are estimates themselves. Use an exact engine.")
            if getattr(exact, score) is None:
                raise InputError(f"{score} needs a case or a network with groups, such as the case annotators-60.")
            names = SCORE_NAMES if score in SCORE_NAMES else [score]
            values = {name: getattr(exact, name).astype(float) for name in names}
            return cls(values, isinstance(exact, RationalScores), getattr(exact, "exact_for", None))
        with suppress(TypeError, ValueError):
            given = np.asarray(exact, dtype=float)
            if given.ndim == 1 and len(given) and ((given >= _lowest(score)) & (given <= 1)).all():
                return cls({score: given})
        raise InputError(
            f"exact must be a case, a network, its scores or semivalues, or each row's {score} from {_lowest(score)} "
            f"to 1, not {exact!r:.60}."
        )

    def slack(self, values: Array) -> Array:
        return ROUND_OFF * (abs(values) if self.is_rational else np.ones(len(values)))


def _lowest(score: str) -> int:
    return -1 if score in SEMIVALUES else 0


def validate(
    estimates: Any,
    exact: Any,
    *,
    score: str = "ps",
    level: float = LEVEL,
    top: int = 10,
    samples: Sequence[int] = BUDGETS,
    seeds: int = SEEDS,
) -> Judgement:
    """Test a sampler's estimates. A correct sampler fails with a chance of `level` at most, over all rows together.

    A run that leaves rows untested neither passes nor fails: it is inconclusive.

    Parameters
    ----------
    estimates : a DataFrame or a dict of columns: `estimate`, and either `hits` and `trials` (that row's accepted
        worlds) or `stderr`; `row` if they are not in order. NaN stands for no accepted world. Or the result of
        `score(engine="sampling")`. Or a function `sampler(case, samples, seed)` that returns such estimates.
    exact : a case, the name of one in the suite, a case file's path, a network, its `Scores`, or a value for each
        row. With the last two, a sampler's `case` is None.
    score : the quantity that was estimated: one of the five scores, "banzhaf" or "shapley"; or "group_ps", whose
        rows are the groups.
    top : how many of the highest rows to compare.
    samples, seeds : for a function, the budgets to run it at, and how often at each. Its error must fall as
        1/sqrt(samples), and its last run is tested row by row; each check gets half of `level`.
    """
    require_choice("score", score, QUANTITIES)
    if not isinstance(level, Real) or not 0 < level < 1 or not isinstance(top, Integral) or top < 1:
        raise InputError(f"level must lie between 0 and 1, and top must be 1 or more, not {level!r} and {top!r}.")
    case = as_case(exact) if isinstance(exact, AnyCase | Network | Path | str) else None
    truth = Truth.of(case or exact, score)
    values = truth.values[score]
    if not callable(estimates):
        reported = read_reported(estimates, len(values), score)
        if reported.is_bare:
            raise InputError("The estimates need the columns hits and trials, or else stderr, to be tested.")
        return judged(reported, truth, score, level, top)

    budgets = sorted(set(samples)) if np.ndim(samples) == 1 else []
    if len(budgets) < 2 or not all(isinstance(n, Integral) and n > 0 for n in (*budgets, seeds)) or seeds < 3:
        raise InputError("To see the error fall, samples must list two or more budgets, and seeds be 3 or more.")
    # No seed is used twice, so that the runs are independent.
    runs = [
        read_reported(estimates(case, int(n), k), len(values), score) for k, n in enumerate(np.repeat(budgets, seeds))
    ]
    convergence = Convergence.of(budgets, [_mirrored(run, values) for run in runs], abs(values), level / 2)
    judgement = judged(runs[-1], truth, score, level / 2, top)
    faults = (*judgement.faults, convergence.fault) if convergence.fault else judgement.faults
    p_value = judgement.p_value and min(2 * judgement.p_value, 1)
    return replace(judgement, level=level, faults=faults, p_value=p_value, convergence=convergence)


def assert_valid(estimates: Any, exact: Any = None, *, level: float = LEVEL, **options: Any) -> None:
    """For a test suite: raise an `AssertionError` with the report unless `validate` passes.

    Without `exact`, a sampler is run on each case of the diagnostic set, and they share `level`.
    """
    __tracebackhide__ = True
    if exact is None and not callable(estimates):
        raise InputError("Say which case these estimates are for, or give a function sampler(case, samples, seed).")
    cases = DIAGNOSTIC if exact is None else (exact,)
    for case in cases:
        judgement = validate(estimates, case, level=level / len(cases), **options)
        if not judgement:
            raise AssertionError(f"On the case {case}:\n{judgement}" if isinstance(case, str) else str(judgement))


def as_case(given: AnyCase | Network | Path | str) -> AnyCase:
    case = load_case(given) if isinstance(given, Path | str) else given
    return case if isinstance(case, Case | ValueCase) else Case.of(case)


def judged(reported: Reported, truth: Truth, score: str, level: float, top: int) -> Judgement:
    everywhere, rows = truth.values[score], np.flatnonzero(reported.answered)
    # A blank is the right answer where a score's condition is impossible, and the score is then 0.
    judgement = Judgement(
        score,
        level,
        faults=(),
        tested=len(rows),
        blank=len(everywhere) - len(rows),
        untested=int((~reported.answered & (everywhere != 0)).sum()),
        exact_for=truth.exact_for,
    )
    if not len(rows):
        return replace(judgement, untested=len(everywhere))
    estimate, top = RowTests(reported).estimate, top_count(top, len(everywhere))
    errors = estimate - everywhere[rows]
    judgement = replace(
        judgement,
        faults=_out_of_range(estimate, score),
        largest_error=float(abs(errors).max()),
        bias=float(errors.mean()),
        rank_agreement=rank_agreement(estimate, everywhere[rows]),
        top=top,
        top_overlap=top_overlap(np.nan_to_num(reported.estimate, nan=-np.inf), everywhere, top),
    )
    return judgement if reported.is_bare else _row_by_row(judgement, reported, truth)


def _out_of_range(estimate: Array, score: str) -> tuple[str, ...]:
    wild = estimate[(estimate < _lowest(score) - MOST_OVERSHOOT) | (estimate > 1 + MOST_OVERSHOOT)]
    if not len(wild):
        return ()
    hint = " If they are percentages, divide them by 100." * bool(abs(wild).max() <= 100)
    span = f"{score} lies between {_lowest(score)} and 1"
    return (f"{span}, but {len(wild):,} of the estimates do not, such as {wild[0]:.3g}.{hint}",)


def _mirrored(reported: Reported, exact: Array) -> Reported:
    """With the sign turned where a semivalue is below 0, so that every row is tested as a probability."""
    return replace(reported, estimate=np.where(exact < 0, -reported.estimate, reported.estimate))


def _row_by_row(judgement: Judgement, reported: Reported, truth: Truth) -> Judgement:
    score, level, rows = judgement.score, judgement.level, np.flatnonzero(reported.answered)

    def p_values_against(values: Array) -> Array:
        sizes = abs(values[rows])
        return len(rows) * RowTests(_mirrored(reported, values)).p_values(sizes, truth.slack(sizes))

    everywhere = truth.values[score]
    tests, exact, p_values = (
        RowTests(_mirrored(reported, everywhere)),
        abs(everywhere[rows]),
        p_values_against(everywhere),
    )
    covers = tests.covers(exact, truth.slack(exact))
    judgement = replace(
        judgement, p_value=min(float(p_values.min()), 1), coverage=float(covers.mean()) if len(covers) else None
    )
    if p_values.min() > level:
        # A probability cannot be biased past 0 or 1.
        room = np.stack([1 - exact, exact])
        detectable = tests.detectable(exact, truth.slack(exact), level)
        hidden = np.where((exact == 0) & (tests.estimate == 0), 0, np.minimum(detectable, room).max(axis=0))
        return replace(
            judgement,
            untested=judgement.untested + int((hidden >= USELESS_BIAS).sum()),
            detectable_bias=_common_bias(detectable, room),
            detectable_row_bias=float(np.fmax.reduce(hidden, initial=ROUND_OFF)),
        )

    failed = np.lexsort((-abs(tests.estimate - exact), p_values))[: (p_values <= level).sum()]
    faults = [*judgement.faults, f"The error in {len(failed):,} of them is more than their stated uncertainty allows."]
    if tests.is_guessed[failed].any():
        faults.append("Some have a stderr of 0. If that came of few accepted worlds, give their number as trials.")
    others = {name: values for name, values in truth.values.items() if name != score} | {f"1 - {score}": 1 - everywhere}
    estimate = RowTests(reported).estimate
    return replace(
        judgement,
        faults=tuple(faults),
        rejected=tuple(Row(int(rows[k]), float(estimate[k]), float(everywhere[rows[k]])) for k in failed),
        matches=tuple(name for name, values in others.items() if p_values_against(values).min() > level),
    )


def _common_bias(detectable: Array, room: Array) -> float:
    """The bias of all rows that shows in either direction, in the row that shows it best."""
    uncertain = ~np.isnan(detectable[0])
    if not uncertain.any():
        return ROUND_OFF
    return float(np.minimum(detectable[:, uncertain].min(axis=1), room[:, uncertain].max(axis=1)).max())
