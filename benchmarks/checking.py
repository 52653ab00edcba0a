"""How many labels a person opens, in our order and in our peers'. Prints the tables of docs/ranking.md.

Each table is split into training rows (with noise), trusted rows, test rows and held-out rows. Every method may use
the trusted and the test rows; none sees the held-out ones.
"""

import argparse
import functools
import warnings
from pathlib import Path

import numpy as np
import orders
import pandas as pd
import summaries
import tables
import tree_peers
from joblib import Parallel, delayed
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB
from xgboost import XGBClassifier

import psi_exact

MODELS = {
    "logistic": LogisticRegression(max_iter=300),
    "naive Bayes": BernoulliNB(),
    "forest": RandomForestClassifier(25, min_samples_leaf=2, random_state=0),
    "boosting": GradientBoostingClassifier(n_estimators=25, learning_rate=0.3, max_features="sqrt", random_state=0),
    "XGBoost": XGBClassifier(n_estimators=25, n_jobs=1),
    "LightGBM": LGBMClassifier(n_estimators=25, learning_rate=0.3, n_jobs=1, verbose=-1),
}
TUNED_ON, REPORTED = ["spam", "cars", "cancer"], ["adult", "digits", "sentiment", "music"]
NEED_FOLDER = ("sentiment", "music")
SLOW_ON_MUSIC = ("XGBoost", "LightGBM")  # six minutes a run, with 124 features and ten classes
OURS, FLOOR = "psi-exact", "knowing the wrong labels"
ABLATIONS = ["our prior alone", "influence x our prior"]
LADDER = np.unique(np.round(1.4 ** np.arange(20)).astype(int))  # the numbers of corrections after which to refit


def parts_of(name, noise, seed, folder):
    """Noisy labels, then the training, trusted, test and held-out rows."""
    if name == "music":
        crowd, reference = (pd.read_csv(folder / f"music_genre_{part}.csv") for part in ("crowd", "test"))
        labels = [*crowd.pop("true_label"), *reference.pop("label"), *crowd.pop("label")]
        table = tables.from_frame(pd.concat([crowd, reference]).select_dtypes("number"), labels)
        return table.y[1000:], table.rows(np.arange(700)), *table.rows(np.arange(700, 1000)).split(seed, 100, 80, 120)
    table = tables.load(name, folder)
    sizes = (1000, 150, 200, 3000) if len(table.y) > 1500 else (280, 60, 80, 3000)
    train, *rest = table.split(seed, *sizes)
    return tables.with_noise(train, noise, np.random.default_rng(seed)), train, *rest


def run(name, noise, model_name, seed, folder, most_errors, peer_python):
    warnings.simplefilter("ignore")
    y, *parts = parts_of(name, noise, seed, folder)
    model, (train, trusted, test, held) = MODELS[model_name], parts
    X, X_trusted, X_test, X_held = (part.counts if model_name == "naive Bayes" else part.X for part in parts)
    wrong, rows = y != train.y, np.arange(len(y))
    case = {"table": name, "noise": noise, "model": model_name, "seed": seed}

    def fitted(corrected):
        return clone(model).fit(X, np.where(np.isin(rows, corrected), train.y, y))

    @functools.cache
    def is_right(corrected):
        return fitted(list(corrected)).predict(X_test) == test.y

    def checks(suspicion, row):
        order = np.argsort(-suspicion, kind="stable")
        hits = np.flatnonzero(wrong[order])
        counts = [*LADDER[len(hits) > LADDER], len(hits)]
        return next(hits[k - 1] + 1 for k in counts if is_right(frozenset(order[hits[:k]]))[row])

    result = psi_exact.explain(model, X, y, X_test, test.y, trusted=(X_trusted, trusted.y), random_state=seed)
    prior = result.prior.to_numpy().T
    doubt = 1 - prior[y, rows]
    X_known = (sparse.vstack if sparse.issparse(X) else np.vstack)([X_test, X_trusted])
    y_known = np.append(test.y, trusted.y)
    influence, misses = orders.flip_influence(model, X, y, X_known, y_known)
    shapley = orders.knn_shapley(X, y, X_known, y_known)
    shared = {
        "cleanlab": orders.cleanlab_doubt(model, X, y),
        "cleanlab's KNN-Shapley": orders.cleanlab_shapley(X, y),
        "trusted rows' model": orders.trusted_doubt(model, X, y, X_trusted, trusted.y),
        ABLATIONS[0]: doubt,
    }

    def best_change(gain):
        return np.where(np.eye(len(gain))[:, y], -np.inf, gain).max(axis=0)

    def suspicions(gain, by_neighbours, ours):
        place = pd.Series(-np.arange(len(ours)), ours).reindex(rows).fillna(-len(y) - pd.Series(1 - doubt))
        return shared | {
            OURS: place.to_numpy(),
            "KNN-Shapley on test rows": by_neighbours,
            "influence": best_change(gain),
            ABLATIONS[1]: (gain.clip(0) * prior).sum(axis=0),
        }

    found = [
        case | {"kind": "prior", "chance": chance, "truth": truth} for chance, truth in zip(doubt, wrong, strict=True)
    ]
    fixable, top = is_right(frozenset(rows[wrong])), result.top(len(y))
    for row, error in result.errors.iterrows():
        found.append(case | {"kind": "p_fixed", "chance": error["p_fixed"], "truth": fixable[row]})
        if fixable[row]:
            listed = top[top["test_row"] == row][:10]
            pairs = zip(listed["posterior"], wrong[listed["train_row"]], strict=True)
            found += [case | {"kind": "posterior", "chance": chance, "truth": truth} for chance, truth in pairs]
    walked = result.errors.index[fixable[result.errors.index]][:most_errors].to_numpy()
    by_trees = tree_peers.influences(peer_python, model, X, y, X_test[walked], test.y[walked]) if len(walked) else {}
    for k, row in enumerate(walked):
        each = suspicions(influence[row], shapley[row], top.loc[top["test_row"] == row, "train_row"].to_numpy())
        each |= {peer: best_change(gains[k]) for peer, gains in by_trees.items()}
        each[FLOOR] = np.where(wrong, influence[row][train.y, rows], -np.inf)
        counted = {method: checks(suspicion, row) for method, suspicion in each.items()}
        found.append(case | {"kind": "checks", "expected": result.errors["checks"][row]} | counted)

    def error(corrected):
        return 100 * np.mean(fitted(corrected).predict(X_held) != held.y)

    each = suspicions(np.tensordot(misses, influence, 1), shapley.sum(axis=0), result.ranking.index)
    before = error([])
    removed = {method: before - error(np.argsort(-each[method], kind="stable")[: len(y) // 10]) for method in each}
    return pd.DataFrame([*found, case | {"kind": "removed", "before": before, FLOOR: before - error(rows)} | removed])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="holds the sentiment and music files; they are left out without it")
    parser.add_argument("--tables", nargs="+", default=REPORTED, choices=REPORTED + TUNED_ON)
    parser.add_argument("--models", nargs="+", default=list(MODELS), choices=list(MODELS))
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--errors", type=int, default=5, help="for each table, noise, model and seed")
    parser.add_argument("--peer-python", help="the interpreter of an environment that has tree_influence")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--out", type=Path, help="a CSV file for every measurement")
    options = parser.parse_args()
    runs = [
        (name, noise, model, seed, options.folder, options.errors, options.peer_python)
        for name in options.tables
        if options.folder or name not in NEED_FOLDER
        for noise in (["real"] if name == "music" else ["uniform", "clustered", "one-way"])
        for model in options.models
        if name != "music" or model not in SLOW_ON_MUSIC
        for seed in range(options.seeds * (3 if name == "music" else 1))
    ]
    found = pd.concat(Parallel(options.jobs)(delayed(run)(*arguments) for arguments in runs), ignore_index=True)
    if options.out:
        found.to_csv(options.out, index=False)
    summaries.print_tables(found, OURS, ABLATIONS, FLOOR)


if __name__ == "__main__":
    main()
