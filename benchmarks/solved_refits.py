"""Whether solving a large logistic model's refits costs any truth: `p_fixed` either way, against fresh real refits."""

import argparse
import math
from pathlib import Path
from unittest import mock

import numpy as np
from sklearn.base import clone
from speed import row
from whole_jobs import LOGISTIC, clouds, embedded, news

import psi_exact
from psi_exact.encoders.calibration import encoder

P_WRONG = 0.03
TABLES = {
    "news": lambda options: options.folder and news(options.folder),
    "embeddings": lambda options: embedded(options.scale),
    "100 classes": lambda options: clouds(round(10_000 * options.scale), 20, 100, 0.9),
}


def gaps(data, n_errors, n_worlds):
    """For the narrowest errors, with solved refits and with real ones."""
    (X, y, X_test, y_test), rng = data, np.random.default_rng(1)
    scores, n_classes = clone(LOGISTIC).fit(X, y).decision_function(X_test), y.max() + 1
    misses = scores.max(axis=1) - scores[np.arange(len(y_test)), y_test]
    rows = np.sort([k for k in np.argsort(misses) if misses[k] > 0][:n_errors])
    shifts = (rng.random((n_worlds, len(y))) < P_WRONG) * rng.integers(1, n_classes, (n_worlds, len(y)))
    fixed = [clone(LOGISTIC).fit(X, world).predict(X_test[rows]) == y_test[rows] for world in (y + shifts) % n_classes]
    for least_size in (encoder.WORTH_SOLVING, math.inf):
        with mock.patch.object(encoder, "WORTH_SOLVING", least_size):
            result = psi_exact.explain(LOGISTIC, *data, P_WRONG, rows=rows)
        yield abs(result.errors["p_fixed"] - np.mean(fixed, axis=0)).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", default=list(TABLES), choices=list(TABLES))
    parser.add_argument("--folder", type=Path, help="holds the news files; they are left out without it")
    parser.add_argument("--scale", type=float, default=1.0, help="times the usual numbers of rows")
    parser.add_argument("--errors", type=int, default=20)
    parser.add_argument("--worlds", type=int, default=200)
    options = parser.parse_args()
    for name in options.tables:
        if data := TABLES[name](options):
            row(name, *(f"{gap:.3f}" for gap in gaps(data, options.errors, options.worlds)))
