"""A threshold with a residual, on every engine."""

import itertools
import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from marginal_scores import scores_from
from oracles import NAMES, assert_scores, residual_by_convolution, with_a_residual
from random_networks import floored, many_valued, random_residual_network, with_residual

import psi_exact
from psi_exact import encoders
from psi_exact.base.budget import Budget
from psi_exact.engines.lifted import residual as lifted
from psi_exact.engines.lifted.untilted import UntiltedSum
from psi_exact.networks.priors import class_table
from psi_exact.networks.rules.residual import Residual


def by_definition(network, fixed, prior):
    (residual,) = network.rule.residuals
    return with_a_residual(fixed, network.observed, prior, residual.offsets, residual.chances)


def by_transform(network):
    """Small networks go to the diagram, so the transform is called by itself."""
    rule = network.rule.simplified(network.prior)
    found = len(rule.rows) and lifted.by_transform(
        rule, UntiltedSum(rule.plain.weights), network.prior[:, rule.rows], Budget()
    )
    found = found and found.in_logs()
    return found and scores_from(found, network)


@pytest.mark.parametrize("seed", range(120))
def test_every_exact_engine_meets_the_definitions(seed):
    network, fixed, prior = random_residual_network(seed)
    expected = by_definition(network, fixed, prior)
    for engine in ("sdd", "diagram", "lifted"):
        assert_scores(psi_exact.score(network, engine=engine), expected)
    exact = psi_exact.score(network, arithmetic="rational")
    assert_scores(replace(exact, **{name: getattr(exact, name).astype(float) for name in NAMES}), expected)
    if transformed := by_transform(network):
        assert_scores(transformed, expected)
    else:
        assert seed % 4 == 0 or not network.prior[1:].any(), "a residual with floors needs no diagram"


@pytest.mark.parametrize("seed", range(12))
def test_the_rule_and_its_negation_in_every_world(seed):
    network, fixed, prior = random_residual_network(seed)
    rule, (residual,) = network.rule, network.rule.residuals
    n_rows, n_classes = prior.shape
    worlds = np.array(list(itertools.product(range(n_classes), repeat=n_rows)))
    labels = np.take_along_axis(class_table(network.observed, n_classes), worlds, axis=0)
    table = np.array([[fixed(world, offset) for offset in residual.offsets] for world in labels])
    for form in (rule, network.diagram()):
        np.testing.assert_allclose(form.p_fixed_given(worlds), table @ residual.chances, atol=1e-14)
        for state, column in enumerate(table.T):
            assert form.outcomes(worlds, np.full((len(worlds), 1), state)).tolist() == column.tolist()
    assert rule.plain_threshold.outcomes(worlds).tolist() == [fixed(world, 0) for world in labels]
    assert network.diagram().size <= network.plan(engine="diagram").size


@pytest.mark.parametrize("method", ["importance", "rejection"])
@pytest.mark.parametrize("as_diagram", [False, True])
@pytest.mark.parametrize("seed", [1, 2, 6, 10])
def test_sampling_estimates_the_same_scores(seed, as_diagram, method):
    network = random_residual_network(seed)[0]
    exact = psi_exact.score(network, 0.3)
    network = replace(network, rule=network.diagram()) if as_diagram else network
    sampled = psi_exact.score(network, 0.3, "sampling", samples=20_000, method=method)
    assert sampled.p_fixed == pytest.approx(exact.p_fixed, abs=0.015)
    for name in NAMES:
        assert psi_exact.validate(sampled, exact, score=name, level=1e-4)


def learnt(rng, n):
    return rng.beta(0.3, 2, n).clip(0.002, 0.998)


PRIORS = {
    "learnt": learnt,
    "even odds": lambda rng, n: rng.uniform(0.4, 0.6, n),
    "tiny": lambda rng, n: np.full(n, 1e-9),
    "tiny but one": lambda rng, n: np.append(0.7, np.full(n - 1, 1e-12)),
    "tiny but one that is certain": lambda rng, n: np.append(1, np.full(n - 1, 1e-30)),
    "less than one change": lambda rng, n: np.append([0.2, 0.1, 0.05], np.full(n - 3, 0.3 / n)),
    "about one change": lambda rng, n: np.full(n, 0.8 / n),
    "certain": lambda rng, n: rng.choice([0, 0.1, 1], n),
}


def large(rng, n, n_values, kind, lead, widest=4):
    """Light rows, rows that weigh nothing and three heavy ones, with the threshold `lead` deviations from the mean."""
    weights = rng.integers(-widest, widest + 1, (n, n_values)) * (rng.random((n, 1)) < 0.8)
    weights[1:4] = rng.integers(-20 * widest, 40 * widest, (3, n_values))
    weights[:, 0] = 0
    p_wrong = PRIORS[kind](rng, n)
    prior = np.column_stack([1 - p_wrong, p_wrong[:, None] * rng.dirichlet(np.ones(n_values - 1), n)])
    means = (weights * prior).sum(axis=1, keepdims=True)
    deviation = max(math.sqrt((prior * (weights - means) ** 2).sum()), widest)
    return weights, round(means.sum() + lead * deviation), prior, floored(0, deviation / 2)


def assert_rows(network, weights, need, prior, residual, rows, **number):
    scores = psi_exact.score(network)
    expected = residual_by_convolution(weights, need, prior, residual.offsets, residual.chances, rows, **number)
    assert scores.engine == "lifted"
    assert_scores(replace(scores, **{name: getattr(scores, name)[rows] for name in NAMES}), expected, atol=1e-10)
    assert scores.p_fixed == pytest.approx(expected["p_fixed"], rel=1e-10, abs=0)
    return scores


@pytest.mark.parametrize("kind", PRIORS)
@pytest.mark.parametrize(("n_values", "lead"), [(2, 0.3), (2, 5), (2, -5), (4, 5), (4, -1), (10, 1)])
def test_hundreds_of_rows_match_a_convolution(kind, n_values, lead):
    weights, need, prior, residual = large(np.random.default_rng(n_values), 300, n_values, kind, lead)
    network = with_residual(many_valued(weights, need, prior), residual)
    assert_rows(network, weights, need, prior, residual, [0, 1, 2, 4, 5, 6])


def test_the_convolution_in_whole_fractions():
    weights, need, _, residual = large(np.random.default_rng(0), 70, 2, "learnt", 3)
    prior = np.tile([0.875, 0.125], (70, 1))
    network = with_residual(many_valued(weights, need, prior), residual)
    assert_rows(network, weights, need, prior, residual, [0, 1], number=Fraction)


@pytest.mark.parametrize(("n_values", "lead"), [(2, 4.5), (10, -4.5)])
def test_thirty_thousand_rows(n_values, lead):
    rng = np.random.default_rng(1)
    weights, need, prior, residual = large(rng, 30_000, min(n_values, 3), "learnt", lead, widest=1)
    # Classes outside a gray box's duel share one weight.
    copies = [1, 1, n_values - 2][: weights.shape[1]]
    wide = np.repeat(weights, copies, axis=1), need, np.repeat(prior / copies, copies, axis=1)
    network = with_residual(many_valued(*wide), residual)
    assert_rows(network, weights, need, prior, residual, [0, 1, 7])
    assert network.plan().unit == "array cells"


def test_a_tiny_prior_on_many_rows_needs_only_the_sums_of_a_few_changes():
    weights = np.random.default_rng(0).integers(-8000, 8000, 30_000)
    residual = floored(0, 2000)
    scores = psi_exact.score(with_residual(encoders.threshold(weights, 5000), residual), 1e-20)
    alone = (np.add.outer(weights, residual.offsets) >= 5000) @ residual.chances
    assert scores.p_fixed == pytest.approx(1e-20 * alone.sum(), rel=1e-10, abs=0)
    np.testing.assert_allclose(scores.blame, alone / alone.sum(), rtol=1e-9)


def test_small_scores_keep_their_order():
    weights = np.append(np.arange(1, 41), np.random.default_rng(0).integers(-400, 400, 3000))
    network = encoders.threshold(weights, 36_000, prior=0.05)
    scores = psi_exact.score(with_residual(network, floored(0, 4000)))
    assert scores.p_fixed < 2e-4
    assert (np.diff(scores.log_blame[:40]) > 0).all()


@pytest.mark.parametrize("engine", ["lifted", "diagram", "sdd"])
@pytest.mark.parametrize(("need", "p_fixed"), [(0, 1), (1, 0)])
def test_with_no_doubt_the_outcome_is_the_observed_one(need, p_fixed, engine):
    scores = psi_exact.score(with_residual(encoders.threshold([3, 0, -2], need), floored(0, 2)), 0, engine)
    assert scores.p_fixed == p_fixed
    assert not any(getattr(scores, name).any() for name in NAMES)


@pytest.mark.parametrize("p_wrong", [1e-6, 0.01])
def test_labels_that_weigh_nothing_still_bring_the_residual_in(p_wrong):
    residual = Residual(np.array([-1, 1]), np.array([0.75, 0.25]))
    scores = psi_exact.score(with_residual(encoders.threshold([0] * 5000, 1), residual), p_wrong)
    assert scores.p_fixed == pytest.approx(-0.25 * math.expm1(5000 * math.log1p(-p_wrong)), rel=1e-12)
    np.testing.assert_allclose(scores.ps, (1 - p_wrong) ** 4999, rtol=1e-9)


def test_a_far_tail_with_no_floor_is_counted_on_the_diagram_or_refused():
    weights, prior = np.tile([[0, 1], [0, 2]], (40, 1)), np.tile([0.875, 0.125], (80, 1))
    residual = Residual(np.array([-2, 0, 3]), np.array([0.25, 0.5, 0.25]))
    scores = assert_rows(with_residual(many_valued(weights, 90, prior), residual), weights, 90, prior, residual, [0, 1])
    assert scores.p_fixed < 1e-20
    with pytest.raises(psi_exact.TooLargeError, match="What would fit"):
        psi_exact.score(with_residual(encoders.threshold([1] * 5000, 2000), residual), budget=0.01)


def test_repairs_take_the_residual_as_zero():
    network = with_residual(encoders.threshold([5, 0, 3, 4], 7, prior=[0.01, 0.9, 0.3, 0.3]), floored(9, 1))
    assert sorted(network.rule.smallest_repair(network.prior)[0]) == [0, 3]
    assert sorted(network.rule.most_probable_repair(network.prior, Budget())[0]) == [2, 3]


@pytest.mark.parametrize(
    ("offsets", "chances"),
    [([1, 1], [0.5, 0.5]), ([0.5], [1.0]), ([0, 1], [0.5, 0.6]), ([0, 1], [1.0]), ([0], [np.nan])],
)
def test_a_residual_that_is_no_distribution_is_refused(offsets, chances):
    with pytest.raises(psi_exact.InputError, match="residual"):
        Residual(np.array(offsets), np.array(chances))
