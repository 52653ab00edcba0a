"""The weights of a sum, indexed by their distinct values. A long table has few, and much is done once for each."""

import numpy as np

from psi_exact.base.arrays import Array, distinct


class Changes:
    """`weights` is values x rows, and value 0 weighs 0. The others are `distinct[places]`."""

    def __init__(self, weights: Array) -> None:
        lowest = weights[1:].min()
        values, places = distinct((weights[1:] - lowest).ravel())
        self.weights, self.distinct = weights, values + lowest
        self.places = places.astype(np.intp).reshape(len(weights) - 1, -1)

    def masses(self, chances: Array) -> Array:
        """`chances`, changes x rows, added up for each distinct weight."""
        return np.bincount(self.places.ravel(), chances.ravel(), len(self.distinct))
