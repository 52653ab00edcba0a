"""Whether a bad group is found: one of 25 has 35% wrong labels, and the others 5%.

python benchmarks/groups.py --out benchmarks/results/groups.csv
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from tables import load

import psi_exact

N_GROUPS, BAD_RATE, GOOD_RATE = 25, 0.35, 0.05
TOP = 100


def measure(name, table, seed, options):
    train, test = table.split(seed, options.rows, options.test_rows)
    rng, n_classes = np.random.default_rng([seed, *name.encode()]), table.y.max() + 1
    groups, bad = rng.permutation(options.rows) % N_GROUPS, rng.integers(N_GROUPS)
    is_wrong = rng.random(options.rows) < np.where(groups == bad, BAD_RATE, GOOD_RATE)
    y = (train.y + is_wrong * rng.integers(1, n_classes, options.rows)) % n_classes

    model = LogisticRegression(max_iter=1000)
    result = psi_exact.explain(model, train.X, y, test.X, test.y, groups=groups, random_state=seed)
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    predicted = cross_val_predict(model, train.X, y, cv=folds, method="predict_proba")
    flags, quality = find_label_issues(y, predicted, n_jobs=1), get_label_quality_scores(y, predicted)

    def is_first(by_row):
        """A tie for the first place counts for its share."""
        means = pd.Series(by_row, dtype=float).groupby(groups).mean()
        return (means[bad] == means.max()) / (means == means.max()).sum()

    def found(order):
        return int((is_wrong & (groups == bad))[order[:TOP]].sum())

    return {
        "table": name,
        "seed": seed,
        "first: ours": float(result.groups.index[0] == bad),
        "first: cleanlab's flags": is_first(flags),
        "first: cleanlab's quality": is_first(-quality),
        "p_bad of the bad group": result.groups.loc[bad, "p_bad"],
        "largest other p_bad": result.groups["p_bad"].drop(bad).max(),
        "its wrong labels": int((is_wrong & (groups == bad)).sum()),
        "in the top: our ranking": found(result.ranking.index),
        "in the top: our prior": found(result.ranking["prior"].sort_values(ascending=False).index),
        "in the top: cleanlab": found(np.argsort(quality, kind="stable")),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", default=["spam", "adult", "household"])
    parser.add_argument("--rows", type=int, default=3000)
    parser.add_argument("--test-rows", type=int, default=100)
    parser.add_argument("--runs", type=int, default=20, help="on each table")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--out", type=Path, help="a CSV file for every run")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    seeds, tables = (
        range(options.first_seed, options.first_seed + options.runs),
        {name: load(name) for name in options.tables},
    )
    runs = pd.DataFrame([measure(name, table, seed, options) for name, table in tables.items() for seed in seeds])
    if options.out:
        runs.to_csv(options.out, index=False, float_format="%.4g")
    means = runs.drop(columns="seed").groupby("table", sort=False).mean()
    print(means.T.assign(all=means.mean()).round(2).to_string())


if __name__ == "__main__":
    main()
