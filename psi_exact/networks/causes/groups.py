"""Groups of training rows, such as an annotator's: as something to restore together, and as a cause that they share."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from psi_exact.base.arrays import Array, distinct
from psi_exact.base.budget import Budget, Work
from psi_exact.base.errors import InputError
from psi_exact.networks.causes.laws import Law, SharedCause
from psi_exact.networks.causes.nodes import Cause, Node, Nodes
from psi_exact.networks.priors import changes_of
from psi_exact.networks.rules.diagram import Diagram, reduced
from psi_exact.networks.worlds import draw

STATES = ("good", "bad")
MOST_ODDS = 1e100  # their square is still a float


@dataclass(frozen=True, eq=False)
class Groups:
    """`of_row` numbers each training row's group from 0.

    With `p_bad`, each group is a root of the network. A bad group's labels have `odds` times the odds of being wrong.
    """

    of_row: Array
    count: int
    p_bad: Array | None = None
    odds: Array | None = None

    @classmethod
    def read(cls, of_row: Any, p_bad: Any, odds: Any, n_rows: int) -> "Groups":
        of_row = np.asarray(of_row)
        if of_row.shape != (n_rows,) or of_row.dtype.kind not in "iu" or not 0 <= of_row.min() <= of_row.max() < n_rows:
            raise InputError(f"Each of the {n_rows:,} rows needs the number of its group, from 0 to {n_rows - 1:,}.")
        count = int(of_row.max()) + 1
        if p_bad is None and odds is None:
            return cls(of_row.astype(np.intp), count)
        try:
            p_bad, odds = (np.broadcast_to(np.array(numbers, dtype=float), count) for numbers in (p_bad, odds))
        except (TypeError, ValueError):
            raise InputError(f"p_bad and odds must each be one number, or one for each of {count:,} groups.") from None
        if not ((p_bad >= 0) & (p_bad <= 1) & (odds >= 1) & (odds <= MOST_ODDS)).all():
            raise InputError(f"p_bad must lie between 0 and 1, and odds between 1 and {MOST_ODDS:g}.")
        return cls(of_row.astype(np.intp), count, p_bad, odds)

    @cached_property
    def members(self) -> list[Array]:
        """Each group's rows."""
        return np.split(self.of_row.argsort(kind="stable"), np.bincount(self.of_row, None, self.count).cumsum()[:-1])

    def totals(self, by_row: Array) -> Array:
        """The sums over each group's rows, which lie along the last axis."""
        lines = by_row.reshape(-1, len(self.of_row))
        return np.reshape([np.bincount(self.of_row, line, self.count) for line in lines], (*by_row.shape[:-1], -1))


def group_name(group: int) -> str:
    return f"group_{group}"


@dataclass(frozen=True, eq=False)
class GroupedLaw(Law):
    """Independent groups on top of a shared cause. They leave each label's own law in each state as it is.

    Groups that are no roots have just one state.
    """

    cause: SharedCause
    groups: Groups

    @classmethod
    def of(cls, law: Law, groups: Groups) -> "GroupedLaw":
        """Under a law that has no groups, they are no roots."""
        if isinstance(law, GroupedLaw):
            return law
        assert isinstance(law, SharedCause)
        return cls(law, Groups(groups.of_row, groups.count))

    @property
    def prior(self) -> Array:
        return self.cause.prior

    @property
    def n_states(self) -> int:
        return self.cause.n_states

    @property
    def most_open_states(self) -> int:
        return len(self.chances)

    @cached_property
    def chances(self) -> Array:
        """Group states x groups."""
        p_bad = self.groups.p_bad
        return np.ones((1, self.groups.count)) if p_bad is None else np.stack([1 - p_bad, p_bad])

    @cached_property
    def priors(self) -> Array:
        """Cause states x group states x values x rows."""
        if self.groups.odds is None:
            return self.cause.priors[:, None]
        p_good, p_bad = self.chances[:, self.groups.of_row]
        return np.array(
            [_split(prior, p_good, p_bad, self.groups.odds[self.groups.of_row]) for prior in self.cause.priors]
        )

    def draw_with_states(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        states = rng.choice(len(self.cause.chances), count, p=self.cause.chances)
        worlds = np.empty((count, len(self.groups.of_row)), dtype=np.min_scalar_type(len(self.prior)))
        for state, (good, bad) in enumerate(self.priors):
            n_worlds = int((states == state).sum())
            is_bad = draw(self.chances, n_worlds, rng)[:, self.groups.of_row]
            worlds[states == state] = np.where(is_bad, draw(bad, n_worlds, rng), draw(good, n_worlds, rng))
        return states, worlds

    def given_causes(
        self, count: int, rng: np.random.Generator, *, evenly: bool
    ) -> Iterator[tuple[int, Array, int, float]]:
        for state, _, n_worlds, log_weight in self.cause.given_causes(count, rng, evenly=evenly):
            good, bad = self.priors[state]
            for is_bad in draw(self.chances, n_worlds, rng):
                yield state, np.where(is_bad[self.groups.of_row], bad, good), 1, log_weight

    def nodes(self, rows: Sequence[int]) -> Nodes:
        shared = self.cause.nodes([]).causes
        return self._nodes(rows, dict(shared), self.priors.reshape(-1, *self.prior.shape))

    def nodes_given(self, state: int, rows: Sequence[int]) -> Nodes:
        """In one state of the shared cause."""
        return self._nodes(rows, {}, self.priors[state])

    def _nodes(self, rows: Sequence[int], causes: dict[Hashable, Cause], tables: Array) -> Nodes:
        shared, labels = tuple(causes), {}
        for row, group in zip(rows, self.groups.of_row[list(rows)].tolist(), strict=True):
            own = () if self.groups.p_bad is None else (group_name(group),)
            causes.update(dict.fromkeys(own, Cause((), self.chances[None, :, group], STATES)))
            labels[row] = Node((*shared, *own), tables[:, :, row])
        return Nodes(causes, labels)


def _split(prior: Array, p_good: Array, p_bad: Array, odds: Array) -> Array:
    """The priors in a good group and in a bad one, whose odds differ by `odds` and whose mean is `prior`.

    The odds in a good group are the positive root of a quadratic, in whichever form subtracts nothing.
    """
    kept, (p_wrong, shares) = prior[0], changes_of(prior)
    middle = kept * (p_good + p_bad * odds) - p_wrong * (p_bad + p_good * odds)
    far = abs(middle) + np.sqrt(middle**2 + 4 * odds * kept * p_wrong)
    wrong, right = np.where(middle >= 0, [2 * p_wrong, far], [far, 2 * odds * kept])
    return np.array([np.vstack([right, factor * wrong * shares]) / (right + factor * wrong) for factor in (1, odds)])


def restoring(diagram: Diagram, is_restored: Array, budget: Budget) -> tuple[Diagram, Diagram]:
    """Two events of the labels in the layers that `is_restored` marks, each with all the layers of `diagram`.

    In the first, the error is fixed and restoring those labels brings it back. In the second, it is fixed and some of
    them is wrong. A node follows both worlds; the restored one is `same` for as long as it does not differ.
    """
    same, layers, total = -1, [], 0
    own, restored = np.array([0]), np.array([same])
    for layer, restores, (can_fail, can_fix) in zip(diagram.layers, is_restored, diagram.can_reach[1:], strict=True):
        total += len(layer) * len(own)
        budget.require(Work.PAIRS, total)
        width, onward = len(can_fix), layer[:, own]
        other = (layer[[0] * len(layer)] if restores else layer)[:, np.where(restored == same, own, restored)]
        # Worlds whose outcome is settled need not be told apart.
        other = np.where(can_fail[other], other, can_fail.argmin())
        other[: 1 if restores else None, restored == same] = same
        other[~can_fix[onward]] = same
        keys, places = distinct((onward.astype(np.int64) * (width + 1) + other - same).ravel())
        layers.append(places.reshape(onward.shape))
        own, restored = keys // (width + 1), keys % (width + 1) + same
    cause, wrong_and_fixed = ((own == 1) & holds for holds in (restored == 0, restored != same))
    return reduced(diagram.rows, layers[::-1], cause), reduced(diagram.rows, layers[::-1], wrong_and_fixed)
