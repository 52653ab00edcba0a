"""The rows that the prior learns from, with copies joined."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy import sparse

from psi_exact.base.arrays import Array
from psi_exact.noise.pooling import MOST_FOR_A_POOL, Sample
from psi_exact.noise.smoothing import evenly
from psi_exact.noise.space import distinct_rows

Trust = bool | Literal["auto"]


@dataclass(frozen=True, eq=False)
class Evidence:
    """`X` and `labels` stack the training rows, the trusted rows and the test rows."""

    X: Any
    labels: Array
    n_train: int
    n_trusted: int
    n_classes: int
    trust_test: Trust


class Joined:
    """A row's copy is no witness for it, and a thousand copies teach as much as one."""

    def __init__(self, evidence: Evidence) -> None:
        self.firsts, self.of_row = distinct_rows(evidence.X)
        self.X, self.labels = evidence.X[self.firsts].astype(float), evidence.labels
        self.shown = np.eye(evidence.n_classes)[:, self.labels]
        self.train, self.trusted, self.test = np.split(
            np.arange(len(self.labels)), np.cumsum([evidence.n_train, evidence.n_trusted])
        )
        self.n_distinct = len(np.unique(self.of_row[self.train]))  # of the training rows

    def in_order(self, rows: Array) -> Array:
        return rows[np.lexsort([self.labels[rows], self.of_row[rows]])]

    def some(self, rows: Array, most: int) -> Array:
        """The rows of at most so many distinct contents."""
        return rows[np.isin(self.of_row[rows], evenly(np.unique(self.of_row[rows]), most))]

    def sample(self, rows: Array, most: int) -> Sample:
        rows = self.in_order(self.some(rows, most))
        shares = 1 / np.bincount(self.of_row[rows])[self.of_row[rows]]
        return Sample(rows, self.labels[rows], shares)

    @cached_property
    def of_training(self) -> Sample:
        return self.sample(self.train, MOST_FOR_A_POOL)

    def smoothed(self, fit: Any, targets: Array, teachers: Array, ridge: float, X: Any = None) -> Array:
        """Columns x rows, from `targets` of that shape. `X` stands in for the distinct rows' features."""
        counts = np.bincount(self.of_row[teachers], minlength=len(self.firsts))
        cells = (self.of_row[teachers], teachers)
        means = sparse.csr_array((1 / counts[cells[0]], cells), (len(counts), len(self.labels))) @ targets.T
        return np.asarray(fit(self.X if X is None else X, means, counts > 0, ridge)[self.of_row].T)
