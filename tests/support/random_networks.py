"""Small networks of every shape, each with `fixed` as a plain function of the classes."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from psi_exact.networks.network import Network
from psi_exact.networks.priors import read_prior
from psi_exact.networks.rules.diagram import reduced
from psi_exact.networks.rules.residual import Residual
from psi_exact.networks.rules.residual_threshold import ResidualThreshold
from psi_exact.networks.rules.threshold import Threshold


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


def with_residual(network, residual):
    return replace(network, rule=ResidualThreshold.of(network.rule, residual, np.arange(len(network.observed))))


def floored(centre, spread, count=50):
    """A residual with wide tails, whose outer offsets decide alone."""
    inner = np.unique(np.rint(centre + spread * np.linspace(-12, 12, count - 2)).astype(np.int64))
    chances = (1 + ((inner - centre) / spread) ** 2 / 15) ** -8
    return Residual(np.array([-(2**62), *inner, 2**62]), np.array([1e-4, *chances / chances.sum() * 0.9998, 1e-4]))


def random_residual_network(seed):
    """A threshold with a residual; `fixed(world, offset)`; and the prior as rows x classes."""
    rng = np.random.default_rng(seed)
    n_classes = int(rng.integers(2, 5))
    n_rows = int(rng.integers(1, 8 - n_classes))
    observed = rng.integers(n_classes, size=n_rows)
    prior = rng.integers(0, 6, size=(n_rows, n_classes)).astype(float)
    prior[np.arange(n_rows), observed] *= rng.choice([1, 1, 100, 1e9])
    prior[prior.sum(axis=1) == 0] = 1
    prior /= prior.sum(axis=1, keepdims=True)
    weights = rng.integers(-4, 7, size=(n_classes, n_rows)) * (rng.random(n_rows) < 0.8)
    weights[0] = 0
    need = int(rng.integers(-3, 7))
    offsets = np.unique([*rng.integers(-8, 9, size=rng.integers(1, 5)), *([-(2**62), 2**62] if seed % 4 else [])])
    residual = Residual(offsets, rng.dirichlet(np.full(len(offsets), 3)))
    order = [[y, *(c for c in range(n_classes) if c != y)] for y in observed]

    def fixed(world, offset):
        total = sum(int(weights[order[i].index(c), i]) for i, c in enumerate(world))
        return total + (int(offset) if list(world) != observed.tolist() else 0) >= need

    moving, classes = np.flatnonzero(weights.any(axis=0)), np.arange(n_classes)
    rule = ResidualThreshold.of(Threshold(moving, weights[:, moving], need), residual, np.arange(n_rows))
    table = read_prior(prior, observed, classes)
    return Network(rule, classes, observed, table, np.ones(table.shape, bool)), fixed, prior


def with_random_cause(network, seed):
    """With a shared cause in tenths, some of whose states trust a label or are sure that it is wrong.

    With it come the chances and the priors as fractions: states x rows x classes.
    """
    rng = np.random.default_rng([seed, 1])
    n_states, (n_classes, n_rows) = int(rng.integers(2, 4)), network.prior.shape
    chances = rng.multinomial(10, np.ones(n_states) / n_states) * Fraction(1, 10)
    tenths = rng.multinomial(10, rng.dirichlet(np.full(n_classes, 0.7), (n_states, n_rows)))
    if seed % 3 == 0:
        tenths[0] = 10 * np.eye(n_classes, dtype=int)[network.observed]
    priors = [read_prior(table / 10, network.observed, network.classes) for table in tenths]
    return network.with_shared_cause(chances, priors), chances, tenths * Fraction(1, 10)
