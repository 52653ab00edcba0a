"""Slow and obvious ways to the right scores. Nothing here comes from the package."""

import functools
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


def with_a_residual(fixed, observed, prior, offsets, chances):
    """Each score from its definition, where `fixed(world, offset)` also reads a root that no intervention touches."""
    prior, n = np.asarray(prior), len(observed)
    terms = defaultdict(list)
    for world in itertools.product(*(np.flatnonzero(row).tolist() for row in prior)):
        of_world = math.prod(prior[i, c] for i, c in enumerate(world))
        for offset, chance in zip(offsets, chances, strict=True):
            p, holds = of_world * chance, fixed(world, offset)
            terms["fixed"].append(p * holds)
            for i, y in enumerate(observed):
                if world[i] != y:
                    kept = fixed((*world[:i], y, *world[i + 1 :]), offset)
                    terms["wrong", i].append(p)
                    terms["wrong and fixed", i].append(p * holds)
                    terms["wrong and unfixed if kept", i].append(p * (not kept))
                    terms["cause", i].append(p * (holds and not kept))
    total = defaultdict(float, {key: math.fsum(values) for key, values in terms.items()})

    def per_row(top, bottom):
        return np.array([ratio(total[top, i], total[bottom if bottom == "fixed" else (bottom, i)]) for i in range(n)])

    return {
        "p_fixed": total["fixed"],
        "ps": per_row("cause", "wrong and fixed"),
        "pn": per_row("cause", "wrong and unfixed if kept") * (prior[np.arange(n), observed] > 0),
        "pns": per_row("cause", "wrong"),
        "posterior": per_row("wrong and fixed", "fixed"),
        "blame": per_row("cause", "fixed"),
    }


def residual_by_convolution(weights, threshold, prior, offsets, chances, rows, number=np.longdouble):
    """The scores of `rows` by adding up the sum's distribution. Tables are rows x values, and value 0 is observed.

    It only adds, and keeps the world with no change apart. With `number=Fraction` it is exact.
    """
    dtype = object if number is Fraction else number
    weights = np.asarray(weights)
    prior = np.array([[number(p) for p in row] for row in np.asarray(prior).tolist()], dtype=dtype)
    prior /= prior.sum(axis=1, keepdims=True)
    chances = np.array([number(chance) for chance in chances], dtype=dtype)
    chances /= chances.sum()

    def added(state, those):
        changed, lowest, none = state
        for i in those:
            low, high = weights[i].min(), weights[i].max()
            grown = np.zeros(len(changed) + high - low, dtype=dtype)
            for value, (weight, p) in enumerate(zip(weights[i], prior[i], strict=True)):
                grown[weight - low : weight - low + len(changed)] += p * changed
                if value and none:
                    grown[weight - low - lowest] += p * none
            changed, lowest, none = grown, lowest + low, none * prior[i, 0]
            if dtype is not object and none < 1e-60:
                kept = np.flatnonzero(changed > 1e-60)
                changed, lowest, none = changed[kept[0] : kept[-1] + 1], lowest + kept[0], 0
        return changed, lowest, none

    def reached(sums):
        return np.dot(np.greater_equal.outer(sums, [threshold - int(r) for r in offsets]).astype(int), chances)

    common = added((np.zeros(1, dtype=dtype), 0, number(1)), sorted(set(range(len(weights))) - set(rows)))
    scores, as_observed = defaultdict(list), int(threshold <= 0)
    for i in rows:
        changed, lowest, none = added(common, [j for j in rows if j != i])
        with_others = np.array([changed @ reached(lowest + w + np.arange(len(changed))) for w in weights[i]])
        alone, p = none * reached(weights[i, 1:]), prior[i]
        wrong_and_fixed = p[1:] @ (with_others[1:] + alone)
        cause = p[1:] @ ((with_others[1:] - with_others[0]) * (weights[i, 1:] > 0) + alone * (1 - as_observed))
        p_fixed = wrong_and_fixed + p[0] * (with_others[0] + none * as_observed)
        unfixed_if_kept = changed.sum() - with_others[0] + none * (1 - as_observed)
        scores["ps"].append(ratio(cause, wrong_and_fixed))
        scores["pns"].append(ratio(cause, p[1:].sum()))
        scores["pn"].append(ratio(scores["pns"][-1], unfixed_if_kept) * bool(p[0]))
        scores["posterior"].append(ratio(wrong_and_fixed, p_fixed))
        scores["blame"].append(ratio(cause, p_fixed))
    return {name: np.array(scores[name], dtype=float) for name in NAMES} | {"p_fixed": float(p_fixed)}


def mixture(chances, priors):
    """Each world's chance, where labels are independent given a state. `priors` is states x rows x classes."""
    law = defaultdict(int)
    for chance, prior in zip(chances, priors, strict=True):
        for world in itertools.product(*(np.flatnonzero(row).tolist() for row in prior)):
            law[world] += chance * math.prod(prior[i][c] for i, c in enumerate(world))
    return {world: p for world, p in law.items() if p}


def under_a_law(fixed, observed, law, residual=None, groups=()):
    """Each score from its definition, for any law of whole worlds. With a residual, `fixed` also takes its offset.

    `groups` are lists of rows, and get a `group_ps` each. Fractions stay fractions.
    """
    observed, total, own = list(observed), defaultdict(int), defaultdict(int)
    for world, p in law.items():
        for i, c in enumerate(world):
            own[i, c] += p
    others = [{c: p for (row, c), p in own.items() if row == i and c != y} for i, y in enumerate(observed)]
    roots = [((), 1)] if residual is None else [((offset,), chance) for offset, chance in zip(*residual, strict=True)]
    known = functools.cache(lambda world, root: bool(fixed(world, *root)))
    for (world, of_world), (root, chance) in itertools.product(law.items(), roots):

        def holds(changes, world=world, root=root):
            return known(tuple(int(changes.get(i, c)) for i, c in enumerate(world)), root)

        p, is_fixed = of_world * chance, holds({})
        total["fixed"] += p * is_fixed
        for i, y in enumerate(observed):
            returns = not holds({i: y})
            other_fixes = ratio(sum(share for c, share in others[i].items() if holds({i: c})), sum(others[i].values()))
            total["decides", i] += p * other_fixes * returns
            if world[i] != y and is_fixed:
                total["wrong and fixed", i] += p
                total["cause", i] += p * returns
            if world[i] == y and not is_fixed:
                total["right and unfixed", i] += p
                total["would fix", i] += p * other_fixes
        for g, rows in enumerate(groups):
            if is_fixed and any(world[i] != observed[i] for i in rows):
                total["group wrong and fixed", g] += p
                total["group cause", g] += p * (not holds({i: observed[i] for i in rows}))

    def each(count, top, bottom=None):
        return np.array([ratio(total[top, i], total[(bottom, i) if bottom else "fixed"]) for i in range(count)])

    n = len(observed)
    return {
        "p_fixed": total["fixed"],
        "ps": each(n, "cause", "wrong and fixed"),
        "pn": each(n, "would fix", "right and unfixed"),
        "pns": np.array([total["decides", i] for i in range(n)]),
        "posterior": each(n, "wrong and fixed"),
        "blame": each(n, "cause"),
        "group_ps": each(len(groups), "group cause", "group wrong and fixed"),
        "group_blame": each(len(groups), "group cause"),
    }


def grouped_law(chances, priors, p_bad, odds, observed, of_row):
    """Each world's chance, where a bad group has `odds` times a good one's odds, and their mean is the prior."""

    def in_group(row, i, is_bad):
        wrong, q, ratio = sum(p for c, p in enumerate(row) if c != observed[i]), p_bad[of_row[i]], odds[of_row[i]]
        if not wrong or not row[observed[i]]:
            return row
        low, high = -200.0, 200.0
        for _ in range(100):
            middle = (low + high) / 2
            mean = (1 - q) / (1 + math.exp(-middle)) + q / (1 + math.exp(-middle) / ratio)
            low, high = (middle, high) if mean < wrong else (low, middle)
        own = math.exp(low) * ratio**is_bad
        return [(1 if c == observed[i] else own * p / wrong) / (1 + own) for c, p in enumerate(row)]

    split = [[[in_group(row, i, bad) for bad in (0, 1)] for i, row in enumerate(np.array(p, float))] for p in priors]
    states = [
        (chance * math.prod(q if is_bad else 1 - q for q, is_bad in zip(p_bad, bad, strict=True)), rows, bad)
        for chance, rows in zip(chances, split, strict=True)
        for bad in itertools.product((0, 1), repeat=len(p_bad))
    ]
    tables = [[row[bad[group]] for row, group in zip(rows, of_row, strict=True)] for _, rows, bad in states]
    return mixture([chance for chance, *_ in states], tables)
