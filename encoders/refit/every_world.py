"""Any classifier at all, exact for refits, by refitting it in every world."""

from functools import cached_property
from typing import Any

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget, Work
from psi_exact.base.parallel import spread
from psi_exact.encoders.builders.truth_table import TruthTable
from psi_exact.encoders.prior import Prior, Worlds
from psi_exact.learners.alternatives import Alternatives
from psi_exact.learners.queries import Query
from psi_exact.networks.rules.diagram import Diagram

WORLDS_PER_TASK = 16
FEWER_THAN_CALIBRATION = 2**5  # under any budget, since a gray box would take more refits
ALWAYS_REFITTED = 2**12  # under the standard budget, however slow one refit is


def require_refits(count: float, cost: float, budget: Budget) -> None:
    if budget.scale >= 1:
        cost = min(cost, Work.REFITS.allowance / ALWAYS_REFITTED)
    if count > FEWER_THAN_CALIBRATION:
        budget.require(Work.REFITS, count * cost)


class EveryWorld:
    """One refit per world serves all the test rows."""

    def __init__(self, alternatives: Alternatives, X: Any, prior: Prior, budget: Budget, n_jobs: int | None) -> None:
        self._alternatives, self._X, self._budget, self._n_jobs = alternatives, X, budget, n_jobs
        self._worlds = prior.worlds(prior.rows)
        require_refits(self._worlds.count, alternatives.refit_cost, budget)
        self.n_refits = int(self._worlds.count)

    @cached_property
    def _predictions(self) -> Array:
        worlds, X = self._worlds, self._alternatives.refit_input(self._X)
        tasks = np.array_split(np.arange(int(worlds.count)), 1 + int(worlds.count) // WORLDS_PER_TASK)
        return np.concatenate(list(spread(_refitted, (self._alternatives, worlds, X), tasks, self._n_jobs)))

    def rule(self, query: Query) -> Diagram:
        table = TruthTable(self._worlds)
        table.fill(0, self._predictions[:, query.position] == query.expected)
        return table.diagram(self._budget)


def _refitted(shared: tuple[Alternatives, Worlds, Any], numbers: Array) -> Array:
    alternatives, worlds, X = shared
    return alternatives.refit_predictions(worlds.rows, worlds.labels(numbers), X)
