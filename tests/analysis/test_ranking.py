"""The order of labels, for one error and for all."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from clouds import clouds
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier

import psi_exact
from psi_exact import encoders
from psi_exact.analysis.reviewing.spot_checks import with_spot_checks

RIDGE = RidgeClassifier()


def test_the_order_survives_blame_below_the_smallest_float():
    weights = np.repeat([1, 3, 2], 9000)
    scores = psi_exact.score(encoders.threshold(weights, 50), 0.1)
    assert not scores.blame.any()
    assert scores.log_blame[9000] > scores.log_blame[18000] > scores.log_blame[0] > -np.inf


@pytest.mark.parametrize("model", [LogisticRegression(), RidgeClassifier(), KNeighborsClassifier(15)])
def test_the_ranking_follows_what_each_correction_does_in_a_real_refit(model):
    (X, true), (X_test, y_test) = clouds(120), clouds(200, seed=1)
    y = true ^ ((true == 0) & (X[:, 5] > 0.5))
    ranking = psi_exact.explain(model, X, y, X_test, y_test, 0.1, rows=[]).ranking.sort_index()

    def loss(labels):
        fitted = clone(model).fit(X, labels)
        scores = fitted.predict_proba(X_test)[:, 1] if hasattr(fitted, "predict_proba") else None
        return np.mean((y_test - (expit(2 * fitted.decision_function(X_test)) if scores is None else scores)) ** 2)

    falls = [loss(y) - loss(y ^ (np.arange(120) == row)) for row in range(120)]
    assert np.corrcoef(falls, ranking["fixes"] - ranking["breaks"])[0, 1] > 0.7


def test_a_label_that_right_rows_rest_on_comes_after_one_that_only_hurts():
    X, y = np.array([[0], [10], [20], [30]] * 3) + np.repeat([[0], [0.1], [0.2]], 4, axis=0), np.tile([0, 0, 0, 1], 3)
    y[[8, 9]] = 1
    X_test, y_test = np.array([[0], *[[10]] * 5]), np.array([1, 1, 0, 0, 0, 0])
    ranking = psi_exact.explain(KNeighborsClassifier(3), X, y, X_test, y_test, 0.2).ranking
    assert ranking.loc[0, "priority"] > ranking.loc[1, "priority"]
    assert ranking.loc[1, "breaks"] > ranking.loc[1, "fixes"] > 0


def test_the_order_is_the_same_whichever_rows_are_explained():
    (X, y), test = clouds(250), clouds(60, seed=1)
    y[:30] ^= 1
    for explained in (partial(psi_exact.explain, RIDGE, X, y, *test), partial(psi_exact.cross_explain, RIDGE, X, y)):
        whole = explained(resolution=20)
        one = explained(resolution=20, rows=whole.errors.index[:1])
        for other in (one, whole.update({}, rows=whole.errors.index[-1:])):
            pd.testing.assert_frame_equal(other.ranking.drop(columns="blame"), whole.ranking.drop(columns="blame"))
        assert whole.ranking["blame"].sum() > one.ranking["blame"].sum() > 0


def test_rows_that_are_no_numbers_are_ranked_by_their_blame():
    class ByFirstLetter(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            self.classes_, self.labels_ = np.unique(y), {text[0]: label for text, label in zip(X, y, strict=True)}
            return self

        def predict(self, X):
            return np.array([self.labels_[text[0]] for text in X])

    result = psi_exact.explain(ByFirstLetter(), ["ant", "bee", "cat"], [0, 1, 0], ["cow"], [1], 0.1, exact_for="refit")
    assert result.ranking.index[0] == 2


def test_spot_checks_come_up_in_a_review_that_reorders_after_each_answer():
    left, asked = np.arange(500), []
    for _ in range(24):
        first = with_spot_checks(pd.DataFrame(index=left), left, 500, 0).iloc[0]
        asked += [first.name] * bool(first["random"])
        left = left[left != first.name]
    whole = with_spot_checks(pd.DataFrame(index=range(500)), np.arange(500), 500, 0)
    assert asked == whole.index[whole["random"]][:3].tolist()
    assert (sorted(whole.index), whole["random"].sum()) == (list(range(500)), 500 // 8)
    assert whole.index[~whole["random"]].is_monotonic_increasing
