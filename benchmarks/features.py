"""Seconds for each feature, on a small and a large example, in Python and through the command line."""

import argparse
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import tables
from speed import row, timed, workload
from whole_jobs import command

import psi_exact
from psi_exact import encoders

TEST_ROWS = 50
# Of the network that stands for each example where no model is needed.
THRESHOLD_ROWS = {"votes": 30, "spam": 200, "cars": 30, "adult": 200}


class Example:
    """The errors among the first test rows, with logistic regression unless a feature names another model."""

    def __init__(self, name, folder):
        train, test = (pd.read_csv(next((tables.EXAMPLES / name).glob(f"{part}.csv*"))) for part in ("train", "test"))
        planted, self.folder = pd.read_csv(tables.EXAMPLES / name / "planted.csv"), folder / name
        self.folder.mkdir()
        self.findings = planted.set_index("train_row")["true_label"][:10]
        old = train.assign(label=self.findings.combine_first(train["label"]))
        self.groups = np.arange(len(train)) % 25
        files = {"train": train, "test": test[:TEST_ROWS], "all": test, "old": old, "found": planted[:10]}
        for file, table in (files | {"grouped": train.assign(batch=self.groups)}).items():
            table.to_csv(self.file(file), index=False)
        self.tables = psi_exact.read_tables(self.file("train"), self.file("all"), label="label")
        self.old, self.network = old["label"].astype(str), encoders.threshold(*workload(THRESHOLD_ROWS[name]))
        self.result = self.explain()

    def file(self, name, suffix=".csv"):
        return self.folder / f"{name}{suffix}"

    def model(self, name="logistic"):
        return psi_exact.named_model(name, self.tables)

    def explain(self, model="logistic", **options):
        train, test = self.tables.train, self.tables.test
        return psi_exact.explain(self.model(model), train.X, train.y, test.X[:TEST_ROWS], test.y[:TEST_ROWS], **options)

    def compare(self):
        train, test = self.tables.train, self.tables.test
        return psi_exact.compare(self.model(), (train.X, self.old), (train.X, train.y), test.X, test.y).undo()

    def reloaded(self):
        self.result.save(self.file("result", ".psi"))
        return psi_exact.load_result(self.file("result", ".psi"))

    def arguments(self, *options, model="logistic", train="train"):
        return ["explain", self.file(train), self.file("test"), "--label", "label", "--model", model, *options]


def with_model(name):
    return lambda e: e.explain(name), lambda e: e.arguments(model=name)


# Each has its call in Python, and its arguments on the command line, where it is part of a whole run.
FEATURES = {name: with_model(name) for name in ("logistic", "naive-bayes", "knn", "tree", "forest")} | {
    "groups": (lambda e: e.explain(groups=e.groups), lambda e: e.arguments("--group", "batch", train="grouped")),
    "suspects=6": (lambda e: e.explain(suspects=6), lambda e: e.arguments("--suspects", 6)),
    "compare": (
        Example.compare,
        lambda e: ["compare", e.file("old"), e.file("train"), e.file("all"), "--label", "label", "--model", "logistic"],
    ),
    "ranking": (lambda e: e.result.ranking, None),
    "update": (
        lambda e: e.result.update(e.findings.astype(str)).outcome,
        lambda e: e.arguments("--verified", e.file("found"), "--corrected", e.file("corrected")),
    ),
    "jointly": (lambda e: e.result.jointly(e.result.errors.index[:2]).repair(), None),
    "repair": (lambda e: e.result.repair(e.result.errors.index[0]), None),
    "check": (lambda e: e.result.check(rows=e.result.errors.index[:1]), None),
    "report": (lambda e: e.result.to_html(), lambda e: e.arguments("--report", e.file("report", ".html"))),
    "root causes": (lambda e: e.explain().root_causes, None),
    "a set": (lambda e: e.result.cause_of(e.result.errors.index[0], e.result.top(10)["train_row"][:10]), None),
    "a dropped row": (lambda e: e.result.update({e.findings.index[0]: psi_exact.DROP}).outcome, None),
    "cleaned": (
        lambda e: e.result.update(e.findings.astype(str), rows=[]).cleaned(),
        lambda e: e.arguments("--verified", e.file("found"), "--cleaned", e.file("cleaned")),
    ),
    "save and load": (Example.reloaded, None),
    "compact": (
        lambda e: e.result.compact(e.result.errors.index[0]),
        lambda e: e.arguments("--export", e.file("network", ".cnf")),
    ),
    "engine=sdd": (lambda e: e.explain(engine="sdd"), lambda e: e.arguments("--engine", "sdd")),
    "change=remove": (lambda e: e.explain(change="remove"), lambda e: e.arguments("--change", "remove")),
    "semivalues": (lambda e: psi_exact.semivalues(e.network), None),
    "fractions": (lambda e: psi_exact.score(e.network, 0.1, arithmetic="rational"), None),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", nargs="+", default=list(FEATURES), choices=list(FEATURES))
    parser.add_argument("--examples", nargs="+", default=["votes", "spam"], choices=list(THRESHOLD_ROWS))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        examples = [Example(name, Path(folder)) for name in options.examples]
        for feature in options.features:
            call, arguments = FEATURES[feature]
            python = [f"{timed(lambda e=e, call=call: call(e))[0]:.2g}" for e in examples]
            row(
                feature,
                *python,
                *(f"{command(sys.executable, *arguments(e)):.2g}" if arguments else "-" for e in examples),
            )


if __name__ == "__main__":
    main()
