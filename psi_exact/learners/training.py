"""The caller's model and training data, ready to be refitted in any world."""

import copy
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import clone, config_context
from sklearn.ensemble import HistGradientBoostingClassifier

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, Option, PsiError, UnrepeatableError, UnsupportedError, require_whole, some
from psi_exact.base.notes import note
from psi_exact.learners import inputs
from psi_exact.learners.alternatives import Alternatives
from psi_exact.learners.estimators import libraries, models, seeds
from psi_exact.learners.estimators.adapters import Numbered
from psi_exact.learners.estimators.adapting import as_classifier
from psi_exact.learners.estimators.fit_arguments import FitArguments
from psi_exact.learners.estimators.lost_classes import fit_without
from psi_exact.learners.estimators.nesting import library_of
from psi_exact.learners.estimators.provenance import OtherFitError, agree, is_same_fit, some_rows
from psi_exact.learners.predicting import predict_alone, transformed

# What a refit costs, in small ones.
CELLS_PER_SMALL_REFIT = 20_000  # that one pass over the table takes a millisecond for
SOLVER_ROUNDS = 5  # passes that an iterative solver is worth
BOOSTING_ROUNDS = {"lightgbm": 100, "xgboost": 100, "catboost": 1000}  # where the model leaves them to the library
WITH_PREPROCESSING = 3  # times the cost, if the steps before the classifier are fitted too


@contextmanager
def blamed_on_input(*action: str | Option) -> Iterator[None]:
    """The model's own complaints about data or parameters, as this package's. Each library has its own exceptions."""
    try:
        yield
    except (PsiError, MemoryError, Warning):
        raise
    except Exception as error:
        raise InputError("The model could not ", *action, f": {error}") from error


class Training(Alternatives):
    """A model fitted on the observed labels. A row's alternatives are the classes.

    Attributes
    ----------
    template : the unfitted model, with every `random_state` set.
    fitted : `template` fitted, or in `as_drawn()` the caller's own.
    drawn : the caller's fitted model, if it had no seed and came out other than `template` does.
    is_repeatable : whether two fits of `template` on the same labels agree.
    """

    def __init__(
        self, model: Any, X: Any, y: Any, sample_weight: Any, seed: Any, fit_params: Any = None, X_test: Any = ()
    ) -> None:
        """Two fits are compared on `X_test` too, since a model that memorises agrees on its training rows anyway."""
        require_whole("random_state", seed, 0, 2**32 - 1)
        self.seed = int(seed)
        labels = inputs.read_labels(X, y, "train")
        model = as_classifier(model, X, labels)
        self.classes, self.observed = inputs.classes_of(labels)
        self.X, self.index = inputs.private_copy(X), inputs.row_index(X, y)
        self.names, self._generators = self.classes, seeds.GlobalGenerators(self.seed)
        self._arguments = FitArguments.read(model, X, sample_weight, fit_params)
        self._steps_take_arguments = self._arguments.may_reach_steps
        self._uses_libraries = libraries.uses_any(model)  # asked once, since a small refit takes little longer
        self._has_noted_a_failure = False

        with blamed_on_input("be fitted on the training data"):
            is_fitted = models.is_fitted(model)
            if models.is_search(model):
                model = models.best_of_search(model if is_fitted else self._fit(self._seeded(model, self.seed)))
                self._arguments = self._arguments.after_search()
            self.template = self._seeded(model, self.seed)
        try:
            self._fit_as_observed(model if is_fitted else None, X_test)
        except OtherFitError:
            if (widened := inputs.in_double_precision(self.X)) is self.X:
                raise
            self.X = widened  # many who store float32 fit on float64
            self._fit_as_observed(model, X_test)

    def _seeded(self, model: Any, seed: int) -> Any:
        return seeds.seeded_clone(model, seed, self._arguments.others)

    def _fit_as_observed(self, given: Any, X_test: Any) -> None:
        with blamed_on_input("be fitted on the training data"):
            self.fitted = self._fit(libraries.fresh_copy(self.template))
            with libraries.without_logs(self.fitted), warnings.catch_warnings(action="ignore"):
                tables = [self.X, X_test]
                is_given = given is not None and agree(given, self.fitted, tables)
                self.is_repeatable = is_given or agree(
                    self._fit(libraries.fresh_copy(self.template)), self.fitted, tables
                )
        if len(known := getattr(self.fitted, "classes_", self.classes)) != len(self.classes):
            raise UnsupportedError(
                f"The model learns the classes {some(list(known))}, and not {some(self.classes.tolist())}."
            )
        self.drawn, self.parts = None, models.take_apart(self.fitted)
        if given is not None:
            with (
                blamed_on_input("predict the training rows, so it was fitted on other data"),
                libraries.without_logs(given),
            ):
                labels, refit = self.classes[self.observed], partial(self._with_another_seed, given)
                is_same = is_same_fit(given, self.fitted, refit, self.X, labels, self._draws_unseen)
            if not is_same or not is_given:
                self.drawn = inputs.private_copy(given)
        if not self.is_repeatable:
            note(
                "Two fits of the model on the same labels differ, although every random_state is set. So no score is "
                "exact for its refits, and each run gives other numbers. Seed whatever else draws at random in it."
            )

    def _with_another_seed(self, given: Any, seed: int) -> Any:
        other = copy.copy(self)
        other._generators = seeds.GlobalGenerators(seed)
        return other._fit(self._seeded(given, seed))

    @property
    def _draws_unseen(self) -> bool:
        """Whether a fit makes random draws that no parameter sets."""
        return bool(self._generators.are_used) or not self.is_repeatable

    @cached_property
    def is_moved_by_labels(self) -> bool:
        """Tried in a world where nearly all rows have the class that is predicted least."""
        sample = some_rows(self.X)
        with suppress(InputError), blamed_on_input("be refitted"):
            predicted = np.searchsorted(self.classes, np.ravel(self.fitted.predict(inputs.private_copy(sample))))
            world = np.full(len(self.observed), np.bincount(predicted, minlength=len(self.classes)).argmin())
            world[np.unique(self.observed, return_index=True)[1]] = np.arange(len(self.classes))
            if not np.array_equal(world, self.observed):
                with warnings.catch_warnings(action="ignore"):
                    return not agree(
                        self._fit_on(libraries.fresh_copy(self.template), self.X, world), self.fitted, [sample]
                    )
        return True

    def require_repeatable(self) -> None:
        if not self.is_repeatable:
            raise UnrepeatableError(
                "Two fits of the model on the same labels differ, so no score can be exact for its refits. Give each "
                "random part of it a random_state."
            )

    def require_moved_by_labels(self) -> None:
        if not self.is_moved_by_labels:
            raise UnsupportedError(
                f"No label can change {type(self.classifier).__name__}: fitted on quite other labels, it scores every "
                "row as before. If it holds a classifier that was fitted earlier, pass that one instead."
            )

    def as_drawn(self) -> "Training":
        """With the caller's own draw as the fitted model. A gray box can explain it; no refit can repeat it."""
        if self.drawn is None:
            return self
        other = copy.copy(self)
        other.fitted, other.parts = self.drawn, models.take_apart(self.drawn)
        vars(other).pop("_preprocessed", None)  # it was made by the seeded steps
        return other

    def relabelled(self, labels: Array) -> "Training":
        """The same model, fitted on other classes for the rows."""
        if np.array_equal(labels, self.observed):
            return self
        return copy.copy(self)._fitted_anew(labels, "verified labels")

    def of_rows(self, rows: Array) -> "Training":
        """The same model, with its preprocessing, fitted on these rows alone."""
        if len(rows) == len(self.observed):
            return self
        other = copy.copy(self)
        other.X, other.index = inputs.take_rows(self.X, rows), self.index[rows]
        other._arguments = self._arguments.of_rows(len(self.observed), rows)
        return other._fitted_anew(self.observed[rows], "rows that are not dropped")

    def _fitted_anew(self, labels: Array, on: str) -> "Training":
        if emptied := np.setdiff1d(self.classes, self.classes[labels]).tolist():
            raise InputError(f"The {on} leave class {some(emptied)} with no training row.")
        vars(self).pop("_preprocessed", None)
        self.observed, self.drawn = labels, None
        with blamed_on_input(f"be fitted on the {on}"):
            self.fitted = self._fit(libraries.fresh_copy(self.template))
        self.parts = models.take_apart(self.fitted)
        return self

    def fit_rows(self, model: Any, rows: Array, labels: Array) -> Any:
        """A fresh copy of `model`, fitted on these rows alone."""
        world, other = np.searchsorted(self.classes, labels), copy.copy(self)
        other._arguments = self._arguments.of_rows(len(self.observed), rows)
        return other._fit_on(libraries.fresh_copy(model), inputs.take_rows(self.X, rows), world)

    def _fit(self, model: Any) -> Any:
        return self._fit_on(model, self.X, self.observed)

    def _fit_on(self, model: Any, X: Any, world: Array) -> Any:
        X, labels, keywords = inputs.private_copy(X), self.classes[world], self._arguments.keywords(model)
        if self._uses_libraries:
            libraries.quieten(model)
        with libraries.without_logs(model) if self._uses_libraries else nullcontext(), self._generators.seeded():
            if not np.bincount(world, minlength=len(self.classes)).all():
                return fit_without(model, X, labels, self.classes, keywords)
            model.fit(X, labels, **keywords)
        return model

    def read_prior(self, prior: Any) -> Array:
        return inputs.read_labelled_prior(prior, self.index, self.observed, self.classes)

    @property
    def classifier(self) -> Any:
        return self.parts.classifier

    @property
    def sample_weight(self) -> Array | None:
        return self._arguments.sample_weight

    @property
    def weights(self) -> Array:
        return np.ones(len(self.observed)) if self.sample_weight is None else self.sample_weight

    @cached_property
    def _preprocessed(self) -> tuple[Any, list[str]]:
        X, labels, readers = self.X, self.classes[self.observed], []
        is_fitted_on_more = self._steps_take_arguments or self.parts.resamplers or not self.is_repeatable
        with self._generators.seeded():
            for name, step in self.parts.steps:
                with seeds.GlobalGenerators(self.seed).seeded():  # so that the next step draws as it did in the fit
                    reads = models.reads_labels(step, X, labels)
                readers += [name] * reads
                if is_fitted_on_more or (self.fitted is self.drawn and not reads):  # a fresh copy would differ
                    X = step.transform(inputs.private_copy(X))
                else:
                    X = models.fit_transform(step, X, labels)
        return X, readers

    @property
    def features(self) -> Any:
        """The training rows as the classifier sees them. It was fitted on just these, unless they were resampled."""
        return self._preprocessed[0]

    @property
    def label_readers(self) -> list[str]:
        """The parts besides the classifier that change with the labels."""
        tuned = self.parts.cutoff is not None and self.parts.cutoff.is_tuned
        return self._preprocessed[1] + self.parts.resamplers + ["the tuned threshold"] * tuned

    @property
    def refit_cost(self) -> float:
        return self._classifier_cost * (1 if self._refits_classifier else WITH_PREPROCESSING)

    @property
    def whole_fit_cost(self) -> float:
        """The cost of a fit on other rows, which takes in every step. The unit is that of `refit_cost`."""
        return self._classifier_cost * (1 if self.classifier is self.fitted else WITH_PREPROCESSING)

    @property
    def _classifier_cost(self) -> float:
        features, model = self.features, self.classifier
        cells = features.nnz + features.shape[1] if sparse.issparse(features) else np.prod(np.shape(features))
        rounds = getattr(model, "n_estimators", None) or (SOLVER_ROUNDS if hasattr(model, "max_iter") else 1)
        if isinstance(model, HistGradientBoostingClassifier):
            rounds = model.max_iter
        elif library := library_of(model):
            parameters = model.get_params()
            rounds = parameters.get("n_estimators") or parameters.get("iterations") or BOOSTING_ROUNDS[library]
        return float((1 + cells / CELLS_PER_SMALL_REFIT) * rounds)

    @property
    def _refits_classifier(self) -> bool:
        """Whether the steps before the classifier come out the same in every world, and need not be fitted again."""
        if (self._steps_take_arguments or self._draws_unseen) and self.classifier is not self.fitted:
            return False
        if isinstance(self.fitted, Numbered):
            return False
        return self.fitted is not self.drawn and self.parts.cutoff is None and not self.label_readers

    def refit_input(self, X: Any, alone: bool = True) -> Any:
        """Test rows as a refitted model takes them. Preprocessing them `alone` is slow, but exact to the bit."""
        if not self._refits_classifier or not self.parts.steps:
            return X
        batches = [inputs.take_rows(X, [k]) for k in range(inputs.count_rows(X))] if alone else [X]
        return inputs.stacked([transformed(self.parts, batch) for batch in batches])

    def refit(self, world: Array) -> Any:
        """The model fitted with `world` as the rows' classes. It takes a `refit_input`.

        Its `classes_` are those that have a row left. If it cannot be fitted, the model stays as it is on the
        observed labels, so that such a world fixes nothing and breaks nothing.
        """
        try:
            return self._refit(world)
        except InputError as failure:
            cause = failure.__cause__ or failure
        unchanged = self._refit(self.observed)
        if not self._has_noted_a_failure:
            self._has_noted_a_failure = True
            changed = np.flatnonzero(world != self.observed)
            changes = zip(self.index[changed].tolist(), self.classes[world[changed]].tolist(), strict=True)
            note(
                "The model cannot be fitted in some worlds, which count as changing no prediction. One gives these "
                f"training rows these labels: {some(list(changes))}. The cause: {cause}"
            )
        return unchanged

    def _refit(self, world: Array) -> Any:
        template, X = self.template, self.X
        if self._refits_classifier:
            template, X = models.take_apart(template).classifier, self.features
        with (
            blamed_on_input("be refitted"),
            warnings.catch_warnings(action="ignore"),
            config_context(skip_parameter_validation=True),
        ):
            return self._fit_on(libraries.fresh_copy(template) if self._uses_libraries else clone(template), X, world)

    def refit_and_predict(self, world: Array, X: Any) -> tuple[Any, Array]:
        model = self.refit(world)
        with blamed_on_input("predict after a refit"), warnings.catch_warnings(action="ignore"):
            return model, np.searchsorted(self.classes, predict_alone(model, X))
