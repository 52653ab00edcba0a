"""A repair as the caller sees it, tried on the real model."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from psi_exact.analysis.error_scores import network_of
from psi_exact.analysis.fold import Fold
from psi_exact.analysis.refitting.trials import name_of
from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget
from psi_exact.networks.network import Network
from psi_exact.networks.priors import class_of
from psi_exact.networks.rules.repairs import Changes
from psi_exact.networks.rules.threshold import Threshold

GROWING_REFITS = 10  # enough to double a repair to a thousand times its size, or to halve the gap as often
CLOSE_FIDELITY = 0.9  # from here up, changes at random do what the gray box says, so they need no refits


@dataclass(frozen=True, eq=False)
class Repair:
    """Changes that fix an error's network, and what a real refit with them does.

    Attributes
    ----------
    changes : DataFrame by training row: `label`, `suggested`, and the `prior` chance that `suggested` is right.
    log_probability : the logarithm of the product of those chances.
    confirmed : whether the refit predicts the expected class.
    also_fixes, breaks : the other test rows that the refit newly gets right, and newly gets wrong.
    """

    changes: Any
    log_probability: float
    confirmed: bool
    also_fixes: Any
    breaks: Any

    @property
    def probability(self) -> float:
        return math.exp(self.log_probability)


@dataclass(frozen=True, eq=False)
class Repairs:
    """One error's repairs.

    Attributes
    ----------
    smallest, most_probable : optimal for the error's network, or None if no repair that the prior allows fixes it.
    grown : the heaviest changes, as few of them as a real refit was found to confirm. None if no refit did.
    refits : the refits that these three took.
    by_chance : the share of refits in which as many changes as `grown` has, but at random, fix the error too. It is
        None where the model follows its labels closely.
    """

    smallest: Repair | None
    most_probable: Repair | None
    grown: Repair | None
    refits: int
    by_chance: float | None


def repair(fold: Fold, error: int) -> Repairs:
    network, own = network_of(fold, error), fold.error_rows[error]
    rule, prior = network.rule, network.prior
    refitted: dict[Any, Repair] = {}

    def tried(changes: Changes) -> Repair:
        return refitted.setdefault(name_of(changes), described(fold, network, changes, own))

    optima = rule.smallest_repair(prior), rule.most_probable_repair(prior, Budget.of(fold.settings.budget))
    smallest, most_probable = (None if changes is None else tried(changes) for changes in optima)
    grown = smallest
    if smallest and network.exact_for == "gray-box" and rule.plain_threshold:
        grown = _grown(_helpful_changes(rule.plain_threshold, prior), smallest, tried)
    grown = next((one for one in (grown, most_probable) if one and one.confirmed), None)
    is_chaotic = fold.settings.suspects is not None or (network.fidelity or 0) < CLOSE_FIDELITY
    by_chance = float(fold.trials.by_chance(fold.encoder, len(grown.changes))[own]) if grown and is_chaotic else None
    return Repairs(smallest, most_probable, grown, len(refitted), by_chance)


def _helpful_changes(rule: Threshold, prior: Array) -> Changes:
    """All of them, the heaviest first: they are the smallest repair for the highest threshold that can be reached."""
    most = int(np.where(prior[:, rule.rows] > 0, rule.weights, 0).max(axis=0).clip(0).sum())
    changes = replace(rule, threshold=most).smallest_repair(prior)
    assert changes is not None
    return changes


def _grown(changes: Changes, start: Repair, tried: Callable[[Changes], Repair]) -> Repair | None:
    """The first few `changes`. From `start`, their number is doubled until a refit confirms them, and then bisected."""
    rows, values = changes
    best, too_few = (start, 0) if start.confirmed else (None, len(start.changes))
    for _ in range(GROWING_REFITS):
        size = min(2 * too_few, len(rows)) if best is None else (too_few + len(best.changes)) // 2
        if size == too_few:
            break
        found = tried((rows[:size], values[:size]))
        best, too_few = (found, too_few) if found.confirmed else (best, size)
    return best


def described(fold: Fold, network: Network, changes: Changes, own: Array) -> Repair:
    """For the test rows at `own`."""
    before, after = fold.trials.is_right(), fold.trials.is_right(changes)
    (rows, values), others = changes, ~np.isin(np.arange(len(before)), own)
    labels, prior = class_of(values, network.observed[rows]), network.prior[values, rows]
    columns = {"label": network.classes[network.observed[rows]], "suggested": network.classes[labels], "prior": prior}
    return Repair(
        pd.DataFrame(columns, fold.training.index[rows]).iloc[np.lexsort((rows, -prior))],
        float(np.log(prior).sum()),
        bool(after[own].all()),
        fold.test.index[after & ~before & others],
        fold.test.index[before & ~after & others],
    )
