"""pgmpy's own inference on `to_pgmpy()`, against both engines."""

import numpy as np
import pytest
from pgmpy.inference import VariableElimination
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
        (encoders.threshold([4, -2, 3, 1, 1, 5, -1, 2], 6), ["sdd", "lifted"]),
        (three_classes("gray-box"), ["sdd", "lifted"]),
        (three_classes("refit"), ["sdd"]),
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
