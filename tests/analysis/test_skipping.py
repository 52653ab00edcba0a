"""A test row that cannot be scored does not lose the others."""

import numpy as np
import pandas as pd
import pytest
from command import page_data
from sklearn.neighbors import KNeighborsClassifier

import psi_exact
from psi_exact.base.notes import Note

X, Y = np.r_[np.arange(9.0) ** 1.5, 100 + np.arange(9.0)][:, None], np.repeat([0, 1], 9)
MODEL = KNeighborsClassifier(9, weights="distance")
TEST = pd.Series([1, 0, 0], ["far", "near", "right"])
X_TEST = np.array([[3.3], [104.2], [1.5]])
# The first error has nine voters in doubt, and the second has one.
PAST_THE_BUDGET = {"prior": np.r_[[0.4] * 9, [0] * 4, 0.4, [0] * 4], "exact_for": "refit", "budget": 1e-6}


def test_a_class_unknown_to_training_is_skipped_with_one_warning():
    known = psi_exact.explain(MODEL, X, Y, X_TEST, TEST, trust_test=True)
    more = np.r_[[[0.5], [7]], X_TEST], pd.concat([pd.Series([5, 6], ["<new>", "newer"]), TEST])
    with pytest.warns(Note, match="'<new>', 'newer' are skipped.*class 5") as caught:
        result = psi_exact.explain(MODEL, X, Y, *more, trust_test=True)
    assert len(caught) == 1
    assert "class 6, which no training row has" in result.skipped["reason"]["newer"]
    for table in ("errors", "ps", "ranking"):
        pd.testing.assert_frame_equal(getattr(result, table), getattr(known, table))
    assert "Skipped 1 test row ('<new>')" in str(page_data(result.to_html())).replace("\\", "")
    assert known.skipped.empty
    assert psi_exact.explain(MODEL, X, Y, *more, rows=["far"]).skipped.empty


def test_an_error_past_the_budget_is_skipped():
    alone = psi_exact.explain(MODEL, X, Y, X_TEST, TEST, rows=["near"], **PAST_THE_BUDGET)
    with pytest.warns(Note, match="'far' is skipped.*budget"):
        result = psi_exact.explain(MODEL, X, Y, X_TEST, TEST, **PAST_THE_BUDGET)
    assert result.skipped.index.tolist() == ["far"]
    for table in ("errors", "ps", "ranking"):
        pd.testing.assert_frame_equal(getattr(result, table), getattr(alone, table))
    assert result._shown_test_rows.X.tolist() == [[104.2]]
    assert result.repair("near").smallest.changes.index.tolist() == [13]
    assert result.check(4).index.tolist() == ["near"]
    with pytest.raises(psi_exact.TooLargeError, match="'far' was skipped"):
        result.network("far")
    with pytest.warns(Note, match="'far' is skipped"):
        assert psi_exact.plan(MODEL, X, Y, X_TEST, TEST, **PAST_THE_BUDGET).index.tolist() == ["near"]


def test_the_refusal_is_raised_if_no_error_is_left():
    with pytest.raises(psi_exact.TooLargeError):
        psi_exact.explain(MODEL, X, Y, X_TEST, TEST, rows=["far"], **PAST_THE_BUDGET)
    with pytest.raises(psi_exact.InputError, match="class '1', which no training row has"):
        psi_exact.explain(MODEL, X, Y, X_TEST, TEST.astype(str))
