"""Wrong labels that follow a pattern: the rows with one or two traits have some label more often than they should.

Two searches say what "should" is. Each allows for what smooth fits expect of every row, so that neither a hard region
nor labels that are wrong at random make a pattern.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_expit, logit, xlogy
from scipy.stats import binom, chi2

from psi_exact.analysis.diagnosis.faults import FALSE_ALARM, FEWEST_ROWS, LABELS, MOST_TRIED, Fault, Refit
from psi_exact.analysis.diagnosis.rows import Traits
from psi_exact.base.arrays import TINY, Array
from psi_exact.base.figures import amount, counted

LEAST_RATIO = 3.0  # of the odds of a label on the two sides: a smaller one is a flaw of the fits
LEAST_EXCESS = 2.0  # times as many labels as chance alone would make wrong
SHORTLIST, REFINED = 8, 3  # of the best traits: those that get a closer look, and those that are paired with others
LEAST_CHANCE, WIDEST_SHIFT = 1e-3, 15.0  # of a label by the fits, and of its log-odds
REFUTED = 0.05  # the chance of checks that find so few of a pattern's labels wrong


@dataclass(frozen=True, eq=False)
class Witnesses:
    """Arrays end in all the rows, of which the training rows come first.

    Attributes
    ----------
    labels : as positions in `classes`. A training row has the one that it was given.
    chances : P(label) by the fits, classes x rows. It is 0 for a row that is neither trained on nor tested.
    doubt : the prior's P(true class), for the training rows.
    verified : their verified classes, or -1.
    rate : the share of the training labels that the fits take to be wrong at random.
    """

    classes: Array
    labels: Array
    chances: Array
    doubt: Array
    verified: Array
    rate: float

    @property
    def is_train(self) -> Array:
        return np.arange(len(self.labels)) < len(self.verified)

    @property
    def shown(self) -> Array:
        return np.asarray((np.arange(len(self.classes))[:, None] == self.labels) & self.chances.any(axis=0))


class Found(NamedTuple):
    """A pattern's `rows`, the share of them that should have another label, and a sentence."""

    rows: Array
    wrong: float
    evidence: str


class Search(ABC):
    """`terms` is terms x labels x rows. A test needs only their sums over the rows that have a trait."""

    terms: Array
    trusts_pairs = True  # whether two traits may make a pattern where neither does alone

    def __init__(self, witnesses: Witnesses) -> None:
        self.witnesses = witnesses

    @abstractmethod
    def statistics(self, sums: Array) -> Array:
        """Labels x traits, roughly chi-squared where there is no pattern. NaN where too few rows allow no test."""

    def statistic(self, rows: Array, label: int) -> float:
        """The same for one set of rows, and true far out in the tail."""
        return float(self.statistics(self.terms[:, [label]][..., rows].sum(axis=-1)).item())

    @abstractmethod
    def found(self, rows: Array, label: int, phrase: str) -> Found:
        """`rows` are all those with the traits."""

    def may_use(self, traits: Traits) -> Array:
        return np.ones(len(traits.about), dtype=bool)


class AgainstTestRows(Search):
    """Among rows with a trait, the training rows have a label far more often than the test rows."""

    def __init__(self, witnesses: Witnesses) -> None:
        super().__init__(witnesses)
        chances = witnesses.chances
        terms = np.array(np.broadcast_arrays(chances.any(axis=0), witnesses.shown, chances, chances * (1 - chances)))
        self.terms = np.concatenate([terms * witnesses.is_train, terms * ~witnesses.is_train])
        # Labels that are wrong at random also go against the fits more often than the test labels do.
        is_known, n_others = chances.any(axis=0), len(chances) - 1
        is_odd = witnesses.labels != chances.argmax(axis=0)
        of_train, of_test = (is_odd[is_known & side].mean() for side in (witnesses.is_train, ~witnesses.is_train))
        seen = (of_train - of_test) / max(1 - of_test * (1 + 1 / n_others), LEAST_CHANCE)
        self._strays = max(witnesses.rate, seen) / n_others  # the share of a class that has some one other label

    def may_use(self, traits: Traits) -> Array:
        return traits.is_feature

    def statistics(self, sums: Array) -> Array:
        """A score test: whether the two sides stray from the fits by the same shift in the label's log-odds."""
        n, shown, expected, variance = sums.reshape(2, 4, *sums.shape[1:]).swapaxes(0, 1)
        shifts = (shown - expected) / (variance + LEAST_CHANCE)
        score = (shifts[0] - shifts[1]).clip(0) ** 2 / (1 / (variance + LEAST_CHANCE)).sum(axis=0)
        odds = (shown + 0.5) / (n - shown + 0.5)
        shares = shown / np.maximum(n, 1)
        is_large = (odds[0] >= LEAST_RATIO * odds[1]) & (shares[0] - shares[1] > LEAST_EXCESS * self._strays)
        return np.where((shown[0] >= FEWEST_ROWS) & (n[1] >= FEWEST_ROWS), is_large * score, np.nan)

    def statistic(self, rows: Array, label: int) -> float:
        """The same by a ratio of likelihoods."""
        witnesses = self.witnesses
        rows = rows[witnesses.chances[:, rows].any(axis=0)]
        log_odds = logit(witnesses.chances[label, rows].clip(LEAST_CHANCE, 1 - LEAST_CHANCE))
        signs, is_train = np.where(witnesses.labels[rows] == label, 1, -1), witnesses.is_train[rows]
        train, test, both = (_best_shift(log_odds[side], signs[side]) for side in (is_train, ~is_train, slice(None)))
        return float(2 * (both.fun - train.fun - test.fun) * (train.x - test.x >= np.log(LEAST_RATIO)))

    def found(self, rows: Array, label: int, phrase: str) -> Found:
        n_train, of_train, _, _, n_test, of_test, _, _ = map(round, self.terms[:, label, rows].sum(axis=1))
        evidence = (
            f"{counted(of_train, 'row')} with {phrase} are labelled {self.witnesses.classes[label]}: "
            f"{of_train / n_train:.0%} of such training rows, against {of_test:,} of {n_test:,} such test rows."
        )
        return Found(rows[self.terms[1, label, rows] > 0], 1 - of_test / n_test * n_train / of_train, evidence)


class AgainstFits(Search):
    """Among training rows with a trait, far more labels than expected go against the fits. The last label is any."""

    trusts_pairs = False  # some small corner always eludes the fits

    def __init__(self, witnesses: Witnesses) -> None:
        super().__init__(witnesses)
        chances, shown = witnesses.chances * witnesses.is_train, witnesses.shown * witnesses.is_train
        is_odd = np.arange(len(chances))[:, None] != chances.argmax(axis=0)
        # A table that is sorted by class has stretches of one label, which the fits cannot expect.
        usual = (shown * is_odd).sum(axis=1, keepdims=True) / np.maximum(shown.sum(axis=1, keepdims=True), 1)
        terms = np.array([shown * is_odd, chances * is_odd, shown * usual])
        self.terms = np.concatenate([terms, terms.sum(axis=1, keepdims=True)], axis=1)

    def statistics(self, sums: Array) -> Array:
        count, expected = sums[0], sums[1:].max(axis=0)
        deviance = 2 * (xlogy(count, count / np.maximum(expected, TINY)) - count + expected)
        is_large = count >= LEAST_EXCESS * expected
        return np.where(count >= FEWEST_ROWS, is_large * deviance, np.nan)

    def found(self, rows: Array, label: int, phrase: str) -> Found:
        (count, *expected), classes = self.terms[:, label, rows].sum(axis=1), self.witnesses.classes
        labelled = "have a label that goes" if label == len(classes) else f"are labelled {classes[label]}, which goes"
        evidence = (
            f"{counted(round(count), 'row')} with {phrase} {labelled} against the other rows. "
            f"Chance would give about {amount(max(expected))}."
        )
        return Found(rows[self.terms[0, label, rows] > 0], 1 - max(expected) / count, evidence)


def _best_shift(log_odds: Array, signs: Array) -> Any:
    return minimize_scalar(
        lambda shift: -log_expit(signs * (log_odds + shift)).sum(), bounds=(-WIDEST_SHIFT, WIDEST_SHIFT)
    )


def label_patterns(
    traits: Traits, witnesses: Witnesses, refit: Callable[[Array, Array], Refit], is_spent: Array
) -> Iterator[Fault]:
    """`refit` takes rows and their new classes. The rows of a fault are then marked as spent, and make no other."""
    searches = [AgainstFits(witnesses), *([] if witnesses.is_train.all() else [AgainstTestRows(witnesses)])]
    for _ in range(MOST_TRIED):
        best = [(one, search) for search in searches if (one := _surest(search, traits, np.flatnonzero(~is_spent)))]
        if not best:
            return
        (_, rows, label, phrase), search = max(best, key=lambda pair: pair[0].statistic)
        found = search.found(rows, label, phrase)
        is_spent[rows[~witnesses.is_train[rows]]] = is_spent[found.rows] = True
        if fault := _confirmed(found, witnesses, refit):
            yield fault


class Pattern(NamedTuple):
    statistic: float
    rows: Array
    label: int
    phrase: str


def _surest(search: Search, traits: Traits, rows: Array) -> Pattern | None:
    """The best pattern among these rows, if it passes Bonferroni's bound. A second trait must pay for its search."""
    usable = search.may_use(traits)

    def screened(among: Array) -> Array:
        terms = search.terms[..., among]
        sums = (terms.reshape(-1, len(among)) @ traits.has[among]).reshape(*terms.shape[:2], -1)
        return np.where(usable, search.statistics(sums), np.nan)

    def best(statistics: Array, among: Array, start: str, price: float) -> list[Pattern]:
        patterns = []
        for cell in np.argsort(-statistics, axis=None, kind="stable")[:SHORTLIST]:
            label, trait = divmod(int(cell), len(traits.about))
            if statistics[label, trait] > 0:
                own = np.intersect1d(among, traits.rows_with(trait))
                patterns.append(
                    Pattern(search.statistic(own, label) - price, own, label, start + traits.about[trait].phrase)
                )
        return sorted(patterns, key=lambda pattern: -pattern.statistic)

    statistics = screened(rows)
    n_tests, patterns = np.isfinite(statistics).sum(), best(statistics, rows, "", 0)
    for first in [one for one in patterns[:REFINED] if search.trusts_pairs or one.statistic > _bar(n_tests)]:
        of_label = screened(first.rows) * (np.arange(len(statistics)) == first.label)[:, None]
        patterns += best(of_label, first.rows, f"{first.phrase} and ", _bar(n_tests / len(statistics)) - _bar(1))
    surest = max(patterns, key=lambda pattern: pattern.statistic, default=None)
    return surest if surest and surest.statistic > _bar(n_tests) else None


def _bar(n_tests: Any) -> float:
    return float(chi2.isf(FALSE_ALARM / max(n_tests, 1), 1))  # each of the two searches is one-sided


def _confirmed(found: Found, witnesses: Witnesses, refit: Callable[[Array, Array], Refit]) -> Fault | None:
    """The labels in excess take their likeliest other class. Checks must not speak against that, nor may a refit."""
    rows, labels, verified = found.rows, witnesses.labels[found.rows], witnesses.verified[found.rows]
    n_checked, n_wrong = (verified >= 0).sum(), ((verified >= 0) & (verified != labels)).sum()
    if binom.cdf(n_wrong, n_checked, min(found.wrong, 1 - 1 / len(rows))) < REFUTED:
        return None
    is_other = np.arange(len(witnesses.classes))[:, None] != labels
    doubt, chances = witnesses.doubt[:, rows] * is_other, witnesses.chances[:, rows] * is_other
    order = np.lexsort((-chances.sum(axis=0), -doubt.sum(axis=0)))
    order = order[(verified[order] < 0) & doubt[:, order].any(axis=0)]
    changed = order[: max(round(found.wrong * len(rows)) - n_wrong, 0)]
    if not len(changed):
        return None
    outcome = refit(rows[changed], (doubt + TINY * chances).argmax(axis=0)[changed])
    return Fault(LABELS, rows[order], found.evidence, outcome) if outcome.gain > 0 else None
