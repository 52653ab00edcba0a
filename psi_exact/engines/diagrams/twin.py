"""Two worlds that differ in one label, followed through a diagram together."""

import numpy as np

from psi_exact.base.arrays import Array, distinct
from psi_exact.base.budget import Budget, Work, require_memory
from psi_exact.networks.rules.diagram import Diagram, drained, reduced

FIXES, BREAKS = 1, -1


def twin_diagram(diagram: Diagram, questions: Array, budget: Budget) -> Diagram:
    """One diagram for all of `questions[v - 1, k]`: that value `v` in layer `k` FIXES the error, or BREAKS it.

    Each layer gains a branch for each value but 0, which leads to a pair of nodes: the world that must end
    fixed, and the world that must not. Rows with the same effect lead to the same pairs, so they share the
    work. The path that takes no such branch ends in 0.
    """
    n_values = len(questions) + 1
    last_asked = int(np.flatnonzero(questions.any(axis=0))[-1])
    layers: list[Array] = []
    winners = losers = np.zeros(0, dtype=np.int32)
    total = 0
    for k, layer in enumerate(diagram.layers):
        # A layer holds the diagram's own nodes while questions lie ahead, then one dead node, then the pairs.
        n_own = layer.shape[1] if k <= last_asked else 0
        can_fail, can_fix = diagram.can_reach[k + 1]
        dead = len(can_fix) if k < last_asked else 0
        asked = np.flatnonzero(questions[:, k])
        fixes = questions[asked, k, None] == FIXES
        win = np.append(layer.take(winners, axis=1), np.where(fixes, layer[asked + 1], layer[0]))
        lose = np.append(layer.take(losers, axis=1), np.where(fixes, layer[0], layer[asked + 1]))
        total += len(win)
        budget.require(Work.PAIRS, max(total * (2 * n_values - 1) / (3 * n_values), 4 * len(win)))

        require_memory(12 * total + 60 * len(win))
        alive = (win != lose) & can_fix[win] & can_fail[lose]
        pairs, places = distinct(win[alive].astype(np.int64) * len(can_fix) + lose[alive])
        targets = np.full(len(win), dead, dtype=np.int32)
        targets[alive] = places + (dead + 1)

        children = np.full((2 * n_values - 1, n_own + 1 + len(winners)), dead, dtype=np.int32)
        if k < last_asked:
            children[:n_values, :n_own] = layer
        carried = n_values * len(winners)
        children[:n_values, n_own + 1 :] = targets[:carried].reshape(n_values, -1)
        children[n_values + asked, :n_own] = targets[carried:].reshape(len(asked), n_own)
        layers.append(children if k else children[:, :1])  # the first layer holds the root alone
        winners, losers = np.divmod(pairs, len(can_fix))
    return reduced(diagram.rows, drained(layers), np.array([False, True]))
