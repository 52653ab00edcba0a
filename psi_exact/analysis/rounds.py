"""A review goes in rounds. Each is the same call again, with the findings so far."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from psi_exact.analysis.cross_validation import Folds
from psi_exact.analysis.labelled import Labelled
from psi_exact.analysis.outcome import Holdout, Outcome, fit_before, outcome
from psi_exact.analysis.settings import Settings
from psi_exact.analysis.study import Study, prepare, read_verified
from psi_exact.base.errors import InputError, some
from psi_exact.learners import inputs
from psi_exact.learners.fingerprints import Verified, require_unmoved
from psi_exact.learners.training import Training


@dataclass(frozen=True, eq=False)
class Round(ABC):
    """`given` has the training labels before any correction, and `findings` the true ones that are known, by row."""

    data: Labelled
    given: pd.Series
    findings: dict[Hashable, Any]
    studies: Sequence[Study]
    holdout: Holdout | None
    settings: Settings

    @property
    def verified(self) -> pd.DataFrame:
        rows = self._positions
        table = self.given.iloc[rows].to_frame("label")
        return table.assign(verified_label=self.labels.iloc[rows].to_numpy())

    @property
    def labels(self) -> pd.Series:
        labels = self.given.copy()
        if self.findings:
            labels.iloc[self._positions] = list(self.findings.values())
        return labels

    @property
    def _positions(self) -> Any:
        return self.given.index.get_indexer(list(self.findings)) if self.findings else []

    def following(self, verified: Any, rows: Any) -> Self:
        """With `verified` added to the findings, where None withdraws one. `rows` keeps some of the errors."""
        if not isinstance(verified, Mapping | pd.Series):
            raise InputError("verified must be a dict or a Series, from training rows to their true labels.")
        require_unmoved(verified, self.data.X, self.given.index)
        if isinstance(verified, Verified):
            verified = dict.fromkeys(verified.withdrawn) | verified
        withdrawn = [row for row, label in verified.items() if label is None]
        if unknown := [row for row in withdrawn if row not in self.given.index]:
            raise InputError(f"verified names {some(unknown)}, which the training rows' index does not have.")
        if isinstance(verified, pd.Series):
            added = verified[[label is not None for label in verified]]
        else:
            added = {row: label for row, label in verified.items() if label is not None}
        kept = {row: label for row, label in self.findings.items() if row not in verified}
        findings = kept | _read_findings(added, self.given)
        return replace(self, findings=findings, studies=self._studies(findings, rows))

    def outcome(self) -> Outcome:
        gain = self.holdout.gain(*self._whole_fits()) if self.holdout else None
        return outcome(self.studies, self.verified, gain)

    @abstractmethod
    def _studies(self, findings: dict[Hashable, Any], rows: Any) -> Sequence[Study]: ...

    @abstractmethod
    def _whole_fits(self) -> tuple[Training, Training]:
        """The model on all training rows, before and after the corrections."""


@dataclass(frozen=True, eq=False)
class SingleRound(Round):
    """Of one fit, with test rows of its own. Later rounds reuse the dear part of the `first_study`."""

    first_study: Study

    @classmethod
    def first(cls, model: Any, X: Any, y: Any, X_test: Any, y_test: Any, settings: Settings) -> Self:
        data = Labelled.read(model, X, y)
        model, X, y, settings = data.model, data.X, data.y, data.settings(settings)
        X_test, y_test = data.other_rows(inputs.as_test_rows(X_test, y_test, X), "test")
        study = prepare(model, X, y, X_test, y_test, replace(settings, prior=inputs.private_copy(settings.prior)))
        training = study.given.training
        given = pd.Series(training.classes[training.observed], training.index)
        holdout = _read_holdout(settings, training, [X, X_test])
        return cls(data, given, _read_findings(settings.verified, given), [study], holdout, settings, study)

    def _studies(self, findings: dict[Hashable, Any], rows: Any) -> Sequence[Study]:
        return [self.first_study.updated(findings or None, rows)]

    def _whole_fits(self) -> tuple[Training, Training]:
        return fit_before(self.studies[0]), self.studies[0].tests.training


@dataclass(frozen=True, eq=False)
class CrossRound(Round):
    """Of one table in folds. `whole` is the model on all of it as given, if there are held-out rows to try it on."""

    folds: Folds
    whole: Training | None

    @classmethod
    def first(cls, model: Any, X: Any, y: Any, cv: Any, fold_by: Any, settings: Settings) -> Self:
        data = Labelled.read(model, X, y)
        X, settings = data.X, data.settings(settings)
        folds = Folds(data.model, X, data.y, data.splits(cv), data.entries(fold_by), settings)
        whole = None if settings.holdout is None else folds.fit_whole()
        holdout = _read_holdout(settings, whole, [X]) if whole else None
        findings = _read_findings(settings.verified, folds.given)
        return cls(data, folds.given, findings, folds.studies(findings), holdout, settings, folds, whole)

    def _studies(self, findings: dict[Hashable, Any], rows: Any) -> Sequence[Study]:
        return self.folds.studies(findings, rows)

    def _whole_fits(self) -> tuple[Training, Training]:
        assert self.whole
        return self.whole, self.whole.relabelled(np.searchsorted(self.whole.classes, self.labels.to_numpy()))


def _read_findings(verified: Any, given: pd.Series) -> dict[Hashable, Any]:
    """In the caller's order, with the rows and the classes as the table has them."""
    if verified is None or (isinstance(verified, Mapping | pd.Series) and not len(verified)):
        return {}
    classes = np.unique(given.to_numpy())
    codes = read_verified(verified, given.index, classes)
    rows = given.index.get_indexer(list(verified.keys()))
    return dict(zip(given.index[rows].tolist(), classes[codes[rows]].tolist(), strict=True))


def _read_holdout(settings: Settings, training: Training, steering: list[Any]) -> Holdout | None:
    trusted = [settings.trusted[0]] if settings.trusted else []
    return None if settings.holdout is None else Holdout.read(settings.holdout, training, steering + trusted)
