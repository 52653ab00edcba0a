"""A table whose classes are round clouds."""

import numpy as np


def clouds(n, n_classes=2, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % n_classes
    return rng.normal(size=(n, 6)) + 2.2 * np.eye(6)[y], y
