"""Log-odds with a Gaussian prior, after some of their outcomes are seen: Laplace's approximation."""

import numpy as np
from scipy import linalg
from scipy.special import expit, log_expit

from psi_exact.base.arrays import Array

MOST_STEPS = 50  # Newton's method takes under ten
SETTLED = 1e-9  # a gain in the log-posterior that is none
HALVINGS = 30  # of a step that overshoots


class Posterior:
    """Another log-odds moves by its covariances with these, times `weights`.

    `left_out` is each log-odds as the other outcomes alone would put it.
    """

    def __init__(self, mean: Array, covariance: Array, outcomes: Array) -> None:
        def height(weights: Array) -> float:
            moves = covariance @ weights
            return float(log_expit(np.where(outcomes, 1, -1) * (mean + moves)).sum() - weights @ moves / 2)

        weights, gain = np.zeros(len(mean)), np.inf
        for _ in range(MOST_STEPS):
            moves = covariance @ weights
            roots = np.sqrt(expit(mean + moves) * expit(-mean - moves))
            factor = linalg.cholesky(np.eye(len(mean)) + roots[:, None] * covariance * roots, lower=True)
            if gain < SETTLED:
                break
            pull = roots**2 * moves + outcomes - expit(mean + moves)
            step = pull - roots * linalg.cho_solve((factor, True), roots * (covariance @ pull)) - weights
            before = height(weights)
            for _ in range(HALVINGS):
                if (gain := height(weights + step) - before) > -SETTLED:
                    break
                step /= 2
            weights = weights + step
        self.weights, self._roots, self._factor = weights, roots, factor
        self.log_evidence = height(weights) - float(np.log(factor.diagonal()).sum())
        unsure = covariance.diagonal() - self.explained(covariance)
        self.left_out = mean + moves - weights * unsure / (1 - unsure * roots**2)

    def explained(self, covariances: Array) -> Array:
        """The variance that the outcomes remove from other quantities. Each has a column of covariances with these."""
        whitened = linalg.solve_triangular(self._factor, self._roots[:, None] * covariances, lower=True)
        return np.asarray((whitened**2).sum(axis=0))
