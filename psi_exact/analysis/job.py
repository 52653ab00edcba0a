"""Scoring many errors, and keeping no more of each than fits in memory."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

from psi_exact.base.budget import Budget, Work
from psi_exact.base.errors import TooLargeError
from psi_exact.base.parallel import spread
from psi_exact.encoders.encoder import Encoder
from psi_exact.engines.choice import score
from psi_exact.engines.sampling.sampler import sample_function
from psi_exact.networks.network import Network
from psi_exact.networks.scores import Scores, best_first

MOST_BATCHES = 64  # enough to keep workers busy and a progress bar moving
REFIT_SAMPLES = 1000  # worlds, which give a chance to about 0.03
T = TypeVar("T")


@dataclass(frozen=True)
class Job:
    """Everything that an error's scores follow from, so they can be computed again rather than kept."""

    encoder: Encoder
    engine: str = "auto"
    suspects: int | None = None
    samples: int | None = None

    def __len__(self) -> int:
        return len(self.encoder.queries)

    def network(self, error: int, *, as_sketch: bool = False) -> Network:
        encoder = self.encoder
        with encoder.training.configured():
            if self.suspects is None:
                return encoder.network(error, as_sketch=as_sketch)
            by_gray_box = score(encoder.gray.network(error), budget=encoder.options.budget)
            return encoder.for_suspects(error, best_first(by_gray_box.log_blame, self.suspects))

    def n_refits(self, network: Network) -> int:
        """The refits that the errors share. Suspects are shortlisted by the gray box, and take more for each error."""
        return self.encoder.n_refits(network) if self.suspects is None else self.encoder.gray.n_refits

    def solve(self, error: int) -> tuple[Network | None, Scores]:
        """The network is None where real refits were sampled because none fits the budget."""
        try:
            network = self.network(error)
        except TooLargeError:
            if self.engine != "sampling":
                raise
            return None, self._sample_refits(error)
        return network, self.score(network)

    def score(self, network: Network) -> Scores:
        budget, seed = self.encoder.options.budget, self.encoder.training.seed
        return score(network, None, self.engine, budget=budget, samples=self.samples, random_state=seed)

    def _sample_refits(self, error: int) -> Scores:
        training, prior, query = self.encoder.training, self.encoder.prior, self.encoder.refit_query(error)
        return sample_function(
            query.outcomes,
            prior.by_value,
            prior.observed,
            training.classes,
            samples=self.samples or REFIT_SAMPLES,
            random_state=training.seed,
            most_calls=Budget.of(self.encoder.options.budget).limit(Work.REFITS) / training.refit_cost,
        )

    def in_batches(self, work: Callable[["Job", Sequence[int]], T], errors: Sequence[int]) -> Iterator[T]:
        """`work` over `errors`, in order. The batches do not depend on `n_jobs`, so neither do sums."""
        step = math.ceil(len(errors) / MOST_BATCHES)
        edges = sorted({0, *range(1, len(errors), max(step, 1)), len(errors)})
        return spread(work, self, [errors[start:end] for start, end in pairwise(edges)], self.encoder.options.n_jobs)
