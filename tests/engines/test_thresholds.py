import json
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from marginal_scores import scores_from
from oracles import NAMES, as_expected, assert_scores, exact_log, sums_exactly, threshold_exactly
from random_networks import many_valued
from scipy.special import logsumexp
from scipy.stats import binom

import psi_exact
from psi_exact import encoders
from psi_exact.base.budget import Budget
from psi_exact.engines.lifted import marginals as lifted

ENGINES = ("sdd", "lifted")
AWKWARD = json.loads((Path(__file__).parent / "awkward_thresholds.json").read_text())
SEEDS = st.integers(0, 2**32 - 1)


@pytest.mark.parametrize("engine", ENGINES)
def test_worked_case(engine):
    scores = psi_exact.score(encoders.threshold([1, 1, 1], 2), [0.9, 0.8, 0.3], engine)
    found = [scores.p_fixed, *(getattr(scores, name)[0] for name in NAMES)]
    assert found == pytest.approx([399 / 500, 31 / 43, 31 / 38, 31 / 50, 129 / 133, 93 / 133], abs=1e-15)
    assert scores.engine == engine


@pytest.mark.parametrize("engine", ENGINES)
def test_far_tail_matches_the_binomial_formula(engine):
    def chance(n, counts):
        return Fraction(sum(math.comb(n, k) * 9 ** (n - k) for k in counts), 10**n)

    scores = psi_exact.score(encoders.threshold([1] * 2000, 1000), 0.1, engine)
    p_fixed, others_suffice = chance(2000, range(1000, 2001)), chance(1999, range(999, 2000))
    assert scores.log_p_fixed == pytest.approx(exact_log(p_fixed), abs=1e-9, rel=0)
    assert scores.p_fixed == 0
    np.testing.assert_allclose(scores.ps, float(chance(1999, [999]) / others_suffice), rtol=1e-9)
    np.testing.assert_allclose(scores.posterior, float(others_suffice / 10 / p_fixed), rtol=1e-9)


@pytest.mark.parametrize("doubt", [1e-4, 0.1, 0.3, 0.5, 0.9])
@pytest.mark.parametrize("deviations", [-6, 0, 9])
def test_many_rows_match_the_binomial_distribution(doubt, deviations):
    n = 300_000
    need = max(round(n * doubt + deviations * math.sqrt(n * doubt * (1 - doubt))), 2)
    scores = psi_exact.score(encoders.threshold(np.ones(n, dtype=int), need), doubt)
    rest = binom(n - 1, doubt)
    assert scores.engine == "lifted"
    np.testing.assert_allclose(scores.ps, rest.pmf(need - 1) / rest.sf(need - 2), rtol=1e-8)
    np.testing.assert_allclose(scores.pn, rest.pmf(need - 1) / rest.cdf(need - 1), rtol=1e-8)
    assert scores.log_p_fixed == pytest.approx(binom.logsf(need - 1, n, doubt), abs=1e-9)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("case", AWKWARD, ids=lambda case: case["name"])
def test_awkward_cases(case, engine):
    scores = psi_exact.score(encoders.threshold(case["weights"], case["threshold"]), case["prior"], engine)
    np.testing.assert_allclose(scores.ps, case["ps"], rtol=1e-9, atol=0)
    expected = -math.inf if case["log_p_fixed"] is None else case["log_p_fixed"]
    assert scores.log_p_fixed == pytest.approx(expected, rel=1e-12, abs=0)


def between(rng, weights):
    return int(rng.integers(weights[weights < 0].sum(), weights[weights > 0].sum() + 2))


def huge_weights(rng, n):
    weights = rng.integers(-(10**9), 10**9, min(n, 11))
    return weights, between(rng, weights), rng.uniform(0.01, 0.3, len(weights))


def common_divisor(rng, n):
    weights = rng.integers(1, 9, n) * 10**8
    return weights, between(rng, weights), rng.uniform(0.01, 0.3, n)


def one_huge_weight(rng, n, sign=1):
    weights = rng.integers(1, 5, n)
    need = between(rng, weights)
    weights[rng.integers(n)] = sign * 10 ** rng.integers(2, 10)
    return weights, need, rng.uniform(0.1, 1, n) * 10.0 ** rng.integers(-3, 0)


def one_huge_negative_weight(rng, n):
    return one_huge_weight(rng, n, -1)


def geometric_weights(rng, n):
    weights = rng.permutation(rng.integers(2, 6) ** np.arange(min(n, 11)))
    return weights, between(rng, weights), rng.uniform(0.1, 0.6, len(weights))


def wide_gap(rng, n):
    weights = rng.integers(1, 4, n)
    weights[:2] += 1085
    return weights, 1086 + int(rng.integers(-9, 3 * n)), rng.uniform(1, 4, n) * 1e-12


def rarely_needed_rows(rng, n):
    weights = rng.integers(45, 71, min(n, 20))
    return weights, between(rng, weights), rng.uniform(1, 4, len(weights)) * 1e-12


def almost_certain(rng, n):
    return np.full(n, 3), int(rng.integers(1, 13)), np.full(n, 0.5)


def mean_just_below(rng, n):
    weights, doubt = rng.integers(1, 3, n), rng.uniform(0, 1, n)
    return weights, math.ceil(weights @ doubt), doubt


def at_the_maximum(rng, n):
    weights = rng.integers(-9, 21, n)
    return weights, weights[weights > 0].sum() - rng.integers(3), rng.uniform(1, 4, n) * 1e-30


def extreme_priors(rng, n):
    weights = rng.integers(-6, 13, n)
    return weights, between(rng, weights), rng.choice([0, 1.2e-12, 0.04, 0.5, 1 - 2.3e-12, 1], n)


def beyond_the_ends(rng, n):
    weights = rng.integers(-9, 30, n)
    ends = [weights[weights > 0].sum() + 1, weights[weights < 0].sum()]
    return weights, rng.choice(ends), rng.uniform(0, 0.3, n)


KINDS = [
    huge_weights,
    common_divisor,
    one_huge_weight,
    one_huge_negative_weight,
    geometric_weights,
    wide_gap,
    rarely_needed_rows,
    almost_certain,
    mean_just_below,
    at_the_maximum,
    extreme_priors,
    beyond_the_ends,
]


def assert_transform_keeps_its_bound(network, expected):
    """Small cases go to the diagram, so the transform is called by itself as well."""
    rule = network.rule.restricted(network.prior[1:].any(axis=0)).simplified()
    if len(rule.rows) and abs(rule.weights).sum() < 10**5:
        prior = network.prior[:, rule.rows]
        estimate = lifted._by_transform(rule, prior, prior, Budget())
        if estimate and estimate.errors.max() <= lifted.PROMISED:
            scores = scores_from(estimate.marginals, network)
            assert_scores(scores, expected, atol=estimate.errors.max() + 1e-12)
            assert not scores.ps[expected["ps"] == 0].any()


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=25)
@given(seed=SEEDS, n=st.integers(2, 45))
def test_round_off_is_never_a_score(kind, seed, n):
    weights, need, doubt = kind(np.random.default_rng(seed), n)
    expected = threshold_exactly(weights, need, doubt)
    network = encoders.threshold(weights, need, prior=doubt)
    for engine in ENGINES:
        assert_scores(psi_exact.score(network, doubt, engine), expected, rtol=1e-8, atol=1e-300)
    assert_transform_keeps_its_bound(network, expected)


@pytest.mark.parametrize(("heavy", "need"), [(900, 23_000), (5000, 23_000), (-900, 17_000), (30_000, 21_000)])
def test_a_heavy_unlikely_row_among_many(heavy, need):
    n, doubt = 200_000, 1e-40
    network = encoders.threshold(np.append(heavy, np.ones(n, dtype=int)), need)
    scores = psi_exact.score(network, np.append(doubt, np.full(n, 0.1)))
    counts = binom.logpmf(np.arange(n + 1), n, 0.1)
    kept, changed = (logsumexp(counts[max(need - weight, 0) :]) for weight in (0, heavy))
    log_p_fixed = np.logaddexp(kept, math.log(doubt) + changed)
    assert scores.log_p_fixed == pytest.approx(log_p_fixed, abs=1e-8)
    assert scores.ps[0] == pytest.approx(max(-math.expm1(kept - changed), 0), abs=1e-8)
    assert scores.posterior[0] == pytest.approx(doubt * math.exp(changed - log_p_fixed), abs=1e-8)


def test_many_labels_that_are_surely_wrong():
    weights = np.append(np.random.default_rng(0).integers(1, 9, 40_000), [1] * 30)
    doubt, total = np.append(np.ones(40_000), [0.5] * 30), weights[:40_000].sum()
    scores = psi_exact.score(encoders.threshold(weights, total - 7), doubt)
    assert scores.p_fixed == 1
    np.testing.assert_allclose(scores.ps[:40_000], (weights[:40_000] == 8) * 0.5**30, rtol=1e-9)


def test_a_few_huge_weights_among_hundreds():
    weights = [10**12, 10**12 + 7, -(10**12) - 20, *np.random.default_rng(0).integers(1, 4, 150).tolist()]
    scores = psi_exact.score(encoders.threshold(weights, 10**12 + 45), 0.125)
    assert_scores(scores, threshold_exactly(weights, 10**12 + 45, 0.125), atol=1e-11)


@settings(max_examples=40)
@given(seed=SEEDS, n=st.integers(1, 24), n_values=st.integers(3, 6))
def test_labels_with_many_values(seed, n, n_values):
    rng = np.random.default_rng(seed)
    weights = rng.integers(-3, 5, (n, n_values)) * (np.arange(n_values) > 0)
    prior = rng.dirichlet(np.full(n_values, 0.5), n) * (rng.random((n, n_values)) < 0.8)
    prior[:, 0] += rng.choice([1e-3, 1, 1000], n)
    prior /= prior.sum(axis=1, keepdims=True)
    need = int(rng.integers(-2 * n, 3 * n))
    expected, network = sums_exactly(weights, need, prior), many_valued(weights, need, prior)
    for engine in ENGINES:
        assert_scores(psi_exact.score(network, engine=engine), expected, rtol=1e-8, atol=1e-300)
    assert_transform_keeps_its_bound(network, expected)


@pytest.mark.parametrize("n_values", [2, 3, 7])
@pytest.mark.parametrize("skew", [0.02, 1])
def test_engines_agree_on_hundreds_of_rows(n_values, skew):
    rng = np.random.default_rng(n_values)
    weights = rng.integers(-2, 5, (260, n_values)) * (np.arange(n_values) > 0)
    prior = rng.dirichlet([1, *[skew / n_values] * (n_values - 1)], 260)
    network = many_valued(weights, int((weights * prior).sum()) + 30, prior)
    assert_scores(psi_exact.score(network), as_expected(psi_exact.score(network, engine="sdd")), atol=1e-11)


@pytest.mark.parametrize("engine", ENGINES)
def test_integers_past_64_bits_are_not_rounded(engine):
    weights = [10**30, 10**30 + 1, -(2**63), 1, 2**63 + 1]
    scores = psi_exact.score(encoders.threshold(weights, 10**30 + 2), 0.3, engine)
    assert_scores(scores, threshold_exactly(weights, 10**30 + 2, 0.3))


def test_a_circuit_takes_new_priors():
    weights = [5, -3, 2, 2, 7, 1]
    circuit = psi_exact.compile(encoders.threshold(weights, 8))
    for doubt in (0.1, 1e-200, [0, 1, 0.5, 1, 0.2, 0], 1, 0, 0.1):
        assert_scores(circuit.score(doubt), threshold_exactly(weights, 8, doubt))


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("need", "p_fixed"), [(0, 1), (1, 0)])
def test_no_rows(engine, need, p_fixed):
    scores = psi_exact.score(encoders.threshold([], need), 0.1, engine)
    assert (scores.p_fixed, len(scores.ps)) == (p_fixed, 0)


def test_auto_goes_by_size():
    engines = [psi_exact.score(encoders.threshold([1] * n, 3), 0.1).engine for n in (10, 11)]
    assert engines == ["sdd", "lifted"]


@pytest.mark.parametrize(
    ("weights", "need"),
    [([1.5], 1), ([1], 0.5), ([[1]], 1), (3, 1), (["1"], 1), ([np.nan], 1), ([1], np.inf), ([1, [2]], 1)],
)
def test_only_integers_are_taken(weights, need):
    with pytest.raises(psi_exact.InputError, match="integer"):
        encoders.threshold(weights, need)


@pytest.mark.parametrize("beyond", [1, 40, -20])
def test_sure_and_tiny_priors_together_need_no_diagram(beyond, monkeypatch):
    rng = np.random.default_rng(0)
    weights, prior = rng.integers(-15, 16, 330), rng.choice([0, 1, 1e-12], 330)
    network = encoders.threshold(weights, int(weights @ prior) + beyond)
    expected = psi_exact.score(network, prior, "diagram")
    monkeypatch.delattr(lifted, "counts_in_arrays")
    monkeypatch.setattr(lifted, "SMALL_DIAGRAM_ROWS", 0)
    assert_scores(psi_exact.score(network, prior, "lifted"), as_expected(expected), 1e-9)


def test_a_score_of_zero_has_no_sign():
    scores = psi_exact.score(encoders.threshold(np.tile([5, -3, 2], 500), 200), 0.1)
    assert not np.signbit([scores.ps, scores.pn, scores.pns, scores.blame]).any()
