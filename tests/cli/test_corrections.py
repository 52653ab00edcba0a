"""What the command says and writes once labels have been checked."""

import json

import pandas as pd
import pytest
from command import QUICK, SMALL, VOTES, explain, listed, refusal, saved
from sklearn.naive_bayes import CategoricalNB

from psi_exact.tables.verified import fingerprint

PLANTED = VOTES[0].with_name("planted.csv")
CARS = [path.parents[1] / "cars" / path.name for path in VOTES]


def test_the_corrected_file_and_the_gain_are_those_of_the_true_labels(tmp_path):
    files = ["--corrected", tmp_path / "new.csv", "--out", tmp_path / "out.json"]
    ran = explain(*VOTES, *QUICK, "--verified", PLANTED, "--holdout", "0.5", *files)
    train, test = map(pd.read_csv, VOTES)
    truth = pd.read_csv(PLANTED, index_col="train_row")["true_label"].combine_first(train["label"])
    assert (tmp_path / "new.csv").read_text() == train.assign(label=truth).to_csv(index=False)
    X, X_test = (table.drop(columns="label") == "y" for table in (train, test))
    before, after = (CategoricalNB().fit(X, y).predict(X_test) == test["label"] for y in (train["label"], truth))
    outcome = json.loads((tmp_path / "out.json").read_text())["outcome"]
    halves = outcome, outcome["holdout"]
    assert [half["rows"] for half in halves] == [36, 36]
    assert sorted(row for half in halves for row in half["fixed"]) == test.index[after & ~before].tolist()
    assert sum(36 * half["accuracy_after"] for half in halves) == pytest.approx(after.sum())
    assert "On 36 held-out rows" in ran.out


def test_without_held_out_rows_no_gain_is_claimed():
    words = explain(*VOTES, *QUICK, "--verified", PLANTED, "--show", "1").words
    assert "overstate the gain. --holdout measures it" in words
    assert "accuracy" not in words


def test_held_out_rows_change_no_score(tmp_path):
    assert listed(tmp_path, *SMALL, *QUICK, "--holdout", VOTES[1]).equals(listed(tmp_path, *SMALL, *QUICK))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([*SMALL, "--holdout", SMALL[1]], "same rows"),
        ([*SMALL, "--holdout", "50%"], "such as 0.5"),
        ([*SMALL, "--holdout", "0.999"], "no test row to explain"),
        ([SMALL[0], "--holdout", "0.5"], "needs a TEST file"),
        ([*SMALL, "--corrected", "new.csv"], "--verified"),
        ([*SMALL, "--cleaned", SMALL[0]], "input file"),
        ([*SMALL, "--cleaned", "new.csv", "--out", "new.changes.csv"], "the same file"),
        ([*SMALL, "--test-weight", "label"], "the same column"),
        ([*SMALL, "--verified", PLANTED, "--corrected", SMALL[1]], "input file"),
    ],
)
def test_a_bad_holdout_or_corrected_file_names_its_cause(options, cause):
    assert cause in refusal(*options, *QUICK)


def test_a_fingerprint_follows_the_rows_contents_and_not_their_form(tmp_path):
    out = listed(tmp_path, *SMALL, *QUICK)
    out.assign(verified_label=out["label"]).to_csv(checked := tmp_path / "checked.csv", index=False)
    train = pd.read_csv(SMALL[0]).iloc[:, ::-1].replace("y", "Y")
    train.to_parquet(path := tmp_path / "train.parquet")
    assert explain(path, SMALL[1], *QUICK, "--verified", checked).code == 0
    train.assign(crime=train["crime"].map({"Y": "n", "n": "Y"})).to_parquet(path)
    assert "other contents than when it was checked" in refusal(path, SMALL[1], *QUICK, "--verified", checked)


def test_the_cleaned_file_is_another_file_and_its_changes_are_listed(tmp_path):
    planted = pd.read_csv(CARS[0].with_name("planted.csv"), index_col="train_row")["true_label"]
    train = pd.read_csv(CARS[0])
    truth = planted.combine_first(train["label"])
    truth[:60].rename("verified_label").to_csv(checked := tmp_path / "checked.csv", index_label="train_row")
    files = ["--corrected", tmp_path / "corrected.csv", "--cleaned", tmp_path / "cleaned.csv"]
    ran = explain(*CARS, "--model", "logistic", "--verified", checked, "--holdout", "0.5", "--rows", "0", *files)
    corrected, cleaned = map(pd.read_csv, files[1::2])
    changes = pd.read_csv(tmp_path / "cleaned.changes.csv", index_col="train_row")
    assert corrected["label"].tolist() == [*truth[:60], *train["label"][60:]]
    assert cleaned.equals(corrected.assign(label=changes["cleaned_label"].combine_first(corrected["label"])))
    assert changes["label"].equals(train["label"][changes.index])
    assert (changes.index.min() >= 60) & (changes["wrong"].min() > 0.5)
    assert (cleaned["label"] != truth).sum() < (corrected["label"] != truth).sum() / 2
    assert f"Cleaned: {len(changes)} unchecked labels changed too. On 16" in ran.words


def test_a_column_of_weights_is_no_feature_and_weighs_the_outcome(tmp_path):
    train, test = map(pd.read_csv, VOTES)
    weights = 1.5 * (test.index % 3)
    plain = listed(tmp_path, *VOTES, *QUICK, "--verified", PLANTED)
    files = saved(tmp_path, train.assign(Cost=train.index), test.assign(cost=weights))
    assert listed(tmp_path, *files, *QUICK, "--verified", PLANTED, "--test-weight", "cost")["ps"].equals(plain["ps"])
    files = saved(tmp_path, train, test.assign(cost=weights))
    ran = explain(*files, *QUICK, "--verified", PLANTED, "--test-weight", "cost", "--out", tmp_path / "out.json")
    X, X_test = (table.drop(columns="label") == "y" for table in (train, test))
    wanted = CategoricalNB().fit(X, train["label"]).score(X_test, test["label"], weights)
    assert json.loads((tmp_path / "out.json").read_text())["outcome"]["weighted_before"] == pytest.approx(wanted)
    assert f"Weighted accuracy went from {wanted:.1%}" in ran.words
    assert "cost" not in ran.err


@pytest.mark.parametrize(
    ("cell", "cause"), [("-1", "no weight"), ("", "has no weight"), ("much", "much"), ("0", "any weight")]
)
def test_weights_that_cannot_be_used_are_refused(tmp_path, cell, cause):
    train, test = map(pd.read_csv, SMALL)
    assert cause in refusal(*saved(tmp_path, train, test.assign(cost=cell)), *QUICK, "--test-weight", "cost")


def test_the_first_lines_say_what_the_data_can_tell():
    words = explain(*CARS, "--rows", "0").words
    assert "Expect about" in words
    assert "The test labels look more careful" in words
    words = explain(*SMALL, "--no-trust-test", "--rows", "0").words
    assert "cannot tell how many of the 20 training labels are wrong" in words
    assert "test labels" not in words


def test_fingerprints_stay_as_users_have_them_saved():
    assert fingerprint({"Units sold": "1.50", "city": "Zürich", "note": ""}) == "r7f43042d"
