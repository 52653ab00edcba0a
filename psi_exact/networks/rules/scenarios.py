"""Several tallies over one shortlist of labels, with everything else gathered into one root that they share.

A **scenario** is a draw of the other labels and of each tally's residual. It says how much each tally still needs from
the shortlist. The scenarios are a weighted sample, so the root is close to its law and not equal to it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_ndtr, logsumexp, ndtri, ndtri_exp, softmax

from psi_exact.base.arrays import TINY, Array, log
from psi_exact.networks.rules.diagram import Diagram, drained, reduced
from psi_exact.networks.rules.residual import Residual
from psi_exact.networks.rules.rule import Rule
from psi_exact.networks.worlds import batch_sizes, draw

SCENARIOS = 512  # that the network keeps; its size grows with their square
DRAWS = 2048  # for each strength of tilt, to choose the scenarios from
TILTS = (0.0, 0.5, 1.0)  # shares of the tilt that meets all thresholds; with 0 among them no weight passes 3
STRONGEST_TILT = 40  # per standard deviation, for thresholds that are out of reach
OWN_VARIANCE = 1e-3  # added to each residual, so that a correlation from few refits can be factored
LEAST_INTEREST = 1e-3  # of a scenario that the shortlist can hardly rescue, against the mean
NO_RESIDUAL = Residual(np.zeros(1, dtype=int), np.ones(1))


@dataclass(frozen=True, eq=False)
class Tallies:
    """Each holds when its weights plus its residual reach its threshold. `weights` is tallies x values x rows."""

    weights: Array
    thresholds: Array
    residuals: list[Residual]

    @classmethod
    def of(cls, rules: Sequence[Rule], prior: Array) -> "Tallies":
        weights, thresholds = np.zeros((len(rules), *prior.shape)), np.zeros(len(rules))
        for k, rule in enumerate(rules):
            plain = rule.plain_threshold
            assert plain is not None
            weights[k][:, plain.rows], thresholds[k] = plain.weights, plain.threshold
        return cls(weights, thresholds, [rule.residuals[0] if rule.residuals else NO_RESIDUAL for rule in rules])


def shortlist_diagrams(tallies: Tallies, correlation: Array, prior: Array, rows: Array, seed: int) -> list[Diagram]:
    """Diagrams that read the scenario and then `rows`: one for each tally, and one for "some label changes".

    `correlation` joins the residuals, as a Gaussian copula.
    """
    rng, weights = np.random.default_rng(seed), _with_three_options(tallies.weights[:, :, rows], prior[:, rows])
    sums, n_changes, log_weights = _other_labels(tallies, prior, rows, rng)
    most = weights.max(axis=1).sum(axis=1)
    needs, log_shares = _less_residuals(tallies.thresholds - sums, most, tallies.residuals, correlation, rng)
    kept, chances = _thinned(log_weights + log_shares, _log_rescue(needs, weights, prior[:, rows]))

    # The first state stands for all the scenarios that no change in the shortlist can rescue.
    chances = np.append(max(1 - chances.sum(), 0), chances)
    scenario = Residual(np.arange(len(chances)), chances / chances.sum())
    needs = np.vstack([most + 1, needs[kept]])
    counting = np.broadcast_to(np.arange(len(prior))[:, None] > 0, weights.shape[1:])
    parts = [*zip(weights, needs.T, strict=True), (counting, np.append(1, 1 - n_changes[kept]))]
    return [_diagram(rows, part.astype(np.int64), need.astype(np.int64), scenario) for part, need in parts]


def _with_three_options(weights: Array, prior: Array) -> Array:
    """A label's changes other than its most helpful one get their mean weight, so many classes cost as three do."""
    if len(prior) <= 3:
        return weights
    is_pooled = np.ones(prior.shape, dtype=bool)
    is_pooled[0] = False
    is_pooled[1 + (prior * weights.clip(0).sum(axis=0))[1:].argmax(axis=0), np.arange(prior.shape[1])] = False
    shares = prior * is_pooled / np.maximum((prior * is_pooled).sum(axis=0), TINY)
    return np.where(is_pooled, np.rint((weights * shares).sum(axis=1, keepdims=True)), weights)


def _other_labels(tallies: Tallies, prior: Array, rows: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """For each draw of the labels outside `rows`: its tallies, its number of changes, and its log weight."""
    others = np.setdiff1d(np.flatnonzero(prior[1:].any(axis=0)), rows)
    tilt, weights, logs = _tilt(tallies, prior), tallies.weights[:, :, others], log(prior[:, others])
    tilted = [logs + strength * np.tensordot(tilt, weights, 1) for strength in TILTS]
    sums, n_changes = [], []
    for law in tilted:
        for size in batch_sizes(DRAWS, len(others)):
            worlds = draw(softmax(law, axis=0), size, rng)
            sums.append(sum((worlds == value) @ weights[:, value].T for value in range(1, len(prior))))
            n_changes.append(np.count_nonzero(worlds, axis=1))
    drawn = np.vstack(sums)
    log_ratios = np.outer(drawn @ tilt, TILTS) - [logsumexp(law, axis=0).sum() for law in tilted]
    return drawn, np.concatenate(n_changes), -logsumexp(log_ratios, axis=1) - np.log(DRAWS)


def _tilt(tallies: Tallies, prior: Array) -> Array:
    """How hard to lean on each tally for all of them to reach their thresholds: the best Chernoff bound's."""
    low, middle, high = np.array(
        [_quantiles(residual, np.array([0.16, 0.5, 0.84])) for residual in tallies.residuals]
    ).T
    spreads, logs = (high - low) / 2, log(prior)
    variances = (prior * (1 - prior) * tallies.weights**2).sum(axis=(1, 2)) + spreads**2
    units = np.maximum(np.sqrt(variances), abs(tallies.weights).max(axis=(1, 2))).clip(1)

    def bound(scaled: Array) -> tuple[float, Array]:
        tilt = scaled / units
        tilted = logs + np.tensordot(tilt, tallies.weights, 1)
        value = logsumexp(tilted, axis=0).sum() + tilt @ (middle - tallies.thresholds + tilt * spreads**2 / 2)
        means = np.tensordot(tallies.weights, softmax(tilted, axis=0), 2)
        return value, (means + middle - tallies.thresholds + tilt * spreads**2) / units

    best = minimize(bound, np.zeros(len(units)), jac=True, bounds=[(0, STRONGEST_TILT)] * len(units))
    return np.asarray(best.x / units)


def _quantiles(residual: Residual, levels: Array) -> Array:
    return np.asarray(residual.offsets[np.searchsorted(residual.floats.cumsum()[:-1], levels)])


def _less_residuals(
    needs: Array, most: Array, residuals: list[Residual], correlation: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """`needs`, draws x tallies, less residuals that bring each within `most`; and the log weight of each draw.

    Each residual is drawn given those before it, from the part of its range that is enough (the GHK simulator).
    The part that needs no help from the shortlist is often tiny, and gets half of the draws.
    """
    factor = np.linalg.cholesky((correlation + OWN_VARIANCE * np.eye(len(most))) / (1 + OWN_VARIANCE))
    normals, log_shares, needs = np.zeros(needs.shape), np.zeros(len(needs)), needs.copy()
    for k, residual in enumerate(residuals):
        starts = ndtri(np.concatenate([[0], residual.floats.cumsum()[:-1].clip(max=1), [1]]))
        least = starts[np.searchsorted(residual.offsets, [needs[:, k] - most[k], needs[:, k]])]
        normals[:, k], log_share = _normals_above((least - normals @ factor[k]) / factor[k, k], rng)
        log_shares += log_share
        needs[:, k] -= residual.offsets[np.searchsorted(starts[1:-1], normals @ factor[k])]
    return needs, log_shares


def _normals_above(bounds: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Normal draws above the first of two `bounds`, half of them above the second too, and their log weights."""
    loose, strict = log_ndtr(-bounds)
    is_possible = loose > -np.inf
    loose = np.where(is_possible, loose, 0)
    strict = np.where(strict > -np.inf, strict, loose)
    levels = np.where(rng.random(len(loose)) < 0.5, loose, strict) - rng.exponential(size=len(loose))
    log_weights = np.log(2) - np.logaddexp(-loose, np.where(levels <= strict, -strict, -np.inf))
    return -ndtri_exp(levels), np.where(is_possible, log_weights, -np.inf)


def _log_rescue(needs: Array, weights: Array, prior: Array) -> Array:
    """A rough chance that the shortlist meets each scenario's needs, from a logistic curve for each tally."""
    means = (weights * prior).sum(axis=1, keepdims=True)
    deviations = np.sqrt((prior * (weights - means) ** 2).sum(axis=(1, 2))).clip(1)
    return np.asarray(-np.logaddexp(0, (needs - means.sum(axis=(1, 2))) / deviations * np.pi / np.sqrt(3)).sum(axis=1))


def _thinned(log_weights: Array, log_rescue: Array) -> tuple[Array, Array]:
    """Draws at even steps of their part in `fixed`, and the chance that each then stands for. It has no bias."""
    order = np.argsort(log_rescue, kind="stable")
    order = order[log_weights[order] > -np.inf]
    if not len(order):
        return order, np.zeros(0)
    log_weights, log_rescue = log_weights[order], log_rescue[order]
    floor = logsumexp(log_weights + log_rescue) - logsumexp(log_weights) + np.log(LEAST_INTEREST)
    log_interest = np.logaddexp(log_rescue, floor)
    parts = log_weights + log_interest
    steps = np.searchsorted(softmax(parts).cumsum(), (np.arange(SCENARIOS) + 0.5) / SCENARIOS)
    picked, counts = np.unique(steps, return_counts=True)
    return order[picked], counts / SCENARIOS * np.exp(logsumexp(parts) - log_interest[picked])


def _diagram(rows: Array, weights: Array, needs: Array, scenario: Residual) -> Diagram:
    """A diagram whose nodes are what is still needed. Needs that are surely met share one, and so do the hopeless."""
    lowest, highest = (np.append(ends[::-1].cumsum()[::-1], 0) for ends in (weights.min(axis=0), weights.max(axis=0)))
    layers: list[Array] = []
    for k in range(len(rows) + 1):
        moved = needs - weights[:, k - 1, None] if k else needs[:, None]
        needs, places = np.unique(moved.clip(lowest[k], highest[k] + 1), return_inverse=True)
        layers.append(places.reshape(moved.shape))
    return reduced(np.append(-1, rows), drained(layers), needs <= 0, (scenario,))
