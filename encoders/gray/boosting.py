"""Boosted trees as a gray box: the splits stay, and a label's effect is followed through all later stages."""

import copy
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier, HistGradientBoostingClassifier
from sklearn.tree import DecisionTreeClassifier

from psi_exact.base.arrays import Array
from psi_exact.base.errors import UnsupportedError
from psi_exact.encoders.gray.margins import Margin, from_the_mean, log_odds_bias
from psi_exact.encoders.gray.trees import leaves_of
from psi_exact.encoders.prior import Prior
from psi_exact.learners.class_weights import ClassWeights
from psi_exact.learners.models import behaves_as
from psi_exact.learners.queries import Query
from psi_exact.learners.training import Training

KINDS = (GradientBoostingClassifier, HistGradientBoostingClassifier, AdaBoostClassifier)


class _GradientStages:
    """Gradient boosting run again on fixed splits, with rows that count for each class by `masses`."""

    def __init__(self, model: Any, features: Any, masses: Array) -> None:
        self._model, self._masses = model, masses
        n_classes = len(masses)
        self._outputs = np.eye(n_classes)[:, 1:] if n_classes == 2 else np.eye(n_classes)
        self._rate, ridge = model.learning_rate, getattr(model, "l2_regularization", 0.0)
        if isinstance(model, GradientBoostingClassifier):
            self._rate *= 1 if n_classes == 2 else 1 - 1 / n_classes
        else:
            # The public interface gives no leaves, so a copy predicts their numbers.
            self._model = copy.deepcopy(model)
            self._model._baseline_prediction[:] = 0
            for tree in (tree for stage in self._model._predictors for tree in stage):
                tree.nodes["value"] = np.arange(len(tree.nodes))
        leaves = self.leaves(features)
        self._width = int(leaves.max()) + 1
        self._offsets = self._width * np.arange(leaves.shape[1])[:, None]
        self._leaves = (leaves + self._offsets).astype(np.int32)

        self._totals, targets = masses.sum(axis=0), self._outputs.T @ masses
        self._sizes = np.maximum(masses.sum(axis=1), 1e-12)
        self._starts = (self._outputs.T - np.eye(n_classes)[0]) * (getattr(model, "init", None) is None)
        self._start = self._starts @ np.log(self._sizes)
        scores = np.repeat(self._start[:, None], masses.shape[1], axis=1)
        self._stages = []
        for leaf in self._leaves:
            chances = expit(scores) if n_classes == 2 else softmax(scores, axis=0)
            bends = self._by_leaf(leaf, self._totals * chances * (1 - chances)) + ridge + 1e-12
            values = self._rate * self._by_leaf(leaf, targets - self._totals * chances) / bends
            scores += values[leaf]
            self._stages.append((chances, bends, values))

    def _by_leaf(self, leaf: Array, values: Array) -> Array:
        return np.bincount(leaf.ravel(), values.ravel(), self._width * len(leaf))

    def leaves(self, features: Any) -> Array:
        """Stages x outputs x rows."""
        if isinstance(self._model, GradientBoostingClassifier):
            trees = self._model.estimators_
            return leaves_of(trees.ravel(), features).reshape(*trees.shape, -1)
        sums = np.array([np.atleast_2d(stage.T) for stage in self._model.staged_decision_function(features)])
        return np.diff(sums, axis=0, prepend=0).astype(np.int32)

    def lead(self, features: Any, contrast: Array, bias: float) -> tuple[float, Array]:
        """The class scores of one row times `contrast`, plus `bias`, and its gradient in the masses."""
        seed, own = (
            contrast @ self._outputs,
            (np.minimum(self.leaves(features), self._width - 1) + self._offsets)[..., 0],
        )
        lead = float(seed @ self._start) + bias
        by_score, by_target, by_total = np.zeros((3, *self._leaves.shape[1:]))
        for leaf, reached, (chances, bends, values) in zip(
            self._leaves[::-1], own[::-1], self._stages[::-1], strict=True
        ):
            lead += float(seed @ values[reached])
            by_value = self._by_leaf(leaf, by_score)
            by_value[reached] += seed
            by_residual, by_bend = (by_value * self._rate / bends)[leaf], (-by_value * values / bends)[leaf]
            by_target += by_residual
            shared = by_bend * (1 - chances) - by_residual
            by_total += chances * shared
            by_chance = self._totals * (shared - by_bend * chances) * chances
            by_score += by_chance - chances * by_chance.sum(axis=0)
        by_size = (seed + by_score.sum(axis=1)) @ self._starts / self._sizes
        return lead, self._outputs @ by_target + by_total.sum(axis=0) + by_size[:, None]


class _AdaStages:
    """AdaBoost run again on fixed learners, with rows that count for each class by `masses`."""

    def __init__(self, model: Any, features: Any, masses: Array) -> None:
        self._model, self._classes = model, np.arange(len(masses))[:, None]
        self._votes = self._predictions(features)
        self._stages, growth = [], np.ones(masses.shape)
        for votes in self._votes:
            wrong = votes != self._classes
            growth = growth / (masses * growth).sum()
            error = float(np.clip((masses * growth)[wrong].sum(), 1e-10, 1 - 1e-10))
            say = model.learning_rate * np.log((1 - error) / error * (len(masses) - 1))
            self._stages.append((growth, error, say))
            growth = growth * np.where(wrong, np.exp(say), 1)
        self._masses = masses

    def _predictions(self, features: Any) -> Array:
        trees = self._model.estimators_
        return np.array(
            [
                t.tree_.value[:, 0].argmax(axis=1)[leaf]
                for t, leaf in zip(trees, leaves_of(trees, features), strict=True)
            ]
        )

    def lead(self, features: Any, contrast: Array, bias: float) -> tuple[float, Array]:
        lead, gradient = 0.0, np.zeros(self._masses.shape)
        own = contrast[self._predictions(features)[:, 0]] + bias / 2  # a threshold is a share of all the say
        for votes, seed, (growth, error, say) in zip(self._votes[::-1], own[::-1], self._stages[::-1], strict=True):
            wrong = votes != self._classes
            lead += seed * say
            by_say = self._model.learning_rate * (seed + (gradient * self._masses)[wrong].sum())
            gradient += by_say * growth * np.where(wrong, -1 / error, 1 / (1 - error))
        return lead, gradient


class BoostingGray:
    def __init__(self, training: Training, prior: Prior) -> None:
        model, chances = training.classifier, prior.by_class
        _require_plain(model)
        self._prior, self._class_weights = prior, ClassWeights(training, False)
        self._weights = training.weights * self._class_weights.at(chances)[:, None]
        make = _AdaStages if isinstance(model, AdaBoostClassifier) else _GradientStages
        self._stages = make(model, training.features, chances * self._weights)

    def margin(self, query: Query, rival: int) -> Margin:
        chances = self._prior.by_class
        contrast = np.eye(len(chances))[query.expected] - np.eye(len(chances))[rival]
        lead, gradient = self._stages.lead(query.features, contrast, log_odds_bias(query))
        return from_the_mean(lead, self._class_weights.rebalanced(gradient * self._weights, chances), self._prior)


def _require_plain(model: Any) -> None:
    unusual = {
        "loss": getattr(model, "loss", "log_loss") != "log_loss",
        "init": getattr(model, "init", None) not in (None, "zero"),
        "monotonic_cst": getattr(model, "monotonic_cst", None) is not None,
        "estimator": isinstance(model, AdaBoostClassifier)
        and not (behaves_as(model.estimator_, DecisionTreeClassifier) and model.estimator_.class_weight is None),
    }
    for name, is_unusual in unusual.items():
        if is_unusual:
            raise UnsupportedError(f"There is no gray box for boosting with {name}={getattr(model, name)!r}.")
