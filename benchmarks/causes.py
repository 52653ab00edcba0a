"""Whether the kind of an error, its set of labels and the first root cause are the ones that were planted."""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import planting
from joblib import Memory, Parallel, delayed

import psi_exact

CHECKS = 5
FOLLOWED, WITH_SETS = 2, 3  # errors of a run: of its planted ones and of the others that get checks; that get a set
HARMFUL = 5  # errors, that a fault must cause for its run to count as harmed
PATTERNS = ["rule", "bad rows", "bad group"]
CASE = ["table", "plant", "model", "seed"]


def measured(case, options):
    """A line for each error, and one for the run, whose `true` is empty."""
    warnings.simplefilter("ignore")
    model, clean, data = planting.clean_and_planted(case["table"], case["plant"], case["model"], case["seed"], options)
    result = psi_exact.explain(model, data.X, data.y, data.X_test, data.y_test, groups=data.groups)
    true, rng = planting.true_kinds(model, clean, data), np.random.default_rng(case["seed"])
    errors = result.errors[["kind", "test_label_doubt"]].assign(true=true[result.errors.index])
    is_planted, sizes = errors["true"] != "model", {}
    planted, others = (rng.permutation(errors.index[marks]).tolist() for marks in (is_planted, ~is_planted))
    if case["plant"] != "real":
        for row in planted[:FOLLOWED] + others[:FOLLOWED]:
            errors.loc[row, "after"] = kind_after_checks(result, row, clean, data)
        for row in [row for row in planted if true[row] in ("labels", "conflicting copies", "bad rows")][:WITH_SETS]:
            rows = result.cause_of(row).rows
            errors.loc[row, "precision"], sizes[row] = _share_in(rows, data.rows), max(len(rows), 1)
    run = {
        "wrong_test_labels": int((true == "test label").sum()),
        "harm": len(planted),
        **_of_roots(result, data, true),
    }
    if not options.no_peers:
        run |= _add_peers(errors, sizes, model, data, true)
    return pd.concat([errors.rename_axis("row").reset_index(), pd.DataFrame([run])]).assign(**case)


def _share_in(rows, wanted):
    return np.isin(rows, wanted).mean() if len(rows) else 0.0


def _of_roots(result, data, true):
    run = {"patterns": len({case.reason.source for case in result._cases if len(case.reason.rows)} - {None})}
    if data.pattern is not None and len(result.root_causes):
        first = result.root_causes.iloc[0]
        overlap = len(np.intersect1d(first["train_rows"], data.pattern)) / len(
            np.union1d(first["train_rows"], data.pattern)
        )
        run["named"] = float(first["kind"] == data.kind and overlap >= 0.5)
        run["first"] = float((true[first["test_rows"]] != "model").mean() > 0.5)
    return run


def kind_after_checks(result, row, clean, data):
    """A person checks the test label, and the first rows of its cause and then of its list. A broken row is dropped."""
    top = result.top(CHECKS)
    rows = list(dict.fromkeys([*result.cause_of(row).rows, *top["train_row"][top["test_row"] == row]]))[: CHECKS - 1]
    if data.y_test[row] != clean.y_test[row]:
        return "test label"
    is_to_drop = np.isin(rows, data.rows) & (data.kind in ("bad rows", "conflicting copies"))
    answers = {k: psi_exact.DROP if drops else clean.y[k] for k, drops in zip(rows, is_to_drop, strict=True)}
    after = result.update(answers, test={row: clean.y_test[row]}, rows=[row]).errors["kind"]
    if len(after):
        return after.iloc[0]
    # The answers have fixed it, and so shown its cause.
    kind = result.errors["kind"][row]
    return (kind if kind == data.kind else "bad rows") if is_to_drop.any() else "labels"


def _add_peers(errors, sizes, model, data, true):
    from cause_peers import Peers

    peers = Peers(model, data)
    flagged, (kinds, sets) = peers.wrong_test_labels(), peers.datalab()
    errors["cleanlab"], errors["Datalab"] = flagged[errors.index] * 1.0, kinds[errors.index]
    if not sizes and data.pattern is None:
        return {}
    worst, opponents = peers.slices()
    for row, size in sizes.items():
        errors.loc[row, "Datalab's precision"] = _share_in(sets[row], data.rows) if len(sets[row]) else np.nan
        errors.loc[row, "influence's precision"] = _share_in(opponents[row, :size], data.rows)
    return {name: float(len(rows) and (true[rows] != "model").mean() > 0.5) for name, rows in worst.items()}


def summaries(found):
    runs, errors = found[found["true"].isna()], found[found["true"].notna()].reset_index(drop=True)
    planted = errors[errors["plant"] != "real"]
    yield "The share of the errors whose kind is right", _kinds(planted)
    yield "The kinds that each kind is taken for", pd.crosstab(planted["true"], planted["kind"])
    yield (
        "The same share, by table and model",
        (planted["kind"] == planted["true"]).groupby([planted["table"], planted["model"]]).mean().unstack(),
    )
    if "precision" in planted:
        precisions = planted.dropna(subset="precision").filter(regex="precision|plant")
        by_plant = precisions.groupby("plant").mean()
        yield (
            "The precision of the sets",
            pd.concat([by_plant, precisions.drop(columns="plant").mean().to_frame("all").T]),
        )
    if "named" in runs:
        patterns = runs[runs["plant"].isin(PATTERNS)]
        for title, chosen in ("all runs", patterns), ("the harmed runs", patterns[patterns["harm"] >= HARMFUL]):
            shares = chosen.filter(regex="named|first|slices").fillna(0)
            table = pd.concat([shares.groupby(chosen["plant"]).mean(), shares.mean().to_frame("all").T])
            yield (
                f"The first root cause is the planted one, in {title}",
                table.assign(runs=[*chosen.groupby("plant").size(), len(chosen)]),
            )
    yield "The runs in which a pattern is named", (runs["patterns"] > 0).groupby(runs["plant"]).agg(["sum", "size"])
    if "cleanlab" in errors:
        yield "Wrong test labels among the errors", _test_labels(errors)


def _kinds(errors):
    """Only some errors get checks, so each stands for those of its run that are planted as it is, or are not."""
    alike = errors.assign(is_own=errors["true"] == "model").groupby([*CASE, "is_own"])["after"]
    weights = (alike.transform("size") / alike.transform("count")).where(errors["after"].notna(), 0)
    columns = {"errors": pd.concat([errors["true"].value_counts(), pd.Series({"all": len(errors)})])}
    for name, weight in ({"kind": 1.0, "after": weights} | ({"Datalab": 1.0} if "Datalab" in errors else {})).items():
        sums = pd.DataFrame({"right": (errors[name] == errors["true"]) * weight, "weight": weight})
        by_kind = sums.groupby(errors["true"]).sum()
        shares = by_kind["right"] / by_kind["weight"]
        columns[name] = pd.concat(
            [shares, pd.Series({"all": sums["right"].sum() / sums["weight"].sum(), "mean of the kinds": shares.mean()})]
        )
    return pd.DataFrame(columns)


def _test_labels(errors):
    """The last method flags as many errors of each run as cleanlab does, by our `test_label_doubt`."""
    by_run = errors.groupby(CASE)
    flags = {"ours": errors["kind"] == "test label", "cleanlab": errors["cleanlab"] > 0}
    flags["ours, as many"] = by_run["test_label_doubt"].rank(ascending=False, method="first") <= by_run[
        "cleanlab"
    ].transform("sum")
    is_wrong = errors["true"] == "test label"
    setting = errors["plant"].map({"test labels": "planted", "real": "real"}).fillna("none wrong")
    columns = {}
    for name, flagged in flags.items():
        columns[name, "flagged"] = flagged.groupby(setting).mean()
        columns[name, "precision"] = is_wrong[flagged].groupby(setting).mean()
        columns[name, "recall"] = flagged[is_wrong].groupby(setting).mean()
    return pd.DataFrame(columns).T


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--folder", type=Path, help="holds the tables that are not shipped; they are left out without it")
    add("--part", default="report", choices=list(planting.PARTS))
    add("--tables", nargs="+", help="some of the part's tables")
    add("--plants", nargs="+", choices=[*planting.PLANTS, "real"])
    add("--models", nargs="+", default=planting.MODELS, choices=planting.MODELS)
    add("--seeds", type=int, default=2)
    add("--scale", type=float, default=1.0, help="times the usual numbers of rows")
    add("--no-peers", action="store_true")
    add("--cache", type=Path, help="a folder for finished runs, so that a stopped benchmark resumes")
    add("--jobs", type=int, default=1)
    add("--out", type=Path, help="a CSV file for every measurement")
    add("--read", type=Path, help="print the tables of such a file, and measure nothing")
    options = parser.parse_args()
    if options.read:
        found = pd.read_csv(options.read)
    else:
        of_a_run = argparse.Namespace(**{name: vars(options)[name] for name in ("folder", "part", "scale", "no_peers")})
        cached = Memory(options.cache, verbose=0).cache(measured)
        runs = Parallel(options.jobs)(delayed(cached)(case, of_a_run) for case in planting.cases(options))
        found = pd.concat(runs, ignore_index=True)
    if options.out:
        found.to_csv(options.out, index=False, float_format="%.4g")
    for title, table in summaries(found):
        print(f"\n{title}\n{table.round(2).to_string()}")


if __name__ == "__main__":
    main()
