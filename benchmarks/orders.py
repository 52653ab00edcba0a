"""The orders in which our peers would have the training labels checked. Beliefs are classes x rows."""

import numpy as np
from cleanlab.data_valuation import data_shapley_knn
from cleanlab.rank import get_label_quality_scores
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics.pairwise import cosine_similarity, euclidean_distances
from sklearn.model_selection import StratifiedKFold, cross_val_predict

NEIGHBOURS = 10
SHARPNESS = 3  # of the similarity


def best_first(suspicion):
    return np.argsort(-suspicion, kind="stable")


def out_of_fold(model, X, y):
    return cross_val_predict(model, X, y, cv=StratifiedKFold(5, shuffle=True, random_state=0), method="predict_proba").T


def from_clean_rows(model, X, X_clean, y_clean, n_classes):
    fitted, beliefs = clone(model).fit(X_clean, y_clean), np.zeros((n_classes, X.shape[0]))
    beliefs[fitted.classes_] = fitted.predict_proba(X).T
    return beliefs


def by_cleanlab(beliefs, y):
    return best_first(-get_label_quality_scores(y, beliefs.T))


def by_cleanlab_shapley(X, y):
    return best_first(-data_shapley_knn(y, features=X.toarray() if sparse.issparse(X) else X, k=NEIGHBOURS))


def by_doubt(beliefs, y):
    return best_first(-beliefs[y, np.arange(len(y))])


def by_best_change(gains, y):
    return best_first(np.where(np.eye(len(gains))[:, y], -np.inf, gains).max(axis=0))


def by_expected_gain(gains, beliefs):
    return best_first((gains.clip(0) * beliefs).sum(axis=0))


def by_similarity(X, y, x, expected, beliefs):
    """Rows like the test row that may really have its class."""
    return best_first(cosine_similarity(x, X)[0].clip(0) ** SHARPNESS * beliefs[expected] * (y != expected))


def knn_shapley(X, y, X_test, y_test):
    """Minus each training row's Shapley value for each test row's nearest-neighbour vote: test rows x rows."""
    order = np.argsort(euclidean_distances(X_test, X), axis=1)
    agrees, ranks = (y[order] == y_test[:, None]) * 1.0, np.arange(1, len(y) + 1)
    steps = -np.diff(agrees, axis=1, append=0) / np.maximum(ranks, NEIGHBOURS)
    values = np.empty(order.shape)
    np.put_along_axis(values, order, steps[:, ::-1].cumsum(axis=1)[:, ::-1], axis=1)
    return -values
