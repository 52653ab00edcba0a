"""How much work a call may do, in counted sizes, so that the answer never depends on the machine's speed."""

import math
from dataclasses import dataclass
from enum import Enum
from numbers import Real

import psutil

from psi_exact.base.errors import InputError, TooLargeError


class Work(Enum):
    """Each kind of work, with its allowance at `budget=1`."""

    TALLIES = ("tallies", 80_000_000)
    TABLE_CELLS = ("truth-table cells", 1_500_000_000)
    REFITS = ("small refits' worth of training", 40_000)
    DIAGRAM_NODES = ("diagram nodes", 12_000_000)
    PAIRS = ("pairs of twin nodes", 60_000_000)
    SDD_ELEMENTS = ("SDD elements", 24_000_000)
    SDD_GAPS = ("skipped SDD variables", 1_500_000_000)
    SPECTRUM = ("array cells", 2**24)
    PRODUCTS = ("products of frequencies", 1_000_000_000)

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
            raise InputError(f"budget must be a positive number (1 is the standard budget), not {scale!r}.")
        return cls(float(scale))

    def limit(self, work: Work) -> float:
        return self.scale * work.allowance

    def allows(self, work: Work, amount: float) -> bool:
        return amount <= self.limit(work)

    def require(self, work: Work, amount: float) -> None:
        if not self.allows(work, amount):
            raise TooLargeError(
                f"This needs at least {min(amount, 1e300):.3g} {work.unit}, "
                f"and budget={self.scale:.3g} allows {self.limit(work):.3g}."
            )


def require_memory(needed: float) -> None:
    """No budget buys more than the machine has, and running out could end the process."""
    if needed > 1e9 and needed > (free := psutil.virtual_memory().available):
        raise TooLargeError(f"This needs {needed / 1e9:.3g} GB, and the machine has {free / 1e9:.3g} GB free.")


QUICK = Budget(1 / 10)
"""A second or two: what is spent on a better answer when a good one is at hand."""
