"""The training labels, read against rows that may have been labelled with more care."""

from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from psi_exact.base.arrays import Array
from psi_exact.noise import confusion, tuned
from psi_exact.noise.joined import Joined
from psi_exact.noise.pooling import Pool, Sample, pooled
from psi_exact.noise.reading import MOST_EVIDENCE, SUREST, Reading, against, doubt_in_test_labels
from psi_exact.noise.smoothing import by_kernel

MOST_FOR_COVER = 600  # training rows, which show where such rows lie
COVERED = 1.5  # a careful row counts in full until training rows are this much rarer around it than elsewhere
CARELESS = {0.0: 0.85, 0.05: 0.05, 0.15: 0.05, 0.4: 0.05}  # the chance of each share of random labels in other rows
LEAST_LEEWAY, LEEWAY = 0.1, 3  # of a class's bias, and how it grows with the change in that class's share of the rows
WIDE_RIDGE = 3.0  # for fits that are to follow only broad trends
LEAST_GAP = 0.003  # between two sets of labels: a smaller one is none
CAREFUL_RATE = 0.01  # of wrong labels among careful ones


def against_careful_rows(
    table: Joined, scores: Array, own: Pool, rows: Array, chance: float, trusts_test: bool
) -> Reading:
    """The careful `rows` say how the true classes differ from the labels that the training rows would have had there.

    They may differ by region, or for rows that look alike to the fits, as when two classes are confused.
    """
    train, n_classes = table.train, len(table.shown)
    teachers, misses = table.some(rows, MOST_EVIDENCE), table.shown - own.shown
    by_region = table.smoothed(by_kernel, np.vstack([table.shown, misses]), teachers, tuned.KERNEL_RIDGE)
    by_class = table.smoothed(by_kernel, misses, teachers, WIDE_RIDGE, own.shown.T[table.firsts])
    scores = np.array([*scores, by_region[:n_classes], by_region[n_classes:], by_class])
    # What these rows teach may be just as true of the training labels. It is then more data, and no difference.
    own = pooled(scores, table.of_training, is_noisy=True)
    sample = _covered(table, table.sample(teachers, MOST_EVIDENCE))
    pool, foreseen = pooled(scores, sample), own.shown

    believed, observed = pool.believed[:, train], table.labels[train]
    gap = abs(believed - foreseen[:, train]).sum(axis=0).mean() / 2
    posterior = confusion.true_classes(believed, observed)
    signs = [*(against(one, observed) for one in (posterior, believed, foreseen[:, train])), np.log(gap + LEAST_GAP)]
    if trusts_test:
        doubt = confusion.doubts(pool.believed[:, table.test], confusion.even_confusion(n_classes, CAREFUL_RATE))
    else:
        doubt = doubt_in_test_labels(table, pool.believed)
    # The training rows are a sample too, so a difference from few of them shows little.
    log_evidence = _against_likeness(pool, own, train, sample) / (1 + sample.weights.sum() / table.n_distinct)
    return Reading(chance, log_evidence, np.array(np.broadcast_arrays(*signs)), posterior, doubt, trusts_test)


def _covered(table: Joined, sample: Sample) -> Sample:
    """Where there are few training rows, a surprising label says nothing about theirs. So it weighs less."""
    train = np.unique(table.of_row[table.some(table.train, MOST_FOR_COVER)])
    own, places = np.unique(table.of_row[sample.rows], return_inverse=True)
    is_own = np.arange(len(own) + len(train)) < len(own)
    share = by_kernel(table.X[np.append(own, train)], is_own[:, None] * 1.0, np.ones_like(is_own), WIDE_RIDGE)
    share = share[places, 0].clip(SUREST, 1 - SUREST)
    cover = (1 - share) / share * len(own) / len(train)
    return replace(sample, weights=sample.weights * np.minimum(COVERED * cover, 1))


def _against_likeness(pool: Pool, own: Pool, train: Array, sample: Sample) -> float:
    """The log-evidence that the sample was labelled with more care than the training rows.

    If it was, it follows `pool`, or just strays less from the training rows' `own` pool than they do. If it was not, it
    may still have more labels that are wrong at random. Its classes may have other shares, if its features show those.
    """
    foreseen, believed = own.shown[:, sample.rows], np.log(own.believed[:, sample.rows] + SUREST)
    leeway = leeway_of_classes(own.shown[:, train], foreseen)
    sample = Sample(np.arange(len(sample.rows)), sample.labels, sample.weights)

    def evidence(scores: Array, offsets: Array) -> float:
        return pooled(scores, sample, offsets=offsets, leeway=leeway).log_evidence

    sharper, as_it_is = believed[None] / -np.log(SUREST), believed[None][:0]
    if_alike = [evidence(as_it_is, np.log((1 - share) * foreseen + share / len(foreseen))) for share in CARELESS]
    if_careful = logsumexp([pool.log_evidence, evidence(sharper, believed)], b=0.5)
    return float(if_careful - logsumexp(if_alike, b=list(CARELESS.values())))


def leeway_of_classes(usual: Array, foreseen: Array) -> Array:
    """It grows with how far the logarithm of each class's share has moved, beyond the luck of a sample."""
    shares, luck = usual.mean(axis=1), usual.var(axis=1) / foreseen.shape[1]
    return np.asarray(
        LEAST_LEEWAY + LEEWAY * np.sqrt((np.log(foreseen.mean(axis=1) / shares) ** 2 - 2 * luck / shares**2).clip(0))
    )
