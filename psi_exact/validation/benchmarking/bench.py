"""Running methods over cases, budgets and seeds."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from psi_exact.base.errors import InputError, Option, require_choice, require_whole
from psi_exact.validation.benchmarking.baselines import baselines_for
from psi_exact.validation.benchmarking.journal import ABOUT, MEASURES, Journal, source_digest
from psi_exact.validation.case import Case
from psi_exact.validation.case_format import checksum
from psi_exact.validation.orders import rank_correlation, top_count, top_overlap
from psi_exact.validation.reported import read_reported, stated_calls
from psi_exact.validation.stopping import Runner, Sampler
from psi_exact.validation.suite import DIAGNOSTIC, SUITE_VERSION, AnyCase
from psi_exact.validation.validating import LEVEL, QUANTITIES, Truth, as_case, judged

BUDGETS = (1_000, 10_000, 100_000)
SEEDS = 3
TOP = 10


def bench(
    methods: Mapping[str, Sampler],
    cases: Sequence[Any] = DIAGNOSTIC,
    *,
    samples: Sequence[int] = BUDGETS,
    seeds: int = SEEDS,
    score: str = "ps",
    baselines: bool = True,
    timeout: float | None = None,
    resume: str | PathLike[str] | None = None,
) -> pd.DataFrame:
    """A DataFrame with a line for each run of each of `methods`, and of the baselines beside them.

    A method is a function `(case, samples, seed)` that returns what `validate` takes, or bare estimates. A blank
    estimate counts as 0. If a method raises, its line has the message under `failure`, and the rest go on.

    Parameters
    ----------
    timeout : seconds for each run of `methods`, which then run in a process of their own.
    resume : a CSV file to which each run is added as it ends. Runs that it already holds are not made again.
    """
    if timeout is not None and not (isinstance(timeout, Real) and 0 < timeout < math.inf):
        raise InputError(Option("timeout"), f" must be a positive number of seconds, not {timeout!r}.")
    timed = {name: (method, timeout) for name, method in methods.items()}
    return measure(timed, cases, samples, seeds, score, baselines, resume)


def measure(
    methods: Mapping[str, tuple[Sampler, float | None]],
    cases: Sequence[Any],
    samples: Sequence[int] = BUDGETS,
    seeds: int = SEEDS,
    score: str = "ps",
    baselines: bool = True,
    resume: str | PathLike[str] | None = None,
) -> pd.DataFrame:
    """`bench`, where each method comes with its own timeout."""
    require_choice("score", score, QUANTITIES)
    require_whole("seeds", seeds, 1)
    for budget in samples:
        require_whole("samples", budget, 1)
    journal = Journal(None if resume is None else Path(resume))
    runs: list[dict[str, Any]] = []
    with ExitStack() as workers:
        runners = {name: workers.enter_context(Runner(*timed)) for name, timed in methods.items()}
        sources = {name: source_digest(method) for name, (method, _) in methods.items()}
        for case in map(as_case, cases):
            others = baselines_for(case, score) if baselines else {}
            if taken := methods.keys() & others.keys():
                raise InputError(f"{min(taken)!r} is the name of a baseline. Give the method another.")
            everyone = runners | {name: Runner(method, None) for name, method in others.items()}
            runs += _runs(everyone, sources, case, list(map(int, samples)), seeds, score, journal)
    table = pd.DataFrame(runs, columns=[*ABOUT, *MEASURES])
    return table.astype({name: float for name, kind in MEASURES.items() if kind is float})


def _runs(
    runners: dict[str, Runner],
    sources: dict[str, str],
    case: AnyCase,
    samples: list[int],
    seeds: int,
    score: str,
    journal: Journal,
) -> Iterator[dict[str, Any]]:
    """`sources` has the caller's methods, whose failures are their own affair, and not the baselines."""
    truth, problem = None, (SUITE_VERSION, case.name, checksum(case.document), score)
    for name, budget, seed in itertools.product(runners, samples, range(seeds)):
        about, source = dict(zip(ABOUT, (*problem, name, budget, seed), strict=True)), sources.get(name, "")
        if (measures := journal.measures(about, source)) is None:
            if truth is None:
                truth = Truth.of(case, score)
                _ = case.network if isinstance(case, Case) else case.game  # built now, outside any run's time
            try:
                measures = _measured(runners[name], case, budget, seed, truth, score)
            except Exception as error:  # someone else's code, which must not cost the runs that worked
                if name not in sources:
                    raise
                measures = dict.fromkeys(MEASURES) | {"failure": f"{type(error).__name__}: {error}"}
            journal.add(about, source, measures)
        yield about | measures


def _measured(runner: Runner, case: AnyCase, budget: int, seed: int, truth: Truth, score: str) -> dict[str, Any]:
    output, seconds, calls = runner.timed(case, budget, seed)
    reported = read_reported(output, len(truth.values[score]), score)
    estimate, exact = np.nan_to_num(reported.estimate), truth.values[score]
    errors = estimate - exact
    return dict.fromkeys(MEASURES) | {
        "calls": float(calls) or stated_calls(output, score) or None,
        "rank_correlation": rank_correlation(estimate, exact),
        "precision_at_10": top_overlap(estimate, exact, top_count(TOP, len(exact))),
        "rms_error": float(np.sqrt(np.mean(errors**2))),
        "largest_error": float(abs(errors).max()),
        "blank_rows": int((~reported.answered).sum()),
        "verdict": None if reported.is_bare else judged(reported, truth, score, LEVEL, 1).verdict,
        "seconds": seconds,
    }
