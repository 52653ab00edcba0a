"""The steps from features and labels to a prior."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.noise import confusion as noise
from psi_exact.noise import panel, space

LEAST_P_WRONG = 0.002  # no label is certainly right, or certainly wrong
TRUSTED_WEIGHT = 2.0  # a label that is known to be right teaches as much as two others
WEIGHT_STEPS = 1024  # weights are rounded up to these, or a tree would choose among equal splits by their round-off
MOST_FOR_CALIBRATION = 5000  # rows, which settle the pool's few parameters
EQUAL_SAY = np.full(3, 0.4)  # the members' weights, before trusted rows move them
FIXED_SAY = [[0.5, 0.25, 0.25]]  # and with no trusted rows
SMALL_CLASS = (2, 6)  # distinct rows: up to the first no fold can speak for a class, and from the second they fully do


@dataclass(frozen=True, eq=False)
class Evidence:
    """`X` stacks the training rows, the trusted rows and the test rows to judge, and `labels` has all their labels.

    `verified` is the true class of each training row where that is known, and -1 elsewhere.
    """

    X: Any
    labels: Array
    verified: Array
    n_trusted: int
    n_classes: int


def learn_prior(evidence: Evidence, seed: int) -> tuple[Array, Array]:
    """P(true class) of the training rows (classes x rows), and P(label is wrong) of the test rows."""
    X, n_classes, rng = evidence.X, evidence.n_classes, np.random.default_rng(seed)
    train, trusted, test = np.split(np.arange(X.shape[0]), np.cumsum([len(evidence.verified), evidence.n_trusted]))
    observed, verified = evidence.labels[train], np.flatnonzero(evidence.verified >= 0)
    labels, certain = evidence.labels.copy(), np.eye(n_classes)
    labels[verified] = evidence.verified[verified]
    groups = space.duplicate_groups(X)
    near = space.near_rows(X[train], groups[train], noise.NEIGHBOURS, rng)

    def judged(believed: Array) -> tuple[Array, Array]:
        believed = believed[:, train]
        believed[:, verified] = certain[:, labels[verified]]
        confusion = noise.fitted_confusion(believed, observed)
        return noise.true_classes(believed, observed, confusion, near), confusion

    weights = np.zeros(len(labels))
    if len(trusted):
        # Only the trusted rows can see through a cluster of wrong labels. They pick the training labels to learn
        # from, and they alone settle how far each member of the panel is believed.
        weights[trusted] = weights[verified] = 1

        def consulted() -> Array:
            scores = panel.held_out(X, labels, weights, groups, n_classes, rng)
            return panel.pooled(scores, trusted, labels[trusted], EQUAL_SAY, are_noisy=False)

        p_right = judged(consulted())[0][labels[train], train]
        weights[train] = np.ceil(p_right**2 * WEIGHT_STEPS) / WEIGHT_STEPS
        weights[trusted] = weights[verified] = TRUSTED_WEIGHT
        believed = consulted()
    else:
        # Wrong labels would favour the member that learns them best, so the shares are fixed, half to the linear one.
        weights[train], weights[verified] = 1, TRUSTED_WEIGHT
        scores = np.tensordot(FIXED_SAY, panel.held_out(X, labels, weights, groups, n_classes, rng), 1)
        rows = rng.permutation(train)[:MOST_FOR_CALIBRATION]
        believed = panel.pooled(scores, rows, labels[rows], np.ones(1), are_noisy=True)
    prior, confusion = judged(believed)

    # No fold can speak for a class of one or two distinct rows, so those keep the usual prior.
    sizes = np.bincount(np.unique(groups[train] * n_classes + observed) % n_classes, minlength=n_classes)
    say = np.interp(sizes, SMALL_CLASS, (0, 1))

    def tempered(prior: Array, labels: Array) -> Array:
        usual = noise.even_confusion(n_classes)[:, labels]
        mixed = say[labels] * prior + (1 - say[labels]) * usual
        return np.asarray(mixed + LEAST_P_WRONG / noise.USUAL_RATE * (usual - mixed))

    of_test = tempered(noise.normalised(believed[:, test] * confusion[:, labels[test]]), labels[test])
    return tempered(prior, observed), 1 - of_test[labels[test], np.arange(len(test))]
