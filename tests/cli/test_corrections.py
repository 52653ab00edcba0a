"""What the command says and writes once labels have been checked."""

import json

import pandas as pd
import pytest
from command import QUICK, SMALL, VOTES, explain, listed, refusal
from sklearn.naive_bayes import CategoricalNB

from psi_exact.analysis.reviewing.payoff import payoff
from psi_exact.analysis.verdicts import FEW, UNLIKELY
from psi_exact.tables.verified import fingerprint

PLANTED = VOTES[0].with_name("planted.csv")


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


@pytest.mark.parametrize(
    ("last", "prior", "verdict", "pays"),
    [
        ("kkk", 0.01, FEW, True),
        ("c" * 5 + "k" * 19 + "c", 0.01, FEW, False),
        ("k" * 18 + "cc", 0.01, FEW, True),
        ("k" * 20, 0.2, FEW, True),
        ("c" * 20, 0.9, UNLIKELY, False),
        ("c" * 20, 0.0, FEW, False),
    ],
)
def test_checking_pays_until_both_the_forecast_and_the_last_checks_say_no(last, prior, verdict, pays):
    verified = pd.DataFrame({"label": "k", "verified_label": list(last)})
    assert payoff(pd.DataFrame({"verdict": [verdict]}), pd.DataFrame({"prior": [prior] * 30}), verified).pays == pays


def test_fingerprints_stay_as_users_have_them_saved():
    assert fingerprint({"Units sold": "1.50", "city": "Zürich", "note": ""}) == "r7f43042d"
