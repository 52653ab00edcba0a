"""A diagram that reads its labels in another order."""

from collections.abc import Sequence

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget, Work
from psi_exact.networks.rules.diagram import Diagram, merge_equal

NODES_PER_SWAP = 500  # the calls of a swap cost as much as this many nodes


def in_order(diagram: Diagram, rows: Sequence[int], n_values: int, budget: Budget) -> Diagram:
    """With a layer for each of `rows`, which include its own. The others change nothing."""
    place = {row: k for k, row in enumerate(rows)}
    places, layers, work = [place[row] for row in diagram.rows.tolist()], list(diagram.layers), 0
    for end in range(1, len(layers)):
        for k in range(end, 0, -1):
            if places[k - 1] < places[k]:
                break
            work += NODES_PER_SWAP + layers[k - 1].size * len(layers[k])
            budget.require(Work.TALLIES, work)
            layers[k - 1 : k + 1] = _swapped(layers[k - 1], layers[k])
            places[k - 1 : k + 1] = places[k], places[k - 1]
    own, onward, all_layers = dict(zip(places, layers, strict=True)), np.array([diagram.root]), []
    widths = iter([*(layer.shape[1] for layer in layers[1:]), 2])
    for k in range(len(rows)):
        all_layers.append(own[k] if k in own else np.tile(onward, (n_values, 1)))
        if k in own or not layers:
            onward = np.arange(next(widths, 2))
    return Diagram(np.array(rows, dtype=np.intp), tuple(all_layers), 0 if rows else diagram.root, diagram.residuals)


def _swapped(upper: Array, lower: Array) -> tuple[Array, Array]:
    """Two layers that lead to the same nodes, with the lower one's label read first."""
    reached = lower[:, upper].swapaxes(0, 1)  # upper value x lower value x node
    new_lower, places = merge_equal(reached.reshape(len(upper), -1))
    return places.reshape(len(lower), -1), new_lower
