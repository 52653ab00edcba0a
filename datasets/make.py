"""Split the public tables into train and test files, and plant label errors in the training files.

    python datasets/make.py FOLDER

FOLDER holds votes.csv, car_evaluation.csv, spambase.csv.gz and adult.csv.gz, each with a header and with the
class in `label`. README.md says where they come from.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

# name: source, training rows, test rows, share of training labels made wrong
EXAMPLES = {
    "votes_small": ("votes.csv", 20, 30, 0.15),
    "votes": ("votes.csv", 160, 72, 0.1),
    "cars": ("car_evaluation.csv", 1400, 328, 0.1),
    "spam": ("spambase.csv.gz", 3000, 1597, 0.1),
    "adult": ("adult.csv.gz", 32_561, 16_281, 0.1),
}
SEED = 0


def make(name: str, sources: Path, target: Path) -> None:
    source, n_train, n_test, noise = EXAMPLES[name]
    rng = np.random.default_rng(SEED)
    table = pd.read_csv(sources / source, dtype=str, keep_default_na=False)
    if name != "adult":  # which has a split of its own
        table = table.iloc[rng.permutation(len(table))].reset_index(drop=True)
    train, test = table[:n_train].copy(), table[n_train : n_train + n_test]

    classes, true = np.unique(train["label"], return_inverse=True)
    rows = np.sort(rng.choice(n_train, round(noise * n_train), replace=False))
    wrong = classes[(true[rows] + rng.integers(1, len(classes), len(rows))) % len(classes)]
    train.loc[rows, "label"] = wrong
    planted = pd.DataFrame({"train_row": rows, "label": wrong, "true_label": classes[true[rows]]})

    (target / name).mkdir(exist_ok=True)
    suffix, packing = (".csv.gz", {"method": "gzip", "mtime": 0}) if source.endswith(".gz") else (".csv", None)
    for part, frame in (("train", train), ("test", test)):
        frame.to_csv(target / name / f"{part}{suffix}", index=False, lineterminator="\n", compression=packing)
    planted.to_csv(target / name / "planted.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for example in EXAMPLES:
        make(example, folder, Path(__file__).parent)
