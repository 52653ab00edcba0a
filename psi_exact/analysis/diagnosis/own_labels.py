"""What the smooth fits say of the test rows' own labels."""

import numpy as np
from scipy.special import expit, log_expit, logit, softmax

from psi_exact.analysis.fold import Fold
from psi_exact.base.arrays import Array
from psi_exact.noise import confusion
from psi_exact.noise.careful import leeway_of_classes
from psi_exact.noise.pooling import MOST_FOR_A_POOL, Sample, pooled
from psi_exact.noise.reading import SUREST
from psi_exact.noise.smoothing import evenly

SHIFTS = np.linspace(-4, 4, 33)  # that all test labels' log-odds may share, each as likely as a standard normal has it


def expected_test_labels(fold: Fold) -> Array:
    """P(label), classes x test rows, if training labels are wrong only at random.

    The test labels may be sharper than those, or noisier. Their classes may have other shares, if the features show it.
    """
    assert fold.foresight
    of_train, of_test = np.split(fold.foresight.shown, [len(fold.verified)], axis=1)
    logs, rows = np.log(of_test + SUREST), evenly(np.arange(len(fold.test.expected)), MOST_FOR_A_POOL)
    sample, leeway = Sample(rows, fold.test.expected[rows], np.ones(len(rows))), leeway_of_classes(of_train, of_test)
    return pooled(logs[None] / -np.log(SUREST), sample, is_noisy=True, offsets=logs, leeway=leeway).shown


def own_label_doubt(fold: Fold) -> Array:
    """For each test row, the chance that its label is wrong. The labels that were checked bear on the others."""
    test, checks = fold.test, fold.test_checks
    if fold.settings.trust_test is True or not fold.foresight:
        return np.zeros(len(test.expected))
    if fold.revision:
        doubts = fold.revision.test_label_doubt
    else:
        believed = fold.foresight.believed[:, len(fold.verified) :]
        doubts = confusion.doubts(believed, confusion.fitted_confusion(believed, test.expected))
    log_odds = logit(doubts.clip(SUREST, 1 - SUREST))
    shifted = log_odds[checks.labels, checks.rows] + SHIFTS[:, None]
    shift = softmax(log_expit(np.where(checks.were_wrong, shifted, -shifted)).sum(axis=1) - SHIFTS**2 / 2) @ SHIFTS
    return np.where(test.is_verified, 0, expit(log_odds[test.expected, np.arange(len(test.expected))] + shift))
