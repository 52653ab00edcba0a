"""Scoring many errors, and keeping no more of each than fits in memory."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import TypeVar

from psi_exact.analysis.verdicts import Listed, Verdict, judged
from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget, Work
from psi_exact.base.errors import TooLargeError
from psi_exact.base.parallel import spread
from psi_exact.encoders.calibration.encoder import Encoded
from psi_exact.encoders.encoder import Encoder
from psi_exact.engines.choice import score
from psi_exact.engines.sampling.sampler import sample_function
from psi_exact.networks.groups import Groups
from psi_exact.networks.laws import SharedCause
from psi_exact.networks.network import Network
from psi_exact.networks.priors import chance_wrong
from psi_exact.networks.scores import Scores, best_first
from psi_exact.noise.local_cause import Findings, LocalCause

MOST_BATCHES = 64  # enough to keep workers busy and a progress bar moving
REFIT_SAMPLES = 1000  # worlds, which give a chance to about 0.03
T = TypeVar("T")


@dataclass(frozen=True)
class Job:
    """Everything that an error's scores follow from, so they can be computed again rather than kept.

    With `findings`, which come with the learnt prior, each error's network gets a cause that its labels share.
    """

    encoder: Encoder
    engine: str = "auto"
    suspects: int | None = None
    samples: int | None = None
    findings: Findings | None = None
    groups: Groups | None = None

    def __len__(self) -> int:
        return len(self.encoder.queries)

    def network(self, error: int, *, as_sketch: bool = False) -> Network:
        """A sketch serves for a plan: a gray box's is made without the refits that calibrate it."""
        return Solution(self, error, as_sketch and self.suspects is None).built()

    def n_refits(self, network: Network) -> int:
        """The refits that the errors share. Suspects are shortlisted by the gray box, and take more for each error."""
        return self.encoder.n_refits(network) if self.suspects is None else self.encoder.gray.n_refits

    def solve(self, error: int) -> "Solution":
        return Solution(self, error)

    def score(self, network: Network) -> Scores:
        budget, seed = self.encoder.options.budget, self.encoder.training.seed
        return score(network, None, self.engine, budget=budget, samples=self.samples, random_state=seed)

    def in_batches(self, work: Callable[["Job", Sequence[int]], T], errors: Sequence[int]) -> Iterator[T]:
        """`work` over `errors`, in order. The batches do not depend on `n_jobs`, so neither do sums."""
        step = math.ceil(len(errors) / MOST_BATCHES)
        edges = sorted({0, *range(1, len(errors), max(step, 1)), len(errors)})
        self.encoder.gray.queries.coming = list(errors)
        return spread(work, self, [errors[start:end] for start, end in pairwise(edges)], self.encoder.options.n_jobs)


@dataclass(frozen=True)
class Solution:
    """One error's network, scores and verdict. Each is made when it is first asked for."""

    job: Job
    error: int
    as_sketch: bool = False

    def built(self) -> Network:
        encoder, suspects = self.job.encoder, self.job.suspects
        with encoder.training.configured():
            if suspects is not None:
                return self._with_cause(encoder.for_suspects(self.error, best_first(self._overall.log_blame, suspects)))
            exact = encoder.refit_network(self.error)
        return self._with_cause(exact) if exact else self._gray_box

    @cached_property
    def network(self) -> Network | None:
        """None where real refits are sampled because none fits the budget."""
        try:
            return self.built()
        except TooLargeError:
            if self.job.engine != "sampling":
                raise
            return None

    @cached_property
    def scores(self) -> Scores:
        return self.job.score(self.network) if self.network else self._sampled_refits()

    @cached_property
    def listed(self) -> Listed:
        return Listed(self.scores)

    @cached_property
    def p_wrong(self) -> Array:
        """Each label's chance of being wrong, with this error's shared cause. No chance of being a cause is higher."""
        if not self._cause:
            return self.job.encoder.prior.p_wrong
        return chance_wrong((self.network or self._gray_box).prior)

    @property
    def verdict(self) -> Verdict:
        if self._cause and self.job.suspects is not None:  # that a shortlist cannot fix it clears no other label
            return judged(self._gray_box, Listed(self._overall), self._cause)
        return judged(self.network, self.listed, self._cause)

    @cached_property
    def _encoded(self) -> Encoded:
        with self.job.encoder.training.configured():
            return self.job.encoder.gray.encoded(self.error, as_sketch=self.as_sketch)

    @cached_property
    def _cause(self) -> LocalCause | None:
        findings = self.job.findings
        return LocalCause(findings, self._encoded.network, self._encoded.effects) if findings else None

    def _with_cause(self, network: Network) -> Network:
        return replace(self._cause.added_to(network) if self._cause else network, groups=self.job.groups)

    @cached_property
    def _gray_box(self) -> Network:
        return self._with_cause(self._encoded.network)

    @cached_property
    def _overall(self) -> Scores:
        return score(self._gray_box, budget=self.job.encoder.options.budget)

    def _sampled_refits(self) -> Scores:
        encoder = self.job.encoder
        return sample_function(
            encoder.refit_query(self.error).outcomes,
            self._gray_box.law() if self._cause else SharedCause.none(encoder.prior.by_value),
            encoder.prior.observed,
            encoder.training.classes,
            samples=self.job.samples or REFIT_SAMPLES,
            random_state=encoder.training.seed,
            most_calls=Budget.of(encoder.options.budget).limit(Work.REFITS) / encoder.training.refit_cost,
        )
