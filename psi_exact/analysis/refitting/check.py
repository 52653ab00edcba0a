"""How faithful a network is: real refits in sampled worlds."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from scipy.stats import binomtest

from psi_exact.analysis.error_scores import network_of, scores_of
from psi_exact.analysis.fold import Fold
from psi_exact.base.arrays import Array, log
from psi_exact.base.errors import TooLargeError, UnsupportedError
from psi_exact.base.parallel import spread
from psi_exact.learners.queries import Query
from psi_exact.networks.network import Network
from psi_exact.networks.scores import Scores, best_first
from psi_exact.networks.worlds import draw

LABELS_CHECKED = 3  # each costs a further refit in every world
POOR_AGREEMENT = 0.8  # one world in five is misjudged
POOR_PS_ERROR = 0.2  # enough to change which label a person checks first
POOR_P_FIXED_ERROR = 0.05  # beyond the interval of the refits; calibration itself is no closer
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
    p_fixed_refits: float
    p_fixed_refits_low: float
    p_fixed_refits_high: float
    poor: bool


@dataclass(frozen=True)
class _Trial:
    """One error's network and its real model, and the rows whose `ps` is compared."""

    network: Network
    query: Query
    rows: Array
    is_lopsided: bool


class _Seen(NamedTuple):
    """The last axis runs over the worlds. Where there is a pair, it is the refits' outcome and the network's chance."""

    as_drawn: Array  # a pair
    from_prior: Array  # the refits' outcomes in worlds from the prior itself
    log_weights: Array  # for each row
    forced: Array  # for each row, a pair: with the label changed, and with it kept


def check_error(fold: Fold, error: int, n_worlds: int) -> Check:
    try:
        network = network_of(fold, error)
    except TooLargeError:
        raise UnsupportedError("These scores were sampled from real refits, so there is no network to check.") from None
    query = fold.encoder.refit_query(error)
    return check(network, scores_of(fold, network), query, n_worlds, fold.given.seed, fold.settings.n_jobs)


def check(network: Network, scores: Scores, query: Query, n_worlds: int, seed: int, n_jobs: int | None) -> Check:
    # With a residual the network gives each world a chance, and is judged by averages over worlds from the prior.
    has_residual = bool(network.rule.residuals)
    is_lopsided = not has_residual and not LOPSIDED <= scores.p_fixed <= 1 - LOPSIDED
    trial = _Trial(network, query, best_first(scores.log_blame, LABELS_CHECKED), is_lopsided)
    sizes = np.diff([*range(0, n_worlds, WORLDS_PER_TASK), n_worlds])
    tasks = [(size, (seed, k)) for k, size in enumerate(sizes.tolist())]
    batches = spread(_refitted, trial, tasks, n_jobs)
    seen = _Seen(*(np.concatenate(part, axis=-1) for part in zip(*batches, strict=True)))

    real, modelled = seen.as_drawn
    agreement = _calibration(real, modelled) if has_residual else _share(real == modelled)
    estimate = _net_ps if has_residual else _ps
    gaps = [(0.0, 0.0), *(_ps_gap(estimate, *row) for row in zip(seen.log_weights, seen.forced, strict=True))]
    gap, gap_low, gap_high = (float(np.clip(max(g + side * half for g, half in gaps), 0, 1)) for side in (0, -1, 1))
    p_fixed, low, high = _share(seen.from_prior > 0)
    if has_residual:
        poor = not low - POOR_P_FIXED_ERROR <= scores.p_fixed <= high + POOR_P_FIXED_ERROR
    else:
        poor = agreement[0] < POOR_AGREEMENT or gap_low > POOR_PS_ERROR
    return Check(n_worlds, *agreement, gap, gap_low, gap_high, p_fixed, low, high, poor)


def _share(holds: Array) -> tuple[float, float, float]:
    """The share of the worlds, and its interval."""
    interval = binomtest(int(holds.sum()), len(holds)).proportion_ci()
    return float(holds.mean()), float(interval.low), float(interval.high)


def _calibration(real: Array, modelled: Array) -> tuple[float, float, float]:
    """One less the share of worlds by which the network miscounts the fixed ones, and its interval.

    The worlds that it thinks likely to be fixed are counted apart from the others, so that opposite mistakes do not
    cancel. For a network that is sure of every world, this is the share of worlds in which it agrees.
    """
    misses = [(real - modelled)[group] for group in (modelled >= 0.5, modelled < 0.5) if group.any()]
    agreement = 1 - sum(abs(float(miss.sum())) for miss in misses) / len(real)
    noise = Z * sum(math.sqrt(len(miss) * miss.var()) for miss in misses)
    half = math.hypot(noise, UNSEEN) / len(real)
    return agreement, max(agreement - half, 0.0), min(agreement + half, 1.0)


def _ps(log_weights: Array, if_changed: Array, if_kept: Array) -> tuple[float, Array, float]:
    """One label's `ps`; each world's influence on that; and one over the effective number of accepted worlds."""
    weights = softmax(np.where(if_changed, log_weights, -np.inf))
    ps = float(weights @ (1 - if_kept))
    return ps, weights * (1 - if_kept - ps), float(weights @ weights)


def _net_ps(log_weights: Array, if_changed: Array, if_kept: Array) -> tuple[float, Array, float]:
    """As `_ps`, but for fixes less breaks, in which a chaotic model's luck cancels.

    Any change makes a chaotic model's refit fall anew, which fixes as often as it breaks, and so cancels here.
    """
    weights = softmax(log_weights)
    if_changed, if_kept = weights * if_changed, weights * if_kept
    fixes = float(if_changed.sum())
    left = float(if_kept.sum()) / fixes
    return max(1 - left, 0.0), (left * if_changed - if_kept) / fixes, float(if_changed @ if_changed) / fixes**2


def _ps_gap(
    estimate: Callable[[Array, Array, Array], tuple[float, Array, float]], log_weights: Array, forced: Array
) -> tuple[float, float]:
    """How far one label's `ps` by refits is from the network's, and the half-width of its interval.

    Both are estimated on the same worlds, so that the luck of the draw cancels.
    """
    unknown, counts = (0.0, np.zeros(len(log_weights)), 1 / UNSEEN), log_weights > -np.inf
    real, modelled = (
        estimate(log_weights, changed, kept) if changed[counts].any() else unknown for changed, kept in forced
    )
    noise = Z * float(np.linalg.norm(real[1] - modelled[1]))
    # A kind of world that was never drawn could still be this common.
    return abs(real[0] - modelled[0]), math.hypot(noise, UNSEEN * max(real[2], modelled[2]))


def _refitted(trial: _Trial, task: tuple[int, tuple[int, int]]) -> _Seen:
    network, query, rows, (size, seed) = trial.network, trial.query, trial.rows, task
    rng = np.random.default_rng(seed)

    def both(worlds: Array) -> Array:
        return np.array([query.outcomes(worlds), network.rule.p_fixed_given(worlds)])

    worlds, log_weights, changes = _worlds(trial, size, rng)
    as_drawn, forced = both(worlds), np.empty((len(rows), 2, 2, size))
    for k, row in enumerate(rows):
        is_changed, flipped = worlds[:, row] > 0, worlds.copy()
        flipped[:, row] = np.where(is_changed, 0, 1 + draw(changes[:, k], 1, rng)[0])
        other = both(flipped)
        forced[k, :, 0], forced[k, :, 1] = np.where(is_changed, [as_drawn, other], [other, as_drawn])
    # Balanced worlds lie where the network expects the rare outcome, and cannot show that it is in truth common.
    from_prior = query.outcomes(network.draw(size, rng)) if trial.is_lopsided else as_drawn[0]
    return _Seen(as_drawn, from_prior, log_weights, forced)


def _worlds(trial: _Trial, size: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Worlds; their log weights given that each row is wrong (rows x worlds); and the chances of its wrong values.

    A wrong label is evidence on its causes, so a world weighs more where they make that label likelier to be wrong.
    """
    network, rows, parts = trial.network, trial.rows, []
    for _, prior, count, log_weight in network.law().given_causes(size, rng, evenly=trial.is_lopsided):
        if trial.is_lopsided:
            worlds, log_weights = network.rule.balanced_worlds(prior, count, rows, rng)
        else:
            worlds, log_weights = draw(prior, count, rng).astype(np.intp), np.zeros((len(rows), count))
        p_wrong = prior[1:, rows].sum(axis=0)
        changes = np.where(p_wrong > 0, prior[1:, rows], 1)[..., None].repeat(count, axis=-1)
        parts.append((worlds.T, log_weights + log_weight + log(p_wrong)[:, None], changes))
    columns, log_weights, changes = (np.concatenate(part, axis=-1) for part in zip(*parts, strict=True))
    return columns.T, log_weights, changes
