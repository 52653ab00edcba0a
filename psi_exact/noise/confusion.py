"""How labels go wrong: at rates between classes, and in local clusters. Arrays are classes x rows."""

import numpy as np
from scipy.special import softmax

from psi_exact.base.arrays import Array

USUAL_RATE = 0.1  # of wrong labels, before the data is heard
HIGHEST_RATE = 0.45  # past a half, two classes would swap names
ROUNDS = 25  # of expectation maximisation, by when the rates have settled
PSEUDO_ROWS = 20  # behind the usual rate, and behind each class's likeness to the others
NEIGHBOURS = 15  # enough to outvote chance, and few enough to lie inside a small cluster
CLUSTER_CHANCE = 0.05  # that a row lies in a cluster of wrong labels
CLUSTER_RATE = 0.7  # of wrong labels inside one
OVERLAP = 0.75  # neighbours are not independent witnesses


def even_confusion(n_classes: int, rate: float = USUAL_RATE) -> Array:
    """P(observed class given true class): true x observed."""
    return np.where(np.eye(n_classes, dtype=bool), 1 - rate, rate / (n_classes - 1))


def normalised(joint: Array) -> Array:
    return np.asarray(joint / joint.sum(axis=0))


def fitted_confusion(believed: Array, observed: Array) -> Array:
    """By expectation maximisation, given P(true class) from the features alone."""
    n_classes = len(believed)
    confusion, shown = even_confusion(n_classes), np.eye(n_classes)[observed]
    for _ in range(ROUNDS):
        counts = normalised(believed * (confusion @ shown.T)) @ shown
        rate = (counts.sum() - counts.trace() + USUAL_RATE * PSEUDO_ROWS) / (counts.sum() + PSEUDO_ROWS)
        confusion = normalised((counts + PSEUDO_ROWS * even_confusion(n_classes, min(rate, HIGHEST_RATE))).T).T
    return confusion


def true_classes(believed: Array, observed: Array, confusion: Array, near: Array) -> Array:
    """P(true class given features, label and the near rows' labels).

    For each other class, the neighbours testify on whether its rows are given this row's label around here.
    """
    likelihoods = confusion[:, observed]
    surprise = believed / (believed * likelihoods).sum(axis=0)
    evidence = np.full(believed.shape, np.log(CLUSTER_CHANCE / (len(believed) - 1)))
    for rows in near.T:
        shift = CLUSTER_RATE * ((observed[rows] == observed) - likelihoods[:, rows])
        evidence += OVERLAP * np.log1p(surprise[:, rows] * shift) * (rows >= 0)
    evidence[observed, np.arange(len(observed))] = 0  # this cell stands for no cluster
    in_cluster = softmax(evidence, axis=0)
    in_cluster[observed, np.arange(len(observed))] = 0
    return normalised(believed * (likelihoods + in_cluster * CLUSTER_RATE * (1 - likelihoods)))
