"""The tail of a sum of independent integers with each row left out in turn, by Fourier transform.

A tail is the sum over the frequencies f of term(f) = share * kernel(f) * exp(L(f)), where L adds up the rows'
logarithms. Its round-off has three parts, each bounded through sizes(f), which is at least |term(f)|:

1. L(f) is a sum whose terms' sizes add up to drift(f), so it is off by 2 * EPSILON * drift(f) at most. An error d in
   an exponent is a relative error d in the term. In all: 2 * EPSILON * sum(sizes * drift).
2. A transform of n cells takes each term through log2(n) passes, each with a rounded root of unity, a product and a
   sum. In all: 4 * EPSILON * log2(n) * sum(sizes).
3. The frequencies and the sums that are left out weigh a few times exp(-NEGLIGIBLE), and so do the terms that
   a `Pool` leaves off.

Leaving a row out divides by its factor. The first part is relative, so it passes through unchanged. In a series the
others grow by the sum of the sizes of the series' coefficients, 1 / (p0 - (1 - p0)).
"""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget, Work
from psi_exact.engines.lifted.transform.changes import Changes
from psi_exact.engines.lifted.transform.frequencies import frequencies_that_matter
from psi_exact.engines.lifted.transform.roots import transform_from_one, turns
from psi_exact.engines.lifted.transform.series import Series
from psi_exact.networks.reach import NEGLIGIBLE

EPSILON = float(np.finfo(float).eps)
SHIFTS_PER_PRODUCT = 16  # shifting a cell is this much cheaper than a product at a frequency, or a series term
DIRECT_PER_TERM = 16  # one value of a row, multiplied in at one frequency, is this much cheaper than a series term
SHORTEST_SERIES = 16  # terms; where the frequencies cost less than this, no series pays
SERIES_OVERHEAD = 20_000  # its fixed cost, in terms; its transforms add about one for each cell
FEWEST_POOLED, ROWS_PER_WEIGHT = 1000, 8  # rows from which pooling pays, and for power sums, rows for each weight
FEWEST_INTERPOLATED, MOST_POOLED = 48, 1024  # frequencies: fewer are quick anyway, and more leave few rows to pool

Kernel = Callable[[Array], Array]  # at these frequencies, the sum over j of h(j) / x^j


class Pool(Protocol):
    """A quick way with most of the rows. Those that it has `left_out` are multiplied in one by one."""

    @property
    def left_out(self) -> Array: ...

    @property
    def gain(self) -> Array | float:
        """How much leaving a row out enlarges the round-off of a transform."""

    def logarithm(self) -> tuple[Array, Array]:
        """L(f) of its rows, and drift(f)."""

    def tails(self, terms: Array) -> Array:
        """Values x all rows, from the terms with every row's factor in them. Those of `left_out` are not set."""


def leave_one_out_tails(
    changes: Changes, chances: Array, kernel_at: Kernel, start: int, size: int, large_mass: float, budget: Budget
) -> tuple[float, float, Array, Array | float]:
    """With H(m) = E[h(S - m)], where `kernel_at` gives the transform of h: two results, each with its error.

    The first is H(start). The second is H(start - weights[v, i]) for the sum S without row i. Value 0 weighs 0, and
    is best each row's most likely. Sums are taken modulo `size`, a power of two.
    """
    from psi_exact.engines.lifted.transform.products import by_frequency  # Numba takes most of a second to load

    frequencies, bounds = frequencies_that_matter(changes, changes.masses(chances[0] * chances[1:]), size)
    terms, sizes = bare_terms(kernel_at(frequencies), frequencies, bounds, start, size)

    pool = _quickest_pool(changes, chances, frequencies, sizes, size, large_mass, budget)
    n_direct = len(pool.left_out) if pool else chances.shape[1]
    budget.require(Work.PRODUCTS, n_direct * len(chances) * len(frequencies) / DIRECT_PER_TERM)
    if pool is None:
        product, tails, drift = by_frequency(changes, chances, frequencies, terms, size)
        terms *= product
    else:
        (logarithm, drift), direct, of_direct = pool.logarithm(), pool.left_out, np.zeros(1)
        terms *= np.exp(logarithm)
        if n_direct:
            product, of_direct, more_drift = by_frequency(
                Changes(changes.weights.take(direct, axis=1)), chances.take(direct, axis=1), frequencies, terms, size
            )
            terms, drift = terms * product, drift + more_drift
        tails = pool.tails(terms)
        tails[:, direct] = of_direct

    from_terms, from_transforms = round_off(sizes, drift, size)
    errors = from_terms + from_transforms * (pool.gain if pool else 1)
    return float(terms.real.sum()), from_terms + from_transforms, tails, errors


def bare_terms(kernel: Array, frequencies: Array, bounds: Array, start: int, size: int) -> tuple[Array, Array]:
    """The terms before any row is multiplied in, and `sizes`."""
    terms = _shares(frequencies, size) * kernel
    sizes = abs(terms) * bounds
    terms *= 1 + turns(np.array([-start]), frequencies, size)[0]
    return terms, sizes


def at_each_shift(terms: Array, frequencies: Array, size: int) -> Array:
    """Given the terms of H(start), return H(start + m) for every m modulo `size`."""
    whole = np.zeros(size // 2 + 1, dtype=complex)
    whole[frequencies] = terms / _shares(frequencies, size)
    return np.fft.irfft(whole, size)


def round_off(sizes: Array, drift: Array, size: int) -> tuple[float, float]:
    """Bound the round-off that this module's docstring derives: its first part, and the sum of the other two."""
    from_transforms = 4 * EPSILON * math.log2(size) * float(sizes.sum()) + math.exp(3 - NEGLIGIBLE)
    return 2 * EPSILON * float(sizes @ drift), from_transforms


def _shares(frequencies: Array, size: int) -> Array:
    """Each frequency stands for its mirror image too."""
    return np.where(frequencies & (size // 2 - 1), 2 / size, 1 / size)


def _quickest_pool(
    changes: Changes, chances: Array, frequencies: Array, sizes: Array, size: int, large_mass: float, budget: Budget
) -> Pool | None:
    from psi_exact.engines.lifted.transform.interpolation import Interpolation
    from psi_exact.engines.lifted.transform.power_sums import PowerSums

    n_values, n_rows = chances.shape
    if n_rows >= FEWEST_POOLED and len(frequencies) <= MOST_POOLED:
        pool: Pool | None = None
        if n_values == 2 and n_rows >= ROWS_PER_WEIGHT * len(changes.distinct):
            pool = PowerSums(changes, chances, frequencies, sizes, size)
        elif len(frequencies) >= FEWEST_INTERPOLATED:
            pool = Interpolation(changes, chances, frequencies, size)
        if pool and len(pool.left_out) < n_rows / 2:
            return pool
    terms_per_row = len(frequencies) * n_values / DIRECT_PER_TERM
    if terms_per_row <= SHORTEST_SERIES or terms_per_row * n_rows <= SERIES_OVERHEAD + size:
        return None
    series = Series(changes.weights, chances, terms_per_row, size)
    budget.require(Work.PRODUCTS, n_values * series.n_terms + len(series.left_out) * terms_per_row)
    return _InSeries(series, chances, frequencies, sizes, size, large_mass) if len(series.rows) else None


class _InSeries:
    def __init__(
        self, series: Series, chances: Array, frequencies: Array, sizes: Array, size: int, large_mass: float
    ) -> None:
        self.left_out, self.gain = series.left_out, np.ones(chances.shape[1])
        self.gain[series.rows] = 1 / (2 * chances[0, series.rows] - 1)
        self._series, self._shape, self._frequencies, self._size = series, chances.shape, frequencies, size
        self._sizes, self._large_mass = sizes, large_mass

    def logarithm(self) -> tuple[Array, Array]:
        return transform_from_one(self._series.logarithm(), self._frequencies, self._sizes, self._large_mass)

    def tails(self, terms: Array) -> Array:
        tails = np.empty(self._shape)
        tails[:, self._series.rows] = self._series.divided_out(at_each_shift(terms, self._frequencies, self._size), 0)
        return tails
