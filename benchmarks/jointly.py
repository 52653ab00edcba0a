"""How true `result.jointly` is of real refits on large tables, and how often its repair is confirmed.

python benchmarks/jointly.py [--worlds 400] [--out benchmarks/results/jointly.csv]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import tables
from models import MODELS
from sklearn.base import clone

import psi_exact

NAMES = ("logistic", "SVC", "LightGBM", "deep tree")
TABLES = ("spam", "cars")
PRIOR = 0.1
LIKELY = 0.1  # errors that refits fix less often than this have no joint chance that 400 refits could measure
SIZES = ((2, 0), (2, 2), (3, 3))  # rows to fix and to keep


def measured(name, table, rows, n_worlds, n_questions):
    rng, model = np.random.default_rng(0), MODELS[name]
    train, test = tables.load(table).split(0, rows, 200)
    y, n_classes = tables.with_noise(train, "uniform", rng), train.y.max() + 1
    result = psi_exact.explain(model, train.X, y, test.X, test.y, prior=PRIOR)
    changes = (rng.random((n_worlds, rows)) < PRIOR) * rng.integers(1, n_classes, (n_worlds, rows))
    is_right = np.array([clone(model).fit(train.X, (y + c) % n_classes).predict(test.X) == test.y for c in changes])
    errors = result.errors.index[result.errors["p_fixed"] > LIKELY]
    shaky = np.setdiff1d(np.flatnonzero(is_right.mean(axis=0) < 1 - LIKELY), result.errors.index)
    for n_fix, n_keep in (SIZES * 2)[:n_questions] if len(errors) >= 3 and len(shaky) >= 3 else ():
        fix, keep = rng.choice(errors, n_fix, replace=False), rng.choice(shaky, n_keep, replace=False)
        joint = result.jointly(fix, keep)
        fixed, repair = is_right[:, [*fix, *keep]].all(axis=1), joint.repair()
        yield {
            "model": name,
            "table": table,
            "fix": n_fix,
            "keep": n_keep,
            "p_fixed": joint.p_fixed,
            "p_fixed_refits": fixed.mean(),
            "confirmed": bool(repair and repair.confirmed),
            "changes": repair and len(repair.changes),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, default=400)
    parser.add_argument("--rows", type=int, default=600)
    parser.add_argument("--models", nargs="+", default=NAMES, choices=MODELS)
    parser.add_argument("--tables", nargs="+", default=TABLES)
    parser.add_argument("--questions", type=int, default=2 * len(SIZES), help="of each model on each table")
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    cases = [(name, table) for name in options.models for table in options.tables]
    runs = pd.DataFrame(
        run for case in cases for run in measured(*case, options.rows, options.worlds, options.questions)
    )
    if options.out:
        runs.to_csv(options.out, index=False, float_format="%.4g")
    runs["gap"] = abs(runs["p_fixed"] - runs["p_fixed_refits"])
    summary = runs.groupby("model", sort=False).agg(
        questions=("gap", "size"),
        p_fixed_refits=("p_fixed_refits", "mean"),
        mean_gap=("gap", "mean"),
        largest_gap=("gap", "max"),
        confirmed=("confirmed", "sum"),
        changes=("changes", "median"),
    )
    print(summary.round(3).to_string())


if __name__ == "__main__":
    main()
