"""The measurements of checking.py as Markdown tables, with 95% bootstrap intervals over runs."""

import numpy as np
import pandas as pd

RUN = ["table", "noise", "model", "seed"]
OTHER = ["kind", "chance", "truth", "expected", "before", "group"]


def interval(rows, statistic, digits=1):
    runs = list(rows.reset_index().groupby(RUN).indices.values())
    draws = np.random.default_rng(0).integers(len(runs), size=(300, len(runs)))
    low, high = np.percentile([statistic(rows.iloc[np.concatenate([runs[k] for k in d])]) for d in draws], [2.5, 97.5])
    return f"{statistic(rows):.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def show(title, cells):
    table = pd.DataFrame(cells)
    print(f"\n{title}\n\n| | {' | '.join(table.columns)} |\n{'|---' * (table.shape[1] + 1)}|")
    for name, row in table.iterrows():
        print(f"| {name} | {' | '.join(map(str, row))} |")


def geometric_mean(values):
    return np.exp(np.log(values.to_numpy(float)).mean(axis=0))


def calibration_error(rows):
    chance, truth = rows["chance"].to_numpy(float), rows["truth"].to_numpy(float)
    return abs(np.bincount(np.minimum(chance * 10, 9).astype(int), chance - truth)).sum() / len(rows)


def print_tables(found, ours, ablations, floor):
    peers = [name for name in found.columns if name not in [*RUN, *OTHER, ours, floor, *ablations]]
    methods = [ours, *peers, *ablations, floor]
    checks, removed = found[found["kind"] == "checks"], found[found["kind"] == "removed"]
    origin = np.where(checks["noise"] == "real", "real", "planted")

    def excess(rows):
        means = geometric_mean(rows[[floor, ours, *peers]])
        return (means[1] - means[0]) / (np.nanmin(means[2:]) - means[0])

    cells = {
        f"{model}, {kind}": {name: f"{geometric_mean(rows[name]):.1f}".replace("nan", "-") for name in methods}
        | {"our excess over the best peer's": interval(rows, excess, 2), "errors": len(rows)}
        for (kind, model), rows in checks.groupby([origin, "model"], sort=False)
    }
    show("Labels checked before a refit fixes one error (geometric mean)", cells)
    known = checks.dropna(subset="expected")
    ratios = known["expected"].to_numpy(float) / known[ours].to_numpy(float)
    print(f"\n`checks` was within a factor of 2 of the count for {np.mean(abs(np.log2(ratios)) <= 1):.0%} of errors.")

    methods = [name for name in methods if removed[name].notna().any()]
    cells = {
        noise: {name: interval(rows, lambda rows, name=name: rows[name].mean(), 2) for name in methods}
        for noise, rows in [("all", removed), *removed.groupby("noise", sort=False)]
    }
    show("Points of held-out error removed by correcting the top 10%", cells)

    cases = removed[removed["table"].isin(["sentiment", "adult"]) & removed["model"].isin(["logistic", "boosting"])]
    cells = {
        f"{table}, {model}": {
            noise: " / ".join(f"{(run['before'] - gain).mean():.1f}" for gain in (0, run[ours], run[floor]))
            for noise, run in rows.groupby("noise", sort=False)
        }
        for (table, model), rows in cases.groupby(["table", "model"], sort=False)
    }
    show("Held-out error in percent: with noise / after correcting our top 10% / with clean labels", cells)

    chances = found.dropna(subset="chance")
    cells = {
        noise: {kind: interval(rows, calibration_error, 3) for kind, rows in part.groupby("kind", sort=False)}
        for noise, part in [("all", chances), *chances.groupby("noise", sort=False)]
    }
    show("Expected calibration error, in ten equal bins", cells)
