"""Banzhaf and Shapley values, against their sums over all coalitions."""

import itertools
import math

import numpy as np
import pytest
from random_networks import random_network, random_residual_network

import psi_exact
from psi_exact import encoders


def by_coalitions(worth, observed, prior):
    """`worth` takes a world of classes. A changed label is drawn from its other classes."""
    prior = np.array(prior, dtype=float)
    others = [{c: p for c, p in enumerate(row) if p and c != y} for row, y in zip(prior, observed, strict=True)]
    players = [i for i, options in enumerate(others) if options]
    n, values = len(players), np.zeros((len(observed), 2))
    for world in itertools.product(*([y, *options] for y, options in zip(observed, others, strict=True))):
        changed = [i for i in players if world[i] != observed[i]]
        value = worth(world) * math.prod(others[i][world[i]] / sum(others[i].values()) for i in changed)
        for i in players:
            sign, size = (1, len(changed) - 1) if i in changed else (-1, len(changed))
            values[i] += sign * value * np.array([0.5 ** (n - 1), 1 / n / math.comb(n - 1, size)])
    return values


@pytest.mark.parametrize("seed", range(20))
def test_any_network(seed):
    network, fixed, prior = random_network(seed)
    network = psi_exact.Case.of(network, prior).network
    expected = by_coalitions(fixed, network.observed, prior)
    np.testing.assert_allclose(psi_exact.semivalues(network), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_a_residual_is_averaged_over(seed):
    network, fixed, _ = random_residual_network(seed)
    case = psi_exact.Case.of(network, 0.25)
    states = list(zip(case.residuals[0].offsets, case.residuals[0].chances, strict=True))
    expected = by_coalitions(lambda world: sum(p * fixed(world, r) for r, p in states), case.observed, case.prior)
    np.testing.assert_allclose(case.semivalues, expected, rtol=0, atol=1e-12)


def test_the_lifted_engine_with_weights_of_either_sign(monkeypatch):
    monkeypatch.setattr("psi_exact.engines.semivalues.QUICKER_THAN_LIFTED", 0)
    weights = np.random.default_rng(0).integers(-9, 10, 11)
    expected = by_coalitions(lambda world: weights @ world >= 5, [0] * 11, np.full((11, 2), 0.5))
    np.testing.assert_allclose(psi_exact.semivalues(encoders.threshold(weights, 5)), expected, rtol=0, atol=1e-12)


def test_hundreds_of_rows_against_a_closed_form():
    """One voter of weight 20 among 200 of weight 1. It decides when 81 to 100 of the others come before it."""
    values = psi_exact.semivalues(encoders.threshold([20] + [1] * 200, 101))
    np.testing.assert_allclose(values["shapley"], [20 / 201] + [181 / 201 / 200] * 200, rtol=0, atol=1e-12)
    assert values["banzhaf"][0] == pytest.approx(sum(math.comb(200, k) for k in range(81, 101)) / 2**200, abs=1e-12)
    with pytest.raises(psi_exact.TooLargeError, match="What would fit"):
        psi_exact.semivalues(encoders.threshold([1] * 5000, 100))


def test_validate_and_bench_take_them_as_scores():
    case = psi_exact.load_case("signed-20")
    exact = case.semivalues
    assert (exact["shapley"] < 0).any()
    assert psi_exact.validate({"estimate": exact["shapley"] + 0.001, "stderr": 0.001}, case, score="shapley")
    mistaken = psi_exact.validate({"estimate": exact["banzhaf"], "stderr": 0.001}, exact, score="shapley")
    assert mistaken.matches == ("banzhaf",)
    assert not psi_exact.validate({"estimate": abs(exact["shapley"]), "stderr": 0.001}, case, score="shapley")
    never_seen = {"estimate": [0, 0.5], "stderr": [0, 0.01], "trials": 500}
    assert psi_exact.validate(never_seen, [-1e-4, 0.5], score="shapley")
    for score, baseline in (("shapley", "permutations"), ("banzhaf", "subsets")):
        runs = psi_exact.bench({}, [case, "three-classes"], samples=[5000], seeds=1, score=score)
        assert runs[runs["method"] == baseline]["verdict"].tolist() == ["pass", "pass"]
