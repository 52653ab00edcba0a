"""What every result offers, whether it comes from one fit or from several folds."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from psi_exact.analysis.outcome import Outcome
from psi_exact.analysis.payoff import Payoff, payoff
from psi_exact.analysis.repair import Repairs
from psi_exact.analysis.rounds import Round
from psi_exact.analysis.skipping import Skipped
from psi_exact.base.errors import InputError, some
from psi_exact.networks.network import Network
from psi_exact.noise.counting import WrongLabels


class Explanation(ABC):
    """The training labels behind a model's errors.

    Attributes
    ----------
    errors : DataFrame with a row per misclassified test row that was scored, under the caller's index.
    skipped : DataFrame of the test rows that could not be scored, with the `reason`.
    is_partial : whether the work was stopped before all errors were scored. The others are then among `skipped`.
    refusals : those reasons as exceptions.
    scored_labels : `labels` without the rows that have none.
    training_data : the training rows, in the form that they were given in.
    random_state : the seed that stood in for each `random_state` of None.
    """

    is_partial = False
    _round: Round | None = None  # a fold has none of its own

    def __init__(
        self, errors: pd.DataFrame, refusals: list[Skipped], labels: pd.Series, training_data: Any, random_state: int
    ) -> None:
        self.errors, self._errors = errors, errors.copy()  # the caller may sort or cut theirs
        self.refusals, self.scored_labels = refusals, labels
        self.training_data, self.random_state = training_data, random_state

    def __repr__(self) -> str:
        skipped = f"{len(self.refusals):,} skipped, " if self.refusals else ""
        return (
            f"{type(self).__name__}({len(self._errors):,} errors, {skipped}{len(self.scored_labels):,} training rows)"
        )

    @cached_property
    def labels(self) -> pd.Series:
        """Every training row's label, with the verified ones corrected."""
        labels = self.scored_labels.copy()
        return self._round.data.with_unlabelled(labels) if self._round else labels

    @cached_property
    def skipped(self) -> pd.DataFrame:
        index = pd.Index([one.test_row for one in self.refusals])
        if index.nlevels == self._errors.index.nlevels:
            index.names = self._errors.index.names
        return pd.DataFrame({"reason": [str(one.refusal) for one in self.refusals]}, index, dtype=str)

    @property
    def verified(self) -> pd.DataFrame:
        """The training rows that were checked, in that order, with their `label` as given and `verified_label`."""
        if self._round is None:
            return pd.DataFrame({"label": self.scored_labels[:0], "verified_label": self.scored_labels[:0]})
        return self._round.verified

    @cached_property
    def outcome(self) -> Outcome:
        """The test rows that the corrections fixed and broke, and the accuracy before and after."""
        return self.round.outcome()

    @property
    def has_outcome(self) -> bool:
        """Whether `outcome` has anything to tell: labels were verified, or rows held out."""
        return self._round is not None and bool(self._round.findings or self._round.holdout)

    @property
    def payoff(self) -> Payoff:
        """Whether it still pays to check labels."""
        return payoff(self._errors, self.ranking, self.verified)

    @property
    def round(self) -> Round:
        """What this result was scored from."""
        if self._round is None:
            raise InputError("This result is a part of another. Ask the whole result for its outcome or an update.")
        return self._round

    @property
    def error_index(self) -> pd.Index:
        """The errors in the order of `top` and `error_data`, whatever the caller has done to `errors`."""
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

    @property
    @abstractmethod
    def error_data(self) -> Any:
        """The misclassified test rows, in the form that they were given in."""

    @abstractmethod
    def top(self, n: int = 10) -> pd.DataFrame:
        """For each error, the `n` labels with the most blame. A label that cannot cause the error is left out."""

    @property
    @abstractmethod
    def ranking(self) -> pd.DataFrame:
        """The training rows, the one to check first on top."""

    @property
    @abstractmethod
    def wrong_labels(self) -> WrongLabels:
        """How many of the unverified labels are wrong: `expected`, and a 90% interval from `low` to `high`."""

    @property
    @abstractmethod
    def groups(self) -> pd.DataFrame:
        """The groups, the most suspect first. It is empty if none were given.

        The columns are `rows`; `p_bad`, which is NaN under a caller's prior; `expected_wrong` among the labels that
        nobody has verified; and the number of `errors` that the group is expected to account for.
        """

    @property
    @abstractmethod
    def group_ps(self) -> pd.DataFrame:
        """Groups x errors: the chance that restoring all of a group's labels restores the error."""

    @abstractmethod
    def network(self, test_row: Hashable) -> Network:
        """The network that one error's scores are exact for."""

    @abstractmethod
    def repair(self, test_row: Hashable) -> Repairs:
        """The smallest and the most probable repair of an error's network, and one grown until a refit confirms it."""

    @abstractmethod
    def check(self, worlds: int = 200, rows: Iterable[Hashable] | None = None) -> pd.DataFrame:
        """Refit the real model in sampled worlds, and compare it with each error's network.

        Each error costs up to five refits per world; `rows` picks errors by their index. The columns are `worlds`,
        `p_fixed_refits`, `agreement` and `ps_error` (the largest among the three labels listed first), their
        95% intervals as
        `_low` and `_high`, and `poor`.
        """


def joined(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One table under another. Empty ones have no say in the columns' types."""
    return pd.concat([table for table in tables if len(table)] or tables[:1])
