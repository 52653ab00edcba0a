"""How true the first answer is, and how soon checking labels fixes an error, for docs/measurements/checking.md.

Every method may use the test rows, and the trusted rows in the runs that have them.
"""

import functools

import numpy as np
import orders
import pandas as pd
import runs
import summaries
import tree_peers
from orders import best_first
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold
from summaries import ABLATIONS, FLOOR, ONE_FILE, OURS, RIGHT, SAME_SOURCE, TRUSTED

import psi_exact

LADDER = np.unique(np.round(1.4 ** np.arange(20)).astype(int))  # the numbers of corrections after which to refit
CHECKS_AN_ERROR = 5
TIE = 0.999  # a suspect with this share of the first one's `p_cause` is as good


def measured(run):
    def explained(y_test, **options):
        return psi_exact.explain(run.model, run.X, run.y, run.test[0], y_test, random_state=run.seed, **options)

    results = {RIGHT: explained(run.test[1]), TRUSTED: explained(run.test[1], trusted=run.trusted)}
    if run.is_wrong.any():
        results[SAME_SOURCE] = explained(run.y_test)
    _, tested = next(StratifiedKFold(5, shuffle=True, random_state=run.seed).split(run.X, run.y))  # one fold is enough
    results[ONE_FILE] = psi_exact.cross_explain(run.model, run.X, run.y, rows=tested.tolist(), random_state=run.seed)
    for regime, result in results.items():
        found = [*verdicts(run, result), *counts(run, result)]
        if regime in (RIGHT, TRUSTED):
            found += checks(run, result, regime == TRUSTED)
        yield from ({"regime": regime} | one for one in found)
    yield from ({"regime": RIGHT} | one for one in steadiness(run, results[RIGHT]))


def verdicts(run, first):
    """Before any check, and after each error's first labels were checked."""
    if_true = {}
    for fold in first.folds:
        rows, X_test = fold.scored_labels.index, run.X if first.is_one_table else run.test[0]
        predicted = clone(run.model).fit(run.X[rows], run.true[rows]).predict(X_test)
        if_true |= {row: predicted[row] for row in range(len(predicted)) if not first.is_one_table or row not in rows}
    later = first.update(run.findings(first.top(CHECKS_AN_ERROR)["train_row"]))
    for stage, result in {"before": first, "after": later}.items():
        for row, error in result.errors.iterrows():
            found = {"p_fixed": error["p_fixed"], "verdict": error["verdict"]}
            yield {"kind": "verdict", "stage": stage, "truth": int(if_true[row] == error["expected"])} | found


def counts(run, first):
    """Before any check, and after the spot checks that were asked for."""
    yield {"kind": "count", "stage": "before", "truth": run.is_wrong.sum(), "trust": first.test_trust} | vars(
        first.wrong_labels
    )
    if first.wrong_labels.spot_checks:
        findings = run.findings(np.random.default_rng(run.seed).permutation(run.rows)[: first.wrong_labels.spot_checks])
        later = first.update(findings, rows=first.error_index[:1].tolist() if first.is_one_table else [])
        left = np.delete(run.is_wrong, list(findings)).sum()
        yield {"kind": "count", "stage": "after", "truth": left} | vars(later.wrong_labels)


def steadiness(run, first):
    """Against another seed, order of the rows and naming of the classes. A forest itself changes with the last two."""
    rng, rows, names = np.random.default_rng(run.seed), run.rows, np.arange(run.true.max() + 1)
    if "random_state" not in run.model.get_params() or run.model.random_state is None:
        rows, names = rng.permutation(rows), names[::-1]
    data = run.X[rows], names[run.y[rows]], run.test[0], names[run.test[1]]
    other = psi_exact.explain(run.model, *data, random_state=run.seed + 1000)
    listed = dict(list(other.top(100).groupby("test_row")))
    for top in first.top(1).itertuples():
        if (theirs := listed.get(top.test_row)) is not None:
            leaders = rows[theirs["train_row"][theirs["p_cause"] >= TIE * theirs["p_cause"].max()]]
            moved = abs(top.p_fixed - theirs["p_fixed"].iloc[0])
            yield {"kind": "steadiness", "moved": moved, "stays": int(top.train_row in leaders)}


def checks(run, result, has_trusted):
    """For some errors that the true labels fix, how far down each order a person gets before a refit fixes them."""
    is_right = functools.cache(lambda rows: run.fitted(list(rows)).predict(run.test[0]) == run.test[1])
    walked = np.flatnonzero(is_right(frozenset(run.rows[run.is_wrong])) & ~is_right(frozenset()))[: run.options.errors]
    if not len(walked):
        return
    prior, beliefs, top = result.prior.to_numpy().T, run.peer_beliefs(has_trusted), result.top(len(run.y))
    shared = {
        "cleanlab": orders.by_cleanlab(beliefs["out-of-fold doubt"], run.y),
        "the clean rows' model": orders.by_doubt(beliefs["the clean rows' doubt"], run.y),
        ABLATIONS[0]: orders.by_doubt(prior, run.y),
    }

    def n_checks(listed, row):
        order = pd.unique(np.concatenate([listed, shared[ABLATIONS[0]]]).astype(int))  # a list may leave rows out
        hits = np.flatnonzero(run.is_wrong[order])
        counts = [*LADDER[len(hits) > LADDER], len(hits)]
        return next(hits[k - 1] + 1 for k in counts if is_right(frozenset(order[hits[:k]]))[row])

    problem = (run.model, run.X, run.y, run.test[0][walked], run.test[1][walked])
    by_trees = tree_peers.influences(run.options.peer_python, *problem)
    for k, row in enumerate(walked):
        gains, expected = run.gains[row], run.test[1][row]
        each = {OURS: top.loc[top["test_row"] == row, "train_row"]} | shared
        each["KNN-Shapley on test rows"] = best_first(run.shapley[row])
        each["influence"] = orders.by_best_change(gains, run.y)
        each |= {f"influence x {name}": orders.by_expected_gain(gains, one) for name, one in beliefs.items()}
        each["similarity x doubt"] = orders.by_similarity(
            run.X, run.y, run.test[0][[row]], expected, beliefs["out-of-fold doubt"]
        )
        each |= {peer: orders.by_best_change(gains[k], run.y) for peer, gains in by_trees.items()}
        each[ABLATIONS[1]] = orders.by_expected_gain(gains, prior)
        each[FLOOR] = best_first(np.where(run.is_wrong, gains[run.true, run.rows], -np.inf))
        counted = {method: n_checks(order, row) for method, order in each.items()}
        yield {"kind": "checks", "expected": result.errors["checks"].astype(float)[row]} | counted


if __name__ == "__main__":
    parser = runs.parser_for(__doc__)
    parser.add_argument("--errors", type=int, default=5, help="that are walked in each run")
    parser.add_argument("--peer-python", help="the interpreter of an environment that has tree_influence")
    summaries.print_tables(runs.measure_all(measured, parser.parse_args()))
