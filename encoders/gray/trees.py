"""Trees and forests as a gray box: the splits stay, and the labels in the test row's leaves vote."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from psi_exact.base.arrays import Array
from psi_exact.base.errors import UnsupportedError
from psi_exact.encoders.gray.margins import Margin, from_the_mean, share_bias
from psi_exact.encoders.prior import Prior
from psi_exact.learners.class_weights import ClassWeights
from psi_exact.learners.queries import Query
from psi_exact.learners.training import Training

KINDS = (RandomForestClassifier, ExtraTreesClassifier)


def leaves_of(trees: Any, features: Any) -> Array:
    """Each row's leaf in each tree, trees x rows, with the features converted only once."""
    X = sparse.csr_matrix(features, dtype=np.float32) if sparse.issparse(features) else np.asarray(features, np.float32)
    return np.array([tree.tree_.apply(X) for tree in trees], dtype=np.int32)


class TreesGray:
    def __init__(self, training: Training, prior: Prior) -> None:
        model = training.classifier
        if model.monotonic_cst is not None or isinstance(model.class_weight, list):
            raise UnsupportedError("The gray box for trees takes no monotonic_cst, and no list as class_weight.")
        self._prior, self._trees = prior, getattr(model, "estimators_", [model])
        self._class_weights = ClassWeights(training, hasattr(model, "estimators_"))
        leaves = leaves_of(self._trees, training.features)
        weights = np.broadcast_to(training.weights, leaves.shape)
        if getattr(model, "bootstrap", False):
            weights = np.array([np.bincount(drawn, minlength=leaves.shape[1]) for drawn in model.estimators_samples_])
            if model.class_weight not in (None, "balanced_subsample"):
                # Rows were drawn in proportion to the weight of their observed class.
                weights = weights / np.maximum(self._class_weights.at(prior.observed_classes), 1e-100)[prior.observed]
        sizes = np.array([tree.tree_.node_count for tree in self._trees])
        self._firsts = sizes.cumsum() - sizes
        trees, rows = np.nonzero(weights)
        cells = (leaves[trees, rows] + self._firsts[trees], rows)
        self._members = sparse.csr_array((weights[trees, rows], cells), (sizes.sum(), leaves.shape[1]), dtype=float)

    def margin(self, query: Query, rival: int) -> Margin:
        prior, chances = self._prior, self._prior.by_class
        members = self._members[leaves_of(self._trees, query.features)[:, 0] + self._firsts]
        votes = np.eye(prior.n_classes)[query.expected] - np.eye(prior.n_classes)[rival] + share_bias(query)
        class_weights = self._class_weights.at(chances)
        if len(self._trees) == 1:
            # Only the sign matters, so votes need not be shares, and whole votes need no rounding.
            effects = np.outer(class_weights * votes, members.toarray())
            observed = float((effects * prior.observed_classes).sum())
            rebalanced = self._class_weights.rebalanced(effects, chances)
            return Margin(observed + from_the_mean(0, rebalanced - effects, prior).observed, rebalanced)
        counts = members @ chances.T * class_weights
        sizes = np.maximum(counts.sum(axis=1), 1e-100)
        leads = counts @ votes / sizes
        effects = class_weights[:, None] * ((votes[:, None] - leads) / sizes @ members)
        return from_the_mean(float(leads.sum()), self._class_weights.rebalanced(effects, chances), prior)
