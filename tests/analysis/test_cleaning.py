"""The checks carried over to the other rows, and the advice on when to stop."""

import numpy as np
import pandas as pd
import pytest
from clouds import clouds
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import psi_exact

(X, TRUE), TEST, HELD = clouds(600), clouds(200, seed=1), clouds(1000, seed=2)
Y = TRUE ^ ((TRUE == 0) & (X[:, 5] > 0))


def checked(result, count, true=TRUE):
    rows = result.ranking.index[:count]
    return result.update(dict(zip(rows, true[rows], strict=True)))


def test_cleaning_gains_far_more_than_the_checks_alone_and_says_what_it_gains():
    result = checked(psi_exact.explain(LogisticRegression(), X, Y, *TEST, holdout=HELD, rows=[]), 30)
    X_cleaned, y = result.cleaned()
    before, corrected, cleaned = (
        LogisticRegression().fit(X_cleaned, one).score(*HELD) for one in (Y, result.labels, y)
    )
    assert cleaned - before > 2 * (corrected - before) > 0
    assert (result.cleaned_gain.gain, result.outcome.holdout.gain) == pytest.approx(
        (cleaned - before, corrected - before)
    )
    assert y[result.verified.index].tolist() == TRUE[result.verified.index].tolist()
    np.testing.assert_array_equal(X_cleaned, X)
    y[:] = X_cleaned[:] = 0  # they are the caller's
    assert result.cleaned()[0].any()
    assert result.cleaned()[1].any()


@pytest.mark.parametrize("options", [{}, {"prior": 0.1}])
def test_a_clean_table_is_left_as_it_is(options):
    two_tables = psi_exact.explain(LogisticRegression(), X, TRUE, *TEST, rows=[], **options)
    one_table = psi_exact.cross_explain(LogisticRegression(), X, TRUE, rows=[0], **options)
    for result in (two_tables, checked(two_tables, 40), one_table):
        assert result.cleaned()[1].tolist() == TRUE.tolist()


def test_a_refit_overrules_a_prior_that_would_hurt_and_no_class_vanishes():
    prior = np.where((TRUE == 0) & (X[:, 5] > 0), 0.9, 0.01)
    assert (
        psi_exact.explain(LogisticRegression(), X, TRUE, *TEST, prior, rows=[]).cleaned()[1].tolist() == TRUE.tolist()
    )
    y = np.append([2, 2], TRUE[2:])
    result = psi_exact.explain(LogisticRegression(), X, y, *TEST, np.eye(3)[TRUE], rows=[])
    assert result.cleaned()[1].tolist() == y.tolist()


@pytest.mark.filterwarnings("ignore::psi_exact.base.notes.Note")
def test_one_table_is_cleaned_under_its_own_names_and_without_unlabelled_rows():
    names, index = np.array(["a", "b"]), [f"r{k}" for k in range(600)]
    y = pd.Series(names[TRUE ^ (np.arange(600) % 9 == 0)], index).mask(np.arange(600) == 1)
    table = pd.DataFrame(X + 2 * np.eye(6)[TRUE], index)
    rows, cleaned = psi_exact.cross_explain(LogisticRegression(), table, y, rows=["r0"]).cleaned()
    assert rows.index.tolist() == cleaned.index.tolist() == [index[0], *index[2:]]
    assert (cleaned != np.delete(names[TRUE], 1)).sum() < 10


def test_checking_pays_by_the_gain_to_come_and_not_by_the_wrong_labels_found():
    learnt = checked(psi_exact.explain(LogisticRegression(), X, Y, *TEST, resolution=20), 20)
    real = checked(learnt, learnt.payoff.next_checks).outcome.accuracy_after - learnt.outcome.accuracy_after
    assert learnt.payoff.pays
    assert learnt.payoff.next_gain == pytest.approx(real, rel=0.5)

    # A stump on a yes-or-no column outvotes random wrong labels, so none of them matters to it.
    flag, test_flag = (rows[:, :1] > 1.1 for rows in (X, TEST[0]))
    y, prior = TRUE ^ (np.arange(600) % 5 == 0), np.where(np.arange(600) % 5 == 0, 0.9, 0.3)
    first = psi_exact.explain(DecisionTreeClassifier(max_depth=1), flag, y, test_flag, TEST[1], prior, resolution=20)
    payoff = checked(first, 20).payoff
    assert (payoff.next_gain, payoff.pays) == (0, False)
    assert payoff.next_wrong > 20
