"""The caller's model and training data, ready to be refitted in any world."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, Option, PsiError, require_whole, some
from psi_exact.learners import inputs, models
from psi_exact.learners.predicting import predict_alone, transformed
from psi_exact.learners.provenance import is_same_fit


@contextmanager
def blamed_on_input(*action: str | Option) -> Iterator[None]:
    """scikit-learn's own complaints about data or parameters, as this package's."""
    try:
        yield
    except PsiError:
        raise
    except (ValueError, TypeError, IndexError, KeyError) as error:
        raise InputError("The model could not ", *action, f": {error}") from error


class Training:
    """A model fitted on the observed labels.

    Attributes
    ----------
    template : the unfitted model, with every `random_state` set.
    fitted : `template` fitted, or in `as_drawn()` the caller's own.
    drawn : the caller's fitted model, if it had no seed and came out other than `template` does.
    """

    def __init__(self, model: Any, X: Any, y: Any, sample_weight: Any, seed: Any, fit_params: Any = None) -> None:
        models.require_classifier(model)
        require_whole("random_state", seed, 0, 2**32 - 1)
        self.seed = int(seed)
        labels = inputs.read_labels(X, y, "train")
        self.classes, self.observed = np.unique(labels, return_inverse=True)
        if len(self.classes) < 2:
            raise InputError(f"y_train needs at least two classes, but has {self.classes.tolist()}.")
        self.X, self.index = inputs.private_copy(X), inputs.row_index(X, y)
        self.sample_weight = inputs.read_sample_weight(sample_weight, X)

        with blamed_on_input("be fitted on the training data"):
            given = model if models.is_fitted(model) else None
            if models.is_search(model):
                model = models.best_of_search(
                    self._fit(models.seeded_clone(model, self.seed)) if given is None else given
                )
                given = None if given is None else model
            self.template = models.seeded_clone(model, self.seed)
            self.fitted = self._fit(clone(self.template))
        self.drawn = None
        with blamed_on_input("predict the training rows, so it was fitted on other data"):
            if given is not None and not is_same_fit(given, self.fitted, self._fit, self.X, labels):
                self.drawn = inputs.private_copy(given)
        self.parts = models.take_apart(self.fitted)

    def as_drawn(self) -> "Training":
        """With the caller's own draw as the fitted model. A gray box can explain it; no refit can repeat it."""
        if self.drawn is None:
            return self
        other = object.__new__(Training)
        vars(other).update({name: value for name, value in vars(self).items() if not hasattr(Training, name)})
        other.fitted, other.parts = self.drawn, models.take_apart(self.drawn)
        return other

    def relabelled(self, labels: Array) -> "Training":
        """The same model, fitted on other classes for the rows."""
        if np.array_equal(labels, self.observed):
            return self
        if emptied := np.setdiff1d(self.classes, self.classes[labels]).tolist():
            raise InputError(f"The verified labels leave class {some(emptied)} with no training row.")
        other = Training(self.template, self.X, self.classes[labels], self.sample_weight, self.seed)
        other.index = self.index
        return other

    def _fit(self, model: Any) -> Any:
        weights = models.weight_argument(model, self.sample_weight)
        return model.fit(inputs.private_copy(self.X), self.classes[self.observed], **weights)

    def read_prior(self, prior: Any) -> Array:
        return inputs.read_labelled_prior(prior, self.index, self.observed, self.classes)

    @property
    def classifier(self) -> Any:
        return self.parts.classifier

    @property
    def weights(self) -> Array:
        return np.ones(len(self.observed)) if self.sample_weight is None else self.sample_weight

    @cached_property
    def _preprocessed(self) -> tuple[Any, list[str]]:
        X, labels, readers = self.X, self.classes[self.observed], []
        for name, step in self.parts.steps:
            if reads := models.reads_labels(step, X, labels):
                readers.append(name)
            own_draw = self.fitted is self.drawn and not reads
            X = step.transform(inputs.private_copy(X)) if own_draw else models.fit_transform(step, X, labels)
        return X, readers

    @property
    def features(self) -> Any:
        """What the classifier was fitted on."""
        return self._preprocessed[0]

    @property
    def label_readers(self) -> list[str]:
        """The parts besides the classifier that change with the labels."""
        tuned = self.parts.cutoff is not None and self.parts.cutoff.is_tuned
        return self._preprocessed[1] + ["the tuned threshold"] * tuned

    @cached_property
    def refit_cost(self) -> float:
        """One refit, in small ones of about a millisecond. It is counted from sizes, and only a guide."""
        features, model = self.features, self.classifier
        cells = features.nnz + features.shape[1] if sparse.issparse(features) else np.prod(np.shape(features))
        rounds = getattr(model, "n_estimators", None) or (5 if hasattr(model, "max_iter") else 1)
        if isinstance(model, HistGradientBoostingClassifier):
            rounds = model.max_iter
        return float((1 + cells / 20_000) * rounds * (1 if self._refits_classifier else 3))

    @property
    def _refits_classifier(self) -> bool:
        """Whether the steps before the classifier come out the same in every world."""
        return self.fitted is not self.drawn and self.parts.cutoff is None and not self.label_readers

    def refit_input(self, X: Any, alone: bool = True) -> Any:
        """Test rows as `refit_predictions` takes them. Preprocessing them `alone` is slow, but exact to the bit."""
        if not self._refits_classifier or not self.parts.steps:
            return X
        batches = [inputs.take_rows(X, [k]) for k in range(inputs.count_rows(X))] if alone else [X]
        return _stacked([transformed(self.parts, batch) for batch in batches])

    def refit_predictions(self, rows: Array, labels: Array, X: Any) -> Array:
        """The class predicted for each row of a `refit_input` alone, when `rows` take each line of `labels`."""
        template, features = (self.classifier, self.features) if self._refits_classifier else (self.template, self.X)
        weights = models.weight_argument(template, self.sample_weight)
        predictions = np.empty((len(labels), inputs.count_rows(X)), dtype=np.min_scalar_type(len(self.classes)))
        world = self.observed.copy()
        with (
            blamed_on_input("be refitted with other labels"),
            warnings.catch_warnings(),
            config_context(skip_parameter_validation=True),
        ):
            warnings.simplefilter("ignore")
            for k, world[rows] in enumerate(labels):
                present = np.bincount(world, minlength=len(self.classes)) > 0
                if present.sum() == 1:
                    predictions[k] = world[0]
                    continue
                model = for_classes(clone(template), present)
                model.fit(inputs.private_copy(features), self.classes[world], **weights)
                predictions[k] = np.searchsorted(self.classes, predict_alone(model, X))
        return predictions


def for_classes(model: Any, present: Array) -> Any:
    """`model`, with a fixed class prior cut down to the classes that are left: scikit-learn would refuse it."""
    if not present.all():
        for name, value in model.get_params().items():
            if name.split("__")[-1] in ("class_prior", "priors") and value is not None:
                kept = np.asarray(value, dtype=float)[present]
                model.set_params(**{name: kept / kept.sum()})
    return model


def _stacked(rows: list[Any]) -> Any:
    if len(rows) == 1:
        return rows[0]
    if isinstance(rows[0], inputs.PANDAS):
        return pd.concat(rows)
    return sparse.vstack(rows, format="csr") if sparse.issparse(rows[0]) else np.concatenate(rows)
