"""Rows that are multiplied in on the frequencies that matter: one by one, or pooled by their weight."""

import math

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.engines.lifted.changes import Changes
from psi_exact.engines.lifted.roots import turns

CELLS_AT_ONCE = 2**17  # of weights x frequencies, which stay in the processor's cache
NARROWEST, WIDEST = 64, 512  # frequencies at once: enough to spread each row's fixed cost, and few enough to be cached
ROWS_PER_WEIGHT, FEWEST_POOLED = 8, 1000  # from where pooling pays


def pools(changes: Changes) -> bool:
    n_changes, n_rows = changes.places.shape
    return n_changes == 1 and n_rows >= max(ROWS_PER_WEIGHT * len(changes.distinct), FEWEST_POOLED)


def by_frequency(
    changes: Changes, chances: Array, frequencies: Array, others: Array, sizes: Array, size: int
) -> tuple[Array, Array, Array]:
    """These rows' product, their leave-one-out tails, and the size of the terms that round-off acts on.

    `others` is the rest of each frequency's term, and `sizes` bounds the whole of it.
    """
    from psi_exact.engines.lifted import kernel, power_sums  # Numba takes most of a second to load

    places, chances, tails = changes.places, np.ascontiguousarray(chances[1:]), np.zeros(chances.shape)
    masses, is_pooled = changes.masses(chances), pools(changes)
    product, drift = np.ones(len(frequencies), dtype=complex), np.empty(len(frequencies))
    width = min(max(CELLS_AT_ONCE // len(masses), NARROWEST), WIDEST)
    width = -(-len(frequencies) // max(round(len(frequencies) / width), 1))
    bands = [slice(first, first + width) for first in range(0, len(frequencies), width)]
    for band in bands:
        steps, longest, drift[band] = kernel.in_lines(turns(changes.distinct, frequencies[band], size), masses)
        if is_pooled:
            pooled = power_sums.limits(steps, longest, sizes[band], len(bands) * places.size), places[0], chances[0]
            sums, rows = power_sums.by_weight(*pooled)
            real, imaginary = power_sums.logarithm(steps, sums)
            product[band] = np.exp(real + 1j * imaginary)
        else:
            rows = np.arange(places.shape[1])
        direct, n_far = kernel.product(steps, longest, places, chances, rows)
        product[band] *= direct
        drift[band] += math.sqrt(n_far)
        whole = others[band] * product[band]
        terms = np.array([whole.real, whole.imag])
        kernel.add_tails(tails, terms, steps, places, chances, rows)
        if is_pooled:
            power_sums.add_tails(tails, terms, steps, *pooled)
    return product, tails, drift
