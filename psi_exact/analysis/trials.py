"""Changes of labels, tried on the real model."""

from functools import cached_property
from typing import Any

import numpy as np

from psi_exact.analysis.study import Study
from psi_exact.base.arrays import Array
from psi_exact.base.parallel import spread
from psi_exact.learners.training import Training
from psi_exact.networks.priors import class_of
from psi_exact.networks.repairs import Changes
from psi_exact.networks.worlds import draw

RANDOM_TRIALS = 10  # for each number of changes; all errors share them


class Trials:
    def __init__(self, study: Study) -> None:
        self._tests, self._encoder = study.tests, study.job.encoder
        self._by_chance: dict[int, Array] = {}

    @cached_property
    def _shared(self) -> tuple[Training, Any, Array]:
        training = self._encoder.training
        return training, training.refit_input(self._tests.X, alone=False), self._tests.expected

    def is_right(self, changes: Changes) -> Array:
        """For each test row, whether one refit with these changes gets it right."""
        return _is_right(self._shared, changes)

    @cached_property
    def is_right_before(self) -> Array:
        """A model that was drawn with no seed differs from its refits even on the observed labels."""
        if self._tests.training is self._encoder.training:
            return np.asarray(self._tests.predicted == self._tests.expected)
        nothing = np.zeros(0, dtype=np.intp)
        return self.is_right((nothing, nothing))

    def by_chance(self, n_changes: int) -> Array:
        """For each test row, the share of refits that get it right after as many random changes of labels in doubt."""
        if n_changes not in self._by_chance:
            encoder = self._encoder
            prior, rng = encoder.prior, np.random.default_rng([encoder.training.seed, n_changes])
            picks = [rng.choice(prior.rows, n_changes, replace=False) for _ in range(RANDOM_TRIALS)]
            tasks = [(rows, 1 + draw(prior.by_value[1:, rows], 1, rng)[0].astype(np.intp)) for rows in picks]
            found = list(spread(_is_right, self._shared, tasks, encoder.options.n_jobs))
            self._by_chance[n_changes] = np.mean(found, axis=0)
        return self._by_chance[n_changes]


def _is_right(shared: tuple[Training, Any, Array], changes: Changes) -> Array:
    (training, X, expected), (rows, values) = shared, changes
    return np.asarray(
        training.refit_predictions(rows, class_of(values, training.observed[rows])[None], X)[0] == expected
    )
