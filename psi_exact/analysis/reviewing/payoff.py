"""Whether it still pays to check labels."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from psi_exact.analysis.reviewing.whole_table import WholeTable
from psi_exact.analysis.verdicts import UNLIKELY

FEWEST_CHECKS = 20  # a few minutes' work. The prior can miss wrong labels, so no fewer can show that none pays
AHEAD = 0.1  # the share of the training rows that the forecast looks ahead
LEAST_GAIN = 0.005  # in accuracy, that is worth so many checks
PHASES = np.arange(0.5, 4) / 4  # one for each refit


@dataclass(frozen=True)
class Payoff:
    """What further checks are expected to bring.

    Attributes
    ----------
    checked : the labels that were verified so far.
    next_checks, next_wrong : the first rows of the ranking, which are forecast, and the wrong labels among them.
    next_gain : the weighted accuracy on the test rows that they are expected to add. None before any check.
    open_errors : the errors of which wrong labels are not an unlikely cause.
    """

    checked: int
    next_checks: int
    next_wrong: float
    next_gain: float | None
    open_errors: int

    @property
    def pays(self) -> bool:
        if not self.open_errors or not self.next_checks:
            return False
        return self.checked < FEWEST_CHECKS or self.next_gain is None or self.next_gain >= LEAST_GAIN


def payoff(errors: pd.DataFrame, ranking: pd.DataFrame, n_checked: int, next_gain: float | None) -> Payoff:
    ahead, n_open = _ahead(ranking, len(ranking) + n_checked), int((errors["verdict"] != UNLIKELY).sum())
    return Payoff(n_checked, len(ahead), float(ahead["prior"].sum()), next_gain, n_open)


def expected_gain(table: WholeTable, ranking: pd.DataFrame) -> float:
    """By real refits in a few worlds, where a label is wrong whenever the sum of `prior` passes a whole number."""
    ahead, gains = _ahead(ranking, len(table.index)), []
    rows, suggested = (
        table.index.get_indexer(ahead.index),
        np.searchsorted(table.classes, ahead["suggested"].to_numpy()),
    )
    for phase in PHASES:
        is_wrong, labels = np.diff(np.floor(phase + np.append(0, ahead["prior"]).cumsum())) > 0, table.observed.copy()
        labels[rows[is_wrong]] = suggested[is_wrong]
        gains.append(table.gains(labels).sum())
    return float(np.mean(gains))


def _ahead(ranking: pd.DataFrame, n_rows: int) -> pd.DataFrame:
    return ranking[ranking["prior"] > 0].head(max(round(AHEAD * n_rows), FEWEST_CHECKS))
