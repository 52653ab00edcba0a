"""Rows with one likely value: their generating functions as short series.

A row's generating function is p0 * (1 + u), where u sums odds * x^weight over its less likely values. Where u is
small, log(1 + u) and 1 / (1 + u) have few terms, so all such rows share one transform, and leaving one out is a
few look-ups.
"""

import itertools
import math
from collections.abc import Iterator
from functools import lru_cache, reduce

import numpy as np

from psi_exact.base.arrays import TINY, Array

CELLS_AT_ONCE = 2**15  # stays in the processor's cache
MOST_KEPT_TERMS = 2**20  # more are made twice, which saves their memory
FEWEST_SPLIT = 1000  # too few for equal round-offs to add up to much
COARSE = 2.0**27  # adding this and taking it away keeps half of a term's bits
# Rows are batched by the order that they need, so the orders are few.
ORDERS = (0, 1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 26, 34, 48, 72, 110, 170, 260, 380)
LARGEST_ODDS = np.exp(-39 / (np.array(ORDERS) + 1))  # for each order, where the first term left off is 1e-17
LARGEST_ODDS_RELATIVE = np.append(0, np.exp(-39 / np.array(ORDERS[1:])))  # and where it is 1e-17 of the odds


@lru_cache(maxsize=64)
def _monomials(n_others: int, order: int) -> tuple[Array, Array, Array]:
    """The terms of 1 / (1 + u) up to `order`, the constant first: exponents, signed multiplicities and orders."""
    ends = np.array(list(itertools.combinations(range(order + n_others), n_others)))
    exponents = np.diff(ends, axis=1, prepend=-1) - 1
    orders = exponents.sum(axis=1, keepdims=True)
    binomials = np.asarray(np.frompyfunc(math.comb, 2, 1)(exponents.cumsum(axis=1), exponents))
    return exponents, binomials.prod(axis=1, keepdims=True).astype(float) * (-1.0) ** orders, orders


def _powers(bases: Array, highest: int) -> Array:
    """Powers 0 to `highest` down a new first axis, by doubling, which is several times quicker than `**`."""
    powers, known = np.ones((highest + 1, *bases.shape)), 1
    while known <= highest:
        more = min(known, highest + 1 - known)
        np.multiply(powers[:more], powers[known - 1] * bases, out=powers[known : known + more])
        known += more
    return powers


class Series:
    """The rows whose series have at most `most_terms`. The rest are `left_out`, as is any whose value 0 is unlikely."""

    def __init__(
        self, weights: Array, chances: Array, most_terms: float, size: int, largest_odds: Array = LARGEST_ODDS
    ) -> None:
        odds, self._mask = chances[1:] / np.maximum(chances[0], TINY), size - 1
        lengths = [length for order in ORDERS if (length := math.comb(order + len(odds), order)) <= most_terms]
        tiers = np.searchsorted(largest_odds[: len(lengths)], odds.sum(axis=0)).astype(np.uint8)
        self._ends = np.bincount(tiers, minlength=len(lengths) + 1).cumsum()[:-1].tolist()
        self.rows, self.left_out = np.split(np.argsort(tiers, kind="stable"), [self._ends[-1] if lengths else 0])
        self.n_terms = int(np.diff(self._ends, prepend=0) @ lengths)
        self._weights, self._likeliest = weights[1:].take(self.rows, axis=1), chances[0].take(self.rows)
        self._odds = odds.take(self.rows, axis=1)
        self._kept = list(self._batches()) if self.n_terms <= MOST_KEPT_TERMS else None

    def _batches(self) -> Iterator[tuple[slice, Array, Array, Array]]:
        """1 / (1 + u): some of the rows, each term's power of x and coefficient (terms x rows), and its order."""
        for order, first, end in zip(ORDERS, [0, *self._ends], self._ends, strict=False):
            if first == end:
                continue
            exponents, multiplicities, orders = _monomials(len(self._weights), order)
            step = max(CELLS_AT_ONCE // len(exponents), 1)
            for rows in (slice(start, min(start + step, end)) for start in range(first, end, step)):
                powers = _powers(self._odds[:, rows], order)
                coefficients = reduce(np.multiply, (powers[e, v] for v, e in enumerate(exponents.T)), multiplicities)
                yield rows, np.einsum("tv,vr->tr", exponents, self._weights[:, rows]) & self._mask, coefficients, orders

    def logarithm(self) -> Array:
        """The sum of the rows' log(1 + u), by power of x."""
        sums, coarse_sums = np.zeros(self._mask + 1), np.zeros(self._mask + 1 if len(self.rows) > FEWEST_SPLIT else 0)
        for _, powers, coefficients, orders in self._kept or self._batches():
            cells, logs = powers[1:].ravel(), (coefficients[1:] * (-1 / orders[1:])).ravel()
            if len(coarse_sums):
                # Many equal terms in one cell would all round the same way; their coarse parts add up exactly.
                coarse = (logs + COARSE) - COARSE
                np.add.at(coarse_sums, cells, coarse)
                logs -= coarse
            np.add.at(sums, cells, logs)
        return sums + coarse_sums if len(coarse_sums) else sums

    def divided_out(self, table: Array, start: int, first_term: int = 0) -> Array:
        """`table[start - weight]` as it would be without each row: values x rows. Earlier terms are left out."""
        tails = np.empty((1 + len(self._weights), len(self.rows)))
        first = start & self._mask
        backwards = np.concatenate([table[first::-1], table[::-1], table[:first:-1]])
        weights = self._weights & self._mask
        for rows, powers, coefficients, _ in self._kept or self._batches():
            powers, coefficients = powers[first_term:], coefficients[first_term:]
            tails[0, rows] = np.einsum("tr,tr->r", coefficients, backwards.take(powers))
            for value, weight in enumerate(weights[:, rows], start=1):
                tails[value, rows] = np.einsum("tr,tr->r", coefficients, backwards.take(powers + weight))
        return np.asarray(tails / self._likeliest)
