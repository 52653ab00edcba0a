"""A fault in the training data that many rows share, and what a real refit without it does."""

import math
from dataclasses import dataclass

from psi_exact.base.arrays import Array

LABELS, TEST_LABEL, COPIES, BAD_ROWS, UNLIKE, MODEL = KINDS = (
    "labels",
    "test label",
    "conflicting copies",
    "bad rows",
    "unlike training",
    "model",
)
FALSE_ALARM = 0.01  # the chance that a search finds anything in a table that has nothing
FEWEST_ROWS = 5  # that make a pattern
MOST_TRIED = 3  # of each kind of fault, since each takes a refit


@dataclass(frozen=True, eq=False)
class Refit:
    """The test rows that a refit `fixed` and those that it `broke`, by their positions among all rows."""

    fixed: Array
    broke: Array

    @property
    def gain(self) -> float:
        """In standard deviations of what a refit that is no better would show."""
        return (len(self.fixed) - len(self.broke)) / math.sqrt(max(len(self.fixed) + len(self.broke), 1))


@dataclass(frozen=True, eq=False)
class Fault:
    """`rows` are the training rows that have it, the most suspect first. `evidence` is a sentence about them."""

    kind: str
    rows: Array
    evidence: str
    refit: Refit
