"""A user's own pgmpy network in which labels have noisy parents."""

import itertools
import math
from collections import defaultdict

import numpy as np
import pytest
from oracles import as_expected, assert_scores, under_a_law
from pgmpy.factors.discrete import TabularCPD
from pgmpy.inference import VariableElimination
from pgmpy.models import DiscreteBayesianNetwork

import psi_exact
from psi_exact import encoders
from psi_exact.engines.sdd import stack, with_causes

PARENTS = {
    "team": [],
    "ann": ["team"],
    "bo": ["team"],
    "hard": [],
    "exam": ["ann"],
    "y0": ["ann"],
    "y1": ["hard", "bo"],
    "y2": ["ann", "hard"],
    "y3": [],
    "idle": ["bo"],
}
LABELS = ["y0", "y1", "y2", "y3", "idle"]


def built(tables, parents):
    """`tables[name]` has an axis for the node, and one for each parent."""
    network = DiscreteBayesianNetwork()
    network.add_nodes_from(tables)
    network.add_edges_from([(parent, name) for name, own in parents.items() for parent in own])
    network.cpds = [
        TabularCPD(name, len(table), table.reshape(len(table), -1), parents[name], list(table.shape[1:]))
        for name, table in tables.items()
    ]
    return network


def random_model(seed):
    """The pgmpy network, `fixed` as a function, and the chance of each joint state of all the other nodes."""
    rng = np.random.default_rng(seed)
    sizes = {name: 2 + (name in ("ann", "y1") and seed % 2) for name in PARENTS}
    tables = {
        name: np.moveaxis(rng.dirichlet(np.ones(sizes[name]), [sizes[parent] for parent in own]), -1, 0)
        for name, own in PARENTS.items()
    }
    truth = rng.random([sizes[name] for name in LABELS[:4]]) < 0.5
    joint = []
    for states in itertools.product(*map(range, sizes.values())):
        at = dict(zip(PARENTS, states, strict=True))
        joint.append((at, math.prod(tables[name][at[name], *map(at.get, own)] for name, own in PARENTS.items())))
    network = built(tables | {"fixed": np.stack([~truth, truth]) * 1.0}, PARENTS | {"fixed": LABELS[:4]})
    return network, lambda world: truth[world[:4]], joint


def defined(fixed, joint, evidence):
    law = defaultdict(float)
    for at, chance in joint:
        if evidence.items() <= at.items():
            law[tuple(at[name] for name in LABELS)] += chance
    return under_a_law(fixed, [0] * 5, {world: chance / sum(law.values()) for world, chance in law.items()})


@pytest.mark.parametrize("seed", range(4))
def test_one_circuit_follows_the_definitions_under_any_evidence(seed, monkeypatch):
    bayesian, fixed, joint = random_model(seed)
    network = encoders.from_pgmpy(bayesian, LABELS)
    circuit = psi_exact.compile(network)
    monkeypatch.setattr(with_causes, "applying", None)  # nothing is compiled again
    for evidence in ({}, {"ann": 1}, {"exam": 0, "y2": 0}, {"y0": 1, "idle": 1, "team": 0}):
        expected = defined(fixed, joint, evidence)
        assert_scores(circuit.score(evidence=evidence), expected)
        assert_scores(psi_exact.score(network, engine="diagram", evidence=evidence), expected)


def test_pgmpy_agrees_and_so_do_its_copy_and_the_sampler():
    bayesian, fixed, joint = random_model(2)
    network = encoders.from_pgmpy(bayesian, LABELS)
    scores, inference = psi_exact.score(network, evidence={"y1": 1}), VariableElimination(bayesian)
    assert scores.engine == "sdd"
    assert scores.p_fixed == pytest.approx(inference.query(["fixed"], {"y1": 1}).values[1], abs=1e-12)
    for name, by_state in scores.parents_given_fixed.items():
        assert list(by_state.values()) == pytest.approx(
            inference.query([name], {"y1": 1, "fixed": 1}).values, abs=1e-12
        )
    expected = defined(fixed, joint, {})
    assert_scores(psi_exact.score(encoders.from_pgmpy(network.to_pgmpy(), network.labels.values())), expected)
    assert_scores(psi_exact.score(network, engine="sampling", samples=20_000), expected, atol=0.04)


def test_where_threads_get_too_small_a_stack_another_engine_counts(monkeypatch):
    network = encoders.from_pgmpy(random_model(0)[0], labels=LABELS, fixed="fixed")
    usual = psi_exact.score(network)
    monkeypatch.setattr(stack, "MOST_STACK", stack.LEAST_STACK)
    monkeypatch.setattr(stack, "APPLY_LEVELS_PER_MEGABYTE", 4)
    scores = psi_exact.score(network)
    assert (usual.engine, scores.engine) == ("sdd", "diagram")
    np.testing.assert_allclose(scores.ps, usual.ps, atol=1e-12)
    with pytest.raises(psi_exact.TooLargeError, match="gives a thread 16"):
        psi_exact.score(network, engine="sdd")


def test_a_callers_prior_sets_the_parents_aside():
    bayesian, fixed, _ = random_model(0)
    law = {world: 0.2 ** sum(world) * 0.8 ** (5 - sum(world)) for world in itertools.product((0, 1), repeat=5)}
    assert_scores(psi_exact.compile(encoders.from_pgmpy(bayesian, LABELS)).score(0.2), under_a_law(fixed, [0] * 5, law))


@pytest.mark.parametrize("truth", [[[0, 1], [1, 0]], [[1, 1], [1, 1]], [[0, 0], [0, 0]]])
def test_background_noise_stays_apart_from_the_parents(truth):
    truth = np.array(truth)
    tables = {"skill": np.array([0.7, 0.3]), "y": np.array([[0.9, 0.4], [0.1, 0.6]]), "luck": np.array([0.8, 0.2])}
    parents = {"skill": [], "y": ["skill"], "luck": [], "fixed": ["y", "luck"]}
    network = encoders.from_pgmpy(built(tables | {"fixed": np.stack([1.0 - truth, truth])}, parents), ["y"])
    expected = under_a_law(lambda world, luck: truth[*world, luck], [0], {(0,): 0.75, (1,): 0.25}, ([0, 1], [0.8, 0.2]))
    for engine in ("sdd", "diagram"):
        assert_scores(psi_exact.score(network, engine=engine), expected)


def annotated(n_labels, need, parents_of):
    """Fixed if `need` labels change. A label is wrong with 0.5 if its first parent is in state 1, and else 0.05."""
    tables, parents = {}, {}
    for k in range(n_labels):
        for parent in parents_of(k):
            tables[parent], parents[parent] = np.array([0.8, 0.2]), []
        wrong = np.repeat([0.05, 0.5], 2 ** (len(parents_of(k)) - 1)).reshape([2] * len(parents_of(k)))
        tables[k], parents[k] = np.stack([1 - wrong, wrong]), parents_of(k)
        counts = np.minimum(np.add.outer([0, 1], np.arange(need + 1) if k else 0), need)
        tables[f"count {k}"] = np.equal.outer(np.arange(need + 1), counts) * 1.0
        parents[f"count {k}"] = [k, f"count {k - 1}"][: 1 + bool(k)]
    return encoders.from_pgmpy(built(tables, parents), range(n_labels), (f"count {n_labels - 1}", need))


def test_annotators_whose_labels_alternate_are_read_one_at_a_time():
    """In the tally's own order, all 24 would be open at once."""
    scores = psi_exact.compile(annotated(48, 6, lambda k: [f"by {k % 24}"])).score()
    grouped = encoders.threshold([1] * 48, 6, prior=0.14).with_groups(np.arange(48) % 24, 0.2, 19)
    assert_scores(scores, as_expected(psi_exact.score(grouped, engine="lifted")))


def test_parents_that_all_overlap_are_refused_with_what_would_fit():
    pairs = list(itertools.combinations([f"by {k}" for k in range(40)], 2))[::4]
    with pytest.raises(psi_exact.TooLargeError, match="What would fit: parents that have fewer states"):
        annotated(len(pairs), 1, lambda k: list(pairs[k]))
    with pytest.raises(psi_exact.TooLargeError, match='engine="diagram"'):
        psi_exact.compile(annotated(8, 2, lambda k: ["by"]), budget=1e-5)


def test_a_parents_states_are_matched_by_name():
    network = DiscreteBayesianNetwork([("skill", "y"), ("y", "fixed")])
    network.cpds = [
        TabularCPD("skill", 2, [[0.9], [0.1]], state_names={"skill": ["good", "poor"]}),
        TabularCPD("y", 2, [[0.5, 1], [0.5, 0]], ["skill"], [2], {"y": ["cat", "dog"], "skill": ["poor", "good"]}),
        TabularCPD("fixed", 2, np.eye(2), ["y"], [2]),
    ]
    network = encoders.from_pgmpy(network, ["y"])
    assert psi_exact.score(network).p_fixed == pytest.approx(0.05)
    for evidence, message in [
        ({"skill": "good", "y": "dog"}, "no chance"),
        ({"skill": "fair"}, "its states are 'good', 'poor'"),
        ({"fixed": 1}, "no label or cause"),
        (["y"], "must be a dict"),
    ]:
        with pytest.raises(psi_exact.InputError, match=message):
            psi_exact.score(network, evidence=evidence)
    with pytest.raises(psi_exact.InputError, match="prior of 0 or 1"):
        psi_exact.score(network, 0.1, evidence={"y": "cat"})


@pytest.mark.parametrize(
    ("tables", "parents", "message"),
    [
        ({"fixed": np.eye(2)[:, :, None].repeat(2, axis=2)}, {"fixed": ["y", "skill"]}, "only through them"),
        ({"y": np.full((2, 2), 0.4)}, {}, "table of 'y' must be 0 or more, and sum to 1"),
        ({"y": np.full((2, 3), 0.5)}, {}, "gives 'skill' the states"),
    ],
)
def test_a_network_that_is_no_noise_model_is_refused(tables, parents, message):
    sound = {"skill": np.full(2, 0.5), "y": np.full((2, 2), 0.5), "fixed": np.eye(2)}
    network = built(sound | tables, {"skill": [], "y": ["skill"], "fixed": ["y"]} | parents)
    with pytest.raises(psi_exact.InputError, match=message):
        encoders.from_pgmpy(network, ["y"])
