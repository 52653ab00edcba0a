"""Findings added round after round, and what their corrections do."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.naive_bayes import BernoulliNB

import psi_exact
from psi_exact.analysis.reviewing.outcome import paired_interval

QUICK = {"exact_for": "gray-box", "resolution": 50}


@pytest.fixture(scope="module")
def spoilt():
    """Training, test and held-out rows, and the true training labels. Most rows with feature 0 are labelled wrong."""
    random = np.random.default_rng(0)
    truth = pd.Series(random.choice(["a", "b"], 150), [f"r{k}" for k in range(150)])
    X = pd.DataFrame(random.random((150, 6)) < np.where(truth == "a", 0.25, 0.7)[:, None], truth.index)
    y = truth.mask(X[0] & (random.random(150) < 0.7), "a")
    return X[:50], y[:50], (X[50:70], truth[50:70]), (X[70:], truth[70:]), truth[:50]


def assert_same(ours, theirs):
    for part in (lambda result: result.top(), lambda result: result.ranking, lambda result: result.verified):
        pd.testing.assert_frame_equal(part(ours), part(theirs))
    pd.testing.assert_series_equal(ours.labels, theirs.labels)


def test_an_update_is_the_same_call_with_all_findings(spoilt):
    X, y, test, _, truth = spoilt
    mine = [X.copy(), y.copy(), *(part.copy() for part in test)]
    first = psi_exact.explain(BernoulliNB(), *mine, verified=truth[:4], **QUICK)
    for part in mine:
        part.iloc[:] = part.iloc[::-1].to_numpy()  # the caller may go on using the data
    updated = first.update(truth[4:9]).update({"r0": None, "r1": "a"})
    assert_same(updated, psi_exact.explain(BernoulliNB(), X, y, *test, verified={**truth[2:9], "r1": "a"}, **QUICK))
    assert first.verified.index.tolist() == ["r0", "r1", "r2", "r3"]
    assert updated.labels.to_dict() == {**y, **truth[2:9], "r1": "a"}


def test_rows_holds_for_one_update_only(spoilt):
    X, y, test, _, _ = spoilt
    result = psi_exact.explain(BernoulliNB(), X, y, *test, prior=0.1, **QUICK)
    one = result.update({}, rows=result.errors.index[:1])
    assert one.errors.index.equals(result.errors.index[:1])
    assert one.update({}).errors.index.equals(result.errors.index)


def test_the_outcome_is_that_of_two_real_fits(spoilt):
    X, y, test, holdout, truth = spoilt
    start = psi_exact.explain(BernoulliNB(), X, y, *test, prior=0.1, holdout=holdout, **QUICK)
    assert (start.outcome.holdout.low, start.outcome.holdout.high, len(start.outcome.fixed)) == (0, 0, 0)
    outcome = start.update(truth).outcome
    assert (outcome.checked, outcome.corrected) == (50, (y != truth).sum())
    for change, (rows, labels) in ((outcome, test), (outcome.holdout, holdout)):
        before, after = (BernoulliNB().fit(X, given).predict(rows) == labels for given in (y, truth))
        assert (change.accuracy_before, change.accuracy_after) == (before.mean(), after.mean())
        assert change.fixed.tolist() == labels.index[after & ~before].tolist() != []
        assert change.broken.tolist() == labels.index[before & ~after].tolist()
    assert f"Gain(80 rows, {len(outcome.holdout.fixed)} fixed" in repr(outcome)
    assert outcome.holdout.low < outcome.holdout.gain == pytest.approx(after.mean() - before.mean())


def test_folds_are_updated_and_held_to_the_corrected_labels(spoilt):
    X, y, _, holdout, truth = spoilt
    options = {"prior": 0.1, "holdout": holdout, **QUICK}
    updated = psi_exact.cross_explain(BernoulliNB(), X, y, cv=KFold(2).split(X), **options).update(truth[:30])
    assert_same(updated, psi_exact.cross_explain(BernoulliNB(), X, y, cv=KFold(2), verified=truth[:30], **options))
    labels = pd.concat([truth[:30], y[30:]])
    before, after = (cross_val_predict(BernoulliNB(), X, given, cv=KFold(2)) == labels for given in (y, labels))
    assert (updated.outcome.accuracy_before, updated.outcome.accuracy_after) == (before.mean(), after.mean())
    assert updated.outcome.holdout.accuracy_after == BernoulliNB().fit(X, labels).score(*holdout)
    with pytest.raises(psi_exact.InputError, match="whole result"):
        updated.folds[0].update({})


@pytest.mark.parametrize(("n", "fixed", "broken"), [(40, 0.1, 0.02), (300, 0.01, 0.005), (2000, 0.06, 0.03)])
def test_the_interval_holds_the_true_gain_19_times_in_20(n, fixed, broken):
    draws = np.random.default_rng(0).multinomial(n, [fixed, broken, 1 - fixed - broken], 4000)
    low, high = np.transpose([paired_interval(*draw[:2], n) for draw in draws])
    assert 0.94 < np.mean((low <= fixed - broken) & (fixed - broken <= high)) < 0.995


def test_bad_findings_and_holdouts_name_their_cause(spoilt):
    X, y, test, holdout, _ = spoilt
    for given, cause in [
        (test, "same rows"),
        ((X, y), "same rows"),
        (holdout[0], "a pair"),
        ((holdout[0].iloc[:, :3], holdout[1]), "held-out rows"),
        ((holdout[0], holdout[1].str.upper()), "no training row has"),
    ]:
        with pytest.raises(psi_exact.InputError, match=cause):
            psi_exact.explain(BernoulliNB(), X, y, *test, prior=0.1, holdout=given)
    result = psi_exact.explain(BernoulliNB(), X, y, *test, prior=0.1, rows=[], **QUICK)
    for verified, cause in [({"x": "a"}, "'x'"), ({"x": None}, "'x'"), ({"r0": "c"}, "'c'"), (["r0"], "a dict")]:
        with pytest.raises(psi_exact.InputError, match=cause):
            result.update(verified)


def test_evidence_in_a_network_of_refits_gives_the_scores_of_an_update():
    random = np.random.default_rng(3)
    X, y = random.random((40, 4)) < 0.5, np.arange(40) % 3
    first = psi_exact.explain(
        BernoulliNB(), X[:6], y[:6], X[28:], y[28:], prior=0.2, exact_for="refit", verified={5: 0}
    )
    findings = {5: 0, 1: 2, 2: 2}
    updated = first.update(findings)
    rows = first.errors.index.intersection(updated.errors.index)[:3]
    assert len(rows) == 3
    found, wanted = first.under_evidence(findings, list(rows)), updated.top(8).query("test_row in @rows")
    np.testing.assert_allclose(found.errors["p_fixed"], updated.errors["p_fixed"][rows], atol=1e-12)
    pd.testing.assert_frame_equal(found.top(8).iloc[:, :9], wanted.iloc[:, :9].reset_index(drop=True), atol=1e-12)
    assert first.under_evidence({1: 0}, [rows[0]]) is None


def test_evidence_moves_a_learnt_gray_box_as_an_update_does_with_no_fit(spoilt, monkeypatch):
    X, y, test, _, _ = spoilt
    first = psi_exact.explain(BernoulliNB(), X, y, *test, **QUICK)
    row = first.errors["p_fixed"].idxmax()
    findings = y[first.top(4).query("test_row == @row")["train_row"]].to_dict()
    before, after = first.errors["p_fixed"][row], first.update(findings).errors["p_fixed"][row]
    monkeypatch.delattr(BernoulliNB.__mro__[1], "fit")
    found = first.under_evidence(findings, [row])
    assert abs(found.errors["p_fixed"][row] - after) < (before - after) / 3
    assert not set(findings) & set(found.top(50)["train_row"])
