"""A residual as a chain of coins, for counters and samplers that take as many values in every layer.

A coin has the values of a label: 1 is heads, 0 is tails, and any others have no chance. There is one for each state but
the first, from the last state down. The first head picks its state.
"""

from collections.abc import Iterator

import numpy as np

from psi_exact.base.arrays import RATIONALS, Array
from psi_exact.networks.rules.residual import Residual


def coin_chances(residual: Residual, n_values: int) -> Array:
    """Values x coins, as fractions."""
    chances = residual.fractions
    coins = RATIONALS.zeros((n_values, len(chances) - 1))
    coins[1] = RATIONALS.ratio(chances, chances.cumsum())[:0:-1]
    coins[0] = 1 - coins[1]
    return coins


def picked_states(tosses: Array) -> Array:
    """The state in each line of tosses."""
    heads = np.column_stack([tosses == 1, np.ones(len(tosses), dtype=bool)])
    return np.asarray(tosses.shape[1] - heads.argmax(axis=1))


def coin_layers(layer: Array, n_values: int) -> Iterator[Array]:
    """The layers that stand for one with a branch for each state.

    Between two coins, the nodes that wait for a head come first, and those of the layer below follow.
    """
    n_states, n_waiting = layer.shape
    below = np.arange(layer.max() + 1)
    for state in reversed(range(1, n_states)):
        tails, skip = (layer[0], 0) if state == 1 else (np.arange(n_waiting), n_waiting)
        passing = skip + (below[:0] if state == n_states - 1 else below)
        children = np.tile(np.append(tails, passing), (n_values, 1))
        children[1, :n_waiting] = skip + layer[state]
        yield children


def with_coins(prior: Array, rows: Array, coins: Array) -> Array:
    """The prior of `rows`, in which each negative row is the next of `coins`."""
    table = np.empty((len(prior), len(rows)), dtype=prior.dtype)
    table[:, rows >= 0], table[:, rows < 0] = prior[:, rows[rows >= 0]], coins
    return table
