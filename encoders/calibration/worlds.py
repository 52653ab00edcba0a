"""The worlds in which the model is refitted."""

import numpy as np
from scipy import sparse

from psi_exact.base.arrays import Array
from psi_exact.encoders.prior import Prior
from psi_exact.networks.priors import class_of
from psi_exact.networks.worlds import log_unchanged


def draw_worlds(prior: Prior, count: int, seed: int) -> Array:
    """Worlds x rows of classes. Each is a draw from the prior, given that some label changes.

    They form a Latin hypercube: a label that is wrong with chance 1/4 is changed in a quarter of them. So whatever
    single labels do to the model averages out, even where the gray box misses it.
    """
    rng, n_rows = np.random.default_rng(seed), len(prior.observed)
    strata = rng.permuted(np.tile(np.arange(count, dtype=np.min_scalar_type(count))[:, None], n_rows), axis=0)
    points = rng.random(strata.shape)
    points += strata
    points /= count
    p_wrong = prior.by_value[1:].sum(axis=0)
    is_first_change = p_wrong * np.exp(np.append(0, log_unchanged(prior.by_value).cumsum()[:-1]))
    for world in np.flatnonzero((points >= p_wrong).all(axis=1)):
        first = rng.choice(n_rows, p=is_first_change / is_first_change.sum())
        points[world, first:] = rng.random(n_rows - first)
        points[world, first] *= p_wrong[first]
    at_least = prior.by_value[::-1].cumsum(axis=0)[::-1]
    return np.array([class_of((world < at_least[1:]).sum(axis=0), prior.observed) for world in points])


def changes_in(worlds: Array, prior: Prior) -> sparse.csr_array:
    """The matrix that takes effects, classes x rows and flattened, to each world's tally."""
    which, rows = np.nonzero(worlds != prior.observed)
    n_rows = len(prior.observed)
    cells = np.concatenate([worlds[which, rows], prior.observed[rows]]) * n_rows + np.tile(rows, 2)
    signs = np.repeat([1.0, -1.0], len(rows))
    return sparse.csr_array((signs, (np.tile(which, 2), cells)), (len(worlds), prior.n_classes * n_rows))
