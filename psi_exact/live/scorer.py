"""From the answers so far to what the page shows."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from psi_exact.api.result import Updatable
from psi_exact.base.errors import Option
from psi_exact.report.findings import Findings
from psi_exact.report.page_data import Data, PageData
from psi_exact.report.sources import Sources

ERRORS_IN_PRINT = 20


@dataclass(frozen=True, eq=False)
class Scorer:
    """`start` is the result that the sitting began with. `facts` states a result, with its headline first."""

    start: Updatable
    sources: Sources
    n_listed: int
    facts: Callable[[Any], Sequence[str]]
    spell: Callable[[Option], str]

    def content(self, findings: Mapping[Hashable, Any] | None = None) -> Data:
        """All of the page: for these findings, or else for the start."""
        result = self.start if findings is None else self._updated(findings, None)
        return PageData(self._findings(result)).whole(self.facts(result), ERRORS_IN_PRINT)

    def errors(self, findings: Mapping[Hashable, Any], rows: Sequence[Hashable], with_repairs: bool) -> Data:
        """Those of these test rows that are errors under these findings."""
        found = self._findings(self._updated(findings, rows))
        if with_repairs:
            found.add_repairs(found.clearest())
        return PageData(found).errors()

    def _updated(self, findings: Mapping[Hashable, Any], rows: Any) -> Updatable:
        withdrawn = [row for row in self.start.verified.index if row not in findings]
        return self.start.update({**dict.fromkeys(withdrawn), **findings}, rows=rows)

    def _findings(self, result: Updatable) -> Findings:
        return Findings(result, self.sources, self.n_listed, spell=self.spell)
