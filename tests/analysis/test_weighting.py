"""Which test rows matter."""

import numpy as np
import pandas as pd
import pytest
from clouds import clouds
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, balanced_accuracy_score, recall_score
from sklearn.model_selection import KFold, cross_val_predict

import psi_exact

(X, TRUE), (X_TEST, Y_TEST), (X_HELD, Y_HELD) = clouds(300, 3), clouds(150, 3, seed=1), clouds(100, 3, seed=2)
Y = np.where((TRUE < 2) & (X[:, 5] > 0.3), 2, TRUE)  # classes 0 and 1 each lose a corner
FINDINGS = dict(enumerate(TRUE[:150]))
CORRECTED = np.append(TRUE[:150], Y[150:])


def explained(test_weight, y_test=Y_TEST, **options):
    return psi_exact.explain(LogisticRegression(), X, Y, X_TEST, y_test, rows=[], test_weight=test_weight, **options)


@pytest.mark.parametrize("wanted", [0, 1])
def test_the_ranking_serves_the_rows_that_matter(wanted):
    by_class, by_row = explained({1 - wanted: 0, 2: 0}).ranking, explained(wanted == Y_TEST).ranking
    pd.testing.assert_frame_equal(by_class, by_row)
    first = by_class[~by_class["random"]].index[:15]
    assert (TRUE[first] == wanted).mean() > 0.85


@pytest.mark.filterwarnings("ignore::psi_exact.base.notes.Note", "ignore:y_pred contains classes")
def test_the_outcome_has_the_weighted_accuracy_and_recall_of_scikit_learn():
    y_test = np.append([np.nan, 7], np.where(np.arange(2, 150) < 60, 0, Y_TEST[2:]))  # no label, and an unseen class
    weights, fits = np.arange(150.0), [LogisticRegression().fit(X, y) for y in (Y, CORRECTED)]
    (before, after), held = (fit.predict(X_TEST[1:]) for fit in fits), fits[1].predict(X_HELD)
    by_row, balanced = (
        psi_exact.explain(LogisticRegression(), X, Y, X_TEST, y_test, rows=[], **options).update(FINDINGS).outcome
        for options in ({"test_weight": weights}, {"test_weight": "balanced", "holdout": (X_HELD, Y_HELD)})
    )
    assert by_row.weighted_before == pytest.approx(accuracy_score(y_test[1:], before, sample_weight=weights[1:]))
    assert balanced.weighted_after == pytest.approx(balanced_accuracy_score(y_test[1:], after))
    assert balanced.holdout.weighted_after == pytest.approx(balanced_accuracy_score(Y_HELD, held))
    assert by_row.recall["after"].tolist() == pytest.approx(recall_score(y_test[1:], after, average=None))
    assert explained(None).outcome.weighted_after is None


def test_with_one_table_the_weights_follow_their_rows_into_the_folds():
    weights, cv = np.arange(300) % 7, KFold(3, shuffle=True, random_state=0)
    result = psi_exact.cross_explain(LogisticRegression(), X, Y, cv=cv, test_weight=weights, prior=0.1, resolution=10)
    wanted = accuracy_score(Y, cross_val_predict(LogisticRegression(), X, Y, cv=cv), sample_weight=weights)
    assert result.outcome.weighted_before == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("test_weight", "cause"),
    [
        ("even", "balanced"),
        ({5: 1}, "no training or test row"),
        ({0: -1}, "not negative"),
        ([1, 2], "150 finite numbers"),
        (np.zeros(150), "any weight"),
        (dict.fromkeys(range(3), 0), "any weight"),
    ],
)
def test_weights_that_cannot_be_used_are_refused(test_weight, cause):
    with pytest.raises(psi_exact.InputError, match=cause):
        explained(test_weight)
