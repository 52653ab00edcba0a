"""One error's scores given further findings, with no refit.

Its network answers for every world, so a finding only has to become evidence in it. The scores are exact for that
network. A full update also revises the learnt prior of the other rows, and makes the gray box anew around the
corrected labels.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from psi_exact.analysis.job import Solution
from psi_exact.analysis.rounds import Round
from psi_exact.analysis.study import Study
from psi_exact.base.arrays import Array
from psi_exact.encoders.calibration.encoder import Encoded
from psi_exact.networks.network import Network
from psi_exact.networks.priors import by_value
from psi_exact.networks.scores import Scores, best_first


@dataclass(frozen=True)
class Conditioned:
    """`error` has the columns of `errors` that the findings change, and `listed` the error's rows of `top`."""

    error: dict[str, Any]
    listed: list[dict[str, Any]]


@dataclass(frozen=True)
class _Evidenced(Solution):
    """The labels of `rows` are known. `certain` is their law, as values x rows."""

    rows: Array = field(kw_only=True)
    certain: Array = field(kw_only=True)

    @cached_property
    def _encoded(self) -> Encoded:
        encoded = super()._encoded
        return replace(encoded, network=self._given_evidence(encoded.network))

    def _with_cause(self, network: Network) -> Network:
        return super()._with_cause(self._given_evidence(network))

    def _given_evidence(self, network: Network) -> Network:
        prior = network.prior.copy()
        prior[:, self.rows] = self.certain
        return replace(network, prior=prior)

    @cached_property
    def scores(self) -> Scores:
        """A corrected label is certainly wrong, but no longer one to check."""
        scores = super().scores
        log_blame = scores.log_blame.copy()
        log_blame[self.rows] = -np.inf
        return replace(scores, log_blame=log_blame)


def conditioned(scored: Round, findings: Mapping[Hashable, Any], test_row: Hashable, n: int) -> Conditioned | None:
    """For an error of the round that was `scored`. It is None where that round's network cannot answer."""
    if not scored.findings.items() <= findings.items():
        return None
    study = next(study for study in scored.studies if test_row in study.error_index)
    job, training = study.job, study.job.encoder.training
    further = {row: label for row, label in findings.items() if row not in scored.findings}
    is_own_label_checked = len(training.index) < len(scored.given) and test_row in further
    if is_own_label_checked or job.suspects is not None or job.engine == "sampling":
        return None
    further = {row: label for row, label in further.items() if row in training.index}
    if not set(further.values()) <= set(training.classes.tolist()):
        return None
    rows = training.index.get_indexer(list(further))
    classes = np.searchsorted(training.classes, np.array(list(further.values()), dtype=training.classes.dtype))
    certain = by_value(np.eye(len(training.classes))[:, classes], training.observed[rows])
    if not job.encoder.prior.covered[:, rows][certain > 0].all():
        return None
    if job.findings:
        verified = study.verified.copy()
        verified[rows] = classes
        job = replace(job, findings=replace(job.findings, verified=verified))
    solution = _Evidenced(job, study.error_index.get_loc(test_row), rows=rows, certain=certain)
    scores = solution.scores
    error = vars(solution.verdict) | {"p_fixed": scores.p_fixed, "log_p_fixed": scores.log_p_fixed}
    return Conditioned(error, [_listed(study, solution, row) for row in best_first(scores.log_blame, n)])


def _listed(study: Study, solution: Solution, row: int) -> dict[str, Any]:
    training, scores = study.job.encoder.training, solution.scores
    return {
        "train_row": training.index[row],
        "label": training.classes[training.observed[row]],
        "suggested": scores.suggested[row],
        "prior": solution.p_wrong[row],
        "ps": scores.ps[row],
        "posterior": scores.posterior[row],
        "blame": scores.blame[row],
        "p_cause": scores.blame[row] * scores.p_fixed,
    }
