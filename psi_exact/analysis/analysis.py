"""The scores of all errors, as tables."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import fields
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from psi_exact.analysis.check import Check, check
from psi_exact.analysis.explanation import Explanation
from psi_exact.analysis.groups import no_groups
from psi_exact.analysis.job import Job
from psi_exact.analysis.jointly import JointScores, jointly
from psi_exact.analysis.ranking import breaks, priority
from psi_exact.analysis.repair import Repairs, repair
from psi_exact.analysis.scoring import KEPT_LABELS, LISTED_SCORES, Scored, Solved, listed_labels
from psi_exact.analysis.spot_checks import with_spot_checks
from psi_exact.analysis.trials import Trials
from psi_exact.base.arrays import Array
from psi_exact.base.errors import require_whole
from psi_exact.learners.inputs import take_rows
from psi_exact.networks.network import Network
from psi_exact.networks.scores import best_first
from psi_exact.noise.counting import WrongLabels, independent_wrong_labels

SUSPECT_TEST_LABEL = 0.8  # the chance of being wrong past which a test label is flagged
ERROR_TYPES = {
    "rival": object,
    "p_fixed": float,
    "log_p_fixed": float,
    "exact_for": str,
    "engine": str,
    "resolution": "Int64",
    "verdict": str,
    "checks": "Int64",
    "checks_to_settle": "Int64",
    "suspects": "Int64",
    "fidelity": float,
}


def _picked(pick: Any, job: Job, errors: Sequence[int]) -> list[Any]:
    return [pick(solution.scores, solution.p_wrong) for solution in map(job.solve, errors)]


class Analysis(Explanation):
    """The scores of every training label for every misclassified test row of one fit.

    Attributes
    ----------
    ps, pn, pns, posterior, blame : DataFrames of training rows x errors, built on first access.
    prior : DataFrame of training rows x classes, P(true label).
    """

    def __init__(self, scored: Scored) -> None:
        self._study = study = scored.study
        self._job, self._trials, training = study.job, Trials(study), study.job.encoder.training
        self._classes, self._observed, self._index = training.classes, training.observed, training.index
        self._p_wrong, self._sums, self.is_partial = study.job.encoder.prior.p_wrong, scored.sums, scored.is_partial
        self._scored, self._solved = list(scored.solved), list(scored.solved.values())
        labels = pd.Series(self._classes[self._observed], self._index)
        super().__init__(self._error_table(), scored.refusals, labels, training.X, training.seed)

    def _error_table(self) -> pd.DataFrame:
        queries, scored = self._job.encoder.queries, self._scored
        summaries = [solved.summary for solved in self._solved]
        errors = pd.DataFrame(summaries, self._study.error_index[scored], list(ERROR_TYPES), dtype=object)
        errors.insert(0, "expected", self._classes[queries.expected[scored]])
        errors.insert(1, "predicted", self._classes[queries.predicted[scored]])
        errors["by_chance"] = np.array(list(map(self._by_chance, scored, self._solved)), dtype=float)
        errors["test_label_doubt"] = self._study.test_label_doubt[scored]
        errors["test_label_suspect"] = errors["test_label_doubt"] > SUSPECT_TEST_LABEL
        return errors.astype(ERROR_TYPES)

    def _by_chance(self, error: int, solved: Solved) -> float:
        """A chaotic model gives real blame to any shortlist. As many changes at random show how much of it is luck."""
        n_changes = round(solved.listed["posterior"].sum())
        if self._job.suspects is None or not len(solved.listed["row"]):
            return np.nan
        return float(self._trials.by_chance(max(n_changes, 1))[self._study.error_rows[error]])

    def network(self, test_row: Hashable) -> Network:
        return self._job.network(self._scored[self._position(test_row)])

    def check(self, worlds: int = 200, rows: Iterable[Hashable] | None = None) -> pd.DataFrame:
        require_whole("worlds", worlds, 2)
        positions = range(len(self._scored)) if rows is None else [self._position(row) for row in rows]
        found = [vars(check(self._job, self._scored[position], worlds)) for position in positions]
        return pd.DataFrame(found, self._errors.index[list(positions)], [field.name for field in fields(Check)])

    def _from_each(self, pick: Any) -> list[Any]:
        if all(solved.kept for solved in self._solved):
            return [pick(*solved.kept) for solved in self._solved if solved.kept]
        return [picked for batch in self._job.in_batches(partial(_picked, pick), self._scored) for picked in batch]

    def _table(self, name: str) -> Any:
        columns = np.array(self._from_each(lambda scores, _: getattr(scores, name))).reshape(-1, len(self._index))
        return pd.DataFrame(columns.T, self._index, self._errors.index, copy=False)

    @property
    def error_data(self) -> Any:
        return take_rows(self._job.encoder.queries.X, np.array(self._scored, dtype=np.intp))

    @cached_property
    def ps(self) -> pd.DataFrame:
        return self._table("ps")

    @cached_property
    def pn(self) -> pd.DataFrame:
        return self._table("pn")

    @cached_property
    def pns(self) -> pd.DataFrame:
        return self._table("pns")

    @cached_property
    def posterior(self) -> pd.DataFrame:
        return self._table("posterior")

    @cached_property
    def blame(self) -> pd.DataFrame:
        return self._table("blame")

    @cached_property
    def prior(self) -> pd.DataFrame:
        return pd.DataFrame(self._job.encoder.prior.by_class.T, self._index, self._classes, copy=True)

    def top(self, n: int = 10) -> pd.DataFrame:
        require_whole("n", n, 1)
        if n <= KEPT_LABELS:
            lists = [{name: column[:n] for name, column in s.listed.items()} for s in self._solved]
        else:
            lists = self._from_each(
                lambda scores, p_wrong: listed_labels(scores, p_wrong, best_first(scores.log_blame, n))
            )

        def joined(name: str, like: Array) -> Array:
            return np.concatenate([like[:0], *(listed[name] for listed in lists)])

        rows = joined("row", self._observed)
        errors = self._errors.iloc[np.repeat(np.arange(len(lists)), [len(listed["row"]) for listed in lists])]
        return pd.DataFrame(
            {
                "test_row": errors.index.to_flat_index(),
                "train_row": self._index[rows].to_flat_index(),
                "label": self._classes[self._observed[rows]],
                "suggested": joined("suggested", self._classes),
                "prior": joined("prior", self._p_wrong),
            }
            | {name: joined(name, self._p_wrong) for name in LISTED_SCORES}
            | {"p_cause": joined("blame", self._p_wrong) * errors["p_fixed"].to_numpy()}
            | {
                name: errors[name].array
                for name in ("p_fixed", "exact_for", "verdict", "checks", "expected", "predicted")
            }
        )

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """By `priority`: the errors that checking a label `fixes`, less the right rows that it `breaks`, and a little
        for its prior. `blame` is summed over the errors. `random` marks the spot checks.
        """
        rows, by_class = np.arange(len(self._observed)), self._sums[1:]
        fixes = by_class.sum(axis=0)
        broken = np.full(len(rows), np.nan) if self.is_partial else self._study.close_call_stride * breaks(self._job)
        others = np.where(fixes > 0, by_class, self._job.encoder.prior.by_class)
        others[self._observed, rows] = -1
        columns = {
            "label": self._classes[self._observed],
            "suggested": self._classes[others.argmax(axis=0)],
            "prior": self._p_wrong,
            "blame": self._sums[0],
            "fixes": fixes,
            "breaks": broken,
            "priority": priority(self._p_wrong, fixes - np.nan_to_num(broken), self._job.groups),
        }
        order = best_first(columns["priority"] / (abs(columns["priority"]).max() or 1), len(rows))
        order = order[~self._study.is_verified[order]]
        ranking = pd.DataFrame(columns, self._index).iloc[order]
        return with_spot_checks(ranking, order, len(rows), self.spot_check_seed)

    @property
    def spot_check_seed(self) -> int | None:
        """None where the rate of wrong labels is not ours to learn."""
        is_learnt = self._study.revision and self._study.given.settings.noise_rate is None
        return self.random_state if is_learnt else None

    @property
    def n_unverified(self) -> int:
        return int((~self._study.is_verified).sum())

    @cached_property
    def wrong_labels(self) -> WrongLabels:
        revision = self._study.revision
        return revision.wrong_labels if revision else independent_wrong_labels(self._p_wrong)

    @cached_property
    def groups(self) -> pd.DataFrame:
        grouping, groups = self._study.given.grouping, self._job.groups
        if not (grouping and groups):
            return no_groups()
        errors = sum((one.summary["p_fixed"] * one.by_group["blame"] for one in self._solved), np.zeros(groups.count))
        return grouping.table(groups, self._p_wrong, errors)

    @cached_property
    def group_ps(self) -> pd.DataFrame:
        if not (grouping := self._study.given.grouping):
            return pd.DataFrame(index=no_groups().index, columns=self._errors.index, dtype=float)
        columns = np.reshape([one.by_group["ps"] for one in self._solved], (-1, len(grouping.names)))
        return pd.DataFrame(columns.T, grouping.names, self._errors.index)

    def repair(self, test_row: Hashable) -> Repairs:
        return repair(self._study, self._trials, self._scored[self._position(test_row)])

    def jointly(
        self, fix: Iterable[Hashable], keep: Iterable[Hashable] = (), *, shortlist: int | None = None
    ) -> JointScores:
        """Scores and a repair for one question: are all the errors of `fix` fixed, and all rows of `keep` still right?

        Where refit-exact circuits do not fit, only a shortlist of labels is scored. `shortlist` sets its length.
        """
        return jointly(self._study, self._trials, fix, keep, shortlist)
