"""Boosted trees as a gray box: the splits stay, and a label's effect is followed through all later stages.

Boosting is run again on the splits, with each label at its mean y under the prior. A stage adds to the scores f

    f' = f + P (y - p(f)),

where p gives probabilities, and P sums over each leaf, divides by the leaf's curvature h = p (1 - p) and multiplies by
the rate. With the curvatures held, a small change dy gives df' = df + P (dy - h df). Let g be the gradient of the test
row's score in f'. This stage's labels then add r = P (g + e) to that score, where e marks the test row's leaf, and the
gradient in f is g - h r. One pass from the last stage to the first sums r over the stages.

With class weights w, a row of class c adds w_c (y - p) to the gradient. So a label that changes from 0 to 1 moves it by
w_1 (1 - p) + w_0 p, which is dy only if the weights are equal.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, softmax

from psi_exact.base.arrays import Array
from psi_exact.encoders.gray.ensembles.averaging import Averaging
from psi_exact.encoders.gray.ensembles.leaves import Leaves
from psi_exact.encoders.gray.margins import Effects
from psi_exact.learners.queries import Query

# A real refit chooses splits that suit its labels, so it learns them faster than fixed splits do. Counting each stage
# three times, with a row's worth of curvature added to each leaf, followed refits best on the tables tuned to.
STAGE_REPEATS = 3
RIDGE = 1.0
LEAST_SHARE = 1e-3  # of a class, so that one that the prior empties has a finite score
LANES, MOST_READY = 32, 2**24  # test rows that share a pass, and the most numbers that are kept for them


class Stages:
    """All models at once. Arrays over rows run through the rows of one model after another."""

    def __init__(self, models: Sequence[Leaves], weights: Array, averaging: Averaging) -> None:
        self._averaging, self._n_models = averaging, len(models)
        masses = averaging.prior * weights
        self._masses = masses.sum(axis=0) / masses.sum(axis=0).mean()
        self._weights = weights / masses.sum(axis=0).mean() if np.ptp(weights, axis=0).any() else None
        self._width = 1 + max(int(part.max()) for leaves in models for part in (leaves.train, leaves.test))
        n_stages = max(len(leaves.train) for leaves in models)
        self._train = np.concatenate([self._placed(m.train, k, n_stages) for k, m in enumerate(models)], axis=2)
        self._test = np.stack([self._placed(m.test, k, n_stages) for k, m in enumerate(models)], axis=3)
        # A model that stopped early has a rate of 0 from there on.
        rates = [
            [1, *(1 - (1 - (m.rate or 0)) ** STAGE_REPEATS) * (np.arange(n_stages) < len(m.train))] for m in models
        ]
        self._run(masses[1:] if len(masses) == 2 else masses, masses.sum(axis=0), np.array(rates).T)
        self._n_lanes = int(np.clip(MOST_READY // self._curvatures[0].size, 1, LANES))
        self._ready: dict[int, dict[int, Array]] = {}  # by output and test row

    def _placed(self, leaves: Array, model: int, n_stages: int) -> Array:
        """Numbered so that no two models share a leaf. The classes' shares at the start are a stage of one leaf."""
        return np.asarray(np.pad(leaves, ((1, n_stages - len(leaves)), (0, 0), (0, 0))) + np.int32(model * self._width))

    def _sums(self, leaf: Array, values: Array) -> Array:
        return np.bincount(leaf, values, self._n_models * self._width)

    def _leaves(self, table: Array, output: int) -> Array:
        return table[:, min(output, table.shape[1] - 1)]  # the outputs may share one tree

    def _run(self, class_masses: Array, totals: Array, rates: Array) -> None:
        """Keeps each stage's curvatures (outputs x rows), and each leaf's rate over its curvature."""
        unit, n_outputs = totals.mean(), len(class_masses)
        targets, totals = np.tile(class_masses / unit, self._n_models), np.tile(totals / unit, self._n_models)
        shares = np.clip(targets.mean(axis=1, keepdims=True), LEAST_SHARE, 1 - LEAST_SHARE)
        scores = np.log(shares / (1 - shares) if n_outputs == 1 else shares) + np.zeros(targets.shape)
        self._curvatures = np.empty((len(rates), *targets.shape), dtype=np.float32)
        self._gains = np.empty((len(rates), n_outputs, self._n_models * self._width))
        self._mean_predicted = np.zeros(targets.shape)
        for stage, rate in enumerate(rates):
            predicted = expit(scores) if n_outputs == 1 else softmax(scores, axis=0)
            self._mean_predicted += predicted / len(rates)
            self._curvatures[stage] = totals * predicted * (1 - predicted)
            for output in range(n_outputs):
                leaf = self._leaves(self._train, output)[stage]
                gain = np.repeat(rate, self._width) / (self._sums(leaf, self._curvatures[stage, output]) + RIDGE)
                scores[output] += (gain * self._sums(leaf, targets[output] - totals * predicted[output]))[leaf]
                self._gains[stage, output] = gain

    def effects(self, query: Query, contrast: Array) -> list[Effects]:
        first = len(contrast) - self._gains.shape[1]  # of two classes, only the second has a score
        classes = first + np.flatnonzero(contrast[first:])
        pulls = [self._pulls(query, int(label) - first).reshape(self._n_models, -1) for label in classes]
        if self._weights is None:
            return [self._averaging.of(np.stack(pulls, axis=1) * np.outer(contrast[classes], self._masses), classes)]
        by_model = np.zeros((self._n_models, *self._weights.shape))
        for label, pull in zip(classes, pulls, strict=True):
            predicted = self._mean_predicted[label - first].reshape(self._n_models, 1, -1)
            misses = (np.arange(len(contrast)) == label)[:, None] - predicted
            by_model += contrast[label] * pull[:, None] * self._weights * misses
        return [self._averaging.of(by_model, np.arange(len(contrast)))]

    def _pulls(self, query: Query, output: int) -> Array:
        from psi_exact.encoders.gray.ensembles.backward import pulls  # Numba takes most of a second to load

        ready = self._ready.get(output, {})
        if query.position not in ready:
            positions = range(len(query.batch))[query.position :][: self._n_lanes]  # errors are scored in their order
            leaves, reached = self._leaves(self._train, output), self._leaves(self._test, output).take(positions, 1)
            found = pulls(leaves, reached, self._gains[:, output], self._curvatures[:, output])
            ready = self._ready[output] = dict(zip(positions, found, strict=True))
        return ready[query.position]
