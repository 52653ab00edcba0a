"""What `validate` found, and its wording."""

from dataclasses import dataclass

from psi_exact.validation.convergence import EXPECTED_SLOPE, Convergence

STAND_IN = (
    "The exact values are those of a gray box, which is a stand-in for the model. They test a sampler of case.fixed. "
    "A sampler of real refits need not match them: test it on a case that is exact for refits."
)


@dataclass(frozen=True)
class Row:
    row: int
    estimate: float
    exact: float


@dataclass(frozen=True, eq=False)
class Judgement:
    """A verdict: true if the estimates passed, and a report when printed. A measure that does not apply is None.

    Attributes
    ----------
    faults : why it failed.
    tested, blank : how many rows had an estimate, and how many had no accepted world.
    untested : how many rows are blank though their value is not 0, or so unsure that a bias of 0.5 could hide.
    exact_for : what the exact values are exact for, if that is known.
    p_value : over all rows together. The estimates fail if it is at most `level`.
    largest_error, bias : the largest absolute error, and the mean signed one.
    coverage : the share of 95% intervals that hold the exact value.
    rank_agreement : from -1 to 1, over the pairs of rows whose exact values differ.
    top_overlap : the share of the `top` highest estimates that belong among the `top` highest rows.
    detectable_bias : the smallest bias, common to all rows and of either sign, that is caught 95% of the time.
    detectable_row_bias : the same for a bias in one row alone, in the row that hides it best.
    rejected : the rows that failed, the clearest first.
    matches : after a failure, the other quantities that the estimates would pass as.
    """

    score: str
    level: float
    faults: tuple[str, ...]
    tested: int
    blank: int
    untested: int = 0
    exact_for: str | None = None
    p_value: float | None = None
    largest_error: float | None = None
    bias: float | None = None
    coverage: float | None = None
    rank_agreement: float | None = None
    top: int = 0
    top_overlap: float | None = None
    detectable_bias: float | None = None
    detectable_row_bias: float | None = None
    rejected: tuple[Row, ...] = ()
    matches: tuple[str, ...] = ()
    convergence: Convergence | None = None

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    @property
    def verdict(self) -> str:
        """One of "pass", "fail", and "inconclusive" where nothing is wrong but some rows were not tested."""
        return "fail" if self.faults else "inconclusive" if self.untested else "pass"

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        blank = f", and {self.blank:,} with no accepted world" if self.blank else ""
        lines = [f"{self.verdict.upper()}: {self.score} on {self.tested:,} rows at level {self.level:g}{blank}."]
        lines += self.faults or [self._sensitivity()]
        if self.exact_for == "gray-box":
            lines.append(STAND_IN)
        if self.matches:
            lines.append(f"The estimates match {' or '.join(self.matches)} instead.")
        lines += [f"  row {r.row}: estimate {r.estimate:.6g}, exact {r.exact:.6g}" for r in self.rejected[:5]]
        measures = [
            ("largest error", self.largest_error, ".3g"),
            ("bias", self.bias, "+.3g"),
            ("95% interval coverage", self.coverage, ".1%"),
            ("rank agreement", self.rank_agreement, ".3f"),
            (f"top-{self.top} overlap", self.top_overlap, ".0%"),
            ("p-value over all rows", self.p_value, ".2g"),
        ]
        lines += [f"{name:<23}{value:{style}}" for name, value, style in measures if value is not None]
        if (found := self.convergence) and found.slope is not None:
            lines.append(
                f"{'error slope':<23}{found.slope:.2f} +/- {found.slope_stderr:.2f} ({EXPECTED_SLOPE} is right)"
            )
        elif found:
            lines.append(f"{'error slope':<23}not measured: too few accepted worlds, or no error")
        return "\n".join(lines)

    def _sensitivity(self) -> str:
        if self.untested:
            return (
                f"{self.untested:,} of the {self.tested + self.blank:,} rows were not tested: they have no estimate, "
                "or one so unsure that it rules out nothing. Draw more samples, or take an easier case."
            )
        if self.detectable_bias is None:
            return (
                "With no hits and trials or stderr, only the fall of the error was tested. "
                f"A bias below about {self.largest_error:.2g} would not have shown."
            )
        return (
            f"The smallest bias that it could have seen is {self.detectable_bias:.2g} in all rows; "
            f"in one row alone, {self.detectable_row_bias:.2g}."
        )
