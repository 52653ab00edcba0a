"""Does a sampler's error fall as 1/sqrt(samples)?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit
from scipy.stats import linregress

from psi_exact.base.arrays import TINY, Array
from psi_exact.validation.benchmarking.plots import convergence_figure
from psi_exact.validation.reported import Reported
from psi_exact.validation.stored_scores import ROUND_OFF

EXPECTED_SLOPE = -0.5
FEWEST_RUNS = 4  # with an error, to fit a line and judge its spread
SETTLED_VARIANCE = 5  # of a row's count of hits
TOLERATED_SLOPE = -0.4  # rows with few accepted worlds flatten the curve a little


@dataclass(frozen=True, eq=False)
class Convergence:
    """`errors` is budgets x seeds: each run's root mean square error over the rows with enough accepted worlds.

    `slope` is that of log error against log samples, and is None where there are no such rows or no errors.
    `fault` says why the check failed, and is empty if it did not.
    """

    samples: Sequence[int]
    errors: Array
    slope: float | None
    slope_stderr: float | None
    fault: str

    @classmethod
    def of(cls, samples: Sequence[int], runs: Sequence[Reported], exact: Array, level: float) -> "Convergence":
        """`runs` holds equally many for each budget, in order."""
        shape = len(samples), -1, len(exact)
        squares = (np.reshape([run.estimate for run in runs], shape) - exact) ** 2
        settled: Any = np.reshape([_is_settled(run, exact) for run in runs], shape).all(axis=1)
        settled = np.logical_and.accumulate(settled[::-1])[::-1]
        if not settled[-2].any():
            fault = "Too few runs gave estimates to show how the error falls." if runs[-1].is_bare else ""
            return cls(samples, np.sqrt(squares.mean(axis=2)), None, None, fault)
        first = int(np.argmax(2 * settled.sum(axis=1) >= settled[-2].sum()))
        samples, errors = samples[first:], np.sqrt(squares[first:, :, settled[first]].mean(axis=2))
        budgets, _ = np.nonzero(errors > ROUND_OFF * exact.max())
        if len(budgets) < FEWEST_RUNS or len(set(budgets)) < 2:
            return cls(samples, errors, None, None, "")
        line = linregress(
            np.log(np.array(samples, dtype=float)[budgets]), np.log(errors[errors > ROUND_OFF * exact.max()])
        )
        slope, stderr = float(line.slope), float(line.stderr)
        fault = ""
        if slope > max(TOLERATED_SLOPE, EXPECTED_SLOPE - stdtrit(len(budgets) - 2, level) * stderr):
            fault = "The error does not fall as 1/sqrt(samples): the sampler is biased, or does not use its samples."
        elif np.ptp(errors, axis=1).max() == 0:
            fault = "Every seed gives the same error, so how it falls cannot be measured. Use the seed."
        return cls(samples, errors, slope, stderr, fault)

    def plot(self) -> Any:
        """A matplotlib figure of the errors against the samples."""
        return convergence_figure(self.samples, self.errors)


def _is_settled(run: Reported, exact: Array) -> Array:
    """The rows that saw enough of both outcomes. Before that, even a right sampler's error hardly falls."""
    if run.is_bare:
        return run.answered
    stderr = np.where(run.stderr > 0, run.stderr, np.nan).clip(TINY)
    trials = np.where(np.isnan(run.hits), abs(run.estimate * (1 - run.estimate)) / stderr**2, run.trials)
    return np.asarray(run.answered & (trials * exact * (1 - exact) >= SETTLED_VARIANCE))
