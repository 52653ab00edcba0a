"""The cause that one error's labels share, under the learnt prior."""

import itertools

import numpy as np
import pytest
from clouds import clouds
from oracles import refitting
from sklearn.naive_bayes import GaussianNB

import psi_exact


def test_default_scores_are_those_of_real_refits_under_the_shared_cause():
    X, y = clouds(7)
    x = np.zeros((1, 6))
    expected = 1 - GaussianNB().fit(X, y).predict(x)
    result = psi_exact.explain(GaussianNB(), X, y, x, expected)
    cause, fixed = result.network(0).cause, refitting(GaussianNB(), X, x, expected[0])
    worlds = np.array(list(itertools.product([0, 1], repeat=7)))
    chances = cause.chances @ cause.priors[:, worlds, np.arange(7)].prod(axis=2)
    is_fixed = np.array([fixed(y ^ world) for world in worlds])
    if_kept = is_fixed[(worlds @ 2 ** np.arange(7)[::-1])[:, None] & ~(2 ** np.arange(7)[::-1])]
    assert result.errors["exact_for"][0] == "refit"
    assert result.errors["p_fixed"][0] == pytest.approx(chances @ is_fixed, abs=1e-12)
    assert result.ps[0].tolist() == pytest.approx(
        (chances * is_fixed) @ ~if_kept / ((chances * is_fixed) @ worlds), abs=1e-12
    )
    none, _, ample, clean = cause.priors
    without_cause = np.average([none[0], clean[0]], 0, [1 - cause.chances[-1], cause.chances[-1]])
    assert without_cause == pytest.approx(result.prior.to_numpy()[np.arange(7), y])
    assert (ample[1] - none[1]).max() > 0.1
    assert not clean[1].any()


def test_no_error_is_blamed_on_the_labels_of_a_table_that_may_well_be_clean():
    X, y = clouds(2000)
    X, y = X[(y == 0) | (np.arange(2000) % 8 == 1)], y[(y == 0) | (np.arange(2000) % 8 == 1)]
    result = psi_exact.explain(GaussianNB(), X, y, *clouds(300, seed=1), trust_test=False, resolution=20)
    assert len(result.errors) > 10
    assert result.errors["p_fixed"].max() < 0.5


def test_a_callers_prior_keeps_the_labels_independent():
    X, y = clouds(7)
    assert psi_exact.explain(GaussianNB(), X, y, X[:1], 1 - y[:1], 0.1).network(0).cause is None
