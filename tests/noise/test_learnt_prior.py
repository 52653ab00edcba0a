"""The learnt prior."""

import numpy as np
import pytest
from clouds import clouds
from scipy import sparse
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score

import psi_exact

RIDGE = RidgeClassifier()  # it has no predict_proba


def p_wrong_in(X, y, **options):
    result = psi_exact.explain(RIDGE, X, y, X[:0], y[:0], **options)
    return 1 - result.prior.to_numpy()[np.arange(len(y)), y]


@pytest.mark.parametrize(("n_classes", "rate"), [(2, 0.05), (2, 0.25), (4, 0.15)])
def test_the_prior_is_calibrated(n_classes, rate):
    X, true = clouds(1200, n_classes)
    rng = np.random.default_rng(1)
    wrong = rng.random(1200) < rate
    p_wrong = p_wrong_in(X, (true + wrong * rng.integers(1, n_classes, 1200)) % n_classes)
    bins = (p_wrong * 5).astype(int)
    assert abs(np.bincount(bins, p_wrong - wrong)).sum() / 1200 < 0.04
    assert roc_auc_score(wrong, p_wrong) > 0.9


def test_trusted_rows_see_through_a_cluster_of_wrong_labels():
    X, true = clouds(800)
    wrong = (true == 0) & (X[:, 5] > 0.6)
    p_wrong = p_wrong_in(X, true ^ wrong, trusted=clouds(100, seed=1))
    assert p_wrong[wrong].mean() > 0.6 > 0.1 > p_wrong[~wrong].mean()


@pytest.mark.parametrize("form", [np.asarray, lambda X: sparse.csr_matrix(np.pad(X, ((0, 0), (0, 400))))])
def test_duplicates_do_not_vouch_for_each_other(form):
    X, y = clouds(200)
    odd = np.array([[3.5, -1, 2, 2, -2, 2]])  # plainly of class 0
    p_wrong = p_wrong_in(form(np.vstack([X, np.repeat(odd, 12, axis=0)])), np.append(y, [1] * 12))
    assert p_wrong[200:].min() > 0.5


@pytest.mark.parametrize("size", [1, 2])
def test_a_tiny_class_is_not_condemned_for_its_size(size):
    X, y = clouds(100)
    y[:size], X[:size] = 2, X[:size] + 5
    assert p_wrong_in(X, y)[:size] == pytest.approx(0.1, abs=0.03)


def test_test_labels_count_only_on_request_and_wrong_ones_are_flagged():
    X, y = clouds(400)
    X_test, y_test = clouds(200, seed=1)
    y[:40] ^= 1
    spoilt = np.arange(200) < 20
    clean, noisy = (psi_exact.explain(RIDGE, X, y, X_test, t, resolution=200) for t in (y_test, y_test ^ spoilt))
    assert abs(clean.prior - noisy.prior).to_numpy().max() < 1e-4
    flagged = noisy.errors["test_label_suspect"]
    assert flagged[flagged.index < 20].mean() >= 0.5 > 0.2 > flagged[flagged.index >= 20].mean()
    misled = psi_exact.explain(RIDGE, X, y, X_test, 1 - y_test, trust_test=True, resolution=20)
    assert abs(clean.prior - misled.prior).to_numpy().mean() > 0.2
    assert not misled.errors["test_label_suspect"].any()


def test_verified_errors_cast_doubt_on_their_cluster():
    X, true = clouds(600)
    wrong = np.flatnonzero((true == 0) & (X[:, 5] > 0.8))
    y = true ^ np.isin(np.arange(600), wrong)
    before, after = p_wrong_in(X, y), p_wrong_in(X, y, verified=dict.fromkeys(wrong[::3].tolist(), 0))
    rest = np.setdiff1d(wrong, wrong[::3])
    assert after[rest].mean() > 20 * before[rest].mean()
