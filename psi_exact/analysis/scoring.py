"""Scoring the errors batch by batch, so that what is finished can be shown, or kept, at any time."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np

from psi_exact.analysis.job import Job
from psi_exact.analysis.ranking import closest_first
from psi_exact.analysis.settings import Settings
from psi_exact.analysis.skipping import Skipped, announce, or_refusal
from psi_exact.analysis.study import Study
from psi_exact.base.arrays import Array
from psi_exact.base.errors import Interrupted, PsiError
from psi_exact.networks.priors import cells_by_value
from psi_exact.networks.scores import Scores

KEPT_LABELS = 100  # for each error; longer lists and whole columns are computed again when asked for
MOST_KEPT_SCORES = 3_000_000  # errors x rows over all folds, which is a few hundred MB
LISTED_SCORES = ["ps", "posterior", "blame"]
LONG_WAIT = 5.0  # seconds still to go, past which the first answers are worth showing
NOT_REACHED = "Not scored, since the work was stopped."
Result = TypeVar("Result")


@dataclass(frozen=True)
class Solved:
    summary: dict[str, Any]
    listed: dict[str, Array]
    kept: tuple[Scores, Array] | None  # with `p_wrong`, if there is room for them
    by_group: dict[str, Any]


def listed_labels(scores: Scores, p_wrong: Array, rows: Array) -> dict[str, Array]:
    return {"row": rows, "prior": p_wrong[rows]} | {
        name: getattr(scores, name)[rows] for name in ["suggested", *LISTED_SCORES]
    }


def _solve(job: Job, errors: Sequence[int], has_room: bool) -> tuple[dict[int, Solved | PsiError], Array]:
    """Each error's summary or refusal; and the sums of blame and `p_cause` by suggested class: 1 + classes x rows."""
    classes, rows = job.encoder.training.classes, np.arange(len(job.encoder.prior.observed))
    solved: dict[int, Solved | PsiError] = {}
    sums = np.zeros((1 + len(classes), len(rows)))
    cells_of_other = cells_by_value(job.encoder.prior.observed, 2)[1]
    for error in errors:
        solution = job.solve(error)
        scores = or_refusal(attrgetter("scores"), solution)
        if isinstance(scores, PsiError):
            solved[error] = scores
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
        kept = (scores, solution.p_wrong) if has_room else None
        by_group = {"ps": scores.group_ps, "blame": scores.group_blame}
        listed = listed_labels(scores, solution.p_wrong, solution.listed.first(KEPT_LABELS).copy())
        solved[error] = Solved(summary, listed, kept, by_group)
        sums[0] += scores.blame
        # Of two classes only one can be suggested, and looking names up is slow.
        cells = cells_of_other if len(classes) == 2 else np.searchsorted(classes, scores.suggested) * len(rows) + rows
        np.add.at(sums[1:].ravel(), cells, scores.blame * scores.p_fixed)
    return solved, sums


@dataclass(frozen=True, eq=False)
class Scored:
    """What is finished of a study: the errors by their position, and the sums that `_solve` gives."""

    study: Study
    found: dict[int, Solved | PsiError]
    sums: Array
    is_partial: bool = False

    @classmethod
    def nothing(cls, study: Study) -> "Scored":
        n_classes, n_rows = study.job.encoder.prior.by_value.shape
        return cls(study, {}, np.zeros((1 + n_classes, n_rows)))

    @property
    def solved(self) -> dict[int, Solved]:
        return {error: one for error, one in sorted(self.found.items()) if isinstance(one, Solved)}

    @property
    def refusals(self) -> list[Skipped]:
        rows = self.study.error_index.tolist()
        found = [self.found.get(error) or PsiError(NOT_REACHED) for error in range(len(rows))]
        named = zip(rows, found, strict=True)
        return self.study.skipped + [Skipped(row, one) for row, one in named if isinstance(one, PsiError)]


def _in_steps(studies: Sequence[Study]) -> Iterator[list[Scored]]:
    """All that is finished, after each batch. The narrowest misses come first: one label explains them most often."""
    finished = list(map(Scored.nothing, studies))
    n_scores = sum(len(study.job) * len(study.verified) for study in studies)
    solve = partial(_solve, has_room=n_scores <= MOST_KEPT_SCORES)
    for k, study in enumerate(studies):
        for found, sums in study.job.in_batches(solve, closest_first(study.job.encoder.queries).tolist()):
            finished[k] = Scored(study, finished[k].found | found, finished[k].sums + sums)
            yield list(finished)


def score_all(studies: Sequence[Study], settings: Settings, assembled: Callable[[list[Scored]], Result]) -> Result:
    """Progress is counted, and skipped rows are announced, over all the studies together."""
    total, finished = sum(len(study.job) for study in studies), list(map(Scored.nothing, studies))
    show_early, started = settings.first_answers, None

    def so_far() -> Result:
        return assembled([replace(one, is_partial=True) for one in finished])

    try:
        for finished in _in_steps(studies):
            done = sum(len(one.found) for one in finished)
            if settings.progress:
                settings.progress(done, total)
            started = started or time.perf_counter()  # the first error pays for what they all share
            if show_early and done > 1 and (time.perf_counter() - started) / (done - 1) * (total - done) > LONG_WAIT:
                show_early(so_far())
                show_early = None
    except KeyboardInterrupt:
        if any(one.solved for one in finished):
            raise Interrupted(so_far()) from None
        raise
    is_done = not total and any(study.is_verified.any() for study in studies)  # a review has left no error to score
    announce([row for one in finished for row in one.refusals], is_done + sum(len(one.solved) for one in finished))
    return assembled(finished)
