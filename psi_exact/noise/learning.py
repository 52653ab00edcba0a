"""What the data says of the labels before any is checked. It is the dear part of the prior, and no check changes it.

A model learns the wrong labels that follow a pattern, and then vouches for them. Only rows that were labelled with more
care can expose those. So the table is **read** once by itself, and once more for each set of rows that may be careful.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy import sparse
from scipy.special import logit, logsumexp

from psi_exact.base.arrays import Array
from psi_exact.noise import confusion, tuned
from psi_exact.noise.pooling import Pool, Sample, pooled
from psi_exact.noise.smoothing import by_kernel, by_line, evenly
from psi_exact.noise.space import distinct_rows

SUREST = 1e-3  # the least chance that a fit is believed to give a label, or all the others
MOST_FOR_A_POOL, MOST_FOR_COVER = 4000, 600  # rows, which settle a few parameters, and a broad trend
MOST_EVIDENCE = 1000  # rows' worth; with more, the smallest flaw of a fit would pass for wrong labels
MOST_OTHERS = 1 / 3  # other teachers for each training row, so that the training labels' own pattern stays plain
COVERED = 1.5  # a careful row counts in full until training rows are this much rarer around it than elsewhere
CARELESS = {0.0: 0.85, 0.05: 0.05, 0.15: 0.05, 0.4: 0.05}  # the chance of each share of random labels in other rows
LEAST_LEEWAY, LEEWAY = 0.1, 3  # of a class's bias, and how it grows with the change in that class's share of the rows
WIDE_RIDGE = 3.0  # for fits that are to follow only broad trends
LEAST_GAP = 0.003  # between two sets of labels: a smaller one is none
CAREFUL_RATE = 0.01  # of wrong labels among careful ones
HALF_OF_USE = 15  # careful rows, which are as likely as not to be too few to show anything
SMALL_CLASS = (2, 6)  # distinct rows: up to the first no fit can speak for a class, and from the second they fully do

Trust = bool | Literal["auto"]


@dataclass(frozen=True, eq=False)
class Evidence:
    """`X` and `labels` stack the training rows, the trusted rows and the test rows."""

    X: Any
    labels: Array
    n_train: int
    n_trusted: int
    n_classes: int
    trust_test: Trust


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


@dataclass(frozen=True, eq=False)
class FirstEstimate:
    """The readings of the training rows: by themselves, and against `careful` rows. `X` has the test rows after them.

    `order` has the rows in an order of their contents. `say` is how far, from 0 to 1, the fits can speak for a label.
    """

    X: Any
    observed: Array
    order: Array
    say: Array
    alone: Reading
    careful: list[Reading]


class _Table:
    """All rows, with copies joined: a row's copy is no witness for it, and a thousand copies teach as much as one."""

    def __init__(self, evidence: Evidence) -> None:
        firsts, self.of_row = distinct_rows(evidence.X)
        self.X, self.labels = evidence.X[firsts].astype(float), evidence.labels
        self.shown = np.eye(evidence.n_classes)[:, self.labels]
        self.train, self.trusted, self.test = np.split(
            np.arange(len(self.labels)), np.cumsum([evidence.n_train, evidence.n_trusted])
        )
        self.firsts = firsts

    def in_order(self, rows: Array) -> Array:
        return rows[np.lexsort([self.labels[rows], self.of_row[rows]])]

    def some(self, rows: Array, most: int) -> Array:
        """The rows of at most so many distinct contents."""
        return rows[np.isin(self.of_row[rows], evenly(np.unique(self.of_row[rows]), most))]

    def sample(self, rows: Array, most: int) -> Sample:
        rows = self.in_order(self.some(rows, most))
        shares = 1 / np.bincount(self.of_row[rows])[self.of_row[rows]]
        return Sample(rows, self.labels[rows], shares)

    def smoothed(self, fit: Any, targets: Array, teachers: Array, ridge: float, X: Any = None) -> Array:
        """Columns x rows, from `targets` of that shape. `X` stands in for the distinct rows' features."""
        counts = np.bincount(self.of_row[teachers], minlength=len(self.firsts))
        cells = (self.of_row[teachers], teachers)
        means = sparse.csr_array((1 / counts[cells[0]], cells), (len(counts), len(self.labels))) @ targets.T
        return np.asarray(fit(self.X if X is None else X, means, counts > 0, ridge)[self.of_row].T)


def first_estimate(evidence: Evidence) -> FirstEstimate:
    table = _Table(evidence)
    train, trusted, test, observed = table.train, table.trusted, table.test, evidence.labels[table.train]
    others = trusted if evidence.trust_test is False else np.append(trusted, test)
    n_distinct = len(np.unique(table.of_row[train]))
    teachers = np.append(train, table.some(others, round(MOST_OTHERS * n_distinct)))
    scores = np.array(
        [
            table.smoothed(by_kernel, table.shown, teachers, tuned.KERNEL_RIDGE),
            table.smoothed(by_line, table.shown, teachers, tuned.LINEAR_RIDGE),
        ]
    )
    sample = table.sample(train, MOST_FOR_A_POOL)
    own = pooled(scores, sample, is_noisy=True)

    careful, p_careful = [], 0.5 if evidence.trust_test == "auto" else float(evidence.trust_test)
    p_careful *= bool(len(test))
    for rows, chance, trusts_test in (trusted, 1 - p_careful, False), (others, p_careful, True):
        if chance and len(rows):
            chance *= len(rows) / (len(rows) + HALF_OF_USE)
            careful.append(_against_careful_rows(table, scores, own, rows, chance, trusts_test))

    posterior = confusion.true_classes(own.believed[:, train], observed)
    alone = Reading(
        chance=1 - sum(reading.chance for reading in careful),
        log_evidence=(own.log_evidence - pooled(scores, sample).log_evidence)
        / max(sample.weights.sum() / MOST_EVIDENCE, 1),
        signs=np.array([_against(posterior, observed), *(_lead(one[:, train], observed) for one in scores)]),
        true_classes=posterior,
        test_label_doubt=_test_label_doubt(table, own.believed),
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
    )


def _against_careful_rows(
    table: _Table, scores: Array, own: Pool, rows: Array, chance: float, trusts_test: bool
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
    own = pooled(scores, table.sample(train, MOST_FOR_A_POOL), is_noisy=True)
    sample = _covered(table, table.sample(teachers, MOST_EVIDENCE))
    pool, foreseen = pooled(scores, sample), own.shown

    believed, observed = pool.believed[:, train], table.labels[train]
    gap = abs(believed - foreseen[:, train]).sum(axis=0).mean() / 2
    posterior = confusion.true_classes(believed, observed)
    signs = [*(_against(one, observed) for one in (posterior, believed, foreseen[:, train])), np.log(gap + LEAST_GAP)]
    if trusts_test:
        doubt = confusion.doubts(pool.believed[:, table.test], confusion.even_confusion(n_classes, CAREFUL_RATE))
    else:
        doubt = _test_label_doubt(table, pool.believed)
    # The training rows are a sample too, so a difference from few of them shows little.
    n_train = len(np.unique(table.of_row[train]))
    log_evidence = _against_likeness(pool, own, train, sample) * n_train / (n_train + sample.weights.sum())
    return Reading(chance, log_evidence, np.array(np.broadcast_arrays(*signs)), posterior, doubt, trusts_test)


def _covered(table: _Table, sample: Sample) -> Sample:
    """Where there are few training rows, a surprising label says nothing about theirs. So it weighs less."""
    train = np.unique(table.of_row[table.some(table.train, MOST_FOR_COVER)])
    own, places = np.unique(table.of_row[sample.rows], return_inverse=True)
    is_own = np.arange(len(own) + len(train)) < len(own)
    share = by_kernel(table.X[np.append(own, train)], is_own[:, None] * 1.0, np.ones_like(is_own), WIDE_RIDGE)
    share = share[places, 0].clip(SUREST, 1 - SUREST)
    return replace(
        sample, weights=sample.weights * np.minimum(COVERED * (1 - share) / share * len(own) / len(train), 1)
    )


def _against_likeness(pool: Pool, own: Pool, train: Array, sample: Sample) -> float:
    """The log-evidence that the sample was labelled with more care than the training rows.

    If it was, it follows `pool`, or just strays less from the training rows' `own` pool than they do. If it was not, it
    may still have more labels that are wrong at random. Its classes may have other shares, if its features show those.
    """
    foreseen, believed = own.shown[:, sample.rows], np.log(own.believed[:, sample.rows] + SUREST)
    leeway = LEAST_LEEWAY + LEEWAY * _shift(own.shown[:, train], foreseen)
    sample = Sample(np.arange(len(sample.rows)), sample.labels, sample.weights)

    def evidence(scores: Array, offsets: Array) -> float:
        return pooled(scores, sample, offsets=offsets, leeway=leeway).log_evidence

    sharper, as_it_is = believed[None] / -np.log(SUREST), believed[None][:0]
    if_alike = [evidence(as_it_is, np.log((1 - share) * foreseen + share / len(foreseen))) for share in CARELESS]
    if_careful = logsumexp([pool.log_evidence, evidence(sharper, believed)], b=0.5)
    return float(if_careful - logsumexp(if_alike, b=list(CARELESS.values())))


def _shift(usual: Array, foreseen: Array) -> Array:
    """How far the logarithm of each class's share has moved, beyond the luck of a sample."""
    shares, luck = usual.mean(axis=1), usual.var(axis=1) / foreseen.shape[1]
    return np.asarray(np.sqrt((np.log(foreseen.mean(axis=1) / shares) ** 2 - 2 * luck / shares**2).clip(0)))


def _test_label_doubt(table: _Table, believed: Array) -> Array:
    """The test labels have rates of their own, since they may be worse than the training labels."""
    believed = believed[:, table.test]
    return confusion.doubts(believed, confusion.fitted_confusion(believed, table.labels[table.test]))


def _against(chances: Array, labels: Array) -> Array:
    return np.asarray(-logit(chances[labels, np.arange(len(labels))].clip(SUREST, 1 - SUREST)))


def _lead(scores: Array, labels: Array) -> Array:
    """Of the best other class over the label."""
    is_label = np.arange(len(scores))[:, None] == labels
    return np.asarray((np.where(is_label, -np.inf, scores).max(axis=0) - scores.T[is_label.T]).clip(-1, 1))
