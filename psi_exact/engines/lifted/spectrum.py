"""The tail of a sum of independent integers with each row left out in turn, by Fourier transform.

A tail is the sum over the frequencies f of term(f) = share * kernel(f) * exp(L(f)), where L adds up the rows'
logarithms. Its round-off has three parts, each bounded through sizes(f), which is at least |term(f)|:

1. L(f) is a sum whose terms' sizes add up to drift(f), so it is off by 2 * EPSILON * drift(f) at most. An error d in
   an exponent is a relative error d in the term. In all: 2 * EPSILON * sum(sizes * drift).
2. A transform of n cells takes each term through log2(n) passes, each with a rounded root of unity, a product and a
   sum. In all: 4 * EPSILON * log2(n) * sum(sizes).
3. The frequencies and the sums that are left out weigh a few times exp(-NEGLIGIBLE), and so do the powers that
   `power_sums.py` leaves off.

Leaving a row out divides by its factor. The first part is relative, so it passes through unchanged. In a series the
others grow by the sum of the sizes of the series' coefficients, 1 / (p0 - (1 - p0)).
"""

import math
from collections.abc import Callable

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget, Work
from psi_exact.engines.lifted import products
from psi_exact.engines.lifted.changes import Changes
from psi_exact.engines.lifted.roots import transform_from_one, turns
from psi_exact.engines.lifted.series import Series
from psi_exact.networks.reach import NEGLIGIBLE

EPSILON = float(np.finfo(float).eps)
SHIFTS_PER_PRODUCT = 16  # shifting a cell is this much cheaper than a product at a frequency, or a series term
DIRECT_PER_TERM = 16  # one value of a row, multiplied in at one frequency, is this much cheaper than a series term
SHORTEST_SERIES = 16  # terms; where the frequencies cost less than this, no series pays
MOST_POOLED_FREQUENCIES = 512  # with more, too many rows are past the limits of the power sums
GRID_PER_STEEPNESS = 3  # cells of the coarse grid, between which the root of the damping then moves by 1 at most
DIRECT_PER_CELL = 3  # look-ups that an FFT costs for each cell
SERIES_OVERHEAD = 20_000  # its fixed cost, in terms; its transforms add about one for each cell

Kernel = Callable[[Array], Array]  # at these frequencies, the sum over j of h(j) / x^j


def leave_one_out_tails(
    changes: Changes, chances: Array, kernel_at: Kernel, start: int, size: int, large_mass: float, budget: Budget
) -> tuple[float, float, Array, Array | float]:
    """With H(m) = E[h(S - m)], where `kernel_at` gives the transform of h: two results, each with its error.

    The first is H(start). The second is H(start - weights[v, i]) for the sum S without row i. Value 0 weighs 0, and
    is best each row's most likely. Sums are taken modulo `size`, a power of two.
    """
    weights, (frequencies, loudness) = changes.weights, _audible_frequencies(changes, chances, size)
    terms_per_row = len(frequencies) * len(weights) / DIRECT_PER_TERM
    series = _series_if_quicker(changes, chances, len(frequencies), terms_per_row, size)
    n_direct = len(series.left_out) if series else weights.shape[1]
    budget.require(Work.PRODUCTS, (len(weights) * series.n_terms if series else 0) + n_direct * terms_per_row)

    spectrum = kernel_at(frequencies)
    # Each frequency stands for its mirror image too.
    share = np.where(frequencies & (size // 2 - 1), 2 / size, 1 / size)
    sizes = share * abs(spectrum) * loudness
    at_start = share * (1 + turns(np.array([-start]), frequencies, size)[0])
    gain: Array | float = 1.0
    if series is None:
        product, tails, drift = products.by_frequency(changes, chances, frequencies, spectrum * at_start, sizes, size)
        spectrum = spectrum * product
    else:
        log_product, drift = transform_from_one(series.logarithm(), frequencies, sizes, large_mass)
        spectrum, tails, direct = spectrum * np.exp(log_product), np.empty(weights.shape), series.left_out
        if n_direct:
            product, tails[:, direct], direct_drift = products.by_frequency(
                Changes(weights[:, direct]), chances[:, direct], frequencies, spectrum * at_start, sizes, size
            )
            spectrum, drift = spectrum * product, drift + direct_drift
        whole, gain = np.zeros(size // 2 + 1, dtype=complex), np.ones(weights.shape[1])
        whole[frequencies] = spectrum
        tails[:, series.rows] = series.divided_out(np.fft.irfft(whole, size), start)
        gain[series.rows] = 1 / (2 * chances[0, series.rows] - 1)

    from_terms = 2 * EPSILON * float(sizes @ drift)
    from_transforms = 4 * EPSILON * math.log2(size) * float(sizes.sum()) + math.exp(3 - NEGLIGIBLE)
    total = float((spectrum * at_start).real.sum())
    return total, from_terms + from_transforms, tails, from_terms + from_transforms * gain


def _series_if_quicker(
    changes: Changes, chances: Array, n_frequencies: int, terms_per_row: float, size: int
) -> Series | None:
    if products.pools(changes) and n_frequencies <= MOST_POOLED_FREQUENCIES:
        return None
    if terms_per_row <= SHORTEST_SERIES or terms_per_row * chances.shape[1] <= SERIES_OVERHEAD + size:
        return None
    series = Series(changes.weights, chances, terms_per_row, size)
    return series if len(series.rows) else None


def _audible_frequencies(changes: Changes, chances: Array, size: int) -> tuple[Array, Array]:
    """The frequencies that matter, and a bound there on the transform of all rows but any one.

    A row's transform is at most exp(-sum of p0 * p * (1 - cos(frequency * weight))), and that sum at most 1/2.
    """
    masses = changes.masses(chances[0] * chances[1:])
    # The root of that sum changes no faster than this for each radian. So a coarse grid shows where it may be small.
    steepness = math.sqrt(masses @ changes.distinct.astype(float) ** 2 / 2)
    coarse = 1 << int(GRID_PER_STEEPNESS * steepness + 1).bit_length()
    if coarse < size:
        nearest = (math.sqrt(NEGLIGIBLE) + steepness * math.pi / coarse) ** 2
        last = int(np.flatnonzero(_damping(changes, masses, coarse) < nearest)[-1])
        n_frequencies = (2 * last + 1) * size // (2 * coarse) + 1
    if coarse < size and n_frequencies * len(masses) <= DIRECT_PER_CELL * size and 2 * n_frequencies < size:
        damping = -masses @ turns(changes.distinct, np.arange(n_frequencies), size).real
    else:
        damping = _damping(changes, masses, size)
    frequencies = np.flatnonzero(damping < NEGLIGIBLE)
    return frequencies, np.exp(np.minimum(0.5 - damping[frequencies], 0))


def _damping(changes: Changes, masses: Array, size: int) -> Array:
    cosines = np.fft.rfft(np.bincount(changes.distinct & (size - 1), masses, size)).real
    return np.asarray(cosines[0] - cosines)
