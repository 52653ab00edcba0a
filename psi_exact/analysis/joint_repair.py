"""One repair for several test rows, tried on the real model."""

from collections.abc import Callable, Sequence

import numpy as np

from psi_exact.analysis.covering import Search, grown
from psi_exact.analysis.repair import Repair, described
from psi_exact.analysis.study import Study
from psi_exact.analysis.trials import Trials
from psi_exact.base.arrays import Array
from psi_exact.networks.network import Network
from psi_exact.networks.repairs import Changes
from psi_exact.networks.scenarios import Tallies

SHRINKING_REFITS = 30  # enough to show that each of two dozen changes is needed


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
        changes, is_confirmed = grown(tallies, network.prior, lambda changes: is_right(changes)[tests])
        if changes and is_confirmed:
            changes = _shrunk(changes, tallies, lambda changes: is_right(changes)[tests])
    if changes is None:
        return None
    return described(study, network, changes, tests, trials.is_right_before, is_right(changes))


def _shrunk(changes: Changes, tallies: Tallies, is_right: Callable[[Changes], Array]) -> Changes:
    rows, values = changes

    def succeeds(some: Sequence[int]) -> bool:
        return bool(is_right((rows[list(some)], values[list(some)])).all())

    heaviest_first = np.argsort(-tallies.weights[:, values, rows].clip(0).sum(axis=0), kind="stable").tolist()
    kept = Search(succeeds, SHRINKING_REFITS).shrunk(heaviest_first, len(rows))
    return rows[kept], values[kept]
