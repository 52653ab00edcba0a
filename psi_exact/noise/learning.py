"""The first estimate of the labels, from the data alone. It is the dear part of the prior, and no check changes it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit

from psi_exact.base.arrays import Array
from psi_exact.noise import confusion as noise
from psi_exact.noise import panel, space

LEAST_P_WRONG = 0.002  # no label is certainly right, or certainly wrong
SUREST = 1e-3  # the least chance that the panel is believed to give a label, or all the others
TRUSTED_WEIGHT = 2.0  # a label that is known to be right teaches as much as two others
WEIGHT_STEPS = 1024  # weights are rounded up to these, or a tree would choose among equal splits by their round-off
MOST_FOR_CALIBRATION = 5000  # rows, which settle the pool's few parameters
EQUAL_SAY = np.full(3, 0.4)  # the members' weights, before trusted rows move them
FIXED_SAY = [[0.5, 0.25, 0.25]]  # and with no trusted rows
SMALL_CLASS = (2, 6)  # distinct rows: up to the first no fold can speak for a class, and from the second they fully do


@dataclass(frozen=True, eq=False)
class Evidence:
    """`X` stacks the training rows, the trusted rows and the test rows to judge. `labels` ends before the last."""

    X: Any
    labels: Array
    n_train: int
    n_classes: int


@dataclass(frozen=True, eq=False)
class FirstEstimate:
    """Of the training rows `X`: `prior` is P(true class), classes x rows, and `dissent` the log-odds that the
    features alone give against the `observed` label. `test_label_doubt` is P(label is wrong) for each label
    that a test row may have: classes x test rows.
    """

    X: Any
    observed: Array
    prior: Array
    dissent: Array
    test_label_doubt: Array


def first_estimate(evidence: Evidence, seed: int) -> FirstEstimate:
    X, n_classes, rng = evidence.X, evidence.n_classes, np.random.default_rng(seed)
    train, trusted, test = np.split(np.arange(X.shape[0]), [evidence.n_train, len(evidence.labels)])
    labels, observed = evidence.labels, evidence.labels[train]
    groups = space.duplicate_groups(X)
    near = space.near_rows(X[train], groups[train], noise.NEIGHBOURS, rng)

    def judged(believed: Array) -> tuple[Array, Array]:
        believed = believed[:, train]
        confusion = noise.fitted_confusion(believed, observed)
        return noise.true_classes(believed, observed, confusion, near), confusion

    weights = np.zeros(X.shape[0])
    if len(trusted):
        # Only the trusted rows can see through a cluster of wrong labels. They pick the training labels to learn
        # from, and they alone settle how far each member of the panel is believed.
        weights[trusted] = 1

        def consulted() -> Array:
            scores = panel.held_out(X, labels, weights, groups, n_classes, rng)
            return panel.pooled(scores, trusted, labels[trusted], EQUAL_SAY, are_noisy=False)

        p_right = judged(consulted())[0][labels[train], train]
        weights[train] = np.ceil(p_right**2 * WEIGHT_STEPS) / WEIGHT_STEPS
        weights[trusted] = TRUSTED_WEIGHT
        believed = consulted()
    else:
        # Wrong labels would favour the member that learns them best, so the shares are fixed, half to the linear one.
        weights[train] = 1
        scores = np.tensordot(FIXED_SAY, panel.held_out(X, labels, weights, groups, n_classes, rng), 1)
        rows = rng.permutation(train)[:MOST_FOR_CALIBRATION]
        believed = panel.pooled(scores, rows, labels[rows], np.ones(1), are_noisy=True)
    prior, confusion = judged(believed)

    # No fold can speak for a class of one or two distinct rows, so those keep the usual prior.
    sizes = np.bincount(np.unique(groups[train] * n_classes + observed) % n_classes, minlength=n_classes)
    say = np.interp(sizes, SMALL_CLASS, (0, 1))

    def tempered(learnt: Array, usual: Array | float, say: Array) -> Array:
        mixed = say * learnt + (1 - say) * usual
        return np.asarray(mixed + LEAST_P_WRONG / noise.USUAL_RATE * (usual - mixed))

    is_right = believed[:, test] * confusion.diagonal()[:, None] / (confusion.T @ believed[:, test])
    doubt = tempered(1 - is_right, noise.USUAL_RATE, say[:, None])
    dissent = -say[observed] * logit(believed[observed, train].clip(SUREST, 1 - SUREST))
    prior = tempered(prior, noise.even_confusion(n_classes)[:, observed], say[observed])
    return FirstEstimate(X[train], observed, prior, dissent, doubt)
