"""A right sampler for two-class threshold cases, and the usual ways to get one wrong. They use no engine of ours.

    python tests/support/samplers.py [RUNS]

prints how often `validate` fails each on the diagnostic set, at 100,000 worlds.
"""

import sys
from collections import Counter

import numpy as np

import psi_exact

DIAGNOSTIC = ("worked", "diagnostic-240")
RIGHT = ("counts", "stderr")
MISTAKES = ("unconditioned", "afresh", "separate posteriors", "strict threshold", "pn for ps", "half intervals")


def counted(hits, trials):
    with np.errstate(invalid="ignore"):
        return {"estimate": hits / trials, "hits": hits, "trials": trials}


def with_stderr(counts, factor=1.0):
    p = counts["estimate"]
    return {"estimate": p, "stderr": factor * np.sqrt(p * (1 - p) / np.maximum(counts["trials"], 1))}


def estimates(case, samples, seed, kinds):
    """The output of each kind of sampler. All rows share the worlds."""
    rng, weights, need = np.random.default_rng(seed), case.weights[:, 1], case.threshold

    def draw(doubt, count):
        changed = rng.random((count, len(weights)), dtype=np.float32) < doubt.astype(np.float32)
        return changed, changed @ weights.astype(np.float32)

    def ps(changed, sums, need):
        changed, sums = changed[sums >= need], sums[sums >= need, None]
        return counted((changed & (sums - weights < need)).sum(axis=0), changed.sum(axis=0))

    def redrawn(doubt):
        others, totals = draw(doubt, (sums >= need).sum())
        accepted = changed[sums >= need]
        return counted((accepted & (totals[:, None] - others * weights < need)).sum(axis=0), right["trials"])

    def pn():
        accepted = ~changed & (sums < need)[:, None]
        return counted((accepted & (sums[:, None] >= need - weights)).sum(axis=0), accepted.sum(axis=0))

    changed, sums = draw(case.doubt, samples)
    right = ps(changed, sums, need)
    makers = {
        "counts": lambda: right,
        "stderr": lambda: with_stderr(right),
        "unconditioned": lambda: counted((changed & (sums[:, None] < need + weights)).sum(axis=0), changed.sum(axis=0)),
        "afresh": lambda: redrawn(case.doubt),
        "separate posteriors": lambda: redrawn(changed[sums >= need].mean(axis=0)),
        "strict threshold": lambda: ps(changed, sums, need + 1),
        "pn for ps": pn,
        "half intervals": lambda: with_stderr(right, 0.5),
    }
    return {kind: makers[kind]() for kind in kinds}


def failures(kinds, samples, runs):
    """In how many runs each kind fails on some case of the set. Once it has, the next case is not run."""
    cases, failed = [psi_exact.load_case(name) for name in DIAGNOSTIC], Counter()
    for seed in range(runs):
        left = list(kinds)
        for case in cases:
            found = estimates(case, samples, seed, left)
            left = [kind for kind in left if not psi_exact.validate(found[kind], case).faults]
        failed.update(kind for kind in kinds if kind not in left)
    return failed


if __name__ == "__main__":
    n_runs = int(sys.argv[1]) if sys.argv[1:] else 1000
    counts = failures(RIGHT + MISTAKES, 100_000, n_runs)
    for name in RIGHT + MISTAKES:
        print(f"{name:<20} failed {counts[name]:>5} of {n_runs}")
