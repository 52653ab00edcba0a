"""A set's scores, against sums over every world."""

from itertools import product

import numpy as np
import pytest
from oracles import grouped_law, under_a_law
from random_networks import random_network, random_residual_network, with_random_cause
from sklearn.naive_bayes import BernoulliNB

import psi_exact
from psi_exact import encoders
from psi_exact.analysis.diagnosis.sets import set_scores

RANDOM = np.random.default_rng(3)
X, Y = RANDOM.random((40, 4)) < 0.5, np.arange(40) % 2
WORLDS = np.array(list(product((0, 1), repeat=7)))


@pytest.fixture(scope="module")
def is_right():
    """By a real refit with each set of flips: worlds x test rows."""
    return np.array([BernoulliNB().fit(X[:7], Y[:7] ^ flips).predict(X[28:]) == Y[28:] for flips in WORLDS])


@pytest.mark.parametrize("options", [{"prior": 0.2}, {"prior": 0.2, "engine": "diagram"}, {}])
def test_any_set_follows_real_refits_in_every_world(is_right, options):
    result = psi_exact.explain(BernoulliNB(), X[:7], Y[:7], X[28:], Y[28:], exact_for="refit", **options)
    for row in result.errors.index[:3]:
        cause = result.network(row).cause
        laws = zip(cause.chances, cause.priors[:, 1], strict=True) if cause else [(1, 0.2)]
        chances = sum(chance * np.where(WORLDS, wrong, 1 - wrong).prod(axis=1) for chance, wrong in laws)
        for found in result.cause_of(row), result.cause_of(row, [5, 0, 5]), result.cause_of(row, range(7)):
            restored = (WORLDS * ~np.isin(np.arange(7), found.rows)) @ 2 ** np.arange(7)[::-1]
            p_cause = chances @ (is_right[:, row] & ~is_right[restored, row])
            ps = p_cause / (chances @ (is_right[:, row] & WORLDS[:, found.rows].any(axis=1)))
            assert (found.p_cause, found.ps) == pytest.approx((p_cause, ps), abs=1e-12)
        assert found.p_cause == pytest.approx(result.errors["p_fixed"][row])


@pytest.mark.parametrize("seed", range(12))
def test_a_set_may_cut_across_groups_that_are_roots(seed):
    network, fixed, _ = (random_residual_network if seed % 2 else random_network)(seed)
    network, chances, priors = with_random_cause(network, seed)
    rng, n_rows = np.random.default_rng(seed), len(network.observed)
    of_row = np.unique(rng.integers(3, size=n_rows), return_inverse=True)[1]
    p_bad, odds = rng.choice([0.1, 0.3, 0.6], of_row.max() + 1), rng.uniform(1, 20, of_row.max() + 1)
    sets = [rng.permutation(n_rows)[:2], np.flatnonzero(of_row == 0), np.arange(n_rows)]
    residual = next(((root.offsets, root.floats) for root in network.rule.residuals), None)
    law = grouped_law(chances.astype(float), priors.astype(float), p_bad, odds, network.observed, of_row)
    wanted = under_a_law(fixed, network.observed, law, residual, [rows.tolist() for rows in sets])
    for engine in ["auto", *(["lifted"] if network.rule.plain_threshold else [])]:
        found = np.array([set_scores(network.with_groups(of_row, p_bad, odds), rows, engine, None) for rows in sets])
        expected = [wanted["group_ps"], np.multiply(wanted["group_blame"], float(wanted["p_fixed"]))]
        np.testing.assert_allclose(found.T, np.array(expected, dtype=float), rtol=0, atol=1e-11)


def test_a_set_over_too_many_groups_is_refused():
    network = encoders.threshold(np.ones(40, dtype=int), 4).with_groups(np.arange(40) // 2, 0.1, 5)
    with pytest.raises(psi_exact.TooLargeError, match="belong to 20 groups"):
        set_scores(network, np.arange(0, 40, 2), "auto", None)


def test_rows_that_are_no_training_rows_are_refused():
    result = psi_exact.explain(BernoulliNB(), X[:7], Y[:7], X[28:], Y[28:], prior=0.2)
    for rows, cause in [([7], "does not have"), (3, "must be a list"), ([True], "does not have")]:
        with pytest.raises(psi_exact.InputError, match=cause):
            result.cause_of(result.errors.index[0], rows)
    assert result.cause_of(result.errors.index[0], []).p_cause == 0
