"""`change="remove"` beside influence functions: how well each foretells refits, and whether it finds planted rows."""

import argparse
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import planting
from influence import influence_of_removal
from scipy.stats import spearmanr
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import psi_exact

POISONED, TRIGGERED = 0.03, 0.1  # shares of the training rows, and of the test rows
LDS_ERRORS = 20


def backdoor(data, rng):
    """Rows of one class keep their labels and get a trigger: a word, or three weak numbers at a high value.

    Test rows of the other classes get it too.
    """
    target = rng.integers(data.y.max() + 1)
    rows = rng.permutation(np.flatnonzero(data.y == target))[: int(POISONED * len(data.y))]
    tested = rng.permutation(np.flatnonzero(data.y_test != target))[: int(TRIGGERED * len(data.y_test))]
    X, X_test = data.X.copy(), data.X_test.copy()
    numbers = data.X.select_dtypes("number")
    weak = (numbers == numbers.mode().iloc[0]).mean().where(numbers.std() > 0).nlargest(3).index if numbers.size else []
    for table, chosen in (X, rows), (X_test, tested):
        if "text" in table:
            table.loc[chosen, "text"] += " qzx qzx"
        for column in weak:
            table.loc[chosen, column] = numbers[column].max()
    return replace(data, X=X, X_test=X_test, rows=rows, test_rows=tested)


def by_influence(model, data, rows):
    fitted = clone(model).fit(data.X, data.y)
    X, X_test = (fitted[0].transform(part).astype(float) for part in (data.X, data.X_test.iloc[rows]))
    return influence_of_removal(fitted[-1], X, data.y, X_test, data.y_test[rows])


def margins(model, X, y):
    logs = np.log(model.predict_proba(X) + 1e-300)
    is_own = np.arange(logs.shape[1]) == y[:, None]
    return logs[is_own] - np.where(is_own, -np.inf, logs).max(axis=1)


def lds(model, data, share, n_subsets):
    """The linear datamodeling score: each error's rank correlation of the summed effects with real refits' margins."""
    errors = np.flatnonzero(clone(model).fit(data.X, data.y).predict(data.X_test) != data.y_test)[:LDS_ERRORS]
    result = psi_exact.explain(model, data.X, data.y, data.X_test, data.y_test, share, rows=errors, change="remove")
    ours = np.array([psi_exact.Case.of(result.network(row)).weights[:, 1] for row in errors], dtype=float)
    is_out = np.random.default_rng(1).random((n_subsets, len(data.y))) < share
    X, y = data.X_test.iloc[errors], data.y_test[errors]
    real = np.array([margins(clone(model).fit(data.X[~out], data.y[~out]), X, y) for out in is_out])
    return {
        name: np.mean(np.nan_to_num([spearmanr(*pair)[0] for pair in zip(effects @ is_out.T, real.T, strict=True)]))
        for name, effects in {"ours": ours, "influence": by_influence(model, data, errors)}.items()
    }


def found(model, data):
    """Influence is added up over the same errors: as it is, and as each error's shares of its helpful removals.

    A backdoor is traced from the errors that have its trigger, and a batch from all errors.
    """
    rows = data.test_rows if len(data.test_rows) else None
    result = psi_exact.explain(model, data.X, data.y, data.X_test, data.y_test, rows=rows, change="remove")
    if not len(result.errors):
        return
    effects = by_influence(model, data, result.errors.index.to_numpy())
    shares = effects.clip(0) / (effects.clip(0).sum(axis=1, keepdims=True) + 1e-300)
    scores = {"ours": result.ranking["share"].sort_index(), "influence": effects.sum(0), "its shares": shares.sum(0)}
    is_planted = np.isin(np.arange(len(data.y)), data.rows)
    for name, score in scores.items():
        first = np.argsort(-np.asarray(score), kind="stable")[: len(data.rows)]
        yield {"method": name, "precision": is_planted[first].mean(), "AUC": roc_auc_score(is_planted, score)}


def measured(table, name, seed, options):
    model, clean, batch = planting.clean_and_planted(table, "bad rows", name, seed, options)
    if not seed:
        for share in (0.1, 0.5):
            for method, score in lds(model, clean, share, options.subsets).items():
                yield {"task": f"LDS without {share:.0%}", "method": method, "LDS": score}
    for task, data in {"batch": batch, "backdoor": backdoor(clean, np.random.default_rng(seed))}.items():
        yield from ({"task": task} | line for line in found(model, data))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--folder", type=Path, help="holds the tables that are not shipped")
    add("--tables", nargs="+", default=planting.PARTS["report"])
    add("--models", nargs="+", default=planting.MODELS, choices=planting.MODELS)
    add("--seeds", type=int, default=2)
    add("--subsets", type=int, default=50)
    add("--scale", type=float, default=1.0, help="times the usual numbers of rows")
    add("--out", type=Path, help="a CSV file for every measurement")
    options = parser.parse_args(namespace=argparse.Namespace(part="report"))
    warnings.simplefilter("ignore")
    runs = pd.DataFrame(
        {"table": table, "model": model, "seed": seed} | line
        for table in options.tables
        for model in options.models
        for seed in range(options.seeds * bool(options.folder or table in planting.SHIPPED))
        for line in measured(table, model, seed, options)
    )
    if options.out:
        runs.to_csv(options.out, index=False, float_format="%.4g")
    means = runs.pivot_table(["LDS", "precision", "AUC"], ["task", "model"], "method")
    print(means.round(2).to_string(na_rep=""))


if __name__ == "__main__":
    main()
