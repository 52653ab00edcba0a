"""One model on one scenario, and the command line that makes many such runs. checking.py and gain.py share them."""

import argparse
import warnings
from functools import cached_property
from pathlib import Path

import numpy as np
import orders
import pandas as pd
import scenarios
from influence import influence
from joblib import Memory, Parallel, delayed
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB

MODELS = {
    "logistic": LogisticRegression(max_iter=300),
    "naive Bayes": BernoulliNB(),
    "forest": RandomForestClassifier(25, min_samples_leaf=2, random_state=0),
    "LightGBM": LGBMClassifier(n_estimators=25, learning_rate=0.3, n_jobs=1, verbose=-1),
}
SLOW = ("forest", "LightGBM")  # these get only the first seed
QUICK_FOR_LIGHTGBM = ("adult", "spam")  # with many classes or features, one run takes minutes


def stacked(tables):
    return sparse.vstack(tables, format="csr") if sparse.issparse(tables[0]) else np.vstack(tables)


class Run:
    """`y` has the labels as given, and `true` the right ones. `trusted`, `test` and `held` are pairs (X, y)."""

    def __init__(self, scenario, model_name, seed, options):
        self.model, self.seed, self.options = MODELS[model_name], seed, options
        parts = (scenario.train, scenario.trusted, scenario.test, scenario.held)
        pairs = [(part.counts if model_name == "naive Bayes" else part.X, part.y) for part in parts]
        (self.X, self.true), self.trusted, self.test, self.held = pairs
        self.y, self.y_test, self.rows = scenario.y, scenario.y_test, np.arange(len(scenario.y))
        self.is_wrong = self.y != self.true
        self.known = stacked([self.test[0], self.trusted[0]]), np.append(self.test[1], self.trusted[1])

    def corrected(self, rows):
        return np.where(np.isin(self.rows, rows), self.true, self.y)

    def fitted(self, corrected):
        return clone(self.model).fit(self.X, self.corrected(corrected))

    def findings(self, rows):
        return {row: self.true[row] for row in rows if self.true[row] in self.y}

    def clean_rows(self, has_trusted):
        """The rows that the peers may take as right."""
        return self.known if has_trusted else self.test

    @cached_property
    def gains(self):
        """Known rows x classes x training rows."""
        return influence(self.fitted([]), self.X, self.y, *self.known)

    @cached_property
    def shapley(self):
        return orders.knn_shapley(self.X, self.y, *self.known)

    def peer_beliefs(self, has_trusted):
        """P(class) for the training rows, classes x rows, as the peers have it."""
        X_clean, y_clean = self.clean_rows(has_trusted)
        X, y = stacked([self.X, X_clean]), np.append(self.y, y_clean)
        return {
            "out-of-fold doubt": orders.out_of_fold(self.model, X, y)[:, : len(self.y)],
            "the clean rows' doubt": orders.from_clean_rows(self.model, self.X, X_clean, y_clean, y.max() + 1),
        }


def parser_for(description):
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("--folder", type=Path, help="holds the tables that are not shipped; they are left out without it")
    add("--part", default="report", choices=list(scenarios.PARTS))
    add("--tables", nargs="+", help="some of the part's tables")
    add("--noises", nargs="+", choices=[*scenarios.PLANTED, *scenarios.LIFELIKE, *scenarios.CLEAN, "real"])
    add("--models", nargs="+", default=["logistic", "naive Bayes", "forest"], choices=list(MODELS))
    add("--seeds", type=int, default=2)
    add("--scale", type=float, default=1.0, help="times the usual numbers of rows")
    add("--cache", type=Path, help="a folder for finished runs, so that a stopped benchmark resumes")
    add("--jobs", type=int, default=1)
    add("--out", type=Path, help="a CSV file for every measurement, which summaries.py reads")
    return parser


def measure_all(measured, options):
    """`measured` takes a `Run`, and yields its measurements as dicts."""
    chosen = ("tables", "noises", "models", "seeds", "cache", "jobs", "out")
    of_a_run = argparse.Namespace(**{name: value for name, value in vars(options).items() if name not in chosen})
    runs = [
        ({"table": table, "noise": noise, "model": model, "seed": seed}, measured, of_a_run)
        for seed in range(options.seeds)
        for model in options.models
        for table, noise in scenarios.cases(options.part, options.folder)
        if table in (options.tables or [table]) and noise in (options.noises or [noise])
        if seed == 0 or model not in SLOW
        if model != "LightGBM" or table in QUICK_FOR_LIGHTGBM
    ]
    cached = Memory(options.cache, verbose=0).cache(_one, ignore=["measured"])
    found = pd.concat(Parallel(options.jobs)(delayed(cached)(*arguments) for arguments in runs), ignore_index=True)
    if options.out:
        found.to_csv(options.out, index=False, float_format="%.4g")
    return found


def _one(case, measured, options):
    warnings.simplefilter("ignore")
    scenario = scenarios.scenario(
        case["table"], case["noise"], case["seed"], options.folder, options.part, options.scale
    )
    return pd.DataFrame(case | found for found in measured(Run(scenario, case["model"], case["seed"], options)))
