"""Repairs."""

import itertools

import numpy as np
import pytest
from clouds import clouds
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import refitting
from random_networks import many_valued
from scipy.optimize import Bounds, LinearConstraint, milp
from sklearn.base import clone
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import BernoulliNB
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import psi_exact
from psi_exact.base.budget import Budget

RIDGE = RidgeClassifier()  # it has no predict_proba


def test_repairs_are_optimal_among_all_real_refits(votes):
    X, y, X_test, y_test = votes
    X, y, y_test = X[:8], y[:8], np.append(1 - y_test[0], y_test[1:])
    p_wrong = np.random.default_rng(0).uniform(0.01, 0.6, 8)
    result = psi_exact.explain(BernoulliNB(), X, y, X_test, y_test, p_wrong)
    fixed = refitting(BernoulliNB(), X, X_test[:1], y_test[0])
    fixing = [np.array(flips, dtype=bool) for flips in itertools.product([0, 1], repeat=8) if fixed(y ^ flips)]
    repair = result.repair(0)
    assert len(repair.smallest.changes) == min(map(sum, fixing))
    assert repair.most_probable.probability == pytest.approx(max(p_wrong[flips].prod() for flips in fixing))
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


@pytest.mark.parametrize("model", [SVC(), GradientBoostingClassifier(n_estimators=8, random_state=0)])
def test_a_grown_repair_is_confirmed_by_a_real_refit(model):
    (X, y), (X_test, y_test) = clouds(120), clouds(40, seed=1)
    result = psi_exact.explain(model, X, y, X_test[:5], 1 - y_test[:5], 0.1, resolution=300)
    repairs = {row: result.repair(row) for row in result.errors.index}
    for row, found in repairs.items():
        assert refitting(model, X, X_test[[row]], 1 - y_test[row])(
            y ^ np.isin(np.arange(120), found.grown.changes.index)
        )
        assert found.refits <= 12
    assert any(len(found.grown.changes) != len(found.smallest.changes) for found in repairs.values())


def test_a_chaotic_model_says_how_often_random_changes_fix_the_row_too():
    (X, y), (X_test, y_test) = clouds(150), clouds(150, seed=1)
    y ^= np.arange(150) % 7 < 2
    model, rng = DecisionTreeClassifier(max_features=1, random_state=0), np.random.default_rng(0)
    result = psi_exact.explain(model, X, y, X_test[:60], y_test[:60], 0.1, suspects=2)
    by_chance = result.errors["by_chance"].dropna()
    real = np.mean(
        [clone(model).fit(X, y ^ (np.arange(150) == k)).predict(X_test) == y_test for k in rng.permutation(150)], 0
    )
    assert by_chance.mean() == pytest.approx(real[by_chance.index].mean(), abs=0.15)
    assert by_chance.max() > 0
    assert "so the scores below may be luck" in result.to_html(errors=len(by_chance))

    result = psi_exact.explain(model, X, y, X_test[:12], y_test[:12], 0.1)
    assert (page := result.to_html(errors=1)).index("Mostly chance") < page.index("Verdict:")
    assert any("Changing as many labels at random" in result.repair(row)._repr_html_() for row in result.errors.index)
    assert psi_exact.explain(RidgeClassifier(), X, y, X_test[:1], 1 - y_test[:1], 0.1).repair(0).by_chance is None
