"""Default scores against real refits, for models that a formula does not describe."""

import functools

import numpy as np
import pandas as pd
import pytest
from clouds import clouds
from scipy.stats import spearmanr
from sklearn import ensemble, linear_model, naive_bayes, svm, tree
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.datasets import load_digits
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.multiclass import OneVsRestClassifier, OutputCodeClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

import psi_exact
from psi_exact import encoders
from psi_exact.encoders import catalogue
from psi_exact.encoders.calibration.worlds import draw_worlds
from psi_exact.encoders.gray import smoothers
from psi_exact.encoders.gray.ensembles import leaves
from psi_exact.encoders.prior import Prior

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
P_WRONG = 0.15
SEED = {"random_state": 0}


def noisy(n_classes=2, n=150):
    (X, y), (X_test, y_test) = clouds(n, n_classes), clouds(80, n_classes, seed=1)
    X[:, :n_classes] -= 0.9 * np.eye(n_classes)[y]  # closer clouds, for more errors
    X_test[:, :n_classes] -= 0.9 * np.eye(n_classes)[y_test]
    return X, y, X_test, y_test


def against_refits(model, X, y, X_test, y_test, p_wrong=P_WRONG, n_worlds=60, **options):
    """The result, its mean gap to real refits, and the rank correlation of its weights with the refits' own leads."""
    result = psi_exact.explain(model, X, y, X_test, y_test, p_wrong, resolution=500, **options)
    rng, n_classes, rows = np.random.default_rng(1), y.max() + 1, result.errors.index
    shifts = (rng.random((n_worlds, len(y))) < p_wrong) * rng.integers(1, n_classes, (n_worlds, len(y)))
    worlds, fit_params = (y + shifts) % n_classes, options.get("fit_params", {})
    refits = [clone(model).fit(X, world, **fit_params) for world in worlds]
    fixed = np.array([np.ravel(refit.predict(X_test)) == y_test for refit in refits])[:, rows]
    leads = np.array([real_leads(refit, X_test, y_test, n_classes) for refit in refits])[:, rows]
    values = np.where(worlds == y, 0, worlds + (worlds < y))
    varying = [k for k in range(len(rows)) if 0.15 < fixed[:, k].mean() < 0.85]
    skill = [spearmanr(result.network(rows[k]).rule.plain_threshold.sums(values), leads[:, k])[0] for k in varying]
    assert len(rows) >= 5
    return result, abs(result.errors["p_fixed"] - fixed.mean(axis=0)).mean(), np.mean(skill)


def real_leads(model, X, y, n_classes):
    """A model with no score for each class has only its answer."""
    method = next((name for name in ("decision_function", "predict_proba") if hasattr(model, name)), None)
    scores = getattr(model, method)(X) if method else np.empty((len(y), 0))
    scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    if scores.shape[1] != n_classes:
        return np.ravel(model.predict(X)) == y
    is_own = np.arange(n_classes) == y[:, None]
    return scores[is_own] - np.where(is_own, -np.inf, scores).max(axis=1)


def library(module, kind, **options):
    return lambda: getattr(pytest.importorskip(module), kind)(**options)


def smote():
    sampler = pytest.importorskip("imblearn.over_sampling").SMOTE(**SEED)
    return pytest.importorskip("imblearn.pipeline").make_pipeline(sampler, linear_model.RidgeClassifier())


QUIET = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
MODELS = {  # each with its number of classes, and the least skill of its effects. With none, it is 0 ± 0.03.
    "SVC": (svm.SVC, 2, 0.85),
    "SVC by pairs": (lambda: svm.SVC(decision_function_shape="ovo"), 4, 0.45),
    "MLP": (lambda: MLPClassifier((8,), solver="lbfgs", alpha=3, max_iter=15, **SEED), 2, 0.7),
    "LDA": (LinearDiscriminantAnalysis, 3, 0.9),
    "no scores": (lambda: OutputCodeClassifier(LinearDiscriminantAnalysis(), code_size=3, **SEED), 2, 0.7),
    "SGD": (lambda: linear_model.SGDClassifier(**SEED), 2, 0.27),
    "perceptron": (lambda: linear_model.SGDClassifier(loss="perceptron", **SEED), 2, None),
    "positive ridge": (lambda: linear_model.RidgeClassifier(positive=True), 2, 0.7),
    "logistic": (linear_model.LogisticRegression, 4, 0.95),
    "deep tree": (lambda: tree.DecisionTreeClassifier(**SEED), 2, 0.15),
    "forest": (lambda: ensemble.RandomForestClassifier(8, min_samples_leaf=3, **SEED), 3, 0.35),
    "AdaBoost": (lambda: ensemble.AdaBoostClassifier(n_estimators=6, **SEED), 2, 0.35),
    "subsampled": (lambda: ensemble.GradientBoostingClassifier(n_estimators=8, subsample=0.7, **SEED), 2, 0.55),
    "stops early": (
        lambda: ensemble.HistGradientBoostingClassifier(max_iter=9, early_stopping=True, n_iter_no_change=2, **SEED),
        2,
        0.5,
    ),
    "LightGBM": (library("lightgbm", "LGBMClassifier", n_estimators=10, n_jobs=1, verbose=-1), 3, 0.55),
    "XGBoost": (library("xgboost", "XGBClassifier", n_estimators=10, n_jobs=1), 3, 0.45),
    "CatBoost": (library("catboost", "CatBoostClassifier", iterations=10, depth=3, **QUIET), 3, 0.45),
    "imblearn": (smote, 2, 0.8),
}


@pytest.mark.parametrize("name", MODELS)
def test_p_fixed_and_the_effects_follow_real_refits(name):
    make, n_classes, least_skill = MODELS[name]
    result, gap, skill = against_refits(make(), *noisy(n_classes))
    assert set(result.errors["exact_for"]) == {"gray-box"}
    assert gap < 0.09  # sampling 60 worlds accounts for about 0.05
    if least_skill is None:  # its refits are all but pure chance, and the result must say so
        assert result.errors["fidelity"].mean() < 0.15
    else:
        assert skill > least_skill
    assert result.errors["fidelity"].between(0, 1).all()


@pytest.mark.parametrize("model", [tree.DecisionTreeClassifier(**SEED), naive_bayes.GaussianNB()])
def test_no_error_on_digits_is_called_hopeless_or_certain_in_vain(model):
    X, y = load_digits(return_X_y=True)
    result, gap, _ = against_refits(model, X[:300], y[:300], X[300:400], y[300:400], 0.05)
    assert gap < 0.09
    assert result.errors["p_fixed"].between(9e-5, 1 - 9e-5).all()


def test_fidelity_tells_a_steady_model_from_a_chaotic_one():
    models = linear_model.RidgeClassifier(), svm.SVC(), tree.DecisionTreeClassifier()
    ridge, kernel, deep = (psi_exact.explain(model, *noisy(), P_WRONG).errors["fidelity"].mean() for model in models)
    assert ridge > 0.999 > kernel > 0.6 > 0.3 > deep


@pytest.mark.parametrize("model", [tree.DecisionTreeClassifier(), svm.SVC()])
def test_no_change_is_no_fix_and_a_rare_change_is_a_rare_one(model):
    X, y, X_test, y_test = noisy()
    assert not psi_exact.explain(model, X, y, X_test, y_test, 0).errors["p_fixed"].any()
    result = psi_exact.explain(model, X, y, X_test, y_test, 1e-9)
    assert result.errors["p_fixed"].between(0, 150e-9, inclusive="right").all()
    assert psi_exact.score(result.network(result.errors.index[0]), 0).p_fixed == 0


class Counting(ClassifierMixin, BaseEstimator):
    """Votes by a Gaussian kernel. It has no scores, only predictions."""

    fits = 0

    def fit(self, X, y):
        Counting.fits += 1
        self.X_, (self.classes_, self.y_) = X, np.unique(y, return_inverse=True)
        return self

    def predict(self, X):
        return self.classes_[(rbf_kernel(X, self.X_, gamma=2) @ np.eye(len(self.classes_))[self.y_]).argmax(axis=1)]


def test_the_refits_are_shared_counted_planned_and_reported():
    data, seen = noisy(), []
    Counting.fits = 0
    planned = psi_exact.plan(Counting(), *data, P_WRONG)
    assert (Counting.fits, set(planned["refits"])) == (2, {36})  # the second shows that a fit can be repeated
    result = psi_exact.explain(Counting(), *data, P_WRONG, refit_progress=lambda *counts: seen.append(counts))
    assert len(result.ranking) == 150
    assert result.ranking["breaks"].any()
    assert (Counting.fits, seen) == (2 * 2 + 36, [(k + 1, 36) for k in range(36)])
    assert set(psi_exact.plan(linear_model.RidgeClassifier(), *data, P_WRONG)["refits"]) == {4}


def test_a_users_own_gray_box_is_used_and_checked(monkeypatch):
    monkeypatch.setattr(catalogue, "_registered", {})
    *_, by_default = against_refits(Counting(), *noisy())
    encoders.register_gray_box(Counting, lambda model, X, y, x: rbf_kernel(x, X, gamma=2)[0])
    _, gap, skill = against_refits(Counting(), *noisy())
    assert gap < 0.09
    assert skill > max(by_default, 0.65)
    encoders.register_gray_box(Counting, lambda model, X, y, x: [1, 2])
    with pytest.raises(psi_exact.InputError, match=r"Counting must return finite numbers of shape \(150,\)"):
        psi_exact.explain(Counting(), *noisy(), P_WRONG)


@pytest.mark.usefixtures("stale_formula")
def test_a_formula_that_no_longer_describes_the_model_is_caught():
    model = linear_model.RidgeClassifier()
    assert set(psi_exact.plan(model, *noisy(), P_WRONG)["refits"]) == {36}
    assert against_refits(model, *noisy())[1] < 0.06


def test_a_wrapper_may_take_raw_text():
    rng = np.random.default_rng(0)
    y, words = np.arange(200) % 2, np.array([f"{letter * 4}x" for letter in "abcdefghijklmnop"])
    texts = [" ".join(words[(rng.integers(13, size=4) + 3 * label) % 16]) for label in y]
    model = ensemble.VotingClassifier(
        [("a", make_pipeline(CountVectorizer(), naive_bayes.MultinomialNB()))], voting="soft"
    )
    _, gap, skill = against_refits(model, texts[:100], y[:100], texts[100:], y[100:])
    assert gap < 0.09
    assert skill > 0.4


@pytest.mark.parametrize(
    ("model", "module", "limits"),
    [
        (OneVsRestClassifier(linear_model.RidgeClassifier()), smoothers, {"MOST_CENTRES": 30}),
        (ensemble.GradientBoostingClassifier(n_estimators=12), leaves, {"MOST_CELLS": 1000, "FEWEST_STAGES": 3}),
    ],
)
def test_the_shortcuts_for_large_tables_keep_the_effects(model, module, limits, monkeypatch):
    explain = functools.partial(psi_exact.explain, model, *noisy(), P_WRONG)
    whole = explain().pns
    for name, limit in limits.items():
        monkeypatch.setattr(module, name, limit)
    assert 0.5 < whole.corrwith(explain().pns).mean() < 1 - 1e-9


def test_boosting_with_categories_and_gaps_blames_the_rows_that_share_the_cause():
    lightgbm = pytest.importorskip("lightgbm")
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"kind": pd.Categorical(list("abcde") * 40), "size": rng.choice([np.nan, 1, 2], 200)})
    y = (X["kind"].isin(["a", "b"]) | ((X["kind"] == "c") & (np.arange(200) < 115))).astype(int)
    model = lightgbm.LGBMClassifier(n_estimators=20, min_data_per_group=5, n_jobs=1)
    top = psi_exact.explain(model, X, y, X[2:3], [0], 0.2).top(5)
    assert set(X["kind"][top["train_row"]]) == {"c"}
    assert set(top["label"]) == {1}


@pytest.mark.parametrize("p_wrong", [[0.5, 0.25, 0, 1], [1e-9, 3e-9, 0, 0]])
def test_the_shared_worlds_follow_the_prior_given_a_change(p_wrong):
    p_wrong, observed = np.array(p_wrong), np.array([0, 1, 2, 1])
    prior = Prior.for_one_prior(observed, np.stack([1 - p_wrong, 0.25 * p_wrong, 0.75 * p_wrong]))
    worlds = draw_worlds(prior, 4000, 0)
    assert (worlds != observed).any(axis=1).all()
    np.testing.assert_allclose((worlds != observed).mean(axis=0), p_wrong / (1 - np.prod(1 - p_wrong)), atol=0.02)
    assert np.mean(worlds[worlds[:, 1] != 1, 1] == 2) == pytest.approx(0.75, abs=0.03)


@pytest.mark.parametrize(("model", "n_classes"), [(linear_model.LogisticRegression(), 3), (svm.SVC(), 2)])
def test_labels_that_are_surely_wrong_are_not_all_called_decisive(model, n_classes):
    X, y, X_test, y_test = noisy(n_classes)
    rows = np.flatnonzero(y == 0)[:20]
    true = np.where(np.isin(np.arange(150), rows), 1, y)
    result = psi_exact.explain(model, X, y, X_test, y_test, np.eye(n_classes)[true])
    errors = result.errors.index

    def fixes(labels):
        return (clone(model).fit(X, labels).predict(X_test) == y_test)[errors]

    assert abs(result.errors["p_fixed"] - fixes(true)).mean() < 0.02
    real = np.array([~fixes(np.where(np.arange(150) == row, y, true)) for row in rows])
    assert abs(result.ps.iloc[rows].to_numpy() - real)[:, fixes(true)].mean() < 0.15
