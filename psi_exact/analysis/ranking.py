"""One order of the training labels for all test rows together."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from psi_exact.analysis.job import Job
from psi_exact.base.arrays import TINY, Array
from psi_exact.base.errors import TooLargeError, UnsupportedError
from psi_exact.learners.predicting import class_scores
from psi_exact.learners.queries import Queries
from psi_exact.networks.network import Network
from psi_exact.networks.scores import Scores

FEWEST_RIGHT_ROWS, MOST_RIGHT_ROWS = 20, 400  # that are scored: enough to be a sample, and few enough to be quick
TEMPER = 0.25  # credit is p_fixed to this power: wrong labels are not independent, so p_fixed is too sure
LEAST_CREDIT = 0.1  # is added to all credit, so that a few hopeless errors do not decide the order
PULL = 3  # of a label with an average share of the credit, against being wrong at all


def shares(scores: Scores) -> Array:
    """An error's credit, divided among the labels by their blame. One that labels cannot explain has little."""
    blame = scores.blame
    if not blame.max(initial=0) > TINY and (peak := scores.log_blame.max(initial=-np.inf)) > -np.inf:
        blame = np.exp(scores.log_blame - peak)
    return np.asarray(blame * (math.exp(TEMPER * scores.log_p_fixed) / (blame.sum() or 1)))


def closest_calls(tests: Queries, n_errors: int) -> tuple[Array, int]:
    """The right predictions that are nearest to being wrong, and how many such rows each stands for."""
    right = np.flatnonzero(tests.expected == tests.predicted)
    if not len(right) or not n_errors:
        return right[:0], 1
    ordered = np.sort(class_scores(tests.training.classifier, tests.features)[right], axis=1)
    closest = np.argsort(ordered[:, -1] - ordered[:, -2], kind="stable")[: max(n_errors, FEWEST_RIGHT_ROWS)]
    stride = math.ceil(len(closest) / MOST_RIGHT_ROWS)
    return right[closest[::stride]], stride


def shares_of_breaking(job: Job) -> Array:
    """The same for right predictions that the true labels would break, summed over the close calls."""
    close_calls = range(len(job), len(job.encoder.gray.queries))
    return sum(job.in_batches(_breaking, close_calls), np.zeros(len(job.encoder.prior.observed)))


def _breaking(job: Job, rows: Sequence[int]) -> Array:
    total = np.zeros(len(job.encoder.prior.observed))
    for row in rows:
        with suppress(TooLargeError), job.encoder.training.configured():
            network = job.encoder.gray.network(row)
            total += shares(_scored(job, replace(network, rule=network.rule.negated())))
    return total


def _scored(job: Job, network: Network) -> Scores:
    """A right row may have a network that the chosen engine cannot count. Leaving it out would change the ranking."""
    try:
        return job.score(network)
    except (TooLargeError, UnsupportedError):
        if job.engine == "auto":
            raise
        return replace(job, engine="auto", samples=None).score(network)


def priority(p_wrong: Array, fixes: Array, breaks: Array) -> Array:
    """A label's chance of being wrong, raised by the errors that it would fix and lowered by those it would cause.

    The test rows are only a sample, so a wrong label keeps some worth even if it touches none of them.
    """
    unit = float(fixes.sum() + breaks.sum() + LEAST_CREDIT) / max(float(p_wrong.sum()), TINY)
    net = PULL * (fixes - breaks) / unit / np.maximum(p_wrong, TINY)
    return np.asarray(p_wrong * np.where(net >= 0, 1 + net, 1 / (1 + abs(net))))
