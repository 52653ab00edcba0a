"""The loops that NumPy cannot do quickly. Above all, every row's factor at every frequency, multiplied in and out.

A factor is 1 + d, where d sums chance x (x^weight - 1) over the row's changes. Complex numbers are held as two lines
of floats, so that the loops over frequencies use vector instructions.
"""

import math

import numpy as np

from psi_exact.base.arrays import TINY, Array
from psi_exact.base.compiling import compiled, compiled_in_order

FAN = 16  # factors are multiplied in a tree of this many branches, so round-off does not grow with the rows
LEVELS = 8  # of that tree, which then holds four billion rows
FAR = 0.5  # a factor that strays further than this from 1 may be near 0


def parts(numbers: Array) -> Array:
    return np.array([numbers.real, numbers.imag])


@compiled
def looked_up(table: Array, weights: Array, frequencies: Array) -> Array:
    """`table[weight * frequency]`, modulo its length, which is a power of two."""
    found, mask = np.empty((len(weights), len(frequencies)), table.dtype), len(table) - 1
    for place in range(len(weights)):
        weight = weights[place] & mask
        for f in range(len(frequencies)):
            found[place, f] = table[np.uintp(weight * frequencies[f] & mask)]
    return found


@compiled
def in_lines(turns: Array, masses: Array) -> tuple[Array, Array, Array]:
    """Split x^weight - 1 into real and imaginary `steps`. Also return each weight's `longest` step, and the drift."""
    n_weights, width = turns.shape
    steps, longest, drift = np.empty((n_weights, 2, width)), np.empty(n_weights), np.zeros(width)
    for place in range(n_weights):
        least = 0.0
        for f in range(width):
            steps[place, 0, f], steps[place, 1, f] = turns[place, f].real, turns[place, f].imag
            least = min(least, turns[place, f].real)
        longest[place] = math.sqrt(-2 * least)  # on the unit circle, |x - 1|^2 = -2 Re(x - 1)
        for f in range(width):
            drift[f] += 2 * masses[place] * math.sqrt(-2 * steps[place, 0, f])
    return steps, longest, drift


@compiled_in_order
def distance(d: Array, steps: Array, places: Array, chances: Array, row: int) -> None:
    """Set `d` to a row's factor less 1. It must give the same floats in both passes, and never a factor of 0."""
    for f in range(d.shape[1]):
        d[0, f], d[1, f] = 0.0, TINY
    for value in range(len(places)):
        chance, place = chances[value, row], places[value, row]
        for f in range(d.shape[1]):
            d[0, f] += chance * steps[place, 0, f]
            d[1, f] += chance * steps[place, 1, f]


@compiled_in_order
def multiply_near_one(levels: Array, level: int, d: Array) -> None:
    """Multiply `levels[level]` by a factor. Both are held as their distances from 1, which keeps their digits."""
    for f in range(d.shape[1]):
        real, imaginary = levels[level, 0, f], levels[level, 1, f]
        levels[level, 0, f] = real + (d[0, f] + (real * d[0, f] - imaginary * d[1, f]))
        levels[level, 1, f] = imaginary + (d[1, f] + (real * d[1, f] + imaginary * d[0, f]))


@compiled
def product(steps: Array, longest: Array, places: Array, chances: Array) -> tuple[Array, int]:
    """Return the product of all rows' factors, and how many were so far from 1 that each cost a rounding.

    `steps[place]` is x^weight - 1 for one weight, and `longest[place]` its largest size. `places` and `chances` are
    changes x rows.
    """
    width = steps.shape[2]
    d, levels, far = np.empty((2, width)), np.zeros((LEVELS, 2, width)), np.ones(width, dtype=np.complex128)
    n_near = 0
    for row in range(places.shape[1]):
        distance(d, steps, places, chances, row)
        stray = 0.0
        for value in range(len(places)):
            stray += chances[value, row] * longest[places[value, row]]
        if stray > FAR:
            for f in range(width):
                far[f] *= complex(1 + d[0, f], d[1, f])
            continue
        multiply_near_one(levels, 0, d)
        n_near += 1
        level, count = 0, n_near
        while count % FAN == 0:
            multiply_near_one(levels, level + 1, levels[level])
            levels[level] = 0.0
            level, count = level + 1, count // FAN
    for level in range(LEVELS - 1):
        multiply_near_one(levels, level + 1, levels[level])
    for f in range(width):
        far[f] *= complex(1 + levels[-1, 0, f], levels[-1, 1, f])
    return far, places.shape[1] - n_near


@compiled
def add_tails(tails: Array, terms: Array, steps: Array, places: Array, chances: Array) -> None:
    """`terms` hold all rows' factors. Each row's is divided out, and each of its values put in its place."""
    width = steps.shape[2]
    d, without = np.empty((2, width)), np.empty((2, width))
    for row in range(places.shape[1]):
        distance(d, steps, places, chances, row)
        kept = 0.0
        for f in range(width):
            real, imaginary = 1 + d[0, f], d[1, f]
            inverse = 1 / (real * real + imaginary * imaginary)
            without[0, f] = (terms[0, f] * real + terms[1, f] * imaginary) * inverse
            without[1, f] = (terms[1, f] * real - terms[0, f] * imaginary) * inverse
            kept += without[0, f]
        tails[0, row] += kept
        for value in range(len(places)):
            place, gap = places[value, row], 0.0
            for f in range(width):
                gap += without[0, f] * steps[place, 0, f] - without[1, f] * steps[place, 1, f]
            tails[value + 1, row] += kept + gap


@compiled
def with_rows(table: Array, shifts: Array, chances: Array) -> Array:
    """`table` rolled by each row's shifts in turn, and mixed by their chances. Both arrays are values x rows."""
    size, table, mixed = len(table), table.copy(), np.empty(len(table))
    for row in range(shifts.shape[1]):
        mixed[:] = 0.0
        for value in range(len(shifts)):
            chance, shift = chances[value, row], shifts[value, row] & (size - 1)
            _add(mixed[shift:], table[: size - shift], chance)
            _add(mixed[:shift], table[size - shift :], chance)
        table, mixed = mixed, table
    return table


@compiled_in_order
def _add(total: Array, cells: Array, times: float) -> None:
    for cell in range(len(total)):
        total[cell] += times * cells[cell]
