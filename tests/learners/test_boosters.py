"""A booster is refitted as it was fitted, also where `get_params()` does not say how."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from command import explain, saved
from sklearn.datasets import make_classification

import psi_exact
from psi_exact.learners.training import Training

pytestmark = pytest.mark.filterwarnings("ignore")
ALL, LABELS = make_classification(160, 4, n_informative=3, n_redundant=0, flip_y=0.2, random_state=0)
ALL = pd.DataFrame(ALL.round(3), columns=[*"abcd"]).assign(d=np.arange(160) * 7 % 5 + LABELS)
X, Y, X_TEST, Y_TEST = ALL[:100], LABELS[:100], ALL[100:], LABELS[100:]
OTHER = Y ^ (np.arange(100) % 7 == 0)
EVALUATION = {"eval_set": [(X_TEST, Y_TEST)]}


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def by_xgboost(rounds=5, **options):
    return xgboost.XGBClassifier(n_estimators=rounds, max_depth=2, n_jobs=1, **options)


def by_lightgbm(rounds=5, **options):
    return lightgbm.LGBMClassifier(
        n_estimators=rounds, min_child_samples=3, num_leaves=4, n_jobs=1, verbose=-1, **options
    )


def by_catboost(rounds=5, **options):
    return catboost.CatBoostClassifier(rounds, depth=2, thread_count=1, verbose=0, **options)


def stopping():
    return by_xgboost(50, callbacks=[xgboost.callback.EarlyStopping(rounds=3)])


def reloaded(model):
    model.save_model("model.json")
    (loaded := xgboost.XGBClassifier(max_depth=2, n_jobs=1)).load_model("model.json")
    return loaded


def native_xgboost(y):
    return xgboost.train({"objective": "binary:logistic", "max_depth": 2, "eta": 0.6}, xgboost.DMatrix(X, y), 4)


def native_lightgbm(y):
    parameters = {"objective": "binary", "eta": 0.3, "bagging_fraction": 0.7, "bagging_freq": 1, "verbose": -1}
    return lightgbm.train(parameters, lightgbm.Dataset(X, y, categorical_feature=["d"]), 4)


SAME_AS_EVER = {
    "categories given to CatBoost's fit": lambda y: by_catboost().fit(X, y, cat_features=["d"]),
    "categories given to LightGBM's fit": lambda y: by_lightgbm(min_data_per_group=1).fit(
        X, y, categorical_feature=["d"]
    ),
    "a snapshot": lambda y: by_catboost(save_snapshot=True, snapshot_file=f"{y.sum()}").fit(X, y),
    "reloaded": lambda y: reloaded(by_xgboost().fit(X, y)),
    "reloaded, with a base score": lambda y: reloaded(by_xgboost(base_score=0.5).fit(X, y)),
    "a used callback": lambda y: stopping().fit(X, y, verbose=False, **EVALUATION),
    "XGBoost's booster": native_xgboost,
    "LightGBM's booster": native_lightgbm,
}


def chances(model):
    if isinstance(model, xgboost.Booster):
        return model.predict(xgboost.DMatrix(X_TEST))
    return model.predict(X_TEST) if isinstance(model, lightgbm.Booster) else model.predict_proba(X_TEST)[:, 1]


@pytest.mark.parametrize("kind", SAME_AS_EVER)
def test_a_refit_is_what_the_user_would_get_from_other_labels(kind):
    fit = SAME_AS_EVER[kind]
    training = Training(fit(Y), X, Y, None, 0, EVALUATION if "callback" in kind else None)
    assert training.drawn is None
    np.testing.assert_allclose(chances(training.refit(OTHER)), chances(fit(OTHER)), atol=1e-6)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "catboost"])
def test_without_its_evaluation_set_a_stopped_model_keeps_its_rounds(library):
    make = {"xgboost": by_xgboost, "lightgbm": by_lightgbm, "catboost": by_catboost}[library]
    model = make(300, early_stopping_rounds=2, learning_rate=0.5).fit(X, Y, **EVALUATION)
    with pytest.warns(UserWarning, match="stopped early"):
        training = Training(model, X, Y, None, 0)
    assert training.drawn is None
    np.testing.assert_allclose(chances(training.fitted), chances(model), atol=1e-6)


def test_with_one_table_the_folds_have_the_users_parameters_or_it_is_refused():
    def errors(model, **options):
        return psi_exact.cross_explain(model, X, Y, cv=2, prior=0.0, **options).errors.index.tolist()

    columns = {"cat_features": ["d"]}
    assert (
        errors(by_catboost().fit(X, Y, **columns)) == errors(by_catboost(), fit_params=columns) != errors(by_catboost())
    )
    model = reloaded(by_xgboost().fit(X, Y))
    assert errors(model) == errors(by_xgboost())
    with pytest.raises(psi_exact.InputError, match="max_depth and learning_rate"):
        errors(model.set_params(max_depth=None))


FILES = {
    "model.json": (lambda y: by_xgboost().fit(X, y), ["--param", "max_depth=2"]),
    "model.ubj": (lambda y: by_xgboost().fit(X, y), ["--param", "max_depth=2"]),
    "model.txt": (lambda y: by_lightgbm(class_weight="balanced").fit(X, y), ["--param", "class_weight=balanced"]),
    "model.cbm": (lambda y: by_catboost().fit(X, y, cat_features=["d"]), []),
    "catboost.json": (lambda y: by_catboost().fit(X, y), []),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("classes", [["ham", "spam"], [2, 10]])
def test_a_librarys_own_file_is_explained_once_its_parameters_are_given(name, classes, tmp_path):
    fit, parameters = FILES[name]
    model = fit(Y)
    getattr(model, "booster_", model).save_model(name, **{"format": "json"} if name == "catboost.json" else {})
    table = ALL.assign(label=np.array(classes)[LABELS])
    arguments = [*saved(tmp_path, table[:100], table[100:]), "--model-file", name, "--prior", "0"]
    ran = explain(*arguments, *parameters)
    assert f"gets {(model.predict(X_TEST) != Y_TEST).sum()} of 60" in ran.out, ran.err
    if parameters:
        assert "no longer says how it was trained" in explain(*arguments).err
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:900])
    assert "cannot be read as a model of" in explain(*arguments).err


def test_lightgbm_weighs_text_labels_that_look_like_numbers():
    def p_fixed(spelt):
        model = by_lightgbm(class_weight={spelt(0): 1, spelt(1): 3})
        y, y_test = (list(map(spelt, part)) for part in (Y, Y_TEST))
        return psi_exact.explain(model, X, y, X_TEST, y_test, prior=0.1).errors["p_fixed"]

    pd.testing.assert_series_equal(p_fixed(str), p_fixed(int))


@pytest.mark.parametrize(
    ("model", "keywords"),
    [
        (by_lightgbm(objective="multiclassova"), {}),
        (by_lightgbm(), {"eval_metric": ["multi_error", "multi_logloss"], **EVALUATION}),
        (by_xgboost(eval_metric=["merror", "mlogloss"]), EVALUATION),
    ],
)
def test_a_world_that_loses_a_class_is_fitted(model, keywords):
    refitted = Training(model, X, np.r_[2, Y[1:]], None, 0, keywords).refit(OTHER)
    assert refitted.classes_.tolist() == [0, 1]


@pytest.mark.parametrize("weights", [{"class_weight": {0: 1, 1: 10}}, {"scale_pos_weight": 10}])
def test_boostings_effects_follow_class_weights(weights):
    A, b = make_classification(1000, 8, n_informative=5, flip_y=0.1, weights=[0.9, 0.1], random_state=0)
    model = lightgbm.LGBMClassifier(n_estimators=30, num_leaves=6, verbose=-1, n_jobs=1, **weights)
    assert psi_exact.explain(model, A[:800], b[:800], A[800:], b[800:], prior=0.05).errors["fidelity"].mean() > 0.35
