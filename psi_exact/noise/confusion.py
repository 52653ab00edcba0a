"""The rates at which each class is mistaken for each other. Arrays are classes x rows."""

import numpy as np

from psi_exact.base.arrays import Array

USUAL_RATE = 0.1  # of wrong labels, before the data is heard
HIGHEST_RATE = 0.45  # past a half, two classes would swap names
ROUNDS = 25  # of expectation maximisation, by when the rates have settled
RATE_PSEUDO_ROWS, PSEUDO_ROWS = 5, 20  # behind the usual rate, and behind each class's likeness to the others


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
        counts = normalised(believed * confusion[:, observed]) @ shown
        rate = (counts.sum() - counts.trace() + USUAL_RATE * RATE_PSEUDO_ROWS) / (counts.sum() + RATE_PSEUDO_ROWS)
        confusion = normalised((counts + PSEUDO_ROWS * even_confusion(n_classes, min(rate, HIGHEST_RATE))).T).T
    return confusion


def true_classes(believed: Array, observed: Array) -> Array:
    """P(true class given the features and the label)."""
    return normalised(believed * fitted_confusion(believed, observed)[:, observed])


def doubts(believed: Array, confusion: Array) -> Array:
    """For each label that a row may have, the chance that it is wrong."""
    return np.asarray(1 - believed * confusion.diagonal()[:, None] / (confusion.T @ believed))
