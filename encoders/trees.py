"""Trees and forests as a gray box: the splits stay, and the labels in the test row's leaves vote."""

from typing import Any

import numpy as np
from psi_exact.encoders.doubt import Doubt
from psi_exact.encoders.margins import Margin, duel, share_bias
from psi_exact.encoders.query import Query
from psi_exact.encoders.training import Training
from scipy import sparse

from psi_exact.arrays import Array


class Leaves:
    """Which training rows fall into each leaf of some trees. `members` is nodes of all trees x rows."""

    def __init__(self, trees: list[Any], features: Any) -> None:
        self._trees = trees
        sizes = np.array([tree.tree_.node_count for tree in trees])
        self._firsts, self._n_nodes = sizes.cumsum() - sizes, int(sizes.sum())
        self.of_training = self.of(features)

    def of(self, features: Any) -> Array:
        """Trees x rows."""
        if sparse.issparse(features):
            X = sparse.csr_matrix(features, dtype=np.float32)
        else:
            X = np.asarray(features, dtype=np.float32)
        return np.array([tree.tree_.apply(X) + first for tree, first in zip(self._trees, self._firsts, strict=True)])

    def members(self, values: Array) -> Any:
        """Nodes x rows, holding each row's value for the tree (trees x rows) in its leaf."""
        rows = np.broadcast_to(np.arange(values.shape[1]), values.shape)
        cells = (self.of_training.ravel(), rows.ravel())
        return sparse.csr_array((values.ravel(), cells), shape=(self._n_nodes, values.shape[1]))


class TreesGray:
    def __init__(self, training: Training, doubt: Doubt) -> None:
        self._doubt = doubt
        self._leaves = Leaves([training.classifier], training.features)
        self._members = self._leaves.members(training.weights[None])

    def margin(self, query: Query, rival: int) -> Margin:
        observed = self._doubt.observed
        pull = self._members[self._leaves.of(query.features)[:, 0]].sum(axis=0)
        effects = duel(query, rival, self._doubt.n_classes, pull)
        return Margin(effects[observed, np.arange(len(observed))].sum() + share_bias(query) * pull.sum(), effects)
