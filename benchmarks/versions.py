"""Refits that it takes to find the differences which broke a prediction: `compare` against delta debugging.

python benchmarks/versions.py [--past 0 2 4] [--worlds 100] [--out benchmarks/results/versions.csv]

Each run makes 300 harmless differences, a quarter of each kind. It then adds harmful ones near one test row until that
row breaks, and `--past` more. So about one more than `--past` must be undone. Both methods end on a set whose undoing
fixes the row, and in which each difference is needed. Every fit is counted, those of the two versions too.
"""

import argparse
import itertools
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import tables
from models import MODELS, TAKE_COUNTS
from sklearn.base import clone
from sklearn.metrics.pairwise import euclidean_distances

import psi_exact

NAMES = ("logistic", "BernoulliNB", "nearest neighbours", "SVC", "deep tree", "LightGBM")
TABLES = ("spam", "cars", "adult")
KINDS = ("label", "added", "removed", "features")
MOST_TO_BREAK = 8  # harmful differences; a row that stands more is passed over
CANDIDATES = 30  # test rows to try, at random from among the least certain third, before the very least certain


class Incident:
    """Two versions as dicts from ids to (features, label), and a test row that only the old one gets right."""

    def __init__(self, name, table, seed, past, n_rows, n_harmless):
        self.model, self.rng, self.past = MODELS[name], np.random.default_rng([seed, past]), past
        parts = tables.load(table).split([seed, past], n_rows, n_harmless, 200)
        train, spare, test = ((part.counts if name in TAKE_COUNTS else part.X, part.y) for part in parts)
        self.old = dict(enumerate(zip(*train, strict=True)))
        harmless = self._harmless(train, spare, n_harmless)
        models = [self.fitted(version) for version in (self.old, harmless)]
        is_right = np.all([model.predict(test[0]) == test[1] for model in models], axis=0)
        scores = partial(class_scores, models[1])
        second, first = np.sort(scores(test[0]), axis=1)[:, -2:].T
        unsure = np.flatnonzero(is_right)[np.argsort((first - second)[is_right])][: is_right.sum() // 3]
        for row in [*self.rng.permutation(unsure)[:CANDIDATES], *unsure]:
            self.x, self.expected = test[0][[row]], test[1][row]
            if self._harm(dict(harmless), train, np.argsort(scores(self.x)[0])):
                return
        raise LookupError("No test row could be broken.")

    def _harmless(self, train, spare, count):
        """Labels that were wrong are corrected, clean rows come and go, and one feature of a row is another row's."""
        (X, y), new = train, dict(self.old)
        for k, row in enumerate(self.rng.choice(len(y), count, replace=False).tolist()):
            kind = KINDS[k % len(KINDS)]
            if kind == "label":
                self.old[row] = X[row], (y[row] + 1) % (y.max() + 1)
            elif kind == "added":
                new[len(y) + k] = spare[0][k], spare[1][k]
            elif kind == "removed":
                del new[row]
            else:
                other = next(other for other in spare[0][k::-1] if (other != X[row]).any())
                column = self.rng.choice(np.flatnonzero(other != X[row]))
                new[row] = np.where(np.arange(X.shape[1]) == column, other, X[row]), y[row]
        return new

    def _harm(self, new, train, classes_by_score):
        (X, y), rival = train, next(label for label in classes_by_score[::-1] if label != self.expected)
        untouched = [row for row in range(len(y)) if new.get(row) is self.old[row]]
        near = [row for row in np.argsort(euclidean_distances(self.x, X)[0]).tolist() if row in untouched]
        friends, rivals = ([row for row in near if y[row] == label] for label in (self.expected, rival))
        self.new, self.harmful, n_broken = new, [], 0
        for k, (friend, other) in enumerate(zip(friends[: MOST_TO_BREAK + self.past], rivals[::-1], strict=False)):
            kind = self.rng.choice(KINDS)
            row = {"added": 2 * len(y) + k, "features": other}.get(kind, friend)
            new[row] = X[friend], rival
            if kind == "removed":
                del new[row]
            self.harmful.append(row)
            n_broken = 0 if self.is_right(new) else n_broken + 1
            if n_broken > self.past:
                return True
        return False

    def fitted(self, version):
        X, y = as_table(version)
        return clone(self.model).fit(X.to_numpy(), y)

    def is_right(self, version):
        return self.fitted(version).predict(self.x)[0] == self.expected

    def undone(self, rows):
        kept = {row: value for row, value in self.new.items() if row not in rows}
        return kept | {row: self.old[row] for row in rows if row in self.old}


def class_scores(model, X):
    scores = model.predict_proba(X) if hasattr(model, "predict_proba") else model.decision_function(X)
    return scores if scores.ndim == 2 else np.column_stack([-scores, scores])


def as_table(version):
    ids = sorted(version)
    return pd.DataFrame(np.array([version[row][0] for row in ids]), ids), pd.Series(
        [version[row][1] for row in ids], ids
    )


def ddmin(changes, succeeds):
    """Zeller and Hildebrandt's algorithm: subsets, then complements, then a finer split."""
    n_parts = 2
    while len(changes) > 1:
        parts = [frozenset(part.tolist()) for part in np.array_split(sorted(changes), n_parts)]
        if part := next(filter(succeeds, parts), None):
            changes, n_parts = part, 2
        elif rest := next(filter(succeeds, (changes - part for part in parts)), None):
            changes, n_parts = rest, max(n_parts - 1, 2)
        elif n_parts < len(changes):
            n_parts = min(2 * n_parts, len(changes))
        else:
            break
    return changes


def measured(incident, n_worlds):
    test = pd.DataFrame(incident.x), [incident.expected]
    result = psi_exact.compare(incident.model, as_table(incident.old), as_table(incident.new), *test)
    to_score, undo, ids = result.refits, result.undo(), result.differences.index
    succeeds = cache(lambda rows: incident.is_right(incident.undone(rows)))
    # It gets the differences in a random order, as ours does: the harmful added rows would else be side by side.
    shuffled = incident.rng.permutation(ids)
    theirs = shuffled[list(ddmin(frozenset(range(len(ids))), lambda part: succeeds(frozenset(shuffled[list(part)]))))]
    their_refits = 2 + succeeds.cache_info().misses
    worlds = [frozenset(ids[incident.rng.random(len(ids)) < 0.5]) for _ in range(n_worlds)]
    return {
        "harmful": len(incident.harmful),
        "refits": result.refits,
        "refits_to_score": to_score,
        "ddmin_refits": their_refits,
        "size": len(undo.differences),
        "ddmin_size": len(theirs),
        "planted": undo.differences.index.isin(incident.harmful).mean(),
        "ddmin_planted": np.isin(theirs, incident.harmful).mean(),
        "first_is_planted": result.ranking.index[0] in incident.harmful,
        "confirmed": undo.is_minimal and succeeds(frozenset(undo.differences.index)),
        "fidelity": result.errors["fidelity"].item(),
        "p_fixed": result.errors["p_fixed"].item(),
        "p_fixed_refits": np.mean([succeeds(world) for world in worlds]) if worlds else np.nan,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--past", type=int, nargs="+", default=(0, 2, 4))
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--harmless", type=int, default=300)
    parser.add_argument("--worlds", type=int, default=100, help="real refits to measure p_fixed by")
    parser.add_argument("--models", nargs="+", default=NAMES, choices=MODELS)
    parser.add_argument("--tables", nargs="+", default=TABLES)
    parser.add_argument("--out", type=Path)
    options, runs = parser.parse_args(), []
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    for case in itertools.product(options.models, options.tables, seeds, options.past):
        try:
            incident = Incident(*case, options.rows, options.harmless)
        except LookupError as error:
            print(f"Left out {case}: {error}")
            continue
        found = measured(incident, options.worlds)
        runs.append(dict(zip(("model", "table", "seed", "past"), case, strict=True)) | found)
        if options.out:
            pd.DataFrame(runs).to_csv(options.out, index=False, float_format="%.4g")
    table = pd.DataFrame(runs).assign(gap=lambda table: abs(table["p_fixed"] - table["p_fixed_refits"]))
    table = table.drop(columns=["table", "seed", "p_fixed", "p_fixed_refits"])
    for by in ("past", "model"):
        print(table.groupby(by, sort=False).mean(numeric_only=True).round(3).to_string())


if __name__ == "__main__":
    main()
