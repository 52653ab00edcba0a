"""Real tables and texts, each with one kind of fault planted among the errors that a model makes anyway."""

from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import pandas as pd
import tables
from lightgbm import LGBMClassifier
from scenarios import REAL_FILES
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.feature_selection import mutual_info_classif
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.naive_bayes import BernoulliNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, StandardScaler

PARTS = {"tuning": ["cars", "spam", "news"], "report": ["adult", "digits", "sentiment"]}
WITH_REAL_LABELS = {"tuning": ["news", "hausa"], "report": ["news", "hausa", "trec", "music"]}
HALVED, SHIPPED = ("news", "hausa"), ("cars", "spam", "adult", "digits")
MODELS = ["logistic", "naive Bayes", "LightGBM"]
N_TRAIN, N_TEST, N_BATCHES = 1200, 400, 12


@dataclass
class Planted:
    """`rows` are the training rows that were tampered with, and `test_rows` the test rows. Labels are numbers.

    `pattern` has the rows that the right description would name, if the fault is one that a description can name.
    """

    X: pd.DataFrame
    y: np.ndarray
    X_test: pd.DataFrame
    y_test: np.ndarray
    kind: str = "labels"
    rows: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    test_rows: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    pattern: np.ndarray | None = None
    groups: np.ndarray | None = None


def model_for(name, X):
    booster = LGBMClassifier(n_estimators=25, learning_rate=0.3, n_jobs=1, verbose=-1, random_state=0)
    if "text" in X:
        words, classifier = {
            "logistic": (TfidfVectorizer(), LogisticRegression(C=10, max_iter=300)),
            "naive Bayes": (CountVectorizer(), MultinomialNB()),
            "LightGBM": (TfidfVectorizer(min_df=5), booster.set_params(min_child_samples=5)),
        }[name]
        return make_pipeline(make_column_transformer((words, "text")), classifier)
    numbers = KBinsDiscretizer(4, encode="onehot-dense") if name == "naive Bayes" else StandardScaler()
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), make_column_selector(dtype_exclude="number")),
    )
    classifiers = {"logistic": LogisticRegression(max_iter=300), "naive Bayes": BernoulliNB(), "LightGBM": booster}
    return make_pipeline(columns, classifiers[name])


@cache
def _table(name, folder, part):
    """The rows, their true labels, and their labels as they were really given."""
    if name == "digits":
        X, y = load_digits(return_X_y=True, as_frame=True)
        return X, y.to_numpy(), y.to_numpy()
    if name in SHIPPED:
        frame = tables.example(name)
    else:
        frame = pd.read_csv(folder / (REAL_FILES[name][0] if name in REAL_FILES else "sentiment_sentences.csv"))
        frame = frame[list(PARTS).index(part) :: 2] if name in HALVED else frame
    given = frame.pop("label")
    classes, true = np.unique(frame.pop("true_label") if "true_label" in frame else given, return_inverse=True)
    return frame[["text"]] if "text" in frame else frame, true, np.searchsorted(classes, given)


def clean_and_planted(table, plant, model_name, seed, options):
    """The model, the table as it should be, and the table with the fault."""
    X, true, given = _table(table, options.folder, options.part)
    rng, share = np.random.default_rng([seed, *plant.encode()]), min(len(X) / (N_TRAIN + N_TEST), options.scale)
    train, test = np.split(rng.permutation(len(X))[: int(share * (N_TRAIN + N_TEST))], [int(share * N_TRAIN)])
    X_train, X_test = (X.iloc[rows].reset_index(drop=True) for rows in (train, test))
    clean, model = Planted(X_train, true[train], X_test, true[test]), model_for(model_name, X)
    if plant == "real":
        wrong = [np.flatnonzero(given[rows] != true[rows]) for rows in (train, test)]
        return model, clean, Planted(X_train, given[train], X_test, given[test], "test label", *wrong)
    fitted = clone(model).fit(clean.X, clean.y)
    copied = replace(clean, X=clean.X.copy(), y=clean.y.copy(), X_test=clean.X_test.copy(), y_test=clean.y_test.copy())
    planted = PLANTS[plant](copied, fitted, rng)
    return model, planted if plant == "other shares" else clean, planted


def _other(labels, data, rng):
    n_classes = data.y.max() + 1
    return (labels + rng.integers(1, n_classes, np.shape(labels))) % n_classes


def _right_rows(data, fitted, count, rng):
    return rng.permutation(np.flatnonzero(fitted.predict(data.X_test) == data.y_test))[:count]


def _batches(data):
    return np.arange(len(data.y)) * N_BATCHES // len(data.y)


def _telling_column(data, rng):
    """One of the three that say most about the label, and a number if there is one."""
    X = (
        data.X.select_dtypes("number")
        if data.X.select_dtypes("number").size
        else data.X.apply(lambda c: pd.factorize(c)[0])
    )
    return X.columns[rng.choice(np.argsort(-mutual_info_classif(X, data.y, random_state=0))[:3])]


def none(data, fitted, rng):
    return replace(data, groups=_batches(data))


def other_shares(data, fitted, rng):
    """No fault either, but the rarest class of the test rows is a seventh as common as it was."""
    kept = rng.random(len(data.y_test)) < np.exp(rng.permutation(np.linspace(-2, 0, data.y.max() + 1)))[data.y_test]
    return replace(data, X_test=data.X_test[kept].reset_index(drop=True), y_test=data.y_test[kept])


def uniform(data, fitted, rng):
    data.rows = rng.choice(len(data.y), len(data.y) // 10, replace=False)
    data.y[data.rows] = _other(data.y[data.rows], data, rng)
    return data


def rule(data, fitted, rng):
    """Four in five of the rows with some value, range or word get a class that is rare among them."""
    if "text" in data.X:
        traits = list(
            CountVectorizer(binary=True, min_df=0.04, max_df=0.15).fit_transform(data.X["text"]).toarray().T > 0
        )
    else:
        numbers = data.X.select_dtypes("number")
        values = pd.get_dummies(data.X.drop(columns=numbers.columns)) if numbers.size < data.X.size else numbers[[]]
        traits = [*values.to_numpy().T, *(numbers > numbers.quantile(0.88)).to_numpy().T]
    choices = [
        (has, label)
        for has in traits
        for label in range(data.y.max() + 1)
        if 0.04 <= has.mean() <= 0.35 and (data.y[has] == label).mean() < 0.45
    ]
    has, label = choices[rng.integers(len(choices))]
    data.rows = np.flatnonzero(has & (data.y != label) & (rng.random(len(has)) < 0.8))
    data.y[data.rows] = label
    return replace(data, pattern=np.flatnonzero(has & (data.y == label)))


def cluster(data, fitted, rng):
    """Around each of five test rows, the twelve nearest labels of its class take one other class."""
    given, centres = data.y.copy(), _right_rows(data, fitted, 5, rng)
    distances = euclidean_distances(fitted[0].transform(data.X_test.iloc[centres]), fitted[0].transform(data.X))
    for label, line in zip(data.y_test[centres], distances, strict=True):
        data.y[np.argsort(np.where(given == label, line, np.inf))[:12]] = _other(label, data, rng)
    return replace(data, rows=np.flatnonzero(data.y != given))


def wrong_test_labels(data, fitted, rng):
    data.test_rows = rng.choice(len(data.y_test), len(data.y_test) // 20, replace=False)
    data.y_test[data.test_rows] = _other(data.y_test[data.test_rows], data, rng)
    return replace(data, kind="test label")


def copies(data, fitted, rng):
    """Ten test rows each have four copies among the training rows, with one other class."""
    rows = _right_rows(data, fitted, 10, rng)
    X = pd.concat([data.X, data.X_test.iloc[rows.repeat(4)]], ignore_index=True)
    y = np.append(data.y, _other(data.y_test[rows], data, rng).repeat(4))
    return Planted(X, y, data.X_test, data.y_test, "conflicting copies", np.arange(len(data.y), len(y)), rows)


def bad_rows(data, fitted, rng):
    """A twelfth of the rows keep their labels. A number gets another unit, a category a default, or a text a footer."""
    if "text" in data.X:
        label = rng.integers(data.y.max() + 1)
        rows = np.sort(rng.permutation(np.flatnonzero(data.y == label))[: len(data.y) // N_BATCHES])
        counter = CountVectorizer(binary=True, min_df=5, stop_words="english")
        counts = counter.fit_transform(data.X["text"])
        lead = (2 * (data.y == _other(label, data, rng)) - 1) @ counts
        data.X.loc[rows, "text"] += " Relatedlinks: " + " ".join(
            counter.get_feature_names_out()[np.argsort(-lead)[:15]]
        )
    else:
        rows, column = np.sort(rng.permutation(len(data.y))[: len(data.y) // N_BATCHES]), _telling_column(data, rng)
        cells = data.X[column]
        data.X.loc[rows, column] = 100 * (cells[rows] + 1) if cells.dtype.kind in "if" else rng.choice(cells.unique())
    return replace(data, kind="bad rows", rows=rows, pattern=rows)


def bad_group(data, fitted, rng):
    """The same, and the user names each row's batch."""
    data = bad_rows(data, fitted, rng)
    groups = rng.integers(1, N_BATCHES, len(data.y))
    groups[data.rows] = 0
    return replace(data, groups=groups)


def unlike(data, fitted, rng):
    """A tenth of the test rows get a number far out of range, a new category, or mostly unknown words."""
    data.test_rows = rows = rng.choice(len(data.y_test), len(data.y_test) // 10, replace=False)
    if "text" in data.X:
        garbled = [
            " ".join(word if rng.random() < 0.2 else f"{word[::-1]}q" for word in text.split())
            for text in data.X_test["text"][rows]
        ]
        data.X_test.loc[rows, "text"] = garbled
    elif (cells := data.X[column := _telling_column(data, rng)]).dtype.kind in "if":
        data.X_test.loc[rows, column] = cells.max() + np.ceil(np.ptp(cells) * rng.uniform(0.5, 5, len(rows)))
    else:
        data.X_test.loc[rows, column] = "new"
    return replace(data, kind="unlike training")


PLANTS = {
    "none": none,
    "other shares": other_shares,
    "uniform": uniform,
    "rule": rule,
    "cluster": cluster,
    "test labels": wrong_test_labels,
    "copies": copies,
    "bad rows": bad_rows,
    "bad group": bad_group,
    "unlike": unlike,
}


def true_kinds(model, clean, planted):
    """For each test row, its kind if it is an error. One that the clean table gets wrong too is the model's."""
    is_tampered = np.isin(np.arange(len(clean.y_test)), planted.test_rows)
    was_right = clone(model).fit(clean.X, clean.y).predict(clean.X_test) == clean.y_test
    of_others = planted.kind if planted.kind == "bad rows" else "labels"
    kinds = np.where(was_right, np.where(is_tampered, planted.kind, of_others), "model")
    return np.where(is_tampered & (planted.kind == "test label"), planted.kind, kinds)


def cases(options):
    """Each run's table, plant, model and seed. LightGBM is slow, and gets half of the seeds."""
    planted = [(table, plant) for table in PARTS[options.part] for plant in PLANTS]
    return [
        {"table": table, "plant": plant, "model": model, "seed": seed}
        for seed in range(options.seeds)
        for model in options.models
        for table, plant in planted + [(table, "real") for table in WITH_REAL_LABELS[options.part]]
        if table in (options.tables or [table]) and plant in (options.plants or [plant])
        if options.folder or table in SHIPPED
        if model != "LightGBM" or seed < options.seeds / 2
    ]
