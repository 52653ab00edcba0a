"""What a person who checks labels gets from us and from our peers. Prints the tables of docs/ranking.md.

Every method may use the test rows, and the trusted rows in the runs that have them. None sees the held-out rows.
"""

import argparse
import functools
import warnings
from pathlib import Path

import numpy as np
import orders
import pandas as pd
import released
import scenarios
import summaries
import tree_peers
from influence import influence
from joblib import Memory, Parallel, delayed
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB
from summaries import ABLATIONS, FLOOR, NO_SPOT_CHECKS, OURS, RELEASED

import psi_exact

MODELS = {
    "logistic": LogisticRegression(max_iter=300),
    "naive Bayes": BernoulliNB(),
    "forest": RandomForestClassifier(25, min_samples_leaf=2, random_state=0),
    "LightGBM": LGBMClassifier(n_estimators=25, learning_rate=0.3, n_jobs=1, verbose=-1),
}
QUICK_FOR_LIGHTGBM = ("adult", "spam")  # with many classes or features, one run takes minutes
LADDER = np.unique(np.round(1.4 ** np.arange(20)).astype(int))  # the numbers of corrections after which to refit
CHECKS_AN_ERROR, CHECKS_FOR_A_COUNT = 5, 120


def stacked(tables):
    return sparse.vstack(tables, format="csr") if sparse.issparse(tables[0]) else np.vstack(tables)


def best_first(suspicion):
    return np.argsort(-suspicion, kind="stable")


class Run:
    """One model on one scenario. Its methods give the measurements, as dicts."""

    def __init__(self, scenario, model_name, seed, options):
        self.model, self.seed, self.options = MODELS[model_name], seed, options
        parts = (scenario.train, scenario.trusted, scenario.test, scenario.held)
        pairs = [(part.counts if model_name == "naive Bayes" else part.X, part.y) for part in parts]
        (self.X, self.true), self.trusted, self.test, self.held = pairs
        self.y, self.rows = scenario.y, np.arange(len(scenario.y))
        self.is_wrong = self.y != self.true
        self.is_right = functools.cache(lambda rows: self.fitted(list(rows)).predict(self.test[0]) == self.test[1])
        self.is_fixable = self.is_right(frozenset(self.rows[self.is_wrong]))
        self.walked = np.flatnonzero(self.is_fixable & ~self.is_right(frozenset()))[: options.errors]
        X_known, y_known = stacked([self.test[0], self.trusted[0]]), np.append(self.test[1], self.trusted[1])
        fitted = self.fitted([])
        self.known = X_known, y_known
        self.gains = influence(fitted, self.X, self.y, *self.known)
        self.misses = 1 - fitted.predict_proba(X_known)[np.arange(len(y_known)), y_known]
        self.shapley = orders.knn_shapley(self.X, self.y, *self.known)

    def fitted(self, corrected):
        return clone(self.model).fit(self.X, np.where(np.isin(self.rows, corrected), self.true, self.y))

    def findings(self, rows):
        return {row: self.true[row] for row in rows}

    def measured(self, has_trusted):
        options = {"trusted": self.trusted if has_trusted else None, "random_state": self.seed}
        result = psi_exact.explain(self.model, self.X, self.y, *self.test, **options)
        yield from self.verdicts(result, "before")
        yield from self.verdicts(result.update(self.findings(result.top(CHECKS_AN_ERROR)["train_row"])), "after")
        yield self.count(result, [], "before")
        checked = result.ranking.index[:CHECKS_FOR_A_COUNT]
        later = psi_exact.explain(
            self.model, self.X, self.y, self.X[:0], self.y[:0], verified=self.findings(checked), **options
        )
        yield self.count(later, checked, "after")
        if self.is_wrong.any():
            n_known = len(self.known[1] if has_trusted else self.test[1])
            shared = self.orders_of_labels(result, n_known)
            yield from self.checks(result, shared, has_trusted)
            yield self.removed(result, shared, n_known)

    def verdicts(self, result, stage):
        for row, error in result.errors.iterrows():
            found = {"p_fixed": error["p_fixed"], "verdict": error["verdict"], "truth": int(self.is_fixable[row])}
            yield {"kind": "verdict", "stage": stage} | found

    def count(self, result, checked, stage):
        left = np.delete(self.is_wrong, checked).sum()
        return {"kind": "count", "stage": stage, "truth": left} | vars(result.wrong_labels)

    def orders_of_labels(self, result, n_known):
        """The orders that look at no one error. The peers learn from the clean rows too."""
        X_clean, y_clean = (part[:n_known] for part in self.known)
        X, y, n = stacked([self.X, X_clean]), np.append(self.y, y_clean), len(self.y)
        return {
            "cleanlab": best_first(orders.cleanlab_doubt(self.model, X, y)[:n]),
            "cleanlab's KNN-Shapley": best_first(orders.cleanlab_shapley(X, y)[:n]),
            "the clean rows' model": best_first(orders.clean_doubt(self.model, self.X, self.y, X_clean, y_clean)),
            ABLATIONS[0]: best_first(-result.prior.to_numpy()[self.rows, self.y]),
        }

    def orders_by_effect(self, result, gains, shapley):
        return {
            "KNN-Shapley on test rows": best_first(shapley),
            "influence": self.by_best_change(gains),
            ABLATIONS[1]: best_first((gains.clip(0) * result.prior.to_numpy().T).sum(axis=0)),
        }

    def by_best_change(self, gains):
        return best_first(np.where(np.eye(len(gains))[:, self.y], -np.inf, gains).max(axis=0))

    def checks(self, result, shared, has_trusted):
        def n_checks(listed, row):
            order = pd.unique(np.concatenate([listed, shared[ABLATIONS[0]]]).astype(int))  # a list may leave rows out
            hits = np.flatnonzero(self.is_wrong[order])
            counts = [*LADDER[len(hits) > LADDER], len(hits)]
            return next(hits[k - 1] + 1 for k in counts if self.is_right(frozenset(order[hits[:k]]))[row])

        if not len(self.walked):
            return
        problem = (self.model, self.X, self.y, self.test[0][self.walked], self.test[1][self.walked])
        by_trees, by_release = tree_peers.influences(self.options.peer_python, *problem), None
        if self.options.released_python and not has_trusted and not isinstance(self.model, LGBMClassifier):
            by_release = released.orders(self.options.released_python, *problem, random_state=self.seed)
        top = result.top(len(self.y))
        for k, row in enumerate(self.walked):
            independent = psi_exact.score(result.network(row), result.prior.to_numpy()).log_blame
            each = {OURS: top.loc[top["test_row"] == row, "train_row"]} | shared
            each |= self.orders_by_effect(result, self.gains[row], self.shapley[row])
            each |= {peer: self.by_best_change(gains[k]) for peer, gains in by_trees.items()}
            each |= {} if by_release is None else {RELEASED: by_release.get(k, [])}
            each[ABLATIONS[2]] = best_first(independent)[: np.isfinite(independent).sum()]
            each[FLOOR] = best_first(np.where(self.is_wrong, self.gains[row][self.true, self.rows], -np.inf))
            counted = {method: n_checks(order, row) for method, order in each.items()}
            yield {"kind": "checks", "expected": result.errors["checks"].astype(float)[row]} | counted

    def removed(self, result, shared, n_known):
        def error(corrected):
            return 100 * np.mean(self.fitted(corrected).predict(self.held[0]) != self.held[1])

        gains = np.tensordot(self.misses[:n_known], self.gains[:n_known], 1)
        each = {
            OURS: result.ranking.index,
            NO_SPOT_CHECKS: result.ranking.index[best_first(result.ranking["priority"].to_numpy())],
        }
        each |= shared | self.orders_by_effect(result, gains, self.shapley[:n_known].sum(axis=0))
        before = error([])
        removed = {method: before - error(order[: len(self.y) // 10]) for method, order in each.items()}
        return {"kind": "removed", "before": before, FLOOR: before - error(self.rows)} | removed


def run(table, noise, model, seed, options):
    warnings.simplefilter("ignore")
    scenario = scenarios.scenario(table, noise, seed, options.folder, options.part, options.scale)
    one = Run(scenario, model, seed, options)
    case = {"table": table, "noise": noise, "model": model, "seed": seed}
    return pd.DataFrame(case | {"trusted": t} | found for t in (False, True) for found in one.measured(t))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--folder", type=Path, help="holds the tables that are not shipped; they are left out without it"
    )
    parser.add_argument("--part", default="report", choices=list(scenarios.PARTS))
    parser.add_argument("--tables", nargs="+", help="some of the part's tables")
    parser.add_argument("--noises", nargs="+", choices=[*scenarios.PLANTED, "real"])
    parser.add_argument("--models", nargs="+", default=list(MODELS), choices=list(MODELS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1.0, help="times the usual numbers of rows")
    parser.add_argument("--errors", type=int, default=5, help="that are walked in each run")
    parser.add_argument("--peer-python", help="the interpreter of an environment that has tree_influence")
    parser.add_argument("--released-python", help="the same for an earlier psi-exact")
    parser.add_argument("--cache", type=Path, help="a folder for finished runs, so that a stopped benchmark resumes")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--out", type=Path, help="a CSV file for every measurement, which summaries.py reads")
    options = parser.parse_args()
    shared = ("folder", "part", "scale", "errors", "peer_python", "released_python")
    of_a_run = argparse.Namespace(**{name: getattr(options, name) for name in shared})
    runs = [
        (table, noise, model, seed, of_a_run)
        for seed in range(options.seeds)
        for model in options.models
        for table, noises in scenarios.PARTS[options.part].items()
        if table in (options.tables or [table]) and (options.folder or table not in scenarios.NEED_FOLDER)
        if model != "LightGBM" or table in QUICK_FOR_LIGHTGBM
        for noise in noises
        if noise in (options.noises or noises)
    ]
    cached = Memory(options.cache, verbose=0).cache(run)
    found = pd.concat(Parallel(options.jobs)(delayed(cached)(*arguments) for arguments in runs), ignore_index=True)
    if options.out:
        found.to_csv(options.out, index=False, float_format="%.4g")
    summaries.print_tables(found)


if __name__ == "__main__":
    main()
