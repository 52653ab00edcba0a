"""Boosting libraries and resampling pipelines, against refits written out by hand."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import psi_exact
from psi_exact.learners.training import Training

RNG = np.random.default_rng(0)
NUMBERS = pd.DataFrame(RNG.normal(size=(44, 2)), columns=["a", "b"])
TABLE = NUMBERS.mask(np.eye(44, 2, dtype=bool)).assign(kind=pd.Categorical(RNG.choice(list("uvw"), 44)))
Y = (NUMBERS["a"] + RNG.normal(size=44) > 0).to_numpy() * 1


def boosted(library, **options):
    module = pytest.importorskip(library)
    if library == "lightgbm":
        return module.LGBMClassifier(n_estimators=4, learning_rate=0.8, min_child_samples=2, n_jobs=1, **options)
    if library == "xgboost":
        return module.XGBClassifier(
            n_estimators=4,
            learning_rate=1,
            min_child_weight=0,
            subsample=0.9,
            enable_categorical=True,
            n_jobs=1,
            **options,
        )
    return module.CatBoostClassifier(4, 0.8, 3, cat_features=["kind"], thread_count=1, **options)


def assert_refit_exact(result, predict, y, rows=(0, 1, 2)):
    """`predict` refits on any labels. Each of `rows` is wrong with chance 0.3."""
    n_classes, p_fixed = y.max() + 1, 0
    for labels in itertools.product(range(n_classes), repeat=len(rows)):
        world = y.copy()
        world[list(rows)] = labels
        chance = np.where(world == y, 0.7, 0.3 / (n_classes - 1))[list(rows)].prod()
        p_fixed += chance * (predict(world)[result.errors.index - 24] == result.errors["expected"])
    assert set(result.errors["exact_for"]) == {"refit"}
    assert p_fixed.max() > 0
    np.testing.assert_allclose(result.errors["p_fixed"], p_fixed, atol=1e-12)


def prior_of(rows=(0, 1, 2)):
    return np.isin(np.arange(24), rows) * 0.3


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
@pytest.mark.parametrize("form", ["unfitted", "fitted", "fitted pipeline", "early stopping"])
def test_boosting_libraries_are_refitted_rightly_and_quietly(library, form, tmp_path, monkeypatch, capfd):
    options, fit_params = {}, {}
    if form == "early stopping":
        options = {"early_stopping_rounds": 1, "random_seed" if library == "catboost" else "random_state": 3}
        fit_params = {"eval_set": [(TABLE[24:], Y[24:])]}

    def make():
        model = boosted(library, **options)
        return make_pipeline(FunctionTransformer(), model) if "pipeline" in form else model

    monkeypatch.chdir(tmp_path)
    model = make() if form == "unfitted" else make().fit(TABLE[:24], Y[:24], **fit_params)
    expected = 1 - make().fit(TABLE[:24], Y[:24], **fit_params).predict(TABLE[24:])
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    capfd.readouterr()
    result = psi_exact.explain(model, TABLE[:24], Y[:24], TABLE[24:], expected, prior_of(), fit_params=fit_params)
    assert (tuple(capfd.readouterr()), list((tmp_path / "empty").iterdir())) == (("", ""), [])
    assert_refit_exact(result, lambda y: make().fit(TABLE[:24], y, **fit_params).predict(TABLE[24:]), Y[:24])


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
def test_a_world_may_lose_a_middle_class(library, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    y = np.r_[1, 2 * Y[1:24]]

    def predict(world):
        classes, codes = np.unique(world, return_inverse=True)
        return classes[boosted(library).fit(TABLE[:24], codes).predict(TABLE[24:]).ravel()]

    model, expected = boosted(library).fit(TABLE[:24], y), np.where(predict(y) == 0, 2, 0)
    result = psi_exact.explain(model, TABLE[:24], y, TABLE[24:], expected, prior_of((0, 1)))
    assert_refit_exact(result, predict, y, (0, 1))


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
def test_the_prior_is_learnt_from_categories_and_missing_values(library):
    result = psi_exact.explain(boosted(library), TABLE[:24], Y[:24], TABLE[24:], Y[24:], rows=[], trust_test=True)
    assert ((result.prior > 0) & (result.prior < 1)).all(axis=None)


@pytest.mark.parametrize("classifier", [RidgeClassifier, KNeighborsClassifier])
def test_a_resampler_is_refitted_in_every_world(classifier):
    imblearn = pytest.importorskip("imblearn", exc_type=ImportError)

    def make(seed=0):
        resampler = imblearn.over_sampling.SMOTE(k_neighbors=2, random_state=seed)
        return imblearn.pipeline.make_pipeline(resampler, StandardScaler(), classifier())

    X, y = NUMBERS[:24], np.r_[Y[:16], [0] * 8]
    fitted = make().fit(X, y)
    training = Training(fitted, X, y, None, 0)
    assert (training.label_readers, type(training.classifier)) == (["smote"], classifier)
    np.testing.assert_array_equal(training.features, fitted[1].transform(X))
    assert Training(make(None).fit(X, y), X, y, None, 0).drawn is not None
    result = psi_exact.explain(
        make(None), X, y, NUMBERS[24:], 1 - fitted.predict(NUMBERS[24:]), prior_of(), exact_for="refit"
    )
    assert_refit_exact(result, lambda world: make().fit(X, world).predict(NUMBERS[24:]), y)
