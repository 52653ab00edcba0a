"""What one set of witnesses says of the training labels."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from psi_exact.base.arrays import Array
from psi_exact.noise import confusion
from psi_exact.noise.joined import Joined

SUREST = 1e-3  # the least chance that a fit is believed to give a label, or all the others
MOST_EVIDENCE = 1000  # rows' worth; with more, the smallest flaw of a fit would pass for wrong labels


@dataclass(frozen=True, eq=False)
class Reading:
    """One way to read the training labels.

    Attributes
    ----------
    chance : before the data is heard, that this reading is the one that applies.
    log_evidence : that it finds wrong labels, against finding none.
    signs : what speaks against each label: signs x training rows.
    true_classes : P(true class), classes x training rows.
    test_label_doubt : P(label is wrong) for each label that a test row may have: classes x test rows.
    trusts_test : whether it takes the test labels as careful.
    """

    chance: float
    log_evidence: float
    signs: Array
    true_classes: Array
    test_label_doubt: Array
    trusts_test: bool = False


def doubt_in_test_labels(table: Joined, believed: Array) -> Array:
    """The test labels have rates of their own, since they may be worse than the training labels."""
    believed = believed[:, table.test]
    return confusion.doubts(believed, confusion.fitted_confusion(believed, table.labels[table.test]))


def against(chances: Array, labels: Array) -> Array:
    return np.asarray(-logit(chances[labels, np.arange(len(labels))].clip(SUREST, 1 - SUREST)))
