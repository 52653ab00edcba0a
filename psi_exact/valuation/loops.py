"""The compiled loops that pair the tallies of one class with those of the other."""

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.compiling import compiled, compiled_in_order

CLOSE = 1e-11  # two scores that differ by this share are in the order that sorting gave them


@compiled_in_order
def add_wins(
    gains: Array,
    weights: Array,
    products: Array,
    rests: Array,
    counts: Array,
    starts: Array,
    priors: Array,
    their_products: Array,
    their_rests: Array,
    their_counts: Array,
    their_starts: Array,
    their_priors: Array,
    wins_ties: bool,
    if_won: float,
    if_lost: float,
) -> None:
    """For naive Bayes: each score of one class against all of the other's, one pair of sizes at a time."""
    for their_size in range(len(their_starts) - 1):
        first, end = their_starts[their_size], their_starts[their_size + 1]
        in_all = their_counts[first:end].sum()
        for size in range(len(starts) - 1):
            prior, their_prior = priors[size, their_size], their_priors[their_size, size]
            shapley, banzhaf = weights[0, size + their_size], weights[1, size + their_size]
            below, beaten = first, 0.0
            for k in range(starts[size], starts[size + 1]):
                score = products[k] + (prior + rests[k])
                slack = CLOSE * (1 + abs(score))
                while below < end and their_products[below] + (their_prior + their_rests[below]) < score - slack:
                    beaten += their_counts[below]
                    below += 1
                won = beaten
                for near in range(below, end):
                    theirs = their_products[near] + (their_prior + their_rests[near])
                    if theirs > score + slack:
                        break
                    if theirs < score or (theirs == score and wins_ties):
                        won += their_counts[near]
                right = if_won * won + if_lost * (in_all - won)
                gains[0, k] += shapley * right
                gains[1, k] += banzhaf * right


@compiled
def paired_stumps(
    keys: Array,
    mask: int,
    turns: Array,
    lefts: Array,
    counts: Array,
    their_lefts: Array,
    their_counts: Array,
    their_shapes: Array,
) -> tuple[Array, Array]:
    """For the stump: each tally of one size against each of the other class's. Returns the right rows of each.

    `keys[split, their left, own left]` plus `turns[their shape, split, own tally]` is highest for the split that
    wins, and its bits under `mask` count the test rows that it gets right.
    """
    n_splits, n_own = lefts.shape
    by_tally = np.empty((n_splits, keys.shape[1], n_own), dtype=keys.dtype)
    for split in range(n_splits):
        for left in range(keys.shape[1]):
            for k in range(n_own):
                by_tally[split, left, k] = keys[split, left, lefts[split, k]]
    own, theirs, best = np.zeros(n_own), np.zeros(len(their_counts)), np.empty(n_own, dtype=keys.dtype)
    for other in range(len(theirs)):
        best[:] = 0
        for split in range(n_splits):
            line, turn = by_tally[split, their_lefts[split, other]], turns[their_shapes[other], split]
            for k in range(n_own):
                best[k] = max(best[k], keys.dtype.type(line[k] + turn[k]))
        count, total = their_counts[other], 0.0
        for k in range(n_own):
            right = float(np.int32(best[k] & mask))
            own[k] += count * right
            total += counts[k] * right
        theirs[other] = total
    return own, theirs
