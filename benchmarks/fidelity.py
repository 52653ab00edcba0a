"""How true the gray boxes are of real refits. Prints the tables of docs/measurements/fidelity.md.

Each table gets 10% wrong labels and the prior that psi-exact learns. The model is refitted in fresh worlds drawn from
that prior, and each error's `p_fixed` is compared with the share of those refits that fix it.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import refits
import tree_peers
from joblib import Parallel, delayed
from models import MODELS
from scipy.stats import spearmanr
from summaries import show

import psi_exact

REPORTED = ["adult", "cars", "digits"]
UNLIKELY, COMMON = 0.01, 0.2


def lds(effects, worlds, leads):
    """The linear datamodeling score: the rank correlation of the tally of `effects` with the real lead."""
    tally = effects[worlds, np.arange(worlds.shape[1])].sum(axis=1)
    return spearmanr(tally, leads).statistic if np.ptp(leads) else np.nan


def weights_of(network):
    """Classes x rows. Value 0 of a row is its observed class, and the other classes follow in order."""
    rule, weights = network.rule.plain_threshold, np.zeros(network.prior.shape)
    weights[:, rule.rows] = rule.weights
    classes = np.arange(len(weights))[:, None]
    values = np.where(classes == network.observed, 0, classes + (classes < network.observed))
    return np.take_along_axis(weights, values, axis=0)


def measure(table, name, options):
    warnings.simplefilter("ignore")
    case, right, leads = refits.truth(table, name, options.rows, options.worlds, options.keep)
    (X, X_test), y_test, made = case.features(name), case.test.y, [0]
    result = psi_exact.explain(
        MODELS[name], X, case.y, X_test, y_test, case.prior, refit_progress=lambda done, _: made.append(done)
    )
    rows = result.errors.index.to_numpy()
    found = result.errors[["p_fixed", "fidelity", "exact_for"]].assign(
        table=table, model=name, real=right[:, rows].mean(axis=0), refits=max(made), skipped=len(result.skipped)
    )
    gray = found.index[found["exact_for"] == "gray-box"]
    found["LDS"] = pd.Series({row: lds(weights_of(result.network(row)), case.worlds, leads[:, row]) for row in gray})
    peers = tree_peers.influences(
        options.peer_python, MODELS[name], X, case.y, X_test[rows], y_test[rows], full=case.prior.shape[1] == 2
    )
    for peer, effects in peers.items():
        found[peer] = [lds(own, case.worlds, leads[:, row]) for row, own in zip(rows, effects, strict=True)]
    return found


def print_tables(found):
    found["gap"] = abs(found["p_fixed"] - found["real"])
    chances = found[["p_fixed", "real"]]
    found["wild"] = (chances.min(axis=1) < UNLIKELY) & (chances.max(axis=1) > COMMON)

    def by_table(rows, column, digits):
        means = rows.groupby("table", sort=False)[column].mean()
        each = " ".join(f"{mean:.{digits}f}" for mean in means)
        return f"**{means.mean():.{digits}f}** ({each})".replace("nan", "-")

    models = found.groupby("model", sort=False)
    cells = {
        name: {
            "gap in `p_fixed`": by_table(rows, "gap", 3),
            "LDS": by_table(rows, "LDS", 2),
            "`fidelity`": f"{rows['fidelity'].mean():.2f}",
            "refits": " ".join(map(str, rows.groupby("table", sort=False)["refits"].max())),
            "errors": str(len(rows)),
        }
        for name, rows in models
    }
    show(f"The mean over the tables, then each of {', '.join(found['table'].unique())}", pd.DataFrame(cells).T)
    worst = models["wild"].mean()
    print(
        f"\n{found['wild'].sum()} of {len(found):,} errors are below {UNLIKELY} one way and above {COMMON} the other; "
        f"at most {worst.max():.1%} for one model ({worst.idxmax()}). Skipped: {found['skipped'].max()}."
    )
    if "BoostIn" in found:
        methods = {"psi-exact": "LDS", "BoostIn": "BoostIn", "LeafInfluence": "LeafInfluence"}
        cells = {
            name: {method: by_table(rows, column, 2) for method, column in methods.items()}
            for name, rows in models
            if rows["BoostIn"].notna().any()
        }
        show("LDS on the same worlds", cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=list(MODELS), choices=list(MODELS))
    parser.add_argument("--tables", nargs="+", default=REPORTED)
    parser.add_argument("--rows", type=int, default=600)
    parser.add_argument("--worlds", type=int, default=400)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the real refits for later runs")
    parser.add_argument("--peer-python", help="the interpreter of an environment that has tree_influence")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--out", type=Path, help="a CSV file for every measurement")
    parser.add_argument("--read", type=Path, help="print the tables from such a file, and measure nothing")
    options = parser.parse_args()
    if options.read:
        return print_tables(pd.read_csv(options.read))
    runs = [(table, name, options) for name in options.models for table in options.tables]
    found = pd.concat(Parallel(options.jobs)(delayed(measure)(*run) for run in runs))
    if options.out:
        found.to_csv(options.out, index=False, float_format="%.4g")
    print_tables(found)


if __name__ == "__main__":
    main()
