"""The orders in which our peers, and two halves of our own method, would have the training labels checked."""

import numpy as np
from cleanlab.data_valuation import data_shapley_knn
from cleanlab.rank import get_label_quality_scores
from sklearn.base import clone
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from psi_exact.encoders import catalogue
from psi_exact.encoders.gray.averaging import Averaging
from psi_exact.encoders.gray.leaves import read_leaves
from psi_exact.encoders.gray.margins import duel
from psi_exact.encoders.prior import Prior
from psi_exact.learners.inputs import dense
from psi_exact.learners.queries import Queries
from psi_exact.learners.training import Training

NEIGHBOURS = 10


def cleanlab_doubt(model, X, y):
    chances = cross_val_predict(
        model, X, y, cv=StratifiedKFold(5, shuffle=True, random_state=0), method="predict_proba"
    )
    return -get_label_quality_scores(y, chances)


def cleanlab_shapley(X, y):
    return -data_shapley_knn(y, features=dense(X), k=NEIGHBOURS)


def trusted_doubt(model, X, y, X_trusted, y_trusted):
    fitted = clone(model).fit(X_trusted, y_trusted)
    return -(fitted.predict_proba(X) * (fitted.classes_ == y[:, None])).sum(axis=1)


def knn_shapley(X, y, X_test, y_test):
    """Minus each training row's Shapley value for each test row's nearest-neighbour vote: test rows x rows."""
    order = np.argsort(euclidean_distances(X_test, X), axis=1)
    agrees, ranks = (y[order] == y_test[:, None]) * 1.0, np.arange(1, len(y) + 1)
    steps = -np.diff(agrees, axis=1, append=0) / np.maximum(ranks, NEIGHBOURS)
    values = np.empty(order.shape)
    np.put_along_axis(values, order, steps[:, ::-1].cumsum(axis=1)[:, ::-1], axis=1)
    return -values


def flip_influence(model, X, y, X_test, y_test):
    """First-order gain in each test row's margin from giving each row each class: test rows x classes x rows."""
    training = Training(model, X, y, None, 0)
    prior = Prior.for_one_prior(y, training.read_prior(0))
    chances = training.fitted.predict_proba(X_test)
    rivals = np.where(np.eye(chances.shape[1])[y_test], -1, chances).argmax(axis=1)
    queries = Queries(training, X_test, y_test, chances.argmax(axis=1))
    box = catalogue.formula(training, prior) or catalogue.trees_gray_box(
        training, [read_leaves(training.fitted, X, X_test)], Averaging(np.empty(0), prior.by_class)
    )
    contrasts = [duel(*pair, prior.n_classes) for pair in zip(y_test, rivals, strict=True)]
    effects = np.array([box.effects(queries[k], contrast)[0].by_class for k, contrast in enumerate(contrasts)])
    return effects - effects[:, y, np.arange(len(y))][:, None], 1 - chances[np.arange(len(y_test)), y_test]
