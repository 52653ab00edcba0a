"""How faithful a network is: real refits in sampled worlds."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from scipy.stats import binomtest

from psi_exact.analysis.job import Job
from psi_exact.base.arrays import Array
from psi_exact.base.errors import UnsupportedError
from psi_exact.base.parallel import spread
from psi_exact.learners.queries import Query
from psi_exact.networks.network import Network
from psi_exact.networks.scores import best_first
from psi_exact.networks.worlds import draw

LABELS_CHECKED = 3  # each costs a further refit in every world
POOR_AGREEMENT = 0.8  # one world in five is misjudged
POOR_PS_ERROR = 0.2  # enough to change which label a person checks first
LOPSIDED = 0.05  # an outcome this rare is hardly seen in worlds from the prior
WORLDS_PER_TASK = 10  # fixed, so that the worlds do not depend on `n_jobs`
Z = 1.96  # standard errors in half a 95% interval
UNSEEN = 3  # a kind of world that is expected this often is missed in 5% of samples


@dataclass(frozen=True)
class Check:
    worlds: int
    agreement: float
    agreement_low: float
    agreement_high: float
    ps_error: float
    ps_error_low: float
    ps_error_high: float
    poor: bool


def check(job: Job, error: int, n_worlds: int) -> Check:
    network, scores = job.solve(error)
    if network is None:
        raise UnsupportedError("These scores were sampled from real refits, so there is no network to check.")
    rows = best_first(scores.log_blame, LABELS_CHECKED)
    sizes = np.diff([*range(0, n_worlds, WORLDS_PER_TASK), n_worlds])
    query, seed = job.encoder.refit_query(error), job.encoder.training.seed
    trial = _Trial(network, query, rows, not LOPSIDED <= scores.p_fixed <= 1 - LOPSIDED)
    tasks = [(size, (seed, k)) for k, size in enumerate(sizes.tolist())]
    batches = spread(_refitted, trial, tasks, job.encoder.options.n_jobs)
    agrees, log_weights, real, modelled = (np.concatenate(part, axis=-1) for part in zip(*batches, strict=True))
    interval = binomtest(int(agrees.sum()), n_worlds).proportion_ci()
    gaps = [(0.0, 0.0), *map(_ps_gap, log_weights, real, modelled)]
    gap, low, high = (float(np.clip(max(g + side * half for g, half in gaps), 0, 1)) for side in (0, -1, 1))
    poor = bool(agrees.mean() < POOR_AGREEMENT or low > POOR_PS_ERROR)
    return Check(n_worlds, float(agrees.mean()), interval.low, interval.high, gap, low, high, poor)


def _ps_gap(log_weights: Array, real: Array, modelled: Array) -> tuple[float, float]:
    """How far one label's `ps` by refits is from the network's, and the half-width of its interval.

    Both are estimated on the same worlds, so that the luck of the draw cancels.
    """
    estimates, influences, unseen = [], [], 0.0
    for if_changed, if_kept in (real, modelled):
        weights = softmax(np.where(if_changed, log_weights, -np.inf)) if if_changed.any() else 0.0 * if_changed
        estimates.append(float(weights @ ~if_kept))
        influences.append(weights * (~if_kept - estimates[-1]))
        # A kind of world that was never drawn could still be this common.
        unseen = max(unseen, UNSEEN * float(weights @ weights) if if_changed.any() else 1)
    noise = Z * float(np.linalg.norm(influences[0] - influences[1]))
    return abs(estimates[0] - estimates[1]), math.hypot(noise, unseen)


@dataclass(frozen=True)
class _Trial:
    """One error's network and its real model, and the rows whose `ps` is compared."""

    network: Network
    query: Query
    rows: Array
    is_lopsided: bool


def _refitted(trial: _Trial, task: tuple[int, tuple[int, int]]) -> tuple[Array, ...]:
    """Per world, whether the refit agrees; and per row, log weights and the outcomes of refits and of the network.

    The outcomes are rows x (with the label changed, with it kept) x worlds.
    """
    network, query, rows, (size, seed) = trial.network, trial.query, trial.rows, task
    rng = np.random.default_rng(seed)
    if trial.is_lopsided:
        worlds, log_weights = network.rule.balanced_worlds(network.prior, size, rows, rng)
    else:
        worlds, log_weights = draw(network.prior, size, rng).astype(np.intp), np.zeros((len(rows), size))

    def both(worlds: Array) -> Array:
        return np.array([query.outcomes(worlds), network.rule.outcomes(worlds)])

    as_drawn, outcomes = both(worlds), np.empty((2, len(rows), 2, size), dtype=bool)
    for k, row in enumerate(rows):
        is_changed, flipped = worlds[:, row] > 0, worlds.copy()
        flipped[:, row] = np.where(is_changed, 0, 1 + draw(network.prior[1:, row, None], size, rng)[:, 0])
        other = both(flipped)
        outcomes[:, k, 0], outcomes[:, k, 1] = np.where(is_changed, [as_drawn, other], [other, as_drawn])
    return as_drawn[0] == as_drawn[1], log_weights, *outcomes
