"""Worlds in which both outcomes are common, however rare the prior makes one: see `Rule.balanced_worlds`."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from psi_exact.base.arrays import LOGS, Array, log, log_sum
from psi_exact.networks.rules.passes import backward, followed
from psi_exact.networks.tilting import rarer_side, tilt
from psi_exact.networks.worlds import draw


def balanced_law(weights: Array, prior: Array, threshold: int) -> Array:
    """The prior, tilted until the mean sum meets the threshold."""
    weights, threshold, _ = rarer_side(weights, prior, threshold)
    return tilt(weights, prior, threshold - 0.5).chances


def drawn_by_outcome(
    read: Array, layers: Sequence[Array], root: int, prior: Array, count: int, rows: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Toss a coin for each world's outcome, and walk down the layers, which `read` those rows, to it."""
    worlds, logs = draw(prior, count, rng).astype(np.intp), log(prior)
    by_outcome = [backward(layers, logs[:, read].T, outcome, LOGS) for outcome in (0, 1)]
    first, *others = (np.stack(pair) for pair in zip(*by_outcome, strict=True))
    totals = first[:, root]
    possible = np.flatnonzero(totals > -np.inf)
    outcomes, nodes = rng.choice(possible, count), np.zeros(count, dtype=int)
    for row, layer, below in zip(read, layers, others, strict=True):
        onward = softmax(logs[:, row, None] + below[outcomes, layer[:, nodes]], axis=0)
        worlds[:, row] = draw(onward, 1, rng)[0]
        nodes = layer[worlds[:, row], nodes]

    log_weights = np.empty((len(rows), count))
    for k, row in enumerate(rows):
        forced, densities = worlds.copy(), []
        for value in np.flatnonzero(prior[:, row]):
            forced[:, row] = value
            densities.append(logs[value, row] - totals[followed(layers, root, forced[:, read]) * 1])
        log_weights[k] = np.log(len(possible)) - log_sum(np.array(densities))
    return worlds, log_weights
