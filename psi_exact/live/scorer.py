"""From the answers so far to what the page shows."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from psi_exact.analysis.conditioning import conditioned
from psi_exact.api.result import Updatable
from psi_exact.base.errors import Option
from psi_exact.report import summary
from psi_exact.report.findings import Findings, ShownError
from psi_exact.report.page_data import Data, PageData
from psi_exact.report.sources import Sources

ERRORS_IN_PRINT = 20

Answered = Mapping[Hashable, Any]  # every finding so far: the true label by training row


@dataclass(eq=False)
class Scorer:
    """`result` is the latest in which all errors were scored. `facts` states a result, with its headline first."""

    result: Updatable
    sources: Sources
    n_listed: int
    facts: Callable[[Any], Sequence[str]]
    spell: Callable[[Option], str]

    def content(self, answered: Answered | None = None) -> Data:
        """All of the page, scored anew unless `answered` is None."""
        if answered is not None:
            self.result = self.result.update(self._changes(answered))
        return PageData(self._findings(self.result)).whole(self.facts(self.result), ERRORS_IN_PRINT)

    def errors(self, answered: Answered, rows: Sequence[Hashable], with_repairs: bool) -> Data:
        """New scores for these test rows: from their networks where those can answer, or else by new refits."""
        findings = self._findings(self.result)
        quick = [] if with_repairs else [self._conditioned(findings, answered, row) for row in rows]
        if quick and all(quick):
            return PageData(findings).errors(list(filter(None, quick)))
        findings = self._findings(self.result.update(self._changes(answered), rows=rows))
        if with_repairs:
            findings.add_repairs(findings.clearest())
        return PageData(findings).errors(findings.clearest())

    def outcome(self, answered: Answered) -> Data:
        """What the corrections have done, which takes one fit and no scoring."""
        following = self.result.round.following(self._changes(answered), None)
        wrong = [str(row) for study in following.studies for row in study.error_index]
        return {"wrong": wrong, "corrections": summary.corrections(following.outcome(), self.spell)}

    def _conditioned(self, findings: Findings, answered: Answered, row: Hashable) -> ShownError | None:
        index = self.result.error_index
        found = conditioned(self.result.round, answered, row, self.n_listed) if row in index else None
        if found is None:
            return None
        error = findings.errors.loc[[row]].to_dict("records")[0] | found.error
        listed = [label | {"test_row": row, "expected": error["expected"]} for label in found.listed]
        return ShownError(row, error, listed, None, None)

    def _changes(self, answered: Answered) -> Answered:
        withdrawn = [row for row in self.result.verified.index if row not in answered]
        return {**dict.fromkeys(withdrawn), **answered}

    def _findings(self, result: Updatable) -> Findings:
        return Findings(result, self.sources, self.n_listed, spell=self.spell)
