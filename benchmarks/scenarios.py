"""A user's situation, made from a real table: noisy training rows, and trusted, test and held-out rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import tables

PLANTED = ["uniform", "clustered", "one-way", "none"]
# No row is in both parts. The two real tables of text are halved, so that each part has real errors.
PARTS = {
    "tuning": {"spam": PLANTED, "cars": PLANTED, "cancer": PLANTED, "news": ["real"], "hausa": ["real"]},
    "report": {
        "adult": PLANTED,
        "digits": PLANTED,
        "sentiment": PLANTED,
        "news": ["real"],
        "hausa": ["real"],
        "music": ["real"],
    },
}
NEED_FOLDER = ("sentiment", "news", "hausa", "music")
REAL_FILES = {
    "news": ("news_crowd.csv.gz", "news_test.csv.gz"),
    "hausa": ("hausa_rules.csv", "hausa_test.csv"),
    "music": ("music_genre_crowd.csv", "music_genre_test.csv"),
}
USUAL_SIZES = (1000, 150, 200, 3000)
SIZES = {"cancer": (280, 60, 80, 3000), "hausa": (800, 100, 150, 3000), "music": (700, 100, 80, 3000)}


@dataclass
class Scenario:
    """`y` has the noisy labels. Each table has its true ones."""

    y: np.ndarray
    train: tables.Table
    trusted: tables.Table
    test: tables.Table
    held: tables.Table


def scenario(name, noise, seed, folder=None, part="report", scale=1.0):
    sizes = [round(scale * size) for size in SIZES.get(name, USUAL_SIZES)]
    if noise == "real":
        return _with_real_noise(name, seed, folder, part, sizes)
    train, *rest = tables.load(name, folder).split(seed, *sizes)
    y = train.y if noise == "none" else tables.with_noise(train, noise, np.random.default_rng(seed))
    return Scenario(y, train, *rest)


def _with_real_noise(name, seed, folder, part, sizes):
    noisy, clean = (pd.read_csv(folder / file) for file in REAL_FILES[name])
    if name != "music":
        noisy, clean = (frame[list(PARTS).index(part) :: 2] for frame in (noisy, clean))
    frame = pd.concat([noisy, clean.assign(true_label=clean["label"])], ignore_index=True)
    given, true = frame.pop("label"), frame.pop("true_label")
    is_text = "text" in frame
    table = tables.from_text(frame["text"], true) if is_text else tables.from_frame(frame.select_dtypes("number"), true)
    train = np.random.default_rng(seed).permutation(len(noisy))[: sizes[0]]
    rest = table.rows(np.setdiff1d(np.arange(len(frame)), train)).split(seed, *sizes[1:])
    return Scenario(np.searchsorted(np.unique(true), given.to_numpy()[train]), table.rows(train), *rest)
