"""How true the default `p_fixed` is of real refits, in worlds that each error's own shared cause gives.

No two errors share their worlds, so this covers fewer models and errors than fidelity.py.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import refits
import scenarios
from models import MODELS, TAKE_COUNTS
from summaries import show

import psi_exact

NAMES = ["BernoulliNB", "logistic", "SVC", "deep tree", "random forest", "LightGBM"]


def measure(table, name, options):
    case = scenarios.scenario(table, "uniform", 0, scale=options.scale)
    X, X_test = (part.counts if name in TAKE_COUNTS else part.X for part in (case.train, case.test))
    result = psi_exact.explain(MODELS[name], X, case.y, X_test, case.test.y)
    for row, error in result.errors[: options.errors].iterrows():
        values = result.network(row).draw(options.worlds, np.random.default_rng(row))
        worlds = np.where(values == 0, case.y, values - (values <= case.y))
        is_right, _ = refits.refitted(name, X, worlds, X_test[[row]], case.test.y[[row]])
        yield {"table": table, "model": name, "p_fixed": error["p_fixed"], "real": is_right.mean()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=NAMES, choices=list(MODELS))
    parser.add_argument("--tables", nargs="+", default=["adult", "cars"])
    parser.add_argument("--scale", type=float, default=0.6, help="times 1,000 training rows")
    parser.add_argument("--errors", type=int, default=5, help="of each model on each table")
    parser.add_argument("--worlds", type=int, default=100)
    parser.add_argument("--out", type=Path, help="a CSV file for every measurement")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    found = pd.DataFrame(
        one for name in options.models for table in options.tables for one in measure(table, name, options)
    )
    if options.out:
        found.to_csv(options.out, index=False, float_format="%.4g")
    cells = {
        name: {"mean gap": f"{abs(gap).mean():.3f}", "largest": f"{abs(gap).max():.2f}", "bias": f"{gap.mean():+.3f}"}
        for name, gap in (found["p_fixed"] - found["real"]).groupby(found["model"], sort=False)
    }
    show("`p_fixed` less the share of refits that fix the error", cells)


if __name__ == "__main__":
    main()
