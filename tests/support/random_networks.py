"""Small networks of every shape, each with `fixed` as a plain function of the classes."""

from fractions import Fraction

import numpy as np

from psi_exact.networks.diagram import reduced
from psi_exact.networks.network import Network
from psi_exact.networks.priors import read_prior
from psi_exact.networks.threshold import Threshold


def random_network(seed):
    """A threshold for an even seed and a random truth table for an odd one; `fixed`; the prior as fractions."""
    rng = np.random.default_rng(seed)
    n_classes, n_rows = int(rng.integers(2, 4)), int(rng.integers(1, 6))
    observed = rng.integers(n_classes, size=n_rows)
    counts = rng.integers(0, 6, size=(n_rows, n_classes))
    counts[counts.sum(axis=1) == 0] = 1
    prior = [[Fraction(count, sum(row)) for count in row] for row in counts.tolist()]
    order = [[y, *(c for c in range(n_classes) if c != y)] for y in observed]
    if seed % 2:
        table = rng.random((n_classes,) * n_rows) < 0.4
        layers = [np.arange(n_classes ** (k + 1)).reshape(-1, n_classes).T for k in reversed(range(n_rows))]
        rule = reduced(np.arange(n_rows), layers, table.ravel())
    else:
        weights = rng.integers(-2, 6, size=(n_classes, n_rows))
        weights[0] = 0
        rule = Threshold(np.arange(n_rows), weights, int(rng.integers(0, 2 * n_rows)))

    def fixed(world):
        values = tuple(order[i].index(c) for i, c in enumerate(world))
        return table[values] if seed % 2 else sum(weights[v, i] for i, v in enumerate(values)) >= rule.threshold

    classes = np.arange(n_classes)
    chances = read_prior(np.array(prior, dtype=float), observed, classes)
    return Network(rule, classes, observed, chances, np.ones(chances.shape, bool)), fixed, prior


def many_valued(weights, need, prior):
    n, n_values = weights.shape
    rule = Threshold(np.arange(n), weights.T.copy(), need)
    return Network(rule, np.arange(n_values), np.zeros(n, int), prior.T, np.ones((n_values, n), bool))
