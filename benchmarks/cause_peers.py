"""What cleanlab's Datalab and clusters of influence vectors say of a model's errors. It uses nothing of psi-exact."""

import contextlib
import io
from itertools import product

import numpy as np
from cleanlab import Datalab
from cleanlab.filter import find_label_issues
from influence import influence
from runs import stacked
from scipy import sparse
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

NEIGHBOURS = 10
N_SLICES = (5, 10, 25)  # InfEmbed's number of clusters; the summary takes the best for each plant


class Peers:
    """For the model as it is fitted on the planted table."""

    def __init__(self, model, data):
        self.data, self.fitted = data, clone(model).fit(data.X, data.y)
        self.X, self.X_test = (self.fitted[0].transform(X).astype(float) for X in (data.X, data.X_test))
        self.chances = self.fitted.predict_proba(data.X_test)
        self.predicted = self.chances.argmax(axis=1)
        self.out_of_fold = cross_val_predict(self.fitted[-1], self.X, data.y, method="predict_proba")

    def wrong_test_labels(self):
        return find_label_issues(self.data.y_test, self.chances, n_jobs=1)

    def datalab(self):
        """A kind for each test row, and for each the flagged training rows that are nearest to it.

        Datalab names no cause of an error. It audits both tables as one, and its flags are read in the obvious way.
        """
        data, n = self.data, len(self.data.y)
        chances = np.vstack([self.out_of_fold, self.chances])
        X, labels = stacked([self.X, self.X_test]), np.append(data.y, data.y_test)
        with contextlib.redirect_stdout(io.StringIO()):
            lab = Datalab({"y": labels}, label_name="y")
            kinds = {"label": {"clean_learning_kwargs": {"find_label_issues_kwargs": {"n_jobs": 1}}}}
            kinds |= {"outlier": {}, "near_duplicate": {}}
            lab.find_issues(pred_probs=chances, features=X.toarray() if sparse.issparse(X) else X, issue_types=kinds)
        issues, twins = lab.get_issues(), lab.get_issues("near_duplicate")["near_duplicate_sets"][n:]
        is_flagged = issues["is_label_issue"].to_numpy()
        near = NearestNeighbors(n_neighbors=NEIGHBOURS).fit(self.X).kneighbors(self.X_test, return_distance=False)
        sets = [rows[is_flagged[rows] & (data.y[rows] != label)] for rows, label in zip(near, data.y_test, strict=True)]
        conditions = {
            "conflicting copies": [
                any(k < n and labels[k] != label for k in rows) for rows, label in zip(twins, data.y_test, strict=True)
            ],
            "unlike training": issues["is_outlier_issue"][n:],
            "labels": [len(rows) >= NEIGHBOURS / 3 for rows in sets],
            "test label": is_flagged[n:],
        }
        return np.select(list(map(np.asarray, conditions.values())), list(conditions), "model"), sets

    def slices(self):
        """For each number of clusters: the errors of the worst slice. And each row's list, by influence x doubt.

        InfEmbed clusters embeddings whose distances are about those of the influence vectors. Here the vectors
        themselves are clustered, as they are and at length 1. The worst slice is the one with the most errors beyond
        the overall rate.
        """
        data, rows = self.data, np.arange(len(self.data.y_test))
        gains = influence(self.fitted[-1], self.X, data.y, self.X_test, data.y_test)
        vectors = gains.reshape(len(rows), -1) * (1 - self.chances[rows, data.y_test])[:, None]
        is_error, worst = self.predicted != data.y_test, {}
        for (form, points), count in product({"": vectors, " by angle": normalize(vectors)}.items(), N_SLICES):
            of_row = KMeans(count, n_init=2, random_state=0).fit_predict(points.astype(np.float32))
            is_worst = of_row == np.bincount(of_row, is_error - is_error.mean()).argmax()
            worst[f"{count} slices{form}"] = np.flatnonzero(is_error & is_worst)
        return worst, np.argsort(-(gains * self.out_of_fold.T).sum(axis=1), axis=1)
