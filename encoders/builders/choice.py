"""Choosing the builder and the order of rows for a tally's diagram."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget, Work
from psi_exact.base.errors import TooLargeError
from psi_exact.encoders.builders.merging import merged
from psi_exact.encoders.builders.tally import Tally, distinct_columns
from psi_exact.encoders.builders.truth_table import table_cells, tabulated
from psi_exact.encoders.prior import Prior, Worlds
from psi_exact.networks.rules.diagram import Diagram

WORTH_MERGING = 8  # worlds per tally


def tally_diagram(tally: Tally, prior: Prior, budget: Budget) -> Diagram:
    tally = _in_order(tally, _row_order(tally.stats))
    worlds = prior.worlds(tally.rows)
    if tally.is_whole and len(tally.rows):
        if not budget.allows(Work.TABLE_CELLS, table_cells(tally, worlds)):
            return merged(tally, worlds, budget)
        if _most_tallies(tally, worlds) * WORTH_MERGING < worlds.count:
            with suppress(TooLargeError):
                return merged(tally, worlds, budget)
    return tabulated(tally, worlds, budget)


def _row_order(stats: Array) -> Array:
    """Equal rows together, the largest groups first: their layers grow slowly, so the wide layers are few."""
    _, groups = distinct_columns(stats.T)
    return np.lexsort((groups, -np.bincount(groups)[groups]))


def _in_order(tally: Tally, order: Array) -> Tally:
    refit, back = tally.refit, np.argsort(order)
    return replace(
        tally,
        rows=tally.rows[order],
        stats=tally.stats[order],
        refit=None if refit is None else lambda labels: refit(labels[:, back]),
    )


def _most_tallies(tally: Tally, worlds: Worlds) -> int:
    """An upper bound: equal rows give one tally per multiset of labels, and each sum has its range."""
    others = len(tally.base) - 1
    sizes = np.bincount(distinct_columns(tally.stats.T)[1]).tolist()
    spans = abs(tally.stats[:, distinct_columns(tally.stats)[0]]).sum(axis=0).astype(int).tolist()
    return min(
        int(worlds.count),
        math.prod(math.comb(size + others, others) for size in sizes),
        math.prod(math.comb(span + others, others) for span in spans),
    )
