"""Rows drawn at random for review. The likeliest suspects say little about the rate of wrong labels in the rest."""

import numpy as np
import pandas as pd

from psi_exact.base.arrays import Array
from psi_exact.noise.counting import spot_checks_for

EVERY = 8  # one check in this many is a spot check
MOST = spot_checks_for(0.5)  # which bound any rate
FEWEST_ROWS = 200  # a smaller table is as quickly checked from the top


def with_spot_checks(ranking: pd.DataFrame, positions: Array, n_rows: int, seed: int | None) -> pd.DataFrame:
    """`ranking` has the unverified rows, which stand at `positions` in the table. A `seed` of None asks for none.

    The same rows are drawn in every round, and their turns are counted from the first check, so they come up in a
    review that reorders after each answer.
    """
    place = np.full(n_rows, -1)
    place[positions] = np.arange(len(ranking))
    spots = place[:0]
    if seed is not None and n_rows >= FEWEST_ROWS:
        spots = place[np.random.default_rng([seed, EVERY]).permutation(n_rows)[:MOST]]
    turns = np.arange((len(ranking) - n_rows - 1) % EVERY, len(ranking), EVERY)[: (spots >= 0).sum()]
    is_random, spots = np.isin(np.arange(len(ranking)), turns), spots[spots >= 0][: len(turns)]
    order = np.empty(len(ranking), dtype=np.intp)
    order[is_random], order[~is_random] = spots, np.delete(np.arange(len(ranking)), spots)
    return ranking.iloc[order].assign(random=is_random)
