"""From the answers so far to what the page shows."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from psi_exact.api.result import Result
from psi_exact.base.errors import Option
from psi_exact.report import summary
from psi_exact.report.findings import Findings
from psi_exact.report.page_data import Data, PageData, answers_in
from psi_exact.report.sources import Sources

ERRORS_IN_PRINT = 20

Answered = Mapping[Hashable, Any]  # every finding so far: the answer by row


@dataclass(eq=False)
class Scorer:
    """`result` is the latest in which all errors were scored. `facts` states a result, with its headline first."""

    result: Result
    sources: Sources
    n_listed: int
    facts: Callable[[Any], Sequence[str]]
    spell: Callable[[Option], str]

    def content(self, answered: Answered | None = None) -> Data:
        """All of the page, scored anew unless `answered` is None."""
        if answered is not None:
            self.result = self.result.update(self._changes(answered))
        return PageData(self._findings(self.result)).whole(self.facts(self.result), ERRORS_IN_PRINT)

    def errors(self, answered: Answered, rows: Sequence[Hashable], with_sets: bool) -> Data:
        """New scores for these test rows: from their networks where those can answer, or else by new refits."""
        quick = None
        if not with_sets or answered == answers_in(self.result):
            quick = self.result.under_evidence(dict(answered), list(rows))
        findings = self._findings(quick or self.result.update(self._changes(answered), rows=rows))
        if with_sets:
            findings.add_causes(findings.clearest())
        return PageData(findings).errors(findings.clearest())

    def outcome(self, answered: Answered) -> Data:
        """What the corrections have done, which takes one fit and no scoring."""
        outcome, wrong = self.result.outcome_with(self._changes(answered))
        return {"wrong": list(map(str, wrong)), "corrections": summary.corrections(outcome, self.spell)}

    def _changes(self, answered: Answered) -> Answered:
        withdrawn = [row for row in answers_in(self.result) if row not in answered]
        return {**dict.fromkeys(withdrawn), **answered}

    def _findings(self, result: Result) -> Findings:
        return Findings(result, self.sources, self.n_listed, spell=self.spell)
