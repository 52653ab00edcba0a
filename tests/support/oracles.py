"""Slow and obvious ways to the right scores. Nothing here comes from the package."""

import itertools
import math
import warnings
from collections import defaultdict
from fractions import Fraction

import numpy as np
from sklearn import config_context
from sklearn.base import clone

NAMES = ("ps", "pn", "pns", "posterior", "blame")


def ratio(top, bottom):
    return top / bottom if bottom else 0


def prior_matrix(doubt, observed, n_classes):
    doubt = np.broadcast_to(doubt, len(observed))
    matrix = np.repeat(doubt[:, None] / (n_classes - 1), n_classes, axis=1)
    matrix[np.arange(len(observed)), observed] = 1 - doubt
    return matrix


def by_definition(fixed, observed, prior):
    """Each score from its definition, by listing the worlds. `prior` is rows x classes."""
    prior, n = np.asarray(prior), len(observed)
    known = {}

    def holds(world, row=0, label=None):
        if label is not None:
            world = (*world[:row], int(label), *world[row + 1 :])
        if world not in known:
            known[world] = bool(fixed(world))
        return known[world]

    worlds = [
        (world, math.prod(prior[i, c] for i, c in enumerate(world)))
        for world in itertools.product(*(np.flatnonzero(row).tolist() for row in prior))
    ]
    p_fixed = math.fsum(p for world, p in worlds if holds(world))
    scores = {name: np.zeros(n) for name in NAMES} | {"p_fixed": p_fixed, "causes": np.zeros(prior.shape)}
    for i, y in enumerate(observed):
        others = {c: p for c, p in enumerate(prior[i]) if c != y and p > 0}
        if not others:
            continue
        sums, doubt = defaultdict(list), sum(others.values())
        for world, p in worlds:
            changed_fixes = sum(share / doubt for c, share in others.items() if holds(world, i, c))
            if not holds(world, i, y):
                sums["pns"].append(p * changed_fixes)
            if world[i] != y and holds(world):
                sums["wrong and fixed"].append(p)
                if not holds(world, i, y):
                    sums["brings back"].append(p)
                    scores["causes"][i, world[i]] += p
            if world[i] == y and not holds(world):
                sums["right and unfixed"].append(p)
                sums["would fix"].append(p * changed_fixes)
        total = defaultdict(float, {key: math.fsum(terms) for key, terms in sums.items()})
        scores["pns"][i] = total["pns"]
        scores["ps"][i] = ratio(total["brings back"], total["wrong and fixed"])
        scores["pn"][i] = ratio(total["would fix"], total["right and unfixed"])
        scores["posterior"][i] = ratio(total["wrong and fixed"], p_fixed)
    scores["blame"] = scores["posterior"] * scores["ps"]
    return scores


def refitting(model, X, x, expected, **fit_params):
    """`fixed`, by fitting scikit-learn afresh."""

    def fixed(world):
        if len(set(world)) == 1:
            return world[0] == expected
        with warnings.catch_warnings(), config_context(skip_parameter_validation=True):
            warnings.simplefilter("ignore")
            return clone(model).fit(X, np.array(world), **fit_params).predict(x)[0] == expected

    return fixed


def exact_log(fraction):
    if fraction > 0.5:
        return math.log1p(float(fraction - 1))
    return math.log(fraction.numerator) - math.log(fraction.denominator) if fraction else -math.inf


def sums_exactly(weights, threshold, prior):
    """Scores of a threshold in whole-number arithmetic. Both tables are rows x values; value 0 is observed."""
    weights = [[int(w) for w in row] for row in weights]
    prior = [[Fraction(p) for p in row] for row in prior]
    scales = [math.lcm(*(p.denominator for p in row)) for row in prior]
    counts = [[int(p * scale) for p in row] for row, scale in zip(prior, scales, strict=True)]

    def added(sums, rows):
        for i in rows:
            grown = defaultdict(int)
            for total, mass in sums.items():
                for weight, count in zip(weights[i], counts[i], strict=True):
                    grown[total + weight] += mass * count
            sums = grown
        return sums

    def without_each(sums, rows):
        if len(rows) == 1:
            yield sums
        else:
            left, right = rows[: len(rows) // 2], rows[len(rows) // 2 :]
            yield from without_each(added(sums, right), left)
            yield from without_each(added(sums, left), right)

    scores = defaultdict(list)
    for i, rest in enumerate(without_each({0: 1}, range(len(weights)))):
        whole = sum(rest.values())
        p = [Fraction(count, sum(counts[i])) for count in counts[i]]
        fixes = [Fraction(sum(m for s, m in rest.items() if s + w >= threshold), whole) for w in weights[i]]
        p_fixed = sum(a * b for a, b in zip(p, fixes, strict=True))
        wrong_and_fixed = p_fixed - p[0] * fixes[0]
        cause = sum(a * max(b - fixes[0], 0) for a, b in zip(p, fixes, strict=True))
        scores["ps"].append(ratio(cause, wrong_and_fixed))
        scores["pns"].append(ratio(cause, 1 - p[0]))
        scores["pn"].append(ratio(p[0] * scores["pns"][-1], p[0] * (1 - fixes[0])))
        scores["posterior"].append(ratio(wrong_and_fixed, p_fixed))
        scores["blame"].append(ratio(cause, p_fixed))
    return {name: np.array(scores[name], dtype=float) for name in NAMES} | {"log_p_fixed": exact_log(p_fixed)}


def threshold_exactly(weights, threshold, doubt):
    doubt = [Fraction(p) for p in np.broadcast_to(doubt, len(weights)).tolist()]
    return sums_exactly([[0, w] for w in weights], threshold, [[1 - p, p] for p in doubt])


def assert_scores(found, expected, atol=1e-12, rtol=0):
    """Row by row."""
    for name in NAMES:
        np.testing.assert_allclose(getattr(found, name), expected[name], rtol=rtol, atol=atol, err_msg=name)
    if "p_fixed" in expected:
        assert abs(found.p_fixed - expected["p_fixed"]) <= max(atol, rtol * expected["p_fixed"])
    else:
        np.testing.assert_allclose(found.log_p_fixed, expected["log_p_fixed"], rtol=1e-12, atol=max(atol, rtol))


def as_expected(scores):
    return {name: getattr(scores, name) for name in (*NAMES, "log_p_fixed")}
