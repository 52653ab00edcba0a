"""Refit-exact encoders against scikit-learn refitted in every world."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import assert_scores, by_definition, prior_matrix, refitting
from scipy import sparse
from sklearn.base import clone
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, ComplementNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer
from sklearn.tree import DecisionTreeClassifier

import psi_exact
from psi_exact import encoders
from psi_exact.encoders.builders import choice as building
from psi_exact.networks.priors import by_class

SEEDS = st.integers(0, 2**32 - 1)


def pick(rng, *options):
    return options[rng.integers(len(options))]


def smoothing(rng):
    return {"alpha": pick(rng, 1.0, 1.0, 0.5, 0.1, 1e-10), "fit_prior": pick(rng, True, False)}


def grid(rng, n, levels):
    """Few distinct values, so that duplicates and ties are the rule. The last row is the test row."""
    return rng.integers(levels, size=(n + 1, rng.integers(1, 4)))


def maybe_sparse(rng, X):
    return sparse.csr_matrix(X.astype(float)) if rng.random() < 0.25 else X


def bernoulli(rng, n):
    return BernoulliNB(binarize=pick(rng, 0.0, 1.0), **smoothing(rng)), maybe_sparse(rng, grid(rng, n, 3))


def categorical(rng, n):
    return CategoricalNB(min_categories=3, **smoothing(rng)), grid(rng, n, 3)


def multinomial(rng, n):
    return MultinomialNB(**smoothing(rng)), maybe_sparse(rng, grid(rng, n, 3) * pick(rng, 1, 1, 0.3))


def complement(rng, n):
    return ComplementNB(**smoothing(rng)), maybe_sparse(rng, grid(rng, n, 3) * pick(rng, 1, 1, 0.3))


def binned(rng, n):
    bins = KBinsDiscretizer(3, encode="ordinal", strategy="uniform")
    return make_pipeline(bins, CategoricalNB(min_categories=3)), rng.normal(size=(n + 1, 2))


def stump(rng, n):
    model = DecisionTreeClassifier(
        max_depth=1,
        criterion=pick(rng, "gini", "entropy"),
        min_samples_leaf=pick(rng, 1, 1, 2, 0.3),
        max_features=pick(rng, None, None, 2),
        random_state=int(rng.integers(100)),
    )
    X = np.hstack([grid(rng, n, 2), grid(rng, n, 4) - 1, np.ones((n + 1, 1)), rng.normal(size=(n + 1, 1))])
    return model, maybe_sparse(rng, rng.permutation(X[:, : rng.integers(3, X.shape[1] + 1)], axis=1))


def neighbours(rng, n):
    model = KNeighborsClassifier(
        int(rng.integers(1, 7)),
        weights=pick(rng, "uniform", "distance"),
        algorithm=pick(rng, "brute", "kd_tree"),
    )
    return model, grid(rng, n, 4) * 0.1


def labels_and_prior(rng, n, n_classes, most_worlds):
    """With priors of 0 and 1, and often a class so small that some worlds empty it."""
    y = rng.permutation(np.concatenate([np.arange(n_classes), rng.integers(2, size=n - n_classes)]))
    prior = prior_matrix(rng.choice([0, 1, 0.1, 0.5, 0.83], n, p=[0.1, 0.1, 0.3, 0.2, 0.3]), y, n_classes)
    if n_classes > 2:
        uneven = prior * rng.choice([0, 1, 3], prior.shape) + 1e-3 * (prior == prior.max(axis=1, keepdims=True))
        prior = uneven / uneven.sum(axis=1, keepdims=True)
    for row in rng.permutation(n):
        if np.prod(((prior > 0) | np.eye(n_classes, dtype=bool)[y]).sum(axis=1)) > most_worlds:
            prior[row] = np.eye(n_classes)[y[row]]
    return y, prior


MODELS = [bernoulli, categorical, multinomial, complement, binned, stump, neighbours]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("make", MODELS)
@settings(max_examples=3)
@given(seed=SEEDS, n=st.integers(8, 12))
def test_every_score_matches_refits_in_all_worlds(make, n_classes, seed, n):
    rng = np.random.default_rng(seed)
    model, rows = make(rng, n)
    X, x = rows[:n], rows[n:]
    y, prior = labels_and_prior(rng, n, n_classes, 256)
    wrong = (clone(model).fit(X, y).predict(x)[0] + rng.integers(1, n_classes)) % n_classes
    expected = by_definition(refitting(model, X, x, wrong), y, prior)

    result = psi_exact.explain(model, X, y, x, [wrong], prior=prior, exact_for="refit")
    assert result.errors["exact_for"].tolist() == ["refit"]
    for name in ("ps", "pn", "pns", "posterior", "blame"):
        np.testing.assert_allclose(getattr(result, name)[0], expected[name], rtol=0, atol=1e-12, err_msg=name)
    assert result.errors["p_fixed"][0] == pytest.approx(expected["p_fixed"], abs=1e-12)
    top = result.top(n)
    assert set(top["train_row"]) == set(np.flatnonzero(expected["blame"]))
    for row, label in zip(top["train_row"], top["suggested"], strict=True):
        causes = expected["causes"][row]
        assert label == np.argmax(causes >= causes.max() * (1 - 1e-11))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("make", MODELS)
@settings(max_examples=5)
@given(seed=SEEDS, worth_merging=st.sampled_from([0, 10**9]))
def test_both_builders_give_the_refit_in_sampled_worlds(make, n_classes, seed, worth_merging):
    rng, n = np.random.default_rng(seed), 10 if n_classes == 2 else 7
    model, rows = make(rng, n)
    X, x = rows[:n], rows[n:]
    y, _ = labels_and_prior(rng, n, n_classes, np.inf)
    weights = {}
    if make is not binned and make is not neighbours and rng.random() < 0.3:
        weights["sample_weight"] = np.append(rng.integers(4, size=n - 2), [1, 2]) * (1 if make is stump else 0.7)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(building, "WORTH_MERGING", worth_merging)
        network = encoders.encode(model, X, y, x, 1, exact_for="refit", **weights)
    values = rng.integers(n_classes, size=(25, n))
    fixed = refitting(model, X, x, 1, **weights)
    labels = [by_class(np.eye(n_classes)[:, world], y).argmax(axis=0) for world in values]
    assert network.rule.outcomes(values).tolist() == [fixed(world) for world in labels]


def test_all_twelve_labels_in_doubt_and_a_new_prior(votes):
    X, y, X_test, _ = votes
    X, y, x = X[:12], y[:12], X_test[3:4]
    wrong = 1 - BernoulliNB().fit(X, y).predict(x)[0]
    fixed = refitting(BernoulliNB(), X, x, wrong)
    circuit = psi_exact.compile(encoders.encode(BernoulliNB(), X, y, x[0], wrong))
    doubt = np.linspace(0.02, 0.9, 12)
    assert_scores(circuit.score(doubt), by_definition(fixed, y, prior_matrix(doubt, y, 2)))


@pytest.mark.parametrize("model", [BernoulliNB(), DecisionTreeClassifier(max_depth=1, random_state=0)])
def test_a_large_table_with_few_doubtful_labels(model):
    rng = np.random.default_rng(1)
    half = rng.normal(size=(1000, 3))
    # Each row stands once in each class, so the few in doubt decide.
    X, y, x = np.vstack([half, half]), np.repeat([0, 1], 1000), rng.normal(size=(1, 3))
    doubt = np.zeros(2000)
    doubt[[0, 1, 2, 1003, 1004, 1005]] = 0.3
    expected = by_definition(refitting(model, X, x, 1), y, prior_matrix(doubt, y, 2))
    assert 0 < expected["p_fixed"] < 1
    network = encoders.encode(model, X, y, x, 1, doubt)
    assert network.exact_for == "refit"
    assert_scores(psi_exact.score(network, doubt), expected)
    with pytest.raises(psi_exact.InputError, match="folded"):
        psi_exact.score(network, 0.1)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("algorithm", ["brute", "kd_tree"])
def test_neighbours_among_many_tied_rows(weights, algorithm):
    rng = np.random.default_rng(0)
    X, y, x = rng.integers(6, size=(30_000, 5)) * 1.0, rng.integers(2, size=30_000), np.full((1, 5), 2.5)
    model = KNeighborsClassifier(weights=weights, algorithm=algorithm)
    network = encoders.encode(model, X, y, x, 1)
    assert (network.exact_for, len(network.labels)) == ("refit", 5)
    flips, fixed = rng.integers(2, size=(15, 30_000)), refitting(model, X, x, 1)
    assert network.rule.outcomes(flips).tolist() == [fixed(y ^ flip) for flip in flips]


def test_a_fixed_class_prior_survives_an_emptied_class():
    X, y, x = np.array([[0], [1], [1], [0], [1]]), np.array([0, 1, 2, 0, 1]), np.array([[1]])
    shares = np.array([0.25, 0.25, 0.5])

    def fixed(world):
        return refitting(BernoulliNB(class_prior=shares[sorted(set(world))]), X, x, 0)(world)

    network = encoders.encode(BernoulliNB(class_prior=shares), X, y, x, 0, 0.4)
    assert_scores(psi_exact.score(network), by_definition(fixed, y, prior_matrix(0.4, y, 3)))


STUMP = DecisionTreeClassifier(max_depth=1, random_state=0)


@pytest.mark.parametrize(
    ("model", "n", "d"),
    [
        *((BernoulliNB(), n, d) for n, d in [(20, 16), (50, 5), (100, 3), (200, 2)]),
        (STUMP, 20, 16),
        (STUMP, 16, 0),
    ],
)
def test_stated_reach(votes, model, n, d):
    rng = np.random.default_rng(0)
    X, y = np.vstack(votes[::2]), np.concatenate(votes[1::2])
    X = X[:, :d] if d else rng.normal(size=(len(y), 4)) + y[:, None]
    x, X, y = X[-1:], X[:n], y[:n]
    wrong = 1 - clone(model).fit(X, y).predict(x)[0]
    network = encoders.encode(model, X, y, x, wrong, 0.4, exact_for="refit")
    scores = psi_exact.score(network)
    assert (network.exact_for, scores.is_estimate, len(scores.ps)) == ("refit", False, n)

    flips, fixed = (rng.random((20_000, n)) < 0.4).astype(int), refitting(model, X, x, wrong)
    outcomes = network.rule.outcomes(flips)
    assert outcomes[:100].tolist() == [fixed(y ^ flip) for flip in flips[:100]]
    row = int(scores.pns.argmax())
    flips[:, row] = 1
    changed = network.rule.outcomes(flips)
    flips[:, row] = 0
    assert scores.p_fixed == pytest.approx(outcomes.mean(), abs=0.015)
    assert scores.pns[row] == pytest.approx((changed & ~network.rule.outcomes(flips)).mean(), abs=0.015)
