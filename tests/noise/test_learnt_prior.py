"""The learnt prior."""

import numpy as np
import pytest
from clouds import clouds
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_classification
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score

import psi_exact
from psi_exact.noise.smoothing import by_kernel

RIDGE = RidgeClassifier()  # it has no predict_proba


def learnt(X, y, test=None, **options):
    return psi_exact.explain(RIDGE, X, y, *(test or (X[:0], y[:0])), rows=[], **options)


def p_wrong_in(X, y, test=None, **options):
    return 1 - learnt(X, y, test, **options).prior.to_numpy()[np.arange(len(y)), y]


def by_a_rule(n, seed=0):
    """Rows, true labels, and labels of which a quarter are wrong in a way that any model learns."""
    X, true = clouds(n, seed=seed)
    return X, true, true ^ ((true == 0) & (X[:, 5] > 0))


@pytest.mark.parametrize(("n_classes", "rate"), [(2, 0.05), (2, 0.25), (4, 0.15)])
def test_the_prior_is_calibrated_once_something_rules_out_hidden_errors(n_classes, rate):
    X, true = clouds(1200, n_classes)
    rng = np.random.default_rng(1)
    wrong = rng.random(1200) < rate
    y = (true + wrong * rng.integers(1, n_classes, 1200)) % n_classes
    alone = learnt(X, y).wrong_labels
    assert alone.low <= wrong.sum() <= alone.high
    assert roc_auc_score(wrong, p_wrong_in(X, y)) > 0.9
    by_test_rows = p_wrong_in(X, y, clouds(400, n_classes, seed=2))
    by_checks = (1 - learnt(X, y, verified=dict(enumerate(true[:100]))).prior.to_numpy()[np.arange(1200), y])[100:]
    for p_wrong in (by_test_rows, by_checks):
        misses = p_wrong - wrong[-len(p_wrong) :]
        assert abs(np.bincount((p_wrong * 5).astype(int), misses)).sum() / len(p_wrong) < 0.04


def test_careful_test_labels_expose_what_the_models_learnt():
    X, true, y = by_a_rule(800)
    result = learnt(X, y, clouds(200, seed=1))
    assert result.test_trust > 0.9
    assert 1 / 1.5 < result.wrong_labels.expected / (y != true).sum() < 1.5
    assert result.wrong_labels.low > 80
    assert roc_auc_score(y != true, p_wrong_in(X, y, clouds(200, seed=1))) > 0.95


def test_test_labels_from_the_same_source_show_nothing_and_checks_can_say_so():
    (X, true, y), (X_test, _, y_test) = by_a_rule(800), by_a_rule(200, seed=1)
    result = learnt(X, y, (X_test, y_test))
    count = result.wrong_labels
    assert result.test_trust < 0.2
    assert count.low <= (y != true).sum() <= count.high
    assert 20 < count.spot_checks < 70
    # Here the rule is the truth, so it is the test labels that are wrong.
    misled = learnt(X, y, clouds(200, seed=1))
    rows = misled.ranking.index[:30]
    assert misled.test_trust > 0.9 > 0.1 > misled.update(dict(zip(rows, y[rows], strict=True))).test_trust


def elsewhere(X, y):
    return X[X[:, 5] > 1], y[X[:, 5] > 1]


def mostly_one_class(X, y):
    rows = (y == 0) | (np.arange(len(y)) % 10 == 1)
    return X[rows][:300], y[rows][:300]


def careless(X, y):
    return X[:300], y[:300] ^ (np.arange(300) % 7 == 0)


@pytest.mark.parametrize("drawn", [elsewhere, mostly_one_class, careless, lambda *many: many])
def test_other_test_rows_are_no_sign_of_wrong_labels(drawn):
    X, y = clouds(500)
    result = learnt(X[X[:, 5] < 1.2], y[X[:, 5] < 1.2], drawn(*clouds(1500, seed=1)))
    assert result.test_trust < 0.3
    assert result.wrong_labels.low == 0


def test_on_clean_tables_with_overlapping_classes_the_interval_starts_at_0():
    def low(seed):
        X, y = make_classification(
            900, 8, n_informative=5, n_clusters_per_class=1, flip_y=0, class_sep=0.7, random_state=seed
        )
        return learnt(X[:600], y[:600], (X[600:], y[600:])).wrong_labels.low

    assert sum(low(seed) == 0 for seed in range(10)) >= 9


def test_the_prior_is_the_same_for_any_seed_order_and_names():
    X, true = clouds(1600, 3)  # more than one block
    y, (X_test, y_test) = np.where((true == 0) & (X[:, 5] > 0.5), 1, true), clouds(200, 3, seed=1)
    rows, names = np.random.default_rng(0).permutation(1600), np.array([2, 0, 1])
    other = p_wrong_in(X[rows], names[y[rows]], (X_test[::-1], names[y_test[::-1]]), random_state=7)
    np.testing.assert_allclose(other, p_wrong_in(X, y, (X_test, y_test))[rows], atol=1e-4)


def test_a_kernel_fit_leaves_each_row_out_exactly():
    (X, y), teaches = clouds(30), np.arange(30) < 25
    kernel, fits = np.exp(-cdist(X, X)) + 1, by_kernel(X, y[:, None] * 1.0, teaches, 0.5)
    for row in range(30):
        others = teaches & (np.arange(30) != row)
        theirs = KernelRidge(0.5, kernel="precomputed").fit(kernel[others][:, others], y[others])
        assert fits[row] == pytest.approx(theirs.predict(kernel[[row]][:, others]))


def test_trusted_rows_see_through_a_cluster_of_wrong_labels():
    X, true = clouds(800)
    wrong = (true == 0) & (X[:, 5] > 0.6)
    p_wrong = p_wrong_in(X, true ^ wrong, trusted=clouds(100, seed=1))
    assert p_wrong[wrong].mean() > 0.5 > 0.05 > p_wrong[~wrong].mean()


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
    assert p_wrong_in(X, y)[:size] == pytest.approx(0.05, abs=0.03)


def test_test_labels_count_as_the_caller_says_and_wrong_ones_are_flagged():
    X, y = clouds(400)
    X_test, y_test = clouds(200, seed=1)
    y[:40] ^= 1
    spoilt = np.arange(200) < 20
    clean, noisy = (psi_exact.explain(RIDGE, X, y, X_test, t, resolution=200) for t in (y_test, y_test ^ spoilt))
    ignoring = [learnt(X, y, (X_test, labels), trust_test=False) for labels in (y_test, y_test ^ spoilt)]
    assert ignoring[0].prior.equals(ignoring[1].prior)
    assert ignoring[0].test_trust is None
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
    assert after[rest].mean() > 0.2 > 2 * max(before[rest].mean(), after[true == y].mean())
