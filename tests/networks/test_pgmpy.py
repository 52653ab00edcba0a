"""pgmpy's own inference on `to_pgmpy()`, against both engines."""

import numpy as np
import pytest
from oracles import as_expected, assert_scores, by_definition, with_a_residual
from pgmpy.factors.discrete import TabularCPD
from pgmpy.inference import VariableElimination
from pgmpy.models import DiscreteBayesianNetwork
from random_networks import random_residual_network
from sklearn.naive_bayes import BernoulliNB

import psi_exact
from psi_exact import encoders


def by_pgmpy(network, prior):
    """p_fixed, and each label's posterior."""
    bayesian = network.to_pgmpy(prior)
    assert bayesian.check_model()
    inference = VariableElimination(bayesian)
    posterior = {row: 1 - inference.query([name], {"fixed": True}).values[0] for row, name in network.labels.items()}
    return inference.query(["fixed"]).get_value(fixed=True), posterior


def three_classes(exact_for):
    rng = np.random.default_rng(3)
    X, y = rng.integers(2, size=(8, 4)), np.array(list("abcabcab"))
    return encoders.encode(BernoulliNB(), X, y, [1, 0, 1, 1], "c", resolution=12, exact_for=exact_for)


@pytest.mark.parametrize(
    ("network", "engines"),
    [
        (encoders.threshold([4, -2, 3, 1, 1, 5, -1, 2], 6), ["sdd", "lifted", "diagram"]),
        (three_classes("gray-box"), ["sdd", "lifted"]),
        (three_classes("refit"), ["sdd", "diagram"]),
    ],
)
def test_pgmpy_agrees_with_the_engines(network, engines):
    prior = np.linspace(0.1, 0.6, 8)
    p_fixed, posterior = by_pgmpy(network, prior)
    assert 0.01 < p_fixed < 0.99
    for engine in engines:
        scores = psi_exact.score(network, prior, engine)
        assert scores.p_fixed == pytest.approx(p_fixed, abs=1e-12)
        assert scores.posterior[list(posterior)] == pytest.approx(list(posterior.values()), abs=1e-12)


def test_an_intervention_in_pgmpy_gives_pns_where_fixed_is_monotone():
    network = encoders.threshold([1, 1, 1], 2, prior=[0.9, 0.8, 0.3])
    inference = VariableElimination(network.to_pgmpy().do(["label_0"]))
    changed, kept = (inference.query(["fixed"], {"label_0": state}).values[1] for state in (1, 0))
    assert changed - kept == pytest.approx(31 / 50)


def test_a_decided_network_is_one_node():
    assert encoders.threshold([1, 2], 0).to_pgmpy().get_cpds("fixed").values.tolist() == [0, 1]


def test_a_huge_dense_table_is_refused():
    weights = np.random.default_rng(0).integers(1, 10**6, 32)
    bayesian = encoders.threshold(weights, weights.sum() // 2).to_pgmpy()
    assert bayesian.check_model()
    with pytest.raises(psi_exact.TooLargeError, match="dense"):
        max(bayesian.cpds, key=lambda cpd: cpd.variable_card).get_values()


def users_network(noise=0.0):
    """Two gates over three labels, one with three states. Nothing in it is a chain."""
    network = DiscreteBayesianNetwork([(a, b) for a, b in ["ax", "bx", "by", "cy", "xf", "yf"]])

    def gate(name, parents, sizes, rule):
        yes = np.array([float(rule(*states)) for states in np.ndindex(*sizes)])
        yes = abs(yes - noise) if name == "y" else yes
        return TabularCPD(name, 2, [1 - yes, yes], list(parents), sizes)

    network.add_cpds(
        TabularCPD("a", 2, [[0.7], [0.3]]),
        TabularCPD("b", 3, [[0.2], [0.5], [0.3]]),
        TabularCPD("c", 2, [[0.9], [0.1]]),
        gate("x", "ab", [2, 3], lambda a, b: a + b == 2),
        gate("y", "bc", [3, 2], lambda b, c: b < c),
        gate("f", "xy", [2, 2], lambda x, y: x != y),
    )
    return network


def test_a_users_own_network():
    def fixed(world):
        a, b, c = world
        return (a + b == 2) != (b < c)

    network = encoders.from_pgmpy(users_network(), labels={"a": 0, "b": 1, "c": 0}, fixed="f")
    own, even = [[0.7, 0.3, 0], [0.2, 0.5, 0.3], [0.9, 0.1, 0]], [[0.8, 0.2, 0], [0.1, 0.8, 0.1], [0.8, 0.2, 0]]
    assert_scores(psi_exact.score(network), by_definition(fixed, [0, 1, 0], own))
    assert_scores(psi_exact.compile(network).score(0.2), by_definition(fixed, [0, 1, 0], even))


@pytest.mark.parametrize(
    ("noise", "labels", "fixed", "cause"),
    [
        (0.1, "abc", "f", "'y' has parents and is not deterministic"),
        (0, "abcx", "f", "depends on another label"),
        (0, "abz", "f", "no node 'z'"),
        (0, "ac", "b", "means fixed"),
        (0, "abc", ("f", 7), "no state 7"),
    ],
)
def test_a_network_without_counterfactuals_is_refused(noise, labels, fixed, cause):
    with pytest.raises(psi_exact.InputError, match=cause):
        encoders.from_pgmpy(users_network(noise), list(labels), fixed)


def test_a_root_that_is_no_label_is_the_same_in_both_worlds():
    def fixed(world, b):
        a, c = world
        return (a + b == 2) != (b < c)

    network = encoders.from_pgmpy(users_network(), labels=["a", "c"], fixed="f")
    expected = with_a_residual(fixed, [0, 0], [[0.7, 0.3], [0.9, 0.1]], range(3), [0.2, 0.5, 0.3])
    for engine in ("sdd", "diagram"):
        assert_scores(psi_exact.score(network, engine=engine), expected)


def test_several_such_roots_survive_a_case_file():
    def fixed(world, background):
        (b,), (a, c) = world, background
        return (a + b == 2) != (b < c)

    network = encoders.from_pgmpy(users_network(), labels=["b"], fixed="f")
    backgrounds = [(0, 0), (0, 1), (1, 0), (1, 1)]
    expected = with_a_residual(fixed, [0], [[0.2, 0.5, 0.3]], backgrounds, [0.63, 0.07, 0.27, 0.03])
    case = psi_exact.Case(psi_exact.Case.of(network).document)
    assert_scores(psi_exact.score(case.network), expected)
    assert case.fixed([[1]] * 4, backgrounds).tolist() == [fixed([1], background) for background in backgrounds]


@pytest.mark.parametrize("seed", range(1, 9))
def test_a_residual_goes_to_pgmpy_and_back(seed):
    network = random_residual_network(seed)[0]
    scores, bayesian = psi_exact.score(network, 0.3, "lifted"), network.to_pgmpy(0.3)
    assert bayesian.check_model()
    assert bayesian.get_cpds("residual").state_names["residual"] == network.rule.residuals[0].offsets.tolist()
    p_fixed = VariableElimination(bayesian).query(["fixed"]).get_value(fixed=True)
    assert p_fixed == pytest.approx(scores.p_fixed, abs=1e-12)
    assert_scores(psi_exact.score(encoders.from_pgmpy(bayesian, network.labels.values())), as_expected(scores))
