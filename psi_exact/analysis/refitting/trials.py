"""Changes of the training rows, tried on the real model. No set of changes is refitted twice."""

from functools import cached_property
from typing import Any

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.parallel import spread
from psi_exact.encoders.encoder import Encoder
from psi_exact.learners.alternatives import Alternatives
from psi_exact.learners.queries import Queries
from psi_exact.networks.priors import class_of
from psi_exact.networks.rules.repairs import Changes
from psi_exact.networks.worlds import draw

RANDOM_TRIALS = 10  # for each number of changes; all errors share them
NO_CHANGES = np.zeros(0, dtype=np.intp), np.zeros(0, dtype=np.intp)


def name_of(changes: Changes) -> frozenset[tuple[int, int]]:
    return frozenset(zip(*(part.tolist() for part in changes), strict=True))


class Trials:
    """`as_observed` marks the test rows that a refit with no change gets right, if that is known already."""

    def __init__(self, alternatives: Alternatives, tests: Queries, as_observed: Array | None) -> None:
        self._alternatives, self._tests, self.n_refits = alternatives, tests, 0
        self._known = {} if as_observed is None else {name_of(NO_CHANGES): as_observed}
        self._by_chance: dict[int, Array] = {}

    @cached_property
    def _shared(self) -> tuple[Alternatives, Any, Array]:
        return self._alternatives, self._alternatives.refit_input(self._tests.X, alone=False), self._tests.expected

    def remember(self, changes: Changes, is_right: Array) -> None:
        self._known[name_of(changes)] = is_right

    def is_right(self, changes: Changes = NO_CHANGES) -> Array:
        """For each test row, whether a refit with these changes gets it right."""
        if (name := name_of(changes)) not in self._known:
            self._known[name], self.n_refits = _is_right(self._shared, changes), self.n_refits + 1
        return self._known[name]

    def by_chance(self, encoder: Encoder, n_changes: int) -> Array:
        """For each test row, the share of refits that get it right after as many random changes of labels in doubt."""
        if n_changes not in self._by_chance:
            prior, rng = encoder.prior, np.random.default_rng([encoder.training.seed, n_changes])
            picks = [rng.choice(prior.rows, n_changes, replace=False) for _ in range(RANDOM_TRIALS)]
            tasks = [(rows, 1 + draw(prior.by_value[1:, rows], 1, rng)[0].astype(np.intp)) for rows in picks]
            found = list(spread(_is_right, self._shared, tasks, encoder.options.n_jobs))
            self._by_chance[n_changes] = np.mean(found, axis=0)
        return self._by_chance[n_changes]


def _is_right(shared: tuple[Alternatives, Any, Array], changes: Changes) -> Array:
    (alternatives, X, expected), (rows, values) = shared, changes
    choices = class_of(values, alternatives.observed[rows])
    return np.asarray(alternatives.refit_predictions(rows, choices[None], X)[0] == expected)
