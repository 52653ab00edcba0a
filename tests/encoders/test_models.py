"""Models as people train them: wrappers, weights, unknown classifiers, and how faithful the gray boxes are."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from oracles import assert_scores, by_definition, prior_matrix, refitting
from scipy import sparse
from sklearn import ensemble, linear_model, naive_bayes, svm
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import psi_exact
from psi_exact import encoders
from psi_exact.encoders.gray import hessians, linear
from psi_exact.networks.priors import class_of

LOGISTIC = linear_model.LogisticRegression()


def blobs(n, n_classes=2, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n + 300) % (n_classes + 1) % n_classes)  # class 0 is the largest
    X = np.maximum(rng.normal(2, 1, (n + 300, 5)) + np.eye(5)[y], 0)
    return X[:n], y[:n], X[n:], y[n:]


def agreement(model, n_classes=2, prior=0.15, **weights):
    """With real refits, over the errors that go either way."""
    X, y, X_test, y_test = blobs(300, n_classes)
    result = psi_exact.explain(model, X, y, X_test, y_test, prior, exact_for="gray-box", resolution=500, **weights)
    rows = result.errors.index[result.errors["p_fixed"].between(0.1, 0.9)]
    assert len(rows) >= 3
    networks = [result.network(row) for row in rows]
    worlds = (np.random.default_rng(1).random((30, 1, 300)) > networks[0].prior.cumsum(axis=0)[:-1]).sum(axis=1)
    real = [clone(model).fit(X, class_of(world, y), **weights).predict(X_test[rows]) for world in worlds]
    return np.mean(np.column_stack([n.rule.p_fixed_given(worlds) > 0.5 for n in networks]) == (real == y_test[rows]))


WEIGHTS = np.random.default_rng(0).exponential(size=300)


@pytest.mark.parametrize(
    ("model", "options", "least"),
    [
        (linear_model.RidgeClassifier(alpha=30), {"sample_weight": WEIGHTS}, 0.995),
        (linear_model.RidgeClassifier(fit_intercept=False), {}, 0.995),
        (linear_model.RidgeClassifier(class_weight="balanced"), {"n_classes": 3}, 0.9),
        (linear_model.LogisticRegression(C=0.02), {"n_classes": 3}, 0.93),
        (linear_model.LogisticRegression(class_weight={0: 1, 1: 3}), {"sample_weight": WEIGHTS}, 0.93),
        (linear_model.LogisticRegression(class_weight="balanced"), {"prior": {0: 0.3, 1: 0}}, 0.93),
        (linear_model.LogisticRegression(solver="liblinear", C=0.05, intercept_scaling=0.5), {}, 0.95),
        (linear_model.LogisticRegression(solver="liblinear", l1_ratio=1, random_state=0), {}, 0.9),
        (svm.LinearSVC(C=0.05, class_weight="balanced"), {"n_classes": 3}, 0.9),
        (FixedThresholdClassifier(LOGISTIC, threshold=0.3), {}, 0.93),
        (FixedThresholdClassifier(LOGISTIC, threshold=0.75, pos_label=0), {}, 0.93),
        (FixedThresholdClassifier(linear_model.RidgeClassifier(), threshold=0.3, pos_label=0), {}, 0.995),
        (FixedThresholdClassifier(KNeighborsClassifier(10), threshold=0.3), {}, 1),
        (KNeighborsClassifier(40, weights="distance"), {}, 0.995),
        (naive_bayes.MultinomialNB(alpha=np.arange(1, 6)), {"sample_weight": WEIGHTS}, 0.95),
        (naive_bayes.BernoulliNB(binarize=2.5, fit_prior=False), {"n_classes": 3}, 0.9),
        (naive_bayes.ComplementNB(), {}, 0.95),
        (DecisionTreeClassifier(max_depth=1, random_state=0), {}, 0.7),
        (naive_bayes.GaussianNB(priors=[0.3, 0.7]), {"sample_weight": WEIGHTS}, 0.88),
    ],
    ids=lambda value: str(value)[:60] if hasattr(value, "fit") else "",
)
def test_gray_boxes_follow_real_refits(model, options, least):
    assert agreement(model, **options) >= least


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(max_depth=1, class_weight={0: 1, 1: 1.5}),
        ensemble.RandomForestClassifier(5, max_depth=1, random_state=0),
        ensemble.GradientBoostingClassifier(n_estimators=5, max_depth=1),
        ensemble.HistGradientBoostingClassifier(max_iter=5, l2_regularization=3, class_weight={0: 1, 1: 1.5}),
    ],
)
def test_tree_gray_boxes_are_right_where_the_splits_cannot_move(model):
    X, y = np.repeat([[0.0], [1.0]], 100, axis=0), np.concatenate([np.arange(100) < 10, np.arange(100) < 45]) * 1
    wrong = 1 - clone(model).fit(X, y).predict([[1]])[0]
    network = encoders.encode(model, X, y, [1], wrong, 0.3, exact_for="gray-box")
    flips, fixed = (np.random.default_rng(0).random((40, 200)) < 0.3) * 1, refitting(model, X, [[1]], wrong)
    real = [fixed(y ^ flip) for flip in flips]
    assert 0 < np.mean(real) < 1
    assert np.mean((network.rule.p_fixed_given(flips) > 0.5) == real) >= 0.95


@pytest.mark.parametrize(
    ("n_classes", "rough", "atol"), [(2, linear.ROUGH, 1e-8), (3, 1e-3, 0.005), (3, linear.ROUGH, 0.01)]
)
def test_conjugate_gradients_match_the_factorisation(n_classes, rough, atol, monkeypatch):
    monkeypatch.setattr(linear, "ROUGH", rough)
    X, y, X_test, y_test = blobs(100, n_classes)
    factorised = psi_exact.explain(LOGISTIC, X, y, X_test[:9], y_test[:9], 0.1)
    monkeypatch.setattr(hessians, "MOST_FACTORISED", 0)
    solved = psi_exact.explain(LOGISTIC, X, y, X_test[:9], y_test[:9], 0.1)
    # With three classes the effects are fitted to refits, and so are solved only roughly.
    pd.testing.assert_frame_equal(solved.ps, factorised.ps, atol=atol)


@pytest.mark.parametrize("model", [LOGISTIC, linear_model.RidgeClassifier()])
def test_fifty_thousand_features_need_no_square_matrix(model):
    X = sparse.random_array((3004, 50_000), density=4e-4, rng=0, format="csr")
    y = np.arange(3004) % 2
    tracemalloc.start()
    result = psi_exact.explain(model, X[:3000], y[:3000], X[3000:], y[3000:])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(result.top(1)) == len(result.errors) > 0
    assert peak < 2e8


class Contrary(naive_bayes.BernoulliNB):
    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmin(axis=1)]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "model",
    [
        svm.SVC(),
        MLPClassifier((4,), solver="lbfgs", max_iter=15, random_state=0),
        Contrary(binarize=2),
        make_pipeline(SelectKBest(k=1), naive_bayes.BernoulliNB(binarize=2)),
        FixedThresholdClassifier(naive_bayes.BernoulliNB(binarize=2), threshold=0.3, pos_label=0),
        DecisionTreeClassifier(max_depth=1, class_weight="balanced", random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_any_classifier_is_refit_exact_with_few_labels_in_doubt(model):
    X, y, X_test, _ = blobs(10)
    doubt = np.where(np.arange(10) < 5, 0.3, 0)
    wrong = 1 - clone(model).fit(X, y).predict(X_test[:3])
    result = psi_exact.explain(model, X, y, X_test[:3], wrong, doubt)
    assert set(result.errors["exact_for"]) == {"refit"}
    assert result.ps.to_numpy().any()
    for k in range(3):
        expected = by_definition(refitting(model, X, X_test[[k]], wrong[k]), y, prior_matrix(doubt, y, 2))
        assert_scores(psi_exact.score(result.network(k)), expected)


def test_refits_past_the_budget_are_refused_with_what_would_fit():
    with pytest.raises(psi_exact.TooLargeError, match=r'SVC.*exact_for="gray-box".*about 12 labels'):
        psi_exact.explain(svm.SVC(), *blobs(60), prior=0.1, exact_for="refit")


def test_sample_weight_is_refused_where_the_model_takes_none():
    with pytest.raises(psi_exact.UnsupportedError, match="sample_weight"):
        psi_exact.explain(KNeighborsClassifier(), *blobs(60), sample_weight=np.ones(60))


def test_steps_that_read_labels_are_never_called_refit_unless_refitted():
    X, y, X_test, y_test = blobs(18)
    for model in (
        make_pipeline(SelectKBest(k=2), naive_bayes.BernoulliNB(binarize=2)),
        TunedThresholdClassifierCV(naive_bayes.BernoulliNB(binarize=2), cv=2),
    ):
        assert set(psi_exact.explain(model, X, y, X_test[:9], y_test[:9], 0.1).errors["exact_for"]) == {"gray-box"}


def test_a_search_over_a_mixed_pipeline_is_its_best_estimator():
    X, y, *_ = blobs(80)
    words = np.array(["dull", "fine", "grand"])[np.minimum(X.astype(int), 2)]
    frame = pd.DataFrame({"size": X[:, 0], "kind": words[:, 1], "text": [" ".join(row) for row in words]})
    columns = [("a", StandardScaler(), ["size"]), ("b", OneHotEncoder(), ["kind"]), ("c", TfidfVectorizer(), "text")]
    pipeline = make_pipeline(ColumnTransformer(columns), linear_model.RidgeClassifier())
    search = GridSearchCV(pipeline, {"ridgeclassifier__alpha": [0.5, 9]}, cv=2).fit(frame[:60], y[:60])
    features = search.best_estimator_[:-1].transform(frame)
    whole = psi_exact.explain(search, frame[:60], y[:60], frame[60:], y[60:])
    bare = psi_exact.explain(search.best_estimator_[-1], features[:60], y[:60], features[60:], y[60:])
    assert len(whole.errors)
    np.testing.assert_allclose(whole.blame, bare.blame, atol=1e-9)


def test_an_unseeded_fit_is_explained_as_it_was_drawn():
    X, y, X_test, y_test = blobs(100)
    np.random.seed(5)
    forest = ensemble.RandomForestClassifier(7).fit(X, y)
    result = psi_exact.explain(forest, X, y, X_test[:40], y_test[:40], 0.1)
    assert result.errors.index.tolist() == np.flatnonzero(forest.predict(X_test[:40]) != y_test[:40]).tolist()
    with pytest.raises(psi_exact.InputError, match="not fitted on this"):
        psi_exact.explain(forest, X, np.roll(y, 1), X_test, y_test, 0.1)
    with pytest.warns(UserWarning, match="fitted with no seed"):
        psi_exact.explain(forest, X, y, X_test[:40], y_test[:40], 0, exact_for="refit")


def test_suspects_are_scored_for_refits_with_the_rest_held():
    X, y, X_test, y_test = blobs(200)
    gray = psi_exact.explain(LOGISTIC, X, y, X_test, y_test, 0.1, resolution=300)
    row = gray.ps.max().where(gray.errors["p_fixed"] > 0.3).idxmax()
    result = psi_exact.explain(LOGISTIC, X, y, X_test[[row]], y_test[[row]], 0.1, suspects=5, resolution=300)
    doubt = np.isin(np.arange(200), gray.blame[row].nlargest(5).index) * 0.1
    expected = by_definition(refitting(LOGISTIC, X, X_test[[row]], y_test[row]), y, prior_matrix(doubt, y, 2))
    assert (result.errors["exact_for"][0], expected["p_fixed"] > 0) == ("refit", True)
    np.testing.assert_allclose(result.blame[0], expected["blame"], atol=1e-12)


def test_check_tells_a_faithful_gray_box_from_a_poor_one(request):
    X, y, X_test, y_test = blobs(100)
    ridge = psi_exact.explain(linear_model.RidgeClassifier(), X, y, X_test[:30], y_test[:30], 0.1)
    rarest = ridge.errors["p_fixed"].idxmin()
    assert ridge.errors["p_fixed"][rarest] < 0.01
    good = ridge.check(100, [rarest]).loc[rarest]
    assert (good.poor, good.ps_error_low) == (False, 0)
    assert 0.95 < good.agreement_low < good.agreement <= good.agreement_high
    assert good.ps_error < good.ps_error_high < 0.4
    tree = psi_exact.explain(DecisionTreeClassifier(), X, y, X_test[:30], y_test[:30], 0.2)
    assert not tree.check(50, tree.errors.index[:2])["poor"].any()
    request.getfixturevalue("poor_gray_box")
    stale = psi_exact.explain(linear_model.RidgeClassifier(), X, y, X_test[:30], y_test[:30], 0.1)
    assert stale.check(30, stale.errors.index[:3])["poor"].any()


def test_check_confirms_a_refit_exact_answer_whose_fix_is_rare(votes):
    X, y, X_test, y_test = votes
    result = psi_exact.explain(naive_bayes.BernoulliNB(), X[:12], y[:12], X_test[:1], 1 - y_test[:1], 0.0005)
    assert 0 < result.errors["p_fixed"][0] < 1e-3
    check = result.check(100).loc[0]
    assert (check.agreement, check.ps_error, check.poor) == (1, 0, False)
