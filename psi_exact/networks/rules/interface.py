"""What every form of rule can answer."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget
from psi_exact.networks.rules.events import Event
from psi_exact.networks.rules.repairs import Changes
from psi_exact.networks.rules.residual import Residual


class BaseRule(ABC):
    """`fixed` as a function of the labels of `rows`, and of any `residuals`.

    A `prior` is values x training rows, and `worlds` are worlds x training rows of values.
    """

    rows: Array
    residuals: tuple[Residual, ...] = ()

    @property
    def label_rows(self) -> Array:
        """`rows`, less the negative numbers by which a diagram reads its residuals."""
        return self.rows[self.rows >= 0]

    @abstractmethod
    def outcomes(self, worlds: Array, states: Array | None = None) -> Array:
        """`fixed` in each world, with the residuals in `states`: worlds x residuals.

        Without them, as in repairs, a threshold's residual is 0 and a diagram's are in their likeliest states.
        """

    def p_fixed_given(self, worlds: Array) -> Array:
        """P(fixed given the labels) in each world. With no residual it is 0 or 1."""
        return self.outcomes(worlds).astype(float)

    @abstractmethod
    def simplified(self, prior: Array | None = None) -> Self:
        """The same function in the form that is cheapest to count. Rows that `prior` trusts may be left out."""

    @property
    def size(self) -> int:
        """The diagram nodes that the rule holds."""
        return 0

    @abstractmethod
    def most_nodes(self) -> int:
        """A bound on the size of `diagram()`, for a rule that is simplified."""

    @property
    @abstractmethod
    def is_ordered(self) -> bool:
        """Whether each node of the diagram implies the next one in its layer, as running sums do."""

    def array_cells(self, prior: Array) -> int | None:
        """The cells that hold the distribution of a simplified rule's sum, if it can be counted that way."""
        return None

    @abstractmethod
    def event(self, prior: Array) -> Event:
        """The rule in the form that samplers ask."""

    @abstractmethod
    def balanced_worlds(self, prior: Array, count: int, rows: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Worlds from a law near `prior` under which both outcomes are common.

        With them comes the log weight of all labels but each of `rows`: rows x worlds.
        """

    @abstractmethod
    def smallest_repair(self, prior: Array) -> Changes | None:
        """The fewest changes that the prior allows and that fix the error."""

    @abstractmethod
    def most_probable_repair(self, prior: Array, budget: Budget) -> Changes | None:
        """The changes that fix the error and are the most likely to all be right."""

    @abstractmethod
    def fixed_along(self, prior: Array, rows: Array, values: Array) -> Array:
        """Whether the error is fixed once each prefix of `rows` takes its `values`: worlds x prefixes."""
