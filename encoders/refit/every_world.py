"""Any classifier at all, exact for refits, by refitting it in every world."""

from functools import cached_property
from typing import Any

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget, Work
from psi_exact.base.parallel import spread
from psi_exact.encoders.builders.truth_table import TruthTable
from psi_exact.encoders.prior import Prior, Worlds
from psi_exact.learners.queries import Queries, Query
from psi_exact.learners.training import Training
from psi_exact.networks.diagram import Diagram

WORLDS_PER_TASK = 16
FEWER_THAN_CALIBRATION = 2**5  # under any budget, since a gray box would take more refits
ALWAYS_REFITTED = 2**12  # under the standard budget, however slow one refit is


def require_refits(n_worlds: float, cost: float, budget: Budget) -> None:
    """`cost` is that of one refit, in small ones."""
    if budget.scale >= 1:
        cost = min(cost, Work.REFITS.allowance / ALWAYS_REFITTED)
    if n_worlds > FEWER_THAN_CALIBRATION:
        budget.require(Work.REFITS, n_worlds * cost)


class EveryWorld:
    """One refit per world serves all the test rows."""

    def __init__(self, queries: Queries, prior: Prior, budget: Budget, n_jobs: int | None) -> None:
        self._queries, self._budget, self._n_jobs = queries, budget, n_jobs
        self._worlds = prior.worlds(prior.rows)
        require_refits(self._worlds.count, queries.training.refit_cost, budget)
        self.n_refits = int(self._worlds.count)

    @cached_property
    def _predictions(self) -> Array:
        worlds, training = self._worlds, self._queries.training
        X = training.refit_input(self._queries.X)
        tasks = np.array_split(np.arange(int(worlds.count)), 1 + int(worlds.count) // WORLDS_PER_TASK)
        return np.concatenate(list(spread(_refitted, (training, worlds, X), tasks, self._n_jobs)))

    def rule(self, query: Query) -> Diagram:
        table = TruthTable(self._worlds)
        table.fill(0, self._predictions[:, query.position] == query.expected)
        return table.diagram(self._budget)


def _refitted(shared: tuple[Training, Worlds, Any], numbers: Array) -> Array:
    training, worlds, X = shared
    return training.refit_predictions(worlds.rows, worlds.labels(numbers), X)
