"""The computation behind a result: the caller's data in folds, and the labels that have been verified so far."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from psi_exact.analysis.answers import read_findings, verified_table
from psi_exact.analysis.cross_validation import CrossValidation
from psi_exact.analysis.diagnosis.diagnosing import Diagnosis
from psi_exact.analysis.diagnosis.rows import AllRows
from psi_exact.analysis.error_scores import Evidence, certainties
from psi_exact.analysis.fold import Fold, verified_classes
from psi_exact.analysis.labelled import Labelled
from psi_exact.analysis.refolding import Refolding
from psi_exact.analysis.reviewing.outcome import Gain, Holdout, Outcome, fit_before, outcome
from psi_exact.analysis.reviewing.whole_table import WholeTable
from psi_exact.analysis.scoring import FoldScores, scored_batch
from psi_exact.analysis.settings import Settings
from psi_exact.analysis.weighting import is_by_row, read_test_weight
from psi_exact.base.answers import DROP, Findings, OfTest, of_test_rows, of_training_rows, with_answers
from psi_exact.base.arrays import Array
from psi_exact.learners import inputs
from psi_exact.learners.fingerprints import require_unmoved
from psi_exact.learners.training import Training


@dataclass(frozen=True, eq=False)
class Explainer:
    """A review goes in rounds, and each round has an explainer of its own. They share what no check changes.

    Attributes
    ----------
    folds : those that test a chosen row.
    splitting : gives the folds for other findings.
    whole : the model on all training rows as they were given. With one table it is only fitted for a `holdout`.
    """

    data: Labelled
    rows: AllRows
    settings: Settings
    splitting: Refolding | CrossValidation
    whole: Training | None
    holdout: Holdout | None
    findings: Findings = field(default_factory=dict)
    folds: list[Fold] = field(default_factory=list)

    @classmethod
    def with_test_rows(cls, model: Any, X: Any, y: Any, X_test: Any, y_test: Any, settings: Settings) -> Self:
        data = Labelled.read(model, X, y)
        settings = data.settings(replace(settings, prior=inputs.private_copy(settings.prior)))
        X_test, y_test = inputs.as_test_rows(X_test, y_test, X)
        contents = data.contents(settings.contents, X_test, y_test)
        X_test, y_test, test_weight = data.test_rows(X_test, y_test, settings.test_weight)
        settings = replace(settings, test_weight=test_weight, contents=None)
        split = Refolding(data.model, data.X, data.y, X_test, y_test, settings)
        data, holdout = replace(data, X=split.whole.X), Holdout.read(settings, split.whole, [data.X, X_test])
        rows = AllRows([data.X, split.X_test], [data.y, split.test_labels], contents, split.grouping)
        return cls(data, rows, settings, split, split.whole, holdout).updated(settings.verified)

    @classmethod
    def cross_validated(cls, model: Any, X: Any, y: Any, cv: Any, fold_by: Any, settings: Settings) -> Self:
        data = Labelled.read(model, inputs.private_copy(X), y)
        contents = data.contents(settings.contents)
        test_weight = data.entries(settings.test_weight) if is_by_row(settings.test_weight) else settings.test_weight
        test_weight = read_test_weight(test_weight, data.X, data.y)
        settings = replace(data.settings(settings), test_weight=test_weight, contents=None)
        table = CrossValidation(data.model, data.X, data.y, data.splits(cv), data.entries(fold_by), settings)
        whole = None if settings.holdout is None else table.fit_whole()
        holdout = Holdout.read(settings, whole, [data.X]) if whole else None
        rows = AllRows([data.X], [data.y], contents, table.grouping)
        return cls(data, rows, settings, table, whole, holdout).updated(settings.verified)

    @property
    def is_one_table(self) -> bool:
        return self.rows.is_one_table

    @property
    def labels(self) -> pd.Series:
        """The labels of the labelled rows, with the verified ones corrected. A dropped row keeps its own."""
        classes = {row: answer for row, answer in of_training_rows(self.findings).items() if answer is not DROP}
        return with_answers(self.data.y, classes)

    @property
    def is_kept(self) -> Array:
        return ~np.asarray(self.data.y.index.isin([row for row, answer in self.findings.items() if answer is DROP]))

    @property
    def verified(self) -> pd.DataFrame:
        return verified_table(self.data.y, of_training_rows(self.findings))

    @property
    def verified_test(self) -> pd.DataFrame:
        return verified_table(self.rows.labels[-1], of_test_rows(self.findings))

    def updated(self, verified: Any, test: Any = None, rows: Any = None) -> Self:
        """With these answers added to the findings, where None withdraws one. `rows` keeps some of the errors."""
        require_unmoved(verified, self.data.X, self.data.y.index)
        test_labels = None if self.is_one_table else self.rows.labels[1]
        if test_labels is not None:
            require_unmoved(verified, self.rows.tables[1], test_labels.index, of_test=True)
        findings = read_findings(self.findings, verified, test, self.data.y, test_labels)
        return replace(self, findings=findings, folds=self.splitting.folds(findings, rows))

    def under_evidence(self, findings: Findings, test_rows: list[Hashable]) -> list[FoldScores] | None:
        """Scores for some errors, given all these findings and with no refit. None where their networks cannot tell."""
        further = {row: label for row, label in findings.items() if row not in self.findings}
        is_own_label_checked = self.is_one_table and any(row in further for row in test_rows)
        has_networks = self.settings.suspects is None and self.settings.engine != "sampling"
        if any(isinstance(row, OfTest) or answer is DROP for row, answer in further.items()):
            return None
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
        n_tested = sum(len(fold.test_labels) for fold in self.folds)
        is_short = self.is_one_table and n_tested < self.is_kept.sum()
        folds = self.splitting.folds(self.findings, None, keeps_all=True) if is_short else self.folds
        return WholeTable(folds, self.labels)

    @cached_property
    def diagnosis(self) -> Diagnosis:
        return Diagnosis(self.rows, WholeTable(self.folds, self.labels))

    def outcome(self) -> Outcome:
        return outcome(WholeTable(self.folds, self.labels), self.verified, self.verified_test, self.holdout_gain())

    def holdout_gain(self, labels: pd.Series | None = None) -> Gain | None:
        """From the labels as given to these, or else to the corrected ones. The dropped rows are left out."""
        if not (self.holdout and self.whole):
            return None
        before = self.whole if self.is_one_table else fit_before(self.folds[0])
        if not self.is_one_table and (labels is None or labels.equals(self.labels)):
            return self.holdout.gain(before, self.folds[0].tests.training)
        labels, kept = self.labels if labels is None else labels, np.flatnonzero(self.is_kept)
        after = self.whole.of_rows(kept).relabelled(np.searchsorted(self.whole.classes, labels.iloc[kept]))
        return self.holdout.gain(before, after)


def _as_evidence(findings: Findings, fold: Fold) -> Evidence | None:
    """None if the prior ruled a finding out: no network has that world."""
    training, prior = fold.training, fold.encoder.prior
    own = {row: label for row, label in findings.items() if row in training.index}
    if not set(own.values()) <= set(training.classes.tolist()):
        return None
    classes = verified_classes(own, training)
    if not prior.covered[certainties(classes, prior) > 0].all():
        return None
    return Evidence(classes, replace(fold, verified=np.maximum(fold.verified, classes)))
