"""The live review: how soon it answers, when it says to stop, and how true its reasons are.

python benchmarks/review.py latency     # needs Chromium, the test extra and a quiet machine
python benchmarks/review.py stopping
python benchmarks/review.py ties
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import clone
from speed import timed
from whole_jobs import LIBRARIES

import psi_exact

DATASETS = Path(__file__).resolve().parent.parent / "datasets"
ANSWERS = 34
READING_MILLISECONDS = 1000  # between answers; few people are quicker

# Times one answer inside the page: from the key to the frame with the next row, and to new scores for the row's error.
TIMED_ANSWER = """async (key) => {
    const { row } = card.entry, version = store.version + 1, start = performance.now();
    const until = async (isDone) => {
        do await new Promise(requestAnimationFrame); while (!isDone());
        return performance.now() - start;
    };
    dispatchEvent(new KeyboardEvent("keydown", { key }));
    const nextRow = await until(() => card.entry.row !== row);
    const inView = card.entry.error; // a spot check has none, and a fixed one is not shown
    const isScored = () => state.scored >= version || state.rescored.get(inView)?.version >= version;
    return { next_row: nextRow, new_scores: state.errors.has(inView) ? await until(isScored) : null };
}"""


def files(name: str) -> list[Path]:
    return [next((DATASETS / name).glob(f"{part}.csv*")) for part in ("train", "test")]


def true_labels(name: str, labels: pd.Series) -> pd.Series:
    planted = pd.read_csv(DATASETS / name / "planted.csv", index_col="train_row", dtype={"true_label": str})
    return planted["true_label"].reindex(labels.index).fillna(labels)


def latency(_: list[str]) -> pd.DataFrame:
    """Milliseconds, on 10,000 rows of adult and 2,000 test rows, while the refits of all errors run behind.

    The first card is timed from the command's start, with the browser already open.
    """
    from playwright.sync_api import sync_playwright

    train, test = (pd.read_csv(path, dtype=str, keep_default_na=False) for path in files("adult"))
    truth, times = true_labels("adult", train["label"]), []
    for model in ("naive-bayes", "logistic", "tree"):
        with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
            train[:10_000].to_csv(Path(folder, "train.csv"), index=False)
            test[:2_000].to_csv(Path(folder, "test.csv"), index=False)
            command = [sys.executable, "-m", "psi_exact.cli", "review", "train.csv", "test.csv", "--label", "label"]
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            imports, _ = timed(lambda: subprocess.run([sys.executable, "-Wignore", "-c", LIBRARIES], check=True), 2)
            started = time.perf_counter()
            review = subprocess.Popen(
                [*command, "--no-browser", "--model", model], cwd=folder, stdout=subprocess.PIPE, text=True
            )
            try:
                page.goto(
                    next(found[0] for line in review.stdout if (found := re.search(r"http\S+", line))) + "#review"
                )
                page.wait_for_function("() => card.entry")
                first = time.perf_counter() - started
                print(f"{model}: the first card in {first:.1f} s, {first / imports:.1f}x the imports' {imports:.1f} s")
                keys = page.evaluate("Object.fromEntries(setup.classes.map(({ name, key }) => [name, key]))")
                page.wait_for_timeout(5 * READING_MILLISECONDS)
                for _ in range(ANSWERS):
                    key = keys[truth[page.evaluate("card.entry.row")]]
                    times.append({"model": model, **page.evaluate(TIMED_ANSWER, key)})
                    page.wait_for_timeout(READING_MILLISECONDS)
            finally:
                review.terminate()
                review.wait()
    table = pd.DataFrame(times)
    print(table.groupby("model").quantile([0.5, 0.95, 1]).round(), table.quantile(0.95, numeric_only=True), sep="\n")
    return table


def stopping(names: list[str]) -> pd.DataFrame:
    """A person who knows the true labels checks 20 at a time, until the review says that it has stopped paying."""
    runs = []
    for name, model in [
        ("votes", "logistic"),
        ("cars", "knn"),
        ("cars", "tree"),
        ("cars", "logistic"),
        ("spam", "logistic"),
    ]:
        if name not in names:
            continue
        tables = psi_exact.read_tables(*files(name), label="label")
        train, test, truth = tables.train, tables.test, true_labels(name, tables.train.y)
        parts = (test.X[::2], test.y[::2]), (test.X[1::2], test.y[1::2])
        result = psi_exact.explain(psi_exact.named_model(model, tables), train.X, train.y, *parts[0], holdout=parts[1])
        best = result.update(truth, rows=[]).outcome.holdout
        while result.payoff.pays:
            result = result.update(truth[result.ranking.index[:20]])
        outcome = result.outcome
        runs.append(
            {
                "table": name,
                "model": model,
                "rows": len(truth),
                "checks": outcome.checked,
                "found": outcome.corrected,
                "wrong": int((truth != train.y).sum()),
                "test_gain": outcome.accuracy_after - outcome.accuracy_before,
                "holdout_gain": outcome.holdout.gain,
                "all_true_gain": best.gain,
            }
        )
    table = pd.DataFrame(runs)
    print(table.round(3).to_string(index=False))
    return table


def ties(names: list[str]) -> pd.DataFrame:
    """How often the named columns hold the one through which a real refit says that the label acts most.

    The label is changed and the model refitted, which moves the test row's log-odds. A column's part in that is how
    much less they move when the test row takes other rows' values in that column.
    """
    pairs = []
    for name, model in [
        (name, model) for name in ("spam", "adult") if name in names for model in ("naive-bayes", "logistic")
    ]:
        tables = psi_exact.read_tables(*files(name), label="label")
        X, y, X_test = tables.train.X[:2000], tables.train.y[:2000], tables.test.X[:400]
        fitted = psi_exact.named_model(model, tables).fit(X, y)
        result = psi_exact.explain(fitted, X, y, X_test, tables.test.y[:400], prior=0.1)
        others = X.sample(30, random_state=0)
        for listed in result.top(1).itertuples():
            refitted = clone(fitted).fit(X, y.mask(y.index == listed.train_row, listed.suggested))
            copies = X_test.loc[[listed.test_row] * len(others)]
            blurred = pd.concat([copies.assign(**{column: others[column].to_numpy()}) for column in X])
            expected = list(fitted.classes_).index(listed.expected)
            moves = log_odds(refitted, blurred, expected) - log_odds(fitted, blurred, expected)
            strongest = X.columns[moves.reshape(X.shape[1], -1).mean(axis=1).argmin()]
            named = result.why(listed.test_row, listed.train_row)["column"].tolist()
            by_chance = len(named) / X.shape[1]
            pairs.append({"table": name, "model": model, "named": strongest in named, "by_chance": by_chance})
    table = pd.DataFrame(pairs)
    print(table.groupby(["table", "model"]).agg(["mean", "size"]).round(2))
    return table


def log_odds(model, X: pd.DataFrame, column: int) -> np.ndarray:
    logs = model.predict_log_proba(X).clip(-700)
    return logs[:, column] - logs[:, 1 - column]


if __name__ == "__main__":
    parts = {part.__name__: part for part in (latency, stopping, ties)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument(
        "--tables", nargs="+", default=["votes", "cars", "spam", "adult"], help="for the last two parts"
    )
    parser.add_argument("--out", type=Path, help="a CSV file for every measurement")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    found = parts[options.part](options.tables)
    if options.out:
        found.to_csv(options.out, index=False)
