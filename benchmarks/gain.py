"""The held-out accuracy that checks gain, in our order and in our peers', for docs/measurements/gain.md.

Every method may use the test rows, and the trusted rows in the runs that have them. None sees the held-out rows.
"""

from pathlib import Path

import numpy as np
import orders
import pandas as pd
import runs
from cleanlab.classification import CleanLearning
from matplotlib.figure import Figure
from scenarios import CLEAN
from sklearn.base import clone
from summaries import ABLATIONS, ONE_FILE, OURS, RIGHT, SAME_SOURCE, TRUSTED, by_noise, interval, show

import psi_exact

SHARES = (0.02, 0.05, 0.1, 0.2, 0.3)  # of the labels, that are checked
USUAL_SHARE = 0.1
EVERY_LABEL, CLEANED = "every label corrected", "psi-exact, cleaned"
PEERS = [
    *("influence x out-of-fold doubt", "influence x the clean rows' doubt", "influence", "KNN-Shapley on test rows"),
    *("the clean rows' model", "cleanlab", "cleanlab's KNN-Shapley"),
]
RIVALS = ["our corrections and CleanLearning", "our corrections and the test rows"]


def measured(run):
    def accuracy(model):
        return 100 * np.mean(model.predict(run.held[0]) == run.held[1])

    def gain(X, y, model=None):
        return accuracy((model or clone(run.model)).fit(X, y)) - before

    before, data = accuracy(run.fitted([])), (run.model, run.X, run.y, run.test[0])
    options = {"random_state": run.seed, "rows": []}  # the ranking needs no error
    results = {RIGHT: psi_exact.explain(*data, run.test[1], **options)}
    results[ONE_FILE] = psi_exact.cross_explain(*data[:3], **options | {"rows": [0]})
    if run.is_wrong.any():
        results[TRUSTED] = psi_exact.explain(*data, run.test[1], trusted=run.trusted, **options)
        results[SAME_SOURCE] = psi_exact.explain(*data, run.y_test, **options)
    by_regime, every_label = other_orders(run, results) if run.is_wrong.any() else {}, gain(run.X, run.true)

    for regime, result in results.items():
        each = {OURS: result.ranking.index} | by_regime.get(regime, {})
        for share in SHARES if regime == RIGHT and run.is_wrong.any() else [USUAL_SHARE]:
            n_checks = round(share * len(run.y))
            found = {name: gain(run.X, run.corrected(order[:n_checks])) for name, order in each.items()}
            findings = run.findings(each[OURS][:n_checks])
            found[CLEANED] = gain(*result.update(findings).cleaned())
            if share == USUAL_SHARE and regime in (RIGHT, TRUSTED):
                y, (X_clean, y_clean) = run.corrected(list(findings)), run.clean_rows(regime == TRUSTED)
                pruning = CleanLearning(clone(run.model), seed=run.seed, find_label_issues_kwargs={"n_jobs": 1})
                found[RIVALS[0]] = gain(run.X, y, pruning)
                found[RIVALS[1]] = gain(runs.stacked([run.X, X_clean]), np.append(y, y_clean))
            yield {"regime": regime, "share": share, EVERY_LABEL: every_label} | found


def other_orders(run, results):
    found, misses = {}, 1 - run.fitted([]).predict_proba(run.known[0])[np.arange(len(run.known[1])), run.known[1]]
    for regime in (RIGHT, TRUSTED):
        (X_clean, y_clean), beliefs = run.clean_rows(regime == TRUSTED), run.peer_beliefs(regime == TRUSTED)
        gains, prior = (
            np.tensordot(misses[: len(y_clean)], run.gains[: len(y_clean)], 1),
            results[regime].prior.to_numpy().T,
        )
        pooled = orders.by_cleanlab_shapley(runs.stacked([run.X, X_clean]), np.append(run.y, y_clean))
        found[regime] = {
            f"influence x {name}": orders.by_expected_gain(gains, one) for name, one in beliefs.items()
        } | {
            "influence": orders.by_best_change(gains, run.y),
            "KNN-Shapley on test rows": orders.best_first(run.shapley[: len(y_clean)].sum(axis=0)),
            "the clean rows' model": orders.by_doubt(beliefs["the clean rows' doubt"], run.y),
            "cleanlab": orders.by_cleanlab(beliefs["out-of-fold doubt"], run.y),
            "cleanlab's KNN-Shapley": pooled[pooled < len(run.y)],
            ABLATIONS[0]: orders.by_doubt(prior, run.y),
            ABLATIONS[1]: orders.by_expected_gain(gains, prior),
        }
    return found


def against(rows, ours, others):
    """Our lead over the best of the others."""
    best = max(others, key=lambda name: rows[name].mean())
    return interval(rows, lambda rows: (rows[ours] - rows[best]).mean(), 2)


def of_orders(rows):
    methods = [name for name in [OURS, *PEERS, *ABLATIONS, EVERY_LABEL] if name in rows]
    cells = {name: f"{rows[name].mean():.2f}" for name in methods}
    return cells | {
        "ours less the best peer": against(rows, OURS, PEERS),
        "ours less the better part": against(rows, OURS, ABLATIONS),
    }


def of_cleaning(rows):
    cells = {
        name: f"{rows[name].mean():.2f}" for name in [OURS, CLEANED, *RIVALS, EVERY_LABEL] if rows[name].notna().all()
    }
    cells["cleaned less corrected"] = against(rows, CLEANED, [OURS])
    cells |= {f"cleaned less {name}": against(rows, CLEANED, [name]) for name in RIVALS if name in cells}
    by_table = (rows[CLEANED] - rows[OURS]).groupby([rows["table"], rows["noise"]]).mean()
    return cells | {"the same on the worst table": f"{by_table.min():.2f}"}


def print_tables(found):
    usual = found[found["share"] == USUAL_SHARE]
    is_clean = usual["noise"].isin(CLEAN)
    by_regime = dict(list(usual[~is_clean].groupby("regime", sort=False)))
    right, trusted = by_regime[RIGHT], by_regime[TRUSTED]
    parts = dict([*by_noise(right), ("all, with trusted rows", trusted)])
    show("Points gained by correcting the top 10%", {name: of_orders(part) for name, part in parts.items()})
    show("The same by model", {name: of_orders(part) for name, part in right.groupby("model")})
    parts = by_regime | {"forest, right test labels": right[right["model"] == "forest"]}
    parts |= {f"clean tables, {regime}": part for regime, part in usual[is_clean].groupby("regime")}
    show("With the checks carried over", {name: of_cleaning(part) for name, part in parts.items() if len(part)})


def plot(found, path):
    rows = found[(found["regime"] == RIGHT) & ~found["noise"].isin(CLEAN)]
    means = rows.groupby("share").mean(numeric_only=True)
    axes = Figure(figsize=(8, 4.5), layout="constrained").subplots()
    for name in [CLEANED, OURS, *means[PEERS].mean().sort_values(ascending=False).index]:
        style = {"linewidth": 3} if name in (CLEANED, OURS) else {"linewidth": 1.2, "linestyle": "--"}
        axes.plot(100 * means.index, means[name], label=name, **style)
    axes.axhline(rows[EVERY_LABEL].mean(), color="gray", linestyle=":", label=EVERY_LABEL)
    axes.set(
        xlabel="labels checked (%)", ylabel="held-out accuracy gained (points)", xlim=(0, 100 * SHARES[-1]), ylim=0
    )
    axes.figure.legend(loc="outside right center", frameon=False)
    axes.figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = runs.parser_for(__doc__)
    parser.add_argument("--read", type=Path, help="print the tables of an earlier --out, and measure nothing")
    parser.add_argument("--plot", type=Path, help="a picture of the gain against the number of checks")
    options = parser.parse_args()
    earlier, picture = vars(options).pop("read"), vars(options).pop("plot")
    found = pd.read_csv(earlier) if earlier else runs.measure_all(measured, options)
    print_tables(found)
    if picture:
        plot(found, picture)
