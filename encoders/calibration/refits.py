"""The real refits that all test rows share. One refit gives the model's lead for every row."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from psi_exact.base.arrays import Array
from psi_exact.base.parallel import spread
from psi_exact.encoders.calibration.solving import Solver
from psi_exact.encoders.calibration.worlds import changes_in, draw_worlds
from psi_exact.encoders.gray.ensembles.leaves import Leaves, Thinning, read_leaves
from psi_exact.encoders.prior import Prior
from psi_exact.learners.estimators.models import take_apart
from psi_exact.learners.inputs import take_rows
from psi_exact.learners.leads import Leads, counts_votes, leads_of
from psi_exact.learners.predicting import transformed
from psi_exact.learners.queries import Queries
from psi_exact.learners.training import Training, blamed_on_input

REFITS = 36  # with the first fit, and the one or two that check an unseeded model, at most 40
PROBES = 16  # training rows on which a formula is compared with refits
VOTING_SAMPLE = 200  # training rows that show whether the model's probabilities are votes

Progress = Callable[[int, int], object]


@dataclass(frozen=True, eq=False)
class Refit:
    tests: Leads
    probes: Leads
    leaves: Leaves | None


@dataclass(frozen=True, eq=False)
class _Task:
    """What every refit needs. The tables are as a refitted model takes them, each with its expected classes."""

    training: Training
    tests: tuple[Any, Array]
    probes: tuple[Any, Array]
    in_votes: bool
    thinning: Thinning | None
    X_train: Any
    solver: Solver | None = None


class SharedRefits:
    """`training` is the seeded model, whatever `queries` explain."""

    def __init__(
        self, training: Training, queries: Queries, prior: Prior, n_jobs: int | None, progress: Progress | None
    ) -> None:
        self._training, self._queries, self._prior, self._n_jobs = training, queries, prior, n_jobs
        self._progress = progress

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_progress": None}  # a callback may not pickle

    @cached_property
    def worlds(self) -> Array:
        return draw_worlds(self._prior, REFITS, self._training.seed).astype(np.min_scalar_type(-self._prior.n_classes))

    @cached_property
    def changes(self) -> sparse.csr_array:
        return changes_in(self.worlds, self._prior)

    @cached_property
    def probes(self) -> Queries:
        training = self._queries.training
        rows = _evenly(len(training.observed), PROBES)
        return Queries(training, take_rows(training.X, rows), training.observed[rows], training.observed[rows])

    @cached_property
    def as_observed(self) -> Leads:
        training = self._queries.training
        return leads_of(training.fitted, self._queries.X, self._queries.expected, training.classes, self._in_votes)

    @cached_property
    def own_leaves(self) -> Leaves | None:
        """The leaves of the model that is explained, before any thinning."""
        training = self._queries.training
        return read_leaves(
            training.classifier, training.features, self._queries.features, bool(training.parts.resamplers)
        )

    def made(self, numbers: range, total: int, solver: Solver | None = None) -> list[Refit]:
        """The refits in these worlds, for which a `solver` stands in. Progress is counted towards `total`."""
        refits, numbered = [], [(number, self.worlds[number]) for number in numbers]
        for done, refit in enumerate(spread(_refitted, replace(self._task, solver=solver), numbered, self._n_jobs), 1):
            refits.append(refit)
            if self._progress:
                self._progress(numbers.start + done, total)
        return refits

    @cached_property
    def _in_votes(self) -> bool:
        return leads_are_votes(self._training)

    @cached_property
    def _task(self) -> _Task:
        training, leaves = self._training, self.own_leaves
        tests, probes = ((training.refit_input(q.X, alone=False), q.expected) for q in (self._queries, self.probes))
        if leaves is None:
            return _Task(training, tests, probes, self._in_votes, None, None)
        X_train = training.refit_input(training.X, alone=False)
        return _Task(training, tests, probes, self._in_votes, Thinning.for_size_of(leaves), X_train)


def leads_are_votes(training: Training) -> bool:
    return counts_votes(training.fitted, take_rows(training.X, _evenly(len(training.observed), VOTING_SAMPLE)))


def _refitted(task: _Task, numbered: tuple[int, Array]) -> Refit:
    (number, world), training, leaves = numbered, task.training, None
    if task.solver and (solved := task.solver.leads(world)):
        return Refit(*solved, None)
    model = training.refit(world)
    with blamed_on_input("predict after a refit"), warnings.catch_warnings(action="ignore"):
        tests, probes = (leads_of(model, *rows, training.classes, task.in_votes) for rows in (task.tests, task.probes))
        if task.thinning and number + 1 < task.thinning.n_models and len(model.classes_) == len(training.classes):
            parts = take_apart(model)
            X_train, X_test = transformed(parts, task.X_train), transformed(parts, task.tests[0])
            leaves = read_leaves(parts.classifier, X_train, X_test, bool(parts.resamplers))
            leaves = leaves and task.thinning.of(leaves)
    return Refit(tests, probes, leaves)


def _evenly(n_rows: int, most: int) -> Array:
    return np.unique(np.linspace(0, n_rows - 1, most).astype(np.intp))
