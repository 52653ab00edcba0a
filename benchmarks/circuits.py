"""Whole runs of the command: `--engine sdd` against the default engine, and a small table against gray boxes."""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from statistics import median

import pandas as pd
from speed import row
from tables import EXAMPLES
from whole_jobs import command

ADULT_ERRORS, SMALL_ROWS = 5, 80
SMALL_COLUMNS = ["age", "workclass", "education", "hours_per_week", "label"]


def files(table):
    return [next((EXAMPLES / table).glob(f"{part}.csv*")) for part in ("train", "test")]


def side_by_side(runs, turns):
    """The median seconds of each run, which take turns."""
    return [median(seconds) for seconds in zip(*([command(*run) for run in runs] for _ in range(turns)), strict=True)]


def errors_in(path):
    return json.loads(path.read_text())["errors"]


def engines(table, model, folder, turns):
    arguments, out = (
        [sys.executable, "explain", *files(table), "--label", "label", "--model", model],
        folder / "out.json",
    )
    if table == "adult":
        command(*arguments, "--rows", "0-49", "--out", out)
        arguments += ["--rows", ",".join(str(error["test_row"]) for error in errors_in(out)[:ADULT_ERRORS])]
    default, sdd = side_by_side([arguments, [*arguments, "--engine", "sdd"]], turns)
    found = []
    for engine in ("auto", "sdd"):
        command(*arguments, "--engine", engine, "--top", 10, "--out", out)
        labels = ((error, label) for error in errors_in(out) for label in error["labels"])
        found.append(
            {
                (error["test_row"], one["train_row"]): (error["p_fixed"], one["ps"], one["blame"])
                for error, one in labels
            }
        )
    gap = (pd.DataFrame(found[0]) - pd.DataFrame(found[1])).abs().max().max()
    row(
        table,
        model,
        str(len(errors_in(out))),
        f"{default:.1f} s",
        f"{sdd:.1f} s",
        f"{sdd / default:.1f}x",
        f"{gap:.0e}",
    )


def small_table(folder, turns):
    pd.read_csv(files("adult")[0], nrows=SMALL_ROWS)[SMALL_COLUMNS].to_csv(folder / "small.csv", index=False)
    arguments, out = [sys.executable, "explain", folder / "small.csv", "--label", "label"], folder / "out.json"
    seconds, floor = side_by_side([[*arguments, "--out", out], [*arguments, "--exact-for", "gray-box"]], turns)
    exact_for = [error["exact_for"] for error in errors_in(out)]
    row("the defaults", f"{seconds:.1f} s", f"{exact_for.count('refit')} of {len(exact_for)} errors exact for refits")
    row("gray boxes alone", f"{floor:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="*", default=["votes", "cars", "adult"])
    parser.add_argument("--models", nargs="+", default=["naive-bayes", "stump"])
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--small", action="store_true", help="also time the small table")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for table in options.tables:
            for model in options.models:
                engines(table, model, Path(folder), options.turns)
        if options.small:
            small_table(Path(folder), options.turns)


if __name__ == "__main__":
    main()
