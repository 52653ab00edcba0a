"""A gray box with a few labels by name, and all the other rows summed out.

Given the shared cause, the other rows' sum is independent of the named labels. It matters only through its **need**:
the least sum of the named labels' weights that fixes the error. So one root takes their place, and nothing is lost.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from psi_exact.base.arrays import UNDERFLOW, Array
from psi_exact.base.budget import Budget, Work
from psi_exact.base.errors import InputError, Option, UnsupportedError, some
from psi_exact.networks.causes.laws import SharedCause
from psi_exact.networks.causes.nodes import Node
from psi_exact.networks.network import Network
from psi_exact.networks.priors import class_table, in_doubt
from psi_exact.networks.rules.diagram import Diagram, reduced
from psi_exact.networks.rules.threshold import Threshold
from psi_exact.networks.worlds import log_unchanged

NEGLIGIBLE, RARE = 1e-32, 1e-12  # the ends of the others' sum are cut off below the first, unless an outcome is rare
ADDITIONS_PER_PRODUCT = 50  # of a convolution, against the budget's unit
DEVIATIONS = 12  # that such a sum spans, on average over its rows
CELLS_PER_NODE = 20  # of a circuit for one sum of the named labels


@dataclass(frozen=True, eq=False, repr=False)
class CompactNetwork:
    """One error's network, with the same `p_fixed`, and the same scores for the named labels.

    Attributes
    ----------
    names : those of the named training rows. The arrays below have a column for each.
    classes, observed : as in a `Network`.
    weights : what each value of a label adds to the sum: values x labels.
    cause : the named labels' law.
    needs : P(any other label is wrong, need) in each state of the cause: states x 2 x needs. The needs are the `sums`,
        and last one that is never met.
    has_residual : whether the need only counts once some label is wrong.
    """

    names: list[Hashable]
    classes: Array
    observed: Array
    weights: Array
    cause: SharedCause
    needs: Array
    has_residual: bool

    def __repr__(self) -> str:
        return f"CompactNetwork(named labels: {some(self.names, 10)}; {len(self.sums):,} sums)"

    @cached_property
    def running_sums(self) -> list[Array]:
        """Those that can be reached, before each label and after the last."""
        return _running_sums(self.weights, None)

    @property
    def sums(self) -> Array:
        return self.running_sums[-1]

    @cached_property
    def layers(self) -> list[Array]:
        """As in a diagram. With a residual, the last node of each layer is the world in which no label is wrong yet."""
        layers = []
        for weights, before, after in zip(self.weights.T, self.running_sums, self.running_sums[1:], strict=False):
            layers.append(np.searchsorted(after, weights[:, None] + before))
            if self.has_residual:
                none_yet = np.append(len(after), np.searchsorted(after, weights[1:]))[:, None]
                layers[-1] = np.hstack([layers[-1], none_yet]) if len(layers) > 1 else none_yet
        return layers

    @property
    def met(self) -> Array:
        """How many of the needs each last node meets, without and with another wrong label: 2 x nodes."""
        met = np.tile(1 + np.arange(len(self.sums)), (2, 1))
        return np.column_stack([met, [0, 1 + np.searchsorted(self.sums, 0)]]) if self.has_residual else met

    @property
    def others_wrong(self) -> Array:
        """P(no other label is wrong) and P(some is), in each state of the cause."""
        return np.asarray(self.needs.sum(axis=2) / self.needs.sum(axis=(1, 2))[:, None])

    @property
    def need_table(self) -> Array:
        """P(need), with a line for each state of the cause, and with a residual for each of `others_wrong` in turn."""
        lines = (self.needs if self.has_residual else self.needs[:, 1:]).reshape(-1, self.needs.shape[2]).copy()
        lines[~lines.any(axis=1), -1] = 1  # a line that cannot happen must still be a law
        return np.asarray(lines / lines.sum(axis=1, keepdims=True))

    def diagram(self, budget: Budget) -> Diagram:
        """The labels go by their columns. With a residual, row -2 is `others_wrong`; and row -1 is the need."""
        budget.require(Work.DIAGRAM_NODES, len(self.sums) ** 2)
        is_met = np.arange(len(self.sums) + 1)[:, None] < np.arange(len(self.sums) + 1)
        layers = [*self.layers, self.met if self.has_residual else self.met[1:], is_met.astype(np.int8)]
        rows = np.array([*range(len(self.names)), -2, -1])
        return reduced(rows, reversed(layers), np.array([False, True])).without_idle_rows()

    def position(self, name: Hashable) -> int:
        if isinstance(name, bool) or name not in self.names:
            raise InputError(f"Row {name!r} is not among the named labels, which are {some(self.names, 20)}.")
        return self.names.index(name)

    def to_pgmpy(self) -> Any:
        """As a pgmpy `DiscreteBayesianNetwork`, small enough for pgmpy's own inference if few labels are named.

        `shared_cause` is the parent of a node `label_NAME` for each named row, and of `need`. The chain `sum_1`,
        `sum_2`, ... adds up the labels' weights, and `fixed` is True where the last sum reaches the need. With a
        residual, a sum is "none" while no label is wrong, and `others_wrong` says whether any other label is.
        """
        from psi_exact.networks import to_pgmpy  # pgmpy takes a second to import

        graph, nodes = to_pgmpy.Graph(), self.cause.nodes(range(len(self.names)))
        graph.add_causes(nodes)
        states = self.classes[class_table(self.observed, len(self.classes))].T.tolist()
        last: list[str] = []
        for k, (name, layer) in enumerate(zip(self.names, self.layers, strict=True)):
            graph.add(f"label_{name}", nodes.labels[k], states[k])
            sums = self.running_sums[k + 1].tolist() + ["none"] * self.has_residual
            graph.add_function(f"sum_{k + 1}", [f"label_{name}", *last], layer if last else layer[:, 0], sums)
            last = [f"sum_{k + 1}"]
        flag = ["others_wrong"] * self.has_residual
        if flag:
            graph.add(flag[0], Node(tuple(nodes.causes), self.others_wrong), [False, True])
        graph.add("need", Node((*nodes.causes, *flag), self.need_table), [*self.sums.tolist(), "never"])
        is_met = np.less.outer(np.arange(len(self.sums) + 1), self.met if flag else self.met[1])
        graph.add_function(to_pgmpy.FIXED, ["need", *flag, *last], is_met.astype(np.int8), [False, True])
        return graph.network()


def can_be_compact(network: Network) -> bool:
    return network.rule.plain_threshold is not None and isinstance(network.law(), SharedCause)


def compact(network: Network, rows: Array, names: Sequence[Hashable], budget: Budget) -> CompactNetwork:
    """With the labels at the positions `rows` under these `names`."""
    _require_summable(network, rows)
    cause, rule = network.law(), network.rule.plain_threshold
    assert isinstance(cause, SharedCause)
    assert rule
    whole, residuals = rule.on_all(len(network.observed)), network.rule.residuals
    is_other = np.isin(np.arange(len(network.observed)), np.setdiff1d(rule.rows, rows))
    weights = whole.weights[:, rows]
    sums = _running_sums(weights, budget)[-1]
    offsets, chances = (residuals[0].offsets, residuals[0].floats) if residuals else (np.zeros(1, int), np.ones(1))
    for least in (NEGLIGIBLE, UNDERFLOW):
        others = [_others(whole.restricted(is_other & in_doubt(prior)), prior, least, budget) for prior in cause.priors]
        cuts = [rule.threshold - int(offset) for offset in offsets]
        needs = np.array([[_needs(*part, cuts, chances, sums) for part in parts] for parts in others])
        if not residuals:
            needs = np.stack([0 * needs[:, 0], needs.sum(axis=1)], axis=1)
        sides = np.split(cause.chances @ needs.sum(axis=1), [1 + np.searchsorted(sums, 0)])
        if min(side.sum() for side in sides) > RARE:
            break
    own = replace(cause, priors=cause.priors[..., rows])
    return CompactNetwork(list(names), network.classes, network.observed[rows], weights, own, needs, bool(residuals))


def _require_summable(network: Network, rows: Array) -> None:
    if (rule := network.rule.plain_threshold) is None:
        raise UnsupportedError(
            "A compact network needs one sum of weights, as in a gray box. This one is small enough to be exact for "
            "refits, so take it whole, or pass ",
            Option("exact_for", "gray-box"),
            ".",
        )
    if not can_be_compact(network):
        raise UnsupportedError(
            "Groups that may be bad tie the other rows to the named labels, so they have no one sum."
        )
    if rule.threshold <= 0 or rule.weights.dtype == object:
        raise UnsupportedError("A compact network needs a row that is an error, and weights that fit in 64 bits.")
    if not len(rows):
        raise InputError("A compact network needs at least one label to name.")
    if network.rule.residuals and not np.isin(rows, rule.rows).all():
        raise InputError("Only labels that are in doubt can be named.")


def _running_sums(weights: Array, budget: Budget | None) -> list[Array]:
    sums = [np.zeros(1, dtype=np.int64)]
    for own in weights.T:
        sums.append(np.unique(own[:, None] + sums[-1]))
        if budget:
            budget.require(Work.DIAGRAM_NODES, CELLS_PER_NODE * len(sums[-1]) + len(own) * sum(map(len, sums)))
    return sums


def _others(rule: Threshold, prior: Array, least: float, budget: Budget) -> list[tuple[int, Array]]:
    """The lowest sum and the chance of each from there: with no label wrong, and with some. It only adds."""
    from psi_exact.networks.sums import changed_sums  # Numba takes most of a second to load

    ranges = np.ptp(rule.weights, axis=0)
    order = np.argsort(ranges, kind="stable")  # the lightest first, so that the sums stay few for long
    weights, prior = rule.weights[:, order].copy(), prior[:, rule.rows[order]].copy()
    spread = np.sqrt((prior * weights.astype(float) ** 2).sum())
    budget.require(Work.SPECTRUM, float(ranges.sum(dtype=float)))
    budget.require(Work.PRODUCTS, weights.size * DEVIATIONS * spread / ADDITIONS_PER_PRODUCT)
    none_wrong = np.exp(log_unchanged(prior).sum(keepdims=True))
    return [(0, none_wrong * (none_wrong >= least)), changed_sums(weights, prior, least)]


def _needs(lowest: int, by_sum: Array, cuts: list[int], chances: Array, sums: Array) -> Array:
    """The law of the need. The whole sum must reach a cut, and each of the `cuts` has its chance."""
    highest, length = lowest + len(by_sum) - 1, len(by_sum)
    starts = np.array([min(max(cut - highest, int(sums[0]) - length), int(sums[-1]) + 1) for cut in cuts])
    by_gap = np.zeros(np.ptp(starts) + length)
    for start, chance in zip(starts - starts.min(), chances, strict=True):
        by_gap[start : start + length] += chance * by_sum[::-1]
    return np.bincount(np.searchsorted(sums, starts.min() + np.arange(len(by_gap))), by_gap, len(sums) + 1)
