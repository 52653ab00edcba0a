"""A penalised linear model's optimum, and how it answers a small push."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.encoders.gray.hessians import Curvature, Hessian, hessian
from psi_exact.encoders.gray.losses import Loss
from psi_exact.encoders.gray.products import times_transposed

MOST_STEPS = 50  # Newton's method takes about five from the model's own fit
TOLERANCE, STEP_TOLERANCE = 1e-10, 1e-3  # relative; a step need not be precise, since the next one mends it
HALVINGS = 60  # of a step, which is then below a float's precision
ENOUGH_DESCENT = 1e-4  # Armijo's usual share of what a step promises
SETTLED, ROUND_OFF = 1e-17, 1e-13  # against the loss: a promise that is nothing, and a rise that is none
MOST_NEARBY_STEPS, NEARBY_STEP_TOLERANCE = 12, 0.1
NEARBY_LAST_STEP = 0.05  # of the first; what is left after it is several times smaller


@dataclass(frozen=True, eq=False)
class Point:
    coefficients: Array
    value: float
    gradient: Array
    curvature: Curvature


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
        return times_transposed(coefficients, self.design)

    def at(self, coefficients: Array) -> Point:
        value, gradient, diagonal, outer = self.loss.expand(self.scores(coefficients), self.masses)
        value += float((coefficients * (self.ridge * coefficients / 2 + self.tilt)).sum())
        gradient = (gradient @ self.design + self.ridge * coefficients + self.tilt) * self.free
        return Point(coefficients, value, gradient, Curvature(self.design, diagonal, outer, self.ridge, self.free))


def optimum(problem: Problem, start: Array) -> tuple[Array, Hessian]:
    """Newton's method, run to the end so that the result does not depend on the model's own solver."""
    point = problem.at(start)
    for _ in range(MOST_STEPS):
        solver = hessian(point.curvature)
        step = solver.solve(point.gradient, STEP_TOLERANCE)
        if np.vdot(step, point.gradient) <= SETTLED * (1 + abs(point.value)):
            return point.coefficients - step, solver
        point = _downhill(problem, point, step)
    return point.coefficients, solver


def nearby_optimum(problem: Problem, start: Array, solver: Hessian) -> Array | None:
    """Roughly, from a `start` whose Hessian is known. None if that does not get there soon."""
    point, promises = problem.at(start), []
    for _ in range(MOST_NEARBY_STEPS):
        step = solver.solve(point.gradient, NEARBY_STEP_TOLERANCE)
        promises.append(np.vdot(step, point.gradient))
        if promises[-1] <= NEARBY_LAST_STEP**2 * promises[0]:
            return np.asarray(point.coefficients - step)
        point = _downhill(problem, point, step)
        solver = solver.moved_to(point.curvature)
    return None


def _downhill(problem: Problem, point: Point, step: Array) -> Point:
    promised = np.vdot(step, point.gradient)
    for share in 0.5 ** np.arange(HALVINGS):
        trial = problem.at(point.coefficients - share * step)
        if trial.value <= point.value - ENOUGH_DESCENT * share * promised + ROUND_OFF * abs(point.value):
            break
    return trial
