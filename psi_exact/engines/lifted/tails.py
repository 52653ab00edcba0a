"""P(sum >= threshold), with each row forced to each value in turn, and a bound on its round-off."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from psi_exact.base.arrays import LARGEST_LOG, UNDERFLOW, Array, equal_columns
from psi_exact.base.budget import Budget, Work, require_memory
from psi_exact.engines.lifted.shifting import tails_by_shifting
from psi_exact.engines.lifted.transform.changes import Changes
from psi_exact.engines.lifted.transform.roots import MASS_FOR_13_DIGITS, window_kernel
from psi_exact.engines.lifted.transform.spectrum import leave_one_out_tails
from psi_exact.networks.plans import BYTES_PER_CELL
from psi_exact.networks.tilting import TiltedWindow, Window, extremes, rarer_side, window_for

LOG_ROUND_OFF = 1e-15  # of a logarithm, relative to its size: a few roundings
PRODUCTS_PER_CELL, PRODUCTS_PER_VALUE = 10.0, 50.0  # a count's measured cost, in the budget's unit


@dataclass(frozen=True, eq=False)
class Tails:
    """In units of exp(`log_unit`). `forced` and its `errors` are values x rows."""

    log_unit: float
    total: float
    total_error: float
    forced: Array
    errors: Array
    cost: float


def equal_rows(rows: Array, weights: Array, prior: Array, cost_of_each: float, budget: Budget) -> list[Array]:
    """`rows` in groups that share one count, if the budget allows that many counts."""
    places = equal_columns(weights[:, rows], prior[:, rows])[1]
    sizes = np.bincount(places)
    budget.require(Work.PRODUCTS, len(sizes) * cost_of_each)
    return np.split(rows[np.argsort(places)], sizes.cumsum())[:-1]


def recounted(tails: Tails, rows: Array, weights: Array, prior: Array, threshold: int, budget: Budget) -> Tails:
    """With `rows` counted again, by a tilt for each of their values."""
    forced, errors = tails.forced.copy(), tails.errors.copy()
    for alike in equal_rows(rows, weights, prior, len(weights) * tails.cost, budget):
        row = alike[0]
        others = np.delete(weights, row, axis=1), np.delete(prior, row, axis=1)
        for value, weight in enumerate(weights[:, row].tolist()):
            log_tail, relative_error = one_tail(*others, threshold - weight, budget)
            if relative_error < 1 and log_tail - tails.log_unit < LARGEST_LOG:
                forced[value, alike] = math.exp(log_tail - tails.log_unit)
                errors[value, alike] = forced[value, row] * relative_error + UNDERFLOW
    return replace(tails, forced=forced, errors=errors)


def one_tail(weights: Array, prior: Array, threshold: int, budget: Budget) -> tuple[float, float]:
    """log P(sum >= threshold), and the probability's relative error."""
    lowest, highest = extremes(weights, prior)
    if not lowest.sum() < threshold <= highest.sum():
        return (0.0 if threshold <= lowest.sum() else -math.inf), 0.0
    weights, threshold, is_rare = rarer_side(weights, prior, threshold)
    found = upper_tails(weights, prior, threshold, budget)
    if found is None:
        return 0.0, math.inf
    log_tail = found.log_unit + math.log(found.total)
    error = found.total_error / found.total + LOG_ROUND_OFF * (abs(log_tail) + math.sqrt(weights.size))
    if is_rare:
        return log_tail, error
    rest = -math.expm1(log_tail)
    return (math.log(rest), LOG_ROUND_OFF + error * (1 - rest) / rest) if rest > 0 else (0.0, math.inf)


def upper_tails(
    weights: Array, prior: Array, threshold: int, budget: Budget, by_shifting: bool = False
) -> Tails | None:
    """For a threshold above the mean. None where the transform has nothing to say."""
    all_weights = weights
    weights, prior, merged = merge_equal_weights(weights, prior)
    window = window_for(weights, prior, threshold, by_shifting)
    if window is None:
        return None
    tilted, size = window.tilted, window.size
    require_room(window, budget)
    total, error, tails, row_errors = (tails_by_shifting if by_shifting else _by_transform)(weights, window, budget)
    if total <= error:
        return None
    log_factors = tilted.rate * (all_weights - tilted.mode) - tilted.log_norms
    tails, row_errors = (
        np.take_along_axis(np.broadcast_to(part, tails.shape), merged, 0) for part in (tails, row_errors)
    )
    factors = np.exp(np.minimum(log_factors, LARGEST_LOG))
    errors = factors * np.where(log_factors < LARGEST_LOG, row_errors, 1) + UNDERFLOW
    log_unit = float(tilted.log_norms.sum()) - tilted.rate * (threshold - int(tilted.mode.sum()))
    cost = PRODUCTS_PER_CELL * size + PRODUCTS_PER_VALUE * weights.size
    return Tails(log_unit, total, error, factors * tails, errors, cost)


def require_room(window: Window, budget: Budget) -> None:
    budget.require(Work.SPECTRUM, window.size)
    require_memory(BYTES_PER_CELL * window.size)


def _by_transform(weights: Array, window: TiltedWindow, budget: Budget) -> tuple[float, float, Array, Array | float]:
    """`leave_one_out_tails` under the window's tilt and from its first sum, whichever values are the likeliest."""
    tilted = window.tilted
    kernel = partial(window_kernel, rate=tilted.rate, window=window.length, size=window.size)

    # Each row's most likely value changes places with value 0.
    columns = np.flatnonzero(weights[0] != tilted.mode)
    top = (weights[:, columns] == tilted.mode[columns]).argmax(axis=0)

    def swapped(table: Array) -> Array:
        table[0, columns], table[top, columns] = table[top, columns], table[0, columns]
        return table

    start = window.first - int(tilted.mode.sum())
    total, error, tails, row_errors = leave_one_out_tails(
        Changes(swapped(weights - tilted.mode)),
        swapped(tilted.chances),
        kernel,
        start,
        window.size,
        MASS_FOR_13_DIGITS,
        budget,
    )
    return total, error, swapped(tails), row_errors


def merge_equal_weights(weights: Array, prior: Array) -> tuple[Array, Array, Array]:
    """With one value for each distinct weight of a row, and the value that each given one became."""
    new_weights, merged = distinct_weights(weights)
    return new_weights, merged_prior(prior, merged, len(new_weights)), merged


def distinct_weights(weights: Array) -> tuple[Array, Array]:
    """Each row's distinct weights, and each given one's place among them: one column if all stay in place."""
    if len(weights) == 1 or (len(weights) == 2 and (weights[0] != weights[1]).all()):
        return weights, np.arange(len(weights))[:, None]
    # A gray box leaves a row four weights at most, however many classes there are, so this beats a sort.
    found, merged, is_left = [], np.zeros(weights.shape, dtype=np.intp), np.ones(weights.shape, dtype=bool)
    while (has_more := is_left.any(axis=0)).any():
        found.append(weights.min(axis=0, where=is_left, initial=weights.max()) * has_more)
        is_left &= weights != found[-1]
        merged += is_left
    return np.array(found), merged


def merged_prior(prior: Array, merged: Array, n_values: int) -> Array:
    if merged.shape != prior.shape:
        return prior
    n_rows = prior.shape[1]
    return np.bincount((merged * n_rows + np.arange(n_rows)).ravel(), prior.ravel(), n_values * n_rows).reshape(
        -1, n_rows
    )
