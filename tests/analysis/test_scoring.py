"""Early answers, and stopping with what is finished."""

import numpy as np
import pytest
from clouds import clouds
from sklearn.linear_model import RidgeClassifier

import psi_exact
from psi_exact.analysis import scoring

X, Y = clouds(60)
X_TEST, Y_TEST = clouds(8, seed=1)
PROBLEM = (RidgeClassifier(), X, Y, X_TEST, 1 - RidgeClassifier().fit(X, Y).predict(X_TEST), 0.1)


def stop_after_three(done, total):
    if done == 3:
        raise KeyboardInterrupt


def test_ctrl_c_keeps_the_narrowest_misses_with_their_final_scores():
    with pytest.raises(psi_exact.Interrupted) as stop:
        psi_exact.explain(*PROBLEM, progress=stop_after_three)
    part, whole = stop.value.result, psi_exact.explain(*PROBLEM)
    narrowest = np.sort(np.argsort(abs(RidgeClassifier().fit(X, Y).decision_function(X_TEST)))[:3])
    assert (part.is_partial, whole.is_partial, len(part.skipped)) == (True, False, 5)
    assert part.ps.equals(whole.ps[narrowest])
    assert part.ranking["priority"].equals(whole.ranking["priority"])
    assert "the work was stopped" in part.to_html()


def test_folds_that_were_not_reached_are_skipped():
    with pytest.raises(psi_exact.Interrupted) as stop:
        psi_exact.cross_explain(RidgeClassifier(), X, Y ^ (np.arange(60) < 12), prior=0.1, progress=stop_after_three)
    part = stop.value.result
    assert (part.is_partial, len(part.errors), len(part.ranking)) == (True, 3, 60)
    assert len(part.skipped) > 5


@pytest.mark.parametrize(("wait", "sizes"), [(0, [2]), (1e9, [])])
def test_only_long_work_shows_its_first_answers(wait, sizes, monkeypatch):
    monkeypatch.setattr(scoring, "LONG_WAIT", wait)
    early = []
    assert len(psi_exact.explain(*PROBLEM, first_answers=early.append).errors) == 8
    assert [len(result.errors) for result in early] == sizes


def test_a_plan_builds_a_few_networks_however_many_errors_there_are():
    X_test = clouds(200, seed=1)[0]
    plans = psi_exact.plan(RidgeClassifier(), X, Y, X_test, 1 - RidgeClassifier().fit(X, Y).predict(X_test), 0.1)
    assert (len(plans), plans["is_built"].sum()) == (200, 10)
    assert (plans["memory"][~plans["is_built"]] == plans["memory"][plans["is_built"]].max()).all()
