"""What a person reads of one error: its cause, and what to do next."""

import math
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.stats import hypergeom

from psi_exact.analysis.diagnosis.diagnosing import Diagnosis, Reason
from psi_exact.analysis.diagnosis.faults import BAD_ROWS, COPIES, FALSE_ALARM, LABELS, MODEL, TEST_LABEL, UNLIKE
from psi_exact.analysis.diagnosis.rows import AllRows
from psi_exact.analysis.diagnosis.sets import set_scores, small_set
from psi_exact.analysis.error_scores import ErrorScores, network_of
from psi_exact.analysis.fold import Fold
from psi_exact.analysis.scoring import FoldScores
from psi_exact.analysis.verdicts import UNLIKELY
from psi_exact.base.arrays import Array
from psi_exact.base.errors import TooLargeError
from psi_exact.base.figures import chance, listing
from psi_exact.networks.scores import SetScores

NOT_COUNTED = SetScores(math.nan, math.nan)
NEARLY_ALL = 0.8  # of a set's rows, that have a trait in common
MOST_TRAITS, MOST_ROWS = 2, 5  # that a sentence names
NEXT_STEPS = {
    LABELS: "Check these labels.",
    TEST_LABEL: "Check the test label first.",
    COPIES: "Decide which label is right, and give it to every copy.",
    BAD_ROWS: "Look at these rows, and mend or drop them.",
    UNLIKE: "Mend the row if that is a slip, or else add training rows like it.",
    MODEL: "Try more telling columns, more rows like it or another model.",
}


@dataclass(frozen=True)
class Cause:
    """Why one test row is predicted wrongly.

    Attributes
    ----------
    kind : the likeliest explanation, as in `errors`.
    rows : the training rows to look at: the copies, the bad rows, or else the labels that may cause it together.
    ps : the chance that their labels as given bring the error back, if some are wrong and the true labels fix it.
    p_cause : the chance that the true labels fix the error, and that these labels as given bring it back.
    description : the evidence and the next step, in plain words.
    """

    kind: str
    rows: list[Hashable]
    ps: float
    p_cause: float
    description: str

    def __str__(self) -> str:
        return self.description


class Case(NamedTuple):
    """An error, by its fold and its number there."""

    fold: Fold
    error: int
    scores: ErrorScores
    reason: Reason


def cases_of(diagnosis: Diagnosis, scored: FoldScores) -> list[Case]:
    p_fixed = np.array([scores.summary["p_fixed"] for scores in scored.solved.values()])
    reasons = diagnosis.reasons(scored.fold, list(scored.solved), p_fixed)
    return [Case(scored.fold, *error, reason) for error, reason in zip(scored.solved.items(), reasons, strict=True)]


def cause_of(diagnosis: Diagnosis, case: Case, chosen: Array | None) -> Cause:
    """`chosen` has the positions of a caller's own set."""
    rows, scores = _own_set(diagnosis, case) if chosen is None else chosen, NOT_COUNTED
    with suppress(*[TooLargeError] * (chosen is None)):
        # A row that the error's fold does not train on has no effect on it.
        settings, own = case.fold.settings, np.flatnonzero(np.isin(diagnosis.table.rows_of(case.fold), rows))
        scores = set_scores(network_of(case.fold, case.error), own, settings.engine, settings.budget)
    if chosen is not None:
        sentences = [_of_set(diagnosis, rows, scores), _in_common(diagnosis.rows, rows)]
    elif case.reason.kind == LABELS and len(rows):
        of_set, pattern = _of_set(diagnosis, rows, scores), case.reason.evidence
        sentences = [
            pattern,
            of_set,
            "" if pattern else _in_common(diagnosis.rows, rows),
            _tried(diagnosis, case, rows),
        ]
    else:
        sentences = [in_brief(case, _named(diagnosis, rows) if len(rows) else "")]
    return Cause(case.reason.kind, diagnosis.table.index[rows].tolist(), *scores, " ".join(filter(None, sentences)))


def _own_set(diagnosis: Diagnosis, case: Case) -> Array:
    """Labels are chosen from those with the most blame, and from the error's pattern if it has one."""
    if case.reason.kind in (COPIES, BAD_ROWS):
        return case.reason.rows
    places, listed = diagnosis.table.rows_of(case.fold), case.scores.listed
    may_join = np.isin(places[listed["row"]], case.reason.rows)
    may_join |= not may_join.any()
    checks, groups = case.scores.summary["checks"], case.fold.groups
    return np.asarray(places[small_set(listed["row"][may_join], listed["blame"][may_join], checks, groups)])


def in_brief(case: Case, suspects: str = "") -> str:
    """The evidence and the next step, which take no further count and no refit."""
    reason, summary, tests = case.reason, case.scores.summary, case.fold.tests
    sentences = [reason.evidence, NEXT_STEPS[reason.kind]]
    if reason.kind == BAD_ROWS:
        sentences.insert(1, "A refit without them gets this row right.")
    elif reason.kind == LABELS and not reason.evidence:
        sentences = ["Wrong training labels are the likeliest cause. Check the first that are listed."]
    elif reason.kind == MODEL:
        predicted = tests.training.classes[tests.predicted[case.fold.error_rows[case.error]]]
        sentences.insert(0, f"No fault in the data stands out: this model cannot tell the row from class {predicted}.")
        if summary["verdict"] != UNLIKELY:
            first = f"check {suspects} to find out" if suspects else "checks would tell"
            sentences.append(f"Wrong labels may still be the cause ({chance(summary['p_fixed'])}): {first}.")
    return " ".join(filter(None, sentences))


def _named(diagnosis: Diagnosis, rows: Array) -> str:
    names = list(map(str, diagnosis.table.index[rows[:MOST_ROWS]]))
    rest = [f"{len(rows) - MOST_ROWS:,} more"] * (len(rows) > MOST_ROWS)
    return f"row{'s' * (len(rows) > 1)} {listing(names + rest)}"


def _of_set(diagnosis: Diagnosis, rows: Array, scores: SetScores) -> str:
    if not len(rows):
        return "No label can cause it."
    subject = f"The label of {_named(diagnosis, rows)} is a cause"
    if len(rows) > 1:
        subject = f"The labels of {_named(diagnosis, rows)} are a cause together"
    return f"{subject}." if math.isnan(scores.p_cause) else f"{subject}, with a chance of {chance(scores.p_cause)}."


def _in_common(table: AllRows, rows: Array) -> str:
    """The traits that nearly all these rows have, and that as many rows at random would not."""
    traits, n_train = table.traits, table.n_train
    among, in_all = traits.counts(rows), traits.counts(np.arange(n_train))
    shared = np.flatnonzero(among >= max(NEARLY_ALL * len(rows), 2))
    by_chance = hypergeom.sf(among[shared] - 1, n_train, in_all[shared], len(rows)) * len(among)
    shared = shared[np.argsort(by_chance, kind="stable")][: (by_chance <= FALSE_ALARM).sum()]
    if not (first := traits.one_for_each_topic(shared)[:MOST_TRAITS]):
        return ""
    subject = "All" if (among[first] == len(rows)).all() else "Most"
    return f"{subject} of them have {listing([traits.about[k].phrase for k in first])}."


def _tried(diagnosis: Diagnosis, case: Case, rows: Array) -> str:
    """The set's labels take their suggested classes in a real refit."""
    table, fold, listed = diagnosis.table, case.fold, case.scores.listed
    is_member, labels = np.isin(table.rows_of(fold)[listed["row"]], rows), table.observed.copy()
    labels[table.rows_of(fold)[listed["row"][is_member]]] = np.searchsorted(
        table.classes, listed["suggested"][is_member]
    )
    it = "it" if len(rows) == 1 else "them"
    if table.is_right(fold, labels)[fold.error_rows[case.error]]:
        return f"Check {it}: a refit with {it} changed gets this row right."
    return f"Check {it} first, though a refit shows that it takes more to put this row right."
