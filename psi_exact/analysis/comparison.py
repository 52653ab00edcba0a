"""Which of the differences between two training sets broke which predictions."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from psi_exact.analysis.error_scores import LISTED_SCORES, network_of
from psi_exact.analysis.refitting.covering import Search, grown
from psi_exact.analysis.refitting.trials import Trials
from psi_exact.analysis.score_tables import ScoreTables
from psi_exact.analysis.scoring import FoldScores
from psi_exact.analysis.selecting import COLUMNS, SelectingFold, highest_first
from psi_exact.analysis.skipping import Skipped
from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget
from psi_exact.base.errors import InputError, UnsupportedError, some
from psi_exact.engines.sdd.conjunction import conjoined
from psi_exact.learners.undoing import Undoing
from psi_exact.learners.versions import UNDONE
from psi_exact.networks.network import Network
from psi_exact.networks.rules.repairs import Changes
from psi_exact.networks.rules.scenarios import Tallies

UNDOING_REFITS = 100  # enough to find half a dozen differences among thousands with no help from the gray box
BY_ORDER = "The new order of the rows breaks it, even with every difference undone."


@dataclass(frozen=True, eq=False)
class Undo:
    """Differences to undo, and what a real refit without them does.

    Attributes
    ----------
    differences : DataFrame by training row, as in `Comparison.differences`.
    confirmed : whether the refit gets all the test rows that were asked for right.
    is_minimal : whether refits have shown that each of the differences is needed.
    also_fixes, breaks : the other test rows that the refit gets right and the new version wrong, and the reverse.
    """

    differences: pd.DataFrame
    confirmed: bool
    is_minimal: bool
    also_fixes: pd.Index
    breaks: pd.Index


@dataclass(frozen=True, eq=False)
class ComparedFold(SelectingFold):
    """The new version's fit. A row's alternative is its old version, and the errors are the regressions."""

    undoing: Undoing = field(kw_only=True)
    may_lack_errors = True

    @cached_property
    def was_right(self) -> Array:
        return np.asarray(self.undoing.predictions(self.undoing.old, self.test.X) == self.test.expected)

    @cached_property
    def trials(self) -> Trials:
        trials = super().trials
        if not self.undoing.versions.is_reordered:
            trials.remember(_undone(range(len(self.undoing.observed))), self.was_right)
        return trials

    @cached_property
    def _regressions(self) -> tuple[Array, Array]:
        """Whether each test row is one, and whether undoing every difference puts it right."""
        regressed = self.was_right & ~self.trials.is_right() & self.test.is_chosen
        return regressed, self.trials.is_right(
            _undone(range(len(self.undoing.observed)))
        ) if regressed.any() else regressed

    @cached_property
    def error_rows(self) -> Array:
        return np.flatnonzero(np.logical_and(*self._regressions))

    @property
    def skipped(self) -> list[Skipped]:
        regressed, can_return = self._regressions
        return [Skipped(row, UnsupportedError(BY_ORDER)) for row in self.test.index[regressed & ~can_return].tolist()]


def _undone(differences: Iterable[int]) -> Changes:
    rows = np.array(list(differences), dtype=np.intp)
    return rows, np.full(len(rows), UNDONE)


class Comparison(ScoreTables):
    """What `compare` returns. Its errors are the regressions, and its rows the differences.

    Attributes
    ----------
    errors : DataFrame with a row for each regression that was scored.
    improved : the test rows that only the new version gets right.
    differences : DataFrame by training row: the `change`, `old_label`, `new_label`, and the edited `columns`.
    """

    def __init__(self, scored: Sequence[FoldScores], fold: ComparedFold) -> None:
        self._fold, self._differences = fold, fold.undoing.versions.differences
        super().__init__(scored, self._differences.index)
        self.errors, self.differences = self._errors[COLUMNS].copy(), self._differences.copy()
        self.improved = fold.test.index[fold.trials.is_right() & ~fold.was_right & fold.test.is_chosen]

    def __repr__(self) -> str:
        return f"Comparison({len(self._errors):,} regressions, {len(self._differences):,} differences)"

    @property
    def refits(self) -> int:
        """All the fits of the model so far, those of the two versions and of `undo` among them."""
        return self._fold.undoing.n_fits + self._fold.encoder.n_made + self._fold.trials.n_refits

    def top(self, n: int = 10) -> pd.DataFrame:
        """For each error, the `n` differences with the most blame. One that cannot cause the error is left out."""
        return self._as_table(self._top(n), self._differences, LISTED_SCORES)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """The differences, by their `blame` added up over the errors."""
        return highest_first(self._differences, "blame", self._scored[0].blame)

    def undo(self, rows: Iterable[Hashable] | None = None) -> Undo:
        """Few differences whose undoing fixes all the errors, or those of `rows`, confirmed by a refit.

        Where the scores are exact for refits, no smaller set does.
        """
        fold, positions = self._fold, slice(None) if rows is None else self._positions(rows)
        with self._computing("a set to undo") as (scored,):
            errors = np.array(list(scored.solved), dtype=np.intp)[positions]
            wanted, networks = fold.error_rows[errors], [network_of(fold, error) for error in errors]
            if all(network.exact_for == "refit" for network in networks):
                undone, is_minimal = self._smallest(networks), True
            else:
                undone, is_minimal = self._searched(networks, wanted)
            before, after = fold.trials.is_right(), self._tried(undone)
        others = ~np.isin(np.arange(len(before)), wanted)
        flipped = fold.test.index[after & ~before & others], fold.test.index[before & ~after]
        return Undo(self._differences.iloc[sorted(undone)], bool(after[wanted].all()), is_minimal, *flipped)

    def _smallest(self, networks: list[Network]) -> list[int]:
        if not networks:
            return []
        diagram = conjoined([network.diagram() for network in networks], 2, Budget.of(self._fold.settings.budget))
        changes = diagram.smallest_repair(networks[0].prior)
        assert changes is not None, "undoing everything fixes each error"
        return list(changes[0].tolist())

    def _searched(self, networks: list[Network], wanted: Array) -> tuple[list[int], bool]:
        """Search by refits, from the gray boxes' smallest set. It may undo all differences, so it cannot fail."""
        tallies = Tallies.of([network.rule for network in networks], networks[0].prior)
        gains, start = tallies.weights[:, UNDONE], None
        if len(networks) > 1:  # for one row alone, the heaviest differences are the best that the tally can offer
            start, _ = grown(tallies, networks[0].prior, lambda changes: self._tried(changes[0].tolist())[wanted])
        is_chosen = np.isin(np.arange(gains.shape[1]), [] if start is None else start[0])
        helpfulness = (gains / abs(gains).max(axis=1, keepdims=True).clip(1)).sum(axis=0)
        order = np.lexsort((-helpfulness, ~is_chosen))
        is_enough = (gains[:, order].cumsum(axis=1) >= tallies.thresholds[:, None]).all(axis=0)
        search = Search(lambda undone: bool(self._tried(undone)[wanted].all()), UNDOING_REFITS)
        return search.shrunk(order.tolist(), max(int(is_chosen.sum()), 1 + int(is_enough.argmax()))), search.is_minimal

    def _tried(self, undone: Iterable[int]) -> Array:
        """For each test row, whether a refit with these differences undone gets it right."""
        return self._fold.trials.is_right(_undone(undone))

    def _positions(self, rows: Iterable[Hashable]) -> Array:
        if not pd.api.types.is_list_like(rows):
            raise InputError(f"rows must be a list of test rows, not {rows!r:.60}.")
        rows, index = list(rows), self.error_index
        if unknown := [row for row in rows if row not in index]:
            raise InputError(
                f"Test rows {some(unknown)} are no regressions. Those are {some(index.tolist()) or 'none'}."
            )
        return np.flatnonzero(index.isin(rows))
