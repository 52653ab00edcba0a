"""The caller's model, fitted with some differences between two versions undone, or with some rows left out."""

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
from psi_exact.learners.versions import Versions, with_and_without


class Selections(Alternatives):
    """A difference is kept or undone. Every fit is of the whole seeded model, with its preprocessing.

    Attributes
    ----------
    training : the model on the rows of both versions together.
    new : the model with every difference kept.
    """

    new: Any
    worlds: str  # what a message calls them

    def __init__(self, training: Training, template: Any, versions: Versions, undone: str) -> None:
        self.training, self._template, self.versions = training, template, versions
        self.observed, self.index = np.zeros(len(versions.places), dtype=np.intp), versions.differences.index
        self.names, self._has_noted_a_failure = np.array(["kept", undone]), False

    @property
    def refit_cost(self) -> float:
        return self.training.whole_fit_cost

    def _fitted(self, undone: Array, order: Array | None = None) -> Any:
        rows, labels = self.versions.table(undone, order)
        return self.training.fit_rows(self._template, rows, labels) if len(rows) else self.new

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
                note(f"Some {self.worlds} fail, and count as changing no prediction. ", *failure.args)
        return self.new, self.predictions(self.new, X)


class Undoing(Selections):
    """A row goes back to its old version, is left out, or comes back. Any search for parameters is run again too.

    `old` is the model on the old version, and `n_fits` the fits that it, `new` and `training` took.
    """

    worlds = "mixes of the two versions"

    def __init__(self, model: Any, versions: Versions, seed: int, X_test: Any) -> None:
        model, none = as_classifier(model, versions.X, np.asarray(versions.y)), np.zeros(len(versions.places), int)
        if may_lack_parameters(model):
            Training(model, *versions.table(none), None, seed)  # refuses another fit
        template = seeds.seeded_clone(model, seed)
        training = Training(template, versions.X, versions.y, None, seed, None, X_test)
        super().__init__(training, template, versions, "undone")
        is_new = len(versions.y) == len(versions.table(none)[1]) and not models.is_search(model)
        with blamed_on_input("be fitted on the new version"):
            self.new = training.fitted if is_new else self._fitted(none)
        with blamed_on_input("be fitted on the old version"):
            self.old = self._fitted(1 - none, versions.old_order)
        self.n_fits = 3 if is_new else 4  # one of them shows that a fit can be repeated


class LeavingOut(Selections):
    """Each row is kept or left out."""

    worlds = "refits without some of the rows"

    def __init__(self, training: Training) -> None:
        versions = with_and_without(training.X, training.classes[training.observed], training.index)
        super().__init__(training, training.template, versions, "left out")
        self.new = training.fitted
