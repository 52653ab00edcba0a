"""Linear classifiers as a gray box: one Newton step from the optimum at the prior's mean.

Ridge without class weights is linear in the labels already, so there the step is the whole change.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.svm import LinearSVC

from psi_exact.base.arrays import FLOATS, Array
from psi_exact.base.errors import UnsupportedError
from psi_exact.encoders.gray import losses
from psi_exact.encoders.gray.hessians import Hessian
from psi_exact.encoders.gray.margins import Effects, Formula, Margin, from_the_mean, log_odds_bias
from psi_exact.encoders.gray.newton import TOLERANCE, Problem, nearby_optimum, optimum
from psi_exact.encoders.prior import Prior
from psi_exact.learners.class_weights import ClassWeights
from psi_exact.learners.inputs import as_floats, dense
from psi_exact.learners.queries import Query
from psi_exact.learners.training import Training

KINDS = (LogisticRegression, RidgeClassifier, LinearSVC, SGDClassifier)
ROUGH = 1e-2  # the tolerance of effects that are then fitted to refits, which scatter far more
SMALL_TABLE, MOSTLY_ZEROS = 100_000, 0.2  # past these cells and under this share, sparse products are the quicker
CURVES = {
    "hinge": losses.hinge,
    "log_loss": losses.logistic,
    "modified_huber": losses.modified_huber,
    "squared_error": losses.half_squared,
    "squared_hinge": losses.squared_hinge,
}


@dataclass(frozen=True)
class _Objective:
    """The summed `curve`, plus `strength` times an elastic net."""

    curve: losses.Curve
    strength: float
    l1_ratio: float = 0.0
    intercept_scaling: float | None = None  # liblinear penalises the intercept as one more feature


def _objective(model: Any, n_rows: int) -> _Objective:
    if isinstance(model, RidgeClassifier):
        if model.positive or np.ndim(model.alpha):
            raise UnsupportedError("The gray box for ridge takes one alpha, and not positive=True.")
        return _Objective(losses.half_squared, model.alpha)
    penalty = getattr(model, "penalty", "deprecated")
    l1_ratio = {"l1": 1.0, "l2": 0.0, None: 0.0}.get(penalty, getattr(model, "l1_ratio", 0) or 0.0)
    if isinstance(model, LogisticRegression):
        # scikit-learn 1.10 has `alpha` for 1 / C, and leaves text in the parameters that it is phasing out.
        strength = 1 / model.C if _is_set(model, "C") else model.alpha
        scaling = model.intercept_scaling if _is_set(model, "intercept_scaling") else 1.0
        is_liblinear = getattr(model, "solver_", model.solver) == "liblinear"
        return _Objective(
            losses.logistic, strength * (penalty is not None), l1_ratio, scaling if is_liblinear else None
        )
    if model.loss not in CURVES:
        raise UnsupportedError(f"There is no gray box for loss={model.loss!r}.")
    if isinstance(model, SGDClassifier):
        return _Objective(CURVES[model.loss], 0.0 if penalty is None else model.alpha * n_rows, l1_ratio)
    if model.multi_class != "ovr":
        raise UnsupportedError(f"There is no gray box for multi_class={model.multi_class!r}.")
    return _Objective(CURVES[model.loss], 1 / model.C, l1_ratio, model.intercept_scaling)


def _is_set(model: Any, name: str) -> bool:
    return getattr(model, name, "deprecated") != "deprecated"


@dataclass(frozen=True, eq=False)
class _Fit:
    """One convex problem, solved. `outputs` is what each of its outputs adds to each class's score."""

    problem: Problem
    coefficients: Array
    hessian: Hessian
    pulls: Callable[[Array], Array]
    outputs: Array
    weights: Array | None  # of each row in each class, unless they are all 1
    is_weighted: Array  # the classes whose rows carry their class weight here


class LinearGray(Formula):
    def __init__(self, training: Training, prior: Prior) -> None:
        self._model = model = training.classifier
        self.is_often_close = not isinstance(model, SGDClassifier)  # which stops far from the optimum
        cutoff = training.parts.cutoff
        if cutoff and cutoff.on_probability and getattr(model, "loss", "log_loss") != "log_loss":
            raise UnsupportedError(f"A threshold on the probabilities of loss={model.loss!r} is not modelled.")
        self._prior, self._weights = prior, training.weights
        self._objective = _objective(model, len(prior.observed))
        self._class_weights = ClassWeights(training, isinstance(model, LogisticRegression | LinearSVC))
        self._constant = self._objective.intercept_scaling or 1.0
        X, constant = as_floats(training.features), np.full((len(prior.observed), 1), self._constant)
        if sparse.issparse(X) or (X.size > SMALL_TABLE and np.count_nonzero(X) < MOSTLY_ZEROS * X.size):
            self._design = sparse.hstack([sparse.csr_array(X, dtype=float), constant], format="csr")
        else:
            self._design = np.hstack([np.asarray(X, dtype=float), constant])
        coefficients = np.atleast_2d(dense(model.coef_))
        self._start = np.column_stack([coefficients, np.broadcast_to(model.intercept_, len(coefficients))])
        self._start = self._start.astype(float) / np.append(np.ones(coefficients.shape[1]), self._constant)
        self._is_joint = prior.n_classes == 2 or isinstance(model, LogisticRegression)
        self.n_cells = self._design.size * len(self._start)  # that one pass of a fit multiplies
        self._fits: dict[int, _Fit] = {}

    def effects(self, query: Query, contrast: Array) -> list[Effects]:
        return [Effects(self.margin(query, contrast, ROUGH).effects)]

    def margin(self, query: Query, contrast: Array, tolerance: float = TOLERANCE) -> Margin:
        prior, x = self._prior.by_class, np.append(query.vector, self._constant)
        lead, effects = log_odds_bias(query), []
        for output in [0] if self._is_joint else np.flatnonzero(contrast).tolist():
            fit = self._fit(output)
            push = np.outer(contrast @ fit.outputs, x)
            lead += float((push * fit.coefficients).sum())
            pulls = fit.pulls(fit.problem.scores(fit.hessian.solve(push, tolerance)))
            if fit.weights is not None:
                pulls *= fit.weights
            effects.append(self._class_weights.rebalanced(pulls, prior, fit.is_weighted))
        return from_the_mean(lead, FLOATS.total(effects), self._prior)

    def refitted(self, world: Array) -> Array | None:
        """The optimum under these labels: classes x (features + an intercept). None if it is not close by."""
        labels, total = (np.arange(self._prior.n_classes)[:, None] == world) * 1.0, []
        if not labels.any(axis=1).all():
            return None
        for output in range(1 if self._is_joint else len(labels)):
            try:
                fit = self._fit(output)
                problem = replace(fit.problem, masses=labels * self._weights_at(labels, fit.is_weighted))
                found = nearby_optimum(problem, fit.coefficients, fit.hessian)
            except UnsupportedError:  # it is too ill-conditioned
                return None
            if found is None:
                return None
            found[:, -1] *= self._constant
            total.append(fit.outputs @ found)
        return FLOATS.total(total)

    def _weights_at(self, prior: Array, is_weighted: Array) -> Array:
        return np.asarray(self._weights * np.where(is_weighted, self._class_weights.at(prior)[:, None], 1))

    def _fit(self, output: int) -> _Fit:
        if output not in self._fits:
            self._fits[output] = self._solved(output)
        return self._fits[output]

    def _solved(self, output: int) -> _Fit:
        model, objective, prior = self._model, self._objective, self._prior.by_class
        n_classes = len(prior)
        loss: losses.Loss
        if self._is_joint and n_classes > 2:
            loss, outputs, start = losses.Softmax(), np.eye(n_classes), self._start
        else:
            outputs, start = np.eye(n_classes)[:, [1 if self._is_joint else output]], self._start[[output]]
            loss = losses.OneAgainstRest(objective.curve, 2 * outputs[:, 0] - 1)
        # Against the rest, liblinear and SGD weight only the one class.
        is_weighted = (outputs.sum(axis=1, keepdims=True) > 0) | self._is_joint | isinstance(model, RidgeClassifier)
        weights = self._weights_at(prior, is_weighted)
        strength = np.full(start.shape[1], float(objective.strength))
        strength[-1] *= objective.intercept_scaling is not None
        lasso = strength * objective.l1_ratio
        free = (start != 0) | (lasso == 0)
        free[:, -1] &= bool(model.fit_intercept)
        problem = Problem(self._design, loss, prior * weights, strength - lasso, lasso * np.sign(start), free)
        coefficients, hessian = optimum(problem, start)
        pulls = loss.pulls(problem.scores(coefficients))
        return _Fit(
            problem, coefficients, hessian, pulls, outputs, None if (weights == 1).all() else weights, is_weighted
        )
