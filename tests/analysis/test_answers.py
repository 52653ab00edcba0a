"""A dropped row or a corrected test label gives what a table that never had the fault would give."""

import numpy as np
import pandas as pd
import pytest
from clouds import clouds
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import psi_exact
from psi_exact import DROP

MODEL, QUICK = make_pipeline(StandardScaler(), LogisticRegression()), {"exact_for": "gray-box", "resolution": 50}
(X, Y), (X_TEST, Y_TEST) = ((pd.DataFrame(rows), pd.Series(y)) for rows, y in (clouds(60), clouds(30, seed=1)))
Y, Y_TEST, HELD = Y ^ (Y.index % 7 == 0), Y_TEST ^ (Y_TEST.index < 5), clouds(40, seed=2)
X.iloc[[2, 9]] *= 30
KEPT = X.index.difference([2, 9])
BY_ROW = {"prior": np.linspace(0.05, 0.3, 60), "sample_weight": np.arange(60) % 3 + 1.0, "groups": np.arange(60) % 4}


@pytest.mark.parametrize("by_row", [{}, BY_ROW])
def test_dropping_rows_is_as_if_they_had_never_been_there(by_row):
    result = psi_exact.explain(MODEL, X, Y, X_TEST, Y_TEST, holdout=HELD, **by_row, **QUICK)
    dropped = result.update({2: DROP, 7: 1 - Y[7]}).update({9: DROP})
    fewer = {name: entries[KEPT] for name, entries in by_row.items()}
    fresh = psi_exact.explain(MODEL, X.loc[KEPT], Y[KEPT], X_TEST, Y_TEST, verified={7: 1 - Y[7]}, **fewer, **QUICK)
    for name in ("errors", "ranking", "groups"):
        pd.testing.assert_frame_equal(getattr(dropped, name), getattr(fresh, name))
    pd.testing.assert_frame_equal(dropped.top(), fresh.top())
    assert dropped.ps.loc[KEPT].equals(fresh.ps)
    assert dropped.prior.dropna().equals(fresh.prior)
    assert dropped.cause_of(row := fresh.errors.index[0]) == fresh.cause_of(row)
    assert dropped.cleaned()[1].equals(fresh.cleaned()[1])
    assert dropped.cleaned()[0].equals(X.loc[KEPT])
    assert dropped.labels.index[dropped.labels == DROP].tolist() == [2, 9]

    def fitted(rows, labels):
        weights = {"logisticregression__sample_weight": by_row["sample_weight"][rows]} if by_row else {}
        return clone(MODEL).fit(X.loc[rows], labels[rows], **weights)

    before, after, outcome = fitted(X.index, Y), fitted(KEPT, Y ^ (Y.index == 7)), dropped.outcome
    assert (outcome.checked, outcome.corrected, outcome.dropped) == (3, 1, 2)
    for change, rows in (outcome, (X_TEST, Y_TEST)), (outcome.holdout, HELD):
        assert (change.accuracy_before, change.accuracy_after) == (before.score(*rows), after.score(*rows))
    assert dropped.update({2: None, 9: None, 7: None}).errors.equals(result.errors)


def test_with_one_table_a_dropped_row_is_neither_trained_on_nor_tested():
    splits, weights = list(KFold(2).split(X)), np.arange(60) + 1.0
    result = psi_exact.cross_explain(MODEL, X, Y, cv=splits, test_weight=weights, **QUICK).update(
        {2: DROP, 9: DROP}, test={0: 1 - Y[0]}
    )
    fewer = [[KEPT.get_indexer(np.intersect1d(part, KEPT)) for part in split] for split in splits]
    options = {"cv": fewer, "test_weight": weights[KEPT], "verified": {0: 1 - Y[0]}}
    fresh = psi_exact.cross_explain(MODEL, X.loc[KEPT], Y[KEPT], **options, **QUICK)
    pd.testing.assert_frame_equal(result.errors, fresh.errors)
    pd.testing.assert_frame_equal(result.ranking, fresh.ranking)
    assert result.outcome.weighted_after == fresh.outcome.weighted_after


def test_a_corrected_test_label_reaches_the_errors_the_outcome_and_the_prior():
    result = psi_exact.explain(
        MODEL, X, Y, X_TEST, Y_TEST.astype(int).mask(Y_TEST.index == 8, 7), trust_test=True, **QUICK, rows=range(8)
    )
    labels = Y_TEST ^ (Y_TEST.index < 3)
    checked = result.update(test=labels[[0, 1, 2, 3, 8]])
    fresh = psi_exact.explain(MODEL, X, Y, X_TEST, labels, trust_test=True, rows=range(8), **QUICK)
    assert checked.test_labels.tolist() == labels.tolist()
    assert checked.errors.index.equals(fresh.errors.index)
    assert (checked.outcome.test_checked, checked.outcome.test_corrected, checked.outcome.checked) == (5, 4, 0)
    assert checked.outcome.accuracy_after == clone(MODEL).fit(X, Y).score(X_TEST, labels)
    assert abs(checked.prior - fresh.prior).max().max() < abs(result.prior - fresh.prior).max().max()


def test_test_labels_that_are_found_right_raise_the_trust_in_them():
    result = psi_exact.explain(MODEL, X, Y, X_TEST, Y_TEST, **QUICK)
    assert result.update(test=Y_TEST[result.errors.index], rows=[]).test_trust > 2 * result.test_trust


def test_answers_that_cannot_hold_are_refused():
    result = psi_exact.explain(MODEL, X, Y, X_TEST, Y_TEST, prior=0.1, rows=[], **QUICK)
    for answers, cause in [
        ({"test": {0: DROP}}, "DROP is for training rows"),
        ({"test": {50: 0}}, "test names 50"),
        ({"test": {0: 5}}, "class 5, which no training row has"),
        ({"test": [0]}, "must be a dict"),
        ({"verified": dict.fromkeys(Y.index[Y == 1], DROP)}, "leave class True with no training row"),
    ]:
        with pytest.raises(psi_exact.InputError, match=cause):
            result.update(**answers)
