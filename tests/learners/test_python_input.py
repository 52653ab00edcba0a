"""Rows and labels in the forms that Python callers have."""

import numpy as np
import pandas as pd
import pytest
from command import page_data
from scipy import sparse
from sklearn.naive_bayes import BernoulliNB

import psi_exact


def blame(X, y, X_test, y_test):
    result = psi_exact.explain(BernoulliNB(), X, y, X_test, y_test, prior=0.1, exact_for="gray-box", resolution=100)
    return result, result.blame.to_numpy()


def indexed(make_index):
    return lambda X: pd.DataFrame(X, make_index(len(X)))


ROWS = {
    "lists": np.ndarray.tolist,
    "csr": sparse.csr_matrix,
    "coo": sparse.coo_array,
    "dates": indexed(lambda n: pd.date_range("2024-01-01", periods=n)),
    "levels": indexed(lambda n: pd.MultiIndex.from_product([["b", "a"], range(n // 2)])),
    "repeats": indexed(lambda n: np.arange(n) % 3),
}
LABELS = {
    "text": lambda y: np.array(["a", "b"])[y].tolist(),
    "booleans": lambda y: y == 1,
    "nullable booleans": lambda y: pd.array(y == 1, dtype="boolean"),
    "categorical": lambda y: pd.Categorical.from_codes(y, ["a", "b", "unused"]),
    "whole floats": lambda y: y * 1.0,
    "a column": lambda y: y[:, None],
}


@pytest.mark.parametrize(("rows", "labels"), list(zip(ROWS, LABELS, strict=True)))
def test_every_form_gives_the_same_scores_and_can_be_shown(votes, rows, labels):
    X, y, X_test, y_test = votes
    result, scores = blame(ROWS[rows](X), LABELS[labels](y), ROWS[rows](X_test), LABELS[labels](y_test))
    np.testing.assert_allclose(scores, blame(*votes)[1], atol=1e-12)
    assert ("errors: 3 rows" if rows == "repeats" else "3 errors of a model") in result._repr_html_()
    if rows == "repeats":
        with pytest.raises(psi_exact.InputError, match="index repeats 0, 1, 2"):
            result.to_html()
    else:
        assert len(page_data(result.to_html())["content"]["errors"]) == len(result.errors)


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (pd.Series([0, 1, 1], ["a", "c", "b"]), "at position 1 one has 'b' and the other 'c'"),
        (pd.array([None] * 3, dtype="boolean"), "no label in any row"),
        ([0, 1, 0.5], "0.5 in rows 'c'"),
        ([0, 1, np.inf], "inf in rows 'c'"),
        ([[0], [1], [0, 1]], "must hold classes"),
        ([b"a", b"b", b"a"], "must hold classes"),
        (np.eye(3), r"shape \(3, 3\)"),
        ("label", "is 'label'"),
    ],
)
def test_bad_labels_name_their_rows(y, cause):
    with pytest.raises(psi_exact.InputError, match=cause):
        blame(pd.DataFrame([[0], [1], [1]], ["a", "b", "c"]), y, [[1]], [0])


def test_other_test_columns_are_named():
    with pytest.raises(psi_exact.InputError, match=r"(?s)colour.*color"):
        blame(pd.DataFrame({"color": [0, 1]}), [0, 1], pd.DataFrame({"colour": [1]}), [0])


def test_classes_that_differ_in_case_or_spaces_bring_a_warning():
    with pytest.warns(UserWarning, match="'Spam', 'spam '"):
        blame([[0], [1], [1]], ["ham", "Spam", "spam "], [[1]], ["ham"])
