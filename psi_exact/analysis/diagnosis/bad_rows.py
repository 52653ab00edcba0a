"""Training rows that do not belong, whatever their labels: a batch with a broken column, or with stray text.

A search names a few suspect sets, and a real refit without each has the last word. The less a set stands out, the more
that refit must gain: a weak model often does a little better without some sound rows.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.stats import binom, hypergeom

from psi_exact.analysis.diagnosis.faults import BAD_ROWS, FALSE_ALARM, FEWEST_ROWS, MOST_TRIED, Fault, Refit
from psi_exact.analysis.diagnosis.rows import Traits
from psi_exact.base.arrays import Array
from psi_exact.base.figures import chance, counted, listing

LARGEST_SHARE = 1 / 3  # of the training rows; more would be the rule and not the exception
SMALLEST_SHARE = 0.02  # fewer rows that lie far out may be an ordinary column's tail
RARER = 5  # times, among the test rows, for a trait to count as absent there
LEAST_CONTRAST, FULL_CONTRAST = 0.5, 0.8  # between a trait's share of some rows and its share of the others
BOILERPLATE = 5  # words that always come together
IF_BROKEN, IF_DIFFERENT = -1.0, 2.0  # the gain that a refit must show, in standard deviations
MOST_GROUPS = 200  # the largest, that are compared with the rest
MOST_NAMED = 3  # traits in a sentence


def bad_rows(
    traits: Traits, sides: tuple[Array, Array], labels: Array, is_checked: Array, refit: Callable[[Array], Refit]
) -> Iterator[Fault]:
    """`sides` has the positions of the training rows, and of the test rows: none, with one table.

    A row that `is_checked` was seen and kept. Rows are **broken** if the test rows lack what sets them apart, and that
    is a number far out of the others' range, or boilerplate.
    """
    train, test = sides
    in_train, is_spent, n_tried = traits.counts(train), np.zeros(len(labels), dtype=bool), 0
    is_sized = (in_train >= FEWEST_ROWS) & (in_train <= LARGEST_SHARE * len(train))
    is_rare, is_absent, suspicion = _against_test_rows(traits, train, test, labels, is_sized & traits.is_feature)
    is_apart = np.array([one.is_apart for one in traits.about], dtype=bool) & is_sized & traits.is_feature
    is_apart &= is_absent | (in_train >= SMALLEST_SHARE * len(train))
    is_far_out, found = is_apart & is_rare, np.flatnonzero(is_apart | is_absent)
    found = found[np.lexsort((-suspicion[found], ~is_far_out[found]))]

    groups = np.flatnonzero(is_sized & ~traits.is_feature & ~traits.is_stretch)
    contrasts = {}
    for group in groups[np.argsort(-in_train[groups], kind="stable")[:MOST_GROUPS]]:
        differing, by = _differences(traits, np.intersect1d(traits.rows_with(group), train), in_train, len(train))
        if len(differing):
            contrasts[group] = by[0] + (is_apart | is_absent)[differing].any()
    # A group names its rows better than a trait does, so those that hold a suspect trait come first.
    by_contrast = sorted(contrasts, key=lambda group: -contrasts[group])
    n_first = sum(contrast > 1 for contrast in contrasts.values())

    for trait in [*by_contrast[:n_first], *found, *by_contrast[n_first:]]:
        rows = np.intersect1d(traits.rows_with(trait), train)
        if is_spent[rows].mean() > 1 / RARER or is_checked[rows].sum() >= FEWEST_ROWS:
            continue
        differing, by = _differences(traits, rows, in_train, len(train))
        is_boilerplate = (by >= FULL_CONTRAST).sum() >= BOILERPLATE and (is_absent & traits.is_word)[differing].any()
        least_gain = IF_BROKEN if is_boilerplate or is_far_out[differing].any() else IF_DIFFERENT
        is_spent[rows], n_tried = True, n_tried + 1
        if (outcome := refit(rows[~is_checked[rows]])).gain >= least_gain and len(outcome.fixed):
            yield Fault(BAD_ROWS, rows[~is_checked[rows]], _evidence(traits, trait, rows, train, test), outcome)
        if n_tried == MOST_TRIED:
            return


def _against_test_rows(
    traits: Traits, train: Array, test: Array, labels: Array, is_tried: Array
) -> tuple[Array, Array, Array]:
    """For each trait: whether the test rows seldom have it; whether that is beyond chance; and how suspect it is.

    A trait of a class that the test rows have little of is expected to be as rare among them.
    """
    in_train, in_test, n_classes = traits.counts(train), traits.counts(test), labels.max() + 1
    per_row = np.bincount(labels[test], minlength=n_classes) / np.bincount(labels[train], minlength=n_classes).clip(1)
    expected = np.minimum(per_row[labels[train]] @ traits.has[train], in_train * len(test) / len(train))
    is_rare = (RARER * in_test <= expected) & bool(len(test))
    by_chance = binom.cdf(in_test, in_train + in_test, expected / np.maximum(expected + in_train, 1))
    return is_rare, is_tried & is_rare & (by_chance * is_tried.sum() <= FALSE_ALARM), in_train / (1 + in_test)


def _differences(traits: Traits, rows: Array, in_train: Array, n_train: int) -> tuple[Array, Array]:
    """The features' traits that these rows have far more often than the others, and by how much: the most first."""
    among = traits.counts(rows)
    contrasts = among / len(rows) - (in_train - among) / (n_train - len(rows))
    found = np.flatnonzero((contrasts >= LEAST_CONTRAST) & traits.is_feature)
    by_chance = hypergeom.sf(among[found] - 1, n_train, in_train[found], len(rows))
    found = found[by_chance * len(contrasts) * n_train / len(rows) <= FALSE_ALARM]
    found = found[np.argsort(-contrasts[found], kind="stable")]
    return found, contrasts[found]


def _evidence(traits: Traits, trait: int, rows: Array, train: Array, test: Array) -> str:
    in_train, among, about = traits.counts(train), traits.counts(rows), traits.about
    differing = _differences(traits, rows, in_train, len(train))[0]
    others = [k for k in traits.one_for_each_topic(differing) if about[k].topic != about[trait].topic]
    subject = f"{counted(len(rows), 'row')} with {about[trait].phrase}"
    if traits.is_feature[trait]:
        in_test = f": {traits.counts(test)[trait]:,} of the {len(test):,} test rows have that" if len(test) else ""
        also = f" Most of them also have {listing([about[k].phrase for k in others[:MOST_NAMED]])}." if others else ""
        return f"{subject} are unlike the rest{in_test}.{also}"
    shares = [
        f"{chance(among[k] / len(rows))} have {about[k].phrase}, against "
        f"{chance((in_train[k] - among[k]) / (len(train) - len(rows)))} of the others"
        for k in others[:MOST_NAMED]
    ]
    return f"{subject} are unlike the rest: {'; '.join(shares)}."
