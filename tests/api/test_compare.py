"""Two versions of a training set, against real refits with every mix of their differences."""

import itertools
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from clouds import clouds
from oracles import NAMES, by_definition
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import psi_exact
from psi_exact import InputError

BOOTSTRAPPED = RandomForestClassifier(2, random_state=0)  # it depends on the order of the rows
MODELS = [GaussianNB(), make_pipeline(StandardScaler(), KNeighborsClassifier(1)), BOOTSTRAPPED, RidgeClassifier()]


def pair(table):
    return table.drop(columns="label"), table["label"]


def changed(n_rows, n_each, n_classes=2, seed=0):
    """Two tables with `n_each` differences of each kind, and the ids of those."""
    X, y = clouds(n_rows + n_each, n_classes, seed)
    rows = pd.DataFrame(X).assign(label=y).set_axis(10 * np.arange(len(y)))
    ids = np.random.default_rng(seed).permutation(rows.index)[: 4 * n_each].reshape(4, -1)
    old, new = rows.drop(ids[0]), rows.drop(ids[1])
    new.loc[ids[[0, 2]].ravel(), "label"] = (new["label"] + 1) % n_classes
    new.loc[ids[3], [0, 1]] = new.loc[ids[3], [1, 0]].to_numpy()
    return old, new, dict(zip(("added", "removed", "label", "features"), ids, strict=True))


def predictions(model, old, new, undone, X_test):
    table = pd.concat([new[~new.index.isin(undone)], old[old.index.isin(undone)]]).sort_index()
    return clone(model).fit(table.to_numpy()[:, :-1], table["label"]).predict(X_test)


@pytest.mark.parametrize("seed", range(4))
def test_few_differences_are_scored_and_undone_as_refits_in_every_world_have_it(seed):
    model, n_classes = MODELS[seed], 2 + seed % 2
    (old, new, ids), (X_test, y_test) = changed(9, 1, n_classes, seed), clouds(30, n_classes, 99)
    result = psi_exact.compare(model, pair(old), pair(new), X_test, y_test)
    assert result.differences["change"].to_dict() == {rows[0]: kind for kind, rows in ids.items()}
    names = result.differences.index
    is_right = cache(lambda world: predictions(model, old, new, names[np.array(world) == 1], X_test) == y_test)
    errors = np.flatnonzero(is_right((1,) * 4) & ~is_right((0,) * 4))
    assert len(errors)
    assert result.errors.index.tolist() == errors.tolist()
    assert result.improved.tolist() == np.flatnonzero(is_right((0,) * 4) & ~is_right((1,) * 4)).tolist()
    assert set(result.errors["exact_for"]) == {"refit"}
    for row in errors:
        expected = by_definition(lambda world, row=row: is_right(world)[row], [0] * 4, np.full((4, 2), 0.5))
        assert abs(result.errors["p_fixed"][row] - expected["p_fixed"]) < 1e-12
        for name in NAMES:
            np.testing.assert_allclose(getattr(result, name)[row], expected[name], rtol=0, atol=1e-12)
    undo = result.undo()
    after = is_right(tuple(names.isin(undo.differences.index) * 1))
    assert undo.confirmed
    assert after[errors].all()
    assert len(undo.differences) == min(
        sum(w) for w in itertools.product((0, 1), repeat=4) if is_right(w)[errors].all()
    )
    assert undo.breaks.tolist() == np.flatnonzero(is_right((0,) * 4) & ~after).tolist()


class Counted(RidgeClassifier):
    fits = 0

    def fit(self, X, y):
        Counted.fits += 1
        return super().fit(X, y)


@pytest.mark.parametrize("model", [RidgeClassifier(), DecisionTreeClassifier(max_depth=3, random_state=0), Counted()])
def test_many_differences_get_a_gray_box_that_is_close_to_refits(model):
    (old, new, _), (X_test, y_test), rng = changed(120, 15), clouds(60, seed=99), np.random.default_rng(0)
    Counted.fits = 0
    result = psi_exact.compare(model, pair(old), pair(new), X_test, y_test)
    row, names = result.errors["p_fixed"].idxmin(), result.differences.index
    undo = result.undo([row])
    assert set(result.errors["exact_for"]) == {"gray-box"}
    assert Counted.fits == result.refits * isinstance(model, Counted)

    def is_right(undone):
        return predictions(model, old, new, undone, X_test) == y_test

    real = np.mean([is_right(names[rng.random(len(names)) < 0.5]) for _ in range(40)], axis=0)
    assert abs(result.errors["p_fixed"] - real[result.errors.index]).mean() < 0.12
    undone = undo.differences.index
    assert undo.confirmed
    assert undo.is_minimal
    assert is_right(undone)[row]
    assert not any(is_right(undone.drop(name))[row] for name in undone)


def test_many_regressions_are_undone_by_far_fewer_than_all_differences():
    (old, new, _), (X_test, y_test) = changed(300, 50), clouds(200, seed=99)
    result = psi_exact.compare(RidgeClassifier(), pair(old), pair(new), X_test, y_test)
    undone = result.undo().differences.index
    assert len(result.errors) > 5
    assert len(undone) < 50
    assert (predictions(RidgeClassifier(), old, new, undone, X_test) == y_test)[result.errors.index].all()


def test_a_cause_that_no_gray_box_foresees_is_found_by_the_refits():
    """One number in the wrong unit squeezes its whole column, by way of the scaler."""
    (old, new, ids), (X_test, y_test) = changed(200, 10), clouds(60, seed=99)
    old, new, X_test = old[[0, 2, "label"]], new[[0, 2, "label"]], pd.DataFrame(X_test)[[0, 2]]
    new.loc[ids["features"][3], 0] = 1e6
    result = psi_exact.compare(
        make_pipeline(MinMaxScaler(), LogisticRegression()), pair(old), pair(new), X_test, y_test
    )
    assert result.ranking.index[0] == ids["features"][3]
    assert result.ranking["columns"].iloc[0] == "0"
    assert result.undo([result.ps.loc[ids["features"][3]].idxmax()]).differences.index.tolist() == [ids["features"][3]]


WORDS = ["good", "good fine", "bad", "bad poor", "fine"]
COUNTS = CountVectorizer().fit(WORDS)
FORMS = {
    "list": (make_pipeline(CountVectorizer(), MultinomialNB()), list),
    "Series": (make_pipeline(CountVectorizer(), MultinomialNB()), pd.Series),
    "sparse": (MultinomialNB(), lambda texts: sparse.coo_array(COUNTS.transform(texts))),
    "categories": (
        make_pipeline(OneHotEncoder(handle_unknown="ignore"), MultinomialNB()),
        lambda texts: pd.DataFrame({"a": texts, "gap": None}).astype({"a": "category"}),
    ),
    "polars": (
        make_pipeline(OneHotEncoder(handle_unknown="ignore"), MultinomialNB()),
        lambda texts: pytest.importorskip("polars").DataFrame({"a": texts}),
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_rows_in_any_form_are_compared(form):
    model, made = FORMS[form]
    old, new = (made(WORDS), list("ppnnp")), (made([*WORDS[:2], "poor", "bad poor", "fine"]), list("pppnp"))
    result = psi_exact.compare(model, old, new, made(["bad", "good"]), ["n", "p"])
    assert result.top()[["test_row", "train_row", "change", "ps"]].to_numpy().tolist() == [
        [0, 2, "label and features", 1]
    ]


@pytest.mark.parametrize("exact_for", ["refit", "gray-box"])
def test_a_class_that_the_new_version_lost_is_a_regression(exact_for):
    X, y = np.arange(9.0)[:, None], np.repeat(["a", "b", "long"], 3)
    new = X, np.repeat(["a", "b", "b"], 3)
    result = psi_exact.compare(
        KNeighborsClassifier(1), (X, y), new, [[8], [0], [3]], ["long", "a", "z"], exact_for=exact_for
    )
    assert result.errors.index.tolist() == [0]
    assert result.undo().differences.to_dict("index") == {
        8: {"change": "label", "old_label": "long", "new_label": "b", "columns": ""}
    }


def test_equal_versions_have_no_regressions_and_another_order_is_named():
    (old, _, _), test = changed(30, 1), clouds(60, seed=99)
    result = psi_exact.compare(BOOTSTRAPPED, pair(old), pair(old), *test)
    assert [len(table) for table in (result.errors, result.top(), result.ranking, result.undo().differences)] == [0] * 4
    with pytest.warns(UserWarning, match="new order of the rows"):
        result = psi_exact.compare(BOOTSTRAPPED, pair(old), pair(old[::-1]), *test)
    assert len(result.skipped)
    assert not len(result.errors)


def test_rows_that_only_moved_under_an_index_of_positions_bring_a_warning():
    X, y = clouds(20)
    with pytest.warns(UserWarning, match="ids that stay"):
        psi_exact.compare(GaussianNB(), (X, y), (X[2:], y[2:]), X[:1], y[:1])
    with warnings.catch_warnings(action="error"):
        psi_exact.compare(GaussianNB(), (X, y), (X + 0.01, y), X[:1], y[:1])


def test_refits_past_the_budget_are_refused_with_what_would_fit():
    old, new, _ = changed(120, 15)
    with pytest.raises(psi_exact.TooLargeError, match=r'60 differences.*What would fit: exact_for="gray-box"'):
        psi_exact.compare(GaussianNB(), pair(old), pair(new), *clouds(60, seed=99), exact_for="refit")


@pytest.mark.parametrize(
    ("spoilt", "message"),
    [
        (lambda table: table, "must be a pair"),
        (lambda table: pair(table.drop(columns=3)), "Only one of the versions has the columns 3"),
        (lambda table: pair(pd.concat([table, table[:1]])), "new version's repeats 0"),
        (lambda table: pair(table.astype({"label": str})), "text in one version only"),
        (lambda table: tuple(part.to_numpy() for part in pair(table)), "in one form"),
        (lambda table: pair(table[:0]), "has no rows"),
    ],
)
def test_versions_that_cannot_be_compared_are_refused(spoilt, message):
    old = pd.DataFrame(clouds(8)[0]).assign(label=clouds(8)[1])
    with pytest.raises(InputError, match=message):
        psi_exact.compare(GaussianNB(), pair(old), spoilt(old), *clouds(4))
