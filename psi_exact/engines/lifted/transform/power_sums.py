"""Rows with one change, pooled by its weight. A row then costs a few operations, and not some for every frequency.

With s = x^weight - 1, a row's factor is 1 + p s. Where p s is small, log(1 + p s) is a short series in p, so all
rows of one weight enter by the sums of their p, p^2, p^3 and so on. Likewise their tails are one polynomial in p.

The terms that are left off come to 2 |p s|^12 at most for each row and frequency. `_limits` keeps their sum negligible.
Complex numbers are held as in `kernel.py`.
"""

import math

import numpy as np

from psi_exact.base.arrays import TINY, Array
from psi_exact.base.compiling import compiled, compiled_in_order
from psi_exact.engines.lifted.transform.changes import Changes
from psi_exact.engines.lifted.transform.kernel import FAN, FAR, in_lines, parts
from psi_exact.engines.lifted.transform.roots import turns
from psi_exact.networks.reach import NEGLIGIBLE

ORDER = 11  # the highest power that is kept


class PowerSums:
    """The rows within their weight's limit, as a `spectrum.Pool`. `sizes` bounds each frequency's term."""

    gain = 1.0

    def __init__(self, changes: Changes, chances: Array, frequencies: Array, sizes: Array, size: int) -> None:
        masses = changes.masses(chances[1:])
        self._steps, longest, self._drift = in_lines(turns(changes.distinct, frequencies, size), masses)
        limits = _limits(self._steps, longest, sizes, chances.shape[1])
        self._rows = limits, changes.places[0], np.ascontiguousarray(chances[1])
        self._sums, self.left_out = _by_weight(*self._rows)

    def logarithm(self) -> tuple[Array, Array]:
        real, imaginary = _logarithm(self._steps, self._sums)
        return real + 1j * imaginary, self._drift

    def tails(self, terms: Array) -> Array:
        tails = np.empty((2, len(self._rows[1])))
        _fill_tails(tails, parts(terms), self._steps, *self._rows)
        return tails


@compiled
def _limits(steps: Array, longest: Array, sizes: Array, n_rows: int) -> Array:
    """For each weight, the largest chance of a row that is pooled. The rows share the allowed error evenly."""
    largest = np.empty(len(steps))
    for place in range(len(steps)):
        left_off = TINY
        for f in range(len(sizes)):
            square = -2 * steps[place, 0, f]
            sixth = square * square * square
            left_off += sizes[f] * sixth * sixth
        allowed = (math.exp(-NEGLIGIBLE) / n_rows / left_off) ** (1 / (ORDER + 1))
        largest[place] = min(allowed, FAR / max(longest[place], 1.0))
    return largest


@compiled_in_order
def _by_weight(limits: Array, places: Array, chances: Array) -> tuple[Array, Array]:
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
    for weight in range(len(limits)):
        for k in range(ORDER):
            sums[weight, k] += runs[weight, k]
    return sums, left_out[:n_left_out]


@compiled_in_order
def _logarithm(steps: Array, sums: Array) -> Array:
    """The logarithm of the product of the pooled rows' factors. The weights' parts are added by Kahan's method."""
    total, lost, series = np.zeros((2, steps.shape[2])), np.zeros((2, steps.shape[2])), np.empty(ORDER)
    own = np.empty(total.shape)
    for place in range(len(sums)):
        for k in range(ORDER):
            series[k] = sums[place, k] * ((1 - k % 2 * 2) / (k + 1))
        for f in range(steps.shape[2]):
            x, y, real, imaginary = steps[place, 0, f], steps[place, 1, f], 0.0, 0.0
            for k in range(ORDER - 1, -1, -1):
                real, imaginary = (real + series[k]) * x - imaginary * y, (real + series[k]) * y + imaginary * x
            own[0, f], own[1, f] = real, imaginary
        for line in range(2):
            for f in range(steps.shape[2]):
                before, term = total[line, f], own[line, f] + lost[line, f]
                total[line, f] = before + term
                lost[line, f] = term - (total[line, f] - before)
    return total


@compiled
def _fill_tails(tails: Array, terms: Array, steps: Array, limits: Array, places: Array, chances: Array) -> None:
    """As `kernel.add_tails`. A weight's k-th moment sums Re(term * s^(k + 1)) over the frequencies.

    On the unit circle s^2 = 2 Re(s) (s + 1), so those follow one another in real numbers.
    """
    n_weights, total = len(limits), 0.0
    moments = np.zeros((ORDER + 1, n_weights))
    twice, before, latest = np.empty(n_weights), np.empty(n_weights), np.empty(n_weights)
    for f in range(steps.shape[2]):
        total += terms[0, f]
        for place in range(n_weights):
            twice[place], before[place] = 2 * steps[place, 0, f], terms[0, f]
            latest[place] = terms[0, f] * steps[place, 0, f] - terms[1, f] * steps[place, 1, f]
        for k in range(0, ORDER + 1, 2):
            for place in range(n_weights):
                following = twice[place] * (latest[place] + before[place])
                moments[k, place] += latest[place]
                moments[k + 1, place] += following
                before[place], latest[place] = following, twice[place] * (following + latest[place])
    for row in range(len(places)):
        own, chance = np.uintp(places[row]), chances[row]
        if chance <= limits[own]:
            gap = moments[ORDER, own]
            for k in range(ORDER - 1, -1, -1):
                gap = moments[k, own] - chance * gap
            tails[0, row] = total - chance * gap
            tails[1, row] = total + (1 - chance) * gap
