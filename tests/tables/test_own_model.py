"""A saved model gets the files' columns as it got them when it was fitted."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from command import QUICK, explain, listed, saved
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.semi_supervised import LabelSpreading
from sklearn.tree import DecisionTreeClassifier

import psi_exact
from psi_exact import read_tables


def rows():
    """Categories out of alphabetical order, of numbers, ordered, named like a gap, and with gaps."""
    random, n = np.random.default_rng(0), 90
    X = pd.DataFrame(
        {
            "unit price": np.where(np.arange(n) % 9, random.normal(size=n).round(2), np.nan),
            "size": pd.Categorical(random.choice(["S", "M", "L"], n), ["S", "M", "L"], ordered=True),
            "region": pd.Categorical(random.choice(["NA", "EU", "AS", None], n), ["NA", "EU", "AS"]),
            "shop": pd.Categorical(random.choice([3, 10, 20], n)),
        }
    )
    signal = X["unit price"].fillna(2) + 2 * (X["region"] == "NA") - 2 * (X["shop"] == 10) + (X["size"] == "M")
    return X, (signal + random.normal(size=n) > 0.5).astype(int)


def tree():
    if "categorical_features" not in DecisionTreeClassifier().get_params():
        pytest.skip("trees take categories from scikit-learn 1.10")
    return DecisionTreeClassifier(categorical_features="from_dtype", max_depth=3, random_state=0)


def by_type():
    columns = make_column_transformer((OneHotEncoder(), make_column_selector(dtype_include="category")))
    return make_pipeline(columns, LogisticRegression())


MODELS = {
    "histograms": lambda: HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=3, random_state=0),
    "tree": tree,
    "lightgbm": lambda: pytest.importorskip("lightgbm").LGBMClassifier(
        n_estimators=3, min_child_samples=3, min_data_per_group=3, cat_smooth=1, verbose=-1, n_jobs=1, random_state=0
    ),
    "xgboost": lambda: pytest.importorskip("xgboost").XGBClassifier(
        n_estimators=3, enable_categorical=True, n_jobs=1, random_state=0
    ),
    "catboost": lambda: pytest.importorskip("catboost").CatBoostClassifier(
        iterations=3, cat_features=["size", "region", "shop"], verbose=0, allow_writing_files=False, thread_count=1
    ),
}


def unfitted(name, in_pipeline):
    model = by_type() if name == "by type" else MODELS[name]()
    if in_pipeline:
        scale = make_column_transformer(
            (StandardScaler(), ["unit price"]), remainder="passthrough", verbose_feature_names_out=name != "catboost"
        )
        model = make_pipeline(scale.set_output(transform="pandas"), model)
    return model


def fitted(name, in_pipeline):
    X, y = rows()
    if name == "catboost":  # which takes no gap in a category
        X["region"] = X["region"].astype(object).fillna("")
    return unfitted(name, in_pipeline).fit(X[:60], y[:60]), X, y


def files(folder, X, y):
    table = X.assign(label=y).iloc[:, ::-1]
    return saved(folder, table[:60], table[60:])


@pytest.mark.parametrize(
    ("name", "in_pipeline"), [("by type", False), *((name, piped) for name in MODELS for piped in (False, True))]
)
def test_the_model_predicts_and_refits_as_on_its_own_data(name, in_pipeline, tmp_path):
    model, X, y = fitted(name, in_pipeline)
    tables = read_tables(*files(tmp_path, X, y), label="label", model=pickle.loads(pickle.dumps(model)))
    again = unfitted(name, in_pipeline).fit(tables.train.X, tables.train.y)
    for one in (model, again):
        np.testing.assert_allclose(one.predict_proba(tables.test.X), model.predict_proba(X[60:]), rtol=1e-12)
    assert tables.test.y.tolist() == y[60:].tolist()


@pytest.mark.parametrize("name", list(MODELS))
def test_the_command_explains_a_saved_models_errors(name, tmp_path):
    model, X, y = fitted(name, in_pipeline=False)
    skops.io.dump(model, file := tmp_path / "model.skops")
    wrong = np.flatnonzero(np.ravel(model.predict(X[60:])) != y[60:])
    trust = [f"--trust-type={kind}" for kind in skops.io.get_untrusted_types(file=file)]
    options = ["--model-file", file, *trust, "--show", "1"]
    ran = explain(*files(tmp_path, X, y), *options)
    assert f"gets {len(wrong)} of 30 test rows wrong" in ran.words, ran.err
    assert "Category columns, as they are: region, shop, size" in ran.words
    assert "Exact for a stand-in for retraining" in ran.words


def test_na_is_a_gap_unless_the_models_encoder_knows_it(tmp_path):
    X = pd.DataFrame({"region": ["NA", "EU", "EU"] * 30, "size": ["S", np.nan, "L", "S", "S"] * 18})
    y = pd.Series(np.arange(90) % 2)
    sizes = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder())
    model = make_pipeline(make_column_transformer((OneHotEncoder(), [0]), (sizes, ["size"])), LogisticRegression())
    tables = read_tables(*files(tmp_path, X.fillna("NA"), y), label="label", model=model.fit(X[:60], y[:60]))
    np.testing.assert_array_equal(model.predict_proba(tables.test.X), model.predict_proba(X[60:]))


def test_a_word_among_numbered_classes_costs_only_its_own_test_row(tmp_path):
    model, X, y = fitted("histograms", in_pipeline=False)
    with pytest.warns(UserWarning, match="line 3 has the class 'unsure'"):
        test = read_tables(
            *files(tmp_path, X, y.astype(object).mask(y.index == 61, "unsure")), label="label", model=model
        ).test
    assert test.y.to_dict() == y[60:].reset_index(drop=True).drop(1).to_dict()
    assert test.X.index.equals(test.y.index)


def test_a_category_that_the_model_lacks_counts_as_missing_aloud(tmp_path):
    model, X, y = fitted("histograms", in_pipeline=False)
    X = X.astype({"region": object})
    X.loc[60, "region"] = "Mars"
    with pytest.warns(UserWarning, match="no category 'Mars' in 'region'"):
        tables = read_tables(*files(tmp_path, X, y), label="label", model=model)
    assert pd.isna(tables.test.X["region"][0])


@pytest.mark.parametrize("name", ["histograms", "lightgbm", "catboost"])
def test_a_model_without_names_takes_a_column_of_vectors(name, tmp_path):
    vectors, y = np.random.default_rng(0).normal(size=(40, 12)), np.arange(40) % 2
    model = MODELS[name]()
    model = (model.set_params(cat_features=[]) if name == "catboost" else model).fit(vectors, y)
    pd.DataFrame({"e": list(vectors), "label": y}).to_parquet(path := tmp_path / "rows.parquet")
    np.testing.assert_array_equal(read_tables(path, label="label", model=model).train.X, vectors)


@pytest.mark.parametrize("name", ["histograms", "catboost"])
def test_an_unfitted_model_gets_categories_too(name, tmp_path):
    model = MODELS[name]()
    tables = read_tables(*files(tmp_path, *rows()), label="label", model=model)
    assert set(np.ravel(model.fit(tables.train.X, tables.train.y).predict(tables.test.X))) <= {"0", "1"}


@pytest.mark.parametrize("precision", [np.float32, float])
def test_a_model_of_stored_embeddings_is_taken_in_either_precision(precision, tmp_path):
    random = np.random.default_rng(0)
    X = (random.normal(size=(120, 64)) * 3).astype(np.float32)
    y = (X[:, 0] + random.normal(size=120) > 0) * 1
    for name, rows in (("train", slice(80)), ("test", slice(80, 120))):
        pd.DataFrame({"e": list(X[rows]), "label": y[rows]}).to_parquet(tmp_path / name)
    model = LogisticRegression(C=100).fit(X[:80].astype(precision), y[:80])
    tables = psi_exact.read_tables(tmp_path / "train", tmp_path / "test", label="label", model=model)
    result = psi_exact.explain(model, tables.train.X, tables.train.y, tables.test.X, tables.test.y, prior=0.0)
    assert result.errors.index.tolist() == np.flatnonzero(model.predict(X[80:]) != y[80:]).tolist()


def test_the_command_leaves_a_semi_supervised_models_unlabelled_rows_alone(tmp_path):
    X = np.random.default_rng(0).normal(size=(30, 2)).round(2)
    table = pd.DataFrame(X, columns=["a", "b"]).assign(
        label=np.where(np.arange(30) % 3, (X.sum(axis=1) > 0) ^ (X[:, 0] > 1), -1)
    )
    joblib.dump(LabelSpreading().fit(table[["a", "b"]], table["label"]), tmp_path / "model")
    (tmp_path / "verified.csv").write_text(f"train_row,verified_label\n1,{1 - table['label'][1]}\n")
    model = ["--model-file", tmp_path / "model", "--let-pickle-run-code", "--verified", tmp_path / "verified.csv"]
    out = listed(tmp_path, *saved(tmp_path, table), *model, *QUICK, "--corrected", tmp_path / "new.csv")
    assert {*out["label"], *out["suggested"]} == {"0", "1"}
    assert (pd.read_csv(tmp_path / "new.csv")["label"] != table["label"]).tolist() == [k == 1 for k in range(30)]
