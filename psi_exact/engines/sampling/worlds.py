"""Drawing worlds of independent labels."""

from collections.abc import Iterator

import numpy as np

from psi_exact.base.arrays import Array

CELLS_AT_ONCE = 2**16  # a batch's arrays stay in the processor's cache
FEWEST_AT_ONCE = 64  # worlds, to spread each batch's work on the totals
MOST_CELLS = 2**21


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
