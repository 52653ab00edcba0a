import itertools
import re
import shlex
import sys

import numpy as np
import pandas as pd
import pytest
import samplers
from paths import ROOT

import psi_exact
from psi_exact import validate
from psi_exact.cli.main import main
from psi_exact.validation.orders import rank_agreement, top_overlap

WORKED = psi_exact.load_case("worked")
PS = np.array([31 / 43, 22 / 31, 13 / 49])
GOOD = "row,estimate,hits,trials\n0,0.721,721,1000\n1,0.71,710,1000\n2,0.265,265,1000\n"


def right(case, samples, seed):
    return samplers.estimates(case, samples, seed, ["counts"])["counts"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    return tmp_path


def test_a_right_sampler_fails_in_at_most_1_percent_of_1000_runs():
    assert max(samplers.failures(samplers.RIGHT, 4000, 1000).values(), default=0) <= 10


def test_each_mistake_is_caught_in_95_percent_of_runs():
    failed = samplers.failures(samplers.MISTAKES, 100_000, 40)
    assert all(failed[mistake] >= 38 for mistake in samplers.MISTAKES), failed


@pytest.mark.parametrize("shared", [False, True])
def test_the_level_holds_with_few_trials_and_shared_worlds(shared):
    rng, exact, failed = np.random.default_rng(0), np.linspace(0.02, 0.9, 20), 0
    for _ in range(300):
        hits = (rng.random((30, 1 if shared else 20)) < exact).sum(axis=0)
        failed += bool(validate(samplers.counted(hits, np.full(20, 30)), exact, level=0.1).faults)
    assert 0 < failed <= 30


@pytest.mark.parametrize("form", [dict, samplers.with_stderr])
def test_the_stated_bias_is_caught_and_half_of_it_often_is_not(form):
    rng, trials = np.random.default_rng(0), np.array([5000, 50, 50])

    def run(bias):
        return validate(form(samplers.counted(rng.binomial(trials, PS + bias), trials)), PS)

    stated = run(0).detectable_bias
    assert min(sum(not run(sign * stated) for _ in range(100)) for sign in (1, -1)) >= 90
    assert sum(not run(stated / 2) for _ in range(100)) < 50


def test_the_measures():
    verdict = validate({"estimate": [0.5, 0.2, 0.3, np.nan], "stderr": 0.1}, [0.4, 0.4, 0.1, 0.0], top=2)
    assert (verdict.passed, verdict.tested, verdict.blank) == (True, 3, 1)
    found = verdict.largest_error, verdict.bias, verdict.coverage, verdict.rank_agreement, verdict.top_overlap
    assert found == pytest.approx((0.2, 0.1 / 3, 1 / 3, 0, 0.5))


@pytest.mark.parametrize("seed", range(20))
def test_ranks_respect_ties(seed):
    rng = np.random.default_rng(seed)
    estimate, exact = rng.integers(3, size=(2, 5)) / 3
    pairs = [(i, j) for i in range(5) for j in range(5) if exact[i] > exact[j]]
    blurred = exact * (1 + 1e-13 * rng.random(5))
    signs = [np.sign(estimate[i] - estimate[j]) for i, j in pairs]
    assert rank_agreement(estimate, blurred) == (pytest.approx(np.mean(signs)) if pairs else None)
    tops = [set(order[:2]) for order in itertools.permutations(range(5)) if (np.diff(exact[list(order)]) <= 0).all()]
    distinct = estimate + np.arange(5) / 100
    assert top_overlap(distinct, blurred, 2) == max(len(top & set(distinct.argsort()[-2:])) for top in tops) / 2
    assert top_overlap(exact, blurred, 2) == pytest.approx(1)


def test_equal_estimates_earn_only_their_share_of_the_top():
    assert top_overlap(np.zeros(10), np.arange(10) / 10, 2) == pytest.approx(0.2)


def test_a_failure_names_the_score_that_fits():
    verdict = validate(samplers.estimates(WORKED, 100_000, 0, ["pn for ps"])["pn for ps"], WORKED)
    assert "match pn instead" in str(verdict)
    assert validate({"estimate": 1 - PS, "stderr": 0.001}, WORKED).matches == ("1 - ps",)


def test_saying_nothing_is_no_pass():
    assert not validate({"estimate": [np.nan] * 3, "stderr": np.nan}, WORKED)
    assert not validate({"estimate": [0, 0, 0], "stderr": 0}, WORKED)
    assert not validate({"estimate": [0, *PS[1:]], "stderr": [0, 0.01, 0.01]}, WORKED)


@pytest.mark.parametrize(
    ("estimates", "untested"),
    [
        ({"estimate": [np.nan, *PS[1:]], "stderr": 0.01}, 1),
        ({"estimate": [0, *PS[1:]], "stderr": [0, 0.01, 0.01], "trials": [2, 900, 900]}, 1),
        ({"estimate": [0.1, 0.1, PS[2]], "stderr": [5, 5, 0.01]}, 2),
        (samplers.counted(np.ones(3), np.ones(3)), 3),
        (lambda case, samples, seed: right(case, samples, seed)["estimate"] * [1, 1, np.nan], 1),
    ],
)
def test_rows_that_were_not_tested_are_no_pass_and_no_failure(estimates, untested):
    verdict = validate(estimates, WORKED, samples=[1000, 10_000], seeds=3)
    assert (bool(verdict), verdict.verdict, verdict.untested) == (False, "inconclusive", untested)
    assert str(verdict).startswith("INCONCLUSIVE")


def test_a_row_that_cannot_be_wrong_may_be_blank():
    assert validate({"estimate": [np.nan, 0.5], "stderr": 0.01}, [0, 0.5])


def test_estimates_that_are_no_probabilities_fail_whatever_their_stderr():
    verdict = validate({"estimate": 100 * PS, "stderr": 50}, WORKED)
    assert verdict.verdict == "fail"
    assert "such as 72.1. If they are percentages" in str(verdict)
    assert validate({"estimate": [1.004, 0.5], "stderr": 0.01}, [1, 0.5])


def test_a_gray_box_is_named_as_a_stand_in():
    assert "stand-in" in str(validate({"estimate": np.ones(10), "stderr": 0.01}, "gray-logistic-10"))
    assert "stand-in" not in str(validate({"estimate": np.ones(10), "stderr": 0.01}, "refit-knn"))


def test_degrees_of_freedom_widen_the_test():
    estimates = {"estimate": PS + 0.005, "stderr": 0.001}
    assert not validate(estimates, WORKED)
    assert validate(estimates | {"df": 3}, WORKED)


def test_tiny_scores_are_held_to_their_own_size():
    case = psi_exact.load_case("rare-1e-100")
    pns = case.exact.pns.astype(float)
    assert validate({"estimate": pns * 1.01, "stderr": pns / 100}, case, score="pns")
    assert not validate({"estimate": pns * 1.1, "stderr": pns / 100}, case, score="pns")


@pytest.mark.parametrize("name", ["ten-classes", "refit-stump-cars", "rare-1e-100", "rare-window-40"])
def test_our_importance_sampler_passes(name):
    case = psi_exact.load_case(name)
    scores = psi_exact.score(case.network, engine="sampling", samples=20_000)
    for score in ("ps", "pn", "pns", "posterior", "blame"):
        psi_exact.assert_valid(scores, case, score=score)
    with pytest.raises(psi_exact.InputError, match="estimates themselves"):
        validate(scores, scores)


@pytest.mark.parametrize(
    ("sampler", "fault"),
    [
        (lambda case, samples, seed: right(case, 1000, seed), "does not fall"),
        (lambda case, samples, seed: right(case, samples, seed)["estimate"] + 0.03, "does not fall"),
        (lambda case, samples, seed: right(case, samples, 0), "Use the seed|does not fall"),
        (lambda case, samples, seed: samplers.with_stderr(right(case, samples, seed), 0.01), "stated uncertainty"),
    ],
)
def test_a_function_is_run_at_several_budgets(sampler, fault):
    with pytest.raises(AssertionError, match=f"(?s)On the case worked.*({fault})"):
        psi_exact.assert_valid(sampler)


def test_too_few_accepted_worlds_do_not_count_against_the_slope():
    verdict = validate(right, "rare-1e-3", samples=[100, 1000, 20_000])
    assert not verdict.faults
    assert "not measured" in str(verdict)
    assert validate(right, WORKED, samples=[1, 3, 1000, 10_000]).convergence.samples == [1000, 10_000]


def test_bare_estimates_of_a_function_are_tested_for_their_slope_only():
    verdict = validate(lambda *run: right(*run)["estimate"], WORKED)
    assert verdict.passed
    assert "only the fall of the error was tested" in str(verdict)


@pytest.mark.parametrize(
    ("text", "status", "message"),
    [
        (GOOD, 0, "The smallest bias that it could have seen is 0.068"),
        ("Row,Estimate,StdErr\n2,.265,.01\n0,.72,.01\n1,,\n", 1, "1 of the 3 rows were not tested"),
        (GOOD.replace("\n1,", "\n,,,\n1,"), 0, "PASS: ps on 3 rows"),
        (GOOD.replace("0.265,265,1000", "NaN,0,0"), 1, "INCONCLUSIVE"),
        (GOOD.replace("0.265,265", "0.365,365"), 1, "row 2: estimate 0.365, exact 0.265306"),
        (GOOD.replace("265,1000", "265,100000"), 2, "not the worlds drawn"),
        (GOOD.replace("265,1000", "265.5,1000"), 2, "whole hits"),
        (GOOD.replace("0.265", ""), 2, "blank estimate"),
        (GOOD.replace("0.265", "26.5%"), 2, "data line 3"),
        (GOOD.replace("\n0,", "\n3,"), 2, "counted from 0"),
        (GOOD.replace("\n0,", "\n1,"), 2, "repeated: '1'; missing: '0'"),
        ("row,estimate\n0,.7\n1,.7\n2,.3\n", 2, "or else stderr"),
        ("row,estimate,stderr\n0,.7,.1\n1,.7,\n2,.3,.1\n", 2, "Row 1 has neither"),
        ("row,estimate,stderr\n0,.7,.1\n1,.7,-1\n2,.3,.1\n", 2, "below 0"),
        ("row,ps\n0,.7\n", 2, "column named estimate"),
    ],
)
def test_the_command(text, status, message, folder, capsys):
    (folder / "mine.csv").write_text(text)
    assert main(["validate", "mine.csv", "--case", "worked"]) == status
    assert message in "".join(capsys.readouterr())


def test_the_docs_page_runs(folder, capsys):
    page, names = (ROOT / "docs/reference/validation.md").read_text(), {}
    blocks = re.findall(r"```python\n(.*?)```", page, re.S)
    assert len(blocks[0].splitlines()) <= 20
    for block in blocks:
        exec(block, names)
    names["test_my_sampler"]()
    assert re.search(r"```text\n(.*?)```", page, re.S)[1] in capsys.readouterr().out
    assert (folder / "convergence.png").read_bytes().startswith(b"\x89PNG")
    for command in re.findall(r"^psi-exact (.*)", page, re.M):
        assert main(shlex.split(command)) == 0, command


PROGRAM = """
import json, random, sys
case, samples = json.load(open(sys.argv[1])), int(sys.argv[2])
assert "exact" not in case and case["name"] == "worked"
random.seed(sys.argv[3])
print("row,estimate,hits,trials")
for row, ps in enumerate([31 / 43, 22 / 31, 13 / 49]):
    hits = sum(random.random() < ps for _ in range(samples))
    print(row, hits / samples, hits, samples, sep=",")
"""


def test_bench_and_validate_run_a_program(folder):
    (folder / "my sampler.py").write_text(PROGRAM)
    options = ["--method", f"{shlex.quote(sys.executable)} -S 'my sampler.py' {{case}} {{samples}} {{seed}}"]
    options += ["--case", "worked", "--samples", "100", "10000", "--seeds", "3"]
    assert main(["bench", *options]) == 0
    runs = pd.read_csv("bench.csv", dtype={"suite_version": str})
    assert set(runs["suite_version"]) == {"3.0"}
    assert runs["method"].unique().tolist() == [options[1], "rejection", "importance", "normal", "zeros"]
    errors = runs.groupby(["method", "samples"])["rms_error"].mean()
    assert errors[options[1], 10000] < errors[options[1], 100] / 3
    assert errors["zeros", 100] == pytest.approx(np.sqrt(np.mean(PS**2)))
    assert set(runs[runs["method"] == options[1]]["verdict"]) == {"pass"}
    assert "| worked | zeros | 100 | - | 0.604 |" in (folder / "bench.table.md").read_text(encoding="utf-8")
    assert (folder / "bench.table.tex").read_text().startswith(r"\begin{tabular}")
    assert not (folder / "bench.partial.csv").exists()
    assert (folder / "bench.png").read_bytes().startswith(b"\x89PNG")
    assert main(["validate", *options, "--plot", "errors.svg"]) == 0
    assert "<svg" in (folder / "errors.svg").read_text()


def test_a_failing_run_costs_no_other(folder, capsys):
    (folder / "flaky.py").write_text("def guess(case, samples, seed):\n    return [0.5 / seed] * 3\n")
    assert main(["bench", "--method", "flaky:guess", "--case", "worked", "--samples", "10", "--out", "x.csv"]) == 1
    assert "ZeroDivisionError" in capsys.readouterr().err
    assert pd.read_csv("x.csv")["rms_error"].isna().tolist() == [True] + [False] * 14


def test_the_normal_baseline_is_close_where_many_rows_add_up():
    runs = psi_exact.bench({}, ["gray-logistic-3000", "parity-8"], samples=[10], seeds=1).set_index(["case", "method"])
    assert runs["rms_error"]["gray-logistic-3000", "normal"] < runs["rms_error"]["gray-logistic-3000", "zeros"] / 5
    assert ("parity-8", "normal") not in runs.index


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--method nowhere:sampler", "Cannot load"),
        ("--method sampler.py", "neither module:function"),
        ("--method math:pi", "no function pi"),
        ("--method math:hypot --tag easy", "A tag must be one of"),
        ("--method math:hypot --plot plot.txt", "must end in"),
        ("--out x.csv", "need --method"),
    ],
)
def test_bench_refusals(options, message, folder, capsys):
    assert main(["bench", *options.split()]) == 2
    assert message in capsys.readouterr().err
    assert not list(folder.iterdir())
