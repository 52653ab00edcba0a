"""Labels with a shared cause, in every engine, against the definitions."""

from fractions import Fraction

import numpy as np
import pytest
from oracles import NAMES, as_expected, assert_scores, mixture, under_a_law
from pgmpy.inference import VariableElimination
from random_networks import (
    floored,
    many_valued,
    random_network,
    random_residual_network,
    with_random_cause,
    with_residual,
)

import psi_exact
from psi_exact import encoders
from psi_exact.engines.lifted import marginals, residual


def defined(fixed, network, chances, priors):
    roots = [(root.offsets, root.floats) for root in network.rule.residuals]
    return under_a_law(fixed, network.observed, mixture(chances.astype(float), priors.astype(float)), *roots)


@pytest.mark.parametrize("seed", range(24))
def test_every_exact_engine_follows_the_definitions(seed, monkeypatch):
    plain, fixed, _ = (random_network if seed % 4 < 3 else random_residual_network)(seed)
    network, chances, priors = with_random_cause(plain, seed)
    expected = defined(fixed, network, chances, priors)
    # Small as these networks are, the transforms are to count them.
    monkeypatch.setattr(marginals, "MOST_ROWS_BY_DIAGRAM", 0)
    monkeypatch.setattr(marginals, "SMALL_DIAGRAM_ROWS", 0)
    monkeypatch.setattr(residual, "TINY_DIAGRAM_NODES", 0)
    for engine in ["sdd", "diagram", *(["lifted"] if network.rule.plain_threshold else [])]:
        assert_scores(psi_exact.score(network, engine=engine), expected)


@pytest.mark.parametrize("seed", range(8))
def test_fractions_are_exact(seed):
    plain, fixed, _ = random_network(seed)
    network, chances, priors = with_random_cause(plain, seed)
    expected = under_a_law(fixed, network.observed, mixture(chances, priors))
    scores = psi_exact.score(network, arithmetic="rational")
    assert scores.p_fixed == expected["p_fixed"]
    assert all(getattr(scores, name).tolist() == expected[name].tolist() for name in NAMES)
    assert sum(scores.cause_given_fixed) == (scores.p_fixed > 0)


def two_states():
    """Any two of three changes fix the error. The fourth label does not matter."""
    p_wrong = np.array([[0.1, 0.1, 0.1, 0.1], [0.5, 0.5, 0.5, 0.9]])
    return encoders.threshold([1, 1, 1, 0], 2).with_shared_cause([0.8, 0.2], np.stack([1 - p_wrong, p_wrong], axis=1))


def test_a_case_by_hand():
    scores = psi_exact.score(two_states(), arithmetic="rational")
    assert scores.p_fixed == Fraction(8 * 28 + 2 * 500, 10_000)
    assert scores.cause_given_fixed.tolist() == [Fraction(224, 1224), Fraction(1000, 1224)]
    assert scores.posterior[3] == Fraction(224 + 9000, 12240)


def test_a_callers_prior_makes_the_labels_independent():
    network = two_states()
    expected = psi_exact.score(encoders.threshold([1, 1, 1, 0], 2), 0.18)
    assert network.prior[1] == pytest.approx([0.18, 0.18, 0.18, 0.26])
    for scores in (psi_exact.score(network, 0.18), psi_exact.compile(network).score(0.18)):
        assert_scores(scores, as_expected(expected))
        assert scores.cause_given_fixed is None
    assert "shared_cause" not in network.to_pgmpy(0.18)


@pytest.mark.parametrize("seed", [1, 2, 4, 7])
def test_pgmpy_agrees(seed):
    network, _, _ = with_random_cause((random_network if seed < 7 else random_residual_network)(seed)[0], seed)
    scores, bayesian = psi_exact.score(network), network.to_pgmpy()
    assert bayesian.check_model()
    inference = VariableElimination(bayesian)
    assert inference.query(["fixed"]).values[1] == pytest.approx(scores.p_fixed, abs=1e-12)
    assert inference.query(["shared_cause"], {"fixed": True}).values == pytest.approx(
        scores.cause_given_fixed, abs=1e-12
    )
    for row, name in network.labels.items():
        assert 1 - inference.query([name], {"fixed": True}).values[0] == pytest.approx(scores.posterior[row], abs=1e-12)


def test_worlds_are_drawn_from_the_joint_law():
    worlds = two_states().draw(40_000, np.random.default_rng(0))
    assert (worlds[:20_000, 0] & worlds[:20_000, 3]).mean() == pytest.approx(0.8 * 0.01 + 0.2 * 0.45, abs=0.008)


@pytest.mark.parametrize("n_values", [2, 3])
@pytest.mark.parametrize("has_residual", [False, True])
def test_the_lifted_engine_agrees_with_the_diagram_where_states_lie_far_apart(n_values, has_residual):
    rng = np.random.default_rng(n_values)
    n_rows = 30 if has_residual else 120
    weights = rng.integers(-3, 9, size=(n_rows, n_values)) * (np.arange(n_values) > 0)
    odds = np.array([0, 1e-9, 0.02, 0.3, 50])[:, None, None] * rng.random((5, n_values - 1, n_rows))
    odds[2, :, :10] = 0
    priors = np.concatenate([np.ones((5, 1, n_rows)), odds], axis=1) / (1 + odds.sum(axis=1, keepdims=True))
    network = many_valued(weights, 7 if has_residual else 60, priors[3].T)
    network = with_residual(network, floored(0, 3, count=8)) if has_residual else network
    network = network.with_shared_cause([0.3, 0.3, 0.3, 0.1 - 1e-7, 1e-7], priors)
    assert_scores(psi_exact.score(network, engine="lifted"), as_expected(psi_exact.score(network, engine="diagram")))


def test_a_state_that_trusts_every_label_needs_no_diagram():
    weights, priors = np.r_[10**6, np.random.default_rng(0).integers(1, 1000, 3000)], np.zeros((2, 2, 3001))
    priors[0, 0], priors[1, 0], priors[1, 1] = 1, 0.9, 0.1
    network = encoders.threshold(weights, 150_000)
    alone, mixed = psi_exact.score(network), psi_exact.score(network.with_shared_cause([0.75, 0.25], priors))
    assert mixed.ps == pytest.approx(alone.ps, abs=1e-9)
    assert mixed.pns == pytest.approx(alone.pns / 4 + 0.75 * (weights >= 150_000), abs=1e-9)


@pytest.mark.parametrize("method", ["importance", "rejection"])
@pytest.mark.parametrize("seed", [None, 3, 4, 5])
def test_sampling_estimates_the_same_scores(method, seed):
    make = random_residual_network if seed == 5 else random_network
    network = two_states() if seed is None else with_random_cause(make(seed)[0], seed)[0]
    exact, sampled = (
        psi_exact.score(network),
        psi_exact.score(network, engine="sampling", method=method, samples=20_000),
    )
    assert sampled.p_fixed == pytest.approx(exact.p_fixed, abs=0.015)
    assert sampled.cause_given_fixed == pytest.approx(exact.cause_given_fixed, abs=0.03)
    for name, estimate in sampled.estimates.items():
        assert (abs(estimate.value - getattr(exact, name)) <= estimate.high - estimate.low + 1e-12).all(), name
        assert np.median(estimate.high - estimate.low) < 0.1, name


@pytest.mark.parametrize(
    ("chances", "priors", "message"),
    [
        ([0.5, 0.5], np.full((2, 2, 4), 0.5), "states x 2 x 3"),
        ([0.5, 0.6], np.full((2, 2, 3), 0.5), "chances must be 0 or more, and sum to 1"),
        ([0.5, 0.5], np.full((2, 2, 3), np.nan), "prior in each state"),
        ("even", np.full((2, 2, 3), 0.5), "arrays of numbers"),
    ],
)
def test_a_cause_that_is_no_law_is_refused(chances, priors, message):
    with pytest.raises(psi_exact.InputError, match=message):
        encoders.threshold([1, 1, 1], 2).with_shared_cause(chances, priors)
