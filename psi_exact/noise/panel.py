"""Three unlike models that judge rows which they never saw, and how their verdicts are pooled."""

import warnings
from typing import Any

import numpy as np
from scipy import linalg
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression

from psi_exact.base.arrays import TINY, Array
from psi_exact.noise.confusion import HIGHEST_RATE, USUAL_RATE
from psi_exact.noise.space import NARROW, squared_distances

MOST_FOR_KERNEL, MOST_FOR_TREES, MOST_FOR_LINEAR = 800, 1200, 10_000  # rows, which keep each member to a second or so
MOST_FOR_FIVE_FOLDS = 2500  # rows; with more, three folds teach as well
LINEAR_ROW_WEIGHT = 10  # weakens the penalty as C=10 does, in words that every scikit-learn version takes
LINEAR_TOLERANCE = 3e-4  # a looser fit than the default judges labels as well
N_TREES = 30  # enough for a vote in steps of the floor below
LINEAR_FLOOR, TREES_FLOOR = 1e-3, 0.03  # added to probabilities, so that no member can rule a class out
KERNEL_RIDGE = 0.3  # the variance of a label about the kernel's smooth fit
KERNEL_SCALE = 5  # turns that fit, from 0 to 1, into about a log-probability
ROWS_AT_ONCE = 1000  # bounds the kernel's memory
NOISY_SLACK = 6  # noise blurs the members, so their weights must be freer to grow
LEAST_RATE = 0.005  # no class is free of wrong labels
SHRINKAGE = 3.0  # of the pool's weights towards their defaults, in rows
RATE_SHRINKAGE = 100.0  # a standard deviation of 0.1 around the usual rate
RATE_UNIT = 0.1  # puts rates on the scale of the other parameters


def held_out(X: Any, labels: Array, weights: Array, groups: Array, n_classes: int, rng: np.random.Generator) -> Array:
    """Members x classes x rows of log-scores. Rows of weight 0 teach nothing; equal rows stay in one fold."""
    X = X.astype(float)  # in single precision, the solvers' round-off would show in the prior
    teachers = rng.permutation(np.flatnonzero(weights))
    n_folds = 5 if len(teachers) <= MOST_FOR_FIVE_FOLDS else 3
    # Groups are dealt out class by class, so that a small class is spread over the folds.
    dealt = groups[np.concatenate([teachers[np.argsort(labels[teachers], kind="stable")], np.arange(len(groups))])]
    folds = (np.argsort(np.argsort(np.unique(dealt, return_index=True)[1])) % n_folds)[groups]
    scores = np.zeros((3, n_classes, len(groups)))
    for fold in np.unique(folds):
        known, rows = teachers[folds[teachers] != fold], np.flatnonzero(folds == fold)
        scores[..., rows] = opinions(X, labels, weights, known, rows, n_classes, rng)
    return scores


def opinions(
    X: Any, labels: Array, weights: Array, known: Array, rows: Array, n_classes: int, rng: np.random.Generator
) -> Array:
    """The members' log-scores for `rows`, after learning from `known`, or from the first of them if they are many."""
    scores, asked = np.zeros((3, n_classes, len(rows))), X[rows]

    def log_probabilities(model: Any, most: int, floor: float, weights: Array) -> Array:
        some, probabilities = known[:most], np.zeros((n_classes, len(rows)))
        if len(np.unique(labels[some])) > 1:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                model.fit(X[some], labels[some], sample_weight=weights[some])
            probabilities[model.classes_] = model.predict_proba(asked).T
        return np.log(probabilities + floor)

    if len(np.unique(labels[known])) < 2:
        return scores
    linear = LogisticRegression(solver="lbfgs", tol=LINEAR_TOLERANCE)
    scores[0] = scores[1] = log_probabilities(linear, MOST_FOR_LINEAR, LINEAR_FLOOR, LINEAR_ROW_WEIGHT * weights)
    if X.shape[1] <= NARROW:  # trees are slow and weak on text
        trees = ExtraTreesClassifier(N_TREES, min_samples_leaf=2, random_state=int(rng.integers(2**31)))
        scores[1] = log_probabilities(trees, MOST_FOR_TREES, TREES_FLOOR, weights)

    some = known[:MOST_FOR_KERNEL]
    targets, centres = np.eye(n_classes)[labels[some]], X[some]
    mean = np.average(targets, axis=0, weights=weights[some])
    kernel = np.exp(-0.5 * squared_distances(centres, centres)) + np.diag(KERNEL_RIDGE / weights[some])
    duals = linalg.cho_solve(linalg.cho_factor(kernel), targets - mean)
    for start in range(0, len(rows), ROWS_AT_ONCE):
        near = np.exp(-0.5 * squared_distances(asked[start : start + ROWS_AT_ONCE], centres))
        scores[2, :, start : start + ROWS_AT_ONCE] = KERNEL_SCALE * (mean + near @ duals).T
    return scores


def pooled(scores: Array, rows: Array, labels: Array, defaults: Array, are_noisy: bool) -> Array:
    """P(true class) for all rows, classes x rows, with a weight for each member and a bias for each class.

    These are fitted to the `labels` of `rows`. Noisy labels add a rate of wrong labels for each class, which is
    what keeps the surest predictions from being always right.
    """
    n_members, n_classes = scores.shape[:2]
    known, start = scores[..., rows], np.append(defaults, np.zeros(n_classes))
    shown = np.eye(n_classes)[:, labels]
    by_rate = (1 - shown) / (n_classes - 1) - shown
    shrinkage = SHRINKAGE / (NOISY_SLACK if are_noisy else 1)

    def believed_under(parameters: Array, scores: Array) -> Array:
        logits = np.tensordot(parameters[:n_members], scores, 1) + parameters[n_members : len(start), None]
        return np.asarray(softmax(logits, axis=0))

    def loss(parameters: Array) -> tuple[float, Array]:
        believed, strayed = believed_under(parameters, known), parameters[: len(start)] - start
        rates = parameters[len(start) :] * RATE_UNIT
        joint = believed * (shown + rates[:, None] * by_rate) + TINY
        total = joint.sum(axis=0)
        residuals = believed - joint / total
        gradient = np.append(np.tensordot(known, residuals, 2), residuals.sum(axis=1)) + shrinkage * strayed
        by_rates = RATE_SHRINKAGE * (rates - USUAL_RATE) - (believed * by_rate / total).sum(axis=1)
        penalty = shrinkage * strayed @ strayed + RATE_SHRINKAGE * ((rates - USUAL_RATE) ** 2).sum()
        return penalty / 2 - np.log(total).sum(), np.append(gradient, by_rates * RATE_UNIT * are_noisy)

    rate_bounds = (LEAST_RATE / RATE_UNIT, HIGHEST_RATE / RATE_UNIT) if are_noisy else (0, 0)
    bounds = [(0, None)] * n_members + [(None, None)] * n_classes + [rate_bounds] * n_classes
    first = np.append(start, np.full(n_classes, are_noisy * USUAL_RATE / RATE_UNIT))
    return believed_under(minimize(loss, first, jac=True, bounds=bounds, tol=1e-7).x, scores)
