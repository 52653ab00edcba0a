"""How often each gray box agrees with real refits. Prints the table of docs/models.md.

For each model, table and kind of noise, worlds are drawn from the prior and the real model is refitted in each.
Agreement is the share of (world, error) pairs in which the gray box says `fixed` just when the refit predicts the
expected class, over the errors whose `p_fixed` lies between 0.05 and 0.95.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
import tables
from joblib import Parallel, delayed
from sklearn import ensemble, linear_model, naive_bayes, neighbors, svm, tree
from sklearn.base import clone

import psi_exact
from psi_exact.priors import class_of

MODELS = {
    "BernoulliNB": naive_bayes.BernoulliNB(),
    "CategoricalNB": naive_bayes.CategoricalNB(min_categories=2),
    "MultinomialNB": naive_bayes.MultinomialNB(),
    "ComplementNB": naive_bayes.ComplementNB(),
    "GaussianNB": naive_bayes.GaussianNB(),
    "KNeighborsClassifier": neighbors.KNeighborsClassifier(31, weights="distance"),
    "RidgeClassifier": linear_model.RidgeClassifier(),
    "LogisticRegression": linear_model.LogisticRegression(max_iter=1000),
    "LogisticRegression, balanced": linear_model.LogisticRegression(max_iter=1000, class_weight="balanced"),
    "LinearSVC": svm.LinearSVC(random_state=0),
    "SGDClassifier": linear_model.SGDClassifier(random_state=0),
    "stump": tree.DecisionTreeClassifier(max_depth=1, random_state=0),
    "DecisionTreeClassifier": tree.DecisionTreeClassifier(min_samples_leaf=5, random_state=0),
    "RandomForestClassifier": ensemble.RandomForestClassifier(random_state=0),
    "ExtraTreesClassifier": ensemble.ExtraTreesClassifier(random_state=0),
    "GradientBoostingClassifier": ensemble.GradientBoostingClassifier(random_state=0),
    "HistGradientBoostingClassifier": ensemble.HistGradientBoostingClassifier(random_state=0),
    "AdaBoostClassifier": ensemble.AdaBoostClassifier(random_state=0),
}
TABLES = {"two": ["adult", "spam", "cancer"], "many": ["cars", "digits", "household"]}
MOST_ERRORS = 60


def prior_for(noise, y):
    """Symmetric: any label is wrong with chance 0.1. One way: the commonest class is the next with chance 0.2."""
    classes = np.eye(y.max() + 1)
    if noise == "symmetric":
        return 0.9 * classes[y] + 0.1 * (1 - classes[y]) / y.max()
    commonest, second = np.argsort(-np.bincount(y))[:2]
    return classes[y] + 0.2 * np.outer(y == commonest, classes[second] - classes[commonest])


def measure(name, table_name, noise, n_worlds, seed):
    warnings.simplefilter("ignore")
    model, table = MODELS[name], tables.load(table_name)
    train, test = table.split(seed, min(1000, len(table.y) // 2), 2000)
    X, X_test = (part.counts if name.endswith("NB") and name != "GaussianNB" else part.X for part in (train, test))
    prior = prior_for(noise, train.y)
    rows = np.flatnonzero(clone(model).fit(X, train.y).predict(X_test) != test.y)[: 3 * MOST_ERRORS]
    result = psi_exact.explain(model, X, train.y, X_test[rows], test.y[rows], prior, exact_for="gray-box")
    errors = result.errors.index[result.errors["p_fixed"].between(0.05, 0.95)][:MOST_ERRORS]
    if not len(errors):
        return 0, 0
    networks = [result.network(error) for error in errors]
    draws = np.random.default_rng(seed + 1).random((n_worlds, 1, len(train.y)))
    worlds = (draws > networks[0].chances.cumsum(axis=0)[:-1]).sum(axis=1)
    real = [clone(model).fit(X, class_of(world, train.y)).predict(X_test[rows[errors]]) for world in worlds]
    gray = np.column_stack([network.rule.outcomes(worlds) for network in networks])
    return (gray == (np.array(real) == test.y[rows[errors]])).mean(), len(errors)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=list(MODELS), choices=list(MODELS))
    parser.add_argument("--classes", nargs="+", default=list(TABLES), choices=list(TABLES))
    parser.add_argument("--worlds", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    columns = [(kind, noise) for kind in options.classes for noise in ("symmetric", "one-way")]
    print(f"| model | {' | '.join(f'{kind} classes, {noise}' for kind, noise in columns)} |")
    print("|---" * (len(columns) + 1) + "|")
    for name in options.models:
        runs = [(name, table, noise, options.worlds, options.seed) for kind, noise in columns for table in TABLES[kind]]
        found = pd.DataFrame(Parallel(options.jobs)(delayed(measure)(*run) for run in runs), columns=["share", "n"])
        cells = []
        for _, three in found.groupby(found.index // 3):
            each = " ".join(f"{100 * share:.0f}" if n else "-" for share, n in three.to_numpy())
            pooled = f"{100 * np.average(three['share'], weights=three['n']):.1f}" if three["n"].any() else "-"
            cells.append(f"**{pooled}** ({each}; {three['n'].sum()})")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
