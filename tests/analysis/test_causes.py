"""Each kind of fault is planted, and must be named. Real refits say which errors it causes."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import psi_exact

COLUMNS = make_column_transformer((StandardScaler(), ["u", "v"]), (OneHotEncoder(handle_unknown="ignore"), ["shop"]))
LINEAR, NEIGHBOURS = (make_pipeline(COLUMNS, last) for last in (LogisticRegression(), KNeighborsClassifier(3)))
WORDS = make_pipeline(CountVectorizer(), MultinomialNB())
QUICK = {"exact_for": "gray-box", "resolution": 30}


def shops(seed=0, n_train=500, n_test=200, blur=0.3):
    """The label follows u + v, and has nothing to do with the shop. Rows have names that are not their positions."""
    rng, n = np.random.default_rng(seed), n_train + n_test
    X = pd.DataFrame(rng.normal(size=(n, 2)), np.arange(n) + 1000, ["u", "v"]).assign(shop=rng.choice([*"abcde"], n))
    y = (X["u"] + X["v"] + blur * rng.normal(size=n) > 0).map({True: "yes", False: "no"})
    return X[:n_train].copy(), y[:n_train].copy(), X[n_train:].copy(), y[n_train:].copy()


def texts(seed=0):
    rng, y = np.random.default_rng(seed), np.arange(600) % 2
    own = [rng.choice(40, 3) + 40 * (label ^ (rng.random(3) < 0.1)) for label in y]
    X = [" ".join(f"w{k}" for k in [*words, *rng.integers(80, 200, 5)]) for words in own]
    return X[:400], y[:400], X[400:], y[400:]


def fixed_by(model, before, after, X_test, y_test):
    was_right, is_right = (clone(model).fit(*data).predict(X_test) == y_test for data in (before, after))
    return set(pd.Series(y_test).index[is_right & ~was_right])


def test_a_rule_of_wrong_labels_is_the_first_root_cause_and_holds_the_sets():
    X, true, X_test, y_test = shops()
    y = true.mask(X["shop"] == "c", "yes")
    result = psi_exact.explain(LINEAR, X, y, X_test, y_test, **QUICK)
    first, caused = result.root_causes.iloc[0], fixed_by(LINEAR, (X, y), (X, true), X_test, y_test)
    assert first["description"].startswith(f"{(X['shop'] == 'c').sum()} rows with shop = c are labelled yes")
    assert (first["kind"], set(first["train_rows"])) == ("labels", set(X.index[X["shop"] == "c"]))
    assert len(caused & set(first["test_rows"])) >= 0.8 * max(len(caused), first["errors"]) > 10
    assert sorted(row for rows in result.root_causes["test_rows"] for row in rows) == result.errors.index.tolist()
    cause = result.cause_of(first["test_rows"][0])
    assert (y != true)[cause.rows].mean() >= 0.8
    assert cause.p_cause > 3 * result.top(1).set_index("test_row")["p_cause"][first["test_rows"][0]]
    found_right = result.update(y[first["train_rows"][:10]], rows=first["test_rows"][:2])
    assert not found_right.root_causes["description"].str.contains("shop = c").any()


def test_twelve_flipped_labels_are_a_cause_together():
    X, y, X_test, y_test = shops(blur=0)
    row = (X_test["u"] + X_test["v"]).sub(1).abs().idxmin()
    model = make_pipeline(make_column_transformer(("passthrough", ["u", "v"])), KNeighborsClassifier(11))
    near = (X[["u", "v"]] - X_test.loc[row, ["u", "v"]].astype(float)).pow(2).sum(axis=1).nsmallest(12).index
    y[near] = "no"
    cause = psi_exact.explain(model, X, y, X_test, y_test, rows=[row], prior=0.1, **QUICK).cause_of(row)
    assert set(cause.rows) <= set(near)
    assert row in fixed_by(model, (X, y), (X, y.mask(y.index.isin(cause.rows), "yes")), X_test, y_test)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("rate", [0, 0.1, 0.3])
def test_no_pattern_is_found_in_clean_data_or_in_uniform_noise(seed, rate):
    X, y, X_test, y_test = shops(seed, blur=0.8)
    y = y.mask(np.random.default_rng(seed).random(len(y)) < rate, y.map({"yes": "no", "no": "yes"}))
    X, y = X.loc[y.sort_values().index], y.sort_values()  # a table that is sorted by class has no bad stretch
    result = psi_exact.explain(LINEAR, X, y, X_test, y_test, groups=np.arange(len(y)) % 7, rows=[], **QUICK)
    assert result._of_all.diagnosis.faults == []


@pytest.mark.parametrize("options", [{}, {"prior": 0.05}])
def test_wrong_test_labels_are_named_and_a_check_settles_each(options):
    X, y, X_test, y_test = shops()
    wrong = (X_test["u"] + X_test["v"]).nlargest(60).index[::6]
    y_test[wrong] = "no"
    result = psi_exact.explain(LINEAR, X, y, X_test, y_test, **QUICK | options)
    flagged = result.errors.index[result.errors["kind"] == "test label"]
    assert set(wrong) <= set(flagged)
    assert len(flagged) <= 13
    checked = result.update(test={wrong[0]: "yes", wrong[1]: "no"}, rows=wrong).errors
    assert wrong[0] not in checked.index
    assert (checked["kind"][wrong[1]], checked["test_label_doubt"][wrong[1]]) == ("model", 0)


def test_copies_with_another_label_are_named_but_rows_that_are_alike_by_chance_are_not():
    X, y, X_test, y_test = shops()
    row = (X_test["u"] + X_test["v"]).idxmax()
    X, y = pd.concat([X, X_test.loc[[row] * 4].set_axis(range(4))]), pd.concat([y, pd.Series(["no"] * 4)])
    cause = psi_exact.explain(NEIGHBOURS, X, y, X_test, y_test, rows=[row], **QUICK).cause_of(row)
    assert (cause.kind, cause.rows) == ("conflicting copies", [0, 1, 2, 3])
    assert cause.description.startswith("4 training rows (0, 1, 2, 3) have the same features as this row, and say no.")

    X, y, X_test, y_test = shops(blur=1)
    coarse = psi_exact.explain(LINEAR, X.round(), y, X_test[:40].round(), y_test[:40], prior=0.01, **QUICK)
    assert "conflicting copies" not in set(coarse.errors["kind"])


@pytest.mark.parametrize("has_groups", [False, True])
def test_a_batch_with_a_broken_column_is_named_and_dropping_it_fixes_its_errors(has_groups):
    X, y, X_test, y_test = shops()
    batches = pd.Series(np.arange(len(y)) % 10, X.index)
    X["u"] = X["u"].mask(is_bad := batches == 4, 1000 + 100 * X["u"])
    result = psi_exact.explain(LINEAR, X, y, X_test, y_test, groups=batches if has_groups else None, **QUICK)
    first, caused = result.root_causes.iloc[0], fixed_by(LINEAR, (X, y), (X[~is_bad], y[~is_bad]), X_test, y_test)
    assert (first["kind"], set(first["train_rows"]), set(first["test_rows"])) == (
        "bad rows",
        set(X.index[is_bad]),
        caused,
    )
    assert "u >= " in first["description"]
    assert ("rows with group = 4" in first["description"]) == has_groups
    assert result.cause_of(first["test_rows"][0]).rows == first["train_rows"]
    assert set(result.update(dict.fromkeys(first["train_rows"], psi_exact.DROP), rows=[]).outcome.fixed) == caused


def test_a_footer_in_texts_is_named_even_if_the_model_takes_counts():
    X, y, X_test, y_test = texts()
    X[:120:2] = [text + " subscribe" + "".join(f" w{k}" for k in range(40, 70)) * 3 for text in X[:120:2]]
    counter = CountVectorizer().fit(X)
    counts = [counter.transform(X), y, counter.transform(X_test), y_test]
    first = psi_exact.explain(MultinomialNB(), *counts, contents=(X, X_test), prior=0.05, **QUICK).root_causes.iloc[0]
    assert (first["kind"], first["train_rows"]) == ("bad rows", list(range(0, 120, 2)))
    assert 'the word "subscribe"' in first["description"]


def test_new_values_and_words_are_named():
    X, y, X_test, y_test = shops()
    far, new = y_test.index[y_test == "no"][:2]
    X_test.loc[far, "u"], X_test.loc[new] = 70.0, [1.0, 1.0, "z"]
    result = psi_exact.explain(LINEAR, X, y, X_test, y_test, rows=[far, new], **QUICK)
    assert result.errors["kind"].tolist() == ["unlike training"] * 2
    assert f"No training row has u above {X['u'].max():.6g}, and this row has 70." in result.cause_of(far).description
    assert "No training row has shop = z" in result.cause_of(new).description

    X, y, X_test, y_test = texts()
    X_test[0] = "ein ganz anderer satz ohne bekannte worte w41"
    cause = psi_exact.explain(WORDS, X, y, X_test, y_test, rows=[0], **QUICK).cause_of(0)
    assert (cause.kind, 'has 7 of its 8 words, such as "' in cause.description) == ("unlike training", True)


def test_sound_data_leaves_the_model_as_the_cause():
    X, y, X_test, y_test = shops(blur=1)
    result = psi_exact.explain(LINEAR, X, y, X_test, y_test, **QUICK)
    assert (result.errors["kind"] == "model").mean() >= 0.8
    assert result.root_causes["kind"].iloc[-1] == "model"


def test_with_one_table_a_careless_source_is_named_in_the_result_and_in_its_folds():
    X, true, *_ = shops(n_train=600)
    contents = pd.DataFrame({"source": np.random.default_rng(1).choice([*"pqrstu"], len(X))}, X.index)
    y = true.mask((contents["source"] == "r") & (np.arange(len(X)) % 2 == 0), true.map({"yes": "no", "no": "yes"}))
    result = psi_exact.cross_explain(LINEAR, X, y, cv=2, contents=contents, prior=0.05, **QUICK)
    first = result.root_causes.iloc[0]
    assert "rows with source = r have a label that goes against" in first["description"]
    assert (y != true)[first["train_rows"]].mean() >= 0.8
    assert pd.concat(fold.errors for fold in result.folds).equals(result.errors)


ODD_TABLES = {
    "no number": lambda X: X.assign(u=np.where(X["u"] > 0, "p", None), v=X["v"] > 0),
    "gaps and constants": lambda X: X.assign(u=X["u"].where(X["u"] > 5), v=1.0, w=pd.array([None] * len(X), "Int64")),
    "dates, lists and categories": lambda X: X.assign(
        u=pd.Timestamp(2020, 1, 1), v=[[k] for k in range(len(X))], shop=X["shop"].astype("category")
    ),
    "no word": lambda X: X.assign(u=[f"{'!' * k} ?" for k in range(len(X))], v=np.inf),
    "one name twice": lambda X: X.set_axis([0, 0, ("a", 1)], axis=1),
}


@pytest.mark.parametrize("kind", ODD_TABLES)
def test_any_contents_can_be_described(kind):
    X, y, X_test, y_test = shops(n_train=60, n_test=20, blur=2)
    numbers, contents = (sparse.csr_array(part[["u", "v"]]) for part in (X, X_test)), map(ODD_TABLES[kind], (X, X_test))
    result = psi_exact.explain(
        LogisticRegression(), next(numbers), y, next(numbers), y_test, contents=tuple(contents), prior=0.1, **QUICK
    )
    assert result.root_causes["errors"].sum() == len(result.errors) > 0
    assert result.cause_of(result.errors.index[0]).description in result.to_html(errors=len(result.errors)).replace(
        "\\u003e", ">"
    ).replace("\\u003c", "<")
