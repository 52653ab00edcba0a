"""A threshold's diagram, whose nodes are the running sums of its weights."""

import math

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget, Work, require_memory
from psi_exact.networks.rules.diagram import Diagram, drained, reduced
from psi_exact.networks.rules.residual import Residual

BIG_INTEGER_COST = 20  # Python integers against machine ones
BYTES_PER_KEPT_SUM, BYTES_PER_SORTED_SUM = 20, 100  # measured, with two values
DENSE = 0.7  # of the whole numbers in a span
SURELY_TOO_WIDE = 2**60
MOST_LOG_NODES = 60  # keeps a bound finite; no budget comes near it


def most_nodes(weights: Array, threshold: int) -> int:
    """A layer has at most a node per undecided sum, or per world."""
    ranges: Array = np.sort(np.ptp(weights, axis=0))[::-1].astype(float)
    before, need = ranges.cumsum() - ranges, float(threshold - int(weights.min(axis=0).sum()))
    undecided = np.minimum(before, need) - np.maximum(need - (ranges.sum() - before), 0) + 2
    depth = np.minimum(np.arange(len(ranges)), np.arange(len(ranges), 0, -1) + 1)
    return _total(undecided, len(weights), depth)


def _total(sums: Array, n_values: int, depth: Array) -> int:
    """Over the layers, the lesser of its sums and of the worlds of `depth` labels."""
    logs: Array = np.minimum(depth * math.log(n_values), MOST_LOG_NODES)
    nodes: Array = np.minimum(sums, np.exp(logs))
    return round(float(nodes.sum()))


def threshold_diagram(rows: Array, weights: Array, threshold: int, budget: Budget) -> Diagram:
    rows, weights = _widest_first(rows, weights)
    sums = _running_sums(weights, threshold, budget)
    layers = (
        np.maximum(np.searchsorted(sums[k + 1], weights[:, k, None] + sums[k], side="right") - 1, 0)
        for k in reversed(range(len(rows)))
    )
    return reduced(rows, layers, sums[-1] >= threshold).without_idle_rows()


def most_nodes_with_residual(weights: Array, n_states: int) -> int:
    """A layer has at most a node per sum or per world, and one for the world with no change."""
    ranges: Array = np.sort(np.ptp(weights, axis=0))[::-1].astype(float)
    return _total(ranges.cumsum() - ranges + 2, len(weights), np.arange(len(ranges))) + n_states + 2


def residual_diagram(
    rows: Array, weights: Array, cuts: Array, fixed_as_observed: bool, residual: Residual, budget: Budget
) -> Diagram:
    """The labels, and last the residual, in each of whose states the sum must reach that one of `cuts`.

    Node 0 of each layer is the world that has changed nothing yet, and the running sums of the others follow.
    """
    rows, weights = _widest_first(rows, weights)
    low, high = _partial_extremes(weights)
    open_cuts = cuts[(cuts > low[-1]) & (cuts <= high[-1])]
    first, last = (int(open_cuts.min()), int(open_cuts.max())) if len(open_cuts) else (int(high[-1]),) * 2
    # Sums that will end below all the cuts are clipped into one, and so are those that will end above them.
    lost: Array = first - 1 - (high[-1] - high)
    won: Array = last - (low[-1] - low)
    sums: Array = low[:0]
    layers, total, spans = [], 0, _spans(low, high, lost, won)
    for k in range(len(rows)):
        moved: Array = np.append(0, sums) + weights[:, k, None]
        moved = moved.clip(lost[k + 1], won[k + 1])
        sums = np.unique(moved.ravel()[1:])
        layers.append(1 + np.searchsorted(sums, moved))
        layers[-1][0, 0] = 0
        total += len(sums)
        ahead = _sums_ahead(len(sums) / spans[k + 1], spans[k + 2 :])
        _require_room(weights, total + ahead + len(cuts) * len(sums), len(sums), budget)
    layers.append(np.column_stack([np.full(len(cuts), fixed_as_observed), sums >= cuts[:, None]]).astype(np.int8))
    return reduced(np.append(rows, -1), drained(layers), np.array([False, True]), (residual,)).without_idle_rows()


def _widest_first(rows: Array, weights: Array) -> tuple[Array, Array]:
    order = np.argsort(-np.ptp(weights, axis=0), kind="stable")
    return rows[order], weights[:, order]


def _partial_extremes(weights: Array) -> tuple[Array, Array]:
    """The lowest and the highest sum before each layer, and after the last."""
    zero = np.zeros(1, dtype=weights.dtype)
    return np.concatenate([zero, weights.min(axis=0).cumsum()]), np.concatenate([zero, weights.max(axis=0).cumsum()])


def _spans(low: Array, high: Array, lost: Array, won: Array) -> Array:
    """The number of whole sums that each layer could hold."""
    return np.asarray((np.minimum(high, won) - np.maximum(low, lost)).clip(0, SURELY_TOO_WIDE).astype(float) + 1)


def _sums_ahead(density: float, spans: Array) -> float:
    """Sums that fill their span go on filling it. So a hopeless job shows long before its budget is spent."""
    return float(DENSE * spans.sum()) if density >= DENSE else 0.0


def _require_room(weights: Array, kept: float, last: int, budget: Budget) -> None:
    cost = len(weights) / 2 * (BIG_INTEGER_COST if weights.dtype == object else 1)
    budget.require(Work.DIAGRAM_NODES, cost * kept)
    require_memory(cost * (BYTES_PER_KEPT_SUM * kept + BYTES_PER_SORTED_SUM * last))


def _running_sums(weights: Array, threshold: int, budget: Budget) -> list[Array]:
    """For each layer, sorted sums that each stand for all sums up to the next.

    They grow from both ends, the narrower first: forwards the sums that can be reached, backwards those at
    which the remaining rows' answer changes. Sums whose outcome is decided are clipped into one.
    """
    n_rows = weights.shape[1]
    zero = np.zeros(1, dtype=weights.dtype)
    if not n_rows:
        return [zero]
    low, high = _partial_extremes(weights)
    lost, won = threshold - (high[-1] - high) - 1, threshold - (low[-1] - low)
    front, back = [zero], [np.array([threshold - 1, threshold], dtype=weights.dtype)]
    total, spans = 0, _spans(low, high, lost, won)
    while len(front) + len(back) <= n_rows:
        if len(front[-1]) <= len(back[-1]):
            k = len(front)
            sums = _distinct_within(front[-1] + weights[:, k - 1, None], lost[k], won[k])
            front.append(sums)
        else:
            k = n_rows - len(back)
            steps = np.append(back[-1][1:] - weights[:, k, None], lost[k])
            sums = _distinct_within(steps, min(max(lost[k], low[k]), high[k]), high[k] + 1)
            back.append(sums)
        total += len(sums)
        ahead = slice(len(front), n_rows - len(back) + 1)
        fronts = {len(front) - 1: front[-1], n_rows - len(back) + 1: back[-1]}
        density = min(len(known) / spans[layer] for layer, known in fronts.items())
        _require_room(weights, total + _sums_ahead(density, spans[ahead]), len(sums), budget)
    return front + back[::-1]


def _distinct_within(sums: Array, low: int, high: int) -> Array:
    ordered = np.sort(np.minimum(np.maximum(sums, low), high), axis=None, kind="stable")
    return np.asarray(ordered[np.concatenate([[True], ordered[1:] != ordered[:-1]])])
