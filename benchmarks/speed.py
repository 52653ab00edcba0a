"""The engines' speed and reach, as ratios taken side by side in one run. For docs/measurements/performance.md.

Each part runs in a process of its own, so that its peak memory is its own.
"""

import argparse
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import peers
import tables
from joblib.externals.loky import get_reusable_executor
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import psi_exact
from psi_exact import encoders

PRIOR = 0.1
LOGISTIC = LogisticRegression(max_iter=1000)


def timed(call, repeats=1):
    """The best time, and the result."""
    times = []
    for _ in range(repeats):
        start, result = time.perf_counter(), call()
        times.append(time.perf_counter() - start)
    return min(times), result


def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def apart(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def run_parts(parts, argument):
    for part in parts:
        if len(parts) == 1:
            part(argument)
        else:
            apart(part, argument)


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def workload(n, prior=PRIOR):
    weights = np.random.default_rng(n).integers(1, 16, n)
    return weights, int((weights * prior).sum() + 2 * np.sqrt((weights**2 * prior * (1 - prior)).sum()))


def ours(weights, threshold, prior, engine="auto", **options):
    return psi_exact.score(encoders.threshold(weights, threshold), prior, engine, **options)


def exact_peers(_):
    ours(*workload(5), PRIOR)
    every = {"pyAgrum": peers.by_pyagrum, "pgmpy": peers.by_pgmpy, "ProbLog": peers.by_problog}
    for n, names in [(30, every), (100, ["pyAgrum", "pgmpy"]), (300, ["pyAgrum"])]:
        case = (*workload(n), PRIOR)
        calls = {engine: partial(ours, *case, engine) for engine in ("auto", "sdd")}
        calls |= {name: partial(every[name], *case) for name in names}
        for name in names:
            np.testing.assert_allclose(calls[name](), calls["auto"]().ps, atol=1e-9)
        # They take turns, since the machine's speed drifts. A call of a millisecond needs more tries to warm up.
        rounds = [[timed(call, 30 if name == "auto" else 3)[0] for name, call in calls.items()] for _ in range(5)]
        auto, sdd, *others = np.median(rounds, axis=0)
        times = dict(zip(names, others, strict=True))
        best, each = min(times.values()), ", ".join(f"{name} {seconds:.3g} s" for name, seconds in times.items())
        row(
            f"{n} rows",
            f"lifted {1e3 * auto:.2g} ms, sdd {sdd:.2g} s; {each}",
            f"{best / auto:,.0f}x and {best / sdd:.1f}x",
        )


def large_circuit(scale):
    ours(*workload(5), PRIOR)
    for n in (round(300 * scale), round(2000 * scale)):
        network = encoders.threshold(*workload(n))
        whole, _ = timed(lambda network=network: psi_exact.compile(network).score(PRIOR), 1 + 2 * (n < 1000))
        circuit = psi_exact.compile(network)
        circuit.score(PRIOR)
        again, _ = timed(lambda circuit=circuit: circuit.score(0.12), 3)
        row(f"sdd, {n:,} rows", f"{whole:.2g} s, a new prior {again:.2g} s, {peak():.1f} GB", f"{whole / again:.1f}x")


def sampler(scale):
    """Each sampler is timed on some worlds, and scaled to the number that gives the median row ±0.01 at 95%."""
    case, seconds = (*workload(round(10_000 * scale)), PRIOR), {}
    exact, _ = timed(lambda: ours(*case), 20)
    for method in ("importance", "rejection"):
        spent, scores = timed(lambda method=method: ours(*case, "sampling", method=method, samples=50_000))
        ps = scores.estimates["ps"]
        seconds[method] = spent * (np.median(ps.high - ps.low) / 0.02) ** 2
    each = ", ".join(f"{method} sampling {needed:.3g} s" for method, needed in seconds.items())
    row(
        f"{len(case[0]):,} rows",
        f"lifted {1e3 * exact:.2g} ms; to ±0.01, {each}",
        f"{min(seconds.values()) / exact:,.0f}x",
    )


def grown(n):
    prior, before = np.random.default_rng(0).uniform(0.01, 0.19, n), peak()
    case = (*workload(n, prior), prior)
    return timed(lambda: ours(*case), 3)[0], peak() - before, peak()


def growth(_):
    small, large = apart(grown, 100_000), apart(grown, 1_000_000)
    measured = f"{small[0]:.2g} s to {large[0]:.2g} s, {large[2]:.2f} GB in all"
    row("100,000 to 1,000,000 rows", measured, f"time {large[0] / small[0]:.1f}x, memory {large[1] / small[1]:.1f}x")


def two_jobs(scale):
    threadpool_limits(1)
    train, test = tables.load("adult").split(0, round(32_561 * scale), round(6000 * scale))
    found = [timed(lambda n=n: psi_exact.explain(LOGISTIC, train.X, train.y, test.X, test.y, n_jobs=n)) for n in (1, 2)]
    get_reusable_executor().shutdown()  # idle workers would keep this process from ending
    (one, first), (two, second) = found
    assert first.top().equals(second.top())
    measured = f"{len(first.errors):,} errors in {one:.0f} s; with `n_jobs=2` {two:.0f} s, and identical results"
    row("logistic regression, Adult", measured, f"{one / two:.1f}x")


MOST_EDGES = 6_000_000  # for PySDD, which takes ten times the memory of NumPy


def refit_exact(kind, n, d, budget):
    """The first n rows and d columns, and the next row that the model gets wrong."""
    table = tables.load("cancer" if kind == "continuous stump" else "votes")
    X = table.X[:, :d] if kind == "continuous stump" else table.X[:, 1::2][:, :d]
    order = np.random.default_rng(0).permutation(len(X))
    X, y = X[order], table.y[order]
    model = BernoulliNB() if kind == "BernoulliNB" else DecisionTreeClassifier(max_depth=1, random_state=0)
    error = np.flatnonzero(clone(model).fit(X[:n], y[:n]).predict(X) != y)[-1]
    start = time.perf_counter()
    try:
        network = encoders.encode(model, X[:n], y[:n], X[error], y[error], exact_for="refit", budget=budget)
        engine = "sdd" if 2 * network.rule.size <= MOST_EDGES else "diagram"
        psi_exact.score(network, engine=engine, budget=budget)
        outcome = f"{network.rule.size:,} nodes, {engine}"
    except psi_exact.TooLargeError as refusal:
        outcome = f"refused: {refusal}"
    row(f"{kind}, {n} x {d}", outcome, f"{time.perf_counter() - start:.1f} s, {peak():.1f} GB")


def reach(
    _, budget=None, naive_bayes=((20, 16), (50, 5), (100, 3), (200, 2)), stump=((20, 16),), continuous=((16, 4),)
):
    for kind, sizes in [("BernoulliNB", naive_bayes), ("stump", stump), ("continuous stump", continuous)]:
        for size in sizes:
            apart(refit_exact, kind, *size, budget)


def far_reach(scale):
    reach(scale, 100, [(28, 16), (60, 6), (100, 4), (232, 3)], [(30, 16), (200, 3)], [(24, 4)])


PARTS = [exact_peers, large_circuit, sampler, growth, two_jobs, reach, far_reach]
warnings.simplefilter("ignore")

if __name__ == "__main__":
    by_name = {part.__name__: part for part in PARTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=list(by_name), choices=list(by_name))
    parser.add_argument("--scale", type=float, default=1.0, help="times the rows, where a part has one large workload")
    options = parser.parse_args()
    run_parts([by_name[name] for name in options.parts], options.scale)
