"""Rows that are multiplied in directly, on the frequencies that matter."""

import numpy as np

from psi_exact.base.arrays import Array, distinct
from psi_exact.engines.lifted.roots import turns

CELLS_AT_ONCE = 2**17  # of weights x frequencies, which stay in the processor's cache
NARROWEST, WIDEST = 64, 512  # frequencies at once: enough to spread each row's fixed cost, and few enough to be cached


def by_frequency(
    weights: Array, chances: Array, frequencies: Array, others: Array, size: int
) -> tuple[Array, Array, Array]:
    """These rows' product, their leave-one-out tails, and the size of the terms that round-off acts on.

    `others` is the rest of each frequency's term. Value 0 weighs 0.
    """
    from psi_exact.engines.lifted import kernel  # Numba takes most of a second to load

    values, places = distinct(weights[1:].ravel() & (size - 1))
    masses = np.bincount(places, chances[1:].ravel())
    rows = places.reshape(-1, weights.shape[1]), np.ascontiguousarray(chances[1:])
    product, drift = np.empty(len(frequencies), dtype=complex), np.empty(len(frequencies))
    tails = np.zeros(weights.shape)
    width = min(max(CELLS_AT_ONCE // len(values), NARROWEST), WIDEST)
    for band in np.array_split(np.arange(len(frequencies)), max(round(len(frequencies) / width), 1)):
        steps = turns(values, frequencies[band], size)
        steps = np.stack([steps.real, steps.imag], axis=1)
        lengths = np.sqrt(-2 * steps[:, 0])  # on the unit circle, |x - 1|^2 = -2 Re(x - 1)
        product[band], n_far = kernel.product(steps, lengths.max(axis=1), *rows)
        drift[band] = 2 * masses @ lengths + np.sqrt(n_far)
        terms = others[band] * product[band]
        kernel.add_tails(tails, np.stack([terms.real, terms.imag]), steps, *rows)
    return product, tails, drift
