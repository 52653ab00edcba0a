"""The suite's cases of data values, and how `bench` counts and orders."""

import json

import numpy as np
import pandas as pd
import pytest
from command import run as command
from paths import ROOT
from scipy.stats import spearmanr
from sklearn.base import clone

import psi_exact

SAMPLE = ROOT / "tests" / "values_v1" / "nearest.json"


def test_version_1_is_still_read():
    case = psi_exact.load_case(SAMPLE)
    assert case.semivalues["shapley"].tolist() == pytest.approx([5 / 6, -1 / 6, 1 / 3])
    assert case.worth([[0, 0, 0], [0, 1, 1], [1, 1, 0]]).tolist() == [0, 0, 1]
    assert case.to_json() == SAMPLE.read_text()


@pytest.mark.parametrize("name", psi_exact.case_names("values"))
def test_stored_values_add_up_to_the_models_accuracy(name):
    case = psi_exact.load_case(name)
    accuracy = clone(case.model).fit(case.X, case.y).score(case.X_test, case.y_test)
    assert case.semivalues["shapley"].sum() == pytest.approx(accuracy, abs=1e-9)


def test_stored_values_are_what_real_refits_converge_to():
    assert command("bench", "--case", "values-nearest-100", "values-stump-100").code == 0
    options = {"samples": [1200], "seeds": 1, "score": "banzhaf"}
    runs = psi_exact.bench({}, ["values-bayes-200"], **options).set_index("method")
    assert runs["verdict"]["subsets"] == "pass"
    assert runs["rank_correlation"]["subsets"] > 0.5


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 2}, "in version 1"),
        ({"exact": {"shapley": [1, 0, 0], "banzhaf": [0.75, -0.25, 0.25]}}, "'shapley' do not fit the data"),
        ({"exact": {"shapley": [1], "banzhaf": [1]}}, "3 numbers"),
        ({"y": [0, 1]}, "a whole number for each row"),
        ({"model": "os.system"}, "must name a classifier"),
    ],
)
def test_a_faulty_case_is_refused(changes, message, tmp_path):
    document = json.loads(SAMPLE.read_text())
    del document["sha256"]
    (document if changes.keys() <= document.keys() else document["data"]).update(changes)
    (tmp_path / "mine.json").write_text(json.dumps(document))
    with pytest.raises(psi_exact.InputError, match=message):
        psi_exact.load_case(tmp_path / "mine.json")


def test_what_needs_a_network_is_refused():
    with pytest.raises(psi_exact.InputError, match="shapley or banzhaf"):
        psi_exact.bench({}, [SAMPLE])
    assert "no network" in command("export", "--network", SAMPLE, "--format", "cnf").err


def calls(method, case, **options):
    runs = psi_exact.bench({"mine": method}, [case], samples=[10], seeds=1, score="shapley", baselines=False, **options)
    assert runs["failure"].isna().all(), runs["failure"][0]
    return runs["calls"][0]


def test_every_way_to_ask_is_counted_once():
    def by_worth_and_fits(case, samples, seed):
        case.worth(np.ones((20 * samples, 3)))
        clone(case.model).fit(case.X, case.y)
        return [0] * 3

    def by_network_and_refits(case, samples, seed):
        worlds = case.draw(samples, np.random.default_rng(seed))
        case.fixed(worlds)
        case.recipe.fixed(worlds[:3])
        return [0] * 10

    assert calls(by_worth_and_fits, SAMPLE) == 201
    assert calls(by_network_and_refits, "refit-bernoulli", timeout=60) == 13
    assert calls(lambda *_: {"estimate": [0] * 3, "calls": 77}, SAMPLE) == 77
    assert np.isnan(calls(lambda *_: [0] * 3, SAMPLE))
    assert "fit" not in vars(type(psi_exact.load_case("refit-bernoulli").recipe.model))


def test_our_own_sampler_pays_for_each_label_that_it_puts_back():
    case, runs = psi_exact.load_case("worked"), psi_exact.bench({}, ["worked"], samples=[500], seeds=1)
    drawn = psi_exact.score(case.network, engine="sampling", samples=500, method="rejection")
    assert runs.set_index("method")["calls"]["rejection"] == 500 + drawn.estimates["ps"].accepted.sum()


def test_a_method_on_another_scale_wins_on_order():
    exact = psi_exact.load_case("values-nearest-100").semivalues["shapley"].to_numpy()
    guess = 50 * exact + np.random.default_rng(0).normal(0, 0.05, len(exact))
    methods = {"scaled": lambda *_: guess, "none": lambda *_: 0 * guess}
    runs = psi_exact.bench(methods, ["values-nearest-100"], samples=[1], seeds=1, score="shapley", baselines=False)
    assert runs["rms_error"][0] > runs["rms_error"][1]
    assert runs["rank_correlation"].tolist() == pytest.approx([spearmanr(guess, exact)[0], 0])
    shared = np.intersect1d(np.argsort(guess)[-10:], np.argsort(exact)[-10:])
    assert runs["precision_at_10"].tolist() == pytest.approx([len(shared) / 10, 0.1])


def test_the_summary_favours_no_method_that_fails_or_skips_a_case():
    lines = [("a", "good", 0.1), ("b", "good", 0.3), ("a", "flaky", 0.0), ("b", "flaky", None), ("a", "picky", 0.0)]
    runs = pd.DataFrame(lines, columns=["case", "method", "rms_error"]).assign(samples=1, seed=0, calls=20.0)
    assert psi_exact.bench_table(runs).splitlines()[-2:] == [
        "| mean of 2 cases | good | 1 | 20 | 0.2 | - | - | - | 1 |",
        "| mean of 2 cases | flaky | 1 | - | failed | - | - | - | 0 of 1 |",
    ]
    assert psi_exact.bench_figure(runs.assign(seconds=1)).axes[0].lines[0].get_xdata().tolist() == [20]
