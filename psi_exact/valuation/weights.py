"""Both values from two weighted sums of worths, over the subsets that hold a row.

A row's Shapley value is such a sum, with 1 / ((n - 1) C(n - 2, size - 1)) as the weight, plus what all rows share.
That constant follows, since the values add up to the worth of all rows. Its Banzhaf value is the mean worth with it,
less the mean worth without.
"""

import math

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.valuation.game import Values

MOST_ROWS = 1000  # the number of their subsets is still a float


def size_weights(n_rows: int) -> Array:
    """For Shapley and for Banzhaf, the weight of a subset of each size."""
    weights = np.zeros((2, n_rows + 1))
    weights[0, 1:-1] = [1 / ((n_rows - 1) * math.comb(n_rows - 2, others)) for others in range(n_rows - 1)]
    weights[1, 1:] = 0.5 ** (n_rows - 1)
    return weights


def values_from(with_row: Array, in_all: Array, worth_of_all: float) -> Values:
    """`with_row` has the two sums for each row, and `in_all` the same over all subsets."""
    shapley, banzhaf = with_row
    return Values(shapley - shapley.mean() + worth_of_all / len(shapley), 2 * banzhaf - in_all[1])
