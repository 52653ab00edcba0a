"""Cross-validation of one table equals `explain` on each fold."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import KFold, ShuffleSplit, StratifiedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

import psi_exact
from psi_exact import InputError, cross_explain
from psi_exact.analysis.settings import Settings
from psi_exact.base.notes import Note

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(36, 2)), [f"r{k}" for k in range(36)], ["a", "b"])
Y = pd.Series(np.where(X["a"] + RNG.normal(size=36) > 0, "yes", "no"), X.index)
RIDGE = RidgeClassifier()


@pytest.mark.parametrize("prior", [RNG.uniform(0.05, 0.3, 36), RNG.dirichlet([2, 2], 36)], ids=["row", "table"])
def test_each_fold_is_an_explain_of_its_own_rows(prior):
    weights, counts = RNG.uniform(1, 2, 36), []
    result = cross_explain(RIDGE, X, Y, cv=3, prior=prior, sample_weight=weights, progress=lambda *n: counts.append(n))
    folds = [
        psi_exact.explain(RIDGE, X.iloc[a], Y.iloc[a], X.iloc[b], Y.iloc[b], prior[a], sample_weight=weights[a])
        for a, b in StratifiedKFold(3, shuffle=True, random_state=0).split(X, Y)
    ]
    pd.testing.assert_frame_equal(result.errors, pd.concat(fold.errors for fold in folds))
    pd.testing.assert_frame_equal(result.top(2), pd.concat((fold.top(2) for fold in folds), ignore_index=True))
    blame = sum(fold.blame.sum(axis=1).reindex(X.index, fill_value=0) for fold in folds)
    np.testing.assert_allclose(result.ranking["blame"][X.index], blame, atol=1e-12)
    assert result.ranking["priority"].is_monotonic_decreasing
    assert counts[-1] == (len(result.errors),) * 2
    row = folds[2].errors.index[0]
    pd.testing.assert_frame_equal(result.check(4, [row]), folds[2].check(4, [row]))
    assert result.repair(row).smallest.changes.equals(folds[2].repair(row).smallest.changes)
    assert result.network(row).rule.threshold == folds[2].network(row).rule.threshold


def test_arrays_keep_their_positions_in_tables_pages_and_plans():
    table = X.to_numpy(), Y.to_numpy()
    result = pickle.loads(pickle.dumps(cross_explain(RIDGE, *table, cv=KFold(2), prior=0.1)))
    wrong = np.flatnonzero(cross_val_predict(RIDGE, *table, cv=KFold(2)) != table[1])
    assert result.errors.index.tolist() == wrong.tolist()
    assert psi_exact.cross_plan(RIDGE, *table, cv=KFold(2), prior=0.1).index.tolist() == wrong.tolist()
    np.testing.assert_array_equal(result._shown_test_rows.X, table[0][wrong])
    assert "cross-validated on 36 rows" in result.to_html(errors=1)


@pytest.mark.parametrize("by_name", [False, True])
def test_a_group_never_vouches_for_itself(by_name):
    patients = np.repeat(np.arange(16), 4)
    table, y = pd.DataFrame({"patient": patients}), RNG.permutation(np.arange(16) % 2)[patients]
    model = KNeighborsClassifier(1)
    result = cross_explain(model, table, y, cv=2, fold_by="patient" if by_name else patients, prior=0.1)
    assert len(result.errors) >= 8
    assert all(not set(patients[fold.labels.index]) & set(patients[fold.errors.index]) for fold in result.folds)


def test_verified_rows_are_corrected_on_both_sides_and_rows_choose_folds():
    row = cross_explain(RIDGE, X, Y, cv=2, prior=0.1).errors.index[0]
    true = "yes" if Y[row] == "no" else "no"
    result = cross_explain(RIDGE, X, Y, cv=2, prior=0.1, verified={row: true})
    assert row not in result.errors.index.union(result.ranking.index)
    assert {fold.labels.get(row) for fold in result.folds} == {true, None}
    chosen = cross_explain(RIDGE, X, Y, cv=2, prior=0.1, rows=[row])
    assert (len(chosen.folds), chosen.errors.index.tolist()) == (1, [row])


def test_the_only_row_of_a_class_always_trains():
    with pytest.warns(Note, match="'odd'.* have one row each"):
        result = cross_explain(RIDGE, X, Y.mask(X.index == "r3", "odd"), cv=2, prior=0.1)
    assert all("r3" in fold.labels.index for fold in result.folds)


def test_an_unseeded_splitter_takes_the_seed():
    plans = [psi_exact.cross_plan(RIDGE, X, Y, cv=KFold(3, shuffle=True), prior=0.1) for _ in range(2)]
    pd.testing.assert_frame_equal(*plans)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 1}, "cv= must be a whole number"),
        ({"cv": "five"}, "cv= could not split"),
        ({"cv": ShuffleSplit(10)}, "more than once"),
        ({"cv": [([0, 1, 2], [2, 3])]}, "puts a row among both"),
        ({"fold_by": "nosuch"}, "'nosuch'"),
        ({"fold_by": [1, 2]}, "each of the 36 rows"),
        ({"fold_by": [None, *range(35)]}, "no group for rows 'r0'"),
        ({"fold_by": [0] * 36}, "one group"),
        ({"trust_test": True}, "test rows of their own"),
        ({"prior": [0.1] * 5}, "prior= has shape"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        cross_explain(RIDGE, X, Y, **options)


def test_all_calls_have_the_options_and_defaults_of_explain():
    assert list(inspect.signature(psi_exact.explain).parameters.values())[5:] == list(
        inspect.signature(Settings).parameters.values()
    )
