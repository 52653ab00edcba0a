"""A compact network against sums over every world, the lifted engine, and pgmpy's own inference."""

from dataclasses import replace

import numpy as np
import pytest
from oracles import NAMES, mixture, under_a_law
from pgmpy.inference import VariableElimination
from random_networks import floored, many_valued, with_residual
from sklearn.naive_bayes import BernoulliNB
from sklearn.tree import DecisionTreeClassifier

import psi_exact
from psi_exact import encoders
from psi_exact.base.budget import Budget, Work
from psi_exact.networks.compact import compact
from psi_exact.networks.rules.residual import Residual

NAMED = [4, 0, 2]


def small(seed):
    """Six labels whose observed class is 0, and what the definitions need."""
    rng, n_values = np.random.default_rng(seed), 2 + seed % 2
    weights, need = rng.integers(-5, 9, (n_values, 6)) * (np.arange(n_values) > 0)[:, None], int(rng.integers(1, 12))
    priors = rng.dirichlet([3 if seed % 5 else 0.5, *[1] * (n_values - 1)], (3, 6))
    priors[2] = np.eye(n_values)[0]  # a clean table
    chances, residual = rng.dirichlet([4, 2, 1]), ([-30, -2, 1, 6, 40], rng.dirichlet(np.ones(5)))
    network = many_valued(weights.T, need, np.tensordot(chances, priors, 1))
    if has_residual := seed % 4 > 1:
        network = with_residual(network, Residual(*map(np.array, residual)))

    def fixed(world, offset=0):
        return any(world) and weights[world, range(6)].sum() + offset >= need

    def defined(chances, priors):
        law = mixture(chances, priors.tolist())
        return under_a_law(fixed, [0] * 6, law, residual if has_residual else None, [NAMED, NAMED[1:]])

    whole = network.with_shared_cause(chances, priors.swapaxes(1, 2))
    return compact(whole, np.array(NAMED), [*"abc"], Budget()), chances, priors, defined


def assert_as_defined(circuit, wanted, **question):
    scores = circuit.score(**question)
    assert scores.p_fixed == pytest.approx(wanted["p_fixed"], abs=1e-12)
    for name in NAMES:
        np.testing.assert_allclose(getattr(scores, name), wanted[name][NAMED].astype(float), atol=1e-12, err_msg=name)
    for k, rows in enumerate(["abc", "cb"]):
        of_set = wanted["group_ps"][k], wanted["group_blame"][k] * wanted["p_fixed"]
        assert circuit.score_set(rows, **question) == pytest.approx(of_set, abs=1e-12)


@pytest.mark.parametrize("seed", range(12))
def test_one_circuit_answers_for_any_prior_evidence_and_set(seed):
    network, chances, priors, defined = small(seed)
    circuit = psi_exact.compile(network)
    assert_as_defined(circuit, defined(chances, priors))
    other = priors.copy()
    other[:, NAMED] = [0.7, *[0.3 / (priors.shape[2] - 1)] * (priors.shape[2] - 1)]
    assert_as_defined(circuit, defined(chances, other), prior=0.3)
    known, likely = priors.copy(), chances * priors[:, NAMED[0], 0]
    known[:, NAMED[0]] = np.eye(priors.shape[2])[0]
    assert_as_defined(circuit, defined(likely / likely.sum(), known), evidence={"a": 0})


@pytest.mark.parametrize("seed", range(4))
def test_pgmpy_finds_the_same(seed):
    network, chances, priors, defined = small(seed)
    (bayesian := network.to_pgmpy()).check_model()
    inference, wanted = VariableElimination(bayesian), defined(chances, priors)
    assert inference.query(["fixed"]).get_value(fixed=True) == pytest.approx(wanted["p_fixed"], abs=1e-12)
    right = inference.query(["label_b"], {"fixed": True}).values[0]
    assert 1 - right == pytest.approx(wanted["posterior"][NAMED[1]], abs=1e-12)


@pytest.mark.parametrize(("doubt", "need"), [(0.1, 2000), (1e-4, 900), (0.9, 1500), (0.002, 5000)])
def test_rare_outcomes_keep_their_digits(doubt, need):
    weights = np.random.default_rng(0).integers(-40, 100, 400)
    network = encoders.threshold(weights, need, prior=doubt)
    for whole in (network, with_residual(network, floored(0, 200)))[: 1 + (doubt == 0.1)]:
        rows, lifted = np.argsort(-weights)[:12], psi_exact.score(whole, engine="lifted")
        scores = psi_exact.compile(compact(whole, rows, rows.tolist(), Budget())).score()
        assert scores.log_p_fixed == pytest.approx(lifted.log_p_fixed, rel=1e-9)
        for name in NAMES:
            np.testing.assert_allclose(getattr(scores, name), getattr(lifted, name)[rows], rtol=0, atol=1e-9)


@pytest.mark.parametrize("model", [BernoulliNB(), DecisionTreeClassifier(max_depth=1)])
def test_the_sdd_engine_recounts_the_listed_labels_of_a_real_table(model, votes, monkeypatch):
    lifted = psi_exact.explain(model, *votes, exact_for="gray-box")
    counted, score = [], psi_exact.engines.sdd.compact.CompactCircuit.score
    monkeypatch.setattr(
        "psi_exact.engines.sdd.compact.CompactCircuit.score", lambda own: counted.append(score(own)) or counted[-1]
    )
    ours = psi_exact.explain(model, *votes, exact_for="gray-box", engine="sdd")
    assert (set(ours.errors["engine"]), set(ours.errors["named"])) == ({"sdd"}, {10})
    assert sorted(ours.errors["p_fixed"]) == sorted(one.p_fixed for one in counted)
    assert sorted(ours.top()["ps"]) == sorted(ps for one in counted for ps in one.ps)
    for name in NAMES:
        np.testing.assert_allclose(getattr(ours, name), getattr(lifted, name), rtol=0, atol=1e-9)
    row = ours.errors.index[0]
    cause = lifted.cause_of(row)
    assert psi_exact.compile(lifted.compact(row, cause.rows[:8])).score_set(cause.rows[:8]) == pytest.approx(
        [getattr(ours.cause_of(row, cause.rows[:8]), name) for name in ("ps", "p_cause")], abs=1e-9
    )


def test_what_has_no_compact_form_or_no_answer_is_refused(votes):
    X, y, X_test, y_test = votes
    for options, cause in [
        ({"groups": np.arange(160) % 3}, "Groups that may be bad"),
        ({"suspects": 2}, "needs one sum of weights"),
    ]:
        result = psi_exact.explain(BernoulliNB(), X, y, X_test[:1], 1 - y_test[:1], **options)
        with pytest.raises(psi_exact.UnsupportedError, match=cause):
            result.compact(0)
    network = small(0)[0]
    certain = replace(network.cause, priors=np.broadcast_to([[1.0], [0.0]], network.cause.priors.shape))
    for source, evidence, cause in [
        (network, {"z": 0}, "not among the named"),
        (network, {"a": 7}, "the classes are"),
        (replace(network, cause=certain), {"a": 1}, "no chance"),
    ]:
        with pytest.raises(psi_exact.InputError, match=cause):
            psi_exact.compile(source).score(evidence=evidence)


def test_a_hopeless_diagram_is_refused_from_its_first_layers(monkeypatch):
    from psi_exact.networks.rules import running_sums

    layers, distinct = [], running_sums._distinct_within
    monkeypatch.setattr(running_sums, "_distinct_within", lambda *given: layers.append(distinct(*given)) or layers[-1])
    with pytest.raises(psi_exact.TooLargeError, match="diagram nodes"):
        psi_exact.compile(encoders.threshold(np.random.default_rng(0).integers(1, 60, 3000), 40_000))
    assert sum(map(len, layers)) < Budget().limit(Work.DIAGRAM_NODES) / 5
