"""Fits the constants in psi_exact/noise/tuned.py to the tuning part of the tables, and writes them there.

Each stage uses those before it, so run `ridges`, `accounts` and `errors` in that order.
"""

import argparse
import ast
import itertools
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import scenarios
from joblib import Parallel, delayed
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import BernoulliNB

import psi_exact
from psi_exact.noise import tuned
from psi_exact.noise.accounts import (
    CLEAN,
    EXPOSED,
    HIDDEN,
    RANDOM,
    accounts_of,
    form_of,
    log_ratio,
    shift_to,
    standing_out,
)
from psi_exact.noise.joined import Evidence
from psi_exact.noise.laplace import Posterior
from psi_exact.noise.learning import first_estimate
from psi_exact.noise.local_cause import LocalCause, law_of_strength
from psi_exact.noise.revising import Likeness, revised
from psi_exact.noise.smoothing import by_kernel, by_line
from psi_exact.noise.space import common_space

RIDGES = (0.2, 0.4, 0.7, 1.2, 2.0, 4.0, 8.0)
RANDOM_NOISES = ("uniform", "one-way")
REAL_WEIGHT = 3  # a run with real errors counts as this many planted ones, since there are few
N_SUSPECTS, N_OTHERS = 60, 120  # rows whose checks the deviations are to foresee
MOST_WRONG = {"unlikely": 0.04, "blamed": 0.12}  # a margin inside the promises: 1 in 20, and 15%
FEWEST_VERDICTS = 50  # from which a share can be told
STEPS = np.arange(1, 100) / 100
CHECKS_AN_ERROR = 5


def logistic(signs, outcomes, weights):
    """An intercept and the weights, with next to no penalty."""
    signs, sides = np.column_stack([np.ones(len(outcomes)), signs]), np.where(outcomes, 1, -1)

    def loss(fitted):
        margins = sides * (signs @ fitted)
        return fitted @ fitted / 200 - weights @ log_expit(margins), fitted / 100 - (
            weights * sides * expit(-margins)
        ) @ signs

    return minimize(loss, np.zeros(signs.shape[1]), jac=True).x


def weight_of(noise):
    return REAL_WEIGHT if noise == "real" else 1


def kind_of(noise):
    return CLEAN if noise in scenarios.CLEAN else RANDOM if noise in RANDOM_NOISES else HIDDEN


def ridge_run(scenario, noise, seed):
    """How well each fit puts the true class first."""
    X, teaches = common_space([scenario.train.X], False).astype(float), np.ones(len(scenario.y), dtype=bool)
    shown, true = (np.eye(scenario.train.y.max() + 1)[labels] for labels in (scenario.y, scenario.train.y))
    return [
        [roc_auc_score(true.ravel(), fit(X, shown, teaches, ridge).ravel()) for ridge in RIDGES]
        for fit in (by_kernel, by_line)
    ]


def ridges(runs):
    best = np.average(list(runs["found"]), 0, runs["noise"].map(weight_of)).argmax(axis=1)
    return {"KERNEL_RIDGE": RIDGES[best[0]], "LINEAR_RIDGE": RIDGES[best[1]]}


def account_run(scenario, noise, seed):
    """The estimates with right test labels and with others: from the same source, or spoilt where that is clean."""
    X, n_classes = common_space([scenario.train.X, scenario.test.X], False), scenario.train.y.max() + 1
    others = scenario.y_test
    if noise in scenarios.CLEAN:
        others = scenarios.tables.with_noise(scenario.test, "uniform", np.random.default_rng(seed))
    return scenario.y != scenario.train.y, *(
        first_estimate(Evidence(X, np.append(scenario.y, y_test), len(scenario.y), 0, n_classes, "auto"))
        for y_test in (scenario.test.y, others)
    )


def accounts(runs):
    kinds, weights = (np.array(list(map(of, runs["noise"]))) for of in (kind_of, weight_of))
    is_wrong, with_right, with_others = zip(*runs["found"], strict=True)
    is_noisy = kinds != CLEAN
    members = {kind: np.flatnonzero(kinds == kind) for kind in (RANDOM, HIDDEN)} | {EXPOSED: np.flatnonzero(is_noisy)}

    for kind, own in members.items():
        signs = [(with_right[k].careful[0] if kind == EXPOSED else with_others[k].alone).signs for k in own]
        by_row = np.repeat(weights[own], [len(is_wrong[k]) for k in own])
        tuned.WEIGHTS[kind] = logistic(np.hstack(signs).T, np.concatenate([is_wrong[k] for k in own]), by_row)

    plain = np.array([expit(_account(one, RANDOM).log_odds).mean() for one in with_others])
    hidden = (np.array(list(map(np.mean, is_wrong))) - plain) / (1 - plain)
    tuned.HIDDEN_RATE = np.average(hidden, weights=weights * (kinds == HIDDEN))

    forms = np.array(list(map(form_of, with_others)))
    for form in set(forms):
        tuned.STANDING_OUT[form] = ratio([one.alone for one in with_others], is_noisy, weights * (forms == form))
    differs = np.append(is_noisy, np.zeros_like(is_noisy))
    tuned.DIFFERING = ratio([one.careful[0] for one in with_right + with_others], differs, np.tile(weights, 2))
    evidence = np.array([standing_out(one.alone) for one in with_others])
    tuned.AT_RANDOM = logistic(evidence[is_noisy], kinds[is_noisy] == RANDOM, weights[is_noisy])

    for kind, own in members.items():
        estimates = with_right if kind == EXPOSED else with_others
        tuned.DEVIATIONS[kind] = deviations([_checks(estimates[k], is_wrong[k], kind) for k in own], weights[own])
        found = [_account(estimates[k], kind) for k in own]
        misses = [shift_to(one.log_odds, is_wrong[k].sum()) for k, one in zip(own, found, strict=True)]
        chances = weights[own] * [one.chance for one in found]
        tuned.RATE_DEVIATIONS[kind] = np.average(np.square(misses), weights=chances) ** 0.5
    return {
        name: getattr(tuned, name)
        for name in (
            "WEIGHTS",
            "HIDDEN_RATE",
            "DEVIATIONS",
            "RATE_DEVIATIONS",
            "STANDING_OUT",
            "DIFFERING",
            "AT_RANDOM",
        )
    }


def ratio(readings, outcomes, weights):
    """Both outcomes weigh the same, so before the data is heard a table is as likely clean as not."""
    evidence, sides = np.array([one.log_evidence for one in readings]), np.where(outcomes, 1, -1)
    weights = weights / np.bincount(outcomes, weights)[outcomes * 1]

    def loss(constants):
        return -weights @ log_expit(sides * log_ratio(evidence, *constants))

    return minimize(loss, [-1, -2, 0.5], bounds=[(-5, 0), (-10, 5), (0.1, 1)]).x


def _account(estimate, kind):
    return next(one for one in accounts_of(estimate) if one.kind == kind)


def _checks(estimate, is_wrong, kind):
    """The first suspects and some other rows, as a review would check them."""
    log_odds = _account(estimate, kind).log_odds
    order = np.argsort(-log_odds)
    rows = np.append(order[:N_SUSPECTS], np.random.default_rng(0).permutation(order[N_SUSPECTS:])[:N_OTHERS])
    return log_odds[rows], Likeness(estimate, accounts_of(estimate)).between(rows, rows), is_wrong[rows]


def deviations(checks, weights):
    def loss(logs):
        found = [
            Posterior(mean, np.tensordot(np.exp(2 * logs), parts, 1), seen).log_evidence for mean, parts, seen in checks
        ]
        return -np.average(found, weights=weights)

    return np.exp(minimize(loss, np.full(4, -0.5), bounds=[(-3, 2)] * 4, tol=1e-4, options={"eps": 1e-4}).x)


def error_run(scenario, noise, seed):
    """For each error, before and after checks: what its `p_fixed` is made of, and whether the true labels fix it."""
    model, name = [(LogisticRegression(max_iter=300), "X"), (BernoulliNB(), "counts")][scenario.y.sum() % 2]
    X, X_test, true, found = getattr(scenario.train, name), getattr(scenario.test, name), scenario.train.y, []
    if_true = model.fit(X, true).predict(X_test)
    for regime, y_test in enumerate([scenario.test.y, scenario.y_test][: 1 + (noise not in scenarios.CLEAN)]):
        before = psi_exact.explain(model.fit(X, scenario.y), X, scenario.y, X_test, y_test, exact_for="gray-box")
        checked = before.top(CHECKS_AN_ERROR)["train_row"]
        checked = checked[np.isin(true[checked], scenario.y)]  # rules can wipe out a small class
        after = before._explainer.updated(dict(zip(checked, true[checked], strict=True)))
        for stage, [fold] in enumerate([before._explainer.folds, after.folds]):
            known, chances = fold.known_labels, _chances_of_kinds(fold)
            for error, row in enumerate(fold.error_index):
                encoded = fold.encoder.gray_box(error, False)
                cause = LocalCause(known, encoded.network, encoded.effects)
                likelihoods = np.exp(cause.log_likelihoods - cause.log_likelihoods.max())
                parts = chances, likelihoods, (1 - known.in_clean_state) * np.maximum.accumulate(cause.tally.p_fixed())
                found.append((regime, stage, cause.is_tested, if_true[row] == y_test[row], *parts))
    return found


def _chances_of_kinds(fold):
    """The chance of a cause is linear in each kind's."""
    kept, chances = tuned.CAUSE, []
    for kind in kept:
        tuned.CAUSE = {kind: 1}
        chances.append(revised(fold.estimate, fold.verified, fold.test_checks, None).p_cause)
    tuned.CAUSE = kept
    return chances


def errors(runs):
    columns = zip(*itertools.chain.from_iterable(runs["found"]), strict=True)
    regimes, stages, is_tested, is_fixed, chances, likelihoods, by_strength = map(np.array, columns)

    def p_fixed(constants):
        none, certain = (law_of_strength(p_cause) for p_cause in (0, 1))
        laws = likelihoods * (none + (chances @ constants)[:, None] * (certain - none))
        return (laws * by_strength).sum(axis=1) / laws.sum(axis=1)

    def loss(constants):
        foreseen = np.where(is_fixed, p_fixed(constants), 1 - p_fixed(constants))
        return -np.average(
            np.log(1e-4 + foreseen), weights=np.repeat(runs["noise"].map(weight_of), runs["found"].map(len))
        )

    constants = minimize(loss, np.full(3, 0.3), bounds=[(0.02, 0.9)] * 3).x
    is_noisy = np.repeat(~runs["noise"].isin(scenarios.CLEAN).to_numpy(), runs["found"].map(len))
    found = pd.DataFrame({"p": p_fixed(constants), "fixed": is_fixed, "tested": is_tested})
    parts = [part for _, part in found[is_noisy].groupby([stages[is_noisy], regimes[is_noisy]])]

    def holds(is_mistaken, verdict):
        return len(is_mistaken) < FEWEST_VERDICTS or is_mistaken.mean() <= MOST_WRONG[verdict]

    low = max(p for p in STEPS if all(holds(one.fixed[one.tested & (one.p < p)], "unlikely") for one in parts))
    high = min(p for p in STEPS if holds(~parts[0].fixed[parts[0].p >= p], "blamed"))
    return {"CAUSE": dict(zip(tuned.CAUSE, constants, strict=True)), "OPEN": (low, high)}


STAGES = {"ridges": (ridge_run, ridges), "accounts": (account_run, accounts), "errors": (error_run, errors)}


def spelt(value):
    if isinstance(value, dict):
        return "{\n" + "".join(f'    "{key}": {spelt(one)},\n' for key, one in value.items()) + "}"
    return f"({', '.join(map(spelt, value))})" if np.ndim(value) else repr(round(float(value), 2))


def write(constants):
    path = Path(tuned.__file__)
    text = path.read_text()
    for statement in ast.parse(text).body:
        if isinstance(statement, ast.Assign) and (name := statement.targets[0].id) in constants:
            old = ast.get_source_segment(text, statement)
            path.write_text(path.read_text().replace(old, f"{name} = {spelt(constants[name])}"))


def run(measured, table, noise, seed, options):
    warnings.simplefilter("ignore")
    scenario = scenarios.scenario(table, noise, seed, options.folder, "tuning", options.scale)
    return {"table": table, "noise": noise, "found": measured(scenario, noise, seed)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stage", choices=list(STAGES))
    parser.add_argument("--folder", type=Path, help="holds the tables that are not shipped; the shipped values need it")
    parser.add_argument("--tables", nargs="+", help="some of the tables")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1.0, help="times the usual numbers of rows")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--write", action="store_true", help="change tuned.py, and do not only print the values")
    options = parser.parse_args()
    measured, fitted = STAGES[options.stage]
    cases = [case for case in scenarios.cases("tuning", options.folder) if case[0] in (options.tables or case)]
    runs = (delayed(run)(measured, *case, seed, options) for seed in range(options.seeds) for case in cases)
    constants = fitted(pd.DataFrame(Parallel(options.jobs)(runs)))
    print("\n".join(f"{name} = {spelt(value)}" for name, value in constants.items()))
    if options.write:
        write(constants)


if __name__ == "__main__":
    main()
