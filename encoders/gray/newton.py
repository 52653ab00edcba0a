"""A penalised linear model's optimum, and how it answers a small push."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.encoders.gray.hessians import Curvature, Hessian, hessian
from psi_exact.encoders.gray.losses import Loss

MOST_STEPS = 50  # Newton's method takes about five from the model's own fit
TOLERANCE, STEP_TOLERANCE = 1e-10, 1e-3  # relative; a step need not be precise, since the next one mends it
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

    def expand(self, coefficients: Array) -> tuple[float, Array, Curvature]:
        value, gradient, diagonal, outer = self.loss.expand(self.scores(coefficients), self.masses)
        value += float((coefficients * (self.ridge * coefficients / 2 + self.tilt)).sum())
        gradient = (gradient @ self.design + self.ridge * coefficients + self.tilt) * self.free
        return value, gradient, Curvature(self.design, diagonal, outer, self.ridge, self.free)


def optimum(problem: Problem, start: Array) -> tuple[Array, Hessian]:
    """Newton's method, run to the end so that the result does not depend on the model's own solver."""
    coefficients, (value, gradient, curvature) = start, problem.expand(start)
    for _ in range(MOST_STEPS):
        solver = hessian(curvature)
        step = solver.solve(gradient, STEP_TOLERANCE)
        promised = float((step * gradient).sum())
        if promised <= SETTLED * (1 + abs(value)):
            return coefficients - step, solver
        for share in 0.5 ** np.arange(HALVINGS):
            trial = problem.expand(coefficients - share * step)
            if trial[0] <= value - ENOUGH_DESCENT * share * promised + ROUND_OFF * abs(value):
                break
        coefficients, (value, gradient, curvature) = coefficients - share * step, trial
    return coefficients, solver
