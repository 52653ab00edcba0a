"""`groups=` from the call to the result."""

import numpy as np
import pandas as pd
import pytest
from clouds import clouds
from command import QUICK, explain, saved
from oracles import assert_scores, grouped_law, refitting, under_a_law
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB
from sklearn.neighbors import KNeighborsClassifier

import psi_exact
from psi_exact.networks.priors import by_class
from psi_exact.noise.groups import group_doubt

NAMES = np.array(["ann", "bo", "cy", "di", "ed", "flo"])


@pytest.mark.parametrize(
    ("model", "prior", "n_classes"),
    [(BernoulliNB(), "auto", 2), (BernoulliNB(), 0.2, 2), (KNeighborsClassifier(3), "auto", 3)],
)
def test_the_scores_are_those_of_real_refits_in_every_world(model, prior, n_classes):
    n_rows = 7 if n_classes == 2 else 5
    (X, y), (X_test, y_test), of_row = clouds(n_rows, n_classes), clouds(12, n_classes, seed=1), np.arange(n_rows) % 3
    result = psi_exact.explain(model, X, y, X_test, y_test, prior, groups=NAMES[of_row])
    row = result.errors.index[0]
    network = result.network(row)
    cause, groups = network.cause, network.groups
    chances, priors = ([1], [network.prior]) if cause is None else (cause.chances, cause.priors)
    roots = (np.zeros(3), np.ones(3)) if prior != "auto" else (groups.p_bad, groups.odds)
    law = grouped_law(chances, [by_class(table, y).T for table in priors], *roots, y, of_row)
    members = [np.flatnonzero(of_row == group) for group in range(3)]
    expected = under_a_law(refitting(model, X, X_test[[row]], y_test[row]), y, law, groups=members)
    assert network.exact_for == "refit"
    assert_scores(psi_exact.score(network), expected)
    assert result.ps[row].to_numpy() == pytest.approx(expected["ps"], abs=1e-12)
    assert result.group_ps.loc[NAMES[:3], row].to_numpy() == pytest.approx(expected["group_ps"], abs=1e-12)
    alone = psi_exact.explain(model, X, y, X_test, y_test, prior, groups=NAMES[of_row], rows=[row]).groups
    assert alone.loc[NAMES[:3], "errors"].to_numpy() == pytest.approx(expected["group_blame"] * expected["p_fixed"])
    assert alone["p_bad"].isna().all() == (prior != "auto")


@pytest.fixture(scope="module")
def careless():
    """Nearly half of the labels that "cy" gave are wrong."""
    (X, true), groups = clouds(240), NAMES[np.arange(240) // 2 % 6]
    y = np.where((groups == "cy") & (np.random.default_rng(0).random(240) < 0.45), 1 - true, true)
    return X, y, true, groups


def test_a_bad_group_comes_first_and_raises_the_doubt_in_its_rows(careless):
    X, y, true, groups = careless
    data = LogisticRegression(), X, y, *clouds(40, seed=1)
    grouped, plain = (psi_exact.explain(*data, groups=given, resolution=100) for given in (groups, None))
    assert grouped.groups.index[0] == "cy"
    assert grouped.groups["p_bad"].iloc[0] > 0.9 > 0.2 > grouped.groups["p_bad"].iloc[1]
    assert grouped.groups["expected_wrong"].sum() == pytest.approx(plain.wrong_labels.expected)
    on_truth = [result.prior.to_numpy()[np.arange(240), true].mean() for result in (grouped, plain)]
    assert on_truth[0] > on_truth[1] + 0.01
    assert (plain.groups.empty, plain.group_ps.empty) == (True, True)
    assert not grouped.check(40, grouped.errors.index[:1])["poor"].any()


def test_verified_labels_are_evidence_on_their_group():
    by_class, observed, of_row = np.tile([[0.95], [0.05]], 200), np.zeros(200, dtype=int), np.arange(200) % 10
    verified = np.full(200, -1)
    before = group_doubt(by_class, observed, verified, of_row)
    verified[[0, 10, 20]], verified[1:100:10] = 1, 0
    after = group_doubt(by_class, observed, verified, of_row)
    assert before.by_class == pytest.approx(by_class)
    assert after.p_bad[0] > 0.5 > after.p_bad[2] > after.p_bad[1]
    assert after.by_class[1, 30] > 0.1 > 0.05 > after.by_class[1, 101]


def test_folds_add_up_even_where_a_group_is_missing_from_one(careless):
    X, y, _, groups = careless
    options = {"prior": 0.1, "resolution": 30, "rows": range(40), "groups": groups, "fold_by": groups, "cv": 3}
    result = psi_exact.cross_explain(LogisticRegression(), X, y, **options)
    assert result.groups["rows"].to_dict() == dict.fromkeys(NAMES, 40)
    assert result.groups["expected_wrong"].to_numpy() == pytest.approx(4)
    assert result.groups["errors"].sum() == pytest.approx(sum(fold.groups["errors"].sum() for fold in result.folds))
    assert result.group_ps.columns.equals(result.errors.index)
    assert all(result.group_ps.loc[groups[row], row] == 0 < result.group_ps[row].max() for row in result.errors.index)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": [1, 2]}, "one group for each of the 6 rows"),
        ({"groups": [[1]] * 6}, "one group for each of the 6 rows"),
        ({"groups": [1, 1, None, 2, 2, 2]}, "no group for rows 2"),
        ({"groups": "batch"}, "which X does not have"),
        ({"groups": [1] * 6, "engine": "sampling"}, "needs an exact engine"),
    ],
)
def test_faulty_groups_are_refused(options, message):
    with pytest.raises(psi_exact.InputError, match=message):
        psi_exact.explain(BernoulliNB(), *clouds(6), *clouds(4), **options)


def test_the_group_column_is_no_feature_and_the_test_file_may_lack_it(careless, tmp_path):
    X, y, _, groups = careless
    table = pd.DataFrame(X).add_prefix("x").assign(label=y)
    files = saved(tmp_path, table.assign(by=groups), table[:30])
    tables = psi_exact.read_tables(*files, label="label", group="by")
    assert (tables.groups.tolist(), "by" in tables.train.X) == (groups.tolist(), False)
    assert explain(*files, "--group", "by", "--model", "logistic", *QUICK).code == 0
