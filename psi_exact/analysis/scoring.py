"""Scoring the errors batch by batch, so that what is finished can be shown, or kept, at any time."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self, TypeVar

import numpy as np

from psi_exact.analysis.error_sample import stands_for
from psi_exact.analysis.error_scores import ErrorScores, Evidence, solve
from psi_exact.analysis.fold import Fold
from psi_exact.analysis.skipping import Skipped, announce, or_refusal
from psi_exact.base.arrays import Array
from psi_exact.base.errors import Interrupted, PsiError

MOST_KEPT_SCORES = 3_000_000  # errors x rows over all folds, which is a few hundred MB
LONG_WAIT = 5.0  # seconds still to go, past which the first answers are worth showing
NOT_REACHED = "Not scored, since the work was stopped."
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class FoldScores:
    """What is finished of a fold.

    Attributes
    ----------
    found : each error's scores or its refusal, by its number in the fold.
    blame : each row's, summed over those errors.
    is_partial : whether the work was stopped.
    unscored : the last of the fold's errors, which nobody asked for.
    """

    fold: Fold
    found: dict[int, ErrorScores | PsiError]
    blame: Array
    is_partial: bool = False
    unscored: range = range(0)

    @classmethod
    def nothing(cls, fold: Fold, share: float) -> Self:
        """Before that share of its errors is scored."""
        n_errors = len(fold.error_rows)
        unscored = range(math.ceil(share * n_errors), n_errors)
        return cls(fold, {}, np.zeros(len(fold.encoder.prior.observed)), unscored=unscored)

    @property
    def asked(self) -> range:
        return range(len(self.fold.error_rows) - len(self.unscored))

    @property
    def _in_test_order(self) -> list[int]:
        return list(np.argsort(self.fold.error_rows[: len(self.asked)]).tolist())

    @property
    def weights(self) -> Array:
        """How many errors each of `solved` stands for."""
        return stands_for(len(self.fold.error_rows), list(self.solved), list(self.unscored))

    @cached_property
    def solved(self) -> dict[int, ErrorScores]:
        """In the order of the test rows."""
        return {error: one for error in self._in_test_order if isinstance(one := self.found.get(error), ErrorScores)}

    @property
    def refusals(self) -> list[Skipped]:
        names, missing = self.fold.error_index.tolist(), PsiError(NOT_REACHED) if self.is_partial else None
        found = ((names[error], self.found.get(error, missing)) for error in self._in_test_order)
        return self.fold.skipped + [Skipped(name, one) for name, one in found if isinstance(one, PsiError)]

    def from_each(self, pick: Callable[[ErrorScores], T]) -> Iterator[tuple[int, T]]:
        """Each error's place in `solved`, and what `pick` takes from its scores. Any not kept are made again."""
        places = {error: place for place, error in enumerate(self.solved)}
        if all(one.scores for one in self.solved.values()):
            return enumerate(map(pick, self.solved.values()))
        batches = self.fold.in_batches(partial(_picked, pick), sorted(places))
        return ((places[error], picked) for batch in batches for error, picked in batch)


def _picked(pick: Callable[[ErrorScores], T], fold: Fold, errors: Sequence[int]) -> list[tuple[int, T]]:
    return [(error, pick(solve(fold, error))) for error in errors]


def scored_batch(
    fold: Fold, errors: Sequence[int], has_room: bool = True, evidence: Evidence | None = None
) -> tuple[dict[int, ErrorScores | PsiError], Array]:
    """`FoldScores.found` and `blame` for these errors."""
    found: dict[int, ErrorScores | PsiError] = {}
    blame = np.zeros(len(fold.encoder.prior.observed))
    for error in errors:
        found[error] = one = or_refusal(partial(solve, fold, evidence=evidence), error)
        if isinstance(one, ErrorScores) and one.scores:
            found[error] = one if has_room else replace(one, scores=None, p_wrong=None)
            blame += one.scores.blame
    return found, blame


def _in_steps(finished: list[FoldScores]) -> Iterator[list[FoldScores]]:
    """All that is finished, after each batch."""
    finished = list(finished)
    n_scores = sum(len(one.asked) * len(one.blame) for one in finished)
    work = partial(scored_batch, has_room=n_scores <= MOST_KEPT_SCORES)
    for k, one in enumerate(finished):
        for found, blame in one.fold.in_batches(work, one.asked):
            finished[k] = replace(one, found=finished[k].found | found, blame=finished[k].blame + blame)
            yield list(finished)


def score_all(folds: Sequence[Fold], assembled: Callable[[list[FoldScores]], T], most: int | None = None) -> T:
    """All errors, or about the `most` that come first. Progress and skipped rows are told for all folds together."""
    n_errors = sum(len(fold.error_rows) for fold in folds)
    finished = nothing = [FoldScores.nothing(fold, most / n_errors if most and n_errors else 1) for fold in folds]
    settings, total = folds[0].settings, sum(len(one.asked) for one in nothing)
    show_early, started = settings.first_answers, None

    def so_far() -> T:
        return assembled([replace(one, is_partial=True, unscored=range(0)) for one in finished])

    try:
        for finished in _in_steps(nothing):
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
    has_answer = any(one.solved for one in finished) or (not total and any(fold.may_lack_errors for fold in folds))
    announce([row for one in finished for row in one.refusals], has_answer)
    return assembled(finished)
