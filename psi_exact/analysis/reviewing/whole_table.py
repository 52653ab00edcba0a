"""The folds of a result, seen as one table of training rows and one of test rows. Two tables make just one fold."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from psi_exact.analysis.fold import Fold
from psi_exact.analysis.weighting import is_by_row, weights_of
from psi_exact.base.arrays import Array


class WholeTable:
    """`labels` has every training row's label, with the verified ones corrected. `observed` has them as positions."""

    def __init__(self, folds: Sequence[Fold], labels: pd.Series) -> None:
        self.folds, self.index = folds, labels.index
        self.classes = np.unique(np.concatenate([labels.to_numpy(), *(fold.given.classes for fold in folds)]))
        self.observed = np.searchsorted(self.classes, labels.to_numpy())
        self._rows = list(map(self.rows_of, folds))
        self._classes = [np.searchsorted(self.classes, fold.given.classes) for fold in folds]

    def rows_of(self, fold: Fold) -> Array:
        """The positions of its training rows. Only where it has them all may the index repeat a name."""
        is_whole = len(fold.verified) == len(self.index)
        return np.arange(len(self.index)) if is_whole else np.asarray(self.index.get_indexer(fold.given.index))

    def total(self, of_fold: Callable[[Fold, Array], Array]) -> Array:
        """Added up over the folds. `of_fold` takes a fold and its test rows' weights, and ends in classes x rows."""
        total = None
        for fold, weights, rows, classes in zip(self.folds, self.test_weights, self._rows, self._classes, strict=True):
            own = of_fold(fold, weights[: len(fold.test.expected)])
            total = np.zeros((*own.shape[:-2], len(self.classes), len(self.index))) if total is None else total
            total[..., classes[:, None], rows] += own
        return np.asarray(total)

    @cached_property
    def by_class(self) -> Array:
        """P(true class), as the mean of the folds that train on a row. A row that none trains on is taken as it is."""
        total = self.total(lambda fold, _: fold.prior.by_class)
        total[self.observed, np.arange(len(self.index))] += ~total.any(axis=0)
        return np.asarray(total / total.sum(axis=0))

    @cached_property
    def is_trained_on(self) -> Array:
        return np.isin(np.arange(len(self.index)), np.concatenate(self._rows))

    @cached_property
    def is_open(self) -> Array:
        """Whether some fold trains on a row, and nobody has verified it."""
        is_open = np.zeros(len(self.index), dtype=bool)
        for fold, rows in zip(self.folds, self._rows, strict=True):
            is_open[rows] = ~fold.is_verified
        return is_open

    @cached_property
    def test_weights(self) -> list[Array]:
        """For each fold, in the order of its `test_labels`."""
        labels, given = [fold.test_labels for fold in self.folds], self.folds[0].settings.test_weight
        if is_by_row(given):
            given = np.concatenate([fold.test.in_order(fold.settings.test_weight) for fold in self.folds])
        return np.split(weights_of(given, np.concatenate(labels)), np.cumsum(list(map(len, labels)))[:-1])

    def is_right(self, fold: Fold, labels: Array) -> Array:
        """For each of a fold's test rows, whether the model gets it right when it is refitted with these `labels`."""
        wanted = pd.Index(fold.given.classes).get_indexer(self.classes[labels[self.rows_of(fold)]])
        observed = fold.training.observed
        changed = np.flatnonzero((wanted >= 0) & (wanted != observed))
        return fold.trials.is_right((changed, (wanted + (wanted < observed))[changed])).copy()

    def gains(self, labels: Array) -> Array:
        """What each test row adds to the weighted accuracy in such a refit."""
        gains = [np.zeros(0)]
        for fold, weights in zip(self.folds, self.test_weights, strict=True):
            if n_tested := len(fold.test.expected):
                gains.append((self.is_right(fold, labels) * 1.0 - fold.trials.is_right()) * weights[:n_tested])
        return np.concatenate(gains) / max(sum(map(len, self.test_weights)), 1)
