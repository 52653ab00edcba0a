"""The order in which a fold's errors are scored. Any start of it has the narrowest misses, and a sample of the rest.

An error's **rank** counts from the narrowest miss, which one label explains most often.
"""

import math

import numpy as np

from psi_exact.base.arrays import Array

NARROWEST_FIRST = 10  # errors; after those, every other one is from the sample
ENOUGH_ERRORS = 200  # for a reader who is shown a few, and a count of the others
GOLDEN = (math.sqrt(5) - 1) / 2  # the ranks whose multiples of it have small fractions are evenly spread


def ranks_in_turn(n_errors: int) -> Array:
    ranks = np.arange(n_errors)
    return np.argsort(np.minimum(ranks, NARROWEST_FIRST + n_errors * (ranks * GOLDEN % 1)), kind="stable")


def stands_for(n_errors: int, scored: list[int], unscored: list[int]) -> Array:
    """How many errors each scored one stands for: itself, and the unscored ones that are nearest to it in rank."""
    if not (scored and unscored):
        return np.ones(len(scored))
    ranks = ranks_in_turn(n_errors)
    order = np.argsort(ranks[scored])
    own = ranks[scored][order]
    nearest = order[np.searchsorted((own[:-1] + own[1:]) / 2, ranks[unscored])]
    return 1.0 + np.bincount(nearest, minlength=len(scored))
