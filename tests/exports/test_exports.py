"""Solvers that share no code with us must find our values from our files."""

import json
import math
import re

import numpy as np
import pyagrum
import pyganak
import pytest
from command import VOTES, listed
from oracles import NAMES
from paths import ROOT
from pysdd.sdd import SddManager, Vtree
from random_networks import random_network, random_residual_network, with_random_cause

import psi_exact
from psi_exact import Case, encoders
from psi_exact.cli.main import main

RATIOS = {
    "ps": ("cause", "wrong_and_fixed"),
    "pn": ("cause", "wrong_and_unfixed_if_kept"),
    "pns": ("cause", "wrong"),
    "posterior": ("wrong_and_fixed", "fixed"),
    "blame": ("cause", "fixed"),
}
WITH_A_CAUSE = RATIOS | {"pn": ("right_and_decides", "right_and_unfixed"), "pns": ("decides", None)}
CAUSES = {f"cause-{seed}": seed for seed in (1, 4, 11)}
RESIDUALS = {f"residual-{seed}": seed for seed in (1, 6, 11, 14)}
TINY = ["worked", "three-classes", "certain-labels", "never-fixed", "refit-knn"]
SMALL = [*TINY, "parity-8", "refit-bernoulli", "refit-knn-distance", "gray-logistic-10", *range(8)]


def case_for(name):
    if isinstance(name, str):
        if name in RESIDUALS:
            return Case.of(random_residual_network(RESIDUALS[name])[0], 0.3)
        if name in CAUSES:
            make = random_residual_network if CAUSES[name] in RESIDUALS.values() else random_network
            return Case.of(with_random_cause(make(CAUSES[name])[0], CAUSES[name])[0])
        return psi_exact.load_case(name)
    network, _, prior = random_network(name)
    return Case.of(network, prior)


def some_rows(case):
    return sorted({0, int(case.exact.ps.argmax())})


def ratios(case):
    return WITH_A_CAUSE if case.cause else RATIOS


def assert_row(case, row, found):
    assert found["fixed"] == pytest.approx(float(case.exact.p_fixed), rel=1e-9, abs=0)
    for name in NAMES:
        top, bottom = (found[query] if query else 1 for query in ratios(case)[name])
        score = top / bottom if bottom and (name != "pn" or case.doubt[row] < 1) else 0
        assert score == pytest.approx(float(getattr(case.exact, name)[row]), rel=1e-9, abs=0), name


def ganak(text):
    counter, lines = pyganak.WeightedCounter(), [line.split() for line in text.splitlines()]
    assert lines[0] == ["c", "t", "wmc"]
    assert lines[1][:2] == ["p", "cnf"]
    clauses = [list(map(int, line)) for line in lines[2:] if line[0] != "c"]
    assert len(clauses) == int(lines[1][3])
    assert all(clause.pop() == 0 for clause in clauses)
    counter.new_vars(int(lines[1][2]))
    counter.add_clauses(clauses)
    for line in lines:
        if line[:3] == ["c", "p", "weight"]:
            counter.set_lit_weight(int(line[3]), float(line[4]))
    return counter.count()


@pytest.mark.parametrize("name", [*SMALL, *RESIDUALS, *CAUSES])
def test_ganak_counts_the_cnf(name):
    case = case_for(name)
    queries = {query for pair in ratios(case).values() for query in pair if query}
    for row in some_rows(case):
        assert_row(case, row, {query: ganak(psi_exact.export(case, "cnf", row=row, query=query)) for query in queries})


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("name", [*TINY, 1, 5, "residual-11", "residual-14", "cause-11"])
def test_problog_solves_the_program(name):
    import problog  # it changes PATH and the recursion limit, so it is loaded no sooner than needed

    case = case_for(name)
    for row in some_rows(case):
        program = problog.program.PrologString(psi_exact.export(case, "problog", row=row))
        found = problog.get_evaluatable("ddnnf").create_from(program).evaluate()
        assert_row(case, row, {str(term): chance for term, chance in found.items()})


@pytest.mark.parametrize("name", [*SMALL, *RESIDUALS, *CAUSES, "window-20", "majority-31", "rare-window-40"])
def test_pyagrum_infers_on_the_twin_network(name, tmp_path):
    case, path = case_for(name), tmp_path / "twin.bifxml"
    for row in some_rows(case):
        path.write_text(psi_exact.export(case, "xmlbif", row=row))
        assert_row(case, row, by_pyagrum(path, bool(case.cause)))


def by_pyagrum(path, has_cause):
    engine = pyagrum.LazyPropagation(pyagrum.loadBN(str(path)))
    engine.setNumberOfThreads(1)
    targets = {"wrong", "fixed", "fixed_if_kept", *(["fixed_if_changed"] if has_cause else [])}
    engine.addJointTarget(targets)
    joint = engine.jointPosterior(targets)
    events = {
        "fixed": {"fixed": "yes"},
        "wrong": {"wrong": "yes"},
        "wrong_and_fixed": {"wrong": "yes", "fixed": "yes"},
        "wrong_and_unfixed_if_kept": {"wrong": "yes", "fixed_if_kept": "no"},
        "cause": {"wrong": "yes", "fixed": "yes", "fixed_if_kept": "no"},
    }
    if has_cause:
        events["decides"] = {"fixed_if_changed": "yes", "fixed_if_kept": "no"}
        events["right_and_decides"] = {"wrong": "no", "fixed_if_changed": "yes", "fixed": "no"}
        events["right_and_unfixed"] = {"wrong": "no", "fixed": "no"}
    return {query: np.sum(joint[states]) for query, states in events.items()}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("table", "n_named", "name"), [("votes", 3, "r{}"), ("cars", 2, "Row <{}>\n")])
def test_three_solvers_find_a_real_errors_scores_in_its_compact_network(table, n_named, name, tmp_path):
    import problog

    tables = psi_exact.read_tables(
        *(ROOT / "datasets" / table / f"{part}.csv" for part in ("train", "test")), label="label"
    )
    X, y = (part.rename(index=name.format) for part in (tables.train.X, tables.train.y))
    result = psi_exact.explain(
        psi_exact.named_model("naive-bayes", tables), X, y, tables.test.X, tables.test.y, rows=range(15)
    )
    top = result.top(n_named).head(n_named)
    first, network = top.iloc[0], result.compact(top["test_row"][0], top["train_row"])

    def text(format, **options):
        return psi_exact.export(network, format, row=first["train_row"], **options)

    assert json.dumps(first["train_row"]).strip('"') in text("cnf")
    (tmp_path / "twin.bifxml").write_text(text("xmlbif"))
    by_problog = problog.get_evaluatable("ddnnf").create_from(problog.program.PrologString(text("problog"))).evaluate()
    for found, tolerance in [
        (by_pyagrum(tmp_path / "twin.bifxml", True), 1e-9),
        ({query: ganak(text("cnf", query=query)) for query in ("fixed", "cause", "wrong_and_fixed")}, 1e-9),
        ({str(term): chance for term, chance in by_problog.items()}, 1e-7),  # it reads chances below 1e-9 as 0
    ]:
        scores = found["fixed"], found["cause"], found["cause"] / found["wrong_and_fixed"]
        assert scores == pytest.approx(tuple(first[["p_fixed", "p_cause", "ps"]]), abs=tolerance)


def test_the_command_exports_the_clearest_error(tmp_path):
    first = listed(tmp_path, *VOTES, "--rows", "0-14", "--export", tmp_path / "error.bifxml")
    first = first.iloc[first["p_cause"].astype(float).argmax()]
    network = pyagrum.loadBN(str(tmp_path / "error.bifxml"))
    assert f"label_{first['train_row']}" in network.names()
    assert pyagrum.getPosterior(network, target="fixed")[1] == pytest.approx(float(first["p_fixed"]), abs=1e-9)


def some_worlds(case):
    n_rows, n_classes = case.prior.shape
    return np.random.default_rng(0).integers(n_classes, size=(40, n_rows))


@pytest.mark.parametrize("name", [*SMALL, *RESIDUALS, *CAUSES])
def test_the_sdd_files_hold_the_circuit(name, tmp_path):
    case, path = case_for(name), tmp_path / "circuit.sdd"
    (tmp_path / "case.json").write_text(case.to_json())
    assert main(["export", "--network", str(tmp_path / "case.json"), "--out", str(path)]) == 0
    text = path.read_text()
    manager = SddManager.from_vtree(Vtree.from_file(bytes(path.with_suffix(".vtree"))))
    counter = manager.read_sdd_file(bytes(path)).wmc(log_mode=False)
    for literal, weight in re.findall(r"^c weight (\S+) (\S+)", text, re.M):
        counter.set_literal_weight(int(literal), float(weight))
    count = counter.propagate()
    del counter
    assert count == pytest.approx(float(case.exact.p_fixed), rel=1e-12)
    if case.residuals or case.cause:  # the walk below knows labels only
        return

    meanings = np.array(re.findall(r"literal (\S+) says row (\d+) is of class (\d+)", text), dtype=int)
    outcome = int(re.search(r"variable (\d+) is true", text)[1])
    for world in some_worlds(case):
        on, nodes = {outcome, *(x for x, row, c in meanings if world[row] == c)}, {}
        for kind, *fields in (line.split() for line in text.splitlines() if line[0] in "FTLD"):
            node, *rest = map(int, fields)
            if kind == "D":
                nodes[node] = any(
                    nodes[prime] and nodes[sub] for prime, sub in zip(rest[2::2], rest[3::2], strict=True)
                )
            else:
                nodes[node] = (abs(rest[1]) in on) == (rest[1] > 0) if kind == "L" else kind == "T"
        assert nodes[node] == case.fixed([world])[0]


@pytest.mark.parametrize("name", SMALL)
def test_the_drawing_decides_every_world(name):
    case = case_for(name)
    text = psi_exact.export(case, "dot")
    rows = dict(re.findall(r'(\w+) \[label="row (\d+)"', text))
    edges = {(a, int(c)): b for a, b, c in re.findall(r'(\w+) -> (\w+) \[label="class (\d+)"', text)}
    (root,) = set(re.findall(r"^  (\w+) \[", text, re.M)) - set(edges.values())
    for world in some_worlds(case):
        node = root
        while node in rows:
            node = edges[node, world[int(rows[node])]]
        assert (node == "fixed") == case.fixed([world])[0]


@pytest.mark.parametrize("name", RESIDUALS)
def test_the_drawing_reads_the_residual(name):
    case = case_for(name)
    text, worlds = psi_exact.export(case, "dot"), some_worlds(case)
    offsets = np.random.default_rng(0).choice(case.residuals[0].offsets, len(worlds))
    reads = dict(re.findall(r'(\w+) \[label="(row \d+|residual)"', text))
    edges = {(a, int(c)): b for a, b, c in re.findall(r'(\w+) -> (\w+) \[label="\w+ (-?\d+)"', text)}
    (root,) = set(re.findall(r"^  (\w+) \[", text, re.M)) - set(edges.values())
    for world, offset, fixed in zip(worlds, offsets, case.fixed(worlds, offsets), strict=True):
        node, values = root, {"residual": offset} | {f"row {row}": label for row, label in enumerate(world)}
        while node in reads:
            node = edges[node, values[reads[node]]]
        assert (node == "fixed") == fixed


def test_labels_with_two_parents_are_exported_with_both(tmp_path):
    network = with_random_cause(random_network(4)[0], 4)[0].with_groups([0, 1, 0, 1, 1], [0.3, 0.6], 9)
    scores, path = psi_exact.score(network), tmp_path / "network.bifxml"
    assert ganak(psi_exact.export(network, "cnf", row=1)) == pytest.approx(scores.blame[1] * scores.p_fixed, rel=1e-9)
    path.write_text(psi_exact.export(network, "xmlbif"))
    assert pyagrum.getPosterior(pyagrum.loadBN(str(path)), target="fixed")[1] == pytest.approx(scores.p_fixed, rel=1e-9)


def test_a_circuit_exports_as_its_network():
    circuit = psi_exact.compile(encoders.threshold([1, 1, 1], 2, prior=[0.9, 0.8, 0.3]))
    assert math.isclose(ganak(psi_exact.export(circuit, "cnf")), 0.798)


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--case worked", 2, "Give --format"),
        ("--case workd --out a.cnf", 2, "Did you mean 'worked'"),
        ("--case worked --out a.cnf --row 3", 2, "from 0 to 2"),
        ("--case worked --out a.cnf --query cause", 2, "which row"),
        ("--case worked --out a.sdd --row 0", 2, "is for the formats"),
        ("--case worked --format sdd", 2, "two files"),
        ("--network a.cnf --out a.cnf", 2, "input file"),
        ("--case gray-logistic-3000 --out a.cnf --budget 0.01", 3, "would fit"),
        ("--case gray-ridge-30 --out a.cnf --budget 0.001", 3, "json"),
        ("--case diagnostic-240 --out a.cnf --format dot", 3, "cannot be read"),
    ],
)
def test_a_refusal_writes_nothing(options, status, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.cnf").write_text("mine")
    assert main(["export", *options.split()]) == status
    assert message in capsys.readouterr().err
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.cnf", "mine")]
