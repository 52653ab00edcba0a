"""The measurements of checking.py as Markdown tables. As a script, it reads them from a file in results/."""

import sys

import numpy as np
import pandas as pd
from scenarios import CLEAN
from sklearn.metrics import roc_auc_score

RUN = ["table", "noise", "model", "seed"]
OURS, FLOOR = "psi-exact", "knowing the wrong labels"
RIGHT, TRUSTED, SAME_SOURCE, ONE_FILE = "right test labels", "and trusted rows", "same source", "one file"
ABLATIONS = ["our prior alone", "influence x our prior"]
PEERS = [
    *("influence x out-of-fold doubt", "influence x the clean rows' doubt", "similarity x doubt", "influence"),
    *("KNN-Shapley on test rows", "the clean rows' model", "cleanlab", "BoostIn", "LeafInfluence"),
]
UNLIKELY, UNDECIDED = "unlikely under this prior", "undecided"


def interval(rows, statistic, digits=1):
    """With a 95% interval, by resampling the runs."""
    runs = list(rows.reset_index().groupby(RUN).indices.values())
    draws = np.random.default_rng(0).integers(len(runs), size=(300, len(runs)))
    low, high = np.percentile([statistic(rows.iloc[np.concatenate([runs[k] for k in d])]) for d in draws], [2.5, 97.5])
    return f"{statistic(rows):.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def show(title, cells):
    table = pd.DataFrame(cells).fillna("-")
    print(f"\n{title}\n\n| | {' | '.join(table.columns)} |\n{'|---' * (table.shape[1] + 1)}|")
    for name, row in table.iterrows():
        print(f"| {name} | {' | '.join(map(str, row))} |")


def geometric_mean(values):
    return np.exp(np.log(values.to_numpy(float)).mean(axis=0))


def calibration_error(rows):
    chance, truth = rows["p_fixed"].to_numpy(float), rows["truth"].to_numpy(float)
    return abs(np.bincount(np.minimum(chance * 10, 9).astype(int), chance - truth)).sum() / len(rows)


def by_noise(rows):
    """All rows, and then each kind of noise."""
    return [("all", rows), *rows.groupby("noise", sort=False)]


def percent(marks):
    return f"{np.mean(marks):.0%}" if len(marks) else "-"


def verdicts(rows):
    is_unlikely, is_fixed = rows["verdict"] == UNLIKELY, rows["truth"] > 0
    is_blamed = ~is_unlikely & (rows["verdict"] != UNDECIDED)
    return {
        "errors": f"{len(rows):,}",
        "fixed by the true labels": percent(is_fixed),
        "mean `p_fixed`": f"{rows['p_fixed'].mean():.0%}",
        "undecided": percent(rows["verdict"] == UNDECIDED),
        "called unlikely": f"{is_unlikely.sum():,}",
        "of the unlikely, fixed": percent(is_fixed[is_unlikely]),
        "blamed on labels": f"{is_blamed.sum():,}",
        "of the blamed, fixed": percent(is_fixed[is_blamed]),
        "AUC of `p_fixed`": f"{roc_auc_score(is_fixed, rows['p_fixed']):.2f}" if is_fixed.nunique() > 1 else "-",
        "its calibration error": f"{calibration_error(rows):.3f}",
    }


def counts(rows):
    ratios = rows["expected"] / rows["truth"]
    return {
        "expected / real": f"{rows['expected'].mean():.0f} / {rows['truth'].mean():.0f}",
        "runs within a factor of 1.5": percent(ratios[rows["truth"] > 0].between(2 / 3, 1.5)),
        "runs inside the interval": percent(rows["truth"].between(rows["low"], rows["high"])),
        "runs that cannot bound it": percent(rows["spot_checks"] > 0),
        "mean `test_trust`": f"{rows['trust'].mean():.2f}" if rows["trust"].notna().any() else "-",
        "runs": len(rows),
    }


def steadiness(rows):
    return {
        "largest move of `p_fixed`": f"{rows['moved'].max():.2f}",
        "errors that move by over 0.1": f"{(rows['moved'] > 0.1).mean():.1%}",
        "first suspects that stay": percent(rows["stays"]),
    }


def checks(rows):
    methods = [name for name in [OURS, *PEERS, *ABLATIONS, FLOOR] if name in rows and rows[name].notna().all()]
    peers = [name for name in methods if name in PEERS]

    def excess(rows):
        means = geometric_mean(rows[[FLOOR, OURS, *peers]])
        return (means[1] - means[0]) / (means[2:].min() - means[0])

    cells = {name: f"{geometric_mean(rows[name]):.1f}" for name in methods}
    return cells | {"our excess over the best peer's": interval(rows, excess, 2), "errors": len(rows)}


def by_regime(rows):
    """The tables with wrong labels in each regime, and then the clean ones."""
    is_clean, is_right = rows["noise"].isin(CLEAN), rows["regime"] == RIGHT
    parts = {regime: rows[~is_clean & (rows["regime"] == regime)] for regime in (RIGHT, TRUSTED, SAME_SOURCE, ONE_FILE)}
    parts |= {
        "real errors, right test labels": rows[(rows["noise"] == "real") & is_right],
        "clean": rows[(rows["noise"] == CLEAN[0]) & is_right],
        "clean, shifted test rows": rows[rows["noise"].isin(CLEAN[1:]) & is_right],
        "clean, one file": rows[is_clean & (rows["regime"] == ONE_FILE)],
    }
    return {name: part for name, part in parts.items() if len(part)}


def print_tables(found):
    def of(kind):
        return found[found["kind"] == kind]

    def each(summary, parts):
        return {name: summary(part) for name, part in dict(list(parts)).items()}

    for kind, summary in {"verdict": verdicts, "count": counts}.items():
        for stage, rows in of(kind).groupby("stage", sort=False):
            show(f"Each {kind}, {stage} the checks", each(summary, by_regime(rows).items()))
    first = found[(found["stage"] == "before") & (found["regime"] == RIGHT) & ~found["noise"].isin(CLEAN)]
    show(
        "Verdicts by model, with right test labels", each(verdicts, first[first["kind"] == "verdict"].groupby("model"))
    )
    show(
        "Counts by table", each(counts, first[(first["kind"] == "count") & (first["noise"] == "real")].groupby("table"))
    )
    show("Another seed, order of rows and naming of classes", each(steadiness, of("steadiness").groupby("model")))
    if len(walked := of("checks")):
        alone, trusted = (walked[walked["regime"] == regime] for regime in (RIGHT, TRUSTED))
        parts = [
            *by_noise(alone),
            ("embeddings", alone[alone["table"] == "embedded news"]),
            ("all, with trusted rows", trusted),
        ]
        show("Labels checked before a refit fixes one error", each(checks, [part for part in parts if len(part[1])]))
        show("The same by model, with no trusted rows", each(checks, alone.groupby("model")))
        is_close = abs(np.log2(walked["expected"] / walked[OURS])) <= 1
        print(f"\n`checks` was within a factor of 2 of the count for {percent(is_close)} of errors.")


if __name__ == "__main__":
    print_tables(pd.read_csv(sys.argv[1]))
