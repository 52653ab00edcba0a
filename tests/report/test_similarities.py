"""Why a row is a suspect: a tie that was planted is the one that is named."""

import json

import numpy as np
import pandas as pd
import pytest
from command import QUICK, explain, saved
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import psi_exact

OPTIONS = {"prior": 0.1, "exact_for": "gray-box", "resolution": 50}


def reviews():
    """Bad reviews of one make are labelled good, so the test row about that make is misjudged."""
    random = np.random.default_rng(0)
    labels = random.choice(["bad", "good"], 60)
    words = {"bad": ["poor", "slow", "dull"], "good": ["fine", "quick", "neat"]}
    texts = [f"It was the {' '.join(random.choice(words[label], 2))} n{k}" for k, label in enumerate(labels)]
    texts[:3], labels[:3] = [f"It was the Zürich zürich ZÜRICH n{k}" for k in range(3)], "good"
    test = pd.DataFrame({"text": ["It was the zürich zürich poor"], "label": ["bad"]})
    return pd.DataFrame({"text": texts, "label": labels}), test


def test_the_rare_word_is_named_and_not_the_common_ones(tmp_path):
    ran = explain(*saved(tmp_path, *reviews()), *QUICK, "--out", tmp_path / "out.json")
    assert 'Like the test row, it has the word "zürich".' in ran.words
    first = json.loads((tmp_path / "out.json").read_text(encoding="utf-8"))["errors"][0]["labels"][0]
    assert first["ties"] == [{"column": "text", "kind": "word", "value": "zürich", "share": 3 / 60}]


def test_a_sparse_matrix_names_its_columns():
    train, test = reviews()
    counts = CountVectorizer().fit(train["text"])
    data = [part for table in (train, test) for part in (counts.transform(table["text"]), table["label"])]
    result = psi_exact.explain(MultinomialNB(), *data, **OPTIONS)
    assert result.why(0, 1)["value"].tolist() == [f"column {counts.vocabulary_['zürich']}"]
    with pytest.raises(psi_exact.InputError, match="does not have 60"):
        result.why(0, 60)


def test_shared_zeros_and_ignored_columns_are_no_ties(tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame((random.random((81, 12)) < 0.1) * random.integers(1, 9, (81, 12))).add_prefix("count ")
    table = table.assign(size=random.normal(size=81).round(2), shop="big", batch="old")
    table.loc[[0, 1, 2, 80], ["count 7", "size", "shop", "batch"]] = [
        [count, -0.2, "tiny", "new"] for count in (30, 40, 50, 45)
    ]
    table["label"] = np.where((table["size"] > 0) | (table.index < 3), "a", "b")
    options = [*saved(tmp_path, table[:80], table[80:]), "--ignore", "batch", "--model", "ridge", *QUICK]
    explain(*options, "--out", tmp_path / "out.json")
    first = json.loads((tmp_path / "out.json").read_text())["errors"][0]["labels"][0]
    ties = {tie["column"]: tie["kind"] for tie in first["ties"]}
    assert (first["train_row"] < 3, ties) == (True, {"count 7": "high", "shop": "same", "size": "same"})


def test_a_test_row_is_matched_by_its_columns_names():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(40, 3)) * [1, 10, 100], columns=[*"abc"])
    y = X["a"] + random.normal(size=40) > 0
    model = make_pipeline(make_column_transformer(("passthrough", ["a", "b"])), RidgeClassifier())
    same, other = (psi_exact.explain(model, X[:25], y[:25], T[25:], y[25:], **OPTIONS) for T in (X, X[["b", "a"]]))
    for pair in same.top(2)[["test_row", "train_row"]].itertuples(index=False):
        assert other.why(*pair).to_numpy().tolist() == same.why(*pair).query("column != 'c'").to_numpy().tolist()


def test_a_row_that_pulls_from_the_other_side_says_so():
    X = pd.DataFrame({"x": [*np.linspace(-1, 1, 20), -27.0], "other": 0.0})
    y = [*["a"] * 10, *["b"] * 11]
    result = psi_exact.explain(RidgeClassifier(), X, y, X[19:20] * 9, ["b"], **OPTIONS)
    assert result.top(1)["train_row"].tolist() == [20]
    assert result.why(19, 20)[["column", "kind"]].to_numpy().tolist() == [["x", "opposite"]]


def test_filler_words_tie_nothing_however_rare():
    train, test = reviews()
    for table in train, test:
        table["text"] = table["text"].str.replace("zürich ", "zürich if is ")
    data = [part for table in (train, test) for part in (table["text"], table["label"])]
    result = psi_exact.explain(make_pipeline(CountVectorizer(), MultinomialNB()), *data, **OPTIONS)
    assert result.why(0, 1)["value"].tolist() == ["zürich"]


@pytest.mark.parametrize("has_texts", [False, True])
def test_embeddings_tie_by_their_similarity_and_never_by_a_place(has_texts):
    (train, test), random = reviews(), np.random.default_rng(0)
    X = random.normal(size=(61, 80))
    X[[0, 1, 2, 60]] += 2 * random.normal(size=80)
    contents = (train["text"], test["text"]) if has_texts else None
    result = psi_exact.explain(RidgeClassifier(), X[:60], train["label"], X[60:], ["bad"], contents=contents, **OPTIONS)
    standard = (X - X[:60].mean(axis=0)) / X[:60].std(axis=0)
    cosines = cosine_similarity(standard[:60], standard[60:])[:, 0]
    ties = result.why(0, 1)
    assert ties.iloc[0].tolist() == ["embedding", "similar", f"{cosines[1]:.2f}", (cosines >= cosines[1]).mean()]
    assert ties["value"][1:].tolist() == ["zürich"] * has_texts
    assert "similar" not in result.why(0, cosines.argmin())["kind"].tolist()
