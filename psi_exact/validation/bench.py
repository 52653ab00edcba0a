"""Running methods over cases, budgets and seeds."""

import itertools
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from psi_exact.base.errors import InputError, require_choice
from psi_exact.networks.scores import SCORE_NAMES
from psi_exact.validation.baselines import baselines
from psi_exact.validation.case import Case
from psi_exact.validation.case_format import checksum
from psi_exact.validation.reported import read_reported
from psi_exact.validation.suite import DIAGNOSTIC, SUITE_VERSION
from psi_exact.validation.validating import LEVEL, Sampler, Truth, as_case, judged

BUDGETS = (1_000, 10_000, 100_000)
SEEDS = 3
MEASURES = ("rms_error", "largest_error", "blank_rows", "verdict", "seconds", "failure")


def bench(
    methods: Mapping[str, Sampler],
    cases: Sequence[Any] = DIAGNOSTIC,
    *,
    samples: Sequence[int] = BUDGETS,
    seeds: int = SEEDS,
    score: str = "ps",
) -> Any:
    """A DataFrame with a line for each run of each of `methods`, and of the baselines beside them.

    A method is a function `(case, samples, seed)` that returns what `validate` takes, or bare estimates. A blank
    estimate counts as 0. If a method raises, its line has the message under `failure`, and the rest go on.
    """
    require_choice("score", score, SCORE_NAMES)
    return pd.DataFrame([run for case in cases for run in _runs(methods, as_case(case), samples, seeds, score)])


def _runs(
    methods: Mapping[str, Sampler], case: Case, samples: Sequence[int], seeds: int, score: str
) -> Iterator[dict[str, Any]]:
    truth, others = Truth.of(case.exact, score), baselines(case, score)
    if taken := methods.keys() & others.keys():
        raise InputError(f"{min(taken)!r} is the name of a baseline. Give the method another.")
    shared = {"suite_version": SUITE_VERSION, "case": case.name, "sha256": checksum(case.document), "score": score}
    for (name, method), budget, seed in itertools.product({**methods, **others}.items(), samples, range(seeds)):
        line = shared | {"method": name, "samples": budget, "seed": seed} | dict.fromkeys(MEASURES)
        try:
            start = time.perf_counter()
            output = method(case, budget, seed)
            seconds = time.perf_counter() - start
            reported = read_reported(output, len(case.observed), score)
        except Exception as error:  # someone else's code, which must not cost the runs that worked
            if name in others:
                raise
            yield line | {"failure": f"{type(error).__name__}: {error}"}
            continue
        errors = np.nan_to_num(reported.estimate) - truth.values[score]
        if not reported.is_bare:
            line["verdict"] = "pass" if judged(reported, truth, score, LEVEL, 1) else "fail"
        yield line | {
            "rms_error": float(np.sqrt(np.mean(errors**2))),
            "largest_error": float(abs(errors).max()),
            "blank_rows": int((~reported.answered).sum()),
            "seconds": seconds,
        }
