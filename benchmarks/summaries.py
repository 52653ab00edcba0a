"""The measurements of checking.py as Markdown tables. As a script, it reads them from a file in results/."""

import sys

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

RUN = ["table", "noise", "model", "seed"]
OURS, NO_SPOT_CHECKS, RELEASED, FLOOR = "psi-exact", "without spot checks", "version 0.1", "knowing the wrong labels"
ABLATIONS = ["our prior alone", "influence x our prior", "without the shared cause"]
PEERS = ["cleanlab", "cleanlab's KNN-Shapley", "the clean rows' model", "KNN-Shapley on test rows", "influence"]
TREE_PEERS = ["BoostIn", "LeafInfluence"]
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
        "undecided": percent(rows["verdict"] == UNDECIDED),
        "called unlikely": f"{is_unlikely.sum():,}",
        "of those, fixed": percent(is_fixed[is_unlikely]),
        "unfixable ones called unlikely": percent(is_unlikely[~is_fixed]),
        "blamed on labels": f"{is_blamed.sum():,}",
        "of those, not fixed": percent(~is_fixed[is_blamed]),
        "AUC of `p_fixed`": f"{roc_auc_score(is_fixed, rows['p_fixed']):.2f}" if is_fixed.nunique() > 1 else "-",
        "its calibration error": f"{calibration_error(rows):.3f}",
    }


def counts(rows):
    ratios = rows["expected"] / rows["truth"]
    return {
        "expected / real": f"{rows['expected'].mean():.0f} / {rows['truth'].mean():.0f}",
        "runs within a factor of 1.5": percent(ratios[rows["truth"] > 0].between(2 / 3, 1.5)),
        "runs inside the interval": percent(rows["truth"].between(rows["low"], rows["high"])),
    }


def checks(rows):
    methods = [name for name in [OURS, RELEASED, *PEERS, *TREE_PEERS, *ABLATIONS, FLOOR] if name in rows]
    methods = [name for name in methods if rows[name].notna().all()]
    peers = [name for name in methods if name in PEERS + TREE_PEERS]

    def excess(rows):
        means = geometric_mean(rows[[FLOOR, OURS, *peers]])
        return (means[1] - means[0]) / (means[2:].min() - means[0])

    cells = {name: f"{geometric_mean(rows[name]):.1f}" for name in methods}
    if RELEASED in methods:
        cells[f"ours over {RELEASED}"] = interval(rows, lambda rows: geometric_mean(rows[OURS] / rows[RELEASED]), 2)
    return cells | {"our excess over the best peer's": interval(rows, excess, 2), "errors": len(rows)}


def removed(rows):
    methods = [OURS, NO_SPOT_CHECKS, *PEERS, *ABLATIONS[:2], FLOOR]
    best = max(ABLATIONS[:2], key=lambda name: rows[name].mean())
    return {name: f"{rows[name].mean():.2f}" for name in methods} | {
        "ours less the better ablation": interval(rows, lambda rows: (rows[OURS] - rows[best]).mean(), 2),
        "ours over cleanlab": interval(rows, lambda rows: rows[OURS].mean() / rows["cleanlab"].mean(), 2),
    }


def print_tables(found):
    def of(kind):
        return found[found["kind"] == kind]

    def with_and_without(summary, rows):
        cells = {noise: summary(part) for noise, part in by_noise(rows[~rows["trusted"]])}
        trusted = rows[rows["trusted"]]
        parts = {"all": trusted, "real": trusted[trusted["noise"] == "real"]}
        return cells | {f"{noise}, with trusted rows": summary(part) for noise, part in parts.items() if len(part)}

    for kind, summary in {"verdict": verdicts, "count": counts}.items():
        for stage, rows in of(kind).groupby("stage", sort=False):
            show(f"Each {kind}, {stage} the checks", with_and_without(summary, rows))
    walked = of("checks")
    if len(walked):
        is_boosted = walked["model"] == "LightGBM"
        show("Labels checked before a refit fixes one error", with_and_without(checks, walked[~is_boosted]))
        by_model = walked[~walked["trusted"]].groupby("model", sort=False)
        show("The same by model, with no trusted rows", {model: checks(rows) for model, rows in by_model})
        is_close = abs(np.log2(walked["expected"] / walked[OURS])) <= 1
        print(f"\n`checks` was within a factor of 2 of the count for {percent(is_close)} of errors.")
    if len(of("removed")):
        show("Points of held-out error removed by correcting the top 10%", with_and_without(removed, of("removed")))


if __name__ == "__main__":
    print_tables(pd.read_csv(sys.argv[1]))
