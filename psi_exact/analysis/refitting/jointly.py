"""Several test rows as one question: `fixed` means that all of them are right."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from psi_exact.analysis.error_scores import LISTED_SCORES
from psi_exact.analysis.fold import Fold
from psi_exact.analysis.refitting.joint_repair import joint_repair
from psi_exact.analysis.refitting.repair import Repair
from psi_exact.base.arrays import TINY, Array
from psi_exact.base.budget import Advice, Budget, Work, advised, require_memory
from psi_exact.base.errors import InputError, Option, TooLargeError, require_whole, some
from psi_exact.encoders.calibration.fitting import signed_leads
from psi_exact.encoders.encoder import USUAL_SUSPECTS, Encoder
from psi_exact.engines.choice import score
from psi_exact.engines.sdd.conjunction import conjoined
from psi_exact.networks.network import Network
from psi_exact.networks.priors import class_table
from psi_exact.networks.rules.rule import Rule
from psi_exact.networks.rules.scenarios import Tallies, shortlist_diagrams
from psi_exact.networks.scores import Scores, best_first

SHORTLIST_OF_TWO_CLASSES, SHORTLIST_OF_MORE = 16, 10  # labels whose conjunction takes a second or two
BYTES_PER_WEIGHT = 32  # a float, and the copies that are made of it
FEWER_ROWS: Advice = ("fewer rows in fix and keep",)


@dataclass(frozen=True, eq=False, repr=False)
class JointScores(Scores):
    """Scores as from `score`, with an entry for each training row, where `fixed` means that all the rows are right.

    Attributes
    ----------
    shortlist : the only training rows that were scored, by the caller's index. None if all were.
    network : what the scores are exact for.
    """

    shortlist: pd.Index | None
    network: Network
    _index: pd.Index
    _repair: Callable[[], Repair | None]

    def __repr__(self) -> str:
        scored = "all" if self.shortlist is None else f"a shortlist of {len(self.shortlist):,} of the"
        about = f"exact_for={self.exact_for!r}, {scored} {len(self._index):,} labels"
        return f"JointScores(p_fixed={self.p_fixed:.3g}, {about})"

    @property
    def exact_for(self) -> str:
        return self.network.exact_for

    def top(self, n: int = 10) -> pd.DataFrame:
        """The `n` labels with the most blame, by training row."""
        require_whole("n", n, 1)
        network = self.network
        columns = {
            "label": network.classes[network.observed],
            "suggested": self.suggested,
            "prior": network.prior[1:].sum(axis=0),
        } | {name: getattr(self, name) for name in LISTED_SCORES}
        return pd.DataFrame(columns, self._index).iloc[best_first(self.log_blame, n)]

    def repair(self) -> Repair | None:
        """The fewest changes of labels that put all the rows right, tried on the real model. None if none was found."""
        return self._repair()


def jointly(fold: Fold, fix: Any, keep: Any, shortlist: int | None) -> JointScores:
    if shortlist is not None:
        require_whole("shortlist", shortlist, 1)
    to_fix = _positions(fold, fix, "fix")
    if not len(to_fix):
        raise InputError("fix must name at least one error.")
    question = _Question(fold, np.concatenate([to_fix, _positions(fold, keep, "keep")]))
    return question.answer(shortlist or fold.settings.suspects)


def _positions(fold: Fold, rows: Any, name: str) -> Array:
    """Among the fold's test rows. Those to fix must be wrong, and those to keep must be right."""
    if not pd.api.types.is_list_like(rows):
        raise InputError(f"{name} must be a list of test rows, not {rows!r:.60}.")
    rows, index = list(rows), fold.test.index
    if unknown := [row for row in rows if isinstance(row, bool | np.bool_) or row not in index]:
        raise InputError(f"{name} names {some(unknown)}, which is no test row with a class that training has.")
    is_chosen, is_right = np.asarray(index.isin(rows)), fold.tests.predicted == fold.tests.expected
    if (chosen := index[is_chosen]).has_duplicates:
        raise InputError(f"{name} names {some(chosen[chosen.duplicated()].tolist())}, which several test rows share.")
    if misplaced := index[is_chosen & (is_right == (name == "fix"))].tolist():
        state, other = ("right", "keep") if name == "fix" else ("wrong", "fix")
        raise InputError(f"{name} names {some(misplaced)}, which the model gets {state}. Such rows belong in {other}.")
    return np.flatnonzero(is_chosen)


class _Question:
    """All the rows share one law of the labels: the fold's prior, with each label independent of the others."""

    def __init__(self, fold: Fold, tests: Array) -> None:
        self._fold, self._tests = fold, tests
        source = fold.encoder
        self._encoder = Encoder(source.training, fold.tests.take(tests), source.prior, source.options)
        self._prior, self._budget = source.prior, Budget.of(source.options.budget)

    def answer(self, shortlist: int | None) -> JointScores:
        exact_for = self._encoder.options.exact_for
        if exact_for == "refit":
            try:
                return self._by_refits(shortlist)
            except TooLargeError as error:
                if error.options and error.options[-1].name != "budget":  # one row's refusal has its own advice
                    raise
                fewer = min(shortlist or np.inf, len(self._prior.rows), 2 * USUAL_SUSPECTS) // 2
                raise advised(error, (Option("shortlist", max(int(fewer), 1)),), FEWER_ROWS) from None
        if exact_for == "auto" and shortlist is None and self._has_refit_networks():
            with suppress(TooLargeError):
                return self._by_refits(None)
        return self._by_gray_box(shortlist)

    def _has_refit_networks(self) -> bool:
        return all(self._encoder.refit_network(k) for k in range(len(self._tests)))

    def _by_refits(self, shortlist: int | None) -> JointScores:
        """Labels outside a shortlist are held as observed."""
        encoder, rows = self._encoder, None
        if shortlist is not None:
            rows = self._ranked(self._gray_rules())[:shortlist]
            encoder = Encoder(encoder.training, encoder.queries, self._prior.only(rows), encoder.options)
        diagrams = [encoder.network(k).rule.diagram(self._budget) for k in range(len(self._tests))]
        rule, prior = conjoined(diagrams, self._prior.n_classes, self._budget), encoder.prior
        network = self._network(rule, prior.by_value, prior.covered, "refit")
        return self._scored(replace(network, fidelity=1.0), rows, None)

    def _by_gray_box(self, shortlist: int | None) -> JointScores:
        """Labels outside the shortlist stay in doubt, in the scenarios. The usual shortlist is halved until it fits."""
        prior, rules = self._prior, self._gray_rules()
        tallies, ranked = Tallies.of(rules, prior.by_value), self._ranked(rules)
        correlation, seed = self._residual_correlation(tallies), self._encoder.training.seed
        size = shortlist or (SHORTLIST_OF_TWO_CLASSES if prior.n_classes == 2 else SHORTLIST_OF_MORE)
        while True:
            rows = ranked[:size]
            try:
                diagrams = shortlist_diagrams(tallies, correlation, prior.by_value, rows, seed)
                rule = conjoined(diagrams, prior.n_classes, self._budget)
                return self._scored(self._network(rule, prior.by_value, prior.covered, "gray-box"), rows, tallies)
            except TooLargeError as error:
                size = len(rows) // 2
                if shortlist or not size:
                    ways = [(Option("shortlist", size),)] if size else []
                    raise advised(error, *ways, FEWER_ROWS) from None

    def _gray_rules(self) -> list[Rule]:
        n_weights = len(self._tests) * self._prior.by_value.size
        try:
            self._budget.require(Work.TALLIES, n_weights)
            require_memory(BYTES_PER_WEIGHT * n_weights)
        except TooLargeError as error:
            raise advised(error, FEWER_ROWS) from None
        return [self._encoder.gray.network(k).rule for k in range(len(self._tests))]

    def _ranked(self, rules: list[Rule]) -> Array:
        """The labels in doubt, by their blame for each row alone, added up."""
        prior = self._prior
        networks = (self._network(rule, prior.by_value, prior.covered, "gray-box") for rule in rules)
        blames = np.sum([score(network, budget=self._budget.scale).blame for network in networks], axis=0)
        return np.asarray(prior.rows[np.argsort(-blames[prior.rows], kind="stable")])

    def _residual_correlation(self, tallies: Tallies) -> Array:
        """The correlation, over the shared refits, of what each test row's tally leaves unexplained."""
        gray, prior = self._encoder.gray, self._prior
        if gray.is_plain or len(self._tests) == 1:
            return np.eye(len(self._tests))
        seen = [refit.tests for refit in gray.all_refits]
        values = (gray.refits.worlds[:, None] == class_table(prior.observed, prior.n_classes)).astype(float)
        sums = np.tensordot(tallies.weights, values, ([1, 2], [1, 2]))
        unexplained = np.empty(sums.shape)
        for k, tally in enumerate(sums):
            leads = signed_leads(*(np.array([getattr(one, part)[k] for one in seen]) for part in ("lead", "is_right")))
            line = np.column_stack([np.ones(len(tally)), tally])
            unexplained[k] = leads - line @ np.linalg.lstsq(line, leads)[0]
        unexplained /= np.maximum(np.linalg.norm(unexplained, axis=1, keepdims=True), TINY)
        correlation: Array = unexplained @ unexplained.T
        np.fill_diagonal(correlation, 1)
        return correlation

    def _network(self, rule: Rule, prior: Array, covered: Array, exact_for: str) -> Network:
        return Network(rule, self._encoder.training.classes, self._prior.observed, prior, covered, exact_for)

    def _scored(self, network: Network, rows: Array | None, tallies: Tallies | None) -> JointScores:
        engine, index = self._fold.settings.engine, self._encoder.training.index
        scores = score(network, engine=engine if engine in ("sdd", "diagram") else "auto", budget=self._budget.scale)
        is_partial = rows is not None and len(rows) < len(self._prior.rows)
        repair = cache(partial(joint_repair, self._fold, self._tests, network, tallies))
        return JointScores(
            **vars(scores), shortlist=index[rows] if is_partial else None, network=network, _index=index, _repair=repair
        )
