"""The likeliest explanation of each error, from the faults that rows share and from the error's own row."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from psi_exact.analysis.diagnosis.bad_rows import bad_rows
from psi_exact.analysis.diagnosis.faults import COPIES, LABELS, MODEL, TEST_LABEL, UNLIKE, Fault, Refit
from psi_exact.analysis.diagnosis.own_labels import expected_test_labels, own_label_doubt
from psi_exact.analysis.diagnosis.patterns import Witnesses, label_patterns
from psi_exact.analysis.diagnosis.rows import AllRows
from psi_exact.analysis.fold import Fold
from psi_exact.analysis.reviewing.whole_table import WholeTable
from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, some
from psi_exact.base.figures import chance, counted
from psi_exact.base.parallel import on_one_thread
from psi_exact.learners.queries import predictions

NO_ROWS = np.zeros(0, dtype=np.intp)


@dataclass(frozen=True, eq=False)
class Reason:
    """One error's `kind`, and a sentence of `evidence`.

    Attributes
    ----------
    doubt : the chance that its own label is wrong.
    source : what errors of this kind have in common if they share a cause: a `Fault`, a column, or None.
    rows : the training rows that the evidence names, by position.
    """

    kind: str
    evidence: str
    doubt: float
    source: Hashable = None
    rows: Array = field(default_factory=NO_ROWS.copy)

    @property
    def rests_on_scores(self) -> bool:
        """Whether another `p_fixed` could give another kind."""
        return self.source is None and self.kind != COPIES and self.doubt <= 0.5


class Diagnosis:
    """For one round. Rows go by their positions in `rows`, and classes by theirs in `table`."""

    def __init__(self, rows: AllRows, table: WholeTable) -> None:
        self.rows, self.table = rows, table
        self._folds = [fold for fold in table.folds if len(fold.test.expected)]
        self._doubts: dict[Fold, Array] = {}

    def tested(self, fold: Fold) -> Array:
        """The positions of its test rows."""
        if self.rows.is_one_table:
            return np.asarray(self.table.index.get_indexer(fold.test.index))
        return np.asarray(self.rows.n_train + np.flatnonzero(fold.test.is_known))

    @cached_property
    def _labels(self) -> Array:
        """Of all rows: a training row's as it was given, and a test row's as it is now."""
        labels = np.zeros(self.rows.n_rows, dtype=np.intp)
        labels[: self.rows.n_train] = np.searchsorted(self.table.classes, self.rows.labels[0].to_numpy())
        if not self.rows.is_one_table:
            labels[self.tested(self._folds[0])] = self._folds[0].test.expected
        return labels

    @cached_property
    def faults(self) -> list[Fault]:
        """Bad rows come first, since they can pass for a pattern of labels, and no label mends them."""
        if not self._folds:
            return []
        traits, table, is_spent = self.rows.traits, self.table, np.zeros(self.rows.n_rows, dtype=bool)
        test = NO_ROWS if self.rows.is_one_table else self.tested(self._folds[0])
        sides = np.flatnonzero(table.is_trained_on), test
        faults = list(bad_rows(traits, sides, self._labels, ~table.is_open, self._without))
        for fault in faults:
            is_spent[fault.rows] = True
        if all(fold.foresight for fold in table.folds):
            with on_one_thread():
                witnesses = self._witnesses()
            faults += label_patterns(traits, witnesses, self._relabelled, is_spent)
        return faults

    def _witnesses(self) -> Witnesses:
        table, chances = self.table, np.zeros((len(self.table.classes), self.rows.n_rows))
        total = table.total(_expected_labels)
        chances[:, : self.rows.n_train] = total / np.maximum(total.sum(axis=0), 1)
        if not self.rows.is_one_table:
            chances[:, self.tested(self._folds[0])] = expected_test_labels(self._folds[0])
        verified = np.where(table.is_open, -1, table.observed)
        rate = np.mean([fold.foresight.rates.mean() for fold in table.folds if fold.foresight])
        return Witnesses(table.classes, self._labels, chances, table.by_class, verified, float(rate))

    def _relabelled(self, rows: Array, classes: Array) -> Refit:
        """With one table, an error whose own label is among those changed is fixed if the prediction is the new one."""
        labels = self.table.observed.copy()
        labels[rows] = classes
        outcomes = [self.table.is_right(fold, labels) for fold in self._folds]
        if self.rows.is_one_table:
            for fold, is_right in zip(self._folds, outcomes, strict=True):
                tested, predicted = self.tested(fold), fold.given.classes[fold.tests.predicted]
                is_right[:] = np.where(np.isin(tested, rows), predicted == self.table.classes[labels[tested]], is_right)
        return self._compared(outcomes, NO_ROWS)

    def _without(self, rows: Array) -> Refit:
        outcomes = []
        for fold in self._folds:
            outcomes.append(fold.trials.is_right())
            with suppress(InputError):  # the model cannot do without them, so leaving them out fixes nothing
                smaller = fold.training.of_rows(np.flatnonzero(~np.isin(self.table.rows_of(fold), rows)))
                outcomes[-1] = predictions(smaller, fold.test.X) == fold.test.expected
        return self._compared(outcomes, rows)

    def _compared(self, outcomes: list[Array], untested: Array) -> Refit:
        tested, after = np.concatenate(list(map(self.tested, self._folds))), np.concatenate(outcomes)
        before, counts = np.concatenate([fold.trials.is_right() for fold in self._folds]), ~np.isin(tested, untested)
        return Refit(tested[after & ~before & counts], tested[before & ~after & counts])

    def reasons(self, fold: Fold, errors: list[int], p_fixed: Array) -> list[Reason]:
        """For these errors of a fold. Plain facts about a row come before chances."""
        if not errors:
            return []
        if fold not in self._doubts:
            with on_one_thread():
                self._doubts[fold] = own_label_doubt(fold)
        own = fold.error_rows[errors]
        positions, doubts = self.tested(fold)[own], self._doubts[fold][own]
        expected = np.searchsorted(self.table.classes, fold.given.classes[fold.test.expected[own]])
        news = self.rows.news(self.table.rows_of(fold), positions)
        faults = {row: fault for fault in self.faults[::-1] for row in fault.refit.fixed.tolist()}
        reasons = []
        for row, label, doubt, fixable in zip(positions.tolist(), expected, doubts.tolist(), p_fixed, strict=True):
            twins, of_twins = self._conflicting_twins(row, label)
            # Where the rows around side with the copies, it is the test label that is odd.
            if len(twins) and self.rows.is_copied[self.rows.kinds[row]] and doubt <= 0.5:
                reasons.append(Reason(COPIES, of_twins, doubt, rows=twins))
            elif row in news:
                reasons.append(Reason(UNLIKE, news[row][1], doubt, news[row][0]))
            elif fault := faults.get(row):
                kind = TEST_LABEL if row in fault.rows else fault.kind
                reasons.append(Reason(kind, fault.evidence, doubt, fault, fault.rows))
            else:
                reasons.append(_likeliest(doubt, fixable, of_twins))
        return reasons

    @cached_property
    def _by_kind(self) -> tuple[Array, Array]:
        """The rows that some fold trains on, or that are tested, in the order of their kinds; and those kinds."""
        is_there = self.table.is_trained_on.copy()
        for fold in self._folds if self.rows.is_one_table else ():
            is_there[self.tested(fold)] = True
        rows = np.flatnonzero(is_there)
        rows = rows[np.argsort(self.rows.kinds[rows], kind="stable")]
        return rows, self.rows.kinds[rows]

    def _conflicting_twins(self, row: int, expected: int) -> tuple[Array, str]:
        """The training rows with this row's features and another label, if they outnumber those that agree with it."""
        (rows, kinds), kind = self._by_kind, self.rows.kinds[row]
        twins = rows[slice(*np.searchsorted(kinds, [kind, kind + 1]))]
        twins = twins[twins != row]
        others = twins[self.table.observed[twins] != expected]
        if 2 * len(others) <= len(twins):
            return NO_ROWS, ""
        names, labels = self.table.index[others].tolist(), self.table.classes[np.unique(self.table.observed[others])]
        has, says = ("has", "says") if len(others) == 1 else ("have", "say")
        return others, (
            f"{counted(len(others), 'training row')} ({some(names)}) {has} the same features as this row, "
            f"and {says} {' or '.join(map(str, labels))}."
        )


def _expected_labels(fold: Fold, _: Array) -> Array:
    assert fold.foresight
    return fold.foresight.shown[:, : len(fold.verified)]


def _likeliest(doubt: float, p_fixed: float, of_twins: str) -> Reason:
    if doubt > (1 - doubt) * max(p_fixed, 1 - p_fixed):
        evidence = f"Its own label goes against the rows like it, and is wrong with a chance of {chance(doubt)}."
        return Reason(TEST_LABEL, f"{evidence} {of_twins}".strip(), doubt)
    return Reason(LABELS, "", doubt) if p_fixed > 0.5 else Reason(MODEL, of_twins, doubt)
