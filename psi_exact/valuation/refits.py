"""Any model, by a refit on every subset."""

import numpy as np

from psi_exact.base.budget import Budget
from psi_exact.base.notes import note
from psi_exact.base.parallel import spread
from psi_exact.encoders.prior import MOST_ROWS_COUNTED
from psi_exact.encoders.refit.every_world import WORLDS_PER_TASK, require_refits
from psi_exact.valuation.game import Game, Values
from psi_exact.valuation.weights import size_weights, values_from


def by_refits(game: Game, budget: Budget, n_jobs: int | None) -> Values:
    n_rows = game.n_rows
    require_refits(2.0**n_rows if n_rows < MOST_ROWS_COUNTED else np.inf, game.training.whole_fit_cost, budget)
    subsets = (np.arange(2**n_rows)[:, None] >> np.arange(n_rows) & 1).astype(bool)
    tasks = np.array_split(subsets, 1 + len(subsets) // WORLDS_PER_TASK)
    worths = np.concatenate(list(spread(Game.worths, game, tasks, n_jobs)))
    if n_failed := int(np.isnan(worths).sum()):
        note(f"The model cannot be fitted on {n_failed:,} subsets, or cannot then predict. Those are worth 0.")
    worths = np.nan_to_num(worths)
    weighted = size_weights(n_rows)[:, subsets.sum(axis=1)] * worths
    return values_from(weighted @ subsets, weighted.sum(axis=1), worths[-1])
