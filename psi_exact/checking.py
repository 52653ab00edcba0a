"""How faithful a network is: real refits in sampled worlds."""

from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed
from scipy.special import softmax

from psi_exact.arrays import Array, log, log_sum
from psi_exact.diagram import Diagram
from psi_exact.encoders.query import Query
from psi_exact.engines.tails import is_above_mean
from psi_exact.engines.tilting import tilt
from psi_exact.job import Job
from psi_exact.network import Network
from psi_exact.priors import class_of
from psi_exact.scores import best_first
from psi_exact.threshold import Threshold

LABELS_CHECKED = 3
POOR_AGREEMENT = 0.8
POOR_PS_ERROR = 0.2
WORLDS_PER_TASK = 25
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
    rows = best_first(scores.log_blame, LABELS_CHECKED)
    sizes = np.diff([*range(0, n_worlds, WORLDS_PER_TASK), n_worlds])
    draw = _Draw(network, scores.p_fixed)
    query, seed = job.encoder.refit_query(error), job.encoder.training.seed
    tasks = (delayed(_refitted)(draw, query, rows, size, (seed, k)) for k, size in enumerate(sizes))
    agrees, log_weights, if_changed, if_kept = (
        np.concatenate(part, axis=-1) for part in zip(*Parallel(job.encoder.options.n_jobs)(tasks), strict=True)
    )
    agreement = _share(agrees, np.zeros(n_worlds))
    # For each label: how far `ps` is from the refits' estimate, and from the near and far end of its interval.
    distances = np.zeros((len(rows) + 1, 3))
    for k, ps in enumerate(scores.ps[rows]):
        share, low, high = _share(~if_kept[k, if_changed[k]], log_weights[k, if_changed[k]])
        distances[k] = abs(share - ps), max(low - ps, ps - high, 0), max(ps - low, high - ps)
    ps_error = distances.max(axis=0).tolist()
    poor = agreement[0] < POOR_AGREEMENT or ps_error[1] > POOR_PS_ERROR
    return Check(n_worlds, *agreement, ps_error[0], ps_error[1], ps_error[2], poor)


def _share(hits: Array, log_weights: Array) -> tuple[float, float, float]:
    """A weighted share, and Wilson's interval at its effective sample size. With no trial it is 0, as `ps` is."""
    if not len(hits):
        return 0.0, 0.0, 1.0
    weights = softmax(log_weights)
    share, spread = min(float(weights @ hits), 1.0), Z**2 * float(weights @ weights)
    half = np.sqrt(spread * (share * (1 - share) + spread / 4))
    centre = share + spread / 2
    low, high = (centre - half) / (1 + spread), (centre + half) / (1 + spread)
    return share, float(np.clip(low, 0, share)), float(np.clip(high, share, 1))


class _Draw:
    """Worlds from the prior; or, where it makes one outcome rare, from the nearest law that gives both."""

    def __init__(self, network: Network, p_fixed: float) -> None:
        self.network, self._chances = network, network.chances.copy()
        self._is_lopsided = not 0.05 <= p_fixed <= 0.95
        rule = network.rule
        if self._is_lopsided and isinstance(rule, Threshold) and len((rule := rule.simplified()).rows):
            chances = network.chances[:, rule.rows]
            side = 1 if is_above_mean(rule.weights, chances, rule.threshold) else -1
            self._chances[:, rule.rows] = tilt(side * rule.weights, chances, side * (rule.threshold - 0.5)).chances

    def worlds(self, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Worlds x rows of values, and the parts of each world's log weight that are due to each row."""
        worlds = pick(self._chances[:, None], rng.random((size, self._chances.shape[1])))
        cells = worlds, np.arange(worlds.shape[1])
        log_weights = log(self.network.chances[cells]) - log(self._chances[cells])
        if self._is_lopsided and isinstance(self.network.rule, Diagram):
            return worlds, np.column_stack([log_weights, self._redraw_by_outcome(self.network.rule, worlds, rng)])
        return worlds, log_weights

    def _redraw_by_outcome(self, diagram: Diagram, worlds: Array, rng: np.random.Generator) -> Array:
        """Toss a coin for each world's outcome, and walk down the diagram given that outcome."""
        logs, below = log(self._chances), [log(np.eye(2))]
        for row, layer in zip(diagram.rows[::-1], diagram.layers[::-1], strict=True):
            below.append(log_sum(logs[:, row, None, None] + below[-1][layer]))
        totals = below.pop()[diagram.root]
        outcomes, nodes = rng.choice(np.flatnonzero(totals > -np.inf), len(worlds)), np.zeros(len(worlds), dtype=int)
        for row, layer in zip(diagram.rows, diagram.layers, strict=True):
            onward = softmax(logs[:, row, None] + below.pop()[layer[:, nodes], outcomes], axis=0)
            worlds[:, row] = pick(onward, rng.random(len(worlds)))
            nodes = layer[worlds[:, row], nodes]
        return np.asarray(totals[outcomes])


def pick(chances: Array, draws: Array) -> Array:
    """The value that each uniform draw falls on. `chances` has values down its first axis, in any unit."""
    edges = chances.cumsum(axis=0)
    return np.asarray((draws * edges[-1] >= edges[:-1]).sum(axis=0))


def _refitted(draw: _Draw, query: Query, rows: Array, size: int, seed: tuple[int, int]) -> tuple[Array, ...]:
    """Per world, whether the refit agrees. Per row and world: its weight, and the refit with it changed and kept."""
    rng, network = np.random.default_rng(seed), draw.network
    worlds, log_weights = draw.worlds(size, rng)

    def real(worlds: Array) -> Array:
        return query.refit_fixes(np.arange(len(network.observed)), class_of(worlds, network.observed))

    as_drawn = real(worlds)
    if_changed, if_kept = np.empty((2, len(rows), size), dtype=bool)
    for k, row in enumerate(rows):
        is_changed, flipped = worlds[:, row] > 0, worlds.copy()
        flipped[:, row] = np.where(is_changed, 0, 1 + pick(network.chances[1:, row, None], rng.random(size)))
        other = real(flipped)
        if_changed[k], if_kept[k] = np.where(is_changed, as_drawn, other), np.where(is_changed, other, as_drawn)
    of_the_rest = log_weights.sum(axis=1) - log_weights[:, rows].T
    return as_drawn == network.rule.outcomes(worlds), of_the_rest, if_changed, if_kept
