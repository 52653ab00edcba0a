"""A saved result gives the same tables and page, runs no code, and says what it cannot do."""

import datetime
import hashlib
import io
import json
import zipfile
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from clouds import clouds
from command import QUICK, SMALL, explain, page_data
from paths import ROOT
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline

import psi_exact
from psi_exact.analysis import error_scores, scoring
from psi_exact.api import saving

pytestmark = pytest.mark.filterwarnings("ignore::psi_exact.base.notes.Note")
(X, Y), (X_TEST, Y_TEST) = clouds(40), clouds(12, seed=1)
Y_TEST = Y_TEST ^ (np.arange(12) < 4)
OPTIONS = {"prior": 0.1, "exact_for": "gray-box", "resolution": 50}
SCORES = ["ps", "pn", "pns", "posterior", "blame"]


def framed(index, **options):
    y, y_test = pd.Categorical(np.array(["a", "b"])[Y]), [*np.array(["a", "b"])[Y_TEST[1:]].tolist(), "unseen"]
    train, test = pd.DataFrame(X, index).add_prefix("x"), pd.DataFrame(X_TEST, index[:12]).add_prefix("x")
    return psi_exact.explain(RidgeClassifier(), train, y, test, y_test, **OPTIONS | options)


def texts(rows):
    return [" ".join(f"w{k}" for k in np.flatnonzero(row > 0)) + " end" for row in rows]


RESULTS = {
    "a review": lambda: psi_exact.explain(
        RidgeClassifier(), X, Y, X_TEST, Y_TEST, groups=np.arange(40) % 3, holdout=clouds(9, seed=2)
    ).update({3: 1 - Y[3], 5: Y[5]}),
    "other answers": lambda: psi_exact.explain(
        RidgeClassifier(), X, Y, X_TEST, Y_TEST, contents=(texts(X), texts(X_TEST)), **OPTIONS
    ).update({3: psi_exact.DROP, 5: Y[5]}, test={0: 1 - Y_TEST[0], 1: Y_TEST[1]}),
    "one table": lambda: psi_exact.cross_explain(
        RidgeClassifier(), X, np.r_[np.nan, 1 - Y[1:6], Y[6:]], cv=2, **OPTIONS
    ),
    "sparse": lambda: psi_exact.explain(RidgeClassifier(), sparse.csr_matrix(X), Y > 0, X_TEST, Y_TEST > 0, **OPTIONS),
    "texts": lambda: psi_exact.explain(
        make_pipeline(CountVectorizer(), RidgeClassifier()), texts(X), Y, texts(X_TEST), Y_TEST, **OPTIONS
    ),
    "no errors": lambda: framed(pd.RangeIndex(40), rows=[]),
    "two levels": lambda: framed(pd.MultiIndex.from_product([[*"abcd"], range(10)], names=["k", None])),
    "mixed names": lambda: framed(pd.Index(["007", 7, ("a", 1), *range(10, 47)], dtype=object, tupleize_cols=False)),
    "dates": lambda: framed(pd.Index([datetime.date(2026, 1, 1) + datetime.timedelta(k) for k in range(40)])),
}


def assert_same(loaded, result):
    names = ["errors", "skipped", "ranking", "verified", "verified_test", "groups", "group_ps", "root_causes"]
    for name in names + ["prior", *SCORES] * (not result.is_one_table):
        pd.testing.assert_frame_equal(
            getattr(loaded, name), getattr(result, name), check_exact=True, check_index_type=False
        )
    pd.testing.assert_frame_equal(loaded.top(200), result.top(200), check_exact=True)
    pd.testing.assert_series_equal(loaded.labels, result.labels)
    for name in ("wrong_labels", "test_trust", "payoff"):
        assert getattr(loaded, name) == getattr(result, name)


@pytest.mark.parametrize("kind", RESULTS)
def test_a_loaded_result_has_the_same_tables_and_page(kind, tmp_path):
    page = (result := RESULTS[kind]()).to_html()  # it asks for the causes, which are then saved
    result.save(tmp_path / "first")
    psi_exact.load_result(tmp_path / "first").save(tmp_path / "second")
    loaded = psi_exact.load_result(tmp_path / "second")
    for pair in zip((loaded, *loaded.folds), (result, *result.folds), strict=True):
        assert_same(*pair)
    assert (loaded.about, repr(loaded.outcome)) == (result.about, repr(result.outcome))
    assert loaded.outcome.recall.to_dict() == result.outcome.recall.to_dict()
    assert loaded._repr_html_() == result._repr_html_()
    assert page_data(loaded.to_html())["content"] == page_data(page)["content"]
    assert all(loaded.cause_of(row) == result.cause_of(row) for row in result.errors.index[:1])


@pytest.mark.parametrize("folder", ["results_v1", "results_v2", "results_v3"])
def test_each_version_of_the_format_opens(folder):
    loaded = psi_exact.load_result(ROOT / "tests" / folder / "review.psi")
    assert loaded.verified.to_dict("index") == {
        3: {"label": Y[3], "verified_label": 1 - Y[3]},
        5: dict.fromkeys(loaded.verified, Y[5]),
    }
    assert (loaded.ps.shape, loaded.outcome.holdout.rows, len(loaded.groups)) == ((40, len(loaded.errors)), 9, 3)
    assert len(page_data(loaded.to_html())["content"]["errors"]) == len(loaded.errors) > 0
    assert len(psi_exact.load_result(ROOT / "tests" / folder / "one_table.psi").folds[1].prior) == 20


def test_version_3_keeps_drops_test_answers_contents_and_causes():
    loaded = psi_exact.load_result(ROOT / "tests" / "results_v3" / "other_answers.psi")
    assert (loaded.labels[3], loaded.outcome.dropped, loaded.outcome.test_corrected) == (psi_exact.DROP, 1, 1)
    assert loaded.verified_test["verified_label"].to_dict() == {0: 1 - Y_TEST[0], 1: Y_TEST[1]}
    assert loaded.root_causes["errors"].sum() == len(loaded.errors)
    assert loaded.cause_of(1).kind == loaded.errors["kind"][1]
    assert texts(X)[3] in loaded.to_html()


def test_it_says_what_a_loaded_result_cannot_do(tmp_path, monkeypatch):
    monkeypatch.setattr(saving, "MOST_KEPT_SCORES", 0)
    (result := RESULTS["sparse"]()).save(tmp_path / "result")
    loaded, row = psi_exact.load_result(tmp_path / "result"), result.errors.index[0]
    questions = [
        loaded.check,
        loaded.cleaned,
        lambda: loaded.update({}),
        lambda: loaded.jointly([row]),
        lambda: loaded.ps,
    ]
    for ask in (*questions, lambda: loaded.repair(row), lambda: loaded.network(row), lambda: loaded.cause_of(row)):
        with pytest.raises(psi_exact.InputError, match="holds tables and no model"):
            ask()
    scores = result.ps
    result.save(tmp_path / "result")
    assert psi_exact.load_result(tmp_path / "result").ps.equals(scores)


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: change(name, archive.read(name)) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def test_a_file_with_a_pickle_damage_or_a_later_version_is_refused(tmp_path):
    np.save(pickled := io.BytesIO(), np.array([{}]), allow_pickle=True)
    path, result = tmp_path / "result", RESULTS["sparse"]()
    for change, cause in [
        (lambda name, content: pickled.getvalue() if name.endswith(".npy") else content, "allow_pickle"),
        (lambda name, content: content[:20] if name.endswith(".parquet") else content, "not a whole result"),
        (lambda name, content: content.replace(b'"version": 3,', b'"version": 99, "x": {"$kind": "new"},'), "Upgrade"),
    ]:
        result.save(path)
        rewritten(path, change)
        with pytest.raises(psi_exact.InputError, match=cause):
            psi_exact.load_result(path)


def test_about_tells_other_data_and_options_apart():
    def about(X=X, y_test=Y_TEST, **options):
        return psi_exact.explain(RidgeClassifier(alpha=2), X, Y, X_TEST, y_test, rows=[], **OPTIONS | options).about

    first = about(random_state=5)
    assert (first["seed"], first["model"], first["options"]["prior"]) == (
        5,
        "RidgeClassifier(alpha=2, random_state=5)",
        0.1,
    )
    assert about(X.copy(), random_state=5) == json.loads(json.dumps(first))
    assert about(X[::-1])["data"]["train"] != first["data"]["train"]
    assert about(y_test=1 - Y_TEST)["data"]["test"] != first["data"]["test"]
    assert about(prior=Y / 9)["options"]["prior"] != about(prior=Y / 8)["options"]["prior"]


def test_the_commands_json_says_where_it_came_from(tmp_path):
    explain(*SMALL, *QUICK, "--model", "ridge", "--param", "alpha=3", "--seed", 4, "--out", tmp_path / "out.json")
    about = json.loads((tmp_path / "out.json").read_text())["about"]
    assert (about["seed"], about["model"], about["options"]["prior"]) == (4, "RidgeClassifier(alpha=3)", 0.1)
    assert about["data"] == {str(path): f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}" for path in SMALL}


def test_the_five_tables_together_solve_each_error_once_more(monkeypatch):
    kept = RESULTS["sparse"]()
    monkeypatch.setattr(scoring, "MOST_KEPT_SCORES", 0)
    result = RESULTS["sparse"]()
    with mock.patch.object(scoring, "solve", wraps=error_scores.solve) as solve:
        assert all(getattr(result, name).equals(getattr(kept, name)) for name in SCORES)
    assert solve.call_count == len(result.errors) > 0
