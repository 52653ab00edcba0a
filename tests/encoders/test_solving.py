"""Work that large models share or skip, against doing all of it."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from clouds import clouds
from scipy import sparse
from sklearn import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

import psi_exact
from psi_exact.encoders.calibration import encoder
from psi_exact.encoders.gray import hessians, products
from psi_exact.encoders.gray.ensembles import boosting
from psi_exact.learners.training import Training

(X, Y), (X_TEST, Y_TEST) = clouds(300, 3), clouds(60, 3, seed=1)
MODELS = {
    "logistic": LogisticRegression(tol=1e-8),
    "balanced": LogisticRegression(tol=1e-8, class_weight="balanced"),
    "no intercept": LogisticRegression(tol=1e-8, fit_intercept=False),
    "ridge": RidgeClassifier(class_weight={0: 3, 1: 1, 2: 1}, tol=1e-8),
    "one against the rest": LinearSVC(tol=1e-8, intercept_scaling=3, class_weight="balanced"),
}


@pytest.fixture
def every_model_is_large(monkeypatch):
    monkeypatch.setattr(encoder, "WORTH_SOLVING", 0)


def explained(model, X=X, y=Y, prior=0.1):
    """The result, and how many real refits it took."""
    with mock.patch.object(Training, "refit", autospec=True, side_effect=Training.refit) as refit:
        return psi_exact.explain(model, X, y, X_TEST, Y_TEST, prior), refit.call_count


def test_a_model_that_is_really_large_with_every_tolerance_as_it_ships(monkeypatch):
    rng = np.random.default_rng(0)
    y = np.arange(2530) % 4
    topics = rng.dirichlet(np.full(400, 0.5), 4) / 3 + 2 / 3 / 400
    table = normalize(sparse.csr_matrix(np.array([rng.multinomial(60, topics[label]) for label in y], dtype=float)))
    data = table[:2500], y[:2500], table[2500:], (y[2500:] + (np.arange(30) < 8)) % 4
    with mock.patch.object(Training, "refit", autospec=True, side_effect=Training.refit) as refit:
        result = psi_exact.explain(LogisticRegression(), *data, 0.1)
    assert refit.call_count == 4
    fold = result._scored[0].fold
    gray, rows = fold.encoder.gray, fold.error_index
    scores = np.array(
        [LogisticRegression().fit(data[0], w).decision_function(data[2][rows]) for w in gray.refits.worlds[4:12]]
    )
    is_own = np.arange(4) == data[3][rows, None]
    real = scores[:, is_own] - np.where(is_own, -np.inf, scores).max(axis=2)
    solved = np.array([refit.tests.lead[: len(rows)] for refit in gray.all_refits[4:12]])
    assert np.sqrt(np.mean((solved - real) ** 2)) < 0.1 * real.std(axis=0).mean()
    monkeypatch.setattr(hessians, "MOST_FACTORISED", 10**4)  # the oracle solves its systems outright
    pd.testing.assert_frame_equal(result.ps, psi_exact.explain(LogisticRegression(), *data, 0.1).ps, atol=0.01)


@pytest.mark.usefixtures("every_model_is_large")
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("is_wide", [False, True])
def test_solved_leads_are_those_of_real_refits(name, is_wide, monkeypatch):
    if is_wide:
        monkeypatch.setattr(hessians, "MOST_FACTORISED", 0)
    model, table = MODELS[name], sparse.csr_matrix(X) if is_wide else X
    result, n_refits = explained(model, table)
    assert n_refits == 4 == psi_exact.plan(model, table, Y, X_TEST, Y_TEST, 0.1)["refits"].max()

    fold = result._scored[0].fold
    refits, rows = fold.encoder.gray.refits, fold.error_index
    scores = np.array([clone(model).fit(table, world).decision_function(X_TEST[rows]) for world in refits.worlds])
    is_own = np.arange(3) == Y_TEST[rows, None]
    real = scores[:, is_own] - np.where(is_own, -np.inf, scores).max(axis=2)
    solved = np.array([refit.tests.lead[: len(rows)] for refit in fold.encoder.gray.all_refits])
    assert (np.sqrt(np.mean((solved - real) ** 2, axis=0)) < 0.05 * real.std(axis=0)).all()


@pytest.mark.usefixtures("every_model_is_large")
def test_a_solver_that_misses_the_real_refits_is_not_used(stale_formula):
    assert explained(LogisticRegression())[1] == 36


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.usefixtures("every_model_is_large")
def test_a_model_that_stops_far_from_its_optimum_is_refitted():
    assert explained(LogisticRegression(max_iter=1))[1] == 36


@pytest.mark.usefixtures("every_model_is_large")
def test_a_world_that_loses_a_class_is_refitted():
    y = np.where(np.arange(len(Y)) == 7, 3, Y)
    result, n_refits = explained(MODELS["logistic"], y=y, prior=np.where(y == 3, 0.2, 1e-3))
    worlds = result._scored[0].fold.encoder.gray.refits.worlds
    assert n_refits >= 4 + sum(3 not in world for world in worlds[4:]) > 4


@pytest.mark.parametrize("n_classes", [2, 3])
def test_errors_that_share_a_pass_through_the_trees_do_not_mix(n_classes, monkeypatch):
    model, data = HistGradientBoostingClassifier(max_iter=4), (X, Y % n_classes, X_TEST, (Y_TEST + 1) % n_classes)
    together = psi_exact.explain(model, *data, 0.1)
    monkeypatch.setattr(boosting, "LANES", 1)
    assert len(together.errors) > 8
    pd.testing.assert_frame_equal(psi_exact.explain(model, *data, 0.1).ps, together.ps, check_exact=True)


@pytest.mark.parametrize("n_lines", [2, 7])
def test_the_compiled_product_is_that_of_dense_arrays(n_lines):
    table = sparse.random_array((600, 400), density=0.3, rng=0, format="csr")
    lines = np.random.default_rng(0).normal(size=(n_lines, 400))
    assert table.nnz >= products.MANY_CELLS
    np.testing.assert_allclose(products.times_transposed(lines, table), lines @ table.toarray().T, atol=1e-12)
