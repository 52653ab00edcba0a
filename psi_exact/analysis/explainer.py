"""The computation behind a result: the caller's data in folds, and the labels that have been verified so far."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd

from psi_exact.analysis.cross_validation import CrossValidation
from psi_exact.analysis.error_scores import Evidence, certainties
from psi_exact.analysis.fold import Fold, read_verified
from psi_exact.analysis.groups import Grouping
from psi_exact.analysis.labelled import Labelled
from psi_exact.analysis.reviewing.outcome import Gain, Holdout, Outcome, fit_before, outcome
from psi_exact.analysis.reviewing.whole_table import WholeTable
from psi_exact.analysis.scoring import FoldScores, scored_batch
from psi_exact.analysis.settings import Settings
from psi_exact.analysis.weighting import is_by_row, read_test_weight
from psi_exact.base.errors import InputError, some
from psi_exact.learners import inputs
from psi_exact.learners.fingerprints import Verified, require_unmoved
from psi_exact.learners.training import Training

Findings = dict[Hashable, Any]  # the true label by training row, in the order of the checks


class Refold(Protocol):
    def __call__(self, findings: Findings, rows: Any, *, keeps_all: bool = False) -> list[Fold]: ...


@dataclass(frozen=True, eq=False)
class Explainer:
    """A review goes in rounds, and each round has an explainer of its own. They share what no check changes.

    Attributes
    ----------
    folds : those that test a chosen row.
    refold : gives the folds for other findings, and for some of the chosen test rows or for None, which is all.
    whole : the model on all training rows as they were given. With one table it is only fitted for a `holdout`.
    """

    data: Labelled
    settings: Settings
    findings: Findings
    folds: list[Fold]
    refold: Refold
    grouping: Grouping | None
    whole: Training | None
    holdout: Holdout | None
    is_one_table: bool

    @classmethod
    def with_test_rows(cls, model: Any, X: Any, y: Any, X_test: Any, y_test: Any, settings: Settings) -> Self:
        data = Labelled.read(model, X, y)
        settings = data.settings(replace(settings, prior=inputs.private_copy(settings.prior)))
        X_test, y_test, test_weight = data.test_rows(*inputs.as_test_rows(X_test, y_test, X), settings.test_weight)
        settings = replace(settings, test_weight=test_weight)
        fold = Fold.fitted(data.model, data.X, data.y, X_test, y_test, settings)
        holdout, findings = Holdout.read(settings, fold.given, [data.X, X_test]), _read(settings.verified, data.y)
        data, refold = replace(data, X=fold.given.X), partial(_only_fold, replace(fold))
        return cls(data, settings, findings, [fold], refold, fold.grouping, fold.given, holdout, is_one_table=False)

    @classmethod
    def cross_validated(cls, model: Any, X: Any, y: Any, cv: Any, fold_by: Any, settings: Settings) -> Self:
        data = Labelled.read(model, inputs.private_copy(X), y)
        test_weight = data.entries(settings.test_weight) if is_by_row(settings.test_weight) else settings.test_weight
        settings = replace(data.settings(settings), test_weight=read_test_weight(test_weight, data.X, data.y))
        table = CrossValidation(data.model, data.X, data.y, data.splits(cv), data.entries(fold_by), settings)
        whole = None if settings.holdout is None else table.fit_whole()
        holdout, findings = Holdout.read(settings, whole, [data.X]) if whole else None, _read(settings.verified, data.y)
        folds = table.folds(findings, None)
        return cls(data, settings, findings, folds, table.folds, table.grouping, whole, holdout, is_one_table=True)

    @property
    def labels(self) -> pd.Series:
        """The labels of the labelled rows, with the verified ones corrected."""
        labels = self.data.y.copy()
        if self.findings:
            labels.iloc[self._verified_rows] = list(self.findings.values())
        return labels

    @property
    def verified(self) -> pd.DataFrame:
        table = self.data.y.iloc[self._verified_rows].to_frame("label")
        return table.assign(verified_label=self.labels.iloc[self._verified_rows].to_numpy())

    @property
    def _verified_rows(self) -> Any:
        return self.data.y.index.get_indexer(list(self.findings)) if self.findings else []

    def updated(self, verified: Any, rows: Any = None) -> Self:
        """With `verified` added to the findings, where None withdraws one. `rows` keeps some of the errors."""
        if not isinstance(verified, Mapping | pd.Series):
            raise InputError("verified must be a dict or a Series, from training rows to their true labels.")
        require_unmoved(verified, self.data.X, self.data.y.index)
        if isinstance(verified, Verified):
            verified = dict.fromkeys(verified.withdrawn) | verified
        if unknown := [row for row, label in verified.items() if label is None and row not in self.data.y.index]:
            raise InputError(f"verified names {some(unknown)}, which the training rows' index does not have.")
        if isinstance(verified, pd.Series):
            added = verified[[label is not None for label in verified]]
        else:
            added = {row: label for row, label in verified.items() if label is not None}
        kept = {row: label for row, label in self.findings.items() if row not in verified}
        findings = kept | _read(added, self.data.y)
        return replace(self, findings=findings, folds=self.refold(findings, rows))

    def under_evidence(self, findings: Findings, test_rows: list[Hashable]) -> list[FoldScores] | None:
        """Scores for some errors, given all these findings and with no refit. None where their networks cannot tell."""
        further = {row: label for row, label in findings.items() if row not in self.findings}
        is_own_label_checked = self.is_one_table and any(row in further for row in test_rows)
        has_networks = self.settings.suspects is None and self.settings.engine != "sampling"
        if is_own_label_checked or not has_networks or not self.findings.items() <= findings.items():
            return None
        scored = []
        for fold in self.folds:
            if errors := np.flatnonzero(fold.error_index.isin(test_rows)).tolist():
                if (evidence := _as_evidence(further, fold)) is None:
                    return None
                scored.append(FoldScores(fold, *scored_batch(fold, errors, evidence=evidence)))
        return scored if sum(len(one.solved) for one in scored) == len(test_rows) else None

    @cached_property
    def table(self) -> WholeTable:
        """With every fold, so that what follows from it is the same whichever rows are explained."""
        is_short = self.is_one_table and sum(len(fold.test_labels) for fold in self.folds) < len(self.data.y)
        return WholeTable(self.refold(self.findings, None, keeps_all=True) if is_short else self.folds, self.labels)

    def outcome(self) -> Outcome:
        return outcome(WholeTable(self.folds, self.labels), self.verified, self.holdout_gain())

    def holdout_gain(self, labels: pd.Series | None = None) -> Gain | None:
        """From the labels as given to these, or else to the corrected ones."""
        if not (self.holdout and self.whole):
            return None
        before = self.whole if self.is_one_table else fit_before(self.folds[0])
        if not self.is_one_table and (labels is None or labels.equals(self.labels)):
            return self.holdout.gain(before, self.folds[0].tests.training)
        labels = self.labels if labels is None else labels
        return self.holdout.gain(before, self.whole.relabelled(np.searchsorted(self.whole.classes, labels)))


def _only_fold(first: Fold, findings: Findings, rows: Any, *, keeps_all: bool = False) -> list[Fold]:
    return [first.with_findings(findings or None, rows)]


def _read(verified: Any, given: pd.Series) -> Findings:
    """In the caller's order, with the rows and the classes as the table has them."""
    if verified is None or (isinstance(verified, Mapping | pd.Series) and not len(verified)):
        return {}
    classes = np.unique(given.to_numpy())
    codes = read_verified(verified, given.index, classes)
    rows = given.index.get_indexer(list(verified.keys()))
    return dict(zip(given.index[rows].tolist(), classes[codes[rows]].tolist(), strict=True))


def _as_evidence(findings: Findings, fold: Fold) -> Evidence | None:
    """None if the prior ruled a finding out: no network has that world."""
    training, prior = fold.training, fold.encoder.prior
    own = {row: label for row, label in findings.items() if row in training.index}
    if not set(own.values()) <= set(training.classes.tolist()):
        return None
    classes = read_verified(own, training.index, training.classes)
    if not prior.covered[certainties(classes, prior) > 0].all():
        return None
    return Evidence(classes, replace(fold, verified=np.maximum(fold.verified, classes)))
