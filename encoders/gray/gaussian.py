"""Gaussian naive Bayes as a gray box: each row joins or leaves a class whose other rows are at their means."""

from dataclasses import dataclass

import numpy as np

from psi_exact.base.arrays import TINY, Array
from psi_exact.encoders.gray.margins import Formula, Margin, from_the_mean, log_odds_bias
from psi_exact.encoders.prior import Prior
from psi_exact.learners.inputs import as_floats, dense
from psi_exact.learners.queries import Query
from psi_exact.learners.training import Training


@dataclass(frozen=True, eq=False)
class _Score:
    """A class's score is linear in (1, x, x^2). These are its coefficients, and what each row adds to them."""

    mean: Array
    changes: Array


class GaussianGray(Formula):
    def __init__(self, training: Training, prior: Prior) -> None:
        self._model, self._prior, self._weights = training.classifier, prior, training.weights[:, None]
        self._X = dense(as_floats(training.features))
        self._scores: dict[int, _Score] = {}

    def margin(self, query: Query, contrast: Array) -> Margin:
        scores, pulls = np.zeros(len(contrast)), np.zeros(self._prior.by_class.shape)
        for label in np.flatnonzero(contrast).tolist():
            if label not in self._scores:
                self._scores[label] = self._score(label)
            x = query.vector - self._model.theta_[label]
            powers = np.concatenate([[1], x, x**2])
            scores[label], pulls[label] = self._scores[label].mean @ powers, self._scores[label].changes @ powers
        return from_the_mean(float(contrast @ scores) + log_odds_bias(query), contrast[:, None] * pulls, self._prior)

    def _score(self, label: int) -> _Score:
        model, weights, prior = self._model, self._weights, self._prior.by_class[label][:, None]
        X = self._X - model.theta_[label]  # centred, so that variances keep their digits
        own = [weights, weights * X, weights * X**2]
        means = [(prior * part).sum(axis=0, keepdims=True) for part in own]

        def coefficients(size: Array, first: Array, second: Array) -> Array:
            size = np.maximum(size, weights.mean() / 2)
            centre = first / size
            variance = np.maximum(second / size - centre**2, 0) + max(model.epsilon_, TINY)
            log_share = np.log(size if model.priors is None else max(model.priors[label], TINY))
            constant = log_share - (np.log(variance) + centre**2 / variance).sum(axis=1, keepdims=True) / 2
            return np.hstack([constant, centre / variance, -0.5 / variance])

        at_mean = coefficients(*means)
        outside, inside = (
            coefficients(*(mean + (member - prior) * part for mean, part in zip(means, own, strict=True)))
            for member in (0, 1)
        )
        curvature = (outside + prior * (inside - outside) - at_mean).sum(axis=0)
        return _Score(at_mean[0] + curvature, inside - outside)
