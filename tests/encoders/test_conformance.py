"""What every encoder must do."""

import pickle

import numpy as np
import pandas as pd
import pytest
from oracles import as_expected, assert_scores
from pgmpy.readwrite import XMLBIFReader, XMLBIFWriter
from scipy import sparse
from sklearn import ensemble, linear_model, naive_bayes, neighbors, svm, tree
from sklearn.base import clone
from sklearn.utils import get_tags

import psi_exact
from psi_exact import encoders

FEW = {"n_estimators": 3, "random_state": 0}
MODELS = {
    "bernoulli": naive_bayes.BernoulliNB(binarize=1.5),
    "categorical": naive_bayes.CategoricalNB(min_categories=9),
    "multinomial": naive_bayes.MultinomialNB(),
    "complement": naive_bayes.ComplementNB(),
    "gaussian": naive_bayes.GaussianNB(),
    "neighbours": neighbors.KNeighborsClassifier(weights="distance"),
    "stump": tree.DecisionTreeClassifier(max_depth=1, random_state=0),
    "tree": tree.DecisionTreeClassifier(max_depth=2, min_samples_leaf=2, random_state=0),
    "forest": ensemble.RandomForestClassifier(**FEW),
    "extra trees": ensemble.ExtraTreesClassifier(min_samples_leaf=3, **FEW),
    "logistic": linear_model.LogisticRegression(max_iter=1000),
    "balanced": linear_model.LogisticRegression(max_iter=1000, class_weight="balanced"),
    "ridge": linear_model.RidgeClassifier(),
    "svm": svm.LinearSVC(random_state=0),
    "sgd": linear_model.SGDClassifier(loss="log_loss", alpha=0.1, random_state=0),
    "boosting": ensemble.GradientBoostingClassifier(max_depth=1, **FEW),
    "histogram": ensemble.HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=3, max_depth=1, random_state=0),
    "ada": ensemble.AdaBoostClassifier(**FEW),
    "kernel": svm.SVC(random_state=0),
}
REFIT = ["bernoulli", "categorical", "multinomial", "complement", "neighbours", "stump", "kernel"]
CASES = [(name, "refit") for name in REFIT] + [(name, "gray-box") for name in MODELS]
pytestmark = [
    pytest.mark.parametrize(("name", "exact_for"), CASES),
    pytest.mark.parametrize("n_classes", [2, 3]),
]


def table(n_classes, n=60):
    """Training rows, labels, test rows and their labels, and a prior."""
    rng = np.random.default_rng(n_classes)
    y = np.arange(n + 20) % n_classes
    X = np.maximum(rng.normal(1.5, 1, (n + 20, 4)) + np.eye(4)[y], 0)
    return X[:n], y[:n], X[n:], y[n:], rng.uniform(0.05, 0.3, n)


def run(model, exact_for, X, y, X_test, y_test, prior):
    return psi_exact.explain(model, X, y, X_test, y_test, prior, exact_for=exact_for)


def case(name, exact_for, n_classes):
    X, y, X_test, y_test, prior = table(n_classes)
    if exact_for == "refit":
        prior[3 if name == "kernel" else 6 :] = 0
    wrong = np.flatnonzero(clone(MODELS[name]).fit(X, y).predict(X_test) != y_test)[:2]
    return MODELS[name], X, y, X_test[wrong], y_test[wrong], prior


def test_the_observed_labels_give_the_real_prediction(name, exact_for, n_classes):
    model, X, y, X_test, _, prior = case(name, exact_for, n_classes)
    predicted = clone(model).fit(X, y).predict(X_test[:1])[0]
    for expected in range(n_classes):
        network = encoders.encode(model, X, y, X_test[0], expected, prior, exact_for=exact_for)
        assert network.exact_for == exact_for
        assert psi_exact.score(network, 0).p_fixed == (expected == predicted)


def test_form_changes_nothing_that_it_does_not_change_in_the_model(name, exact_for, n_classes):
    model, X, y, X_test, y_test, prior = case(name, exact_for, n_classes)
    result = run(model, exact_for, X, y, X_test, y_test, prior)
    assert len(result.errors) == 2
    order, names = np.random.default_rng(0).permutation(len(y)), np.array(["no", "perhaps", "yes"])
    forms = [(X, names[y], X_test, names[y_test], prior), (X[order], y[order], X_test, y_test, prior[order])]
    if get_tags(model).input_tags.sparse:
        forms.append((sparse.csr_matrix(X), y, sparse.csr_matrix(X_test), y_test, prior))
    # These draw rows or thresholds at random, by position or by storage.
    for form in forms[:1] if name in ("forest", "extra trees", "sgd") else forms:
        other = run(model, exact_for, *form).blame.to_numpy()
        other = other[np.argsort(order)] if form is forms[1] else other
        if not result.network(0).rule.residuals:
            np.testing.assert_allclose(other, result.blame, atol=1e-9)
        elif form is forms[1]:  # the shared refits' worlds go by position too
            assert np.corrcoef(other.ravel(), result.blame.to_numpy().ravel())[0, 1] > 0.7
        else:  # a solver for sparse input stops elsewhere, and its refits with it
            np.testing.assert_allclose(other, result.blame, atol=1e-5)


def test_a_batch_equals_single_queries_and_leaves_the_input_alone(name, exact_for, n_classes):
    model, X, y, X_test, y_test, prior = case(name, exact_for, n_classes)
    arguments = (clone(model).fit(X, y), exact_for, X, y, X_test, y_test, prior)
    before = pickle.dumps([vars(arguments[0]).keys() - set(), *arguments[2:], arguments[0].predict(X)])
    batch = run(*arguments)
    assert pickle.dumps([vars(arguments[0]).keys() - set(), *arguments[2:], arguments[0].predict(X)]) == before
    alone = run(model, exact_for, X, y, X_test[1:], y_test[1:], prior)
    pd.testing.assert_series_equal(alone.ps[0], batch.ps[1], check_names=False, atol=1e-12, rtol=0)
    assert not hasattr(model, "classes_")


def test_a_small_case_survives_xmlbif(name, exact_for, n_classes, tmp_path):
    X, y, X_test, _, prior = table(n_classes, n=9)
    prior[{"kernel": 4, "stump": 6}.get(name, 9) :] = 0
    networks = (
        encoders.encode(MODELS[name], X, y, x, expected, prior, resolution=8, exact_for=exact_for)
        for x in X_test
        for expected in range(n_classes)
    )
    network = next(network for network in networks if len(network.to_pgmpy().edges) > 2)
    XMLBIFWriter(network.to_pgmpy()).write(str(tmp_path / "network.xml"))
    again = encoders.from_pgmpy(XMLBIFReader(str(tmp_path / "network.xml")).get_model(), network.labels.values())
    direct, rows = as_expected(psi_exact.score(network)), list(network.labels)
    expected = {score: values if np.isscalar(values) else values[rows] for score, values in direct.items()}
    assert_scores(psi_exact.score(again, engine="sdd"), expected)


def test_a_model_fitted_on_other_data_is_caught(name, exact_for, n_classes):
    model, X, y, X_test, y_test, prior = case(name, exact_for, n_classes)
    swapped = np.concatenate([y[1:24], y[:1], y[24:]])
    for other in (clone(model).fit(X, swapped), clone(model).fit(X[:45], y[:45])):
        with pytest.raises(psi_exact.InputError, match="not fitted on this training data"):
            run(other, exact_for, X, y, X_test, y_test, prior)
