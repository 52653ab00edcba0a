"""The joint law of the labels. They may share causes, and never cause each other."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError
from psi_exact.networks.causes.nodes import Cause, Node, Nodes
from psi_exact.networks.priors import SUM_TOLERANCE
from psi_exact.networks.worlds import draw

CAUSE = "shared_cause"  # its name in other tools
LEAST_FLOAT = float(np.finfo(float).smallest_subnormal)


class Law(ABC):
    """Given all their causes, the labels are independent."""

    @property
    @abstractmethod
    def prior(self) -> Array:
        """Each label's own law, values x rows."""

    @property
    def is_independent(self) -> bool:
        return False

    @property
    def n_states(self) -> int:
        """The number of states of the shared cause, each of which takes a count of its own."""
        return 1

    @property
    def most_open_states(self) -> int:
        """The joint states of further causes that a count must follow at once."""
        return 1

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """`count` worlds x rows of values."""
        return draw(self.prior, count, rng) if self.is_independent else self.draw_with_states(count, rng)[1]

    @abstractmethod
    def draw_with_states(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Each world's state of the shared cause, which is 0 if there is none, and the worlds."""

    @abstractmethod
    def given_causes(
        self, count: int, rng: np.random.Generator, *, evenly: bool
    ) -> Iterator[tuple[int, Array, int, float]]:
        """The causes of `count` worlds. A shared cause may be drawn more `evenly`, so that its rare states are seen.

        Each item is that cause's state, the labels' prior, its number of worlds, and the log weight of each of those.
        """

    @abstractmethod
    def nodes(self, rows: Sequence[int]) -> Nodes:
        """The labels of `rows` and their causes."""


@dataclass(frozen=True, eq=False)
class SharedCause(Law):
    """One root whose **states** have these `chances`. Given the state, the labels are independent.

    `priors` is states x values x rows. Both arrays hold floats, or both fractions. One state is no cause at all.
    """

    chances: Array
    priors: Array

    @classmethod
    def none(cls, prior: Array) -> "SharedCause":
        """Independent labels."""
        return cls(np.ones(1, dtype=prior.dtype), prior[None])

    @classmethod
    def read(cls, chances: Any, priors: Any, shape: tuple[int, ...]) -> "SharedCause":
        """Read and check a caller's numbers, for labels whose prior has this shape."""
        try:
            chances, priors = np.array(chances, dtype=float), np.array(priors, dtype=float)
        except (TypeError, ValueError):
            raise InputError("A shared cause's chances and priors must be arrays of numbers.") from None
        if chances.ndim != 1 or priors.shape != (len(chances), *shape):
            raise InputError(
                f"A shared cause needs a chance for each state, and priors of shape states x {shape[0]} x {shape[1]} "
                f"(values x rows). These have the shapes {chances.shape} and {priors.shape}."
            )
        return cls.normalised(chances, priors)

    @classmethod
    def normalised(cls, chances: Array, priors: Array) -> "SharedCause":
        """A state that has no chance gets the prior itself, so that it puts no further label in doubt."""
        chances = summing_to_one(chances, 0, "A shared cause's chances")
        cause = cls(chances, summing_to_one(priors, 1, "Each label's prior in each state of a shared cause"))
        cause.priors[chances == 0] = cause.prior
        return cause

    @cached_property
    def prior(self) -> Array:
        if self.is_independent:
            return np.asarray(self.priors[0])
        mean: Array = (self.chances @ self.priors.reshape(len(self.chances), -1)).reshape(self.priors.shape[1:])
        if mean.dtype == object or (mean.min() > 0 and mean.max() <= 1):
            return mean
        # A value whose chance underflows is still possible.
        return np.asarray(mean.clip(LEAST_FLOAT * self.priors[self.chances > 0].any(axis=0), 1))

    @property
    def is_independent(self) -> bool:
        return len(self.chances) == 1

    @property
    def n_states(self) -> int:
        return len(self.chances)

    def draw_with_states(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        states = rng.choice(len(self.chances), count, p=self.chances)
        parts = [draw(prior, int((states == state).sum()), rng) for state, prior in enumerate(self.priors)]
        return states, np.vstack(parts)[states.argsort(kind="stable").argsort()]

    def given_causes(
        self, count: int, rng: np.random.Generator, *, evenly: bool
    ) -> Iterator[tuple[int, Array, int, float]]:
        often = (self.chances + (self.chances > 0) / np.count_nonzero(self.chances)) / 2 if evenly else self.chances
        for state, n_worlds in enumerate(rng.multinomial(count, often).tolist()):
            if n_worlds:
                yield state, self.priors[state], n_worlds, float(np.log(self.chances[state] / often[state]))

    def nodes(self, rows: Sequence[int]) -> Nodes:
        causes: dict[Hashable, Cause] = {}
        if not self.is_independent:
            causes[CAUSE] = Cause((), self.chances[None], range(len(self.chances)))
        return Nodes(causes, {row: Node(tuple(causes), self.priors[:, :, row]) for row in rows})


def summing_to_one(chances: Array, axis: int, subject: str) -> Array:
    totals = chances.sum(axis=axis, keepdims=True)
    if not ((chances >= 0).all() and (abs(totals - 1) <= SUM_TOLERANCE).all()):
        raise InputError(f"{subject} must be 0 or more, and sum to 1.")
    return np.asarray(chances / totals)
