"""The real tables that the benchmarks run on, with their clean labels."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.preprocessing import KBinsDiscretizer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

EXAMPLES = Path(__file__).parent.parent / "datasets"
VECTOR_SCALE = 2.0  # vectors of length 1 are underfitted at the usual penalty


@dataclass
class Table:
    """`X` is standardised, and `counts` is the same rows as non-negative features, for naive Bayes."""

    X: object
    counts: object
    y: np.ndarray

    def rows(self, rows):
        return Table(self.X[rows], self.counts[rows], self.y[rows])

    def split(self, seed, *sizes):
        order = np.random.default_rng(seed).permutation(len(self.y))
        return [self.rows(rows) for rows in np.split(order, np.cumsum(sizes))[: len(sizes)]]


def example(name):
    """Training rows with the planted errors undone, then test rows."""
    train, test = (pd.read_csv(next((EXAMPLES / name).glob(f"{part}.csv*"))) for part in ("train", "test"))
    planted = pd.read_csv(EXAMPLES / name / "planted.csv")
    train.loc[planted["train_row"], "label"] = planted["true_label"].to_numpy()
    return pd.concat([train, test], ignore_index=True)


def from_frame(frame, labels):
    numbers = frame.select_dtypes("number").astype(float)
    words = frame.drop(columns=numbers.columns)
    X = counts = pd.get_dummies(words).to_numpy(float) if words.size else np.empty((len(frame), 0))
    if numbers.size:
        bins = KBinsDiscretizer(4, encode="onehot-dense", subsample=None).fit_transform(numbers)
        X, counts = np.hstack([StandardScaler().fit_transform(numbers), X]), np.hstack([bins, counts])
    return Table(X, counts, np.unique(labels, return_inverse=True)[1])


def from_text(texts, labels):
    X = TfidfVectorizer(min_df=2).fit_transform(texts)
    return Table(X, (X > 0).astype(float), np.unique(labels, return_inverse=True)[1])


def from_vectors(vectors, labels):
    X = (vectors - vectors.mean(axis=0)) * VECTOR_SCALE
    return Table(X, (X > 0).astype(float), np.unique(labels, return_inverse=True)[1])


@cache
def load(name, folder=None):
    """`folder` holds the sets that may not be redistributed."""
    if name in ("cancer", "digits"):
        return from_frame(*{"cancer": load_breast_cancer, "digits": load_digits}[name](return_X_y=True, as_frame=True))
    if name == "sentiment":
        frame = pd.read_csv(folder / "sentiment_sentences.csv")
        return from_text(frame["text"], frame["label"])
    frame = example("adult" if name == "household" else name.removeprefix("part of "))
    labels = frame.pop("relationship" if name == "household" else "label")
    if name.startswith("part of "):  # with columns missing, many right labels are hard to foresee
        frame = frame.iloc[:, 1:] if "cars" in name else frame.iloc[:, ::5]
    if "spam" in name:
        return Table(StandardScaler().fit_transform(np.log1p(frame)), (frame > 0).to_numpy(float), labels.to_numpy())
    return from_frame(frame, labels)


def with_noise(table, kind, rng, rate=0.1):
    """The labels with about `rate` of them made wrong.

    uniform: rows and wrong classes are drawn at random. one-way: rows of the commonest class become the next
    commonest. clustered: around each of five rows, four in five of the nearest of its class take one wrong class.
    plausible: rows take the class that a weak model mistakes them for. rules: some rows are labelled by a small tree.
    """
    y, n_classes, count = table.y.copy(), table.y.max() + 1, round(rate * len(table.y))
    if kind == "uniform":
        rows = rng.choice(len(y), count, replace=False)
        y[rows] = (y[rows] + rng.integers(1, n_classes, count)) % n_classes
    elif kind == "one-way":
        commonest, second = np.argsort(-np.bincount(y))[:2]
        rows = np.flatnonzero(y == commonest)
        y[rng.choice(rows, min(count, len(rows) // 3), replace=False)] = second
    elif kind == "plausible":
        few = rng.choice(len(y), len(y) // 10, replace=False)
        chances = np.full((len(y), n_classes), 1e-3)
        weak = LogisticRegression(C=0.1).fit(table.X[few], y[few])
        chances[:, weak.classes_] += weak.predict_proba(table.X)
        chances[np.arange(len(y)), y] = 0
        rows = rng.choice(len(y), count, replace=False, p=chances.sum(axis=1) / chances.sum())
        y[rows] = [rng.choice(n_classes, p=line / line.sum()) for line in chances[rows]]
    elif kind == "rules":
        rules = DecisionTreeClassifier(max_leaf_nodes=4, max_features=2, random_state=int(rng.integers(2**31)))
        guesses = rules.fit(table.X, y).predict(table.X)
        rows = np.argsort(table.X @ rng.normal(size=table.X.shape[1]))  # the rules take over one side of the data
        rows = rows[guesses[rows] != y[rows]][:count]
        y[rows] = guesses[rows]
    else:
        for centre in rng.choice(len(y), 5, replace=False):
            rows = np.flatnonzero((y == table.y[centre]) & (y == table.y))
            near = rows[np.argsort(euclidean_distances(table.X[[centre]], table.X[rows])[0])[: count // 4]]
            y[rng.permutation(near)[: count // 5]] = (table.y[centre] + rng.integers(1, n_classes)) % n_classes
    return y
