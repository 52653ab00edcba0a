"""Verdicts."""

import pytest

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
    found = verdicts.checks_to_expect(network, scores)
    assert (verdicts.verdict(scores.p_fixed, found), found) == (verdict, checks and pytest.approx(checks, rel=0.05))
