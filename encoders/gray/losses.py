"""The losses of linear classifiers, for rows that belong to several classes in part."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
from scipy.special import expit, softmax

from psi_exact.base.arrays import Array

HINGE_WIDTH = 0.25  # a hinge has no curvature, so its corner is rounded over about this much of the margin
Curve = Callable[[Array], tuple[Array, Array, Array]]


def logistic(margins: Array) -> tuple[Array, Array, Array]:
    """Like each curve here: the loss at a signed margin, and its first two derivatives."""
    miss = expit(-margins)
    return np.logaddexp(0, -margins), -miss, miss * (1 - miss)


def squared(margins: Array) -> tuple[Array, Array, Array]:
    return (1 - margins) ** 2, 2 * (margins - 1), np.full(margins.shape, 2.0)


def half_squared(margins: Array) -> tuple[Array, Array, Array]:
    value, slope, bend = squared(margins)
    return value / 2, slope / 2, bend / 2


def squared_hinge(margins: Array) -> tuple[Array, Array, Array]:
    short = np.maximum(1 - margins, 0)
    return short**2, -2 * short, 2.0 * (short > 0)


def hinge(margins: Array) -> tuple[Array, Array, Array]:
    value, slope, bend = logistic((margins - 1) / HINGE_WIDTH)
    return value * HINGE_WIDTH, slope, bend / HINGE_WIDTH


def modified_huber(margins: Array) -> tuple[Array, Array, Array]:
    value, slope, bend = squared_hinge(np.maximum(margins, -1))
    return value - 4 * np.minimum(margins + 1, 0), slope, bend * (margins > -1)


class Loss(Protocol):
    """Scores are outputs x rows. `masses` is how much of each row counts for each class: classes x rows."""

    def expand(self, scores: Array, masses: Array) -> tuple[float, Array, Array, Array | None]:
        """The loss, its gradient, and each row's Hessian as a diagonal less the outer square of a vector."""

    def pulls(self, scores: Array) -> Callable[[Array], Array]:
        """How fast the loss of each class falls as the scores move in a given direction: classes x rows."""


@dataclass(frozen=True)
class OneAgainstRest:
    curve: Curve
    signs: Array  # for each class, +1 or -1

    def expand(self, scores: Array, masses: Array) -> tuple[float, Array, Array, None]:
        sides = np.array([[1.0], [-1.0]])
        mass = (self.signs == sides) @ masses
        value, slope, bend = self.curve(sides * scores)
        gradient = (mass * slope * sides).sum(axis=0, keepdims=True)
        return float((mass * value).sum()), gradient, (mass * bend).sum(axis=0, keepdims=True), None

    def pulls(self, scores: Array) -> Callable[[Array], Array]:
        signs = self.signs[:, None]
        return partial(np.multiply, -signs * self.curve(signs * scores)[1])


class Softmax:
    def expand(self, scores: Array, masses: Array) -> tuple[float, Array, Array, Array]:
        scores, totals = scores - scores.max(axis=0), masses.sum(axis=0)
        odds = np.exp(scores)
        sums = odds.sum(axis=0)
        expected = odds * (totals / sums)
        value = float(totals @ np.log(sums) - np.vdot(masses, scores))
        return value, expected - masses, expected, odds * (np.sqrt(totals) / sums)

    def pulls(self, scores: Array) -> Callable[[Array], Array]:
        return partial(_less_its_mean, softmax(scores, axis=0))


def _less_its_mean(predicted: Array, response: Array) -> Array:
    return np.asarray(response - np.einsum("cr,cr->r", predicted, response))
