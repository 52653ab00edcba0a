"""Drawing worlds of independent labels, and weighing them."""

import math
from collections.abc import Iterator

import numpy as np

from psi_exact.base.arrays import Array, log

CELLS_AT_ONCE = 2**16  # a batch's arrays stay in the processor's cache
FEWEST_AT_ONCE = 64  # worlds, to spread each batch's work on the totals
MOST_LISTED_LABELS = 64  # more have over 1e19 worlds
MOST_CELLS = 2**21  # in a batch, however many labels there are


def count_worlds(n_values: int, n_labels: int) -> float:
    """Infinite where there are more than could ever be listed."""
    return float(n_values**n_labels) if n_labels < MOST_LISTED_LABELS else math.inf


def log_unchanged(prior: Array) -> Array:
    """For each label, the logarithm of the chance that it is as observed, with all its digits near both 0 and 1."""
    p_wrong = prior[1:].sum(axis=0)
    return np.where(p_wrong < 0.5, np.log1p(-np.minimum(p_wrong, 0.5)), log(prior[0]))


def draw(chances: Array, count: int, rng: np.random.Generator) -> Array:
    """`count` worlds x labels of values, from `chances` as values x labels."""
    at_least = chances[::-1].cumsum(axis=0)[::-1]
    uniform = rng.random((count, chances.shape[1]))
    worlds = np.zeros(uniform.shape, dtype=np.min_scalar_type(len(chances)))
    for bound in at_least[1:] / at_least[0]:
        worlds += uniform < bound
    return worlds


def batch_sizes(count: int, n_labels: int) -> Iterator[int]:
    cells = min(max(CELLS_AT_ONCE, FEWEST_AT_ONCE * n_labels), MOST_CELLS)
    step = max(cells // max(n_labels, 1), 1)
    return (min(step, count - start) for start in range(0, count, step))


def log_ratios(drawn_from: Array, prior: Array, worlds: Array) -> Array:
    """For each label of each world, the logarithm of its chance in `drawn_from` over its prior."""
    possible = prior > 0
    table: Array = np.log(np.where(possible, drawn_from, 1)) - np.log(np.where(possible, prior, 1))
    if len(table) == 2:
        return np.asarray(np.where(worlds, table[1], table[0]))
    return np.asarray(np.take_along_axis(table, worlds, axis=0))


def weights_without(rows: Array, drawn_from: Array, prior: Array, worlds: Array) -> Array:
    """The log weight that undoes drawing from another law, over all labels but each of `rows`: rows x worlds."""
    ratios = log_ratios(drawn_from, prior, worlds)
    return np.asarray(ratios[:, rows].T - ratios.sum(axis=1))
