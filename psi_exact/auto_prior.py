"""`prior="auto"`: how likely each label is to be wrong, from models that never saw it."""

import warnings
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone

from psi_exact.arrays import Array
from psi_exact.encoders import inputs, models
from psi_exact.encoders.predicting import class_scores, transformed
from psi_exact.encoders.training import Training, blamed_on_input, for_classes

FOLDS = 5
NOISE_RATE = 0.1
TEMPERATURE = 1.3
LEAST_CHANCE = 0.01  # no model's word against a label counts for more than 100 to 1


def auto_prior(training: Training, trusted: tuple[Any, Array] | None) -> Array:
    """P(true label), rows x classes."""
    observed, n_classes = training.observed, len(training.classes)
    order = np.random.default_rng(training.seed).permutation(len(observed))
    folds = np.empty_like(observed)
    folds[order[np.argsort(observed[order], kind="stable")]] = np.arange(len(observed)) % FOLDS
    evidence = np.zeros((len(observed), n_classes))
    with blamed_on_input('be fitted on part of the rows, as prior="auto" needs'), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model, X = (
            (training.template, training.X) if training.label_readers else (training.classifier, training.features)
        )
        for fold in np.unique(folds):
            rest, rows = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            weights = None if training.sample_weight is None else training.sample_weight[rest]
            known = (inputs.take_rows(X, rest), observed[rest], weights)
            evidence[rows] = _opinion(training, model, known, inputs.take_rows(X, rows), observed[rows])
        if trusted is not None:
            rows = trusted[0] if training.label_readers else transformed(training.parts, trusted[0])
            evidence += _opinion(training, model, (rows, trusted[1], None), X, observed)
    noise = np.where(np.eye(n_classes, dtype=bool), 1 - NOISE_RATE, NOISE_RATE / (n_classes - 1))
    return np.asarray(softmax(evidence / TEMPERATURE + np.log(noise)[observed], axis=1))


def _opinion(training: Training, model: Any, known: tuple[Any, Array, Any], X: Any, observed: Array) -> Array:
    """Log chances of each class. The model has no opinion on a row whose observed class it never saw."""
    rows, labels, weights = known
    present = np.bincount(labels, minlength=len(training.classes)) > 0
    chances = np.zeros((len(observed), len(present)))
    if present.sum() > 1:
        model = for_classes(clone(model), present)
        for name, value in model.get_params().items():
            if name.endswith("n_neighbors"):
                model.set_params(**{name: min(value, len(labels))})
            elif name.endswith("min_categories"):
                model.set_params(**{name: training.classifier.n_categories_})
        model.fit(rows, training.classes[labels], **models.weight_argument(model, weights))
        scores = class_scores(model, X)
        chances[:, present] = np.nan_to_num(scores) if hasattr(model, "predict_proba") else softmax(scores, axis=1)
    return np.asarray(np.log(np.maximum(chances, LEAST_CHANCE)) * present[observed, None])
