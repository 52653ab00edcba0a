"""The orders in which our peers would have the training labels checked."""

import numpy as np
from cleanlab.data_valuation import data_shapley_knn
from cleanlab.rank import get_label_quality_scores
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import StratifiedKFold, cross_val_predict

NEIGHBOURS = 10


def cleanlab_doubt(model, X, y):
    chances = cross_val_predict(
        model, X, y, cv=StratifiedKFold(5, shuffle=True, random_state=0), method="predict_proba"
    )
    return -get_label_quality_scores(y, chances)


def cleanlab_shapley(X, y):
    return -data_shapley_knn(y, features=X.toarray() if sparse.issparse(X) else X, k=NEIGHBOURS)


def clean_doubt(model, X, y, X_clean, y_clean):
    fitted = clone(model).fit(X_clean, y_clean)
    return -(fitted.predict_proba(X) * (fitted.classes_ == y[:, None])).sum(axis=1)


def knn_shapley(X, y, X_test, y_test):
    """Minus each training row's Shapley value for each test row's nearest-neighbour vote: test rows x rows."""
    order = np.argsort(euclidean_distances(X_test, X), axis=1)
    agrees, ranks = (y[order] == y_test[:, None]) * 1.0, np.arange(1, len(y) + 1)
    steps = -np.diff(agrees, axis=1, append=0) / np.maximum(ranks, NEIGHBOURS)
    values = np.empty(order.shape)
    np.put_along_axis(values, order, steps[:, ::-1].cumsum(axis=1)[:, ::-1], axis=1)
    return -values
