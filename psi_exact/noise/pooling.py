"""From the scores of several smooth fits to the chances of the classes. Arrays end in classes x rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from psi_exact.base.arrays import TINY, Array
from psi_exact.noise.confusion import HIGHEST_RATE, USUAL_RATE

USUAL_WEIGHT, WEIGHT_DEVIATION = 2.0, 3.0  # a score runs from 0 to 1, and a few times that is a log-probability
MOST_FOR_A_POOL = 4000  # rows, which settle its few parameters
LEAST_RATE = 0.0005  # of labels that are wrong at random, even where none is allowed for
RATE_UNIT = 0.1  # puts rates on the scale of the other parameters; the classes' rates differ by about as much


@dataclass(frozen=True, eq=False)
class Sample:
    """The `rows` that a pool is fitted to, with their `labels` and `weights`."""

    rows: Array
    labels: Array
    weights: Array


@dataclass(frozen=True, eq=False)
class Pool:
    """`believed` is P(true class) for all rows. `log_evidence` is about how well the pool would foresee its sample."""

    believed: Array
    rates: Array
    log_evidence: float

    @cached_property
    def shown(self) -> Array:
        """P(label), once each class's share of wrong labels is spread over the others."""
        lost = self.believed * self.rates[:, None]
        return np.asarray(self.believed - lost + (lost.sum(axis=0) - lost) / (len(lost) - 1))


def pooled(
    scores: Array, sample: Sample, *, is_noisy: bool = False, offsets: Array | None = None, leeway: Array | float = 1.0
) -> Pool:
    """A softmax of the `offsets`, the weighted `scores`, and a bias for each class whose deviation is `leeway`.

    A noisy sample adds a rate of wrong labels for each class, which keeps the surest beliefs from being always right.
    No weight is negative: a fit that leaves a row out leans away from its label, and so would give that label away.
    """
    n_scores, n_classes = scores.shape[:2]
    offsets = np.zeros(scores.shape[1:]) if offsets is None else offsets
    known, known_offsets, weights = scores[..., sample.rows], offsets[:, sample.rows], sample.weights
    shown = np.eye(n_classes)[:, sample.labels]
    by_rate = (1 - shown) / (n_classes - 1) - shown
    usual = np.append(np.full(n_scores, USUAL_WEIGHT), np.zeros(n_classes))
    deviations = np.append(np.full(n_scores, WEIGHT_DEVIATION), np.broadcast_to(leeway, n_classes))

    def believed_under(parameters: Array, scores: Array, offsets: Array) -> Array:
        logits = np.tensordot(parameters[:n_scores], scores, 1) + parameters[n_scores : len(usual), None] + offsets
        return np.asarray(softmax(logits, axis=0))

    def loss(parameters: Array) -> tuple[float, Array]:
        believed, steps = believed_under(parameters, known, known_offsets), parameters[len(usual) :]
        strayed, apart = (parameters[: len(usual)] - usual) / deviations, steps - steps.mean()
        joint = believed * (shown + RATE_UNIT * steps[:, None] * by_rate) + TINY
        total = joint.sum(axis=0)
        residuals = (believed - joint / total) * weights
        gradient = np.append(np.tensordot(known, residuals, 2), residuals.sum(axis=1)) + strayed / deviations
        by_steps = apart + RATE_UNIT / USUAL_RATE / n_classes - RATE_UNIT * (believed * by_rate / total) @ weights
        penalty = (strayed @ strayed + apart @ apart) / 2 + steps.mean() * RATE_UNIT / USUAL_RATE
        return penalty - np.log(total) @ weights, np.append(gradient, by_steps)

    least, first, most = (
        np.array([LEAST_RATE, USUAL_RATE / 2, HIGHEST_RATE] if is_noisy else [LEAST_RATE] * 3) / RATE_UNIT
    )
    bounds = [(0, None)] * n_scores + [(None, None)] * n_classes + [(least, most)] * n_classes
    found = minimize(loss, np.append(usual, np.full(n_classes, first)), jac=True, bounds=bounds, tol=1e-10)
    believed = believed_under(found.x, scores, offsets)
    information = _information(known, believed[:, sample.rows], weights) * np.outer(deviations, deviations)
    price = np.linalg.slogdet(np.eye(len(usual)) + information)[1] / 2  # Laplace's, for what was fitted
    return Pool(believed, found.x[len(usual) :] * RATE_UNIT, float(-found.fun - price))


def _information(scores: Array, believed: Array, weights: Array) -> Array:
    """Fisher's, on the scores' weights and the classes' biases."""
    masses, centred = believed * weights, scores - (believed * scores).sum(axis=1, keepdims=True)
    by_class = (centred * masses).sum(axis=2)
    of_weights = np.einsum("scr,tcr->st", centred * masses, centred)
    return np.block([[of_weights, by_class], [by_class.T, np.diag(masses.sum(axis=1)) - masses @ believed.T]])
