"""The caller's model, fitted with some of the differences between two versions undone."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError
from psi_exact.base.notes import note
from psi_exact.learners.alternatives import Alternatives
from psi_exact.learners.estimators import models, seeds
from psi_exact.learners.estimators.adapting import as_classifier
from psi_exact.learners.estimators.boosters import may_lack_parameters
from psi_exact.learners.predicting import predict_alone
from psi_exact.learners.training import Training, blamed_on_input
from psi_exact.learners.versions import Versions


class Undoing(Alternatives):
    """A difference is kept or undone: its row goes back to its old version, is left out, or comes back.

    Every fit is of the whole seeded model, with its preprocessing and any search for parameters.

    Attributes
    ----------
    training : the model on the rows of both versions together.
    new, old : the model on each version.
    n_fits : the fits that those three took.
    """

    def __init__(self, model: Any, versions: Versions, seed: int, X_test: Any) -> None:
        model = as_classifier(model, versions.X, np.asarray(versions.y))
        if may_lack_parameters(model):
            Training(
                model, *versions.table(np.zeros(len(versions.places), dtype=int)), None, seed
            )  # refuses another fit
        self.versions, self._template = versions, seeds.seeded_clone(model, seed)
        self.observed = none = np.zeros(len(versions.places), dtype=np.intp)
        self.names, self.index = np.array(["kept", "undone"]), versions.differences.index
        self.training = Training(self._template, versions.X, versions.y, None, seed, None, X_test)
        is_new = len(versions.y) == len(versions.table(none)[1]) and not models.is_search(model)
        with blamed_on_input("be fitted on the new version"):
            self.new = self.training.fitted if is_new else self._fitted(none)
        with blamed_on_input("be fitted on the old version"):
            self.old = self._fitted(1 - none, versions.old_order)
        self.n_fits = 3 if is_new else 4  # one of them shows that a fit can be repeated
        self._has_noted_a_failure = False

    @property
    def refit_cost(self) -> float:
        return self.training.whole_fit_cost

    def _fitted(self, undone: Array, order: Array | None = None) -> Any:
        return self.training.fit_rows(self._template, *self.versions.table(undone, order))

    def predictions(self, model: Any, X: Any) -> Array:
        """The predicted classes, as positions among all classes."""
        with self.predicting():
            return np.searchsorted(self.training.classes, predict_alone(model, X))

    @contextmanager
    def predicting(self) -> Iterator[None]:
        with blamed_on_input("predict the test rows"), warnings.catch_warnings(action="ignore"):
            yield

    def refit_and_predict(self, world: Array, X: Any) -> tuple[Any, Array]:
        """If the fit or its predictions fail, the new version's stand in."""
        try:
            with blamed_on_input("be refitted"), warnings.catch_warnings(action="ignore"):
                model = self._fitted(world)
            return model, self.predictions(model, X)
        except InputError as failure:
            if not self._has_noted_a_failure:
                self._has_noted_a_failure = True
                note("Some mixes of the two versions fail, and count as changing no prediction. ", *failure.args)
        return self.new, self.predictions(self.new, X)
