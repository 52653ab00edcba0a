"""A user's situation, made from a real table: noisy training rows, and test, trusted and held-out rows."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import tables
from sklearn.decomposition import TruncatedSVD

PLANTED = ["uniform", "clustered", "one-way"]
LIFELIKE = ["plausible", "rules"]  # these widen the tuning part, which has only two tables with real errors
CLEAN = ["none", "other regions", "other shares"]  # the last two draw the test rows unlike the training rows
# No row is in both parts. The news and Hausa tables are halved, so that each part has real errors.
PARTS = {
    "tuning": dict.fromkeys(["spam", "part of spam", "cars", "part of cars", "cancer"], PLANTED + LIFELIKE + CLEAN)
    | {"news": [*PLANTED, *CLEAN, "real"], "hausa": ["none", "uniform", "real"]},
    "report": dict.fromkeys(["adult", "digits", "sentiment"], PLANTED + CLEAN)
    | {name: ["real"] for name in ("news", "embedded news", "hausa", "music", "trec", "leaves", "rte")},
}
HALVED = ("news", "embedded news", "hausa")
REAL_FILES = {
    "news": ("news_crowd.csv.gz", "news_test.csv.gz"),
    "embedded news": ("news_crowd.csv.gz", "news_test.csv.gz"),
    "hausa": ("hausa_rules.csv", "hausa_test.csv"),
    "music": ("music_genre_crowd.csv", "music_genre_test.csv"),
    "trec": ("trec_rules.csv.gz",),
    "leaves": ("leaves_crowd.csv.gz",),
    "rte": ("rte_crowd.csv.gz",),
}
NEED_FOLDER = ("sentiment", *REAL_FILES)
USUAL_SIZES = (1000, 200, 150, 3000)  # training, test, trusted and held-out rows, the last as far as there are any
SIZES = {
    "cancer": (280, 80, 60, 3000),
    "hausa": (800, 150, 100, 3000),
    "music": (560, 140, 80, 3000),
    "leaves": (200, 70, 30, 3000),
    "rte": (450, 120, 60, 3000),
}
TUNING_RATES = (0.03, 0.1, 0.25)  # by seed, so that the constants are not fitted to one rate


@dataclass
class Scenario:
    """`y` has the training rows' noisy labels, and `y_test` the test rows' from the same source.

    Each table has its true ones.
    """

    y: np.ndarray
    y_test: np.ndarray
    train: tables.Table
    test: tables.Table
    trusted: tables.Table
    held: tables.Table


def cases(part, folder):
    """Each table of the part with each of its kinds of noise."""
    return [
        (name, noise) for name, kinds in PARTS[part].items() if folder or name not in NEED_FOLDER for noise in kinds
    ]


def scenario(name, noise, seed, folder=None, part="report", scale=1.0):
    sizes, rng = [round(scale * size) for size in SIZES.get(name, USUAL_SIZES)], np.random.default_rng(seed)
    table, given = _real(name, folder, part) if name in REAL_FILES else (tables.load(name, folder), [])
    n_labelled = sizes[0] + sizes[1]
    order = rng.permutation(len(table.y))
    if noise == "real":
        first = order[order < len(given)][:n_labelled]
        order = np.append(first, order[~np.isin(order, first)])
    elif noise in CLEAN[1:]:
        weights = _shifted(table, noise, rng)
        test = rng.choice(len(weights), sizes[1], replace=False, p=weights / weights.sum())
        order = order[~np.isin(order, test)]
        if noise == "other regions":  # only one in ten of that region's rows may be a training row
            order = order[np.argsort((weights[order] > 1) & (rng.random(len(order)) > 0.1), kind="stable")]
        order = np.insert(order, sizes[0], test)
    labelled = table.rows(order[:n_labelled])
    if noise == "real":
        labels = given[order[:n_labelled]]
    else:
        rate = TUNING_RATES[seed % len(TUNING_RATES)] if part == "tuning" else 0.1
        labels = labelled.y if noise in CLEAN else tables.with_noise(labelled, noise, rng, rate)
    parts = [table.rows(rows) for rows in np.split(order, np.cumsum(sizes))[: len(sizes)]]
    return Scenario(labels[: sizes[0]], labels[sizes[0] :], *parts)


def _shifted(table, kind, rng):
    """Each row's weight as a test row: by its class, or 1 in the far quarter along a main direction of the data."""
    if kind == "other shares":
        return np.exp(rng.permutation(np.linspace(-1, 1, table.y.max() + 1)))[table.y]
    along = TruncatedSVD(3, random_state=0).fit_transform(table.X)[:, rng.integers(3)] * rng.choice([-1, 1])
    return 1e-6 + (along >= np.quantile(along, 0.75))


@cache
def _real(name, folder, part):
    """The table with its true labels, and the labels that its first rows were really given."""
    frames = [pd.read_csv(folder / file) for file in REAL_FILES[name]]
    if name in HALVED:
        frames = [frame[list(PARTS).index(part) :: 2] for frame in frames]
    frame = pd.concat([frames[0], *(one.assign(true_label=one["label"]) for one in frames[1:])], ignore_index=True)
    given, true = frame.pop("label")[: len(frames[0])], frame.pop("true_label")
    if name.startswith("embedded"):
        from embeddings import embedded  # only this table needs a language model

        table = tables.from_vectors(embedded(frame["text"].tolist()), true)
    elif "text" in frame:
        table = tables.from_text(frame["text"] + " " + frame.get("hypothesis", ""), true)
    else:
        table = tables.from_frame(frame.select_dtypes("number").drop(columns="majority_label", errors="ignore"), true)
    return table, np.searchsorted(np.unique(true), given.to_numpy())
