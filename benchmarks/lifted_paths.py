"""What each optional path of the lifted engine saves in a whole job. For docs/measurements/engines.md."""

import argparse
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import tables
from sklearn.naive_bayes import MultinomialNB
from threadpoolctl import threadpool_limits
from whole_jobs import LOGISTIC, adult, clouds, everything, news

from psi_exact.engines.lifted.grouped import by_frequency
from psi_exact.engines.lifted.transform import spectrum

# The size from which each path is taken. At infinity it never is.
PATHS = {
    "power sums": (spectrum, "ROWS_PER_WEIGHT"),
    "interpolation": (spectrum, "FEWEST_INTERPOLATED"),
    "series": (spectrum, "SHORTEST_SERIES"),
    "groups by frequency": (by_frequency, "FEWEST_ROWS"),
}


def jobs(options):
    """The path, the table's name, the model, the data and the settings."""
    X, y, X_test, y_test = adult(options)
    yield "power sums", "Adult", LOGISTIC, (X, y, X_test[:5000], y_test[:5000]), {}
    yield "interpolation", "ten classes", LOGISTIC, clouds(round(10_000 * options.scale), 40, 10, 0.4), {}
    if options.folder:
        yield "interpolation", "news", MultinomialNB(), news(options.folder), {}
    train, test = tables.load("cars").split(0, round(1400 * options.scale**0.25), 100)
    yield "series", "cars, a prior of 0.01", LOGISTIC, (train.X, train.y, test.X, test.y), {"prior": 0.01}
    yield (
        "groups by frequency",
        "Adult",
        LOGISTIC,
        (X, y, X_test[:150], y_test[:150]),
        {"groups": np.arange(len(y)) % 25},
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="holds the tables that are not shipped")
    parser.add_argument("--paths", nargs="+", choices=PATHS, default=PATHS)
    parser.add_argument("--scale", type=float, default=1.0, help="a share of the rows, for a quick run")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for path, name, model, data, settings in jobs(options):
            if path in options.paths:
                with_it = min(everything(model, data, **settings)[0] for _ in range(2))
                with mock.patch.object(*PATHS[path], np.inf):
                    without = everything(model, data, **settings)[0]
                print(f"{path}, {name}: {with_it:.1f} s, and {without / with_it:.2f} times as long without it")
