"""The model that is explained is the user's, and only a result that can be repeated is called exact."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from sklearn.tree import DecisionTreeClassifier

import psi_exact

pytestmark = pytest.mark.filterwarnings("ignore::psi_exact.base.notes.Note")
ALL, LABELS = make_classification(100, 4, n_informative=3, n_redundant=0, flip_y=0.2, random_state=0)
X, Y, X_TEST, Y_TEST = ALL[:30], LABELS[:30], ALL[30:], LABELS[30:]
DOUBTED = [1, 2, 4]
PRIOR = np.isin(np.arange(30), DOUBTED) * 0.3


def assert_exact(result, predict, y=Y, y_test=Y_TEST):
    """`predict` fits on any labels and predicts the test rows. The first two classes of `y` swap."""
    first, second = sorted(set(y[DOUBTED]) | set(y_test))
    p_fixed = np.zeros(len(y_test))
    for flips in itertools.product([False, True], repeat=len(DOUBTED)):
        world = y.copy()
        world[DOUBTED] = np.where((y[DOUBTED] == first) ^ flips, first, second).tolist()
        p_fixed += np.where(flips, 0.3, 0.7).prod() * (predict(world) == y_test)
    assert result.errors.index.tolist() == np.flatnonzero(predict(y) != y_test).tolist()
    assert set(result.errors["exact_for"]) == {"refit"}
    assert result.errors["p_fixed"].max() > 0
    np.testing.assert_allclose(result.errors["p_fixed"], p_fixed[result.errors.index], atol=1e-12)


class Projection(BaseEstimator):
    def fit(self, X, y=None):
        self.matrix_ = np.random.normal(size=(X.shape[1], 3))
        return self

    def transform(self, X):
        return X @ self.matrix_


@pytest.mark.parametrize("step", [TargetEncoder(), SelectKBest(mutual_info_classif, k=2), Projection()])
def test_a_step_that_draws_from_the_global_generator_is_seeded(step):
    model, rows, tests = make_pipeline(step, LogisticRegression()), X.round(), X_TEST.round()

    def predict(world):
        np.random.seed(0)
        return clone(model).fit(rows, world).predict(tests)

    np.random.seed(7)
    result = psi_exact.explain(model, rows, Y, tests, Y_TEST, PRIOR)
    assert np.random.random() == np.random.RandomState(7).random()
    assert_exact(result, predict)
    own = clone(model).fit(rows, Y)
    errors = psi_exact.explain(own, rows, Y, tests, Y_TEST, PRIOR, exact_for="gray-box").errors
    assert errors.index.tolist() == np.flatnonzero(own.predict(tests) != Y_TEST).tolist()


class Wrapping(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.inner_, self.classes_ = self.inner(X, y), np.unique(y)
        return self

    def predict(self, X):
        return self.inner_.predict(X.reshape(len(X), -1))

    def predict_proba(self, X):
        return self.inner_.predict_proba(X.reshape(len(X), -1))


class Unseedable(Wrapping):
    """It memorises, so any two fits agree on the training rows."""

    def inner(self, X, y):
        seed = int(np.random.default_rng().integers(2**31))
        return DecisionTreeClassifier(splitter="random", random_state=seed).fit(X, y)


def test_a_model_that_no_seed_holds_is_never_called_exact_for_refits():
    with pytest.warns(UserWarning, match="Two fits of the model on the same labels differ"):
        result = psi_exact.explain(Unseedable(), X, Y, X_TEST, Y_TEST, PRIOR)
    assert set(result.errors["exact_for"]) == {"gray-box"}
    with pytest.raises(psi_exact.UnsupportedError, match="no score can be exact"):
        psi_exact.explain(Unseedable(), X, Y, X_TEST, Y_TEST, PRIOR, exact_for="refit")
    with pytest.raises(psi_exact.UnsupportedError, match="no score can be exact"):
        psi_exact.compare(Unseedable(), (X, Y), (X, Y ^ (PRIOR > 0)), X_TEST, Y_TEST, exact_for="refit")


FITTED = LogisticRegression().fit(X, Y)
HELD = {
    "frozen": FrozenEstimator(FITTED),
    "in a pipeline": make_pipeline(FunctionTransformer(), FrozenEstimator(FITTED)).fit(X, Y),
    "fixed": FixedThresholdClassifier(FrozenEstimator(FITTED), threshold=0.3, pos_label=0).fit(X, Y),
    "tuned": TunedThresholdClassifierCV(FITTED, cv="prefit", refit=False).fit(X_TEST, Y_TEST),
}


@pytest.mark.parametrize("kind", HELD)
def test_a_frozen_classifier_is_refitted_under_its_threshold(kind):
    cut = {"fixed": 0.7, "tuned": HELD["tuned"].best_threshold_}.get(kind, 0.5)
    with pytest.warns(UserWarning, match="frozen|stays as it is"):
        result = psi_exact.explain(HELD[kind], X, Y, X_TEST, Y_TEST, PRIOR)
    assert_exact(result, lambda y: LogisticRegression().fit(X, y).predict_proba(X_TEST)[:, 1] >= cut)


class Deaf(Wrapping):
    def inner(self, X, y):
        return FITTED


@pytest.mark.parametrize("prior", [PRIOR, 0.1])
@pytest.mark.parametrize("model", [Deaf(), CalibratedClassifierCV(FrozenEstimator(FITTED))])
def test_a_model_that_labels_cannot_move_is_refused(model, prior):
    with pytest.raises(psi_exact.UnsupportedError, match=r"[Nn]o label can change"):
        psi_exact.explain(model, X, Y, X_TEST, Y_TEST, prior)


class Untagged(BaseEstimator):
    """As cleanlab's CleanLearning is: no mixin, no `classes_`, and no sign of being fitted."""

    def fit(self, X, y):
        self.clf = LogisticRegression().fit(X, y)

    def predict(self, X):
        return self.clf.predict(X)


def test_an_estimator_that_does_not_call_itself_a_classifier():
    for model in (Untagged(), make_pipeline(FunctionTransformer(), Untagged())):
        result = psi_exact.explain(model, X, Y, X_TEST, Y_TEST, PRIOR)
        assert_exact(result, lambda y: LogisticRegression().fit(X, y).predict(X_TEST))
    (other := Untagged()).fit(X, 1 - Y)
    with pytest.raises(psi_exact.InputError, match="not fitted on this training data") as refusal:
        psi_exact.explain(other, X, Y, X_TEST, Y_TEST, PRIOR)
    assert "clone" not in str(refusal.value)


SEMI_SUPERVISED = [
    LabelSpreading(gamma=1),
    make_pipeline(StandardScaler(), SelfTrainingClassifier(RandomForestClassifier(3, random_state=0), threshold=0.6)),
]


@pytest.mark.parametrize("model", SEMI_SUPERVISED)
def test_a_semi_supervised_model_learns_from_rows_that_are_neither_doubted_nor_suggested(model):
    y = np.where(np.arange(30) % 3, Y, -1)
    result = psi_exact.explain(clone(model).fit(X, y), X, y, X_TEST, Y_TEST, PRIOR)
    assert_exact(result, lambda world: clone(model).fit(X, world).predict(X_TEST), y)
    for found in (result, psi_exact.cross_explain(model, X, y, cv=2, prior=PRIOR)):
        assert sorted(found.ranking.index) == np.flatnonzero(y >= 0).tolist()
        assert set(found.ranking["suggested"]) == {0, 1}
        assert found.update({1: 1 - y[1]}).labels.tolist() == (y ^ (np.arange(30) == 1)).tolist()


def test_to_other_models_minus_one_is_a_class():
    y = np.where(np.arange(30) % 3, Y, -1)
    assert psi_exact.explain(LogisticRegression(), X, y, X_TEST, Y_TEST, 0.1, rows=[]).prior.shape == (30, 3)


def test_rows_whose_label_is_missing_are_left_out_with_all_that_follows_them():
    kept, weights = np.arange(30) % 5 != 3, 1 + np.arange(30) % 2
    y, y_test = pd.Series(np.array([*"ab"])[Y]).where(kept), [*np.array([*"ab"])[Y_TEST[:-1]].tolist(), None]
    with pytest.warns(UserWarning, match="rows 3, 8, 13, 18, 23 and 1 more have no label"):
        result = psi_exact.explain(LogisticRegression(), X, y, X_TEST, y_test, PRIOR, sample_weight=weights)

    def predict(world):
        return LogisticRegression().fit(X[kept], world[kept], sample_weight=weights[kept]).predict(X_TEST[:-1])

    assert_exact(result, predict, y.to_numpy(object), np.array(y_test[:-1]))
    pd.testing.assert_series_equal(result.labels, y, check_dtype=False)
    splits = [(np.arange(15), np.arange(15, 30))]
    tested = psi_exact.cross_explain(LogisticRegression(), X, y, cv=splits, prior=PRIOR, fold_by=np.arange(30))
    assert tested.folds[0].labels.index.tolist() == np.flatnonzero(kept[:15]).tolist()


class OnImages(Wrapping):
    def inner(self, X, y):
        return LogisticRegression().fit(X.reshape(len(X), -1), y)


def test_rows_of_several_axes_give_the_result_of_the_flat_rows():
    flat, images = (
        psi_exact.explain(OnImages(), X.reshape(30, *shape), Y, X_TEST.reshape(70, *shape), Y_TEST)
        for shape in ((4,), (2, 2, 1))
    )
    pd.testing.assert_frame_equal(images.ranking, flat.ranking)
    row = flat.errors.index[0]
    alone = psi_exact.explain(OnImages(), X.reshape(30, 2, 2), Y, X_TEST[row].reshape(2, 2), Y_TEST[row], PRIOR)
    assert (len(alone.errors), "column 3" in images.to_html(errors=1)) == (1, True)


@pytest.mark.parametrize(("labels", "is_noted"), [(17 + np.arange(30) // 2, True), (np.arange(30) // 2, False)])
def test_a_regression_target_is_pointed_out(labels, is_noted, recwarn):
    psi_exact.plan(LogisticRegression(), X, labels, X[:1], labels[:1], prior=0.0)
    assert any("regression target" in str(one.message) for one in recwarn) == is_noted
