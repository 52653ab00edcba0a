"""What the data says of the labels before any is checked. It is the dear part of the prior, and no check changes it.

A model learns the wrong labels that follow a pattern, and then vouches for them. Only rows that were labelled with more
care can expose those. So the table is **read** once by itself, and once more for each set of rows that may be careful.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.noise import confusion, tuned
from psi_exact.noise.careful import against_careful_rows
from psi_exact.noise.joined import Evidence, Joined
from psi_exact.noise.pooling import Pool, pooled
from psi_exact.noise.reading import MOST_EVIDENCE, Reading, against, doubt_in_test_labels
from psi_exact.noise.smoothing import by_kernel, by_line

MOST_OTHERS = 1 / 3  # other teachers for each training row, so that the training labels' own pattern stays plain
HALF_OF_USE = 15  # careful rows, which are as likely as not to be too few to show anything
SMALL_CLASS = (2, 6)  # distinct rows: up to the first no fit can speak for a class, and from the second they fully do


@dataclass(frozen=True, eq=False)
class FirstEstimate:
    """The readings of the training rows: by themselves, and against `careful` rows. `X` has the test rows after them.

    `order` has the rows in an order of their contents. `say` is how far, from 0 to 1, the fits can speak for a label.
    `foresight` is what they expect of the rows of `X`.
    """

    X: Any
    observed: Array
    order: Array
    say: Array
    alone: Reading
    careful: list[Reading]
    foresight: Pool


def first_estimate(evidence: Evidence) -> FirstEstimate:
    table = Joined(evidence)
    train, trusted, test, observed = table.train, table.trusted, table.test, evidence.labels[table.train]
    others = trusted if evidence.trust_test is False else np.append(trusted, test)
    scores, sample = _smooth_scores(table, others), table.of_training
    own = pooled(scores, sample, is_noisy=True)

    careful, p_careful = [], 0.5 if evidence.trust_test == "auto" else float(evidence.trust_test)
    p_careful *= bool(len(test))
    for rows, chance, trusts_test in (trusted, 1 - p_careful, False), (others, p_careful, True):
        if chance and len(rows):
            chance *= len(rows) / (len(rows) + HALF_OF_USE)
            careful.append(against_careful_rows(table, scores, own, rows, chance, trusts_test))

    posterior = confusion.true_classes(own.believed[:, train], observed)
    of_noise = own.log_evidence - pooled(scores, sample).log_evidence
    alone = Reading(
        chance=1 - sum(reading.chance for reading in careful),
        log_evidence=of_noise / max(sample.weights.sum() / MOST_EVIDENCE, 1),
        signs=np.array([against(posterior, observed), *(_lead(one[:, train], observed) for one in scores)]),
        true_classes=posterior,
        test_label_doubt=doubt_in_test_labels(table, own.believed),
    )
    n_classes = evidence.n_classes
    sizes = np.bincount(np.unique(table.of_row[train] * n_classes + observed) % n_classes, minlength=n_classes)
    return FirstEstimate(
        evidence.X[np.append(train, test)],
        observed,
        table.in_order(train),
        np.interp(sizes, SMALL_CLASS, (0, 1)),
        alone,
        careful,
        replace(own, believed=own.believed[:, np.append(train, test)]),
    )


def foresight_of(evidence: Evidence) -> Pool:
    """That part of the first estimate alone, for a prior that is not learnt."""
    table = Joined(evidence)
    return pooled(_smooth_scores(table, table.test[:0]), table.of_training, is_noisy=True)


def _smooth_scores(table: Joined, others: Array) -> Array:
    teachers = np.append(table.train, table.some(others, round(MOST_OTHERS * table.n_distinct)))
    fits = {by_kernel: tuned.KERNEL_RIDGE, by_line: tuned.LINEAR_RIDGE}
    return np.array([table.smoothed(fit, table.shown, teachers, ridge) for fit, ridge in fits.items()])


def _lead(scores: Array, labels: Array) -> Array:
    """Of the best other class over the label."""
    is_label = np.arange(len(scores))[:, None] == labels
    return np.asarray((np.where(is_label, -np.inf, scores).max(axis=0) - scores.T[is_label.T]).clip(-1, 1))
