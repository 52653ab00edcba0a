"""Seconds for each feature, on a small and a large example, in Python and through the command line."""

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import tables
from sklearn.base import clone
from sklearn.naive_bayes import BernoulliNB
from speed import row, timed, workload

import psi_exact
from psi_exact import encoders
from psi_exact.tables.models import CLASSIFIERS

EXAMPLES = {"votes": 160, "spam": 3000}  # with their training rows
ERRORS = 5


def command(*arguments):
    run = [Path(sys.executable).with_name("psi-exact"), *map(str, arguments)]
    return timed(lambda: subprocess.run(run, check=True, capture_output=True))[0]


class Example:
    """Up to five errors of a named model."""

    def __init__(self, name, model):
        table, n = tables.load(name), EXAMPLES[name]
        self.model, X = (BernoulliNB(), table.counts) if model == "naive-bayes" else (CLASSIFIERS[model], table.X)
        self.data = X[:n], table.y[:n], X[n:], table.y[n:]
        fitted = clone(self.model).fit(*self.data[:2])
        self.rows = np.flatnonzero(fitted.predict(X[n:]) != table.y[n:])[:ERRORS]
        self.files = [next((tables.EXAMPLES / name).glob(f"{part}.csv*")) for part in ("train", "test")]
        self.options = ["--label", "label", "--model", model, "--rows", "0-49"]

    def explain(self, **options):
        return psi_exact.explain(self.model, *self.data, rows=self.rows, **{"prior": 0.1} | options)

    def command(self, *options):
        return command("explain", *self.files, *self.options, *options)


def show(feature, python, shell):
    row(feature, *(f"{seconds:.2g}" if seconds else "-" for seconds in (*python, *shell)))


def main(folder):
    Example("votes", "knn").explain()  # imports
    for model in CLASSIFIERS:
        pair = [Example(name, model) for name in EXAMPLES]
        show(model, [timed(e.explain)[0] for e in pair], [e.command("--prior", 0.1) for e in pair])
    pair = [Example(name, "logistic") for name in EXAMPLES]
    results = [e.explain(prior="auto") for e in pair]
    features = {
        "the learnt prior": (lambda e, _: e.explain(prior="auto"), []),
        "`ranking`": (lambda _, result: result.ranking, None),
        "`suspects=6`": (lambda e, _: e.explain(suspects=6), ["--suspects", 6]),
        "`check`, one error": (lambda _, result: result.check(rows=result.errors.index[:1]), ["--check", "--show", 1]),
        "`repair`, one error": (lambda _, result: result.repair(result.errors.index[0]), None),
        "the report": (lambda _, result: result.to_html(), ["--report", folder / "report.html"]),
        "reading and planning": (None, ["--prior", 0.1, "--dry-run"]),
    }
    for feature, (call, options) in features.items():
        python = [call and timed(lambda c=call, e=e, r=r: c(e, r))[0] for e, r in zip(pair, results, strict=True)]
        show(feature, python, [options is not None and e.command(*options) for e in pair])
    networks = [encoders.threshold(*workload(n)) for n in (30, 200)]
    show(
        "fractions, 30 and 200 rows",
        [timed(lambda n=n: psi_exact.score(n, 0.1, arithmetic="rational"))[0] for n in networks],
        [0, 0],
    )
    cases = ["worked", "gray-bayes-100"]
    python = [timed(lambda c=case: psi_exact.export(psi_exact.load_case(c), "cnf"))[0] for case in cases]
    show(
        "CNF export, 3 and 100 rows", python, [command("export", "--case", c, "--out", folder / "a.cnf") for c in cases]
    )
    show("`--help`", [0, 0], [command("--help"), 0])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
