"""A set of labels as one cause of an error: its exact scores, and the choice of a small one."""

from dataclasses import replace
from itertools import product

import numpy as np

from psi_exact.analysis.recounting import needs_compacting
from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget
from psi_exact.base.errors import Option, TooLargeError
from psi_exact.engines.choice import score_group
from psi_exact.networks.causes.groups import GroupedLaw, Groups
from psi_exact.networks.causes.laws import SharedCause
from psi_exact.networks.network import Network
from psi_exact.networks.scores import SetScores

LARGEST_SET = 20  # labels, that a person reads in a sitting
ENOUGH = 0.8  # of the blame of the largest set
MOST_GROUPS, MOST_IN_CHOICE = 6, 3  # that may be bad and that a set spans. Each doubles the work.


def set_scores(network: Network, rows: Array, engine: str, budget: float | None) -> SetScores:
    """The set is scored as a group, by `engine` if that can count the whole network exactly."""
    if not len(rows):
        return SetScores(0.0, 0.0)
    engine = "auto" if engine == "sampling" or needs_compacting(network, engine) else engine
    is_member = np.isin(np.arange(len(network.observed)), rows)
    if isinstance(law := network.law(), GroupedLaw):
        network = _with_own_group(network, law, is_member, budget)
    else:
        network = replace(
            network, groups=Groups(np.unique(~is_member, return_inverse=True)[1], 1 + int(not is_member.all()))
        )
    assert network.groups
    return score_group(network, int(network.groups.of_row[rows[0]]), engine, budget)


def _with_own_group(network: Network, law: GroupedLaw, is_member: Array, budget: float | None) -> Network:
    """The same law of the labels. The groups that the set cuts across are no longer roots, but states of the cause."""
    groups = law.groups
    assert groups.p_bad is not None
    assert groups.odds is not None
    spanned = np.unique(groups.of_row[is_member])
    if np.array_equal(groups.of_row == spanned[0], is_member):
        return network
    if 2 ** len(spanned) > 2**MOST_GROUPS * Budget.of(budget).scale:
        raise TooLargeError(
            f"These rows belong to {len(spanned)} groups, and each doubles the work of scoring them as a set. Give "
            f"rows of at most {MOST_GROUPS} groups, or a larger ",
            Option("budget"),
            ".",
        )
    is_spanned, chances, priors = np.isin(groups.of_row, spanned), [], []
    for states in product((0, 1), repeat=len(spanned)):
        is_bad = np.isin(groups.of_row, spanned[np.array(states, dtype=bool)])
        chances.append(law.cause.chances * law.chances[states, spanned].prod())
        priors.append(np.where(is_spanned, np.where(is_bad, law.priors[:, 1], law.priors[:, 0]), law.cause.priors))
    cause = SharedCause(np.concatenate(chances), np.concatenate(priors))
    numbers, of_row = np.unique(np.where(is_member, -2, np.where(is_spanned, -1, groups.of_row)), return_inverse=True)
    is_root = numbers >= 0
    p_bad, odds = (
        np.where(is_root, of_group[numbers.clip(0)], other)
        for of_group, other in ((groups.p_bad, 0.5), (groups.odds, 1))
    )
    return replace(network, prior=cause.prior, cause=cause, groups=Groups(of_row, len(numbers), p_bad, odds))


def small_set(rows: Array, blame: Array, checks: int | None, groups: Groups | None) -> Array:
    """The first of some listed labels: enough to hold most of their blame, and the `checks` that a fix should take."""
    if groups and groups.p_bad is not None:
        of_row = groups.of_row[rows]
        is_near = np.isin(of_row, list(dict.fromkeys(of_row.tolist()))[:MOST_IN_CHOICE])
        rows, blame = rows[is_near], blame[is_near]
    totals = blame[:LARGEST_SET].cumsum()
    size = 1 + np.searchsorted(totals, ENOUGH * totals.max(initial=0))
    return rows[: min(max(size, checks or 0), LARGEST_SET)]
