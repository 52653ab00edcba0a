"""Tails over the worlds that change some label, where nearly all the chance lies on the world that changes none.

Taking that world away afterwards would cancel all the digits, so it is never added. A `table[m]` is E[h(S - m)] over
some of the worlds. Value 0 is the observed one, and weighs 0. Sums wrap around.
"""

import numpy as np
from scipy.linalg.blas import daxpy

from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget, Work, require_memory
from psi_exact.engines.lifted.transform.series import LARGEST_ODDS_RELATIVE, Series
from psi_exact.engines.lifted.transform.spectrum import SHIFTS_PER_PRODUCT


def tails_with_a_change(weights: Array, prior: Array, h: Array, start: int, budget: Budget) -> tuple[float, Array]:
    """E[h(S - start), some label changed]; and the same among the other rows, with each row forced to each value.

    Every row but one must be likely to be as observed.
    """
    size, p_wrong = len(h), prior[1:].sum(axis=0)
    # Dividing out the most doubted row could cancel nearly all of the table.
    others = np.delete(np.arange(len(p_wrong)), p_wrong.argmax())
    per_value = size / SHIFTS_PER_PRODUCT
    series = Series(weights[:, others], prior[:, others], 2 * per_value, size, LARGEST_ODDS_RELATIVE)
    in_series, direct = others[series.rows], np.append(others[series.left_out], p_wrong.argmax())
    budget.require(Work.PRODUCTS, 2 * len(weights) * (series.n_terms + len(direct) * per_value))
    require_memory(len(direct) * h.nbytes)

    unchanged = np.roll(h[::-1], 1) * np.exp(np.log1p(-p_wrong[in_series]).sum())
    changed = np.fft.irfft(np.expm1(np.fft.rfft(series.logarithm())) * np.fft.rfft(unchanged), size)
    tails = np.empty(weights.shape)
    changed, tails[:, direct] = _by_shifting(weights[:, direct], prior[:, direct], changed, unchanged, start)
    # A row's own changes leave with it: (changed - u * unchanged) / (1 + u), and -u / (1 + u) is 1 / (1 + u) less 1.
    unchanged = unchanged * prior[0, direct].prod()
    tails[:, in_series] = series.divided_out(changed, start) + series.divided_out(unchanged, start, first_term=1)
    return float(changed[start % size]), tails


def _by_shifting(weights: Array, prior: Array, changed: Array, unchanged: Array, start: int) -> tuple[Array, Array]:
    """`changed` with these rows added to its sum, and their leave-one-out tails.

    A row's tails are a product of two arrays: the table with the rows before it, and the distribution of those after.
    The chance that the rows so far are all as observed is kept apart.
    """

    def with_row(table: Array, none: float, base: Array, shifts: Array, row: int) -> tuple[Array, float]:
        kept, *changes = prior[:, row].tolist()
        first_change = _mixed_in(base, shifts.tolist(), [0, *changes])
        return _mixed_in(table, shifts.tolist(), [kept, *changes]) + none * first_change, none * kept

    befores = [(changed, 1.0)]
    for row in range(weights.shape[1]):
        befores.append(with_row(*befores[-1], unchanged, weights[:, row], row))
    whole, _ = befores.pop()
    at_start, tails = np.zeros(len(whole)), np.empty(weights.shape)
    at_start[start % len(whole)] = 1
    after, none_after = np.zeros(len(whole)), 1.0
    for row in reversed(range(weights.shape[1])):
        (before, none_before), shifts = befores.pop(), weights[:, row]
        tails[:, row] = _paired(after + none_after * at_start, before, shifts)
        tails[:, row] += none_before * _paired(after, unchanged, shifts)
        after, none_after = with_row(after, none_after, at_start, -shifts, row)
    return whole, tails


def _paired(after: Array, before: Array, shifts: Array) -> Array:
    """The product of `after` with `before` rolled by each shift."""
    size = len(before)
    return np.array([after[k:] @ before[: size - k] + after[:k] @ before[size - k :] for k in (shifts % size).tolist()])


def _mixed_in(cells: Array, shifts: list[int], chances: list[float]) -> Array:
    """The sum of `cells` rolled by each shift, times its chance. The first shift is 0."""
    mixed, size = cells * chances[0], len(cells)
    for shift, chance in zip(shifts[1:], chances[1:], strict=True):
        if chance:
            shift %= size
            daxpy(cells[: size - shift], mixed[shift:], a=chance)
            mixed[:shift] += chance * cells[size - shift :]
    return mixed
