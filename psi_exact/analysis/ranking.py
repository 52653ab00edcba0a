"""One order of the training labels for all test rows together."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from psi_exact.analysis.job import Job
from psi_exact.base.arrays import TINY, Array
from psi_exact.base.budget import Budget
from psi_exact.base.errors import TooLargeError, UnsupportedError
from psi_exact.engines.lifted.marginals import FEW_ROWS
from psi_exact.engines.lifted.untilted import gains_if_kept
from psi_exact.learners.predicting import class_scores
from psi_exact.learners.queries import Queries
from psi_exact.networks.groups import Groups
from psi_exact.networks.network import Network
from psi_exact.networks.scores import Scores
from psi_exact.networks.threshold import Threshold

FEWEST_RIGHT_ROWS, MOST_RIGHT_ROWS = 20, 400  # that are scored: enough to be a sample, and few enough to be quick
EVEN_SHARE = 0.3  # of the gain that the test rows show, which is spread over all labels by their prior
WITH_A_BAD_GROUP = 5.0  # is added to that share: such a prior knows much that the test rows do not show
SURELY_WRONG = 1 - 1e-6  # past this, too few worlds keep the label to measure anything by them


def _leads(tests: Queries) -> Array:
    """How far each prediction is ahead of the next class."""
    ordered = np.sort(class_scores(tests.training.classifier, tests.features), axis=1)
    return np.asarray(ordered[:, -1] - ordered[:, -2])


def closest_first(tests: Queries) -> Array:
    return np.argsort(_leads(tests), kind="stable") if len(tests) > 1 else np.arange(len(tests))


def closest_calls(tests: Queries, n_errors: int) -> tuple[Array, int]:
    """The right predictions that are nearest to being wrong, and how many such rows each stands for."""
    right = np.flatnonzero(tests.expected == tests.predicted)
    if not len(right) or not n_errors:
        return right[:0], 1
    closest = np.argsort(_leads(tests)[right], kind="stable")[: max(n_errors, FEWEST_RIGHT_ROWS)]
    stride = math.ceil(len(closest) / MOST_RIGHT_ROWS)
    return right[closest[::stride]], stride


def breaks(job: Job) -> Array:
    """For each label, how many of the close calls its correction is expected to break, less those that it secures."""
    close_calls = range(len(job), len(job.encoder.gray.queries))
    return sum(job.in_batches(_breaking, close_calls), np.zeros(len(job.encoder.prior.observed)))


def _breaking(job: Job, rows: Sequence[int]) -> Array:
    total = np.zeros(len(job.encoder.prior.observed))
    for row in rows:
        with suppress(TooLargeError), job.encoder.training.configured():
            total += _loss(job, job.encoder.gray.network(row))
    return total


def _loss(job: Job, network: Network) -> Array:
    """P(fixed(Y[i:=y])) - P(fixed(Y)). With independent labels, the first is P(fixed) given that label i is right."""
    if isinstance(network.rule, Threshold) and job.engine in ("auto", "lifted") and len(network.rule.rows) > FEW_ROWS:
        with suppress(TooLargeError):
            return gains_if_kept(network.rule, network.prior, Budget.of(job.encoder.options.budget))
    scores, p_wrong = _scored(job, network), job.encoder.prior.p_wrong
    loss = scores.p_fixed * (p_wrong - scores.posterior) / (1 - np.minimum(p_wrong, SURELY_WRONG))
    if (is_sure := p_wrong > SURELY_WRONG).any():
        broken = _scored(job, replace(network, rule=network.rule.negated()))
        loss[is_sure] = (broken.blame * broken.p_fixed - scores.blame * scores.p_fixed)[is_sure]
    return np.asarray(loss)


def _scored(job: Job, network: Network) -> Scores:
    """A right row may have a network that the chosen engine cannot count. Leaving it out would change the ranking."""
    try:
        return job.score(network)
    except (TooLargeError, UnsupportedError):
        if job.engine == "auto":
            raise
        return replace(job, engine="auto", samples=None).score(network)


def priority(p_wrong: Array, gains: Array, groups: Groups | None) -> Array:
    """The test rows that checking a label is expected to win.

    They are only a sample, so a wrong label keeps some worth even if it touches none of them.
    """
    shown = float(gains.clip(0).sum()) or 1.0
    share = EVEN_SHARE + (WITH_A_BAD_GROUP * groups.p_bad.max() if groups and groups.p_bad is not None else 0)
    return np.asarray(gains + share * shown * p_wrong / max(float(p_wrong.sum()), TINY))
