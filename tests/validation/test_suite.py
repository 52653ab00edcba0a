"""The published values, checked from the JSON alone by code that shares nothing with the package."""

import hashlib
import json
from fractions import Fraction

import numpy as np
import pytest
from oracles import NAMES, assert_scores, by_definition, refitting, sums_exactly, with_a_residual
from paths import ROOT
from random_networks import random_network, random_residual_network
from scipy.signal import fftconvolve
from sklearn.utils import all_estimators

import psi_exact
from psi_exact import Case
from psi_exact.cli.main import main
from psi_exact.validation.suite import DIAGNOSTIC, SUITE_VERSION

FOLDER = ROOT / "datasets" / "cases"
FILES = {path.stem: json.loads(path.read_text()) for path in sorted(FOLDER.glob("*.json"))}
SAMPLES = ROOT / "tests" / "cases_v1"
COIN = {"offsets": [-1, 1], "chances": ["2/3", "1/3"]}
LEAST = json.loads((SAMPLES / "least.json").read_text())
DIGESTS = {"1.0": "3d7c0fe08bce401e", "2.0": "09c2f89ae84e610c", "3.0": "dd065186b7c8e5e1"}
ADDED_IN_2 = {"large-refit", "shared-cause"}  # tags


def named(condition):
    return [name for name, file in FILES.items() if condition(file)]


def problem(file):
    """The observed classes, and the prior as rows x classes."""
    n_rows, n_classes = len(file["exact"]["ps"]), len(file.get("classes", "01"))
    observed, prior = file.get("observed", [0] * n_rows), file["prior"]
    prior = [prior] * n_rows if isinstance(prior, str) else prior
    if isinstance(prior[0], list):
        return observed, [[Fraction(p) for p in row] for row in prior]
    doubts = zip(map(Fraction, prior), observed, strict=True)
    return observed, [[1 - p if c == y else p / (n_classes - 1) for c in range(n_classes)] for p, y in doubts]


def tally(file):
    """Weights and prior, with each row's observed class first."""
    observed, prior = problem(file)
    weights = [
        row if isinstance(row, list) else [row * (c != y) for c in range(2)]
        for row, y in zip(file["network"]["weights"], observed, strict=True)
    ]
    return [[[r[y], *r[:y], *r[y + 1 :]] for r, y in zip(table, observed, strict=True)] for table in (weights, prior)]


def walk(network, world):
    node = network.get("root", 0)
    for row, layer in zip(network["rows"], network["layers"], strict=True):
        node = layer[node][world[row]]
    return node == 1


def stored(file, name):
    return np.array([float(Fraction(number)) for number in file["exact"][name]])


def without_rows(file):
    return file | {"data": {key: value for key, value in file["data"].items() if key not in ("X", "x", "standardized")}}


@pytest.mark.parametrize("name", named(lambda file: "credit" in file and "gray-box" in file["tags"]))
def test_a_gray_box_holds_the_data_on_which_its_model_errs(name):
    case = psi_exact.load_case(name)
    assert not case.recipe.fixed([case.observed])[0]
    if case.prior.shape[1] == 2 and len(case.observed) < 3000:
        assert case.recipe.fixed([np.where(case.weights.max(axis=1) > 0, 1 - case.observed, case.observed)])[0]


def test_the_suite_is_frozen_under_its_version():
    values = {path.stem: json.loads(path.read_text()) for path in sorted(FOLDER.glob("values/*.json"))}
    second = {name: without_rows(file) if "gray-box" in file["tags"] else file for name, file in FILES.items()}
    first = {name: file for name, file in second.items() if not ADDED_IN_2 & set(file["tags"])}
    for version, files in {"1.0": first, "2.0": second, SUITE_VERSION: FILES | values}.items():
        assert hashlib.sha256(json.dumps(files, sort_keys=True).encode()).hexdigest()[:16] == DIGESTS[version]
    assert (psi_exact.case_names(), psi_exact.case_names("values")) == (sorted(FILES), sorted(values))
    assert f"Version {SUITE_VERSION} has {len(FILES | values)} cases" in (ROOT / "docs/reference/suite.md").read_text()
    assert named(lambda file: "credit" in file) == named(lambda file: "X" in file.get("data", ()))
    assert set(named(lambda file: "diagnostic" in file["tags"])) == set(DIAGNOSTIC)
    assert (abs(stored(FILES["diagnostic-240"], "ps") - 0.5) < 0.35).all()


def is_recipe(file):
    return file["network"]["kind"] == "refit"


def test_bench_rechecks_the_cases(capsys):
    names = [*named(lambda file: not is_recipe(file)), "refit-bayes-100"]  # the other recipes take half a minute
    assert main(["bench", "--case", *names]) == 0
    assert f"{len(names)} of {len(names)} cases agree" in capsys.readouterr().out


def is_threshold(file):
    return file["network"]["kind"] == "threshold" and "cause" not in file


@pytest.mark.parametrize("name", named(lambda file: is_threshold(file) and isinstance(file["exact"]["p_fixed"], str)))
def test_thresholds_in_whole_numbers(name):
    weights, prior = tally(FILES[name])
    expected = sums_exactly(weights, FILES[name]["network"]["threshold"], prior)
    for score in NAMES:
        assert stored(FILES[name], score).tolist() == expected[score].tolist()


@pytest.mark.parametrize("name", named(lambda file: is_threshold(file) and isinstance(file["exact"]["p_fixed"], float)))
def test_large_gray_boxes_by_convolution(name):
    file = FILES[name]
    weights, prior = (np.array(table, dtype=kind) for table, kind in zip(tally(file), (int, float), strict=True))
    row = int(stored(file, "ps").argmax())
    lowest = np.delete(weights.min(axis=1), row).sum()
    parts = [np.bincount(w - w.min(), p) for i, (w, p) in enumerate(zip(weights, prior, strict=True)) if i != row]
    while len(parts) > 1:
        parts = [*map(fftconvolve, parts[::2], parts[1::2]), *parts[len(parts) // 2 * 2 :]]
    fixes = np.array([parts[0][file["network"]["threshold"] - w - lowest :].sum() for w in weights[row]])
    ps = prior[row, 1:] @ np.maximum(fixes[1:] - fixes[0], 0) / (prior[row, 1:] @ fixes[1:])
    assert file["exact"]["p_fixed"] == pytest.approx(prior[row] @ fixes, abs=1e-9)
    assert file["exact"]["ps"][row] == pytest.approx(ps, abs=1e-9)


@pytest.mark.parametrize("name", named(lambda file: file["network"]["kind"] == "diagram"))
def test_diagrams_by_adding_up_paths(name):
    file = FILES[name]
    (observed, prior), network = problem(file), file["network"]
    row = int(stored(file, "ps").argmax())
    pairs = {(0, 0, False): Fraction(1)}  # the node in Y, the node with the label put back, and whether it is wrong
    for i, layer in zip(network["rows"], network["layers"], strict=True):
        before, pairs = pairs, {}
        for (node, twin, wrong), mass in before.items():
            for c, chance in enumerate(prior[i]):
                kept = observed[i] if i == row else c
                key = layer[node][c], layer[twin][kept], wrong or c != kept
                pairs[key] = pairs.get(key, 0) + mass * chance
    assert Fraction(file["exact"]["p_fixed"]) == sum(mass for key, mass in pairs.items() if key[0])
    assert Fraction(file["exact"]["ps"][row]) == pairs[1, 0, True] / (pairs[1, 0, True] + pairs.get((1, 1, True), 0))


@pytest.mark.parametrize("name", named(lambda file: "refit" in file["tags"] and "large-refit" not in file["tags"]))
def test_refit_cases_are_what_their_models_do(name):
    file, rng = FILES[name], np.random.default_rng(0)
    data, case = file["data"], psi_exact.load_case(name)
    model = dict(all_estimators("classifier"))[data["model"]](**data["parameters"])
    fixed = refitting(model, np.array(data["X"]), np.array([data["x"]]), file["classes"].index(data["expected"]))
    worlds = np.where(
        rng.random((60, len(case.observed))) < 0.6,
        case.observed,
        rng.integers(len(file["classes"]), size=(60, len(case.observed))),
    )
    expected = [bool(fixed(tuple(world))) for world in worlds]
    assert 0 < sum(expected) < len(worlds)
    assert case.fixed(worlds).tolist() == expected
    assert is_threshold(file) or [walk(file["network"], world) for world in worlds] == expected


@pytest.mark.parametrize("name", named(lambda file: "large-refit" in file["tags"] and "cause" not in file))
def test_large_refit_cases_are_what_their_models_do(name):
    file, case = FILES[name], psi_exact.load_case(name)
    data, worlds = file["data"], case.draw(2000 if len(case.observed) < 2000 else 200, np.random.default_rng(0))
    model = dict(all_estimators("classifier"))[data["model"]](**data["parameters"])
    fixed = refitting(model, np.array(data["X"]), np.array([data["x"]]), file["classes"].index(data["expected"]))
    outcomes, p_fixed = case.fixed(worlds), float(case.exact.p_fixed)
    assert outcomes.mean() == pytest.approx(p_fixed, abs=4 * np.sqrt(p_fixed / len(worlds)))
    chosen = np.concatenate([np.flatnonzero(outcomes)[:4], np.flatnonzero(~outcomes)[:4]])
    assert [fixed(world) for world in worlds[chosen]] == outcomes[chosen].tolist()
    assert case.recipe.fixed(worlds[chosen[[0, -1]]]).tolist() == [True, False]


def test_a_shared_cause_as_a_sum_over_its_states():
    file, p_fixed, causes = FILES["cause-worked"], 0, 0
    for chance, prior in zip(file["cause"]["chances"], file["cause"]["priors"], strict=True):
        weights, table = tally(file | {"prior": prior})
        given = sums_exactly(weights, file["network"]["threshold"], table)
        share = Fraction(chance) * np.exp(given["log_p_fixed"])
        p_fixed, causes = p_fixed + share, causes + share * given["blame"]
    assert float(Fraction(file["exact"]["p_fixed"])) == pytest.approx(p_fixed, abs=1e-12)
    np.testing.assert_allclose(stored(file, "blame"), causes / p_fixed, atol=1e-12)


def test_group_ps_is_a_score_that_samplers_are_held_to():
    runs = psi_exact.bench({}, ["annotators-60"], samples=[20_000], seeds=1, score="group_ps").set_index("method")
    assert runs["verdict"]["rejection"] == "pass"
    assert runs["rms_error"]["rejection"] < runs["rms_error"]["zeros"] / 20
    with pytest.raises(psi_exact.InputError, match="with groups"):
        psi_exact.validate({"estimate": [1], "stderr": 1}, "worked", score="group_ps")


NEAREST = {"model": "KNeighborsClassifier", "parameters": {"n_neighbors": 3}, "X": [[0], [1], [2], [9]], "x": [1]}
RECIPE = {"version": 3, "exact_for": "refit", "observed": [0, 0, 0, 1], "prior": [*LEAST["prior"], 0]}
RECIPE |= {"network": {"kind": "refit"}, "data": NEAREST | {"expected": 1}}


def test_a_recipe_is_built_and_its_data_is_part_of_the_problem():
    written = json.loads(Case(LEAST | RECIPE).to_json())
    assert (written["network"], written["exact"]["ps"][0]) == ({"kind": "refit"}, "31/43")
    with pytest.raises(psi_exact.InputError, match="sha256"):
        Case(written | {"data": written["data"] | {"x": [8]}})


@pytest.mark.parametrize("seed", range(30))
def test_any_network_survives_its_file(seed):
    network, fixed, prior = random_network(seed)
    case = Case(json.loads(Case.of(network, prior).to_json()))
    assert_scores(psi_exact.score(case.network), by_definition(fixed, network.observed, np.array(prior, dtype=float)))
    assert case.exact.ps.tolist() == psi_exact.score(network, prior, arithmetic="rational").ps.tolist()
    worlds = np.random.default_rng(seed).integers(len(prior[0]), size=(20, len(prior)))
    assert case.fixed(worlds).tolist() == [fixed(world) for world in worlds]


@pytest.mark.parametrize("name", ["threshold", "diagram", "floats"])
def test_version_1_is_still_read(name):
    path = SAMPLES / f"{name}.json"
    case = psi_exact.load_case(path)
    np.testing.assert_allclose(psi_exact.score(case.network).ps, stored(json.loads(path.read_text()), "ps"), atol=1e-9)
    assert case.to_json() == path.read_text()


@pytest.mark.parametrize("seed", range(12))
def test_a_residual_survives_its_file(seed):
    network, fixed, _ = random_residual_network(seed)
    case = Case(json.loads(Case.of(network, 0.25).to_json()))
    (residual,), rng = case.residuals, np.random.default_rng(seed)
    assert case.document["version"] == 2
    assert case.recheck() == []
    expected = with_a_residual(fixed, case.observed, case.prior, residual.offsets, network.rule.residuals[0].chances)
    assert_scores(psi_exact.score(case.network), expected)
    worlds = np.vstack([case.observed, rng.integers(len(network.classes), size=(20, len(case.observed)))])
    offsets = rng.choice(residual.offsets, len(worlds), p=residual.chances)
    assert case.fixed(worlds, offsets).tolist() == list(map(fixed, worlds, offsets))


def test_version_2_is_still_read():
    path = ROOT / "tests" / "cases_v2" / "residual.json"
    case = psi_exact.load_case(path)
    # One change needs the offset 1, two changes need it too, and three need none.
    assert case.exact.p_fixed == Fraction(216, 1000) + (1 - Fraction(216 + 14, 1000)) / 3
    assert case.to_json() == path.read_text()
    assert set(psi_exact.bench({}, [path], samples=[2000], seeds=1)["verdict"].dropna()) == {"pass"}
    for residual, cause in [(None, "has a residual"), ([0], "no offset for"), ([1, 1], "for each world")]:
        with pytest.raises(psi_exact.InputError, match=cause):
            case.fixed([[1, 0, 0]], residual)


def test_a_repeated_key_is_refused(tmp_path):
    (tmp_path / "mine.json").write_text(json.dumps(LEAST).replace('"threshold": 2', '"threshold": 2, "threshold": 3'))
    with pytest.raises(psi_exact.InputError, match="'threshold' more than once"):
        psi_exact.load_case(tmp_path / "mine.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_least_case_gets_its_values(encoding, tmp_path):
    (tmp_path / "mine.json").write_text(json.dumps(LEAST), encoding=encoding)
    assert psi_exact.load_case(tmp_path / "mine.json").exact.ps[0] == Fraction(31, 43)
    assert (SAMPLES / "least.json").read_text() in (ROOT / "docs/reference/suite.md").read_text()


def test_an_observed_class_may_have_a_weight():
    case = Case(LEAST | {"network": {"kind": "threshold", "weights": [[5, 6], [-1, 0], [0, 1]], "threshold": 6}})
    assert case.exact.ps[0] == Fraction(31, 43)


def network(**changes):
    return {"network": LEAST["network"] | changes}


def diagram(layers, rows=(0,)):
    return {"observed": [0, 0, 0], "network": {"kind": "diagram", "rows": rows, "layers": layers}}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 4}, "reads versions 1 to 3"),
        (network(residual=COIN), 'needs "version": 2'),
        ({"version": 2} | network(residual=COIN | {"rows": [0, 1]}), "leave out 2"),
        ({"version": 2} | network(residual=COIN | {"chances": [0.5, 0.4]}), "sum to 1"),
        ({"version": 2} | network(residual=COIN | {"chances": ["half", 0.5]}), '"chances" must be made of numbers'),
        ({"version": 2} | network(residual=COIN | {"offsets": [0, 2**70]}), "64 bits"),
        (RECIPE | {"version": 2}, 'needs "version": 3'),
        (RECIPE | {"data": NEAREST}, "needs 'expected'"),
        (RECIPE | {"data": RECIPE["data"] | {"model": "os.system"}}, "must name a classifier"),
        (RECIPE | {"data": RECIPE["data"] | {"parameters": {"k": 3}}}, "does not make a model"),
        (RECIPE | {"data": RECIPE["data"] | {"X": [[0], [1]]}}, "4 rows of numbers"),
        ({"format": "other"}, "psi-exact-case"),
        ({"observd": [1, 1, 1]}, "no key 'observd'"),
        ({"observed": [0, 2, 0]}, "run from 0 to 1"),
        ({"observed": [0, 0]}, '"weights" must be 2 or 2 x 2'),
        ({"classes": ["a", "a"]}, "twice"),
        ({"prior": [0.1, 0.2]}, "shape"),
        ({"prior": None}, "numbers or fractions"),
        (network(weights=[1, 1.5, 1]), "must hold integers"),
        (network(weights=[[0, 1], [0], [0, 1]]), "must hold integers"),
        (network(weights=[]), "at least one row"),
        (network(threshold="2"), "must hold integers"),
        (network(kind="tree"), "must be one of"),
        (diagram([[[0, 2]]]), "Layer 0 holds 2"),
        (diagram([[[0, 1]], [[0, 1], [1, 1]]], (0, 0)), "no row twice"),
        ({"sha256": "0"}, "does not match"),
        ({"exact": FILES["worked"]["exact"] | {"ps": ["1/2"]}}, "3 probabilities"),
        ({"exact": FILES["worked"]["exact"] | {"pn": ["31/38", "66/73", "13/15"]}}, "stored 'pn' do not fit"),
    ],
)
def test_a_faulty_case_is_refused(changes, message, tmp_path):
    (tmp_path / "mine.json").write_text(json.dumps(LEAST | changes))
    with pytest.raises(psi_exact.InputError, match=message):
        psi_exact.load_case(tmp_path / "mine.json")


def test_bench_finds_a_wrong_value(tmp_path, capsys):
    almost = str(Fraction(31, 43) + Fraction(1, 10**30))
    wrong = FILES["worked"] | {"exact": FILES["worked"]["exact"] | {"ps": [almost, "22/31", "13/49"]}}
    (tmp_path / "mine.json").write_text(json.dumps(wrong))
    assert main(["bench", "--network", str(tmp_path / "mine.json")]) == 1
    assert "WRONG ps" in capsys.readouterr().out
