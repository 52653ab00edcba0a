"""`psi-exact explain`: its options, and the order of its steps."""

import argparse
from pathlib import Path
from typing import Any

MODEL_NAMES = ("naive-bayes", "stump", "knn", "logistic", "ridge", "svm", "tree", "forest", "boosting")


def register(commands: Any) -> None:
    parser = commands.add_parser("explain", help="name the training labels behind each misclassified test row")
    add = parser.add_argument
    add("train", type=Path, metavar="TRAIN", help="CSV file of training rows")
    add("test", type=Path, metavar="TEST", help="CSV file of test rows")
    add("--label", required=True, metavar="COLUMN", help="the column that holds the class")
    add("--model", choices=MODEL_NAMES, default="naive-bayes")
    add("--id", metavar="COLUMN", help="the column that names rows (default: position, from 0)")
    add("--prior", type=_prior, default="auto", metavar="auto|P", help="the chance that a label is wrong")
    add("--trusted", type=Path, metavar="FILE", help="rows whose labels are known to be right")
    add("--exact-for", choices=("auto", "refit", "gray-box"), default="auto")
    add("--engine", choices=("auto", "sdd", "lifted"), default="auto")
    add("--resolution", type=int, metavar="N", help="a gray box's units per standard deviation")
    add("--budget", type=float, metavar="TIMES", help="a multiple of a minute and 4 GB for each error")
    add("--jobs", type=int, metavar="N", help="processes to use")
    add("--seed", type=int, default=0, metavar="N")
    add("--top", type=_positive, default=5, metavar="N", help="labels to list for each error (default: 5)")
    add("--out", type=Path, metavar="FILE", help="write the listed labels of all errors as CSV")
    parser.set_defaults(run=run)


def _prior(text: str) -> str | float:
    try:
        return text if text == "auto" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is neither auto nor a number such as 0.1") from None


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def run(arguments: argparse.Namespace) -> int:
    from psi_exact.cli import models, output, tables
    from psi_exact.explaining import explain

    paths = [path for path in (arguments.train, arguments.test, arguments.trusted) if path]
    if arguments.out:
        output.require_writable(arguments.out, paths)
    train, test, *trusted = tables.read_tables(paths, arguments.label, arguments.id)
    result = explain(
        models.pipeline(arguments.model, train[0]),
        *train,
        *test,
        prior=arguments.prior,
        trusted=trusted[0] if trusted else None,
        exact_for=arguments.exact_for,
        engine=arguments.engine,
        resolution=arguments.resolution,
        budget=arguments.budget,
        n_jobs=arguments.jobs,
        random_state=arguments.seed,
    )
    top = result.top(arguments.top)
    if arguments.out:
        output.write_csv(top, arguments.out)
    print(
        f"{arguments.model} on {len(train[1]):,} training rows gets "
        f"{len(result.errors):,} of {len(test[1]):,} test rows wrong."
    )
    for line in output.describe(result.errors, top):
        print(line)
    return 0
