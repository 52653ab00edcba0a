"""Whole jobs under default settings, on one thread, each beside what it is compared with. Prints the first table of
docs/measurements/performance.md. Each part runs in a process of its own, so that its peak memory is its own.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import tables
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from speed import peak, row, run_parts, timed
from threadpoolctl import threadpool_limits

import psi_exact
from psi_exact import encoders
from psi_exact.analysis.error_sample import ENOUGH_ERRORS

LOGISTIC = LogisticRegression(max_iter=1000)
LIBRARIES = "import pandas, pgmpy.models, pysdd.sdd, sklearn.ensemble, sklearn.neighbors"
ADULT_TRAINING_ROWS = 32_561


def adult(options):
    """With its published labels."""
    table, n_train = tables.load("adult"), round(options.scale * ADULT_TRAINING_ROWS)
    test = slice(ADULT_TRAINING_ROWS, ADULT_TRAINING_ROWS + n_train // 2 + 1)
    return table.X[:n_train], table.y[:n_train], table.X[test], table.y[test]


def news(folder):
    train, test = (pd.read_csv(folder / f"news_{part}.csv.gz") for part in ("crowd", "test"))
    table, n = tables.from_text([*train["text"], *test["text"]], [*train["label"], *test["label"]]), len(train)
    return table.X[:n], table.y[:n], table.X[n:], table.y[n:]


def clouds(n_rows, n_columns, n_classes, spread):
    """Round classes with 5% of the training labels drawn anew, and a twentieth as many test rows."""
    rng, n_all = np.random.default_rng(0), n_rows + n_rows // 20
    y = rng.integers(n_classes, size=n_all)
    X = rng.normal(size=(n_all, n_columns)) + spread * rng.normal(size=(n_classes, n_columns))[y]
    noisy = np.where(rng.random(n_rows) < 0.05, rng.integers(n_classes, size=n_rows), y[:n_rows])
    return X[:n_rows], noisy, X[n_rows:], y[n_rows:]


def embedded(scale):
    X, y, X_test, y_test = clouds(max(round(5000 * scale), 200), 384, 25, 0.2)
    return X / np.sqrt(384), y, X_test / np.sqrt(384), y_test


def everything(model, data, **settings):
    """The seconds for all errors and the ranking, and the result."""

    def job():
        result = psi_exact.explain(model, *data, **settings)
        return result, result.top(), result.ranking

    seconds, (result, *_) = timed(job)
    return seconds, result


def between_cross_validations(model, data, **settings):
    """The peer's seconds, then ours and the result. It is timed before and after, since the machine's speed drifts."""

    def peer():
        return timed(lambda: cross_val_predict(model, *data[:2], cv=5, method="predict_proba"), 2)[0]

    before, ours, after = peer(), everything(model, data, **settings), peer()
    return (before + after) / 2, *ours


def beside_cross_validation(name, model, data):
    folds, seconds, result = between_cross_validations(model, data)
    measured = (
        f"{len(result.errors):,} errors in {seconds:.0f} s and {peak():.2f} GB; `cross_val_predict` {folds:.2g} s"
    )
    row(name, measured, f"{seconds / folds:.1f}x as long")
    beside_its_sample(result)


def beside_its_sample(result):
    """What the terminal would estimate, and how clear its five clearest errors would be."""
    sample = result.of(result._explainer, ENOUGH_ERRORS)
    clearest = [f"{one.top(1)['p_cause'].nlargest(5).mean():.1%}" for one in (sample, result)]
    fixable = [f"{one.errors['p_fixed'] @ one._weights:,.0f}" for one in (sample, result)]
    by_kind = [one.root_causes.groupby("kind")["errors"].sum().to_dict() for one in (sample, result)]
    row(
        "its sample",
        f"fixable {' for '.join(fixable)}",
        f"{by_kind[0]} for {by_kind[1]}",
        f"p_cause {' for '.join(clearest)}",
    )


def ten_errors(options, n_test=None):
    X, y, X_test, y_test = adult(options)
    data = X, y, X_test[:n_test], y_test[:n_test]
    rows = np.flatnonzero(clone(LOGISTIC).fit(X, y).predict(data[2]) != data[3])[:10]
    folds, seconds, _ = between_cross_validations(LOGISTIC, data, rows=rows)
    measured = f"{seconds:.1f} s; `cross_val_predict` {folds:.2g} s"
    row(f"the ranking and ten errors, Adult, {len(data[3]):,} test rows", measured, f"{seconds / folds:.1f}x as long")


def ten_errors_of_few(options):
    ten_errors(options, 1000)


def logistic_on_adult(options):
    data = adult(options)
    beside_cross_validation("logistic regression, Adult", LOGISTIC, data)
    planning, plans = timed(lambda: psi_exact.plan(LOGISTIC, *data))
    few, _ = timed(lambda: psi_exact.explain(LOGISTIC, *data, rows=plans.index[:10]))
    row("`plan` for the same", f"{planning:.1f} s; `explain` for ten errors {few:.1f} s", f"{planning / few:.1f}x")


def groups_on_adult(options):
    data = adult(options)
    rows, groups = (
        psi_exact.explain(LOGISTIC, *data[:2], *(part[:700] for part in data[2:])).errors.index,
        np.arange(len(data[1])) % 25,
    )
    plain, grouped = (
        timed(lambda g=g: psi_exact.explain(LOGISTIC, *data, rows=rows, groups=g))[0] for g in (None, groups)
    )
    row(
        "25 groups, Adult",
        f"{len(rows)} errors in {grouped:.0f} s; without groups {plain:.1f} s",
        f"{grouped / plain:.1f}x as long",
    )


def logistic_on_news(options):
    if options.folder:
        beside_cross_validation("logistic regression, news, TF-IDF", LOGISTIC, news(options.folder))


def lightgbm_on_adult(options):
    from lightgbm import LGBMClassifier

    beside_cross_validation("LightGBM, Adult", LGBMClassifier(n_jobs=1, verbose=-1), adult(options))


def command(python, *arguments):
    run = [Path(python).with_name("psi-exact"), *map(str, arguments)]
    return timed(lambda: subprocess.run(run, check=True, capture_output=True))[0]


def one_file(options):
    """Past Adult's size, its rows are drawn again with a little noise in their ages."""
    frame, rng, first = tables.example("adult"), np.random.default_rng(0), None
    with tempfile.TemporaryDirectory() as folder:
        for n_rows in options.file_rows:
            part, path = frame.sample(n_rows, replace=n_rows > len(frame), random_state=0), Path(folder, "a.csv")
            part.assign(age=part["age"] + rng.integers(3, size=n_rows)).to_csv(path, index=False)
            seconds = command(sys.executable, "explain", path, "--label", "label")
            memory, first = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6, first or seconds
            row(
                f"one file of {n_rows:,} rows",
                f"{seconds:.0f} s and {memory:.2f} GB",
                f"{seconds / first:.1f}x the first",
            )


def boosting_report(options):
    frame, n_rows = tables.example("adult"), round(12_000 * options.scale)
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "train.csv"), Path(folder, "test.csv")
        frame[:n_rows].to_csv(paths[0], index=False)
        frame[-n_rows // 4 :].to_csv(paths[1], index=False)
        arguments = sys.executable, "explain", *paths, "--label", "label", "--model", "boosting"
        plain, reported = command(*arguments), command(*arguments, "--report", Path(folder, "report.html"))
    row("a report for boosting", f"{reported:.0f} s; without it {plain:.0f} s", f"{reported / plain:.2f}x as long")


def many_classes(options):
    """Twenty errors of each."""
    seconds = []
    for n_classes, spread in ((10, 0.6), (100, 0.9)):
        data = clouds(max(round(10_000 * options.scale), 500), 20, n_classes, spread)
        rows = np.flatnonzero(LogisticRegression(max_iter=1000).fit(*data[:2]).predict(data[2]) != data[3])[:20]
        seconds.append(timed(lambda data=data, rows=rows: psi_exact.explain(LOGISTIC, *data, rows=rows))[0])
    row(
        "100 classes against 10",
        f"{seconds[1]:.0f} s and {seconds[0]:.1f} s",
        f"{seconds[1] / seconds[0]:.1f}x as long",
    )


def embeddings(options):
    data = embedded(options.scale)
    beside_cross_validation("embeddings of 384 numbers, 25 classes", LOGISTIC, data)


def extreme_priors(options):
    rng = np.random.default_rng(0)
    for n_rows in (600, max(round(20_000 * options.scale), 700)):
        weights, seconds = rng.integers(-15, 16, n_rows), []
        for prior in (rng.choice([0, 1, 1e-12], n_rows), np.full(n_rows, 0.1)):
            network = encoders.threshold(weights, int(weights @ prior) + 1)
            seconds.append(timed(lambda network=network, prior=prior: psi_exact.score(network, prior), 5)[0])
        measured = f"{1e3 * seconds[0]:.0f} ms; a prior of 0.1 {1e3 * seconds[1]:.1f} ms"
        row(f"priors of 0, 1 and 1e-12, {n_rows:,} rows", measured, f"{seconds[0] / seconds[1]:.0f}x as long")


def update(options):
    train, test = tables.load("spam").split(0, round(3000 * options.scale), round(1597 * options.scale))
    data = train.X, tables.with_noise(train, "uniform", np.random.default_rng(0)), test.X, test.y
    result = psi_exact.explain(LOGISTIC, *data)
    found = {checked: train.y[checked] for checked in result.ranking.index[:10]}
    fresh, again = timed(lambda: psi_exact.explain(LOGISTIC, *data, verified=found), 2)
    every, _ = timed(lambda: result.update(found), 2)
    one, _ = timed(lambda: result.update(found, rows=again.errors.index[:1]), 2)
    measured = f"{every:.1f} s, or {one:.2f} s for one error; a fresh `explain` {fresh:.1f} s"
    row("`update` with ten findings, spam", measured, f"{every / fresh:.2f} and {one / fresh:.2f} of it")


def small_example(_):
    files = [tables.EXAMPLES / "votes_small" / f"{part}.csv" for part in ("train", "test")]
    in_turn = [
        (
            command(sys.executable, "explain", *files, "--label", "label", "--model", "knn"),
            timed(lambda: subprocess.run([sys.executable, "-Wignore", "-c", LIBRARIES], check=True))[0],
        )
        for _ in range(9)
    ]
    ours, imports = np.median(in_turn, axis=0)
    measured = f"{ours:.1f} s; importing its libraries {imports:.1f} s"
    row("votes_small, whole process", measured, f"{ours / imports:.2f}x as long")


PARTS = [ten_errors, ten_errors_of_few, logistic_on_adult, logistic_on_news, lightgbm_on_adult, one_file]
PARTS += [boosting_report, many_classes, embeddings, groups_on_adult, extreme_priors, update, small_example]

if __name__ == "__main__":
    by_name = {part.__name__: part for part in PARTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=list(by_name), choices=list(by_name))
    parser.add_argument("--folder", type=Path, help="holds the news files; they are left out without it")
    parser.add_argument("--scale", type=float, default=1.0, help="times the usual numbers of rows")
    parser.add_argument("--file-rows", type=int, nargs="+", default=[10_000, 100_000])
    options = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    threadpool_limits(1)
    run_parts([by_name[name] for name in options.parts], options)
