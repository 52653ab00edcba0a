"""Does a sampler's error fall as 1/sqrt(samples)?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit
from scipy.stats import linregress

from psi_exact.arrays import Array
from psi_exact.validation.plots import convergence_figure
from psi_exact.validation.stored_scores import ROUND_OFF

EXPECTED_SLOPE = -0.5
TOLERATED_SLOPE = -0.4  # rows with few accepted worlds flatten the curve a little


@dataclass(frozen=True, eq=False)
class Convergence:
    """`errors` is budgets x seeds: each run's root mean square error over the rows that it answered.

    `slope` is that of log error against log samples, and is None where the errors are 0. `fault` says why the
    check failed, and is empty if it did not.
    """

    samples: Sequence[int]
    errors: Array
    slope: float | None
    slope_stderr: float | None
    fault: str

    @classmethod
    def of(cls, samples: Sequence[int], runs: Array, exact: Array, level: float) -> "Convergence":
        """`runs` is budgets x seeds x rows of estimates."""
        answered = (~np.isnan(runs)).sum(axis=2)
        errors = np.sqrt(np.nansum((runs - exact) ** 2, axis=2) / np.where(answered, answered, np.nan))
        if (errors[-1] <= ROUND_OFF * exact.max()).all():
            return cls(samples, errors, None, None, "")
        budgets, _ = np.nonzero(errors > 0)
        if len(set(budgets)) < 2 or len(budgets) < 4:
            return cls(samples, errors, None, None, "Too few runs accepted a world to show how the error falls.")
        line = linregress(np.log(np.array(samples, dtype=float)[budgets]), np.log(errors[errors > 0]))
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
