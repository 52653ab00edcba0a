"""A compact network as a circuit. It is compiled once, and every question only sets its weights."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from psi_exact.base.arrays import FLOATS, Array
from psi_exact.base.budget import Budget, Work
from psi_exact.base.errors import InputError, some
from psi_exact.engines.sdd.counter import Weigher, loaded
from psi_exact.engines.sdd.files import Layout, Writer, vtree_text
from psi_exact.engines.sdd.ranks import CoinTree
from psi_exact.networks.causes.laws import SharedCause
from psi_exact.networks.compact import CompactNetwork
from psi_exact.networks.priors import class_table, read_prior
from psi_exact.networks.scores import Joint, Marginals, Scores, SetScores, joint_scores


class _Part(NamedTuple):
    """One state of the cause, with or without another wrong label: its chance, and the laws in it."""

    chance: float
    prior: Array
    are_others_wrong: int
    needs: Array


class CompactCircuit:
    """What `compile` makes of a compact network. Its scores have an entry for each named label."""

    def __init__(self, network: CompactNetwork, budget: Budget) -> None:
        self.network, n_values = network, len(network.weights)
        # Whether another label is wrong is read like one more label.
        self._layout = Layout.plain(len(network.layers) + 1, n_values)
        self._coins = CoinTree(self._layout.outcome, len(network.sums) + 1)
        n_nodes = sum(layer.shape[1] for layer in network.layers) + len(network.sums)
        budget.require(Work.SDD_ELEMENTS, (n_values + 1) * n_nodes + 2 * self._coins.depth * len(network.sums))
        # The rarer outcome is the one that is counted, so that it keeps its digits.
        self._counts_fixed = _rough_p_fixed(network) < 0.5
        vtree = vtree_text(self._layout, self._coins.vtree())
        self._weigher = Weigher(loaded(vtree, self._write, self._coins.last, n_values), self._coins.last)

    def _write(self, file: BinaryIO) -> None:
        network, writer, literals = self.network, Writer(file), self._layout.literals
        counts, places = np.unique(network.met, return_inverse=True)
        nodes = self._coins.write_among_first(writer, counts, self._counts_fixed)[places.reshape(2, -1)]
        nodes = writer.decide(writer.label(literals[:, -1].tolist()), nodes[np.arange(len(literals)).clip(0, 1)])
        for k in reversed(range(len(network.layers))):
            nodes = writer.decide(label := writer.label(literals[:, k].tolist()), nodes[network.layers[k]])
        writer.finish(label, int(nodes[0]))

    def _count(self, part: _Part, prior: Array) -> tuple[float, Array]:
        """The weight of the counted outcome, and the same with each label forced to each value."""
        n, literals = self._coins.last, self._layout.literals
        weights, coins = np.ones(2 * n + 1), np.arange(self._coins.first, n + 1)
        weights[n + literals] = np.column_stack([prior, np.arange(len(prior)) == part.are_others_wrong])
        weights[n - coins], weights[n + coins] = self._coins.weights(part.needs)
        return self._weigher.propagate(weights, literals[:, :-1], log_mode=False)

    def _fixed(self, part: _Part, weights: Array) -> float:
        count = self._count(part, weights)[0]
        return count if self._counts_fixed else float(weights.sum(axis=0).prod() - count)

    def _parts(self, prior: Any, evidence: Mapping[Hashable, Any] | None) -> list[_Part]:
        network = self.network
        chances, priors = network.cause.chances, network.cause.priors.copy()
        if prior is not None:
            priors[:] = read_prior(prior, network.observed, network.classes)
        for name, label in (evidence or {}).items():
            row = network.position(name)
            is_true = (
                network.classes[class_table(network.observed, len(network.classes))[:, row]].astype(object) == label
            )
            if not is_true.any():
                raise InputError(
                    f"evidence has the class {label!r}, but the classes are {some(network.classes.tolist())}."
                )
            chances, priors[:, :, row] = chances * priors[:, is_true.argmax(), row], is_true
        if not chances.any():
            raise InputError("This evidence has no chance under the prior.")
        shares = (chances / chances.sum())[:, None] * network.needs.sum(axis=2)
        return [_Part(shares[k, wrong], priors[k], wrong, network.needs[k, wrong]) for k, wrong in np.argwhere(shares)]

    def _alone(self, part: _Part, sums: Array) -> Array:
        """P(fixed) where these sums come from the only wrong labels. Without a residual, no case is special."""
        if part.are_others_wrong:
            return np.zeros(np.shape(sums))
        return np.asarray(part.needs.cumsum()[np.searchsorted(self.network.sums, sums)] / part.needs.sum())

    def score(self, prior: Any = None, *, evidence: Mapping[Hashable, Any] | None = None) -> Scores:
        """The named labels' scores.

        Parameters
        ----------
        prior : a new one for the named labels, in any form. The other rows keep their own law.
        evidence : the true class of some named rows. It also bears on the other rows, through the shared cause.
        """
        parts, network = self._parts(prior, evidence), self.network
        chances = np.array([part.chance for part in parts])
        law = SharedCause(chances / chances.sum(), np.array([part.prior for part in parts]))
        joint = replace(Joint.of(list(map(self._marginals, parts)), law, FLOATS), cause_given_fixed=None)
        return joint_scores(joint, network.observed, network.classes, "sdd")

    def _marginals(self, part: _Part) -> Marginals:
        """A higher sum never unfixes the error, so P(a change decides) is a gap between two derivatives."""
        (count, forced), weights = self._count(part, part.prior), self.network.weights[1:]
        fixed, unfixed, gaps = (count, forced), (1 - count, 1 - forced), forced[1:] - forced[0]
        if not self._counts_fixed:
            fixed, unfixed, gaps = unfixed, fixed, -gaps
        no_other = np.where(np.eye(weights.shape[1], dtype=bool), 1, part.prior[0]).prod(axis=1)
        decides = np.where(weights > 0, gaps.clip(0), no_other * self._alone(part, weights))
        rows = np.arange(weights.shape[1])
        return Marginals(
            max(fixed[0], 0), max(unfixed[0], 0), rows, fixed[1][1:].clip(0), unfixed[1][0].clip(0), decides
        )

    def score_set(
        self, rows: Iterable[Hashable], prior: Any = None, *, evidence: Mapping[Hashable, Any] | None = None
    ) -> SetScores:
        """The `ps` and `p_cause` of some named labels together. The other arguments are those of `score`."""
        members = sorted(set(map(self.network.position, rows)))
        wrong_and_fixed = p_cause = 0.0
        for part in self._parts(prior, evidence):
            masses = list(_by_first_wrong(part.prior, members))
            fixed, kept = sum(self._fixed(part, one) for one in masses), self._given(part, members, [0] * len(members))
            cause = fixed - kept * sum(one.sum(axis=0).prod() for one in masses)
            # Where the set's wrong labels lower the sum, taking them away breaks nothing.
            no_other = np.delete(part.prior[0], members).prod()
            for total, (chance, values) in _changes_by_sum(self.network.weights, part.prior, members).items():
                if total <= 0:
                    cause += chance * (
                        kept - self._given(part, members, values) + no_other * self._alone(part, np.array(total))
                    )
            wrong_and_fixed, p_cause = wrong_and_fixed + part.chance * fixed, p_cause + part.chance * max(cause, 0)
        return SetScores(float(FLOATS.ratio(np.array(p_cause), wrong_and_fixed)), float(p_cause))

    def _given(self, part: _Part, rows: list[int], values: list[int]) -> float:
        weights = part.prior.copy()
        weights[:, rows] = np.eye(len(weights))[:, values]
        return self._fixed(part, weights)


def _rough_p_fixed(network: CompactNetwork) -> float:
    """With the named labels at their mean sum, in each state of the cause."""
    means = np.einsum("kvr,vr->k", network.cause.priors, network.weights)
    is_met = np.append(network.sums, np.inf) <= means[:, None]
    return float(network.cause.chances @ (network.needs.sum(axis=1) * is_met).sum(axis=1))


def _by_first_wrong(prior: Array, rows: list[int]) -> Iterator[Array]:
    """Weights that pick the worlds in which each row in turn is the first wrong one. Adding them cancels nothing."""
    for k, row in enumerate(rows):
        weights = prior.copy()
        weights[1:, rows[:k]] = weights[0, row] = 0
        yield weights


def _changes_by_sum(weights: Array, prior: Array, rows: list[int]) -> dict[int, tuple[float, list[int]]]:
    """For each sum of these rows with some label wrong: its chance, and values that give it."""
    found: dict[int, tuple[float, list[int]]] = {}
    for k, row in enumerate(rows):
        earlier = [(total, *entry, 0) for total, entry in found.items()] + [(0, prior[0, rows[:k]].prod(), [0] * k, 1)]
        found = {}
        for total, chance, values, first in earlier:
            for value in range(first, len(weights)):
                if share := chance * prior[value, row]:
                    moved = total + int(weights[value, row])
                    found[moved] = found.get(moved, (0.0,))[0] + share, [*values, value]
    return found
