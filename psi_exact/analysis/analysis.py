"""The scores of all errors, as tables."""

from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from psi_exact.analysis.check import Check, checked
from psi_exact.analysis.job import Job
from psi_exact.analysis.ranking import priority, shares, shares_of_breaking
from psi_exact.analysis.repair import Repair, repair
from psi_exact.analysis.study import Study
from psi_exact.analysis.verdicts import checks_to_expect, verdict
from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, require_whole, some
from psi_exact.networks.network import Network
from psi_exact.networks.scores import Scores, best_first

KEPT_LABELS = 100  # for each error; longer lists and whole columns are computed again when asked for
MOST_KEPT_SCORES = 3_000_000
SUSPECT_TEST_LABEL = 0.8
ERROR_TYPES = {
    "rival": object,
    "p_fixed": float,
    "log_p_fixed": float,
    "exact_for": str,
    "engine": str,
    "resolution": "Int64",
    "verdict": str,
    "checks": "Int64",
    "suspects": "Int64",
}
LISTED_SCORES = ["ps", "posterior", "blame"]


@dataclass(frozen=True)
class _Solved:
    summary: dict[str, Any]
    listed: dict[str, Array]
    scores: Scores | None


def _listed(scores: Scores, most: int) -> dict[str, Array]:
    rows = best_first(scores.log_blame, most)
    return {"row": rows} | {name: getattr(scores, name)[rows] for name in ["suggested", *LISTED_SCORES]}


def _solve(job: Job, errors: range) -> tuple[list[_Solved], Array]:
    """Each error's summary; and their blame, then their shares by suggested class, summed: 1 + classes x rows."""
    classes, rows = job.encoder.training.classes, np.arange(len(job.encoder.prior.observed))
    solved, sums = [], np.zeros((1 + len(classes), len(rows)))
    for error in errors:
        network, scores = job.solve(error)
        checks = checks_to_expect(network, scores) if network else None
        summary = {
            "rival": network and network.rival,
            "p_fixed": scores.p_fixed,
            "log_p_fixed": scores.log_p_fixed,
            "exact_for": network.exact_for if network else "refit",
            "engine": scores.engine,
            "resolution": network and network.resolution,
            "verdict": verdict(scores.p_fixed, checks),
            "checks": checks,
            "suspects": job.suspects,
        }
        kept = scores if len(job) * len(rows) <= MOST_KEPT_SCORES else None
        solved.append(_Solved(summary, _listed(scores, KEPT_LABELS), kept))
        sums[0] += scores.blame
        sums[1 + np.searchsorted(classes, scores.suggested), rows] += shares(scores)
    return solved, sums


def _picked(pick: Any, job: Job, errors: range) -> list[Any]:
    return [pick(job.solve(error)[1]) for error in errors]


class Analysis:
    """The scores of every training label for every misclassified test row.

    Attributes
    ----------
    errors : DataFrame with a row per misclassified test row, under the caller's index.
    ps, pn, pns, posterior, blame : DataFrames of training rows x errors, built on first access.
    prior : DataFrame of training rows x classes, P(true label).
    ranking : DataFrame of the training rows, the one to check first on top.
    random_state : the seed that stood in for each `random_state` of None.
    """

    def __init__(self, study: Study) -> None:
        self._study, self._job = replace(study, progress=None), study.job  # a callback may not pickle
        job, training = study.job, study.job.encoder.training
        self._classes, self._observed, self._index = training.classes, training.observed, training.index
        self._doubt = np.minimum(job.encoder.prior.by_value[1:].sum(axis=0), 1)
        self.random_state = training.seed
        self._solved: list[_Solved] = []
        self._sums = np.zeros((1 + len(self._classes), len(self._observed)))
        for solved, sums in job.in_batches(_solve):
            self._solved += solved
            self._sums += sums
            if study.progress:
                study.progress(len(self._solved), len(job))
        errors = pd.DataFrame([s.summary for s in self._solved], study.error_index, list(ERROR_TYPES), dtype=object)
        errors.insert(0, "expected", self._classes[job.encoder.queries.expected])
        errors.insert(1, "predicted", self._classes[job.encoder.queries.predicted])
        errors["test_label_doubt"] = study.test_label_doubt
        errors["test_label_suspect"] = study.test_label_doubt > SUSPECT_TEST_LABEL
        self.errors = errors.astype(ERROR_TYPES)
        self._errors = self.errors.copy()  # the caller may sort or cut theirs

    def __repr__(self) -> str:
        return f"Result({len(self._errors):,} errors, {len(self._observed):,} training rows)"

    def _position(self, test_row: Any) -> int:
        positions = np.flatnonzero([row == test_row for row in self._errors.index])
        if len(positions) != 1:
            problem = "names several errors" if len(positions) else "is not an error"
            raise InputError(f"Test row {test_row!r} {problem}. The errors are {some(self._errors.index.tolist())}.")
        return int(positions[0])

    def network(self, test_row: Any) -> Network:
        """The network that one error's scores are exact for."""
        return self._job.network(self._position(test_row))

    def check(self, worlds: int = 200, rows: Any = None) -> Any:
        """Refit the real model in sampled worlds, and compare it with each error's network.

        Each error costs four refits per world; `rows` picks errors by their index. The columns are `worlds`,
        `agreement` and `ps_error` (the largest among the three labels listed first), their 95% intervals as
        `_low` and `_high`, and `poor`.
        """
        require_whole("worlds", worlds, 2)
        positions = range(len(self._job)) if rows is None else [self._position(row) for row in rows]
        found = [vars(checked(self._job, position, worlds)) for position in positions]
        return pd.DataFrame(found, self._errors.index[list(positions)], [field.name for field in fields(Check)])

    def _from_each(self, pick: Any) -> list[Any]:
        if all(solved.scores for solved in self._solved):
            return [pick(solved.scores) for solved in self._solved]
        return [picked for batch in self._job.in_batches(partial(_picked, pick)) for picked in batch]

    def _table(self, name: str) -> Any:
        columns = np.array(self._from_each(lambda scores: getattr(scores, name))).reshape(-1, len(self._index))
        return pd.DataFrame(columns.T, self._index, self._errors.index, copy=False)

    @property
    def training_data(self) -> Any:
        """The training rows, in the form that they were given in."""
        return self._job.encoder.training.X

    @property
    def error_data(self) -> Any:
        """The misclassified test rows, in the order of `errors`."""
        return self._job.encoder.queries.X

    @cached_property
    def ps(self) -> Any:
        return self._table("ps")

    @cached_property
    def pn(self) -> Any:
        return self._table("pn")

    @cached_property
    def pns(self) -> Any:
        return self._table("pns")

    @cached_property
    def posterior(self) -> Any:
        return self._table("posterior")

    @cached_property
    def blame(self) -> Any:
        return self._table("blame")

    @cached_property
    def prior(self) -> Any:
        return pd.DataFrame(self._job.encoder.prior.by_class.T, self._index, self._classes, copy=True)

    def top(self, n: int = 10) -> Any:
        """For each error, the `n` labels with the most blame. A label that cannot cause the error is left out."""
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
                "prior": self._doubt[rows],
            }
            | {name: joined(name, self._doubt) for name in LISTED_SCORES}
            | {
                name: errors[name].array
                for name in ("p_fixed", "exact_for", "verdict", "checks", "expected", "predicted")
            }
        )

    @cached_property
    def ranking(self) -> Any:
        """By `priority`: a label's prior, weighed by the errors that it `fixes` and the right rows that it `breaks`.

        Those two are its shares of those test rows' credit. `blame` is summed over the errors.
        """
        rows, by_class = np.arange(len(self._observed)), self._sums[1:]
        fixes, breaks = by_class.sum(axis=0), shares_of_breaking(self._job, self._study.tests)
        others = np.where(fixes > 0, by_class, self._job.encoder.prior.by_class)
        others[self._observed, rows] = -1
        columns = {
            "label": self._classes[self._observed],
            "suggested": self._classes[others.argmax(axis=0)],
            "prior": self._doubt,
            "blame": self._sums[0],
            "fixes": fixes,
            "breaks": breaks,
            "priority": priority(self._doubt, fixes, breaks),
        }
        order = best_first(np.log(np.maximum(columns["priority"], 1e-320)), len(rows))
        return pd.DataFrame(columns, self._index).iloc[order[~self._study.is_verified[order]]]

    def repair(self, test_row: Any) -> Repair:
        """The smallest and the most probable relabellings that fix an error's network, each tried by a real refit."""
        return repair(self._study, self._position(test_row))
