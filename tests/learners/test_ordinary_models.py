"""Models, arguments and tables as people really pass them."""

import inspect
import itertools

import numpy as np
import pandas as pd
import pytest
from command import page_data
from sklearn import clone, config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from psi_exact import InputError, UnsupportedError, encoders, explain
from psi_exact.base import parallel
from psi_exact.base.budget import Budget
from psi_exact.base.notes import Note
from psi_exact.encoders import catalogue
from psi_exact.encoders.prior import Prior
from psi_exact.learners.class_weights import ClassWeights
from psi_exact.learners.inputs import as_floats
from psi_exact.learners.training import Training

ALL, LABELS = make_classification(200, 4, n_redundant=0, flip_y=0.2, class_sep=0.7, random_state=1)
X, Y, X_TEST, Y_TEST = ALL[:60], LABELS[:60], ALL[60:90], LABELS[60:90]
TABLE = pd.DataFrame(ALL).add_prefix("x")
FEW = np.r_[[0] * 57, [0.3] * 3]
WEIGHTS = np.linspace(0.2, 5, 60)


def by_refits(predict, y, p_wrong, expected):
    """Each test row's chance of being predicted as `expected`, for two classes."""
    rows, total = np.flatnonzero(p_wrong), 0
    for flips in itertools.product([0, 1], repeat=len(rows)):
        world = y.copy()
        world[rows] ^= flips
        total += np.where(flips, p_wrong[rows], 1 - p_wrong[rows]).prod() * (predict(world) == expected)
    return total


def assert_exact(model, fit, **options):
    """On the rows that labels move most, each made an error. `fit` gives the model for any labels."""
    expected = 1 - fit(Y).predict(ALL)
    wanted = by_refits(lambda y: fit(y).predict(ALL), Y, FEW, expected)
    assert wanted.max() > 0
    rows = np.sort(np.argsort(-wanted)[:12])
    result = explain(model, X, Y, ALL[rows], expected[rows], FEW, exact_for="refit", **options)
    np.testing.assert_allclose(result.errors["p_fixed"], wanted[rows], atol=1e-12)


@pytest.mark.parametrize("names", [[0, 1], ["0", "1"], ["9", "10"], ["no", "yes"], [3, 7]], ids=str)
@pytest.mark.parametrize(
    "kind", [LogisticRegression, RidgeClassifier, DecisionTreeClassifier, HistGradientBoostingClassifier]
)
def test_class_weights_are_those_that_the_fit_used(kind, names):
    y, n_accepted = np.array(names)[Y], 0
    for keys in (names, [0, 1], [int(name) for name in names if str(name).isdigit()]):
        small = {"max_iter": 2} if kind is HistGradientBoostingClassifier else {}
        model = kind(class_weight=dict(zip(keys, [2, 6], strict=False)), random_state=0, **small)
        try:
            training = Training(model, X, y, None, 0)
        except InputError:  # scikit-learn does not take these keys
            continue
        n_accepted += bool(keys)
        weights = ClassWeights(training, False).at(np.eye(2)[training.observed].T)[training.observed]
        alike = clone(model).set_params(class_weight=None).fit(X, y, sample_weight=weights)
        method = "predict_proba" if hasattr(model, "predict_proba") else "decision_function"
        np.testing.assert_allclose(getattr(alike, method)(X_TEST), getattr(training.fitted, method)(X_TEST), atol=1e-6)
    assert n_accepted


def test_a_priors_columns_are_read_by_name():
    training, table = Training(RidgeClassifier(), X, Y + 1, None, 0), np.where(np.eye(2)[Y], 0.9, 0.1)
    for columns in ([2, 1], ["2", "1"]):
        np.testing.assert_allclose(training.read_prior(pd.DataFrame(table[:, ::-1], columns=columns))[0], 0.9)
    for columns in (["a", "b"], [0, 1], [1, 1]):
        with pytest.raises(InputError, match="prior has the columns"):
            training.read_prior(pd.DataFrame(table, columns=columns))


@pytest.mark.parametrize("state", [None, np.random.RandomState(5)], ids=["none", "generator"])
def test_a_splitter_inside_a_model_takes_the_seed(state):
    def make(state):
        return make_pipeline(
            StandardScaler(), CalibratedClassifierCV(GaussianNB(), cv=KFold(2, shuffle=True, random_state=state))
        )

    model = make(state)
    assert_exact(model, lambda y: make(7).fit(X, y), random_state=7)
    assert model[-1].cv.random_state is state


def test_a_forest_fitted_with_a_generator_is_explained_as_drawn():
    model = RandomForestClassifier(3, random_state=np.random.RandomState(1)).fit(X, Y)
    result = explain(model, X, Y, X_TEST, Y_TEST, 0.1)
    assert result.errors.index.tolist() == np.flatnonzero(model.predict(X_TEST) != Y_TEST).tolist()


@pytest.mark.parametrize(
    ("model", "other"),
    [
        (SGDClassifier(), slice(100, 161)),
        (make_pipeline(StandardScaler(), SGDClassifier()), slice(100, 160)),
        (SGDClassifier(alpha=0.1, average=True), slice(100, 160)),
        (GradientBoostingClassifier(n_estimators=10, learning_rate=0.5, subsample=0.5), slice(100, 160)),
    ],
)
def test_an_unseeded_fit_is_refused_only_if_it_saw_other_rows(model, other):
    np.random.seed(1)
    for _ in range(8):
        assert Training(clone(model).fit(X, Y), X, Y, None, 0).drawn is not None
    with pytest.raises(InputError, match="not fitted on this training data"):
        Training(clone(model).fit(ALL[other], LABELS[other]), X, Y, None, 0)


@pytest.mark.parametrize("kind", ["Float64", "double[pyarrow]"])
@pytest.mark.parametrize("model", [RandomForestClassifier(3, random_state=0), DecisionTreeClassifier(max_depth=1)])
@pytest.mark.parametrize("prior", [FEW, 0.1], ids=["refit", "gray box"])
def test_nullable_columns_give_what_nan_gives(kind, model, prior):
    plain = TABLE.mask(np.eye(200, 4, dtype=bool))
    nullable = plain.astype(kind).mask(plain.isna())
    np.testing.assert_array_equal(as_floats(nullable), plain)
    results = [explain(model, table[:60], Y, table[:8], 1 - Y[:8], prior) for table in (plain, nullable)]
    pd.testing.assert_frame_equal(results[0].ps, results[1].ps)


def test_a_voting_classifier_takes_weights():
    model = VotingClassifier([("a", LogisticRegression()), ("b", GaussianNB())])
    assert_exact(model, lambda y: clone(model).fit(X, y, sample_weight=WEIGHTS), sample_weight=WEIGHTS)


@pytest.mark.parametrize(("request_", "keyword"), [(True, "sample_weight"), ("w", "w")])
def test_routed_weights_reach_the_steps_that_ask_for_them(request_, keyword):
    with config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=request_)
        model = make_pipeline(scaler, RidgeClassifier(alpha=30).set_fit_request(sample_weight=request_))
        for options in ({"sample_weight": WEIGHTS}, {"fit_params": {keyword: WEIGHTS}}):
            assert_exact(model, lambda y: clone(model).fit(X, y, **{keyword: WEIGHTS}), **options)
        result = explain(model, X, Y, X_TEST, Y_TEST, 0.1, fit_params={keyword: WEIGHTS})
        model[-1].set_fit_request(sample_weight=False)
        with pytest.raises(UnsupportedError, match="takes no sample_weight"):
            explain(model, X, Y, X_TEST, Y_TEST, 0.1, sample_weight=WEIGHTS)
    assert result.check(20, result.errors.index[:1])["agreement"].item() > 0.8


def test_fit_params_reach_steps_searches_and_gray_boxes():
    model = make_pipeline(StandardScaler(), RidgeClassifier(alpha=30))
    both = {"standardscaler__sample_weight": WEIGHTS[::-1], "ridgeclassifier__sample_weight": WEIGHTS}
    assert_exact(clone(model).fit(X, Y, **both), lambda y: clone(model).fit(X, y, **both), fit_params=both)
    ways = {"sample_weight": WEIGHTS}, {"fit_params": {"ridgeclassifier__sample_weight": WEIGHTS}}
    first, second = (encoders.encode(model, X, Y, X_TEST[0], 0, **way).rule.weights for way in ways)
    np.testing.assert_array_equal(first, second)
    with pytest.raises(InputError, match="given twice"):
        explain(model, X, Y, X_TEST, Y_TEST, **ways[0], **ways[1])
    search = GridSearchCV(RidgeClassifier(), {"alpha": [30]}, cv=GroupKFold(2))
    assert_exact(search, lambda y: RidgeClassifier(alpha=30).fit(X, y), fit_params={"groups": np.arange(60) % 4})


def test_settings_and_notes_travel_between_workers_and_later_work(monkeypatch):
    by_name = FunctionTransformer(lambda table: table[["x0", "x1"]])
    model, data = make_pipeline(StandardScaler(), by_name, GaussianNB()), (TABLE[:60], Y, TABLE[60:90], Y_TEST)
    with config_context(transform_output="pandas"):
        alone = explain(model, *data, FEW)
        ranking = alone.ranking
        monkeypatch.setattr(parallel, "WORTH_STARTING_WORKERS", 0)
        spread = explain(model, *data, FEW, n_jobs=2)
    pd.testing.assert_frame_equal(spread.ranking, ranking, check_exact=True)
    pd.testing.assert_frame_equal(spread.check(30, [spread.errors.index[0]]), alone.check(30, [alone.errors.index[0]]))
    pd.testing.assert_frame_equal(spread.ps, alone.ps, check_exact=True)
    with pytest.warns(Note, match="cannot be fitted"):
        explain(QuadraticDiscriminantAnalysis(), X[:6, :1], np.arange(6) % 2, X[:9, :1], Y[:9], 0.1, n_jobs=2)


def test_a_world_that_cannot_be_fitted_changes_nothing():
    model, x, y, prior = QuadraticDiscriminantAnalysis(), X[:5, :1], np.arange(5) % 2, np.array([0.2] * 4 + [0])
    observed = clone(model).fit(x, y).predict(X_TEST[:, :1])

    def predict(world):
        if world.sum() in (1, 4):  # one row has no variance
            return observed
        return clone(model).fit(x, world).predict(X_TEST[:, :1]) if world.any() else world[0]

    with pytest.warns(Note, match=r"these labels: \(3, 0\).*only 1 sample") as caught:
        result = explain(model, x, y, X_TEST[:, :1], 1 - observed, prior)
    assert len(caught) == 1
    np.testing.assert_allclose(result.errors["p_fixed"], by_refits(predict, y, prior, 1 - observed), atol=1e-12)


@pytest.mark.parametrize("form", [dict, pd.Series, list])
def test_a_single_test_row_may_come_alone(form):
    model = RidgeClassifier().fit(TABLE[:60], Y)
    wrong, row = 1 - model.predict(TABLE[70:71])[0], form(TABLE.loc[70] if form is list else TABLE.loc[70][::-1])
    result = explain(model, TABLE[:60], Y, row, wrong, 0.1)
    np.testing.assert_allclose(result.ps, explain(model, TABLE[:60], Y, TABLE[70:71], [wrong], 0.1).ps)
    assert result.errors.index.tolist() == [70 if form is pd.Series else 0]
    assert (
        encoders.encode(model, TABLE[:60], Y, row, wrong).rule.threshold
        == result.network(result.errors.index[0]).rule.threshold
    )
    with pytest.raises(InputError, match="no value for the columns 'x1'"):
        explain(model, TABLE[:60], Y, {"x0": 1}, wrong)


def test_polars_columns_keep_their_names():
    table = pytest.importorskip("polars").DataFrame(TABLE.to_dict("list"))
    model = make_pipeline(StandardScaler().set_output(transform="polars"), RidgeClassifier())
    result = explain(model, table[:60], Y, table[60:90], Y_TEST, FEW)
    assert "'x3'" in str(page_data(result.to_html(errors=1)))
    np.testing.assert_allclose(result.ps, explain(model, TABLE[:60], Y, TABLE[60:90], Y_TEST, FEW).ps)


@pytest.mark.parametrize(
    ("model", "options", "name"),
    [
        (BernoulliNB(class_prior=[-1, 2]), {}, "class_prior"),
        (make_pipeline(BernoulliNB(class_prior=[0, 0])), {}, "class_prior"),
        (RidgeClassifier(class_weight={0: np.nan, 1: 1}), {}, "class_weight"),
        (RidgeClassifier(alpha=-1), {}, "alpha"),
        (RidgeClassifier(), {"fit_params": {"nosuch": 1}}, "nosuch"),
        (RidgeClassifier(), {"fit_params": [1]}, "fit_params"),
        (RidgeClassifier(), {"progress": True}, "progress"),
        (RidgeClassifier(), {"trust_test": "no"}, "trust_test"),
    ],
)
def test_an_impossible_parameter_is_named(model, options, name):
    with pytest.raises(InputError, match=name):
        explain(model, X, Y, X_TEST, Y_TEST, **options)


@pytest.mark.parametrize("model", [BernoulliNB(), KNeighborsClassifier(), DecisionTreeClassifier(max_depth=1)])
def test_a_parameter_of_a_later_version_leads_to_real_refits(model, monkeypatch):
    kind, init = type(model), type(model).__init__

    def later_init(self, novelty=None, **others):
        init(self, **others)
        self.novelty = novelty

    novelty = inspect.Parameter("novelty", inspect.Parameter.KEYWORD_ONLY, default=None)
    later_init.__signature__ = inspect.Signature([*inspect.signature(init).parameters.values(), novelty])
    parameters = model.get_params()
    monkeypatch.setattr(kind, "__init__", later_init)

    def modelled(novelty):
        training = Training(kind(**parameters, novelty=novelty), X, Y, None, 0)
        return catalogue.refit_encoder(training, Prior.for_one_prior(Y, training.read_prior(FEW)), Budget())

    assert modelled(None)
    with pytest.raises(UnsupportedError, match="not modelled with novelty"):
        modelled(1)


@pytest.mark.skipif("categorical_features" not in DecisionTreeClassifier().get_params(), reason="new in 1.10")
def test_a_stump_with_categories_is_exact():
    rng, prior = np.random.default_rng(0), np.r_[[0.3] * 4, [0] * 8]
    x, y = rng.integers(4, size=(12, 2)), rng.integers(2, size=12)
    model = DecisionTreeClassifier(max_depth=1, categorical_features=[0, 1], random_state=0)
    expected = 1 - clone(model).fit(x, y).predict(x)
    wanted = by_refits(lambda world: clone(model).fit(x, world).predict(x), y, prior, expected)
    np.testing.assert_allclose(explain(model, x, y, x, expected, prior).errors["p_fixed"], wanted, atol=1e-12)
