import math

import numpy as np
import pytest
from oracles import NAMES, by_definition, refitting, threshold_exactly
from random_networks import random_network
from sklearn.naive_bayes import GaussianNB

import psi_exact
from psi_exact import encoders
from psi_exact.engines.sampling.sampler import sample_function
from psi_exact.networks.causes.laws import SharedCause
from psi_exact.networks.network import Network

METHODS = ("importance", "rejection")


def sampled(network, prior=None, **options):
    return psi_exact.score(network, prior, engine="sampling", **options)


def assert_within_error(found, expected):
    for name in NAMES:
        estimate = found.estimates[name]
        assert (abs(getattr(found, name) - expected[name]) <= 1.3 * (estimate.high - estimate.low) + 1e-12).all(), name


@pytest.mark.filterwarnings("ignore:No world was accepted")
@pytest.mark.parametrize("method", METHODS)
def test_intervals_are_narrow_and_cover_the_definitions(method):
    covered, widths = [], []
    for seed in range(60):
        network, fixed, prior = random_network(seed)
        expected = by_definition(fixed, network.observed, np.array(prior, dtype=float))
        found = sampled(network, samples=10_000, method=method, random_state=seed)
        assert_within_error(found, expected)
        assert abs(found.p_fixed - expected["p_fixed"]) < 0.025
        for name, estimate in found.estimates.items():
            inside = (estimate.low - 1e-12 <= expected[name]) & (expected[name] <= estimate.high + 1e-12)
            covered.extend(inside[estimate.stderr > 0])
            widths.extend((estimate.high - estimate.low)[estimate.stderr > 0])
        causes = np.sort(expected["causes"], axis=1)
        clear = causes[:, -1] - causes[:, -2] > 0.03
        assert (found.suggested == expected["causes"].argmax(axis=1))[clear].all()
    assert 0.92 < np.mean(covered) < 0.99
    assert np.median(widths) < 0.04


@pytest.mark.parametrize(("prior", "threshold"), [(0.01, 60), (1e-12, 100), (1e-200, 20)])
def test_importance_sampling_reaches_rare_events(prior, threshold):
    weights = [1, 2, 3, 4, 5, -2] * 8
    expected = threshold_exactly(weights, threshold, prior) if prior > 1e-100 else None
    network = encoders.threshold(weights, threshold, prior=prior)
    if expected is None:
        exact = psi_exact.score(network)
        expected = {name: getattr(exact, name) for name in (*NAMES, "log_p_fixed")}
    found = sampled(network, samples=20_000)
    assert abs(found.log_p_fixed - expected["log_p_fixed"]) < 0.15
    assert abs(found.ps - expected["ps"]).max() < 0.08


def test_importance_sampling_learns_a_proposal_for_a_diagram():
    plain = encoders.threshold([1, 2, 3] * 5, 18, prior=0.01)
    network = Network(plain.diagram(), plain.classes, plain.observed, plain.prior, plain.covered)
    expected = threshold_exactly([1, 2, 3] * 5, 18, 0.01)
    found = sampled(network, samples=50_000)
    assert expected["log_p_fixed"] < -25
    assert abs(found.log_p_fixed - expected["log_p_fixed"]) < 0.15
    assert_within_error(found, expected)


def test_weights_of_any_size():
    found = sampled(encoders.threshold([10**400, 10**400 + 1, 10**400 + 3], 2 * 10**400), [0.9, 0.8, 0.3])
    assert abs(found.ps[0] - 31 / 43) < 0.01


def test_no_accepted_world_is_said():
    with pytest.warns(UserWarning, match="No world was accepted"):
        found = sampled(encoders.threshold([1] * 30, 30), samples=1000, method="rejection")
    assert found.accepted == 0
    assert found.unanswered.tolist() == list(range(30))
    assert (found.ps == 0).all()
    assert (found.estimates["ps"].high == 1).all()
    assert found.p_fixed_interval == pytest.approx((0, 1 - 0.025 ** (1 / 1000)))


@pytest.mark.parametrize("method", METHODS)
def test_results_are_marked_and_follow_the_seed(method):
    network = encoders.threshold([1, 1, 1], 2, prior=0.4)
    first, again, other = (sampled(network, samples=500, method=method, random_state=seed) for seed in (1, 1, 2))
    assert (first.engine, first.is_estimate, first.samples) == ("sampling", True, 500)
    assert not psi_exact.score(network).is_estimate
    assert first.ps.tolist() == again.ps.tolist() != other.ps.tolist()


@pytest.mark.parametrize(
    "options", [{"samples": 0}, {"samples": 1.5}, {"method": "gibbs"}, {"random_state": -1}, {"random_state": None}]
)
def test_bad_options(options):
    with pytest.raises(psi_exact.InputError, match=next(iter(options))):
        sampled(encoders.threshold([1], 1), **options)


def test_nothing_samples_unasked():
    with pytest.raises(psi_exact.InputError, match="belongs to"):
        psi_exact.score(encoders.threshold([1], 1), samples=10)


@pytest.mark.parametrize("method", METHODS)
def test_real_refits_and_no_world_twice(method):
    X, y = np.random.default_rng(0).normal(size=(8, 2)), np.array([0, 1] * 4)
    refit, asked = refitting(GaussianNB(), X, X[:1], 1), []

    def fixed(worlds):
        asked.extend(map(tuple, worlds))
        return [refit(tuple(y ^ world)) for world in worlds]

    doubt = np.array([0.3] * 6 + [0, 0])
    chances = np.stack([1 - doubt, doubt])
    found = sample_function(
        fixed, SharedCause.none(chances), y, np.arange(2), samples=4000, random_state=0, method=method, most_calls=64
    )
    assert len(asked) == len(set(asked)) <= 64
    assert found.samples == 4000
    assert found.ps.max() > 0.2
    assert_within_error(found, by_definition(refit, y, np.where(y[:, None] == [0, 1], *chances[:, :, None])))


def test_calls_stop_at_the_budget():
    calls = []

    def fixed(worlds):
        calls.append(len(worlds))
        return worlds.sum(axis=1) >= 14

    problem = fixed, SharedCause.none(np.tile([[0.9], [0.1]], 100)), np.zeros(100, dtype=int), np.arange(2)
    found = sample_function(*problem, samples=10**6, random_state=0, most_calls=5000)
    assert 4950 < sum(calls) <= 5000
    assert 1200 < found.samples < 2500  # worlds that are not fixed cost one call
    assert math.isclose(found.p_fixed, 0.1239, abs_tol=0.03)
    with pytest.raises(psi_exact.TooLargeError, match="samples=49"):
        sample_function(*problem, samples=100, random_state=0, most_calls=5000, method="importance")
    with pytest.raises(psi_exact.TooLargeError, match="too few refits"):
        sample_function(*problem, samples=100, random_state=0, most_calls=2)
