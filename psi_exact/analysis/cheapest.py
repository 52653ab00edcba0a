"""The cheapest relabellings that make a network's `fixed` true."""

import numpy as np

from psi_exact.base.arrays import Array, log
from psi_exact.base.budget import Budget, Work
from psi_exact.networks.diagram import Diagram
from psi_exact.networks.network import Network
from psi_exact.networks.threshold import Threshold

Changes = tuple[Array, Array]  # rows, and the value that each takes


def smallest(network: Network) -> Changes | None:
    """The fewest changes that the prior allows."""
    rule = network.rule
    costs = _surprise(network, rule.rows)
    if isinstance(rule, Diagram):
        costs[1:] += 1 + costs[np.isfinite(costs)].sum()  # among the smallest, the most probable
        return _cheapest_path(rule, costs)
    gains = np.where(np.isfinite(costs), rule.weights, 0)
    columns = np.arange(len(rule.rows))
    values = np.where(gains == gains.max(axis=0), costs, np.inf).argmin(axis=0)
    order = np.lexsort((rule.rows, costs[values, columns], -gains[values, columns]))
    enough = np.flatnonzero(np.append(0, gains[values, columns][order].cumsum()) >= rule.threshold)
    return (rule.rows[order[: enough[0]]], values[order[: enough[0]]]) if len(enough) else None


def most_probable(network: Network, budget: Budget) -> Changes | None:
    """The changes that are the most likely, under the prior, to all be right."""
    rule = network.rule
    costs = _surprise(network, rule.rows)
    costs[1:] += 1e-9  # a change that is certain, and of no use, stays out
    if isinstance(rule, Diagram):
        return _cheapest_path(rule, costs)
    fewest = smallest(network)
    costs[1:][rule.weights[1:] <= 0] = np.inf
    if fewest is None or len(np.unique(costs[1:][np.isfinite(costs[1:])])) <= 1:
        return fewest
    return _cheapest_cover(rule, costs, budget)


def _surprise(network: Network, rows: Array) -> Array:
    costs = -log(network.prior[:, rows])
    costs[0] = 0
    return costs


def _changed(rows: Array, values: Array) -> Changes:
    return rows[values > 0], values[values > 0]


def _cheapest_path(diagram: Diagram, costs: Array) -> Changes | None:
    remaining, best = np.array([np.inf, 0]), []
    for layer, cost in zip(diagram.layers[::-1], costs.T[::-1], strict=True):
        options = cost[:, None] + remaining[layer]
        remaining = options.min(axis=0)
        best.append(options.argmin(axis=0))
    node, values = diagram.root, []
    if remaining[node] == np.inf:
        return None
    for layer, choices in zip(diagram.layers, best[::-1], strict=True):
        values.append(choices[node])
        node = layer[values[-1], node]
    return _changed(diagram.rows, np.array(values, dtype=np.intp))


def _cheapest_cover(rule: Threshold, costs: Array, budget: Budget) -> Changes:
    """A knapsack with one choice per row, solved to optimality.

    At the price per unit of weight where rows buy just enough, each choice has a regret, and a solution costs a
    lower bound plus at least its regrets. So only rows of small regret are searched, the least first.
    """
    weights, columns = rule.weights, np.arange(len(rule.rows))
    low, price = 0.0, 2 * float(costs[np.isfinite(costs)].max())
    for _ in range(64):
        middle = (low + price) / 2
        buys_enough = weights[(costs - middle * weights).argmin(axis=0), columns].sum() >= rule.threshold
        low, price = (low, middle) if buys_enough else (middle, price)
    regrets = costs - price * weights
    values = regrets.argmin(axis=0)
    regrets -= regrets[values, columns]
    least_regret = np.partition(regrets, 1, axis=0)[1]

    # Partial solutions, as their weight above the threshold and their regret. None is beaten on weight and cost.
    spare, regret = np.array([weights[values, columns].sum() - rule.threshold]), np.zeros(1)
    gap, best, steps, n_states = float(price * spare[0]), (0, 0), [], 0
    for row in np.argsort(least_regret, kind="stable"):
        if least_regret[row] >= gap:
            break
        spare = (spare + (weights[:, row] - weights[values[row], row])[:, None]).ravel()
        regret, width = (regret + regrets[:, row, None]).ravel(), len(regret)
        excess = regret + price * spare
        order = np.lexsort((excess, -spare))
        order = order[regret[order] < gap]
        kept = order[excess[order] < np.minimum.accumulate(np.append(np.inf, excess[order][:-1])) - 1e-11]
        spare, regret = spare[kept], regret[kept]
        steps.append((row, *np.divmod(kept.astype(np.int32), width)))
        n_states += len(kept)
        budget.require(Work.TALLIES, n_states)
        covering = np.where(spare >= 0, excess[kept], np.inf)
        if covering.min() < gap - 1e-11:
            gap, best = max(float(covering.min()), 1e-12), (len(steps), int(covering.argmin()))
    depth, state = best
    for row, choices, parents in reversed(steps[:depth]):
        values[row], state = choices[state], parents[state]
    return _changed(rule.rows, values)
