"""Rows whose odds are too even for a series, multiplied in directly: on a few frequencies, or on all the sums."""

import numpy as np
from scipy.linalg.blas import daxpy

from psi_exact.base.arrays import Array
from psi_exact.engines.lifted.roots import turns

CELLS_AT_ONCE = 2**15  # stays in the processor's cache


def by_frequency(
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
        steps = turns(values, frequencies[band], size)
        row_turns = steps[places]
        levels = [(chances[1:, :, None] * row_turns).sum(axis=0)]
        while len(levels[-1]) > 1:
            if len(levels[-1]) % 2:
                levels[-1] = np.vstack([levels[-1], np.zeros(steps.shape[1])])
            left, right = levels[-1][::2], levels[-1][1::2]
            levels.append(left + right + left * right)
        product[band] = 1 + levels.pop()[0]
        # Round-off in one half of the tree is scaled by the other half.
        drift[band] = 2 * masses @ abs(steps) * (abs(1 + levels[-1]).max(axis=0) if levels else 1)
        outside = others[None, band]
        for level in reversed(levels):
            siblings = 1 + level.reshape(-1, 2, level.shape[1])[:, ::-1]
            outside = (outside[: len(siblings), None] * siblings).reshape(level.shape)
        tails += outside[:n_rows].real.sum(axis=1)
        tails[1:] += np.einsum("vrf,rf->vr", row_turns, outside[:n_rows]).real
    return product, tails, drift


def by_shifting(weights: Array, chances: Array, table: Array, start: int) -> tuple[Array, Array]:
    """`table` with these rows added to its sum, and their leave-one-out tails. Sums wrap around.

    A row's tails are a product of two arrays: the table with the rows before it, and the distribution of those after.
    """
    tables = [table]
    for row_weights, row_chances in zip(weights.T.tolist(), chances.T.tolist(), strict=True):
        tables.append(mixed_in(tables[-1], row_weights, row_chances))
    whole, size = tables.pop(), len(table)
    after, tails = np.zeros(size), np.empty(weights.shape)
    after[start % size] = 1
    for row in reversed(range(weights.shape[1])):
        before = tables.pop()
        tails[:, row] = paired(after, before, weights[:, row])
        after = mixed_in(after, (-weights[:, row]).tolist(), chances[:, row].tolist())
    return whole, tails


def paired(after: Array, before: Array, shifts: Array) -> Array:
    """The product of `after` with `before` rolled by each shift."""
    size = len(before)
    return np.array([after[k:] @ before[: size - k] + after[:k] @ before[size - k :] for k in (shifts % size).tolist()])


def mixed_in(cells: Array, shifts: list[int], chances: list[float]) -> Array:
    """The sum of `cells` rolled by each shift, times its chance. The first shift is 0."""
    mixed, size = cells * chances[0], len(cells)
    for shift, chance in zip(shifts[1:], chances[1:], strict=True):
        if chance:
            shift %= size
            daxpy(cells[: size - shift], mixed[shift:], a=chance)
            mixed[:shift] += chance * cells[size - shift :]
    return mixed
