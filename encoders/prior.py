"""The prior that an encoder works under, and the worlds that it allows."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.networks.priors import by_class, cells_by_value, chance_wrong, class_table, in_doubt
from psi_exact.networks.worlds import log_unchanged

MOST_ROWS_COUNTED = 64  # 2**64 worlds are past any budget, and many more would overflow a float


@dataclass(frozen=True, eq=False)
class Prior:
    """`by_value` is P(true label), and `covered` marks the values that a network must answer for: values x rows."""

    observed: Array
    by_value: Array
    covered: Array

    @classmethod
    def for_one_prior(cls, observed: Array, by_value: Array) -> "Prior":
        covered = by_value > 0
        covered[0] = True
        return cls(observed, by_value, covered)

    @classmethod
    def for_reweighting(cls, observed: Array, by_value: Array) -> "Prior":
        """A row in any doubt keeps all its classes, which a later prior may need."""
        covered = np.repeat(in_doubt(by_value)[None], len(by_value), axis=0)
        covered[0] = True
        return cls(observed, by_value, covered)

    def only(self, rows: Array) -> "Prior":
        """With all other labels held as observed."""
        by_value = np.zeros_like(self.by_value)
        by_value[0] = 1
        by_value[:, rows] = self.by_value[:, rows]
        return Prior.for_one_prior(self.observed, by_value)

    @property
    def n_classes(self) -> int:
        return len(self.by_value)

    @cached_property
    def rows(self) -> Array:
        return np.flatnonzero(in_doubt(self.covered))

    @cached_property
    def of_rows(self) -> Array:
        """`by_value` for the rows in doubt."""
        return self.by_value.take(self.rows, axis=1)

    @cached_property
    def cells(self) -> tuple[Array, Array]:
        """For the rows in doubt, where the observed class and each change lie in an array of classes x rows.

        A change that is not covered reads the observed class, and so adds nothing.
        """
        cells = cells_by_value(self.observed, self.n_classes)
        cells = np.where(self.covered, cells, cells[0]).take(self.rows, axis=1)
        return cells[0], cells[1:]

    @cached_property
    def p_wrong(self) -> Array:
        return chance_wrong(self.by_value)

    @cached_property
    def p_change(self) -> float:
        """The chance that any label is wrong."""
        return float(-np.expm1(log_unchanged(self.by_value).sum()))

    @cached_property
    def by_class(self) -> Array:
        """The prior as classes x rows."""
        return by_class(self.by_value, self.observed)

    @cached_property
    def observed_classes(self) -> Array:
        """The observed labels as classes x rows."""
        return np.equal.outer(np.arange(self.n_classes), self.observed) * 1.0

    @cached_property
    def from_mean_to_observed(self) -> Array:
        return np.asarray(self.observed_classes - self.by_class)

    def worlds(self, rows: Array) -> "Worlds":
        return Worlds(rows, self.covered[:, rows], class_table(self.observed[rows], self.n_classes))


@dataclass(frozen=True, eq=False)
class Worlds:
    """All ways to label `rows`, numbered with the first row as the most significant digit."""

    rows: Array
    covered: Array
    classes: Array

    @cached_property
    def options(self) -> list[Array]:
        """The classes that each row may take, the observed one first."""
        return [classes[covered] for classes, covered in zip(self.classes.T, self.covered.T, strict=True)]

    @cached_property
    def option_of_value(self) -> Array:
        """Rows x values. A value that is not covered is read as the observed one."""
        return np.asarray(((self.covered.cumsum(axis=0) - 1) * self.covered).T)

    @cached_property
    def count(self) -> float:
        """Infinite where it is past any budget."""
        return float(math.prod(self.covered.sum(axis=0).tolist())) if len(self.rows) < MOST_ROWS_COUNTED else math.inf

    def labels(self, numbers: Array) -> Array:
        """The classes of `rows` in the numbered worlds: worlds x rows."""
        labels = np.empty((len(numbers), len(self.rows)), dtype=np.intp)
        for k in reversed(range(len(self.rows))):
            numbers, digits = np.divmod(numbers, len(self.options[k]))
            labels[:, k] = self.options[k][digits]
        return labels
