"""How often each gray box agrees with real refits. Prints the table of docs/models.md.

For each model, table and kind of noise, worlds are drawn from the prior and the real model is refitted in each.
Agreement is the share of (world, error) pairs in which the gray box says `fixed` just when the refit predicts the
expected class, over the errors whose `p_fixed` lies between 0.05 and 0.95 in 400 other worlds.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
import tables
from joblib import Parallel, delayed
from sklearn import ensemble, linear_model, naive_bayes, neighbors, svm, tree
from sklearn.base import clone

from psi_exact.encoders.encoder import Encoder, Options
from psi_exact.encoders.prior import Prior
from psi_exact.learners.queries import Queries
from psi_exact.learners.training import Training
from psi_exact.networks.priors import class_of
from psi_exact.networks.worlds import draw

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
NAIVE_BAYES = "20 x 16 to 200 x 2 binary"
REFIT_EXACT = {"BernoulliNB": NAIVE_BAYES, "CategoricalNB": NAIVE_BAYES, "stump": "20 x 16 binary, 16 x 4 continuous"}
REFIT_EXACT |= dict.fromkeys(["MultinomialNB", "ComplementNB"], "about 20 labels, more with few small counts")
REFIT_EXACT["KNeighborsClassifier"] = "any rows; about 24 neighbours with distance votes"
TABLES = {"two": ["adult", "spam", "cancer"], "many": ["cars", "digits", "household"]}
MOST_ERRORS, SCREENING_WORLDS = 150, 400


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
    training = Training(model, X, train.y, None, 0)
    doubt, predicted = Prior.for_one_prior(train.y, training.read_prior(prior)), training.fitted.predict(X_test)
    rows = np.flatnonzero(predicted != test.y)[:MOST_ERRORS]
    queries = Queries(training, X_test[rows], test.y[rows], predicted[rows])
    encoder = Encoder(training, queries, doubt, Options("gray-box", None, None, None))
    worlds = draw(doubt.by_value, n_worlds + SCREENING_WORLDS, np.random.default_rng(seed + 1))
    gray = np.column_stack([encoder.network(k).rule.outcomes(worlds) for k in range(len(rows))])
    either_way = abs(gray[n_worlds:].mean(axis=0) - 0.5) <= 0.45
    if not either_way.any():
        return 0, 0
    rows, labels = rows[either_way], class_of(worlds[:n_worlds].astype(int), train.y)
    real = np.array([clone(model).fit(X, world).predict(X_test[rows]) for world in labels])
    return (gray[:n_worlds, either_way] == (real == test.y[rows])).mean(), len(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=list(MODELS), choices=list(MODELS))
    parser.add_argument("--classes", nargs="+", default=list(TABLES), choices=list(TABLES))
    parser.add_argument("--worlds", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    columns = [(kind, noise) for kind in options.classes for noise in ("symmetric", "one-way")]
    print(f"| model | refit-exact up to | {' | '.join(f'{kind} classes, {noise}' for kind, noise in columns)} |")
    print("|---" * (len(columns) + 2) + "|")
    for name in options.models:
        runs = [(name, table, noise, options.worlds, options.seed) for kind, noise in columns for table in TABLES[kind]]
        found = pd.DataFrame(Parallel(options.jobs)(delayed(measure)(*run) for run in runs), columns=["share", "n"])
        cells = []
        for _, three in found.groupby(found.index // 3):
            each = " ".join(f"{100 * share:.0f}" if n else "-" for share, n in three.to_numpy())
            pooled = f"{100 * np.average(three['share'], weights=three['n']):.1f}" if three["n"].any() else "-"
            cells.append(f"**{pooled}** ({each}; {three['n'].sum()})")
        print(f"| {name} | {REFIT_EXACT.get(name, '12 labels')} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
