"""The loops over all rows that make one error's shared cause, which `local_cause.py` describes.

`gains`, `plausibility` and `if_taken` have a line for each change of a label, and `prior` one for each value.
"""

import numpy as np

from psi_exact.base.arrays import TINY, Array
from psi_exact.base.compiling import compiled_if_large

REACH = 0.5  # the share of rows that even a sweeping cause takes over, so no one check can rule it out
FULL_LEVERAGE_ROWS = 5  # their mean effect counts as full leverage, so one outlier does not set the scale
BINS_PER_E, BINS = 4, 64  # rows are pooled by the logarithm of their push; a push past the last bin is none
LEAST_PUSH = 1e-30  # keeps a logarithm finite


def taken(odds: Array) -> Array:
    """The chance that the cause decides a row's true label, from its push times the strength."""
    shares = odds + 1
    np.divide(odds, shares, out=shares)
    shares *= REACH
    return np.asarray(shares)


@compiled_if_large
def pushes_of(gains: Array, plausibility: Array) -> tuple[Array, Array]:
    """Each row's push; and `if_taken`, the chance of each change if the cause takes the row over."""
    n_changes, n_rows = gains.shape
    best, largest = np.zeros(n_rows), np.zeros(min(FULL_LEVERAGE_ROWS, n_rows))
    for change in range(n_changes):
        for row in range(n_rows):
            best[row] = max(best[row], gains[change, row])
    for gain in best:
        if gain > largest[0]:
            for place in range(len(largest) - 1, -1, -1):  # they stay in rising order
                if gain > largest[place]:
                    gain, largest[place] = largest[place], gain
    full = TINY
    for gain in largest:
        full += gain / len(largest)

    pushes, if_taken = np.zeros(n_rows), np.empty(gains.shape)
    for change in range(n_changes):
        for row in range(n_rows):
            leverage = min(max(gains[change, row], 0.0), full) / full
            if_taken[change, row] = leverage * leverage * plausibility[change, row]
            pushes[row] += if_taken[change, row]
    for change in range(n_changes):
        for row in range(n_rows):
            if_taken[change, row] /= max(pushes[row], TINY)
    return pushes, if_taken


@compiled_if_large
def moment_terms(prior: Array, if_taken: Array, weights: Array) -> Array:
    """A row's mean weight is linear in the chance t that it is taken over, and its variance quadratic.

    The five lines are the mean's terms in 1 and t, and the variance's in 1, t and t^2.
    """
    terms = np.zeros((5, prior.shape[1]))
    means, shifts, squares, rises = terms[0], terms[1], terms[2], terms[3]
    for value in range(1, len(prior)):
        for row in range(prior.shape[1]):
            weight, chance = float(weights[value, row]), prior[value, row]
            more = if_taken[value - 1, row] - chance
            means[row] += chance * weight
            shifts[row] += more * weight
            squares[row] += chance * weight * weight
            rises[row] += more * weight * weight
    for row in range(prior.shape[1]):
        squares[row] -= means[row] * means[row]
        rises[row] -= 2 * means[row] * shifts[row]
        terms[4, row] = -shifts[row] * shifts[row]
    return terms


def pooled(pushes: Array, terms: Array) -> tuple[Array, Array]:
    """Each bin's mean push and summed `terms`. A row with no push only adds those in 1, to the last bin."""
    return _pooled(pushes, np.log(pushes.astype(np.float32) + LEAST_PUSH), terms)  # single precision is far quicker


@compiled_if_large
def _pooled(pushes: Array, logs: Array, terms: Array) -> tuple[Array, Array]:
    counts, totals, sums = np.zeros(BINS + 1), np.zeros(BINS + 1), np.zeros((5, BINS + 1))
    pushed, n_pushed, mean, variance = np.empty(len(pushes), np.intp), 0, 0.0, 0.0
    for row in range(len(pushes)):
        pushed[n_pushed] = row
        n_pushed += int(pushes[row] > 0)
        mean += terms[0, row]
        variance += terms[2, row]
    sums[0, BINS], sums[2, BINS] = mean, variance
    for row in pushed[:n_pushed]:
        place = int(min(max((1 - logs[row]) * BINS_PER_E, 0), BINS))
        counts[place] += 1
        totals[place] += pushes[row]
        for line in (1, 3, 4):
            sums[line, place] += terms[line, row]
    for place in range(BINS + 1):
        totals[place] /= max(counts[place], 1)
    return totals, sums


@compiled_if_large
def fill_priors(prior: Array, if_taken: Array, chances: Array, priors: Array) -> None:
    """The first states of `priors`, from each row's chance of being taken over in each state but the very first."""
    for value in range(len(prior)):
        for row in range(prior.shape[1]):
            priors[0, value, row] = prior[value, row]
        for state in range(len(chances)):
            for row in range(prior.shape[1]):
                after = if_taken[value - 1, row] if value else 0.0
                priors[1 + state, value, row] = prior[value, row] + chances[state, row] * (after - prior[value, row])
