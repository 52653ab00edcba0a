"""A penalised linear model's optimum, and how it answers a small push."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, cg

from psi_exact.base.arrays import TINY, Array
from psi_exact.base.errors import UnsupportedError
from psi_exact.encoders.gray.losses import Loss
from psi_exact.learners.inputs import dense

MOST_FACTORISED = 1500  # unknowns; past this no square matrix is formed
JITTER = 1e-11  # relative; collinear features with no penalty have a singular Hessian
MOST_STEPS = 50  # Newton's method takes about five from the model's own fit
MOST_ITERATIONS = 5000  # of conjugate gradients; a problem that needs more is too ill-conditioned
TOLERANCE, STEP_TOLERANCE = 1e-10, 1e-6  # relative; a step need not be precise, since the next one mends it
HALVINGS = 60  # of a step, which is then below a float's precision
ENOUGH_DESCENT = 1e-4  # Armijo's usual share of what a step promises
SETTLED, ROUND_OFF = 1e-17, 1e-13  # against the loss: a promise that is nothing, and a rise that is none


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise loss(coefficients @ design.T) + sum(ridge * coefficients^2) / 2 + sum(tilt * coefficients).

    Coefficients are outputs x columns, and only the `free` ones move. An L1 penalty is such a tilt on the
    coefficients that are not 0.
    """

    design: Any
    loss: Loss
    masses: Array
    ridge: Array
    tilt: Array
    free: Array

    def scores(self, coefficients: Array) -> Array:
        return np.asarray((self.design @ coefficients.T).T)

    def expand(self, coefficients: Array) -> tuple[float, Array, Array, Array | None]:
        value, gradient, diagonal, outer = self.loss.expand(self.scores(coefficients), self.masses)
        value += float((coefficients * (self.ridge * coefficients / 2 + self.tilt)).sum())
        return value, (gradient @ self.design + self.ridge * coefficients + self.tilt) * self.free, diagonal, outer


class Hessian:
    """Factorised where it is small; else known only by its products, for conjugate gradients."""

    def __init__(self, problem: Problem, diagonal: Array, outer: Array | None) -> None:
        self._problem, self._diagonal, self._outer = problem, diagonal, outer
        self._factor = None
        design, free = problem.design, problem.free
        if free.size > MOST_FACTORISED:
            own = diagonal if outer is None else diagonal - outer**2
            self._scales = own @ (design * design) + problem.ridge + TINY
            return

        def gram(weights: Array) -> Array:
            if sparse.issparse(design):
                return dense(design.T @ (design * weights[:, None]))
            rooted = design * np.sqrt(weights)[:, None]
            return np.asarray(rooted.T @ rooted)

        matrix = linalg.block_diag(*map(gram, diagonal))
        jitter = JITTER * matrix.diagonal() + TINY
        if outer is not None:
            blocks = matrix.reshape(*free.shape, *free.shape)
            for a, b in zip(*np.triu_indices(len(outer)), strict=True):
                blocks[a, :, b] -= gram(outer[a] * outer[b])
        matrix[np.diag_indices_from(matrix)] += np.tile(problem.ridge, len(free)) + jitter
        self._factor = linalg.cho_factor(matrix[np.ix_(free.ravel(), free.ravel())], check_finite=False)

    def solve(self, push: Array, tolerance: float = TOLERANCE) -> Array:
        free, moves = self._problem.free, np.zeros(push.shape)
        if self._factor is not None:
            moves[free] = linalg.cho_solve(self._factor, push[free], check_finite=False)
            return moves

        def times(vector: Array) -> Array:
            moves[free] = vector
            scores = self._problem.scores(moves)
            bent = self._diagonal * scores
            if self._outer is not None:
                bent -= self._outer * (self._outer * scores).sum(axis=0)
            return np.asarray(
                (bent @ self._problem.design + (self._problem.ridge + JITTER * self._scales) * moves)[free]
            )

        scales = self._scales[free]
        operator = LinearOperator((len(scales),) * 2, times, dtype=float)
        solution, failed = cg(
            operator, push[free], rtol=tolerance, maxiter=MOST_ITERATIONS, M=sparse.diags_array(1 / scales)
        )
        if failed:
            raise UnsupportedError(
                "The model is too ill-conditioned for a gray box. Scale its features, or penalise it."
            )
        moves[free] = solution
        return moves


def optimum(problem: Problem, start: Array) -> tuple[Array, Hessian]:
    """Newton's method, run to the end so that the result does not depend on the model's own solver."""
    coefficients, (value, gradient, diagonal, outer) = start, problem.expand(start)
    for _ in range(MOST_STEPS):
        hessian = Hessian(problem, diagonal, outer)
        step = hessian.solve(gradient, STEP_TOLERANCE)
        promised = float((step * gradient).sum())
        if promised <= SETTLED * (1 + abs(value)):
            return coefficients - step, hessian
        for share in 0.5 ** np.arange(HALVINGS):
            trial = problem.expand(coefficients - share * step)
            if trial[0] <= value - ENOUGH_DESCENT * share * promised + ROUND_OFF * abs(value):
                break
        coefficients, (value, gradient, diagonal, outer) = coefficients - share * step, trial
    return coefficients, hessian
