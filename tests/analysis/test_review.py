"""The learnt prior, verdicts, the ranking, repairs and the review loop."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import refitting
from random_networks import many_valued
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import BernoulliNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import psi_exact
from psi_exact import encoders
from psi_exact.analysis import verdicts
from psi_exact.base.budget import Budget

RIDGE = RidgeClassifier()  # it has no predict_proba


def clouds(n, n_classes=2, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % n_classes
    return rng.normal(size=(n, 6)) + 2.2 * np.eye(6)[y], y


def doubt_in(X, y, **options):
    result = psi_exact.explain(RIDGE, X, y, X[:0], y[:0], **options)
    return 1 - result.prior.to_numpy()[np.arange(len(y)), y]


@pytest.mark.parametrize(("n_classes", "rate"), [(2, 0.05), (2, 0.25), (4, 0.15)])
def test_the_prior_is_calibrated(n_classes, rate):
    X, true = clouds(1200, n_classes)
    rng = np.random.default_rng(1)
    wrong = rng.random(1200) < rate
    doubt = doubt_in(X, (true + wrong * rng.integers(1, n_classes, 1200)) % n_classes)
    bins = (doubt * 5).astype(int)
    assert abs(np.bincount(bins, doubt - wrong)).sum() / 1200 < 0.04
    assert roc_auc_score(wrong, doubt) > 0.9


def test_trusted_rows_see_through_a_cluster_of_wrong_labels():
    X, true = clouds(800)
    wrong = (true == 0) & (X[:, 5] > 0.6)
    doubt = doubt_in(X, true ^ wrong, trusted=clouds(100, seed=1))
    assert doubt[wrong].mean() > 0.6 > 0.1 > doubt[~wrong].mean()


@pytest.mark.parametrize("form", [np.asarray, lambda X: sparse.csr_matrix(np.pad(X, ((0, 0), (0, 400))))])
def test_duplicates_do_not_vouch_for_each_other(form):
    X, y = clouds(200)
    odd = np.array([[3.5, -1, 2, 2, -2, 2]])  # plainly of class 0
    doubt = doubt_in(form(np.vstack([X, np.repeat(odd, 12, axis=0)])), np.append(y, [1] * 12))
    assert doubt[200:].min() > 0.5


@pytest.mark.parametrize("size", [1, 2])
def test_a_tiny_class_is_not_condemned_for_its_size(size):
    X, y = clouds(100)
    y[:size], X[:size] = 2, X[:size] + 5
    assert doubt_in(X, y)[:size] == pytest.approx(0.1)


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


@pytest.mark.parametrize(
    ("weights", "need", "doubt", "verdict", "checks"),
    [
        ([9, 1, 1, 1], 9, 0.1, "a few labels", 1),
        ([1] * 500, 20, 0.1, "many labels jointly", 200),
        ([1] * 50, 30, 0.1, "unlikely under this prior", 50),
        ([1] * 5, 6, 0.1, "unlikely under this prior", None),
    ],
)
def test_verdicts(weights, need, doubt, verdict, checks):
    network = encoders.threshold(weights, need, prior=doubt)
    scores = psi_exact.score(network)
    found = verdicts.checks_to_expect(network, scores)
    assert (verdicts.verdict(scores.p_fixed, found), found) == (verdict, checks and pytest.approx(checks, rel=0.05))


def test_the_order_survives_blame_below_the_smallest_float():
    weights = np.repeat([1, 3, 2], 9000)
    scores = psi_exact.score(encoders.threshold(weights, 50), 0.1)
    assert not scores.blame.any()
    assert scores.log_blame[9000] > scores.log_blame[18000] > scores.log_blame[0] > -np.inf


def test_the_ranking_weighs_breaks_and_passes_over_hopeless_errors():
    # Under one neighbour, rows 0 and 1 each cause an error, but row 1 also gets three test rows right.
    X, y = np.array([[0], [10], [20], [30]]), np.array([0, 0, 0, 1])
    X_test, y_test = np.array([[0], [10], [10], [10], [10], [20], [20]]), np.array([1, 1, 0, 0, 0, 1, 1])
    ranking = psi_exact.explain(KNeighborsClassifier(1), X, y, X_test, y_test, [0.2, 0.2, 1e-9, 0.2]).ranking
    assert ranking.index.tolist() == [0, 3, 1, 2]
    assert ranking.loc[1, ["fixes", "breaks"]].tolist() == pytest.approx([0.2**0.25, 3 * 0.2**0.25])
    assert ranking["blame"].idxmax() == 2


def test_repairs_are_optimal_among_all_real_refits(votes):
    X, y, X_test, y_test = votes
    X, y, y_test = X[:8], y[:8], np.append(1 - y_test[0], y_test[1:])
    doubt = np.random.default_rng(0).uniform(0.01, 0.6, 8)
    result = psi_exact.explain(BernoulliNB(), X, y, X_test, y_test, doubt)
    fixed = refitting(BernoulliNB(), X, X_test[:1], y_test[0])
    fixing = [np.array(flips, dtype=bool) for flips in itertools.product([0, 1], repeat=8) if fixed(y ^ flips)]
    repair = result.repair(0)
    assert len(repair.smallest.changes) == min(map(sum, fixing))
    assert repair.most_probable.probability == pytest.approx(max(doubt[flips].prod() for flips in fixing))
    for found in (repair.smallest, repair.most_probable):
        before = BernoulliNB().fit(X, y).predict(X_test) == y_test
        after = BernoulliNB().fit(X, y ^ np.isin(np.arange(8), found.changes.index)).predict(X_test) == y_test
        assert found.confirmed
        assert [0, *found.also_fixes] == np.flatnonzero(after & ~before).tolist()
        assert found.breaks.tolist() == np.flatnonzero(before & ~after).tolist()


@settings(max_examples=40)
@given(seed=st.integers(0, 2**32 - 1), n=st.integers(1, 60), n_values=st.integers(2, 4))
def test_repairs_of_a_threshold_match_an_integer_program(seed, n, n_values):
    rng = np.random.default_rng(seed)
    weights = rng.integers(-5, rng.choice([4, 40, 4000]), (n, n_values)) * (np.arange(n_values) > 0)
    prior = rng.choice([0, 1, 2, *rng.random(3)], (n, n_values)) + 3 * (np.arange(n_values) == 0)
    prior /= prior.sum(axis=1, keepdims=True)
    need = int(rng.integers(1, weights.max(axis=1).sum() + 2))
    network, surprise = many_valued(weights, need, prior), -np.log(np.maximum(prior[:, 1:], 1e-9))
    rules = [
        LinearConstraint(weights[:, 1:].ravel(), lb=need),
        LinearConstraint(np.repeat(np.eye(n), n_values - 1, axis=1), ub=1),
    ]
    bounds = Bounds(0, (prior[:, 1:] > 0).ravel())
    for found, costs in [
        (network.rule.smallest_repair(network.prior), surprise**0),
        (network.rule.most_probable_repair(network.prior, Budget()), surprise),
    ]:
        best = milp(costs.ravel(), constraints=rules, integrality=1, bounds=bounds, options={"mip_rel_gap": 0})
        assert (found is not None) == best.success
        if found:
            rows, values = found
            assert weights[rows, values].sum() >= need
            assert costs[rows, values - 1].sum() == pytest.approx(best.fun, abs=1e-5)


def test_a_repair_is_none_or_unconfirmed_where_it_should_be():
    X, y = clouds(200)
    X_test, y_test = X[:10], 1 - y[:10]
    assert psi_exact.explain(RIDGE, X, y, X_test, y_test, 0).repair(0).smallest is None
    result = psi_exact.explain(LogisticRegression(), X, y, X_test, y_test, 0.01, resolution=200)
    for row in result.errors.index:
        found = result.repair(row).smallest
        fixed = refitting(LogisticRegression(), X, X_test[[row]], y_test[row])
        assert found.confirmed == fixed(y ^ np.isin(np.arange(200), found.changes.index))
    with pytest.raises(psi_exact.InputError, match="is not an error"):
        result.repair(99)


def test_verified_rows_leave_and_the_rest_are_scored_anew(votes):
    X, y, X_test, y_test = votes
    X, fitted = pd.DataFrame(X, [f"r{k}" for k in range(len(y))]), BernoulliNB().fit(X, y)
    verified = {"r3": 1 - y[3], "r5": y[5]}
    result = psi_exact.explain(fitted, X, y, X_test, y_test, 0.1, verified=verified)
    doubt, corrected = np.where(X.index.isin(verified), 0, 0.1), y ^ (X.index == "r3")
    pd.testing.assert_frame_equal(result.ps, psi_exact.explain(BernoulliNB(), X, corrected, X_test, y_test, doubt).ps)
    assert not {"r3", "r5"} & {*result.ranking.index, *result.top(500)["train_row"]}
    for bad, cause in [({"r999": 0}, "r999"), ({"r3": 7}, "no training row has"), ([3], "dict")]:
        with pytest.raises(psi_exact.InputError, match=cause):
            psi_exact.explain(fitted, X, y, X_test, y_test, verified=bad)


def test_verified_errors_cast_doubt_on_their_cluster():
    X, true = clouds(600)
    wrong = np.flatnonzero((true == 0) & (X[:, 5] > 0.8))
    y = true ^ np.isin(np.arange(600), wrong)
    before, after = doubt_in(X, y), doubt_in(X, y, verified=dict.fromkeys(wrong[::3].tolist(), 0))
    rest = np.setdiff1d(wrong, wrong[::3])
    assert after[rest].mean() > 20 * before[rest].mean()


def test_any_classifier_can_be_sampled_by_refits_when_asked():
    X, y = clouds(16)
    arguments = (SVC(), X, y, np.zeros((1, 6)), 1 - SVC().fit(X, y).predict(np.zeros((1, 6))), 0.2)
    errors = psi_exact.explain(*arguments, engine="sampling", samples=150).errors
    flips, fixed = np.random.default_rng(0).random((300, 16)) < 0.2, refitting(SVC(), X, arguments[3], arguments[4][0])
    assert (errors["engine"][0], errors["exact_for"][0]) == ("sampling", "refit")
    assert math.isclose(errors["p_fixed"][0], np.mean([fixed(y ^ flip) for flip in flips]), abs_tol=0.15)
