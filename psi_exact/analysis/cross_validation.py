"""One table as several folds: each fold's rows are tested by a model that was trained on the others."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import KFold, StratifiedGroupKFold, StratifiedKFold, check_cv

from psi_exact.analysis.fold import Fold, chosen_rows
from psi_exact.analysis.groups import Grouping
from psi_exact.analysis.refolding import Refolding
from psi_exact.analysis.settings import Settings
from psi_exact.analysis.weighting import is_by_row
from psi_exact.base.answers import Findings, OfTest
from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, Option, require_whole, some
from psi_exact.base.notes import note
from psi_exact.learners import inputs
from psi_exact.learners.copies import originals
from psi_exact.learners.estimators import seeds
from psi_exact.learners.estimators.adapting import as_classifier
from psi_exact.learners.estimators.boosters import may_lack_parameters
from psi_exact.learners.training import Training
from psi_exact.networks.priors import by_class

Split = tuple[Array, Array]  # the positions of the training rows, and of the test rows


class CrossValidation:
    """A table and its splits. They follow the labels as `given`, so they stay the same from one round to the next."""

    def __init__(self, model: Any, X: Any, given: pd.Series, cv: Any, fold_by: Any, settings: Settings) -> None:
        if settings.trust_test is True:
            raise InputError(Option("trust_test"), " needs test rows of their own: here they are the labels in doubt.")
        labels, index = inputs.read_labels(X, given, "train"), given.index
        inputs.require_own_names(index, "table's")
        self.X, self.given = X, given
        self._classes, self._observed = inputs.classes_of(labels)
        self._is_chosen = chosen_rows(settings.rows, index)
        self._weights = inputs.read_sample_weight(settings.sample_weight, X)
        self._fit_params = inputs.private_copy(inputs.read_fit_params(settings.fit_params, X))
        model = as_classifier(model, X, labels)
        if may_lack_parameters(model):  # only the fit that it came from can show that they are complete
            Training(model, X, given, self._weights, settings.random_state, self._fit_params)
        self._model = seeds.seeded_clone(model, settings.random_state, self._fit_params)
        prior, trusted = self._read_prior(settings.prior), inputs.private_copy(settings.trusted)
        self._settings = replace(settings, prior=prior, trusted=trusted, rows=None, trust_test=False)
        self.grouping = Grouping.read(settings.groups, X, index)
        kept_together = Grouping.read(fold_by, X, index, Option("fold_by"))
        self._splits = _splits(X, labels, cv, kept_together.of_row if kept_together else None, settings.random_state)
        self._fitted: dict[int, Refolding] = {}

    def _read_prior(self, prior: Any) -> Any:
        if isinstance(prior, str):
            return prior
        by_value = inputs.read_labelled_prior(prior, self.given.index, self._observed, self._classes)
        if isinstance(prior, Mapping) or np.ndim(prior) < 2:
            return inputs.private_copy(prior)
        return pd.DataFrame(by_class(by_value, self._observed).T, self.given.index, self._classes)

    def fit_whole(self) -> Training:
        seed = self._settings.random_state
        return Training(self._model, self.X, self.given, self._weights, seed, self._fit_params)

    def folds(self, findings: Findings, rows: Any, *, keeps_all: bool = False) -> list[Fold]:
        """The folds that test a chosen row, or all. An answer holds wherever its row trains or is tested."""
        index, folds = self.given.index, []
        is_chosen = self._is_chosen & chosen_rows(rows, index)
        for number, (train, test) in enumerate(self._splits):
            if is_chosen[test].any() or (keeps_all and len(test)):
                trained, tested = index[train], index[test]
                own = {row: answer for row, answer in findings.items() if row in trained}
                own |= {OfTest(row): answer for row, answer in findings.items() if row in tested}
                folds += self._refolding(number).folds(own, tested[is_chosen[test]])
        if not folds:
            raise InputError("No fold tests any of the chosen rows.")
        return folds

    def _refolding(self, number: int) -> Refolding:
        if number in self._fitted:
            return self._fitted[number]
        (train, test), n_rows, test_weight = self._splits[number], len(self.given), self._settings.test_weight
        settings = replace(
            self._settings,
            test_weight=test_weight[test] if is_by_row(test_weight) else test_weight,
            prior=_prior_of_fold(self._settings.prior, train, self._classes[np.unique(self._observed[train])].tolist()),
            sample_weight=None if self._weights is None else self._weights[train],
            fit_params={name: inputs.take_entries(one, n_rows, train) for name, one in self._fit_params.items()},
            groups=self.grouping.of_rows(train) if self.grouping else None,
        )
        X, y, X_test, y_test = (inputs.take_rows(part, rows) for rows in (train, test) for part in (self.X, self.given))
        return self._fitted.setdefault(number, Refolding(self._model, X, y, X_test, y_test, settings))


def _prior_of_fold(prior: Any, rows: Array, classes: list[Any]) -> Any:
    """A class that the fold's training rows lack is no possible label in it."""
    if isinstance(prior, Mapping):
        return {name: prior[name] for name in classes if name in prior}
    if isinstance(prior, pd.DataFrame):
        kept = prior.iloc[rows].loc[:, prior.columns.isin(classes)]
        return kept.div(kept.sum(axis=1), axis=0)
    return inputs.take_rows(prior, rows) if np.ndim(prior) else prior


def _splits(X: Any, labels: Array, cv: Any, groups: Array | None, seed: int) -> list[Split]:
    original = originals(X)
    if isinstance(cv, Number) or cv is None:
        require_whole("cv", cv, 2)
        return _with_copies_together(labels, cv, groups, original, seed)
    positions = np.arange(len(labels))
    try:
        found = check_cv(seeds.seeded_splitter(cv, seed)).split(X, labels, groups)
        splits = [(positions[train], positions[test]) for train, test in found]
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(Option("cv"), f" could not split the rows: {error}") from error
    tested = np.concatenate([positions[:0], *(test for _, test in splits)])
    if len(np.unique(tested)) < len(tested):
        raise InputError(Option("cv"), " tests a row more than once. Give folds that do not overlap, as KFold does.")
    owners, owner = (positions, "row") if groups is None else (groups, "group")
    if any(np.isin(owners[test], owners[train]).any() for train, test in splits):
        raise InputError(Option("cv"), f" puts a {owner} among both the training rows and the test rows of one fold.")
    if n_crossing := sum(int(np.isin(original[test], original[train]).sum()) for train, test in splits):
        note(
            Option("cv"), f" tests {n_crossing:,} rows on a model that was trained on their copies, which hides errors."
        )
    return splits


def _with_copies_together(labels: Array, n_folds: Any, groups: Array | None, original: Array, seed: int) -> list[Split]:
    """A model that has seen a row's copy gets it right for nothing. So each copy goes where its `original` does."""
    firsts = np.unique(original)
    if len(firsts) == len(labels):
        return _stratified(labels, n_folds, groups, seed)
    note(f"{len(labels) - len(firsts):,} rows are copies of earlier rows. Each stays in one fold with its original.")
    if groups is not None:
        links = sparse.coo_array((np.ones(len(groups)), (groups, groups[original])), (groups.max() + 1,) * 2)
        groups = connected_components(links)[1][groups[firsts]]
    splits = _stratified(labels[firsts], n_folds, groups, seed)
    tested = [np.isin(original, firsts[test]) for _, test in splits]
    return [(np.flatnonzero(~is_tested), np.flatnonzero(is_tested)) for is_tested in tested]


def _stratified(labels: Array, n_folds: Any, groups: Array | None, seed: int) -> list[Split]:
    """A table with fewer rows or groups than `n_folds` needs gets as many folds as it allows."""
    classes, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    if counts.max() == 1:
        raise InputError("No row can be tested, since each is the only one of its class.")
    if groups is not None and groups.max() == 0:
        raise InputError(Option("fold_by"), " puts all rows in one group, so no fold is left to train on.")
    rows = np.arange(len(labels))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        if groups is None:
            kind = StratifiedKFold if n_folds <= counts.max() else KFold  # as for leaving out one row at a time
            splits = kind(min(n_folds, len(rows)), shuffle=True, random_state=seed).split(rows, codes)
        else:
            n_folds = min(n_folds, counts.max(), groups.max() + 1)
            splits = StratifiedGroupKFold(n_folds, shuffle=True, random_state=seed).split(rows, codes, groups)
        tests = [test for _, test in splits]
    # The only row of a class always trains. In a group it cannot, and is skipped when its fold is tested.
    if groups is None and (counts == 1).any():
        note(f"The classes {some(classes[counts == 1].tolist())} have one row each, which is not tested.")
        tests = [test[counts[codes[test]] > 1] for test in tests]
    return [(np.setdiff1d(rows, test), test) for test in tests]
