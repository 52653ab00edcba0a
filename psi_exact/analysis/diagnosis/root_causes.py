"""What a person reads first: the causes that errors share, each with what to do next."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from psi_exact.analysis.diagnosis.causes import MOST_ROWS, NEXT_STEPS, Case
from psi_exact.analysis.diagnosis.diagnosing import NO_ROWS, Diagnosis, Reason
from psi_exact.analysis.diagnosis.faults import BAD_ROWS, COPIES, LABELS, MODEL, TEST_LABEL, UNLIKE, Fault
from psi_exact.analysis.error_sample import stands_for
from psi_exact.analysis.scoring import FoldScores
from psi_exact.base.arrays import Array
from psi_exact.base.errors import some
from psi_exact.base.figures import counted

ROOT_TYPES = {"kind": str, "description": str, "train_rows": object, "test_rows": object, "errors": int}
FOR_EACH_ERROR = 3  # labels, that stand for it among scattered ones
SCATTERED = "Wrong labels with no clear pattern"


class Member(NamedTuple):
    """An error whose kind is known. It stands for `weight` errors, and `suspects` has its first labels' positions."""

    name: Hashable
    reason: Reason
    weight: float = 1.0
    p_fixed: float = np.nan
    suspects: Array = NO_ROWS


def members_of(diagnosis: Diagnosis, scored: FoldScores, cases: list[Case]) -> list[Member]:
    """An error that was not scored counts for itself where a fact settles its kind. Else a scored one stands for it."""
    fold, unscored = scored.fold, list(scored.unscored)
    reasons = dict(zip(unscored, diagnosis.reasons(fold, unscored, np.ones(len(unscored))), strict=True))
    sample = [case.error for case in cases if case.reason.rests_on_scores]
    others = [error for error, reason in reasons.items() if reason.rests_on_scores]
    weights = dict(zip(sample, stands_for(len(fold.error_rows), sample, others).tolist(), strict=True))
    names, places = fold.error_index.tolist(), diagnosis.table.rows_of(fold)
    members = {error: Member(names[error], reason) for error, reason in reasons.items() if not reason.rests_on_scores}
    for _, error, scores, reason in cases:
        suspects = places[scores.listed["row"][:FOR_EACH_ERROR]]
        members[error] = Member(names[error], reason, weights.get(error, 1.0), scores.summary["p_fixed"], suspects)
    return [members[error] for error in sorted(members, key=fold.error_rows.__getitem__)]


def root_causes(diagnosis: Diagnosis, members: Sequence[Member]) -> pd.DataFrame:
    """The faults that rows share come first, and the model last. Between those, whatever causes the most errors."""
    by_cause: dict[tuple[str, Hashable], list[Member]] = {}
    for member in members:
        source = member.reason.source
        kind = source.kind if isinstance(source, Fault) else member.reason.kind
        by_cause.setdefault((kind, source), []).append(member)
    lines: list[tuple[Any, ...]] = []
    for (kind, source), own in sorted(
        by_cause.items(), key=lambda one: (not isinstance(one[0][1], Fault), one[0][0] == MODEL, -_count(one[1]))
    ):
        rows = diagnosis.table.index[source.rows if isinstance(source, Fault) else _rows_behind(own)]
        lines.append((kind, _shared(kind, source, own), rows.tolist(), [member.name for member in own], _count(own)))
    return root_table(lines)


def root_table(lines: list[Any]) -> pd.DataFrame:
    return pd.DataFrame(lines, columns=list(ROOT_TYPES)).astype(ROOT_TYPES)


def _count(members: list[Member]) -> int:
    return round(sum(member.weight for member in members))


def _rows_behind(members: list[Member]) -> Array:
    rows = [NO_ROWS, *(member.reason.rows for member in members)]
    if members[0].reason.kind == LABELS:
        rows += [member.suspects for member in members]
    return np.asarray(
        pd.Series(np.concatenate(rows)).value_counts(sort=False).sort_values(ascending=False, kind="stable").index
    )


def of_fault(fault: Fault, n_errors: int) -> str:
    refit, n_broken = "without them" if fault.kind == BAD_ROWS else "with them changed", len(fault.refit.broke)
    cost = f", though a refit {refit} breaks {n_broken:,}" * bool(n_broken)
    return f"{fault.evidence} They cause {counted(n_errors, 'error')}{cost}. {NEXT_STEPS[fault.kind]}"


def _shared(kind: str, source: Hashable, members: list[Member]) -> str:
    count, names = _count(members), [member.name for member in members]
    if isinstance(source, Fault):
        return of_fault(source, count)
    about, is_one = "about " * (count > len(members)), count == 1
    errors = about + counted(count, "error")
    rows = f"{about.title()}{counted(count, 'test row')} ({some(names, MOST_ROWS)})"
    if kind == UNLIKE:
        example = members[0].reason.evidence if is_one else f"Take row {names[0]}. {members[0].reason.evidence}"
        unlike = f"{'is' if is_one else 'are'} unlike the training rows in {source}"
        return f"{rows} {unlike}. {example} {NEXT_STEPS[kind]}"
    if kind == MODEL:
        by_labels = round(sum(member.weight * member.p_fixed for member in members))
        doubt = f" Wrong labels may still cause about {by_labels:,} of them, which checks would show." * bool(by_labels)
        step = "Otherwise try" if doubt else "Try"
        return f"No fault in the data stands out for {errors}.{doubt} {step} more telling columns or another model."
    have = "has" if is_one else "have"
    return {
        LABELS: f"{SCATTERED} probably cause {errors}. Check the first labels of the ranking.",
        TEST_LABEL: f"{rows} probably {have} a wrong label. Check {'it' if is_one else 'them'} first.",
        COPIES: f"{rows} {have} copies with another label. {NEXT_STEPS[COPIES]}",
    }[kind]
