"""The fewest changes that put several test rows right at once: by their tallies, and then by real refits."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from psi_exact.base.arrays import Array
from psi_exact.networks.rules.repairs import Changes
from psi_exact.networks.rules.scenarios import Tallies

SPARE_CANDIDATES = 300  # changes that the tallies offer the solver between them, beyond a multiple of what each needs
MULTIPLES = (2, 8, 32)  # the larger ones are for tallies that pull against each other
GROWING_REFITS = 10  # after each, a row that stayed wrong asks for more
FIRST_STEP, GROWTH = 0.1, 1.5  # it asks for this share of its threshold, and for more each time
MOST_BRANCHES = 200  # of the solver's search; counted, so that the answer does not depend on the machine
PREFERENCE = 0.01  # for heavy changes, which a refit is likelier to confirm


def grown(tallies: Tallies, prior: Array, is_right: Callable[[Changes], Array]) -> tuple[Changes | None, bool]:
    """The fewest changes by the tallies, with more asked of each row that a refit leaves wrong; and if it worked.

    If it did not, the changes are the tallies' own answer.
    """
    thresholds = tallies.thresholds
    steps = np.maximum(tallies.weights.max(axis=(1, 2)) / 2, FIRST_STEP * thresholds).clip(1)
    first = changes = _fewest_changes(tallies.weights, thresholds, prior)
    for _ in range(GROWING_REFITS):
        if changes is None:
            break
        if not (is_wrong := ~is_right(changes)).any():
            return changes, True
        rows, values = changes
        thresholds = np.where(is_wrong, tallies.weights[:, values, rows].sum(axis=1) + steps, thresholds)
        steps = np.where(is_wrong, GROWTH * steps, steps)
        changes = _fewest_changes(tallies.weights, thresholds, prior)
    return first, False


def _fewest_changes(weights: Array, thresholds: Array, prior: Array) -> Changes | None:
    """Changes that `prior` allows, and that bring each tally to its threshold. `weights` is tallies x values x rows."""
    gains = (weights * (prior > 0))[:, 1:].reshape(len(weights), -1)
    spare = 1 + SPARE_CANDIDATES // len(weights)
    for multiple in MULTIPLES:
        offers = [_heaviest(*tally, multiple, spare) for tally in zip(gains, thresholds, strict=True)]
        if changes := _solved(gains, thresholds, np.unique(np.concatenate(offers)), prior.shape[1]):
            return changes
    return None


def _solved(gains: Array, thresholds: Array, offered: Array, n_rows: int) -> Changes | None:
    values, rows = np.divmod(offered, n_rows)
    if not len(offered):
        return (rows, values) if (thresholds <= 0).all() else None
    heaviness = (gains[:, offered] / abs(gains).max(axis=1, keepdims=True).clip(1)).mean(axis=0)
    one_each = sparse.csr_array((np.ones(len(rows)), (np.unique(rows, return_inverse=True)[1], np.arange(len(rows)))))
    found = milp(
        1 - PREFERENCE * heaviness,
        integrality=1,
        bounds=Bounds(0, 1),
        constraints=[LinearConstraint(gains[:, offered], lb=thresholds), LinearConstraint(one_each, ub=1)],
        options={"node_limit": MOST_BRANCHES},
    )
    return None if found.x is None else (rows[found.x > 0.5], 1 + values[found.x > 0.5])


def _heaviest(gains: Array, need: float, multiple: int, spare: int) -> Array:
    order = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]
    return order[: multiple * np.searchsorted(gains[order].cumsum(), need) + spare]


class _OutOfRefits(Exception):
    pass


class Search:
    """Looks for a small set of changes with which a refit succeeds. No set is refitted twice.

    Attributes
    ----------
    is_minimal : after `shrunk`, whether a refit has failed without each one of the changes that it kept.
    """

    def __init__(self, succeeds: Callable[[Sequence[int]], bool], most_refits: int) -> None:
        self._succeeds, self._most_refits = succeeds, most_refits
        self._known: dict[frozenset[int], bool] = {frozenset(): False}
        self.is_minimal = False

    def shrunk(self, changes: Sequence[int], guess: int) -> list[int]:
        """A part of `changes`, which are known to succeed together and come likeliest first.

        The search starts from the first `guess` of them. If those are just the ones that are needed, it takes one refit
        for the set and one for each change.
        """
        self._best = list(changes)
        self._known[frozenset(changes)] = True
        try:
            while not self.is_minimal:  # a model may need a change among many others, and not among few
                before = len(self._best)
                self._pass(self._best, min(guess, before))
                self.is_minimal, guess = len(self._best) == before, len(self._best)
        except _OutOfRefits:
            pass
        return self._best

    def _pass(self, rest: list[int], guess: int) -> None:
        """The last change of the shortest prefix that succeeds is needed. The others are searched again."""
        needed: list[int] = []
        while size := self._shortest(needed, rest, guess):
            needed, rest = [rest[size - 1], *needed], rest[: size - 1]
            guess = min(guess, size - 1)

    def _shortest(self, needed: list[int], rest: list[int], guess: int) -> int:
        """Steps away from `guess` double until they cross the answer, and then the gap is halved."""
        fails, succeeds, size, step = -1, len(rest), guess, 1
        while succeeds - fails > 1:
            if self._tried(rest[:size] + needed):
                succeeds, size = size, size - step
            else:
                fails, size = size, size + step
            step *= 2
            if not fails < size < succeeds:
                size, step = (fails + succeeds) // 2, len(rest)
        return succeeds

    def _tried(self, changes: list[int]) -> bool:
        name = frozenset(changes)
        if name not in self._known:
            if not self._most_refits:
                raise _OutOfRefits
            self._most_refits -= 1
            self._known[name] = self._succeeds(changes)
        if self._known[name] and len(changes) < len(self._best):
            self._best = changes
        return self._known[name]
