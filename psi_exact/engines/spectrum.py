"""The tail of a sum of independent integers with each row left out in turn, by Fourier transform.

A row's generating function is p0 * (1 + u), where u sums odds * x^weight over its less likely values. Where u
is small, log(1 + u) and 1 / (1 + u) are short series, so all such rows share one transform and leaving one
out is a few look-ups. The other rows are multiplied in directly, on the frequencies that are not negligible.
"""

import itertools
import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from psi_exact.arrays import Array, log
from psi_exact.budget import Budget, Work
from psi_exact.engines.tilting import NEGLIGIBLE

EPSILON = float(np.finfo(float).eps)
CELLS_AT_ONCE = 2**16
FEW_FREQUENCIES = 256
LARGE_MASS = 300
ORDERS = np.array([0, 1, 2, 3, 4, 6, 8, 11, 14, 18, 24, 32, 48, 72, 110, 170, 260, 400])
LARGEST_ODDS = np.exp(-41.5 / (ORDERS + 1))  # for each order, where the first term left off is 1e-18


def leave_one_out_tails(
    weights: Array, chances: Array, rate: float, start: int, window: int, size: int, budget: Budget
) -> tuple[float, float, Array, Array]:
    """With H(m) = E[exp(-rate * (S - m)) if m <= S < m + window]: two results, each with its error.

    The first is H(start). The second is H(start - weights[v, i]) for the sum S without row i. Value 0 is each
    row's most likely, and weighs 0. Sums are taken modulo `size`, a power of two.
    """
    frequencies, loudness = _audible_frequencies(weights, chances, size)
    odds = chances[1:] / chances[0]
    n_others = len(odds)
    most_terms = len(frequencies) * (n_others + 1) / 2
    affordable = sum(math.comb(order + n_others, n_others) <= most_terms for order in ORDERS.tolist())
    tier = np.minimum(np.searchsorted(LARGEST_ODDS, odds.sum(axis=0)), affordable).astype(np.uint8)
    counts = np.bincount(tier, minlength=affordable + 1)
    *series_rows, direct = np.split(np.argsort(tier, kind="stable"), counts.cumsum()[:-1])
    terms = sum(len(rows) * math.comb(ORDERS[k] + n_others, n_others) for k, rows in enumerate(series_rows))
    budget.require(Work.PRODUCTS, (n_others + 1) * (terms + len(direct) * len(frequencies)))

    # Many equal terms in one cell would all round the same way; their coarse parts add up exactly.
    coarse_sums, fine_sums = np.zeros(size), np.zeros(size)
    for _, shifts, coefficients, orders in _series(weights, odds, series_rows):
        cells, logs = shifts[1:].ravel() & (size - 1), (coefficients[1:] / -orders[1:, None]).ravel()
        coarse = (logs + 2.0**27) - 2.0**27
        np.add.at(coarse_sums, cells, coarse)
        np.add.at(fine_sums, cells, logs - coarse)
    kernel = _window_kernel(frequencies, rate, window, size)
    log_product, drift = _transform_from_one(coarse_sums + fine_sums, frequencies, loudness * abs(kernel))
    spectrum = np.exp(log_product) * kernel
    # Each frequency stands for its mirror image too.
    share = np.where((frequencies == 0) | (2 * frequencies == size), 1, 2) / size
    at_start = spectrum * share * (1 + _turns(np.array([-start]), frequencies, size)[0])

    tails = np.empty(weights.shape)
    product = np.ones(len(frequencies), dtype=complex)
    if len(direct):
        product, tails[:, direct], direct_drift = _multiply_directly(
            weights[:, direct], chances[:, direct], frequencies, at_start, size
        )
        drift = drift + direct_drift
    whole = np.zeros(size // 2 + 1, dtype=complex)
    whole[frequencies] = spectrum * product
    table = np.fft.irfft(whole, size)
    for rows, shifts, coefficients, _ in _series(weights, odds, series_rows):
        for value, weight in enumerate(weights[:, rows]):
            looked_up = table[(start - weight - shifts) & (size - 1)]
            tails[value, rows] = np.einsum("tr,tr->r", coefficients, looked_up) / chances[0, rows]

    # Each frequency is off by the round-off of the terms in its exponent, and by that of the transforms.
    # Dividing a row out by its series multiplies the second by the sum of the coefficients.
    sizes = 2 * EPSILON * share * abs(kernel)
    from_terms = float((sizes * loudness * drift).sum())
    from_transforms = 2 * math.log2(size) * float(sizes @ loudness) + math.exp(3 - NEGLIGIBLE)
    gain = 1 / np.where(tier < affordable, 2 * chances[0] - 1, 1)
    return float(table[start % size]), from_terms + from_transforms, tails, from_terms + from_transforms * gain


def _audible_frequencies(weights: Array, chances: Array, size: int) -> tuple[Array, Array]:
    """The frequencies that matter, and a bound there on the transform of all rows but any one.

    A row's transform is at most exp(-sum of p0 * p * (1 - cos(frequency * weight))), and that sum at most 1/2.
    """
    damping = np.bincount(weights[1:].ravel() & (size - 1), (chances[0] * chances[1:]).ravel(), size)
    cosines = np.fft.rfft(damping).real
    frequencies = np.flatnonzero(cosines[0] - cosines < NEGLIGIBLE)
    return frequencies, np.exp(np.minimum(0.5 + cosines[frequencies] - cosines[0], 0))


@lru_cache(maxsize=64)
def _monomials(n_others: int, order: int) -> tuple[Array, Array]:
    """The terms of 1 / (1 + u) up to `order`, the constant first: their exponents and signed multiplicities."""
    ends = np.array(list(itertools.combinations(range(order + n_others), n_others)))
    exponents = np.diff(ends, axis=1, prepend=-1) - 1
    multiplicities = [
        (-1) ** sum(powers) * (math.factorial(sum(powers)) // math.prod(map(math.factorial, powers)))
        for powers in exponents.tolist()
    ]
    return exponents, np.array(multiplicities, dtype=float)


def _series(weights: Array, odds: Array, tiers: list[Array]) -> Iterator[tuple[Array, Array, Array, Array]]:
    """1 / (1 + u) in batches: the rows, each term's power of x and coefficient (terms x rows), its order."""
    for order, tier in zip(ORDERS.tolist(), tiers, strict=False):
        if not len(tier):
            continue
        exponents, multiplicities = _monomials(len(odds), order)
        step = max(CELLS_AT_ONCE // len(exponents), 1)
        for first in range(0, len(tier), step):
            rows = tier[first : first + step]
            logs = np.maximum(log(odds[:, rows]), -1000.0)
            coefficients = np.exp(np.einsum("tv,vr->tr", exponents.astype(float), logs))
            coefficients *= multiplicities[:, None]
            shifts = np.einsum("tv,vr->tr", exponents, weights[1:, rows])
            yield rows, shifts, coefficients, exponents.sum(axis=1)


def _turns(weights: Array, frequencies: Array, size: int) -> Array:
    """x^weight - 1 at each frequency, accurate however small: weights x frequencies."""
    steps = ((weights[:, None] % size * frequencies + size // 2) & (size - 1)) - size // 2
    return np.asarray(np.expm1(steps * (-2j * np.pi / size)))


def _transform_from_one(series: Array, frequencies: Array, importance: Array) -> tuple[Array, Array]:
    """The transform less its value at x = 1, and the size of the terms that cancelled in it."""
    transform, mass = np.fft.rfft(series), float(abs(series).sum())
    transform, drift = transform[frequencies] - transform[0], np.full(len(frequencies), mass)
    if mass > LARGE_MASS:
        loudest = np.argsort(-importance)[:FEW_FREQUENCIES]
        loudest = loudest[importance[loudest] * mass > importance.max()]
        transform[loudest], drift[loudest] = _summed_from_one(series, frequencies[loudest])
    return transform, drift


def _summed_from_one(series: Array, frequencies: Array) -> tuple[Array, Array]:
    """The same, summed as distances from 1, which at low frequencies keeps digits that an FFT loses.

    Each power is a coarse part plus a fine one, which makes the sum a product of matrices.
    """
    size = len(series)
    width = 1 << size.bit_length() // 2
    blocks = np.roll(series, width // 2).reshape(-1, width)
    used = np.flatnonzero(blocks.any(axis=1))
    coarse, fine = _turns(used * width, frequencies, size), _turns(np.arange(width) - width // 2, frequencies, size)
    blocks, masses = blocks[used], abs(blocks[used])
    within = (blocks @ fine.view(float)).view(complex)
    transform = (within + coarse * (within + blocks.sum(axis=1, keepdims=True))).sum(axis=0)
    return transform, masses.sum(axis=1) @ abs(coarse) + masses.sum(axis=0) @ abs(fine)


def _window_kernel(frequencies: Array, rate: float, window: int, size: int) -> Array:
    """The sum over j < window of (exp(-rate) / x)^j."""
    one, all_ = np.expm1(-rate * np.array([[1], [window]]))
    step, whole = _turns(np.array([-1, -window]), frequencies, size)
    below = one + step + one * step
    flat = below == 0
    return np.where(flat, window, (all_ + whole + all_ * whole) / np.where(flat, 1, below))


def _multiply_directly(
    weights: Array, chances: Array, frequencies: Array, others: Array, size: int
) -> tuple[Array, Array, Array]:
    """These rows' product, their leave-one-out tails, and the size of the terms, by a tree of products.

    Factors are held as their distance from 1, which keeps round-off from growing with the number of rows, and
    nothing is divided, since a row with even odds has zeros.
    """
    n_rows = weights.shape[1]
    values, places = np.unique(weights[1:], return_inverse=True)
    places = places.reshape(-1, n_rows)
    masses = np.bincount(places.ravel(), chances[1:].ravel())
    product, drift = np.empty(len(frequencies), dtype=complex), np.empty(len(frequencies))
    tails = np.zeros(weights.shape)
    step = max(CELLS_AT_ONCE // n_rows, 4)
    for first in range(0, len(frequencies), step):
        band = slice(first, first + step)
        turns = _turns(values, frequencies[band], size)
        row_turns = turns[places]
        levels = [(chances[1:, :, None] * row_turns).sum(axis=0)]
        while len(levels[-1]) > 1:
            if len(levels[-1]) % 2:
                levels[-1] = np.vstack([levels[-1], np.zeros(turns.shape[1])])
            left, right = levels[-1][::2], levels[-1][1::2]
            levels.append(left + right + left * right)
        product[band] = 1 + levels.pop()[0]
        # Round-off in one half of the tree is scaled by the other half.
        drift[band] = 2 * masses @ abs(turns) * (abs(1 + levels[-1]).max(axis=0) if levels else 1)
        outside = others[None, band]
        for level in reversed(levels):
            siblings = 1 + level.reshape(-1, 2, level.shape[1])[:, ::-1]
            outside = (outside[: len(siblings), None] * siblings).reshape(level.shape)
        tails += outside[:n_rows].real.sum(axis=1)
        tails[1:] += np.einsum("vrf,rf->vr", row_turns, outside[:n_rows]).real
    return product, tails, drift
