"""The frequencies at which a sum's transform matters. They are usually a few dozen of many thousands.

A row's transform is at most exp(-sum of p0 * p * (1 - cos(frequency * weight))). Over all rows, that sum is the
**damping**. One row's part of it is at most 1/2.
"""

import math

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.engines.lifted.transform.changes import Changes
from psi_exact.engines.lifted.transform.roots import turns
from psi_exact.networks.reach import NEGLIGIBLE

GRID_PER_STEEPNESS = 3  # cells of a coarse grid, between which the root of the damping then moves by 1 at most
LOOK_UPS_PER_CELL = 3  # that an FFT costs


def frequencies_that_matter(changes: Changes, masses: Array, size: int) -> tuple[Array, Array]:
    """Return the frequencies at which the sum's transform is not negligible, and an upper bound at each.

    The bound holds when any one row is left out. `masses` adds up p0 * p for each distinct weight.
    """
    n_first = _first_few(changes, masses, size)
    if 2 * n_first < size and n_first * len(masses) <= LOOK_UPS_PER_CELL * size:
        damping = -masses @ turns(changes.distinct, np.arange(n_first), size).real
    else:
        damping = _damping(changes, masses, size)
    frequencies = np.flatnonzero(damping < NEGLIGIBLE)
    return frequencies, np.exp(np.minimum(0.5 - damping[frequencies], 0))


def _first_few(changes: Changes, masses: Array, size: int) -> int:
    """How many of the lowest frequencies hold all that matter.

    The root of the damping is the length of a vector, and moves by `steepness` at most for each radian. So a coarse
    grid shows where it may be small.
    """
    steepness = math.sqrt(masses @ changes.distinct.astype(float) ** 2 / 2)
    coarse = 1 << int(GRID_PER_STEEPNESS * steepness + 1).bit_length()
    if coarse >= size:
        return size
    is_near = _damping(changes, masses, coarse) < (math.sqrt(NEGLIGIBLE) + steepness * math.pi / coarse) ** 2
    return (2 * int(np.flatnonzero(is_near)[-1]) + 1) * size // (2 * coarse) + 1


def _damping(changes: Changes, masses: Array, size: int) -> Array:
    cosines = np.fft.rfft(np.bincount(changes.distinct & (size - 1), masses, size)).real
    return np.asarray(cosines[0] - cosines)
