"""Data values against a refit on every subset, and at sizes past that against what must hold of them."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, ComplementNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import psi_exact
from psi_exact import InputError, TooLargeError
from psi_exact.valuation import values


def stump(**parameters):
    return DecisionTreeClassifier(max_depth=1, **{"random_state": 0} | parameters)


def worth(model, X, y, X_test, y_test, rows):
    if len(set(y[rows])) < 2:
        return np.mean(y_test == y[rows[0]]) if len(rows) else 0.0
    try:
        return clone(model).fit(X.iloc[rows] if hasattr(X, "iloc") else X[rows], y[rows]).score(X_test, y_test)
    except ValueError:
        return 0.0


def by_definition(model, X, y, X_test, y_test):
    n = len(y)
    worths = [worth(model, X, y, X_test, y_test, [k for k in range(n) if bits >> k & 1]) for bits in range(2**n)]
    found = np.zeros((n, 2))
    for row in range(n):
        for bits in (bits for bits in range(2**n) if not bits >> row & 1):
            weights = np.array([1 / (n * math.comb(n - 1, bits.bit_count())), 0.5 ** (n - 1)])
            found[row] += weights * (worths[bits | 1 << row] - worths[bits])
    return found


def table(n_columns, n_values, seed, n_rows=8, n_classes=2):
    rng = np.random.default_rng(seed)
    y, y_test = rng.permutation(np.arange(n_rows) % n_classes), rng.integers(n_classes, size=21)
    X, X_test = (rng.integers(n_values, size=(len(labels), n_columns)) for labels in (y, y_test))
    return X, y, X_test, y_test


@pytest.fixture
def without_refits(monkeypatch):
    monkeypatch.setattr(values, "by_refits", None)


@pytest.mark.parametrize(
    ("model", "n_columns", "n_values", "form"),
    [
        (BernoulliNB(), 16, 2, np.asarray),
        (BernoulliNB(), 3, 2, pd.DataFrame),
        (BernoulliNB(alpha=0.3, fit_prior=False), 70, 2, lambda X: X > 0),
        (BernoulliNB(class_prior=[0.25, 0.75], binarize=1), 5, 3, np.float32),
        (MultinomialNB(), 4, 3, np.asarray),
        (MultinomialNB(alpha=0.5), 9, 2, sparse.csr_matrix),
        (CategoricalNB(min_categories=3), 4, 3, np.asarray),
        (stump(), 3, 2, np.asarray),
        (stump(random_state=5), 6, 2, pd.DataFrame),
        (stump(criterion="entropy", random_state=1), 4, 2, sparse.csr_matrix),
    ],
)
@pytest.mark.usefixtures("without_refits")
def test_counts_match_a_refit_on_every_subset_even_in_ties(model, n_columns, n_values, form):
    X, y, X_test, y_test = table(n_columns, n_values, seed=n_columns)
    X[1] = X[0]
    data = form(X), y, form(X_test), y_test
    np.testing.assert_allclose(psi_exact.data_values(model, *data), by_definition(model, *data), atol=1e-13)


@pytest.mark.parametrize(("k", "n_classes"), [(1, 2), (2, 3), (3, 2), (4, 3), (7, 2)])
@pytest.mark.usefixtures("without_refits")
def test_neighbours_match_their_real_vote(k, n_classes):
    X, y, X_test, y_test = table(2, 10**6, seed=k, n_rows=7, n_classes=n_classes)
    X[n_classes], y[n_classes] = X[-1], y[-1]  # a copy with the same label is no tie that matters
    y_test[0] = 9
    model, data = KNeighborsClassifier(k), (X, y, X_test, y_test)
    np.testing.assert_allclose(psi_exact.data_values(model, *data), by_definition(model, *data), atol=1e-13)


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (make_pipeline(StandardScaler(), LogisticRegression()), 2),
        (ComplementNB(), 2),
        (BernoulliNB(), 3),
        (stump(), 2),
        (KNeighborsClassifier(1), 2),
    ],
)
def test_whatever_is_not_counted_is_refitted(model, n_classes):
    data = table(2, 3, seed=1, n_rows=6, n_classes=n_classes)
    np.testing.assert_allclose(psi_exact.data_values(model, *data), by_definition(model, *data), atol=1e-13)


def test_a_subset_that_cannot_be_fitted_is_worth_nothing():
    model, data = KNeighborsClassifier(3, weights="distance"), table(2, 100, seed=0, n_rows=5)
    with pytest.warns(UserWarning, match="cannot be fitted on 6 subsets"):
        np.testing.assert_allclose(psi_exact.data_values(model, *data), by_definition(model, *data), atol=1e-13)


def test_rows_keep_their_names_and_those_with_no_label_are_left_out():
    X, y, X_test, y_test = table(3, 2, seed=0)
    names, words = list("abcdefgh"), np.array(["no", "yes"], dtype=object)
    labels = pd.Series(words[y], names).mask(pd.Series(names, names) == "a")
    with pytest.warns(UserWarning, match="have no label"):
        found = psi_exact.data_values(BernoulliNB(), pd.DataFrame(X, names), labels, X_test, words[y_test])
    assert (found.index.tolist(), found.columns.tolist()) == (names[1:], ["shapley", "banzhaf"])
    np.testing.assert_allclose(found, psi_exact.data_values(BernoulliNB(), X[1:], y[1:], X_test, y_test), atol=1e-15)


@pytest.mark.parametrize("model", [BernoulliNB(), stump()])
def test_many_copies_match_a_sum_over_their_numbers(model):
    """Sixteen rows of four kinds have 625 different subsets, each of which gets a real refit."""
    kinds, labels, n = np.array([[0, 1], [1, 1], [1, 0], [1, 1]]), np.array([0, 0, 1, 1]), 16
    X_test, y_test = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([1, 0, 1, 0])
    taken = np.indices([5] * 4).reshape(4, -1).T
    worths = np.reshape([worth(model, kinds, labels, X_test, y_test, np.arange(4).repeat(k)) for k in taken], [5] * 4)
    expected = np.zeros((4, 2))
    for kind, one in enumerate(np.eye(4, dtype=int)):
        for k in taken[taken[:, kind] < 4]:
            gain = math.prod(map(math.comb, 4 - one, k)) * (worths[tuple(k + one)] - worths[tuple(k)])
            expected[kind] += gain / (n * math.comb(n - 1, k.sum())), gain / 2 ** (n - 1)
    found = psi_exact.data_values(model, kinds.repeat(4, axis=0), labels.repeat(4), X_test, y_test)
    np.testing.assert_allclose(found, expected.repeat(4, axis=0), atol=1e-13)


def test_one_neighbour_among_a_thousand_matches_the_known_recursion():
    """Jia and others, 2019. With one neighbour their share of the votes is the vote itself."""
    X, y, X_test, y_test = table(3, 10**6, seed=0, n_rows=1000, n_classes=3)
    expected = np.zeros(len(y))
    for x, label in zip(X_test, y_test, strict=True):
        order = np.argsort(((X - x) ** 2).sum(axis=1))
        is_right = np.append(y[order] == label, 0)
        expected[order] += (-np.diff(is_right) / np.arange(1, len(y) + 1))[::-1].cumsum()[::-1] / len(y_test)
    found = psi_exact.data_values(KNeighborsClassifier(1), X, y, X_test, y_test)
    np.testing.assert_allclose(found["shapley"], expected, atol=1e-13)
    model = KNeighborsClassifier(5)
    total = psi_exact.data_values(model, X, y, X_test, y_test)["shapley"].sum()
    assert total == pytest.approx(model.fit(X, y).score(X_test, y_test), abs=1e-11)


@pytest.mark.parametrize(
    ("model", "shape", "n_values", "cause"),
    [
        (LogisticRegression(), (30, 2), 2, "known only by refitting"),
        (make_pipeline(StandardScaler(), BernoulliNB()), (30, 2), 2, "Transform the rows first"),
        (CategoricalNB(), (30, 2), 3, "Set min_categories"),
        (stump(), (30, 2), 5, "columns of two values"),
        (stump(), (300, 2), 2, "steps over the tallies"),
        (KNeighborsClassifier(), (30, 2), 2, "Add a little random noise"),
        (BernoulliNB(), (2000, 2), 2, "up to 1,000 rows"),
        (BernoulliNB(), (200, 16), 2, "tallies"),
    ],
)
def test_a_refusal_says_why_and_what_fits(model, shape, n_values, cause):
    data = table(shape[1], n_values, seed=0, n_rows=shape[0])
    with pytest.raises(TooLargeError, match=f"{cause}.* What would fit: 12 rows for any model"):
        psi_exact.data_values(model, *data, budget=0.05)


def test_test_rows_that_no_refit_could_get_right_are_refused():
    X, y, X_test, y_test = table(3, 2, seed=0)
    with pytest.raises(InputError, match="no training row has"):
        psi_exact.data_values(BernoulliNB(), X, y, X_test, y_test.astype(str))
    with pytest.raises(InputError, match="could not"):
        psi_exact.data_values(BernoulliNB(), X, y, X_test[:, :2], y_test)
