"""The two usual samplers of semivalues. `samples` counts the coalitions whose worth is looked up."""

from typing import Any

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.networks.worlds import batch_sizes, draw
from psi_exact.validation.suite import AnyCase
from psi_exact.validation.value_case import ValueCase

FEWEST_ORDERS = 2  # to have a standard error


def permutations(case: AnyCase, samples: int, seed: int) -> dict[str, Any]:
    """Shapley values, as each player's mean gain when the players join in random orders."""
    rng, players = np.random.default_rng(seed), _players(case)
    n_orders = max(samples // max(len(players), 1), FEWEST_ORDERS)
    sums = np.zeros((2, len(players)))
    for _ in range(n_orders):
        turns, values = rng.permutation(len(players)), _changed_values(case, players, 1, rng)
        worths, start = [], 0
        for size in batch_sizes(len(players) + 1, len(case.observed)):
            worths.append(_worth(case, players, values * (turns < np.arange(start, start + size)[:, None])))
            start += size
        gains = np.diff(np.concatenate(worths))[turns]
        sums += gains, gains**2
    means, squares = sums / n_orders
    return _by_row(case, players, means, np.sqrt((squares - means**2).clip(0) / (n_orders - 1)), n_orders)


def subsets(case: AnyCase, samples: int, seed: int) -> dict[str, Any]:
    """Banzhaf values, as the mean worth of random coalitions with a player less that of those without.

    Every coalition serves every player, which is known as maximum sample reuse.
    """
    rng, players = np.random.default_rng(seed), _players(case)
    sums = np.zeros((3, 2, len(players)))  # the count, sum and sum of squares; without and with each player
    for size in batch_sizes(samples, len(case.observed)):
        is_in = rng.random((size, len(players))) < 0.5
        worths = _worth(case, players, is_in * _changed_values(case, players, size, rng))
        sums += np.einsum("kw,swp->ksp", worths ** np.arange(3)[:, None], np.stack([~is_in, is_in]))
    counts = sums[0]
    means, squares = sums[1:] / np.maximum(counts, 1)
    variances = ((squares - means**2).clip(0) / np.maximum(counts - 1, 1)).sum(axis=0)
    estimates = np.where(counts.all(axis=0), means[1] - means[0], np.nan)
    return _by_row(case, players, estimates, np.sqrt(variances), counts.min(axis=0))


def _players(case: AnyCase) -> Array:
    return np.arange(len(case.observed)) if isinstance(case, ValueCase) else np.flatnonzero(case.doubt)


def _changed_values(case: AnyCase, players: Array, count: int, rng: np.random.Generator) -> Array:
    if isinstance(case, ValueCase):
        return np.ones((count, len(players)), dtype=np.intp)
    return 1 + draw(case.network.prior[1:, players], count, rng)


def _worth(case: AnyCase, players: Array, values: Array) -> Array:
    if isinstance(case, ValueCase):
        return case.worth(values)
    worlds = np.zeros((len(values), len(case.observed)), dtype=np.intp)
    worlds[:, players] = values
    return case.network.rule.p_fixed_given(worlds)


def _by_row(case: AnyCase, players: Array, *columns: Any) -> dict[str, Any]:
    """A row that is no player has the value 0."""
    table = np.outer([0, 0, np.nan], np.ones(len(case.observed)))
    table[:, players] = np.broadcast_arrays(*columns)
    return dict(zip(("estimate", "stderr", "trials"), table, strict=True))
