"""From the answers so far to what the page shows."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from psi_exact.analysis.explanation import Explanation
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

    result: Explanation
    sources: Sources
    n_listed: int
    facts: Callable[[Any], Sequence[str]]
    spell: Callable[[Option], str]

    def content(self, answered: Answered | None = None) -> Data:
        """All of the page, scored anew unless `answered` is None."""
        if answered is not None:
            self.result = self.result.update(changes_to(self.result, answered))
        return PageData(self._findings(self.result), is_live=True).whole(self.facts(self.result), ERRORS_IN_PRINT)

    def errors(self, answered: Answered, rows: Sequence[Hashable], with_sets: bool) -> Data:
        """New scores for these test rows: from their networks where those can answer, or else by new refits."""
        quick = None
        if not with_sets or answered == answers_in(self.result):
            quick = self.result.under_evidence(dict(answered), list(rows))
        findings = self._findings(quick or self.result.update(changes_to(self.result, answered), rows=rows))
        if with_sets:
            findings.add_causes(findings.clearest())
        return PageData(findings, is_live=True).errors(findings.clearest())

    def outcome(self, answered: Answered) -> Data:
        """What the corrections have done, which takes one fit and no scoring."""
        outcome, wrong = self.result.outcome_with(changes_to(self.result, answered))
        sentences = summary.corrections(outcome, self.spell)
        return {"wrong": list(map(str, wrong)), "corrections": sentences, "gain": summary.gain_point(outcome)}

    def ranking(self, length: int) -> Data:
        return PageData(self._findings(self.result), is_live=True).ranking(length)

    def offer(self, answered: Answered) -> tuple[Data, Any]:
        """What the corrected and the cleaned labels gain, and the rows that cleaning changes. It scores no error."""
        findings = self._findings(self.result.update(changes_to(self.result, answered), rows=[]))
        gains = {"corrected": " ".join(summary.progress(findings)), "cleaned": " ".join(summary.cleaning(findings))}
        return gains, findings.cleaned_rows

    def _findings(self, result: Explanation) -> Findings:
        return Findings(result, self.sources, self.n_listed, spell=self.spell)


def changes_to(result: Explanation, answered: Answered) -> Answered:
    """What `update` takes so that the result has just these findings."""
    withdrawn = [row for row in answers_in(result) if row not in answered]
    return {**dict.fromkeys(withdrawn), **answered}
