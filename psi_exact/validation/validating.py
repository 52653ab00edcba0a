"""Judging a sampler's estimates against exact values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, require_choice
from psi_exact.networks.network import Network
from psi_exact.networks.scores import SCORE_NAMES, RationalScores, Scores
from psi_exact.validation.case import Case
from psi_exact.validation.convergence import Convergence
from psi_exact.validation.judgement import Judgement, Row
from psi_exact.validation.orders import rank_agreement, top_overlap
from psi_exact.validation.reported import Reported, read_reported
from psi_exact.validation.row_tests import RowTests
from psi_exact.validation.stored_scores import ROUND_OFF
from psi_exact.validation.suite import DIAGNOSTIC, load_case

LEVEL = 0.003  # three standard errors
BUDGETS = (1_000, 5_000, 20_000, 100_000)
SEEDS = 6  # runs at each budget, enough to tell a slope of -0.5 from a flat one
Sampler = Callable[[Any, int, int], Any]


@dataclass(frozen=True, eq=False)
class Truth:
    """Exact values by the score's name. Those from fractions are right to their last digits, however small."""

    values: dict[str, Array]
    is_rational: bool

    @classmethod
    def of(cls, exact: Any, score: str) -> "Truth":
        if isinstance(exact, Scores):
            if exact.is_estimate:
                raise InputError("The values to validate against are estimates themselves. Use an exact engine.")
            return cls(
                {name: getattr(exact, name).astype(float) for name in SCORE_NAMES}, isinstance(exact, RationalScores)
            )
        try:
            values = np.asarray(exact, dtype=float)
            if values.ndim == 1 and len(values) and ((values >= 0) & (values <= 1)).all():
                return cls({score: values}, False)
        except (TypeError, ValueError):
            pass
        raise InputError(
            f"exact must be a case, a network, its scores or a probability for each row, not {exact!r:.60}."
        )

    def slack(self, values: Array) -> Array:
        return ROUND_OFF * (values if self.is_rational else np.ones(len(values)))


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

    Parameters
    ----------
    estimates : a DataFrame or a dict of columns: `estimate`, and either `hits` and `trials` (that row's accepted
        worlds) or `stderr`; `row` if they are not in order. NaN stands for no accepted world. Or the result of
        `score(engine="sampling")`. Or a function `sampler(case, samples, seed)` that returns such estimates.
    exact : a case, the name of one in the suite, a case file's path, a network, its `Scores`, or a value for each
        row. With the last two, a sampler's `case` is None.
    score : the quantity that was estimated.
    top : how many of the highest rows to compare.
    samples, seeds : for a function, the budgets to run it at, and how often at each. Its error must fall as
        1/sqrt(samples), and its last run is tested row by row; each check gets half of `level`.
    """
    require_choice("score", score, SCORE_NAMES)
    if not isinstance(level, Real) or not 0 < level < 1 or not isinstance(top, Integral) or top < 1:
        raise InputError(f"level must lie between 0 and 1, and top must be 1 or more, not {level!r} and {top!r}.")
    case = as_case(exact) if isinstance(exact, Case | Network | Path | str) else None
    truth = Truth.of(case.exact if case else exact, score)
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
    convergence = Convergence.of(budgets, runs, values, level / 2)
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


def as_case(given: Case | Network | Path | str) -> Case:
    if isinstance(given, Path | str):
        return load_case(given)
    return given if isinstance(given, Case) else Case.of(given)


def judged(reported: Reported, truth: Truth, score: str, level: float, top: int) -> Judgement:
    tests, everywhere = RowTests(reported), truth.values[score]
    rows, exact = tests.rows, everywhere[tests.rows]
    if not len(rows):
        return Judgement(score, level, ("No row has an accepted world, so nothing can be tested.",), 0, len(everywhere))
    errors, top = tests.estimate - exact, min(top, max(len(everywhere) // 2, 1))
    judgement = Judgement(
        score,
        level,
        faults=(),
        tested=len(rows),
        blank=len(everywhere) - len(rows),
        largest_error=float(abs(errors).max()),
        bias=float(errors.mean()),
        rank_agreement=rank_agreement(tests.estimate, exact),
        top=top,
        top_overlap=top_overlap(np.nan_to_num(reported.estimate, nan=-np.inf), everywhere, top),
    )
    if reported.is_bare:
        return judgement
    slack = truth.slack(exact)
    p_values, covers = len(rows) * tests.p_values(exact, slack), tests.covers(exact, slack)
    judgement = replace(
        judgement, p_value=min(float(p_values.min()), 1), coverage=float(covers.mean()) if len(covers) else None
    )
    if p_values.min() > level:
        common, alone = _sensitivity(tests.detectable(exact, slack, level), exact, judgement.blank > 0)
        return replace(judgement, detectable_bias=common, detectable_row_bias=alone)

    failed = np.lexsort((-abs(errors), p_values))[: (p_values <= level).sum()]
    faults = [f"The error in {len(failed):,} of them is more than their stated uncertainty allows."]
    if tests.is_guessed[failed].any():
        faults.append("Some have a stderr of 0. If that came of few accepted worlds, give their number as trials.")
    others = {name: values for name, values in truth.values.items() if name != score} | {f"1 - {score}": 1 - everywhere}
    return replace(
        judgement,
        faults=tuple(faults),
        rejected=tuple(Row(int(rows[k]), float(tests.estimate[k]), float(exact[k])) for k in failed),
        matches=tuple(
            name
            for name, values in others.items()
            if len(rows) * tests.p_values(values[rows], truth.slack(values[rows])).min() > level
        ),
    )


def _sensitivity(detectable: Array, exact: Array, has_blanks: bool) -> tuple[float, float]:
    """The bias that shows in either direction: in the row that shows it best, and in the one that shows it least."""
    uncertain = ~np.isnan(detectable[0])
    if not uncertain.any():
        return (np.inf, np.inf) if has_blanks else (ROUND_OFF, ROUND_OFF)
    detectable, room = detectable[:, uncertain], np.stack([1 - exact, exact])[:, uncertain]
    # A probability cannot be biased past 0 or 1.
    common = np.minimum(detectable.min(axis=1), room.max(axis=1)).max()
    alone = np.minimum(detectable, room).max()
    return float(common if common < room.max() else np.inf), float(alone if alone < 0.5 and not has_blanks else np.inf)
