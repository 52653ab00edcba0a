"""Trees and forests as a gray box: the labels in the test row's leaves vote."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from psi_exact.base.arrays import Array
from psi_exact.encoders.gray.ensembles.averaging import Averaging
from psi_exact.encoders.gray.ensembles.leaves import Leaves
from psi_exact.encoders.gray.margins import Effects
from psi_exact.learners.queries import Query


class Votes:
    """`weights` is each row's weight under each class: classes x rows."""

    def __init__(self, models: Sequence[Leaves], weights: Array, averaging: Averaging) -> None:
        if models[0].draws is not None:
            weights = np.ones(weights.shape)
        self._weights, self._averaging = weights, averaging
        masses = (weights * averaging.prior).sum(axis=0)
        self._shares, self._reached = zip(*(_shares_of_leaves(leaves, masses) for leaves in models), strict=True)

    def effects(self, query: Query, contrast: Array) -> list[Effects]:
        pulls = [
            shares[reached[:, query.position]].mean(axis=0)
            for shares, reached in zip(self._shares, self._reached, strict=True)
        ]
        classes = np.flatnonzero(contrast)
        votes = contrast[classes, None] * self._weights[classes]
        return [self._averaging.of(np.array(pulls)[:, None] * votes, classes)]


def _shares_of_leaves(leaves: Leaves, masses: Array) -> tuple[sparse.csr_array, Array]:
    """Leaves of all trees x rows: what a unit of the row's weight is of its leaf. And the test rows' leaves."""
    train, test = leaves.train[:, 0], leaves.test[:, 0]
    widths = 1 + np.maximum(train.max(axis=1), test.max(axis=1))
    firsts = (widths.cumsum() - widths)[:, None]
    draws = np.ones(train.shape) if leaves.draws is None else leaves.draws
    trees, rows = np.nonzero(draws * masses)
    cells, counts = (train + firsts)[trees, rows], draws[trees, rows]
    totals = np.bincount(cells, counts * masses[rows], widths.sum())
    return sparse.csr_array((counts / totals[cells], (cells, rows)), (widths.sum(), train.shape[1])), test + firsts
