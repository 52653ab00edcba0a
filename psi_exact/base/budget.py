"""How much work a call may do, in counted sizes, so that the answer never depends on the machine's speed."""

import math
from dataclasses import dataclass
from enum import Enum
from numbers import Real

import psutil

from psi_exact.base.errors import InputError, Option, TooLargeError

MOST_PLAUSIBLE = 1000  # times the standard budget is most of a day for one error, so no more is advised
ALWAYS_FREE = 1e9  # bytes that are taken without asking the machine

Advice = tuple[str | Option, ...]
"""One way to make a job fit, as the pieces of a message."""

FEWER_LABELS: Advice = ("fewer labels in doubt (a prior of 0 for the others)",)


class PastBudgetError(TooLargeError):
    """A refusal that a larger budget may lift. A plain `TooLargeError` is past the machine, or any plausible budget."""


class Work(Enum):
    """Each kind of work, with its allowance at `budget=1`."""

    TALLIES = ("tallies", 80_000_000)
    TABLE_CELLS = ("truth-table cells", 1_500_000_000)
    REFITS = ("small refits' worth of training", 40_000)
    DIAGRAM_NODES = ("diagram nodes", 12_000_000)
    PAIRS = ("pairs of twin nodes", 60_000_000)
    SDD_ELEMENTS = ("SDD elements", 24_000_000)
    SDD_GAPS = ("skipped SDD variables", 1_500_000_000)
    APPLY_STEPS = ("steps of SDD apply", 12_000_000)
    EDGES = ("edges counted under several priors", 300_000_000)
    SPECTRUM = ("array cells", 2**24)
    PRODUCTS = ("products of frequencies", 1_000_000_000)
    SUBSET_TALLIES = ("tallies of subsets", 35_000_000)
    SUBSET_STEPS = ("steps over the tallies of subsets", 50_000_000_000)

    def __init__(self, unit: str, allowance: int) -> None:
        self.unit = unit
        self.allowance = allowance


@dataclass(frozen=True)
class Budget:
    """A multiple of the standard allowance, which is about a minute and 4 GB for one error."""

    scale: float = 1.0

    @classmethod
    def of(cls, scale: object) -> "Budget":
        if scale is None:
            return cls()
        if isinstance(scale, bool) or not isinstance(scale, Real) or not 0 < float(scale) < math.inf:
            raise InputError(Option("budget"), f" must be a positive number (1 is the standard budget), not {scale!r}.")
        return cls(float(scale))

    def limit(self, work: Work) -> float:
        return self.scale * work.allowance

    def allows(self, work: Work, amount: float) -> bool:
        return amount <= self.limit(work)

    def require(self, work: Work, amount: float) -> None:
        if self.allows(work, amount):
            return
        needs = f"at least {amount:.3g}" if amount < math.inf else "countless"
        if amount > MOST_PLAUSIBLE * work.allowance:
            raise TooLargeError(f"This needs {needs} {work.unit}, which no budget makes practical.")
        budget = Option("budget", int(self.scale) if self.scale % 1 == 0 else self.scale)
        raise PastBudgetError(f"This needs {needs} {work.unit}, and ", budget, f" allows {self.limit(work):.3g}.")


def advised(error: TooLargeError, *ways: Advice) -> TooLargeError:
    """`error`, followed by what would fit: `ways`, and a larger budget if that may do."""
    if isinstance(error, PastBudgetError):
        ways = (*ways, ("a larger ", Option("budget")))
    pieces = list(error.args)
    for k, way in enumerate(ways):
        pieces += [" What would fit: " if k == 0 else ", or " if k == len(ways) - 1 else ", ", *way]
    return type(error)(*pieces, "." if ways else "")


def require_memory(needed: float) -> None:
    """No budget buys more than the machine has, and running out could end the process."""
    if needed > ALWAYS_FREE and needed > (free := psutil.virtual_memory().available):
        raise TooLargeError(f"This needs {needed / 1e9:.3g} GB, and the machine has {free / 1e9:.3g} GB free.")


QUICK = Budget(1 / 10)
"""A second or two: what is spent on a better answer when a good one is at hand."""
