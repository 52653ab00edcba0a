"""Which training rows, whatever their labels, cause an error by being there."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from psi_exact.analysis.diagnosis.bad_rows import bad_rows
from psi_exact.analysis.diagnosis.faults import Fault, Refit
from psi_exact.analysis.diagnosis.root_causes import of_fault, root_table
from psi_exact.analysis.diagnosis.rows import AllRows
from psi_exact.analysis.error_scores import LISTED_SCORES, ErrorScores
from psi_exact.analysis.refitting.repair import Repairs, repair
from psi_exact.analysis.score_tables import ScoreTables
from psi_exact.analysis.scoring import FoldScores, score_all
from psi_exact.analysis.selecting import COLUMNS, SelectingFold, highest_first
from psi_exact.analysis.settings import Settings
from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, Option, UnsupportedError
from psi_exact.base.figures import counted
from psi_exact.encoders.encoder import explained_model
from psi_exact.learners import inputs
from psi_exact.learners.training import Training
from psi_exact.learners.undoing import LeavingOut
from psi_exact.learners.unlabelled import labelled_rows, only
from psi_exact.learners.versions import UNDONE
from psi_exact.networks.priors import chance_wrong

USUAL_DOUBT, BAD_DOUBT = 0.1, 0.9  # that a row does not belong: any row, and one that is found to be unlike the rest
FOR_LABELS = ("trusted", "verified", "holdout", "test_weight", "trust_test", "noise_rate", "groups", "contents")


@dataclass(frozen=True, eq=False)
class RemovalFold(SelectingFold):
    @cached_property
    def faults(self) -> list[Fault]:
        """Rows that are unlike the rest, and whose leaving out helps a real refit."""
        training, test, n_rows = self.given, self.test, len(self.given.observed)
        labels = [pd.Series(training.observed, training.index), pd.Series(test.expected, test.index)]
        traits, before = AllRows([training.X, test.X], labels, None, None).traits, self.trials.is_right()

        def without(rows: Array) -> Refit:
            after = self.trials.is_right((rows, np.full(len(rows), UNDONE)))
            return Refit(np.flatnonzero(after & ~before), np.flatnonzero(before & ~after))

        sides = np.arange(n_rows), n_rows + np.arange(len(before))
        return list(bad_rows(traits, sides, np.concatenate(labels), np.zeros(n_rows, dtype=bool), without))

    @cached_property
    def doubts(self) -> Array:
        if not isinstance(prior := self.settings.prior, str):
            if np.ndim(prior) > 1:
                raise InputError("Here the prior is the chance that a row does not belong, with no column for a class.")
            return chance_wrong(self.given.read_prior(prior))
        doubts = np.full(len(self.given.observed), USUAL_DOUBT)
        for fault in self.faults:
            doubts[fault.rows] = BAD_DOUBT
        return doubts


class Removal(ScoreTables):
    """What `explain` returns with `change="remove"`. Its scores read "does not belong" for "wrong".

    Attributes
    ----------
    errors : DataFrame with a row for each error that was scored.
    prior : each training row's chance of not belonging.
    """

    def __init__(self, scored: Sequence[FoldScores], fold: RemovalFold) -> None:
        self._fold, self._rows = fold, fold.undoing.versions.differences
        super().__init__(scored, self._rows.index)
        self.errors, self.prior = self._errors[COLUMNS].copy(), pd.Series(fold.doubts, self._rows.index, name="prior")

    def __repr__(self) -> str:
        return f"Removal({counted(len(self._errors), 'error')}, {counted(len(self._rows), 'training row')})"

    def top(self, n: int = 10) -> pd.DataFrame:
        """For each error, the `n` rows with the highest `p_cause`. One that cannot cause the error is left out."""
        errors, _ = top = self._top(n)
        table = self._as_table(top, self._rows, ["prior", *LISTED_SCORES])
        p_fixed = self._errors["p_fixed"].to_numpy()[errors]
        return table.assign(p_cause=table["blame"] * p_fixed)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """The training rows, by their `share` of each error's blame, added up over the errors.

        An error that takes many removals to fix has little blame to give, and would otherwise have no say.
        """
        with self._computing("a ranking") as (scored,):
            shares = sum((own for _, own in scored.from_each(_shares)), np.zeros(len(self._rows)))
        return highest_first(self._rows, "share", shares)

    @cached_property
    def root_causes(self) -> pd.DataFrame:
        """The sets of bad rows, as in `Result.root_causes`. `test_rows` are those that a refit without them fixes."""
        with self._computing("the root causes"):
            faults, tested = self._fold.faults, self._fold.test.index
        causes = []
        for fault in faults:
            rows, fixed = self._rows.index[fault.rows].tolist(), tested[fault.refit.fixed].tolist()
            causes.append((fault.kind, of_fault(fault, len(fixed)), rows, fixed, len(fixed)))
        return root_table(causes)

    def repair(self, test_row: Hashable) -> Repairs:
        """Rows whose leaving out fixes an error, tried on the real model."""
        with self._computing_for(test_row, "a repair") as (fold, error):
            return repair(fold, error)


def _shares(error: ErrorScores) -> Array:
    assert error.scores
    logs = error.scores.log_blame
    return np.asarray(softmax(logs)) if np.isfinite(logs).any() else np.zeros(len(logs))


def explain_by_removal(model: Any, X: Any, y: Any, X_test: Any, y_test: Any, settings: Settings) -> Removal:
    for name, default in ((one.name, one.default) for one in fields(Settings) if one.name in FOR_LABELS):
        if not (isinstance(given := getattr(settings, name), type(default)) and given == default):
            raise UnsupportedError(
                Option(name), " is about labels, and does not go with ", Option("change", "remove"), "."
            )
    if settings.engine == "sampling":
        raise UnsupportedError(Option("change", "remove"), " needs an exact engine.")
    is_labelled = labelled_rows(X, y, "train")
    if not is_labelled.all() and (np.ndim(settings.prior) or settings.sample_weight is not None or settings.fit_params):
        raise UnsupportedError("Leave out the rows with no label first, so that each argument has the same rows.")
    X, y = only(X, y, is_labelled)
    X_test, y_test = inputs.as_test_rows(X_test, y_test, X)
    training = Training(model, X, y, settings.sample_weight, settings.random_state, settings.fit_params, X_test)
    fold = RemovalFold.of(LeavingOut(training), X_test, y_test, settings)
    if training.drawn is not None:  # only seeded refits can be explained, and this warns where they predict otherwise
        explained_model(training, fold.test.X, "refit")
    return score_all([fold], partial(Removal, fold=fold))
