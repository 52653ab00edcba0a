"""One repair for several test rows, tried on the real model."""

from collections.abc import Callable, Sequence

import numpy as np

from psi_exact.analysis.fold import Fold
from psi_exact.analysis.refitting.covering import Search, grown
from psi_exact.analysis.refitting.repair import Repair, described
from psi_exact.base.arrays import Array
from psi_exact.networks.network import Network
from psi_exact.networks.rules.repairs import Changes
from psi_exact.networks.rules.scenarios import Tallies

SHRINKING_REFITS = 30  # enough to show that each of two dozen changes is needed


def joint_repair(fold: Fold, tests: Array, network: Network, tallies: Tallies | None) -> Repair | None:
    """Repair by the circuit where that is exact for refits. Otherwise `tallies` offer all labels, listed or not."""

    def is_right(changes: Changes) -> Array:
        return np.asarray(fold.trials.is_right(changes)[tests])

    if tallies is None:
        changes = network.rule.smallest_repair(network.prior)
    else:
        changes, is_confirmed = grown(tallies, network.prior, is_right)
        if changes and is_confirmed:
            changes = _shrunk(changes, tallies, is_right)
    return None if changes is None else described(fold, network, changes, tests)


def _shrunk(changes: Changes, tallies: Tallies, is_right: Callable[[Changes], Array]) -> Changes:
    rows, values = changes

    def succeeds(some: Sequence[int]) -> bool:
        return bool(is_right((rows[list(some)], values[list(some)])).all())

    heaviest_first = np.argsort(-tallies.weights[:, values, rows].clip(0).sum(axis=0), kind="stable").tolist()
    kept = Search(succeeds, SHRINKING_REFITS).shrunk(heaviest_first, len(rows))
    return rows[kept], values[kept]
