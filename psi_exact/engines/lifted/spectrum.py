"""The tail of a sum of independent integers with each row left out in turn, by Fourier transform.

A tail is the sum over the frequencies f of term(f) = share * kernel(f) * exp(L(f)), where L adds up the rows'
logarithms. Its round-off has three parts, each bounded through sizes(f), which is at least |term(f)|:

1. L(f) is a sum whose terms' sizes add up to drift(f), so it is off by 2 * EPSILON * drift(f) at most. An error d in
   an exponent is a relative error d in the term. In all: 2 * EPSILON * sum(sizes * drift).
2. A transform of n cells takes each term through log2(n) passes, each with a rounded root of unity, a product and a
   sum. In all: 4 * EPSILON * log2(n) * sum(sizes).
3. The frequencies and the sums that are left out weigh a few times exp(-NEGLIGIBLE).

Leaving a row out divides by its factor. The first part is relative, so it passes through unchanged. In a series the
others grow by the sum of the sizes of the series' coefficients, 1 / (p0 - (1 - p0)).
"""

import math
from collections.abc import Callable

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget, Work
from psi_exact.engines.lifted import products
from psi_exact.engines.lifted.roots import transform_from_one, turns
from psi_exact.engines.lifted.series import Series
from psi_exact.networks.tilting import NEGLIGIBLE

EPSILON = float(np.finfo(float).eps)
SHIFTS_PER_PRODUCT = 16  # shifting a cell is this much cheaper than a product at a frequency, or a series term
DIRECT_PER_TERM = 16  # one value of a row, multiplied in at one frequency, is this much cheaper than a series term
SHORTEST_SERIES = 16  # terms; where the frequencies cost less than this, no series pays
SERIES_OVERHEAD = 20_000  # its fixed cost, in terms; its transforms add about one for each cell

Kernel = Callable[[Array], Array]  # at these frequencies, the sum over j of h(j) / x^j


def leave_one_out_tails(
    weights: Array, chances: Array, kernel_at: Kernel, start: int, size: int, large_mass: float, budget: Budget
) -> tuple[float, float, Array, Array]:
    """With H(m) = E[h(S - m)], where `kernel_at` gives the transform of h: two results, each with its error.

    The first is H(start). The second is H(start - weights[v, i]) for the sum S without row i. Value 0 weighs 0, and
    is best each row's most likely. Sums are taken modulo `size`, a power of two.
    """
    frequencies, loudness = _audible_frequencies(weights, chances, size)
    terms_per_row = len(frequencies) * len(weights) / DIRECT_PER_TERM
    direct: Array | slice = slice(None)
    series, n_direct = None, weights.shape[1]
    if terms_per_row > SHORTEST_SERIES and terms_per_row * n_direct > SERIES_OVERHEAD + size:
        series = Series(weights, chances, terms_per_row, size)
        direct, n_direct = series.left_out, len(series.left_out)
    budget.require(Work.PRODUCTS, (len(weights) * series.n_terms if series else 0) + n_direct * terms_per_row)

    spectrum = kernel_at(frequencies)
    # Each frequency stands for its mirror image too.
    share = np.where(frequencies & (size // 2 - 1), 2 / size, 1 / size)
    sizes, drift = share * abs(spectrum) * loudness, np.zeros(len(frequencies))
    at_start = share * (1 + turns(np.array([-start]), frequencies, size)[0])
    tails, gain = np.empty(weights.shape), np.ones(weights.shape[1])
    if series:
        log_product, drift = transform_from_one(series.logarithm(), frequencies, sizes, large_mass)
        spectrum = spectrum * np.exp(log_product)
    if n_direct:
        product, tails[:, direct], direct_drift = products.by_frequency(
            weights[:, direct], chances[:, direct], frequencies, spectrum * at_start, size
        )
        spectrum, drift = spectrum * product, drift + direct_drift
    if series:
        whole = np.zeros(size // 2 + 1, dtype=complex)
        whole[frequencies] = spectrum
        tails[:, series.rows] = series.divided_out(np.fft.irfft(whole, size), start)
        gain[series.rows] = 1 / (2 * chances[0, series.rows] - 1)

    from_terms = 2 * EPSILON * float(sizes @ drift)
    from_transforms = 4 * EPSILON * math.log2(size) * float(sizes.sum()) + math.exp(3 - NEGLIGIBLE)
    total = float((spectrum * at_start).real.sum())
    return total, from_terms + from_transforms, tails, from_terms + from_transforms * gain


def _audible_frequencies(weights: Array, chances: Array, size: int) -> tuple[Array, Array]:
    """The frequencies that matter, and a bound there on the transform of all rows but any one.

    A row's transform is at most exp(-sum of p0 * p * (1 - cos(frequency * weight))), and that sum at most 1/2.
    """
    damping = np.bincount(weights[1:].ravel() & (size - 1), (chances[0] * chances[1:]).ravel(), size) * 1.0
    cosines = np.fft.rfft(damping).real
    frequencies = np.flatnonzero(cosines[0] - cosines < NEGLIGIBLE)
    return frequencies, np.exp(np.minimum(0.5 + cosines[frequencies] - cosines[0], 0))
