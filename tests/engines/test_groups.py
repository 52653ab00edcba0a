"""Groups of rows in every engine, against the definitions."""

import numpy as np
import pytest
from oracles import as_expected, assert_scores, grouped_law, under_a_law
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
from psi_exact.base.budget import Budget
from psi_exact.engines import choice
from psi_exact.engines.lifted.grouped import by_frequency as smooth_groups
from psi_exact.engines.lifted.grouped import by_tree as lifted
from psi_exact.engines.lifted.grouped import joint as groups


def assert_group_scores(found, expected, atol=1e-12):
    assert_scores(found, expected, atol)
    for name in ("group_ps", "group_blame"):
        np.testing.assert_allclose(getattr(found, name), expected[name], rtol=0, atol=atol, err_msg=name)


def with_groups(scores):
    return as_expected(scores) | {"group_ps": scores.group_ps, "group_blame": scores.group_blame}


def random_groups(seed):
    """A network with groups, and its scores by their definitions under its own law and under a caller's prior."""
    network, fixed, prior = (random_residual_network if seed % 4 == 3 else random_network)(seed // 2)
    chances, priors = np.ones(1), np.array([prior], dtype=float)
    if seed % 3:
        network, chances, priors = with_random_cause(network, seed)
    rng = np.random.default_rng(seed)
    of_row = np.unique(rng.integers(3, size=len(prior)), return_inverse=True)[1]
    p_bad, odds = rng.choice([0, 0.1, 0.3, 0.6, 1], of_row.max() + 1), rng.uniform(1, 20, of_row.max() + 1)
    members = [np.flatnonzero(of_row == group).tolist() for group in range(len(p_bad))]
    residual = next(((root.offsets, root.floats) for root in network.rule.residuals), None)

    def defined(*law):
        return under_a_law(fixed, network.observed, grouped_law(*law, network.observed, of_row), residual, members)

    own = defined(chances.astype(float), priors.astype(float), p_bad, odds)
    return network.with_groups(of_row, p_bad, odds), own, prior, defined([1], [prior], 0 * p_bad, odds)


@pytest.fixture
def no_way_out(monkeypatch):
    """The lifted engine must count by itself."""
    monkeypatch.setattr(choice, "_in_arrays", None)


@pytest.mark.parametrize("seed", range(12))
def test_every_exact_engine_follows_the_definitions(seed):
    network, own, prior, independent = random_groups(seed)
    circuit = psi_exact.compile(network)
    assert_group_scores(circuit.score(), own)
    assert_group_scores(circuit.score(prior), independent)
    for engine in ["diagram", *(["lifted"] if network.rule.plain_threshold else [])]:
        assert_group_scores(psi_exact.score(network, engine=engine), own)
        assert_group_scores(psi_exact.score(network, prior, engine), independent)


@pytest.mark.parametrize("seed", [1, 2, 7])
def test_pgmpy_and_sampling_agree(seed):
    network, own, *_ = random_groups(seed)
    inference = VariableElimination(network.to_pgmpy())
    assert inference.query(["fixed"]).values[1] == pytest.approx(own["p_fixed"], abs=1e-12)
    for row, name in network.labels.items():
        assert 1 - inference.query([name], {"fixed": True}).values[0] == pytest.approx(own["posterior"][row], abs=1e-12)
    assert_scores(psi_exact.score(network, engine="sampling", samples=20_000), own, atol=0.06)


def test_a_group_of_one_row_has_that_rows_ps():
    scores = psi_exact.score(encoders.threshold([1, 1, 1], 2).with_groups([0, 1, 1]), [0.9, 0.8, 0.3])
    assert scores.group_ps == pytest.approx([31 / 43, 1], abs=1e-15)


@pytest.mark.parametrize(
    ("n_values", "need", "p_wrong", "has_residual"),
    [(2, 12, 0.1, False), (3, 12, 0.1, False), (2, 35, 1e-4, False), (2, -8, 1e-4, False), (2, 5, 0.1, True)],
)
def test_the_two_engines_agree(n_values, need, p_wrong, has_residual, request, monkeypatch):
    rng, n_rows = np.random.default_rng(need + 20), 12 if has_residual else 24
    weights = rng.integers(-3, 7, size=(n_rows, n_values)) * (np.arange(n_values) > 0)
    prior = rng.dirichlet(np.ones(n_values - 1), n_rows) * p_wrong * rng.random((n_rows, 1))
    network = many_valued(weights, need, np.column_stack([1 - prior.sum(axis=1), prior]))
    network = with_residual(network, floored(0, 2, count=6)) if has_residual else network
    network = network.with_groups(np.arange(n_rows) % 4, [0.5, 0.01, 1e-9, 0.9], 7)
    expected = psi_exact.score(network, engine="sdd" if n_values == 2 else "diagram")
    request.getfixturevalue("no_way_out")
    monkeypatch.setattr(lifted, "MOST_ROWS", 4)
    assert_group_scores(psi_exact.score(network, engine="lifted"), with_groups(expected), atol=1e-11)


@pytest.mark.parametrize("need", [2_000, 7_000])
def test_groups_that_make_no_difference_give_the_rows_own_scores_at_scale(need, no_way_out):
    weights = np.random.default_rng(0).integers(-20, 60, 1000)
    plain = encoders.threshold(weights, need)
    of_row = np.minimum(np.arange(1000), 2 + np.arange(1000) % 30)
    scores, alone = psi_exact.score(plain.with_groups(of_row, 0.3, 1)), psi_exact.score(plain)
    assert_scores(scores, as_expected(alone), atol=1e-10)
    assert scores.group_ps[:2] == pytest.approx(alone.ps[:2], abs=1e-10)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 1],), "Each of the 3 rows"),
        ((["a", "b", "a"],), "number of its group"),
        (([0, 1, 1], [0.1] * 3, 5), "one for each of 2 groups"),
        (([0, 1, 1], 0.1), "odds between 1"),
    ],
)
def test_faulty_groups_are_refused(arguments, message):
    with pytest.raises(psi_exact.InputError, match=message):
        encoders.threshold([1, 1, 1], 2).with_groups(*arguments)


def test_what_cannot_hold_several_causes_says_so():
    network = encoders.threshold([1, 1, 1], 2).with_groups([0, 1, 1], 0.2, 5)
    for call in (
        lambda: psi_exact.score(network, arithmetic="rational"),
        lambda: psi_exact.score(network, engine="sampling", method="importance"),
        lambda: psi_exact.export(network, "json"),
    ):
        with pytest.raises(psi_exact.UnsupportedError, match="have several"):
            call()


@pytest.mark.parametrize(("has_residual", "need", "share"), [(True, 300, 0), (True, 5000, 0), (False, 400, 1)])
def test_the_transforms_stay_well_within_their_round_off(has_residual, need, share):
    rng = np.random.default_rng(need)
    network = encoders.threshold(np.rint(rng.standard_t(3, 300) * 8), need, prior=rng.beta(0.5, 6, 300))
    network = with_residual(network, floored(0, 30)) if has_residual else network
    network = network.with_groups(np.arange(300) % 60, 0.1, 10)
    sums = lifted.GroupedSums(network.rule, network.law(), Budget())
    for found, added in zip(*(vars(sums.counted(share, way)).values() for way in (True, False)), strict=True):
        is_kept = found.value > -np.inf
        assert (abs(np.exp(found.value) - np.exp(added.value)) <= np.exp(found.error) / 2)[is_kept].all()


def test_an_error_that_only_the_residuals_floor_fixes_is_counted(no_way_out):
    network = with_residual(encoders.threshold(np.arange(300) % 40, 10**6, prior=0.002), floored(0, 30))
    assert psi_exact.score(network.with_groups(np.arange(300) % 7, 0.1, 5)).p_fixed < 1e-4


def test_an_error_that_only_impossible_labels_fix_needs_no_count(no_way_out):
    weights = np.column_stack([np.zeros(900, int), -1000 - np.arange(900), np.full(900, 500)])
    network = many_valued(weights, 700, np.tile([0.9, 0.1, 0], (900, 1))).with_groups(np.arange(900) % 9, 0.1, 5)
    scores = psi_exact.score(network)
    assert (scores.p_fixed, scores.group_ps.max()) == (0, 0)


@pytest.mark.parametrize("seed", [1, 15, 35, 103])
def test_priors_that_mix_0_and_1_with_tiny_chances(seed):
    rng = np.random.default_rng(seed)
    n_rows, n_values = int(rng.integers(8, 22)), 2 + seed % 4 // 3
    weights = np.rint(rng.standard_t(1.5, (n_rows, n_values)) * 2 + 1).clip(-30, 30).astype(int)
    p_wrong = rng.choice([0, 1, 1e-12, 1e-40, 0.1, 0.5, 1 - 1e-12], n_rows)
    prior = np.column_stack([1 - p_wrong, *[p_wrong / (n_values - 1)] * (n_values - 1)])
    network = many_valued(weights * (np.arange(n_values) > 0), int(rng.integers(-10, 30)), prior)
    network = network.with_groups(np.arange(n_rows) % 3, rng.choice([0, 1e-9, 0.2, 1], 3), rng.choice([1, 8, 1e6], 3))
    expected = with_groups(psi_exact.score(network, engine="diagram"))
    assert_group_scores(psi_exact.score(network, engine="lifted"), expected, atol=1e-10)


def test_the_count_for_smooth_sums_meets_the_definitions(monkeypatch):
    monkeypatch.setattr(smooth_groups, "FEWEST_ROWS", 1)
    monkeypatch.setattr(groups, "_by_tree", None)
    rng, observed, of_row = np.random.default_rng(0), np.zeros(6, int), np.array([0, 3, 3, 0, 1, 3])
    weights = rng.integers(-3, 6, (6, 3)) * [0, 1, 1]
    priors, p_bad, odds = rng.dirichlet([5, 1, 1], (2, 6)), np.array([0.3, 1, 0.5, 0.1]), np.array([4, 2, 9, 20])
    network = many_valued(weights, 3, priors[0]).with_shared_cause([0.7, 0.3], priors.swapaxes(1, 2))
    law = grouped_law([0.7, 0.3], priors, p_bad, odds, observed, of_row)
    members = [np.flatnonzero(of_row == group).tolist() for group in range(4)]
    expected = under_a_law(lambda labels: weights[range(6), labels].sum() >= 3, observed, law, None, members)
    assert_group_scores(psi_exact.score(network.with_groups(of_row, p_bad, odds), engine="lifted"), expected)


@pytest.mark.parametrize("has_residual", [False, True])
@pytest.mark.parametrize(("n_values", "n_groups", "p_bad"), [(2, 40, 0.1), (2, 3, None), (6, 7, 1e-4), (3, 300, 0.1)])
def test_long_tables_need_no_tree_and_agree_with_it(n_values, n_groups, p_bad, has_residual, monkeypatch):
    rng, n_rows = np.random.default_rng(n_groups), 1500
    weights = np.rint(3 * rng.standard_t(3, (n_rows, 3))).astype(int)[:, np.minimum(range(n_values), 2)]
    weights[:, 0], p_wrong = 0, np.append([0, 1, 0.5], rng.beta(1, 5, n_rows - 3))
    prior = np.column_stack([1 - p_wrong, *[p_wrong / (n_values - 1)] * (n_values - 1)])
    network = many_valued(weights, int((weights * prior).sum()) + 60, prior)
    network = with_residual(network, floored(0, 30)) if has_residual else network
    sweeping = np.where((weights[:, 1] > 0)[:, None], (prior + np.eye(n_values)[1]) / 2, prior)
    network = network.with_shared_cause([0.8, 0.2], [prior.T, sweeping.T])
    network = network.with_groups(rng.integers(n_groups, size=n_rows), p_bad, p_bad and 8)
    with monkeypatch.context() as patch:
        patch.setattr(smooth_groups, "FEWEST_ROWS", 2 * n_rows)
        expected = with_groups(psi_exact.score(network))
    monkeypatch.setattr(groups, "_by_tree", None)
    assert_group_scores(psi_exact.score(network), expected, atol=1e-11)


@pytest.mark.parametrize("has_residual", [False, True])
@pytest.mark.parametrize("p_bad", [None, 0.1])
def test_one_group_of_a_long_table_needs_no_tree_and_agrees_with_it(p_bad, has_residual, monkeypatch):
    """The other group is nearly the whole table, and one state of the cause leaves every label as it is."""
    rng, n_rows = np.random.default_rng(0), 900
    weights = np.rint(3 * rng.standard_t(3, (n_rows, 3))).astype(int) * [0, 1, 1]
    p_wrong = rng.beta(1, 5, n_rows)
    prior = np.column_stack([1 - p_wrong, p_wrong / 2, p_wrong / 2])
    network = many_valued(weights, int((weights * prior).sum()) + 60, prior)
    network = with_residual(network, floored(0, 30)) if has_residual else network
    network = network.with_shared_cause([0.7, 0.3], [prior.T, np.eye(3)[[0] * n_rows].T])
    network = network.with_groups(1 * (np.arange(n_rows) < 12), p_bad, p_bad and 8)
    with monkeypatch.context() as patch:
        patch.setattr(smooth_groups, "FEWEST_ROWS", 2 * n_rows)
        expected = psi_exact.score(network)
    monkeypatch.setattr(groups, "_by_tree", None)
    found = choice.score_group(network, 1, "auto", None)
    assert expected.group_ps[1] > 0.01
    assert found == pytest.approx((expected.group_ps[1], expected.group_blame[1] * expected.p_fixed), abs=1e-11)
