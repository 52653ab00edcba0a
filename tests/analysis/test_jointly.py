"""Several test rows as one question, against real refits in every world."""

import itertools
from functools import cache

import numpy as np
import pandas as pd
import pytest
from clouds import clouds
from oracles import assert_scores, by_definition, prior_matrix
from scipy import stats
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import BernoulliNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import psi_exact
from psi_exact.analysis.refitting.covering import Search
from psi_exact.base.budget import Budget
from psi_exact.engines.sdd.conjunction import conjoined
from psi_exact.networks.network import Network
from psi_exact.networks.rules.residual import Residual
from psi_exact.networks.rules.scenarios import Tallies, shortlist_diagrams

MODELS = [
    BernoulliNB(),
    KNeighborsClassifier(3),
    DecisionTreeClassifier(max_depth=1, random_state=0),
    RidgeClassifier(),
]


def closest(model, X, y, X_test, y_test, n_fix, n_keep):
    fitted = clone(model).fit(X, y)
    order = np.argsort(fitted.predict_proba(X_test).max(axis=1), kind="stable")
    is_right = (fitted.predict(X_test) == y_test)[order]
    return order[~is_right][:n_fix].tolist(), order[is_right][:n_keep].tolist()


@pytest.mark.parametrize("seed", range(6))
def test_scores_and_repair_are_those_of_refits_in_every_world(seed):
    rng, model, n_classes = np.random.default_rng(seed), MODELS[seed % 4], 2 + seed // 4
    (X, y), (X_test, _) = clouds(12, n_classes, seed), clouds(6, n_classes, seed + 100)
    doubt = rng.uniform(0.1, 0.6, 12) * (np.arange(12) < (5 if n_classes == 2 else 3))
    predictions = cache(lambda world: clone(model).fit(X, np.array(world)).predict(X_test))
    worlds = list(itertools.product(*(range(n_classes) if p else [label] for p, label in zip(doubt, y, strict=True))))
    y_test = max(map(predictions, worlds), key=lambda other: min((other != predictions(tuple(y))).sum(), 3))
    is_right = y_test == predictions(tuple(y))

    result = psi_exact.explain(model, X, y, X_test, y_test, prior=doubt, exact_for="refit")
    joint = result.jointly(fix=np.flatnonzero(~is_right), keep=np.flatnonzero(is_right))

    def fixed(world):
        return (predictions(world) == y_test).all()

    assert (joint.exact_for, joint.shortlist, joint.engine) == ("refit", None, "sdd")
    assert_scores(joint, by_definition(fixed, y, prior_matrix(doubt, y, n_classes)))
    repair = joint.repair()
    assert repair.confirmed
    assert len(repair.changes) == min((np.array(world) != y).sum() for world in worlds if fixed(world))
    assert not len(repair.breaks)


@pytest.fixture(scope="module")
def large():
    (X, y), (X_test, y_test) = clouds(150), clouds(120, seed=1)
    y[:12] = 1 - y[:12]
    data = pd.DataFrame(X, 1000 + np.arange(150)), y, pd.DataFrame(X_test), y_test
    return data, psi_exact.explain(LogisticRegression(), *data, prior=0.1), closest(LogisticRegression(), *data, 2, 2)


def test_one_error_alone_has_its_own_scores_on_the_shortlist(large):
    _, result, (fix, _) = large
    joint = result.jointly(fix[:1])
    assert "a shortlist of 16 of the 150 labels" in repr(joint)
    assert joint.p_fixed == pytest.approx(result.errors["p_fixed"][fix[0]], abs=0.02)
    top = joint.top(100)
    assert set(top.index) == set(joint.shortlist)
    np.testing.assert_allclose(top["ps"], result.ps[fix[0]][top.index], atol=0.02)


def test_a_large_table_is_close_to_refits_and_its_repair_is_real(large):
    (X, y, X_test, y_test), result, (fix, keep) = large
    joint, rng = result.jointly(fix, keep), np.random.default_rng(0)

    def fixed(labels):
        return (LogisticRegression().fit(X.values, labels).predict(X_test.values) == y_test)[fix + keep].all()

    assert joint.p_fixed == pytest.approx(np.mean([fixed(y ^ (rng.random(150) < 0.1)) for _ in range(100)]), abs=0.07)
    changed = X.index.isin(joint.repair().changes.index)
    assert joint.repair().confirmed
    assert fixed(y ^ changed)
    assert not any(fixed(y ^ changed ^ (np.arange(150) == row)) for row in np.flatnonzero(changed))


def test_refits_past_the_budget_are_refused_and_the_advice_works(large):
    data = large[0]
    result = psi_exact.explain(KNeighborsClassifier(51), *data, prior=0.1, exact_for="refit", budget=0.01)
    right = [row for row in range(120) if row not in result.errors.index][:5]
    with pytest.raises(psi_exact.TooLargeError, match="What would fit: shortlist=10"):
        result.jointly(result.errors.index[:2], right)
    joint = result.jointly(result.errors.index[:2], right, shortlist=10)
    assert (joint.exact_for, len(joint.shortlist)) == ("refit", 10)
    assert np.count_nonzero(joint.network.prior[1]) == 10


@pytest.mark.parametrize(("correlation", "bound"), [(0.0, 0), (0.9, 0), (-0.6, 0), (0.5, 300)])
def test_residuals_are_joined_by_their_correlation_also_in_the_far_tail(correlation, bound):
    offsets = np.arange(-600, 601)
    normal = Residual(offsets, stats.norm(0, 100).pdf(offsets) / stats.norm(0, 100).pdf(offsets).sum())
    prior, matrix = np.full((2, 40), 0.5), np.array([[1, correlation], [correlation, 1]])
    tallies = Tallies(np.zeros((2, 2, 40)), np.full(2, bound), [normal, normal])
    rule = conjoined(shortlist_diagrams(tallies, matrix, prior, np.arange(3), 0), 2, Budget())
    found = psi_exact.score(Network(rule, np.arange(2), np.zeros(40, dtype=int), prior, prior > 0))
    assert found.p_fixed == pytest.approx(stats.multivariate_normal(cov=matrix).cdf([-bound / 100] * 2), rel=0.08)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda fix, keep: ([], keep), "at least one error"),
        (lambda fix, keep: (fix[0],), "must be a list"),
        (lambda fix, keep: (keep,), "belong in keep"),
        (lambda fix, keep: (fix, fix), "belong in fix"),
        (lambda fix, keep: (fix, [999]), "999, which is no test row"),
    ],
)
def test_rows_that_make_no_question_are_refused(large, arguments, message):
    with pytest.raises(psi_exact.InputError, match=message):
        large[1].jointly(*arguments(*large[2]))


@pytest.mark.parametrize(("needed", "guess", "most"), [({0, 1, 2}, 3, 5), ({5, 700}, 1, 45), ({999}, 10, 25)])
def test_the_search_finds_what_is_needed_wherever_it_stands(needed, guess, most):
    search = Search(lambda changes: needed <= set(changes), most)
    assert set(search.shrunk(range(1000), guess)) == needed
    assert search.is_minimal


def test_a_search_that_runs_out_of_refits_keeps_a_set_that_succeeds():
    search = Search(lambda changes: sum(change % 2 for change in changes) >= 100, 20)
    assert sum(change % 2 for change in search.shrunk(range(1000), 1)) == 100
    assert not search.is_minimal
