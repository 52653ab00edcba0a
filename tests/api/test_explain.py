import pickle

import numpy as np
import pandas as pd
import pytest
from oracles import NAMES, prior_matrix
from paths import ROOT
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import BernoulliNB

import psi_exact
from psi_exact import encoders
from psi_exact.analysis import scoring as result_module

PARTIES = np.array(["democrat", "republican"])


@pytest.fixture(scope="module")
def frames(votes):
    X, y, X_test, y_test = votes
    train, test = [f"member {k}" for k in range(len(y))][::-1], 1000 - np.arange(len(y_test))
    return (
        pd.DataFrame(X, train),
        pd.Series(PARTIES[y], train),
        pd.DataFrame(X_test, test),
        pd.Series(PARTIES[y_test], test),
    )


@pytest.fixture(scope="module")
def result(frames):
    return psi_exact.explain(BernoulliNB(), *frames, prior=0.2)


def test_errors_and_scores_carry_the_callers_indexes(frames, result):
    X, y, X_test, y_test = frames
    predicted = BernoulliNB().fit(X, y).predict(X_test)
    assert result.errors.index.equals(y_test.index[predicted != y_test])
    assert result.errors["predicted"].tolist() == predicted[predicted != y_test].tolist()
    assert result.errors["rival"].tolist() == result.errors["predicted"].tolist()
    assert set(result.errors["exact_for"]) == {"gray-box"}
    for row in result.errors.index:
        alone = psi_exact.score(encoders.encode(BernoulliNB(), X, y, X_test.loc[row], y_test[row], 0.2), 0.2)
        for name in NAMES:
            pd.testing.assert_series_equal(
                getattr(result, name)[row], pd.Series(getattr(alone, name), X.index, name=row)
            )


@pytest.mark.parametrize("n", [3, 500])
def test_top_lists_the_most_blame_first(result, n):
    top = result.top(n)
    for row, listed in top.groupby("test_row"):
        blame = result.blame[row]
        assert listed["blame"].tolist() == blame[listed["train_row"]].tolist()
        assert listed["blame"].tolist() == pytest.approx(blame[blame > 0].nlargest(n).tolist())
    assert (top["label"] != top["suggested"]).all()


def test_equal_rows_are_listed_in_their_order():
    X, y = np.repeat([[0], [1]], 30, axis=0), np.repeat([0, 1], 30)
    top = psi_exact.explain(BernoulliNB(), X, y, [[1]], [0], prior=0.3).top(30)
    assert top["train_row"].tolist() == list(range(30, 60))


def test_scores_that_were_not_kept_are_computed_again(frames, result, monkeypatch):
    monkeypatch.setattr(result_module, "MOST_KEPT_SCORES", 0)
    X = frames[0].copy()
    lean = psi_exact.explain(BernoulliNB(), X, *frames[1:], prior=0.2)
    X.iloc[:] = 0
    pd.testing.assert_frame_equal(lean.pn, result.pn)
    pd.testing.assert_frame_equal(lean.top(150), result.top(150))


def test_a_pickle_gives_the_same(frames, result):
    other = pickle.loads(pickle.dumps(result))
    pd.testing.assert_frame_equal(other.ps, result.ps, check_exact=True)
    pd.testing.assert_frame_equal(other.ranking, result.ranking, check_exact=True)


def test_all_forms_of_one_prior_agree(frames, votes):
    by_row = np.where(votes[1], 0.3, 0.05)
    matrix = prior_matrix(by_row, votes[1], 2)
    forms = [
        by_row,
        pd.Series(by_row, frames[0].index),
        matrix,
        pd.DataFrame(matrix[:, ::-1], frames[0].index, PARTIES[::-1]),
    ]
    by_class = psi_exact.explain(BernoulliNB(), *frames, prior={"republican": 0.3, "democrat": 0.05})
    for prior in forms:
        pd.testing.assert_frame_equal(psi_exact.explain(BernoulliNB(), *frames, prior=prior).blame, by_class.blame)


@pytest.mark.parametrize("with_trusted", [False, True])
def test_the_auto_prior_doubts_planted_errors(votes, with_trusted):
    planted = pd.read_csv(ROOT / "datasets/votes/planted.csv")["train_row"]
    result = psi_exact.explain(BernoulliNB(), *votes, trusted=votes[2:] if with_trusted else None)
    doubt = result.ranking["prior"]
    assert doubt[planted].mean() > 4 * doubt.drop(planted).mean()


def test_chosen_rows_get_the_scores_that_they_have_among_all(frames):
    every = psi_exact.explain(BernoulliNB(), *frames, resolution=200)
    right = frames[3].index.difference(every.errors.index)[0]
    chosen = psi_exact.explain(BernoulliNB(), *frames, resolution=200, rows=[right, every.errors.index[1]])
    pd.testing.assert_frame_equal(chosen.blame, every.blame.iloc[:, [1]], atol=1e-4)
    with pytest.raises(psi_exact.InputError, match="rows names 5"):
        psi_exact.explain(BernoulliNB(), *frames, rows=[5])


def test_no_error_is_an_empty_result(votes):
    X, y, X_test, _ = votes
    result = psi_exact.explain(BernoulliNB(), X, y, X_test, BernoulliNB().fit(X, y).predict(X_test))
    assert (len(result.errors), len(result.top()), result.ps.shape, len(result.ranking)) == (
        0,
        0,
        (160, 0),
        160,
    )


def test_the_engine_does_not_change_the_network(votes):
    X, y, X_test, y_test = votes
    arguments = (BernoulliNB(), X[:60], y[:60], X_test[:25], y_test[:25], 0.2)
    sdd, lifted = (psi_exact.explain(*arguments, engine=engine, resolution=40) for engine in ("sdd", "lifted"))
    assert set(sdd.errors["engine"]) == {"sdd"}
    pd.testing.assert_frame_equal(sdd.ps, lifted.ps, atol=1e-11, rtol=0)


GOOD = {
    "model": BernoulliNB(),
    "X_train": [[0], [1], [1]],
    "y_train": ["a", "b", "b"],
    "X_test": [[1]],
    "y_test": ["a"],
}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"model": LinearRegression()}, "LinearRegression is not one"),
        ({"model": BernoulliNB}, "instance"),
        ({"y_train": ["a", "b"]}, "3 rows, but y_train has 2"),
        ({"y_train": [None] * 3}, "no label in any row"),
        ({"y_train": ["a", "a", "a"]}, "two classes"),
        ({"y_train": ["a", 1, 1]}, "mixes"),
        ({"y_test": ["c"]}, "'c', which no training row has"),
        ({"X_test": [[1, 0]]}, "features"),
        ({"X_train": [[0], [np.nan], [1]]}, "NaN"),
        ({"prior": 1.5}, "between 0 and 1"),
        ({"prior": [0.1, np.nan, 0.1]}, "position 1"),
        ({"prior": [0.1, 0.1]}, "shape"),
        ({"prior": np.full((3, 2), 0.4)}, "sum to 1"),
        ({"prior": {"a": 0.1}}, "no entry for class 'b'"),
        ({"prior": pd.Series(0.1, [2, 1, 0])}, "different indexes"),
        ({"prior": "uniform"}, "auto"),
        ({"prior": 0.1, "trusted": ([[0]], ["a"])}, "ignored"),
        ({"engine": "fast"}, "'sdd', 'lifted'"),
        ({"engine": "lifted"}, "gray-box"),
        ({"exact_for": "all"}, "'refit'"),
        ({"budget": 0}, "positive"),
        ({"resolution": 0.5}, "whole number"),
    ],
)
def test_bad_input_names_its_cause(change, cause):
    with pytest.raises(psi_exact.PsiError, match=cause) as refusal:
        psi_exact.explain(**GOOD | change)
    assert isinstance(refusal.value, ValueError)
