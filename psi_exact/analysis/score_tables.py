"""What every result has: a table of its errors, and each row's scores for each of them."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from psi_exact.analysis.error_scores import KEPT_LABELS, LISTED_SCORES, ErrorScores, network_of
from psi_exact.analysis.fold import Fold
from psi_exact.analysis.scoring import FoldScores
from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, require_whole, some
from psi_exact.networks.network import Network

SCORES = ("ps", "pn", "pns", "posterior", "blame")
ERROR_TYPES = {
    "rival": object,
    "p_fixed": float,
    "log_p_fixed": float,
    "exact_for": str,
    "engine": str,
    "named": "Int64",
    "resolution": "Int64",
    "verdict": str,
    "checks": "Int64",
    "checks_to_settle": "Int64",
    "suspects": "Int64",
    "fidelity": float,
}


class ScoreTables:
    """The errors of each fold in turn.

    Attributes
    ----------
    skipped : DataFrame of the test rows that could not be scored, with the `reason`.
    refusals : those reasons as exceptions.
    is_partial : whether the work was stopped before all errors were scored. The others are then among `skipped`.
    ps, pn, pns, posterior, blame : DataFrames of training rows x errors. The first access builds all five.
    """

    def __init__(self, scored: Sequence[FoldScores], row_index: pd.Index) -> None:
        self._scored, self._row_index, self.is_partial = scored, row_index, scored[0].is_partial
        self.refusals = [refusal for one in scored for refusal in one.refusals]
        self._errors = joined(list(map(self._error_table, scored)))

    def _error_table(self, scored: FoldScores) -> pd.DataFrame:
        fold = scored.fold
        rows, classes = fold.error_rows[list(scored.solved)], fold.tests.training.classes
        summaries = [one.summary for one in scored.solved.values()]
        errors = pd.DataFrame(summaries, fold.test.index[rows], list(ERROR_TYPES), dtype=object).astype(ERROR_TYPES)
        errors.insert(0, "expected", classes[fold.tests.expected[rows]])
        errors.insert(1, "predicted", classes[fold.tests.predicted[rows]])
        return errors

    @contextmanager
    def _computing(self, wanted: str) -> Iterator[Sequence[FoldScores]]:
        """The one way to the model. scikit-learn's settings are then as at the call, whatever they are by now."""
        if not self._scored:
            raise InputError(
                f"A loaded result holds tables and no model, so it cannot give {wanted}. Run explain again for that, "
                "with verified=result.verified['verified_label'] to keep the checks."
            )
        with self._scored[0].fold.settings.as_at_the_call():
            yield self._scored

    @contextmanager
    def _computing_for(self, test_row: Hashable, wanted: str) -> Iterator[tuple[Fold, int]]:
        """An error's fold, and its number there."""
        with self._computing(wanted) as scored:
            yield [(one.fold, error) for one in scored for error in one.solved][self._position(test_row)]

    @cached_property
    def skipped(self) -> pd.DataFrame:
        index = pd.Index([one.test_row for one in self.refusals])
        if index.nlevels == self._errors.index.nlevels:
            index.names = self._errors.index.names
        return pd.DataFrame({"reason": [str(one.refusal) for one in self.refusals]}, index, dtype=str)

    @property
    def error_index(self) -> pd.Index:
        """The errors in the order of `top`, whatever the caller has done to `errors`."""
        return self._errors.index

    def _position(self, test_row: Hashable) -> int:
        positions = np.flatnonzero([row == test_row for row in self._errors.index])
        if len(positions) == 1:
            return int(positions[0])
        for one in self.refusals:
            if one.test_row == test_row:
                raise type(one.refusal)(f"Test row {test_row!r} was skipped. ", *one.refusal.args)
        problem = "names several errors" if len(positions) else "is not an error"
        raise InputError(f"Test row {test_row!r} {problem}. The errors are {some(self._errors.index.tolist())}.")

    def network(self, test_row: Hashable) -> Network:
        """The network that one error's scores are exact for. With one table, its rows are its fold's training rows."""
        with self._computing_for(test_row, "a network") as (fold, error):
            return network_of(fold, error)

    @cached_property
    def _scores(self) -> dict[str, Array]:
        """Each of the five as errors x rows."""
        with self._computing("the scores of all labels, which were too many to save unasked") as (scored,):
            tables = {name: np.zeros((len(self._errors), len(self._row_index))) for name in SCORES}
            rows = self._places(scored.fold)
            for place, lines in scored.from_each(_five_scores):
                for name, line in zip(SCORES, lines, strict=True):
                    tables[name][place, rows] = line
        return tables

    def _table(self, name: str) -> pd.DataFrame:
        return pd.DataFrame(self._scores[name].T, self._row_index, self._errors.index, copy=False)

    ps = cached_property(lambda self: self._table("ps"))
    pn = cached_property(lambda self: self._table("pn"))
    pns = cached_property(lambda self: self._table("pns"))
    posterior = cached_property(lambda self: self._table("posterior"))
    blame = cached_property(lambda self: self._table("blame"))

    @cached_property
    def _lists(self) -> list[dict[str, Array]]:
        """For each error, `ErrorScores.listed` with the rows as positions in `_row_index`."""
        return [listed for one in self._scored for listed in self._placed(one, [e.listed for e in one.solved.values()])]

    def _placed(self, scored: FoldScores, lists: list[dict[str, Array]]) -> list[dict[str, Array]]:
        places = self._places(scored.fold)
        return [listed | {"row": places[listed["row"]]} for listed in lists]

    def _places(self, fold: Fold) -> Array:
        """Where a fold's rows are among all. Only where it has them all may the index repeat a name."""
        own = fold.encoder.alternatives.index
        return np.arange(len(own)) if len(own) == len(self._row_index) else np.asarray(self._row_index.get_indexer(own))

    def _top(self, n: int) -> tuple[Array, dict[str, Array]]:
        """Each error's first `n` labels, one error after another: the position of the error, and the lists' columns."""
        require_whole("n", n, 1)
        lists = self._lists
        if n > KEPT_LABELS and any(len(listed["row"]) == KEPT_LABELS for listed in lists):
            with self._computing(f"more than {KEPT_LABELS} labels for an error") as scored:
                found = [dict(one.from_each(partial(ErrorScores.longer_list, n=n))) for one in scored]
            in_order = ([by_place[k] for k in range(len(by_place))] for by_place in found)
            lists = [listed for pair in zip(scored, in_order, strict=True) for listed in self._placed(*pair)]
        empty = {"row": np.empty(0, np.intp)} | dict.fromkeys(["suggested", "prior", *LISTED_SCORES], np.empty(0))
        columns = {name: np.concatenate([listed[name][:n] for listed in lists or [empty]]) for name in empty}
        return np.repeat(np.arange(len(lists)), np.array([len(one["row"][:n]) for one in lists], np.intp)), columns

    def _as_table(self, top: tuple[Array, dict[str, Array]], rows: pd.DataFrame, scores: list[str]) -> pd.DataFrame:
        """What `_top` gives as one table, with the columns of `rows` before these scores."""
        errors, listed = top
        rows = rows.iloc[listed["row"]]
        names = {"test_row": self.error_index[errors].to_flat_index(), "train_row": rows.index.to_flat_index()}
        return pd.DataFrame(names).join(rows.reset_index(drop=True)).assign(**{name: listed[name] for name in scores})


def _five_scores(error: ErrorScores) -> list[Any]:
    return [getattr(error.scores, name) for name in SCORES]


def joined(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One table under another. Empty ones have no say in the columns' types."""
    return pd.concat([table for table in tables if len(table)] or tables[:1])
