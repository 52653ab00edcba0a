"""How faithful a network is: real refits in sampled worlds."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from scipy.stats import binomtest

from psi_exact.analysis.job import Job
from psi_exact.base.arrays import Array, log, log_sum
from psi_exact.base.errors import UnsupportedError
from psi_exact.base.parallel import spread
from psi_exact.engines.lifted.tails import rarer_side
from psi_exact.engines.sampling.proposals import log_ratios
from psi_exact.engines.sampling.worlds import draw
from psi_exact.learners.queries import Query
from psi_exact.networks.diagram import Diagram
from psi_exact.networks.network import Network
from psi_exact.networks.scores import best_first
from psi_exact.networks.threshold import Threshold
from psi_exact.networks.tilting import tilt

LABELS_CHECKED = 3
POOR_AGREEMENT = 0.8
POOR_PS_ERROR = 0.2
WORLDS_PER_TASK = 10
Z = 1.96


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


def checked(job: Job, error: int, n_worlds: int) -> Check:
    network, scores = job.solve(error)
    if network is None:
        raise UnsupportedError("These scores were sampled from real refits, so there is no network to check.")
    rows = best_first(scores.log_blame, LABELS_CHECKED)
    sizes = np.diff([*range(0, n_worlds, WORLDS_PER_TASK), n_worlds])
    sampler = _Sampler(network, scores.p_fixed)
    query, seed = job.encoder.refit_query(error), job.encoder.training.seed
    tasks = [(size, (seed, k)) for k, size in enumerate(sizes.tolist())]
    batches = spread(_refitted, (sampler, query, rows), tasks, job.encoder.options.n_jobs)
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
        unseen = max(unseen, 3 * float(weights @ weights) if if_changed.any() else 1)
    noise = Z * float(np.linalg.norm(influences[0] - influences[1]))
    return abs(estimates[0] - estimates[1]), math.hypot(noise, unseen)


class _Sampler:
    """Worlds from the prior; or, where it makes one outcome rare, from the nearest law that gives both."""

    def __init__(self, network: Network, p_fixed: float) -> None:
        self.network, self._chances = network, network.prior.copy()
        self._is_lopsided = not 0.05 <= p_fixed <= 0.95
        rule = network.rule
        if self._is_lopsided and isinstance(rule, Threshold) and len((rule := rule.simplified()).rows):
            chances = network.prior[:, rule.rows]
            weights, threshold, _ = rarer_side(rule.weights, chances, rule.threshold)
            self._chances[:, rule.rows] = tilt(weights, chances, threshold - 0.5).chances

    def worlds(self, size: int, rows: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Worlds x training rows of values; and for each of `rows`, the log weight of all the other labels."""
        worlds, rule = draw(self._chances, size, rng).astype(np.intp), self.network.rule
        if not (self._is_lopsided and isinstance(rule, Diagram)):
            ratios = log_ratios(self._chances, self.network.prior, worlds)
            return worlds, ratios[:, rows].T - ratios.sum(axis=1)
        totals, log_weights = self._redraw_by_outcome(rule, worlds, rng), np.empty((len(rows), size))
        for k, row in enumerate(rows):
            forced, densities = worlds.copy(), []
            for value in np.flatnonzero(self._chances[:, row]):
                forced[:, row] = value
                densities.append(log(self._chances[value, row]) - totals[rule.outcomes(forced) * 1])
            log_weights[k] = -log_sum(np.array(densities))
        return worlds, log_weights

    def _redraw_by_outcome(self, diagram: Diagram, worlds: Array, rng: np.random.Generator) -> Array:
        """Toss a coin for each world's outcome, and walk down the diagram to it. Returns log P(outcome)."""
        logs, below = log(self._chances), [log(np.eye(2))]
        for row, layer in zip(diagram.rows[::-1], diagram.layers[::-1], strict=True):
            below.append(log_sum(logs[:, row, None, None] + below[-1][layer]))
        totals = below.pop()[diagram.root]
        outcomes, nodes = rng.choice(np.flatnonzero(totals > -np.inf), len(worlds)), np.zeros(len(worlds), dtype=int)
        for row, layer in zip(diagram.rows, diagram.layers, strict=True):
            onward = softmax(logs[:, row, None] + below.pop()[layer[:, nodes], outcomes], axis=0)
            worlds[:, row] = draw(onward, 1, rng)[0]
            nodes = layer[worlds[:, row], nodes]
        return np.asarray(totals)


def _refitted(shared: tuple[_Sampler, Query, Array], task: tuple[int, tuple[int, int]]) -> tuple[Array, ...]:
    """Per world, whether the refit agrees; and per row, log weights and the outcomes of refits and of the network.

    The outcomes are rows x (with the label changed, with it kept) x worlds.
    """
    (sampler, query, rows), (size, seed) = shared, task
    rng, network = np.random.default_rng(seed), sampler.network
    worlds, log_weights = sampler.worlds(size, rows, rng)

    def both(worlds: Array) -> Array:
        return np.array([query.outcomes(worlds), network.rule.outcomes(worlds)])

    as_drawn, outcomes = both(worlds), np.empty((2, len(rows), 2, size), dtype=bool)
    for k, row in enumerate(rows):
        is_changed, flipped = worlds[:, row] > 0, worlds.copy()
        flipped[:, row] = np.where(is_changed, 0, 1 + draw(network.prior[1:, row, None], size, rng)[:, 0])
        other = both(flipped)
        outcomes[:, k, 0], outcomes[:, k, 1] = np.where(is_changed, [as_drawn, other], [other, as_drawn])
    return as_drawn[0] == as_drawn[1], log_weights, *outcomes
