"""Rows whose weights are small: their factors hardly bend across all the frequencies that matter.

Such a factor is as good as a polynomial in the frequency, so it is worked out at 16 of Chebyshev's nodes and no more.
Its real part is even and its imaginary part odd, so with their mirror images those are 32.

Let |z| be at most 2.6 times the top frequency, which holds Bernstein's ellipse for 5. If a row's factor stays within
1/2 of 1 there, then its logarithm and its tails are off by less than 5^-31 of their size on that ellipse.
"""

import math

import numpy as np

from psi_exact.base.arrays import FLOATS, Array
from psi_exact.base.compiling import compiled_in_order
from psi_exact.engines.lifted.transform import kernel
from psi_exact.engines.lifted.transform.changes import Changes

N_NODES = 16
RADIUS = 2.6  # in top frequencies
MOST_GROWTH = 8  # the logarithm of x^weight within that radius; times 5^-31, it is still negligible
LEBESGUE = 3.2  # how much interpolation can enlarge round-off
ANGLES = (np.arange(N_NODES) + 0.5) * math.pi / (2 * N_NODES)
NODES, DEGREES = np.cos(ANGLES), 2 * np.arange(N_NODES)
TO_COEFFICIENTS = np.cos(np.outer(DEGREES, ANGLES)) * np.where(DEGREES, 2, 1)[:, None] / N_NODES


class Interpolation:
    """The rows that are smooth enough, as a `spectrum.Pool`. The last of `frequencies` is above 0."""

    gain = 1.0

    def __init__(self, changes: Changes, chances: Array, frequencies: Array, size: int) -> None:
        top, self._shape = 2 * math.pi * frequencies[-1] / size, chances.shape
        growths = abs(changes.distinct) * (RADIUS * top)
        strays = np.expm1(np.minimum(growths, MOST_GROWTH)).take(changes.places)
        is_pooled = FLOATS.total(strays * chances[1:]) <= kernel.FAR
        is_pooled &= strays.max(axis=0) < math.expm1(MOST_GROWTH - 0.01)
        self._pooled, self.left_out = np.flatnonzero(is_pooled), np.flatnonzero(~is_pooled)
        self._rows = changes.places.take(self._pooled, axis=1), chances[1:].take(self._pooled, axis=1)
        self._changes, self._top, self._at = changes, top, frequencies / frequencies[-1]

    def logarithm(self) -> tuple[Array, Array]:
        distinct, at, (places, chances) = self._changes.distinct, self._at, self._rows
        masses = np.bincount(places.ravel(), chances.ravel(), len(distinct))
        angles = np.outer(distinct, NODES * self._top)
        turns = -2 * np.sin(angles / 2) ** 2 - 1j * np.sin(angles)  # x^weight - 1, in half the time of `expm1`
        self._steps, longest, _ = kernel.in_lines(turns, masses)
        self._polynomials = np.cos(np.outer(np.arccos(at), DEGREES))
        real, imaginary = np.ascontiguousarray(_runs(self._steps, longest, places, chances).transpose(1, 2, 0))
        # Both parts are divided by their first power of the frequency, so that round-off shrinks with it.
        even = np.log1p(real * (2 + real) + imaginary**2).sum(axis=1) / (2 * NODES**2)
        odd = np.arctan2(imaginary, 1 + real).sum(axis=1) / NODES
        even, odd = (self._polynomials @ (TO_COEFFICIENTS @ part) for part in (even, odd))
        return at * (at * even + 1j * odd), at * (LEBESGUE * self._top * (masses @ abs(distinct)))

    def tails(self, terms: Array) -> Array:
        at_nodes = np.array([terms.real, terms.imag * self._at]) @ self._polynomials @ TO_COEFFICIENTS
        at_nodes[1] /= NODES
        pooled, tails = np.zeros((self._shape[0], len(self._pooled))), np.empty(self._shape)
        kernel.add_tails(pooled, at_nodes, self._steps, *self._rows)
        for line, found in zip(tails, pooled, strict=True):
            line[self._pooled] = found
        return tails


@compiled_in_order
def _runs(steps: Array, longest: Array, places: Array, chances: Array) -> Array:
    """The products of short runs of rows, less 1. Each stays near 1, so its logarithm keeps digits and branch."""
    d, runs = np.empty(steps.shape[1:]), np.empty((places.shape[1] + 1, *steps.shape[1:]))
    run, length, stray = -1, 0, math.inf
    for row in range(places.shape[1]):
        if stray > kernel.FAR / 2 or length == 4 * kernel.FAN:
            run, length, stray = run + 1, 0, 0.0
            for f in range(steps.shape[2]):
                runs[run, 0, f], runs[run, 1, f] = 0.0, 0.0
        kernel.distance(d, steps, places, chances, row)
        kernel.multiply_near_one(runs, run, d)
        length += 1
        for value in range(len(places)):
            stray += chances[value, row] * longest[places[value, row]]
    return runs[: run + 1]
