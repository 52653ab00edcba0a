"""With many errors and no file to write, the command scores only some. A run that scores all is the oracle."""

import re

import numpy as np
import pandas as pd
import pytest
from command import explain, saved

from psi_exact.analysis.error_sample import ranks_in_turn, stands_for
from psi_exact.cli.labels import explaining, reviewing
from psi_exact.cli.main import build_parser

SCORED = 40
OPTIONS = ["--model", "logistic", "--exact-for", "gray-box", "--resolution", "50", "--show", "1"]


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Shop c says yes to everything, and a few test rows have a shop that no training row has."""
    monkeypatch.setattr(explaining, "ENOUGH_ERRORS", SCORED)
    monkeypatch.setattr(reviewing, "ENOUGH_ERRORS", SCORED)
    rng, n = np.random.default_rng(0), 1200
    table = pd.DataFrame(rng.normal(size=(n, 2)), columns=["u", "v"]).assign(shop=rng.choice([*"abcde"], n))
    table["label"] = np.where(table["u"] + table["v"] + 0.7 * rng.normal(size=n) > 0, "yes", "no")
    train, test = table[:500].copy(), table[500:].copy()
    train.loc[train["shop"] == "c", "label"] = "yes"
    test.loc[test.index[::25], "shop"] = "z"
    return saved(tmp_path, train, test)


def number(pattern, ran):
    return int(re.search(pattern, ran.words)[1])


def test_facts_are_counted_for_all_errors_and_chances_estimated(files, tmp_path):
    some, every = explain(*files, *OPTIONS), explain(*files, *OPTIONS, "--out", tmp_path / "out.csv")
    n_errors = number(r"gets (\d+) of", every)
    assert n_errors > 3 * SCORED
    assert pd.read_csv(tmp_path / "out.csv")["test_row"].nunique() == n_errors
    assert f"{SCORED} of the {n_errors} errors were scored" in some.words
    assert "were scored" not in every.words
    for exact in (
        r"gets (\d+) of",
        r"They cause (\d+) errors",
        r"(\d+) test rows \([^)]*\) are unlike",
        r"for all (\d+)",
    ):
        assert number(exact, some) == number(exact, every)
    for estimated in (r"should fix about (\d+)", r"stands out for (?:about )?(\d+)"):
        assert abs(number(estimated, some) - number(estimated, every)) <= 0.1 * n_errors
    assert "stands out for about" in some.words


def test_asking_to_see_more_errors_scores_them(files):
    assert "were scored" not in explain(*files, *OPTIONS, "--show", "1000").words


def test_a_review_starts_on_the_sample_and_then_scores_all(files):
    options = build_parser().parse_args(map(str, ["review", *files, "--label", "label", *OPTIONS[:-2]]))
    with reviewing.opened_review(options) as review:
        first = review.round()
        review.finish(may_replace=True)  # which waits for the scores
        whole = review.round()
    assert (first["scored"], len(first["content"]["errors"])) == (-1, SCORED)
    assert (whole["scored"], whole["content"]["skipped"]) == (0, [])
    names = [[error["name"] for error in one["content"]["errors"]] for one in (first, whole)]
    assert sorted(names[0] + first["content"]["skipped"]) == sorted(names[1])


@pytest.mark.parametrize("n_errors", [201, 2404, 15_000])
def test_any_start_has_the_narrowest_misses_and_stands_for_the_rest(n_errors):
    ranks = ranks_in_turn(n_errors)
    assert sorted(ranks) == list(range(n_errors))
    assert set(ranks[:100]) >= set(range(50))
    weights = stands_for(n_errors, list(range(100)), list(range(100, n_errors)))
    assert weights.sum() == n_errors
    assert weights @ ranks[:100] / n_errors == pytest.approx((n_errors - 1) / 2, rel=0.01)
