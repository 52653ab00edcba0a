"""`change="remove"`, against real refits without the rows."""

import numpy as np
import pandas as pd
import pytest
from command import SMALL, VOTES, awkward, explain, refusal, saved
from oracles import NAMES, by_definition
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import psi_exact

SCALED = make_pipeline(StandardScaler(), LogisticRegression())


def table(n_rows, n_tested=40, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n_rows + n_tested)
    X = rng.normal(size=(len(y), 3)) + y[:, None] * [1, 0.7, 0]
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def predicted_without(is_out, model, X, y, X_test, **weights):
    kept = ~np.asarray(is_out, dtype=bool) | np.all(is_out)  # no rows at all change nothing
    if len(set(y[kept])) == 1:
        return np.repeat(y[kept][0], len(X_test))
    return clone(model).fit(X[kept], y[kept], **{k: w[kept] for k, w in weights.items()}).predict(X_test)


@pytest.mark.parametrize(("model", "weights"), [(SCALED, {}), (BernoulliNB(), {"sample_weight": np.arange(1.0, 7)})])
def test_the_scores_are_those_of_a_refit_in_every_world(model, weights):
    (X, y, X_test, y_test), prior = table(6), np.linspace(0.1, 0.6, 6)
    result = psi_exact.explain(model, X, y, X_test, y_test, prior, change="remove", **weights)
    assert set(result.errors["exact_for"]) == {"refit"}
    row = result.errors["p_fixed"].idxmax()

    def fixed(world):
        return predicted_without(world, model, X, y, X_test[[row]], **weights)[0] == y_test[row]

    expected = by_definition(fixed, np.zeros(6, dtype=int), np.column_stack([1 - prior, prior]))
    for name in NAMES:
        np.testing.assert_allclose(getattr(result, name)[row], expected[name], atol=1e-12)
    top = result.top(1).set_index("test_row").loc[row]
    assert top["p_cause"] == pytest.approx(expected["blame"].max() * expected["p_fixed"])
    assert fixed(np.isin(np.arange(6), result.repair(row).smallest.changes.index))


@pytest.mark.parametrize("model", [SCALED, SVC(), RandomForestClassifier(8, min_samples_leaf=5, random_state=0)])
def test_a_gray_box_fixes_as_often_as_refits_do(model):
    X, y, X_test, y_test = table(120)
    errors = psi_exact.explain(model, X, y, X_test, y_test, 0.3, change="remove").errors
    assert set(errors["exact_for"]) == {"gray-box"}
    worlds = np.random.default_rng(0).random((80, len(y))) < 0.3
    real = np.mean([predicted_without(out, model, X, y, X_test) == y_test for out in worlds], axis=0)[errors.index]
    assert real.max() > 0.2
    assert abs(errors["p_fixed"] - real).mean() < 0.05


def test_a_shortlist_is_exact_with_the_other_rows_kept():
    X, y, X_test, y_test = table(30)
    result = psi_exact.explain(SCALED, X, y, X_test, y_test, 0.5, change="remove", suspects=3)
    row = result.errors["p_fixed"].idxmax()
    worlds = np.zeros((8, len(y)), dtype=bool)
    worlds[:, result.network(row).prior[1] > 0] = np.indices((2, 2, 2)).reshape(3, -1).T
    real = [predicted_without(out, SCALED, X, y, X_test)[row] == y_test[row] for out in worlds]
    assert result.errors["p_fixed"][row] == pytest.approx(np.mean(real))
    assert any(real)


def test_a_broken_batch_with_right_labels_is_found_and_named():
    X, y, X_test, y_test = table(400, 300)
    X[:30, 0] = 100 + X[:30, 0]
    result = psi_exact.explain(SCALED, X, y, X_test, y_test, change="remove")
    [cause] = result.root_causes.itertuples()
    assert (cause.kind, cause.train_rows) == ("bad rows", list(range(30)))
    assert (predicted_without(np.arange(400) < 30, SCALED, X, y, X_test) == y_test)[cause.test_rows].all()
    assert result.prior.round(9).value_counts().to_dict() == {0.1: 370, 0.9: 30}
    assert (result.ranking.index[:10] < 30).mean() >= 0.8


def test_a_backdoor_is_traced_to_its_rows():
    X, y, X_test, y_test = table(300)
    hardest = np.argsort(np.where(y == 1, X[:, 0], np.inf))  # so that the model needs the trigger to fit them
    poisoned, triggered = hardest[:12], np.flatnonzero(y_test == 0)[:8]
    X, X_test = np.pad(X, ((0, 0), (0, 1))), np.pad(X_test, ((0, 0), (0, 1)))
    X[poisoned, -1] = X_test[triggered, -1] = 1
    result = psi_exact.explain(SCALED, X, y, X_test, y_test, rows=triggered, change="remove")
    assert np.isin(result.ranking.index[:12], poisoned).mean() >= 0.75


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"verified": {0: 1}}, "verified= is about labels"),
        ({"trust_test": False}, "trust_test= is about labels"),
        ({"prior": np.full((6, 2), 0.5)}, "no column for a class"),
        ({"change": "drop"}, "change= must be one of"),
    ],
)
def test_what_is_about_labels_is_refused(options, message):
    with pytest.raises(psi_exact.InputError, match=message):
        psi_exact.explain(SCALED, *table(6), **{"change": "remove"} | options)
    with pytest.raises(psi_exact.UnsupportedError, match="Only explain"):
        psi_exact.cross_explain(SCALED, *table(6)[:2], change="remove")


def test_the_command_names_rows_and_keeps_them_as_text(tmp_path):
    ran = explain(*VOTES, "--change", "remove", "--out", tmp_path / "rows.csv")
    assert "A refit without" in ran.out
    assert list(pd.read_csv(tmp_path / "rows.csv"))[:4] == ["test_row", "train_row", "label", "prior"]
    ran = explain(*saved(tmp_path, *awkward()), "--id", "name", "--change", "remove", "--exact-for", "gray-box")
    assert (ran.code, "\x1b" in ran.out) == (0, False)
    assert "needs a TEST file" in refusal(SMALL[0], "--change", "remove")
    assert "--report does not go" in refusal(*SMALL, "--change", "remove", "--report", tmp_path / "a.html")
