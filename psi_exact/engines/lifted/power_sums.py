"""Rows with one change, pooled by its weight. A row then costs a few operations, and not some for every frequency.

With s = x^weight - 1, a row's factor is 1 + p s. Where p s is small, log(1 + p s) is a short series in p, so all rows of
one weight enter by the sums of their p, p^2, p^3 and so on. Likewise their tails are one polynomial in p.

The terms that are left off come to 2 |p s|^12 at most for each row and frequency. `limits` keeps their sum negligible.
Complex numbers are held as in `kernel.py`.
"""

import math

import numpy as np

from psi_exact.base.arrays import TINY, Array
from psi_exact.base.compiling import compiled, compiled_in_order
from psi_exact.engines.lifted.kernel import FAN, FAR
from psi_exact.networks.tilting import NEGLIGIBLE

ORDER = 11  # the highest power that is kept


def limits(lengths: Array, sizes: Array, n_shares: int) -> Array:
    """For each weight, the largest chance of a row that is pooled. Each row has one of `n_shares` of the allowed error.

    `lengths` is |s|, weights x frequencies, and `sizes` bounds each frequency's term.
    """
    fourth = (lengths * lengths) ** 2
    left_off = (fourth * fourth * fourth) @ sizes
    allowed = (math.exp(-NEGLIGIBLE) / n_shares / (left_off + TINY)) ** (1 / (ORDER + 1))
    return np.asarray(np.minimum(allowed, FAR / np.maximum(lengths.max(axis=1), 1)))


@compiled_in_order
def by_weight(limits: Array, places: Array, chances: Array) -> tuple[Array, Array]:
    """The power sums, weights x powers from 1 up; and the rows that are past their limit.

    Many equal terms would all round the same way. So they are added up in short runs, and those by Kahan's method.
    """
    shape = (len(limits), ORDER)
    sums, runs, lengths = np.zeros(shape), np.zeros(shape), np.zeros(len(limits), np.intp)
    left_out, n_left_out = np.empty(len(places), np.intp), 0
    for row in range(len(places)):
        place, chance = np.uintp(places[row]), chances[row]
        if chance > limits[place]:
            left_out[n_left_out] = row
            n_left_out += 1
            continue
        power = chance
        for k in range(ORDER):
            runs[place, k] += power
            power *= chance
        lengths[place] += 1
        if lengths[place] == 4 * FAN:
            lengths[place] = 0
            for k in range(ORDER):
                before = sums[place, k]
                sums[place, k] += runs[place, k]
                runs[place, k] -= sums[place, k] - before  # what was rounded away starts the next run
    for place in range(len(limits)):
        for k in range(ORDER):
            sums[place, k] += runs[place, k]
    return sums, left_out[:n_left_out]


@compiled_in_order
def logarithm(steps: Array, sums: Array) -> Array:
    """Of the product of the pooled rows' factors. The weights' parts are added up by Kahan's method too."""
    width = steps.shape[2]
    total, lost, signs = np.zeros((2, width)), np.zeros((2, width)), np.empty(ORDER)
    part = np.empty((2, width))
    for k in range(ORDER):
        signs[k] = (1 - k % 2 * 2) / (k + 1)
    for place in range(len(sums)):
        for f in range(width):
            part[0, f], part[1, f] = 0.0, 0.0
        for k in range(ORDER - 1, -1, -1):
            coefficient = signs[k] * sums[place, k]
            for f in range(width):
                real, imaginary = part[0, f] + coefficient, part[1, f]
                part[0, f] = real * steps[place, 0, f] - imaginary * steps[place, 1, f]
                part[1, f] = real * steps[place, 1, f] + imaginary * steps[place, 0, f]
        for line in range(2):
            for f in range(width):
                before, term = total[line, f], part[line, f] + lost[line, f]
                total[line, f] = before + term
                lost[line, f] = term - (total[line, f] - before)
    return total


@compiled
def add_tails(tails: Array, terms: Array, steps: Array, limits: Array, places: Array, chances: Array) -> None:
    """As `kernel.add_tails`, for the pooled rows."""
    width = steps.shape[2]
    moments, turned, total = np.empty((len(limits), ORDER + 1)), np.empty((2, width)), 0.0
    for f in range(width):
        total += terms[0, f]
    for place in range(len(limits)):
        for f in range(width):
            turned[0, f], turned[1, f] = terms[0, f], terms[1, f]
        for k in range(ORDER + 1):
            moment = 0.0
            for f in range(width):
                real, imaginary = turned[0, f], turned[1, f]
                turned[0, f] = real * steps[place, 0, f] - imaginary * steps[place, 1, f]
                turned[1, f] = real * steps[place, 1, f] + imaginary * steps[place, 0, f]
                moment += turned[0, f]
            moments[place, k] = moment
    for row in range(len(places)):
        place, chance = np.uintp(places[row]), chances[row]
        if chance <= limits[place]:
            gap = moments[place, ORDER]
            for k in range(ORDER - 1, -1, -1):
                gap = moments[place, k] - chance * gap
            tails[0, row] += total - chance * gap
            tails[1, row] += total + (1 - chance) * gap
