"""Verdicts."""

import numpy as np
import pytest
from clouds import clouds
from sklearn.linear_model import RidgeClassifier

import psi_exact
from psi_exact import encoders
from psi_exact.analysis import verdicts


@pytest.mark.parametrize(
    ("weights", "need", "p_wrong", "verdict", "checks"),
    [
        ([9, 1, 1, 1], 9, 0.1, "a few labels", 1),
        ([1] * 500, 20, 0.1, "many labels jointly", 200),
        ([1] * 50, 30, 0.1, "unlikely under this prior", 50),
        ([1] * 5, 6, 0.1, "unlikely under this prior", None),
    ],
)
def test_verdicts(weights, need, p_wrong, verdict, checks):
    network = encoders.threshold(weights, need, prior=p_wrong)
    scores = psi_exact.score(network)
    found = verdicts.judged(network, verdicts.Listed(scores), None)
    assert (found.verdict, found.checks) == (verdict, checks and pytest.approx(checks, rel=0.05))


@pytest.fixture(scope="module")
def two_errors():
    """Test row 0 lies in a cluster of wrong labels, which the models learn. Row 1 is merely on the wrong side."""
    X, true = clouds(300)
    y = true ^ ((true == 0) & (X[:, 5] > 0))
    X_test = np.array([[1.5, 0.3, 0, 0, 0, 2.5], [-0.5, 2.7, 0, 0, 0, -1]])
    assert RidgeClassifier().fit(X, true).predict(X_test).tolist() == [0, 1]
    return true, psi_exact.explain(RidgeClassifier(), X, y, X_test, [0, 0], resolution=200)


def test_an_error_is_undecided_until_its_labels_are_checked(two_errors):
    _, result = two_errors
    assert result.errors["verdict"].tolist() == ["undecided"] * 2
    top = result.top(3)
    assert (top["p_cause"] <= top["prior"]).all()
    assert top["p_cause"].tolist() == pytest.approx((top["blame"] * top["p_fixed"]).tolist())


def test_a_few_checks_tell_a_cluster_from_a_hard_row(two_errors):
    true, result = two_errors
    p_fixed = []
    for error in (0, 1):
        rows = result.top(20).query("test_row == @error")["train_row"]
        p_fixed.append(result.update(dict(zip(rows, true[rows], strict=True))).errors["p_fixed"][error])
    assert p_fixed[0] > 0.7 > 0.01 > p_fixed[1]


def test_the_promised_number_of_checks_settles_an_error(two_errors):
    _, result = two_errors
    for error, needed in result.errors["checks_to_settle"].items():
        listed = result.top(needed + 1).query("test_row == @error")
        after = result.update(dict(zip(listed["train_row"], listed["label"], strict=True))).errors
        assert needed <= 10
        assert after["verdict"][error] == "unlikely under this prior"
