"""Plans, processes and clusters."""

import gc
import os
import signal

import numpy as np
import pandas as pd
import pytest
from command import run
from joblib import parallel_config
from paths import ROOT
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB
from sklearn.svm import SVC

import psi_exact
from psi_exact import encoders
from psi_exact.base import parallel

VOTES = [
    *(ROOT / "datasets" / "votes" / f"{part}.csv" for part in ("train", "test")),
    "--label",
    "label",
    "--prior",
    "0.1",
]


def many_errors(n=12_000):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n + 80, 4))
    y = (X[:, 0] + rng.normal(size=n + 80) > 0) * 1
    return LogisticRegression(), X[:n], y[:n], X[n:], y[n:], rng.uniform(0, 0.2, n)


def process_id(_shared, _task):
    return os.getpid()


def test_short_work_starts_no_worker_and_long_work_does(monkeypatch):
    assert set(parallel.spread(process_id, None, range(9), 2)) == {os.getpid()}
    monkeypatch.setattr(parallel, "WORTH_STARTING_WORKERS", 0)
    assert os.getpid() not in list(parallel.spread(process_id, None, range(9), 2))[1:]


def test_workers_give_the_very_results_of_one_job(monkeypatch):
    monkeypatch.setattr(parallel, "WORTH_STARTING_WORKERS", 0)
    one, two = (psi_exact.explain(*many_errors(), n_jobs=n_jobs) for n_jobs in (1, 2))
    pd.testing.assert_frame_equal(one.ps, two.ps, check_exact=True)
    pd.testing.assert_frame_equal(one.ranking, two.ranking, check_exact=True)
    rows = one.errors.index[:1]
    pd.testing.assert_frame_equal(one.check(30, rows), two.check(30, rows), check_exact=True)
    one, two = (psi_exact.explain(SVC(), *many_errors(6)[1:], n_jobs=n_jobs) for n_jobs in (1, 2))
    pd.testing.assert_frame_equal(one.blame, two.blame, check_exact=True)


def test_a_cluster_loses_nothing_when_a_worker_is_killed():
    from distributed import Client, LocalCluster

    arguments, killed = many_errors(), []
    alone = run("explain", *VOTES).out
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client, parallel_config("dask"):
        workers = list(client.run(os.getpid).values())
        assert set(list(parallel.spread(process_id, None, range(9), None))[1:]) <= set(workers)

        assert run("explain", *VOTES, "--scheduler", cluster.scheduler_address).out == alone

        def kill_one(done, _total):
            if done >= 2 and not killed:
                killed.append(workers[0])
                os.kill(workers[0], signal.SIGKILL)

        spread = psi_exact.explain(*arguments, progress=kill_one)
    assert killed
    pd.testing.assert_frame_equal(spread.blame, psi_exact.explain(*arguments).blame, check_exact=True)


@pytest.mark.parametrize("weights", [[3] * 8, range(1, 60), [10**9 + 3**k for k in range(14)], [5, -4, 9, -7] * 9])
def test_a_plan_names_the_engine_and_bounds_the_diagram(weights):
    network = encoders.threshold(list(weights), sum(weights) // 3)
    assert network.plan().engine == psi_exact.score(network).engine
    assert network.diagram().size <= network.plan(engine="sdd").size <= 20 * network.diagram().size


def test_planning_a_job_says_what_explaining_it_does(votes):
    for n in (12, 160):
        arguments = (BernoulliNB(), votes[0][:n], votes[1][:n], *votes[2:], 0.1)
        plans, errors = psi_exact.plan(*arguments), psi_exact.explain(*arguments).errors
        pd.testing.assert_frame_equal(plans[["exact_for", "engine"]], errors[["exact_for", "engine"]])
        assert plans["memory"].between(1, 1e8).all()
    assert encoders.threshold([1] * 10**5, 10**4).plan(engine="sdd").memory > 1e11


def test_a_dry_run_scores_nothing(monkeypatch):
    monkeypatch.setattr("psi_exact.analysis.error_scores.score", None)
    ran = run("explain", *VOTES, "--dry-run")
    assert (ran.code, "for gray-box by lifted. The largest: 160 labels" in ran.out) == (0, True)


def test_a_circuit_in_a_reference_cycle_is_collected_safely():
    for _ in range(20):
        circuit = psi_exact.compile(encoders.threshold([1] * 30, 9))
        circuit.itself, expected = circuit, circuit.score(0.3).p_fixed
        circuit.score(1e-40)
        assert circuit.score(0.3).p_fixed == expected
        del circuit
        gc.collect()
