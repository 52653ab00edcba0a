"""The scores of all errors, as tables."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, partial
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from psi_exact.analysis.check import Check, check
from psi_exact.analysis.explanation import Explanation
from psi_exact.analysis.groups import no_groups
from psi_exact.analysis.job import Job
from psi_exact.analysis.jointly import JointScores, jointly
from psi_exact.analysis.ranking import breaks, priority
from psi_exact.analysis.repair import Repairs, repair
from psi_exact.analysis.skipping import Skipped, announce, or_refusal
from psi_exact.analysis.spot_checks import with_spot_checks
from psi_exact.analysis.study import Study
from psi_exact.analysis.trials import Trials
from psi_exact.base.arrays import Array
from psi_exact.base.errors import PsiError, require_whole
from psi_exact.learners.inputs import take_rows
from psi_exact.networks.network import Network
from psi_exact.networks.scores import Scores, best_first
from psi_exact.noise.counting import WrongLabels, independent_wrong_labels

KEPT_LABELS = 100  # for each error; longer lists and whole columns are computed again when asked for
MOST_KEPT_SCORES = 3_000_000  # errors x rows, which is a few hundred MB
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
LISTED_SCORES = ["ps", "posterior", "blame"]


@dataclass(frozen=True)
class _Solved:
    summary: dict[str, Any]
    listed: dict[str, Array]
    scores: Scores | None
    by_group: dict[str, Any]


def _listed(scores: Scores, most: int) -> dict[str, Array]:
    rows = best_first(scores.log_blame, most)
    return {"row": rows} | {name: getattr(scores, name)[rows] for name in ["suggested", *LISTED_SCORES]}


def _solve(job: Job, errors: Sequence[int]) -> tuple[list[_Solved | PsiError], Array]:
    """Each error's summary or refusal; and the sums of blame and `p_cause` by suggested class: 1 + classes x rows."""
    classes, rows = job.encoder.training.classes, np.arange(len(job.encoder.prior.observed))
    solved: list[_Solved | PsiError] = []
    sums = np.zeros((1 + len(classes), len(rows)))
    for error in errors:
        solution = job.solve(error)
        scores = or_refusal(attrgetter("scores"), solution)
        if isinstance(scores, PsiError):
            solved.append(scores)
            continue
        network = solution.network
        summary = vars(solution.verdict) | {
            "rival": network and network.rival,
            "p_fixed": scores.p_fixed,
            "log_p_fixed": scores.log_p_fixed,
            "exact_for": network.exact_for if network else "refit",
            "engine": scores.engine,
            "resolution": network and network.resolution,
            "suspects": job.suspects,
            "fidelity": network.fidelity if network else 1.0,
        }
        kept = scores if len(job) * len(rows) <= MOST_KEPT_SCORES else None
        solved.append(
            _Solved(summary, _listed(scores, KEPT_LABELS), kept, {"ps": scores.group_ps, "blame": scores.group_blame})
        )
        sums[0] += scores.blame
        sums[1 + np.searchsorted(classes, scores.suggested), rows] += scores.blame * scores.p_fixed
    return solved, sums


def _picked(pick: Any, job: Job, errors: Sequence[int]) -> list[Any]:
    return [pick(job.solve(error).scores) for error in errors]


class Analysis(Explanation):
    """The scores of every training label for every misclassified test row of one fit.

    Attributes
    ----------
    ps, pn, pns, posterior, blame : DataFrames of training rows x errors, built on first access.
    prior : DataFrame of training rows x classes, P(true label).
    """

    def __init__(self, study: Study, on_scored: Callable[[int], object]) -> None:
        self._study, self._job, self._trials = study, study.job, Trials(study)
        job, training = study.job, study.job.encoder.training
        self._classes, self._observed, self._index = training.classes, training.observed, training.index
        self._p_wrong = job.encoder.prior.p_wrong
        self._sums = np.zeros((1 + len(self._classes), len(self._observed)))
        found: list[_Solved | PsiError] = []
        for solved, sums in job.in_batches(_solve, range(len(job))):
            found += solved
            self._sums += sums
            on_scored(len(found))
        self._solved = [solved for solved in found if isinstance(solved, _Solved)]
        self._scored = [error for error, solved in enumerate(found) if isinstance(solved, _Solved)]
        named = zip(study.error_index.tolist(), found, strict=True)
        refusals = study.skipped + [Skipped(row, refusal) for row, refusal in named if isinstance(refusal, PsiError)]
        labels = pd.Series(self._classes[self._observed], self._index)
        super().__init__(self._error_table(), refusals, labels, training.X, training.seed)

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

    def _by_chance(self, error: int, solved: _Solved) -> float:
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
        if all(solved.scores for solved in self._solved):
            return [pick(solved.scores) for solved in self._solved]
        return [picked for batch in self._job.in_batches(partial(_picked, pick), self._scored) for picked in batch]

    def _table(self, name: str) -> Any:
        columns = np.array(self._from_each(lambda scores: getattr(scores, name))).reshape(-1, len(self._index))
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
            lists = self._from_each(partial(_listed, most=n))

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
                "prior": self._p_wrong[rows],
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
        fixes, broken = by_class.sum(axis=0), self._study.close_call_stride * breaks(self._job)
        others = np.where(fixes > 0, by_class, self._job.encoder.prior.by_class)
        others[self._observed, rows] = -1
        columns = {
            "label": self._classes[self._observed],
            "suggested": self._classes[others.argmax(axis=0)],
            "prior": self._p_wrong,
            "blame": self._sums[0],
            "fixes": fixes,
            "breaks": broken,
            "priority": priority(self._p_wrong, fixes - broken),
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


Kind = TypeVar("Kind", bound=Analysis)


def analyse(studies: Sequence[Study], kind: type[Kind], progress: Callable[[int, int], object] | None) -> list[Kind]:
    """Score each study. Progress is counted, and skipped rows are announced, over all of them together."""
    total, before = sum(len(study.job) for study in studies), 0

    def on_scored(done: int) -> None:
        if progress:
            progress(before + done, total)

    results = []
    for study in studies:
        results.append(kind(study, on_scored))
        before += len(study.job)
    is_done = not total and any(study.is_verified.any() for study in studies)  # a review has left no error to score
    announce([one for result in results for one in result.refusals], is_done + sum(len(one.errors) for one in results))
    return results
