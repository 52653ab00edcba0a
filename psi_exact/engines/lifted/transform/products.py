"""Rows that are multiplied in one by one, on the frequencies that matter."""

import math

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.engines.lifted.transform import kernel
from psi_exact.engines.lifted.transform.changes import Changes
from psi_exact.engines.lifted.transform.roots import turns

CELLS_AT_ONCE = 2**17  # of weights x frequencies, which stay in the processor's cache
NARROWEST, WIDEST = 64, 512  # frequencies at once: enough to spread each row's fixed cost, and few enough to be cached


def by_frequency(
    changes: Changes, chances: Array, frequencies: Array, others: Array, size: int
) -> tuple[Array, Array, Array]:
    """Return the product of the rows' factors, their leave-one-out tails, and the drift that bounds its round-off.

    `others` is the rest of each frequency's term.
    """
    tails, masses = np.zeros(chances.shape), changes.masses(chances[1:])
    rows = changes.places, np.ascontiguousarray(chances[1:])
    product, drift = np.empty(len(frequencies), dtype=complex), np.empty(len(frequencies))
    width = min(max(CELLS_AT_ONCE // len(masses), NARROWEST), WIDEST)
    width = math.ceil(len(frequencies) / max(round(len(frequencies) / width), 1))
    for band in (slice(first, first + width) for first in range(0, len(frequencies), width)):
        steps, longest, drift[band] = kernel.in_lines(turns(changes.distinct, frequencies[band], size), masses)
        product[band], n_far = kernel.product(steps, longest, *rows)
        drift[band] += math.sqrt(n_far)
        kernel.add_tails(tails, kernel.parts(others[band] * product[band]), steps, *rows)
    return product, tails, drift
