"""The cheapest repairs: a shortest path through a diagram, and a knapsack for a threshold.

A change costs its surprise, the negative logarithm of its prior. Tables are values x the rule's rows.
"""

from collections.abc import Sequence

import numpy as np

from psi_exact.base.arrays import LEAST_COSTS, Array, log
from psi_exact.base.budget import Budget, Work
from psi_exact.networks.rules.passes import backward

Changes = tuple[Array, Array]  # rows, and the value that each takes

FEE = 1e-9  # for each change, so that one that is certain, and of no use, stays out
SAME_COST = 1e-11  # costs this close differ by round-off alone
HALVINGS = 64  # of an interval, which settle a float


def surprise(prior: Array, fee: float = 0.0) -> Array:
    costs = fee - log(prior)
    costs[0] = 0
    return costs


def _changed(rows: Array, values: Array) -> Changes:
    return rows[values > 0], values[values > 0]


def cheapest_path(rows: Array, layers: Sequence[Array], root: int, costs: Array) -> Changes | None:
    remaining = backward(layers, costs.T, 1, LEAST_COSTS)
    node, values = root, []
    if remaining[0][node] == np.inf:
        return None
    for layer, cost, below in zip(layers, costs.T, remaining[1:], strict=True):
        values.append((cost + below[layer[:, node]]).argmin())
        node = layer[values[-1], node]
    return _changed(rows, np.array(values, dtype=np.intp))


def smallest_cover(rows: Array, weights: Array, threshold: int, costs: Array) -> Changes | None:
    """The heaviest changes, until they reach the threshold."""
    gains = np.where(np.isfinite(costs), weights, 0)
    columns = np.arange(len(rows))
    values = np.where(gains == gains.max(axis=0), costs, np.inf).argmin(axis=0)
    order = np.lexsort((rows, costs[values, columns], -gains[values, columns]))
    enough = np.flatnonzero(np.append(0, gains[values, columns][order].cumsum()) >= threshold)
    return (rows[order[: enough[0]]], values[order[: enough[0]]]) if len(enough) else None


def cheapest_cover(rows: Array, weights: Array, threshold: int, costs: Array, budget: Budget) -> Changes:
    """A knapsack with one choice per row, solved to optimality. Some choice must reach the threshold.

    At the price per unit of weight where rows buy just enough, each choice has a regret, and a solution costs a
    lower bound plus at least its regrets. So only rows of small regret are searched, the least first.
    """
    columns = np.arange(len(rows))
    low, price = 0.0, 2 * float(costs[np.isfinite(costs)].max())
    for _ in range(HALVINGS):
        middle = (low + price) / 2
        buys_enough = weights[(costs - middle * weights).argmin(axis=0), columns].sum() >= threshold
        low, price = (low, middle) if buys_enough else (middle, price)
    regrets = costs - price * weights
    values = regrets.argmin(axis=0)
    regrets -= regrets[values, columns]
    least_regret = np.partition(regrets, 1, axis=0)[1]

    # Partial solutions, as their weight above the threshold and their regret. None is beaten on weight and cost.
    spare, regret = np.array([weights[values, columns].sum() - threshold]), np.zeros(1)
    gap, best, steps, n_states = float(price * spare[0]), (0, 0), [], 0
    for row in np.argsort(least_regret, kind="stable"):
        if least_regret[row] >= gap:
            break
        spare = (spare + (weights[:, row] - weights[values[row], row])[:, None]).ravel()
        regret, width = (regret + regrets[:, row, None]).ravel(), len(regret)
        excess = regret + price * spare
        order = np.lexsort((excess, -spare))
        order = order[regret[order] < gap]
        kept = order[excess[order] < np.minimum.accumulate(np.append(np.inf, excess[order][:-1])) - SAME_COST]
        spare, regret = spare[kept], regret[kept]
        steps.append((row, *np.divmod(kept.astype(np.int32), width)))
        n_states += len(kept)
        budget.require(Work.TALLIES, n_states)
        covering = np.where(spare >= 0, excess[kept], np.inf)
        if covering.min() < gap - SAME_COST:
            gap, best = max(float(covering.min()), SAME_COST / 10), (len(steps), int(covering.argmin()))
    depth, state = best
    for row, choices, parents in reversed(steps[:depth]):
        values[row], state = choices[state], parents[state]
    return _changed(rows, values)
