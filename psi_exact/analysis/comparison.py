"""Which of the differences between two training sets broke which predictions."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from psi_exact.analysis.covering import Search, grown
from psi_exact.analysis.scoring import LISTED_SCORES
from psi_exact.analysis.settings import Settings
from psi_exact.analysis.study import chosen_rows
from psi_exact.base.arrays import Array, log
from psi_exact.base.budget import Budget
from psi_exact.base.errors import InputError, require_whole, some
from psi_exact.base.notes import note
from psi_exact.base.parallel import on_one_thread
from psi_exact.encoders.differences.encoder import DifferenceEncoder
from psi_exact.engines.choice import score
from psi_exact.engines.sdd.conjunction import conjoined
from psi_exact.learners import inputs
from psi_exact.learners.queries import Queries
from psi_exact.learners.undoing import Undoing
from psi_exact.learners.unlabelled import labelled_rows, only
from psi_exact.learners.versions import UNDONE
from psi_exact.networks.network import Network
from psi_exact.networks.scenarios import Tallies
from psi_exact.networks.scores import best_first

UNDOING_REFITS = 100  # enough to find half a dozen differences among thousands with no help from the gray box
ERROR_TYPES = {"p_fixed": float, "exact_for": str, "engine": str, "fidelity": float}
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


class Comparison:
    """What `compare` returns. Its errors are the regressions: test rows that only the old version gets right.

    Attributes
    ----------
    errors : DataFrame with a row for each regression, under the caller's index.
    skipped : DataFrame of the regressions that no difference explains, with the `reason`.
    improved : the test rows that only the new version gets right.
    differences : DataFrame by training row: the `change`, `old_label`, `new_label`, and the edited `columns`.
    ps, pn, pns, posterior, blame : DataFrames of differences x errors.
    """

    def __init__(self, undoing: Undoing, X_test: Any, y_test: Any, settings: Settings) -> None:
        self._undoing, self._budget, training = undoing, Budget.of(settings.budget), undoing.training
        self._differences = undoing.versions.differences
        self._tests, self._test_index, is_chosen = _known_rows(undoing, X_test, y_test, settings.rows)
        tests, n_differences = self._tests, len(self._differences)
        was_right = undoing.predictions(undoing.old, tests.X) == tests.expected
        self._is_right = tests.predicted == tests.expected
        self._trials: dict[frozenset[int], Array] = {frozenset(): self._is_right}
        if not undoing.versions.is_reordered:
            self._trials[frozenset(range(n_differences))] = was_right
        self._n_known = len(self._trials)

        regressed = was_right & ~self._is_right & is_chosen
        can_return = self._tried(range(n_differences)) if regressed.any() else regressed
        self._error_rows = np.flatnonzero(regressed & can_return)
        self.skipped = pd.DataFrame({"reason": BY_ORDER}, self._test_index[regressed & ~can_return], dtype=str)
        if len(self.skipped):
            note(f"Test rows {some(self.skipped.index.tolist())} are skipped. ", BY_ORDER)
        self.improved = self._test_index[self._is_right & ~was_right & is_chosen]

        errors = tests.take(self._error_rows)
        self._encoder = DifferenceEncoder(undoing, errors, settings.for_encoder(), settings.refit_progress)
        self._networks, self._scores = [], []
        for position in range(len(errors)):
            with training.configured(), on_one_thread():
                self._networks.append(self._encoder.network(position))
                self._scores.append(score(self._networks[-1], budget=settings.budget))
            if settings.progress:
                settings.progress(position + 1, len(errors))
        self.errors, self.differences = self._error_table(errors), self._differences.copy()

    def _error_table(self, errors: Queries) -> pd.DataFrame:
        pairs, classes = zip(self._networks, self._scores, strict=True), errors.training.classes
        lines = [(scores.p_fixed, network.exact_for, scores.engine, network.fidelity) for network, scores in pairs]
        table = pd.DataFrame(lines, self._error_index, list(ERROR_TYPES)).astype(ERROR_TYPES)
        table.insert(0, "expected", classes[errors.expected])
        table.insert(1, "predicted", classes[errors.predicted])
        return table

    def __repr__(self) -> str:
        return f"Comparison({len(self._error_rows):,} regressions, {len(self._differences):,} differences)"

    @property
    def _error_index(self) -> pd.Index:
        return self._test_index[self._error_rows]

    @property
    def refits(self) -> int:
        """All the fits of the model so far, those of the two versions and of `undo` among them."""
        return self._undoing.n_fits + self._encoder.n_refits + len(self._trials) - self._n_known

    def _table(self, name: str) -> pd.DataFrame:
        columns = np.reshape(
            [getattr(scores, name) for scores in self._scores], (len(self._scores), len(self._differences))
        )
        return pd.DataFrame(columns.T, self._differences.index, self._error_index)

    ps = cached_property(lambda self: self._table("ps"))
    pn = cached_property(lambda self: self._table("pn"))
    pns = cached_property(lambda self: self._table("pns"))
    posterior = cached_property(lambda self: self._table("posterior"))
    blame = cached_property(lambda self: self._table("blame"))

    def top(self, n: int = 10) -> pd.DataFrame:
        """For each error, the `n` differences with the most blame. One that cannot cause the error is left out."""
        require_whole("n", n, 1)
        lists = [best_first(scores.log_blame, n) for scores in self._scores]
        errors = np.repeat(np.arange(len(lists)), np.array(list(map(len, lists)), dtype=np.intp))
        rows = np.concatenate([errors[:0], *lists])
        names = {
            "test_row": self._error_index[errors].to_flat_index(),
            "train_row": self._differences.index[rows].to_flat_index(),
        }
        scores = {name: self._table(name).to_numpy()[rows, errors] for name in LISTED_SCORES}
        return pd.DataFrame(names).join(self._differences.iloc[rows].reset_index(drop=True)).assign(**scores)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """The differences, by their `blame` added up over the errors."""
        blame = self._table("blame").to_numpy().sum(axis=1)
        order = best_first(log(np.maximum(blame, np.finfo(float).smallest_subnormal)), len(blame))
        return self._differences.assign(blame=blame).iloc[order]

    def network(self, test_row: Hashable) -> Network:
        """The network that one error's scores are exact for. Its rows are the differences: "kept" or "undone"."""
        return self._networks[int(self._positions([test_row])[0])]

    def undo(self, rows: Iterable[Hashable] | None = None) -> Undo:
        """Few differences whose undoing fixes all the errors, or those of `rows`, confirmed by a refit.

        Where the scores are exact for refits, no smaller set does.
        """
        positions = np.arange(len(self._error_rows)) if rows is None else self._positions(rows)
        wanted, networks = self._error_rows[positions], [self._networks[position] for position in positions]
        if all(network.exact_for == "refit" for network in networks):
            undone, is_minimal = self._smallest(networks), True
        else:
            undone, is_minimal = self._searched(networks, wanted)
        after, others = self._tried(undone), ~np.isin(np.arange(len(self._is_right)), wanted)
        return Undo(
            self._differences.iloc[sorted(undone)],
            bool(after[wanted].all()),
            is_minimal,
            self._test_index[after & ~self._is_right & others],
            self._test_index[self._is_right & ~after],
        )

    def _smallest(self, networks: list[Network]) -> list[int]:
        if not networks:
            return []
        diagram = conjoined([network.diagram() for network in networks], 2, self._budget)
        changes = diagram.smallest_repair(networks[0].prior)
        assert changes is not None, "undoing everything fixes each error"
        return list(changes[0].tolist())

    def _searched(self, networks: list[Network], wanted: Array) -> tuple[list[int], bool]:
        """From the gray boxes' own smallest set. The search may go as far as all the differences, so it cannot fail."""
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
        name = frozenset(undone)
        if name not in self._trials:
            values = np.isin(np.arange(len(self._differences)), list(name))
            self._trials[name] = self._undoing.refit(values, self._tests.X)[1] == self._tests.expected
        return self._trials[name]

    def _positions(self, rows: Iterable[Hashable]) -> Array:
        if not pd.api.types.is_list_like(rows):
            raise InputError(f"rows must be a list of test rows, not {rows!r:.60}.")
        rows, index = list(rows), self._error_index
        if unknown := [row for row in rows if row not in index]:
            raise InputError(
                f"Test rows {some(unknown)} are no regressions. Those are {some(index.tolist()) or 'none'}."
            )
        return np.flatnonzero(index.isin(rows))


def _known_rows(undoing: Undoing, X: Any, y: Any, rows: Any) -> tuple[Queries, pd.Index, Array]:
    """The test rows that a model can get right, with the new version's predictions; and which of them were chosen."""
    training = undoing.training
    X, y = inputs.as_test_rows(X, y, training.X)
    X, y = only(X, y, labelled_rows(X, y, "test"))
    labels, index = inputs.read_labels(X, y, "test"), inputs.row_index(X, y)
    is_chosen, classes = chosen_rows(rows, index), set(training.classes.tolist())
    known = np.flatnonzero([label in classes for label in labels.tolist()])
    if not len(known):
        raise inputs.unknown_classes(labels[:1].tolist(), training.classes, "y_test")
    X, expected = inputs.take_rows(X, known), inputs.class_codes(labels[known], training.classes, "y_test")
    return Queries(training, X, expected, undoing.predictions(undoing.new, X)), index[known], is_chosen[known]
