"""Powers of the roots of unity, as their distance from 1, and transforms that keep those digits."""

from functools import lru_cache

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.networks.rules.staircase import Staircase
from psi_exact.networks.tilting import Window

LARGEST_TABLE = 2**20  # 16 MB; larger ones are computed as needed
FEW_FREQUENCIES = 256  # summing this many one by one costs about as much as an FFT
MASS_FOR_13_DIGITS = 300  # of a series, up to which an FFT keeps 13 digits


def _at(steps: Array, size: int) -> Array:
    return np.asarray(np.expm1((((steps + size // 2) & (size - 1)) - size // 2) * (-2j * np.pi / size)))


@lru_cache(maxsize=6)
def _table(size: int) -> Array:
    return _at(np.arange(size), size)


def turns(weights: Array, frequencies: Array, size: int) -> Array:
    """x^weight - 1 at each frequency, accurate however small: weights x frequencies. `size` is a power of two."""
    from psi_exact.engines.lifted.transform.kernel import looked_up  # Numba takes most of a second to load

    if size <= LARGEST_TABLE:
        return looked_up(_table(size), weights, frequencies)
    return _at((weights[:, None] & (size - 1)) * frequencies & (size - 1), size)


def window_kernel(frequencies: Array, rate: float, window: int, size: int) -> Array:
    """The sum over j < window of (exp(-rate) / x)^j."""
    decays = np.expm1(-rate * np.array([[1], [window]]))
    below, above = turns(np.array([-1, -window]), frequencies, size) * (1 + decays) + decays
    if not rate:
        below[0], above[0] = 1, window  # frequency 0
    return np.asarray(above / below)


def staircase_kernel(frequencies: Array, staircase: Staircase, window: Window, base: float) -> Array:
    """The sum over the window's cells j of (the staircase there - base) / x^j. Frequency 0 comes first.

    Each step adds a geometric series, so a few of them need no FFT.
    """
    size, cells = window.size, staircase.cuts - window.first
    is_inside = (cells > 0) & (cells < size)
    edges = np.concatenate([[0], cells[is_inside], [size]])
    if (len(edges) - 2) * len(frequencies) > size:
        return np.asarray(np.fft.rfft(staircase.at(window.first + np.arange(size)) - base)[frequencies].conj())
    heights = staircase.at(window.first + edges[:-1]) - base
    series = turns(-np.maximum(edges[:-1], 1), frequencies[1:], size)
    at_zero = (edges[1:] - edges[:-1]) @ heights
    return np.concatenate([[at_zero], (heights[:-1] - heights[1:]) @ series[1:] / series[0]])


def transform_from_one(series: Array, frequencies: Array, importance: Array, large_mass: float) -> tuple[Array, Array]:
    """The transform less its value at x = 1, and the size of the terms that cancelled in it.

    Past `large_mass`, the most important frequencies are summed one by one.
    """
    mass = float(abs(series).sum())
    drift = np.full(len(frequencies), mass)
    if mass > large_mass and len(frequencies) <= FEW_FREQUENCIES:
        return _summed_from_one(series, frequencies)
    transform = np.fft.rfft(series)
    transform = transform[frequencies] - transform[0]
    if mass > large_mass:
        weightiest = np.argpartition(-importance, FEW_FREQUENCIES)[:FEW_FREQUENCIES]
        transform[weightiest], drift[weightiest] = _summed_from_one(series, frequencies[weightiest])
    return transform, drift


def _summed_from_one(series: Array, frequencies: Array) -> tuple[Array, Array]:
    """Sum the transform term by term as distances from 1. At low frequencies that keeps digits which an FFT loses.

    Each power is a coarse part plus a fine one, which makes the sum a product of matrices.
    """
    size = len(series)
    width = max(1 << size.bit_length() // 2 - 1, 1)
    blocks = np.roll(series, width // 2).reshape(-1, width)
    used = np.flatnonzero(blocks.any(axis=1))
    coarse, fine = turns(used * width, frequencies, size), turns(np.arange(width) - width // 2, frequencies, size)
    blocks, masses = blocks[used], abs(blocks[used])
    within = (blocks @ fine.view(float)).view(complex)
    transform = (within + coarse * (within + blocks.sum(axis=1, keepdims=True))).sum(axis=0)
    return transform, masses.sum(axis=1) @ abs(coarse) + masses.sum(axis=0) @ abs(fine)
