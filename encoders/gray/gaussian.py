"""Gaussian naive Bayes as a gray box: each row joins or leaves a class whose other rows are at their means."""

from dataclasses import dataclass

import numpy as np

from psi_exact.base.arrays import Array, log
from psi_exact.encoders.gray.margins import Margin, duel, from_the_mean, log_odds_bias
from psi_exact.encoders.prior import Prior
from psi_exact.learners.queries import Query
from psi_exact.learners.training import Training


@dataclass(frozen=True, eq=False)
class _Score:
    """A class's score is linear in (1, x, x^2). These are its coefficients, and what each row adds to them."""

    mean: Array
    changes: Array


class GaussianGray:
    def __init__(self, training: Training, prior: Prior) -> None:
        self._model, self._prior, self._weights = training.classifier, prior, training.weights[:, None]
        self._X = np.asarray(training.features, dtype=float)
        self._scores: dict[int, _Score] = {}

    def margin(self, query: Query, rival: int) -> Margin:
        scores, pulls = [], []
        for label in (query.expected, rival):
            if label not in self._scores:
                self._scores[label] = self._score(label)
            x = query.vector - self._model.theta_[label]
            powers = np.concatenate([[1], x, x**2])
            scores.append(float(self._scores[label].mean @ powers))
            pulls.append(self._scores[label].changes @ powers)
        effects = duel(query, rival, self._prior.n_classes, *pulls)
        return from_the_mean(scores[0] - scores[1] + log_odds_bias(query), effects, self._prior)

    def _score(self, label: int) -> _Score:
        model, weights, chances = self._model, self._weights, self._prior.by_class[label][:, None]
        X = self._X - model.theta_[label]  # centred, so that variances keep their digits
        own = [weights, weights * X, weights * X**2]
        means = [(chances * part).sum(axis=0, keepdims=True) for part in own]

        def coefficients(size: Array, first: Array, second: Array) -> Array:
            size = np.maximum(size, weights.mean() / 2)
            centre = first / size
            variance = np.maximum(second / size - centre**2, 0) + max(model.epsilon_, 1e-100)
            prior = np.log(size) if model.priors is None else max(log(np.asarray(model.priors))[label], -1e6)
            constant = prior - (np.log(variance) + centre**2 / variance).sum(axis=1, keepdims=True) / 2
            return np.hstack([constant, centre / variance, -0.5 / variance])

        at_mean = coefficients(*means)
        outside, inside = (
            coefficients(*(mean + (member - chances) * part for mean, part in zip(means, own, strict=True)))
            for member in (0, 1)
        )
        curvature = (outside + chances * (inside - outside) - at_mean).sum(axis=0)
        return _Score(at_mean[0] + curvature, inside - outside)
