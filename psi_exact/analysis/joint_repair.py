"""One repair for several test rows, tried on the real model."""

from collections.abc import Callable, Sequence

import numpy as np

from psi_exact.analysis.covering import Search, fewest_changes
from psi_exact.analysis.repair import Repair, described
from psi_exact.analysis.study import Study
from psi_exact.analysis.trials import Trials
from psi_exact.base.arrays import Array
from psi_exact.networks.network import Network
from psi_exact.networks.repairs import Changes
from psi_exact.networks.scenarios import Tallies

GROWING_REFITS = 10  # in each, a row that stayed wrong asks for more
SHRINKING_REFITS = 30  # enough to show that each of two dozen changes is needed
GROWTH = 1.5  # of what a row asks for beyond its threshold, from one failure to the next


def joint_repair(
    study: Study, trials: Trials, tests: Array, network: Network, tallies: Tallies | None
) -> Repair | None:
    """From the circuit where that is exact for refits. A gray box's `tallies` offer all labels, shortlisted or not."""
    refitted: dict[frozenset[tuple[int, int]], Array] = {}

    def is_right(changes: Changes) -> Array:
        name = frozenset(zip(*changes, strict=True))
        if name not in refitted:
            refitted[name] = trials.is_right(changes)
        return refitted[name]

    if tallies is None:
        changes = network.rule.smallest_repair(network.prior)
    else:
        changes = _confirmed(tallies, network.prior, lambda changes: is_right(changes)[tests])
    if changes is None:
        return None
    return described(study, network, changes, tests, trials.is_right_before, is_right(changes))


def _confirmed(tallies: Tallies, prior: Array, is_right: Callable[[Changes], Array]) -> Changes | None:
    """The gray boxes' own answer if no refit confirms any."""
    thresholds, steps = tallies.thresholds, np.maximum(tallies.weights.max(axis=(1, 2)) / 2, 1)
    first = changes = fewest_changes(tallies.weights, thresholds, prior)
    for _ in range(GROWING_REFITS):
        if changes is None:
            break
        rows, values = changes
        weights, is_wrong = tallies.weights[:, values, rows], ~is_right(changes)
        if not is_wrong.any():
            return _shrunk(changes, weights, is_right)
        thresholds = np.where(is_wrong, weights.sum(axis=1) + steps, thresholds)
        steps = np.where(is_wrong, GROWTH * steps, steps)
        changes = fewest_changes(tallies.weights, thresholds, prior)
    return first


def _shrunk(changes: Changes, weights: Array, is_right: Callable[[Changes], Array]) -> Changes:
    rows, values = changes

    def succeeds(some: Sequence[int]) -> bool:
        return bool(is_right((rows[list(some)], values[list(some)])).all())

    heaviest_first = np.argsort(-weights.clip(0).sum(axis=0), kind="stable").tolist()
    kept = Search(succeeds, SHRINKING_REFITS).shrunk(heaviest_first, len(rows))
    return rows[kept], values[kept]
