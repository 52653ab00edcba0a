"""A test row that cannot be scored is set aside, so that the others are not lost."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from psi_exact.base.errors import PsiError, TooLargeError, UnrepeatableError, UnsupportedError, some
from psi_exact.base.notes import note

T = TypeVar("T")
Error = TypeVar("Error")


@dataclass(frozen=True)
class Skipped:
    test_row: Hashable
    refusal: PsiError


def or_refusal(work: Callable[[Error], T], error: Error) -> T | PsiError:
    try:
        return work(error)
    except UnrepeatableError:  # the other errors would be scored only by luck
        raise
    except (TooLargeError, UnsupportedError) as refusal:
        return refusal.bare()


def announce(skipped: Sequence[Skipped], has_answer: bool) -> None:
    """One warning for all the rows; or the first refusal, if they leave nothing."""
    if skipped and not has_answer:
        raise skipped[0].refusal
    if skipped:
        rows = [one.test_row for one in skipped]
        which = (
            f"Test row {rows[0]!r} is skipped. "
            if len(rows) == 1
            else f"Test rows {some(rows)} are skipped. The first: "
        )
        note(which, *skipped[0].refusal.args)
