"""Chances for the labels under which a rare `fixed` is common."""

import numpy as np

from psi_exact.base.arrays import Array, log
from psi_exact.engines.sampling.interventions import Event, SumEvent
from psi_exact.engines.sampling.worlds import draw
from psi_exact.networks.threshold import Threshold
from psi_exact.networks.tilting import tilt

COMMON = 0.05
POWERS = (1, 1 / 2, 1 / 4, 0, -1)  # of the prior: ever flatter, then upside down
ROUNDS = 5
PILOT_SHARE = 1 / 50  # of the samples, in each try and each round
MOST_PILOT_CELLS = 2**22
ENOUGH_FIXED = 10
KEPT = 0.2  # the share of the flattened prior that stays in, against ways to fix that the pilots missed


def proposal(event: Event, chances: Array, samples: int, rng: np.random.Generator) -> tuple[Array, int]:
    """The chances to draw from, and how many worlds were spent on finding them."""
    if not len(event.rows):
        return chances, 0
    if isinstance(event, SumEvent):
        return _tilted(event.rule, chances), 0
    return _learnt(event, chances, min(int(samples * PILOT_SHARE), MOST_PILOT_CELLS // len(event.rows)), rng)


def _tilted(rule: Threshold, chances: Array) -> Array:
    """Exponential tilting, until the mean sum is just short of the threshold."""
    unit = int(abs(rule.weights).max())
    tilted = tilt((rule.weights / unit).astype(float), chances, (2 * rule.threshold - 1) / (2 * unit)).chances
    # A steep tilt draws the heaviest rows alone, though lighter ones may fix as often. So one label in two
    # worlds is drawn evenly from its possible values.
    even, possible = 0.5 / len(rule.rows), chances > 0
    return np.asarray((1 - even) * tilted + even * possible / possible.sum(axis=0))


def _learnt(event: Event, chances: Array, pilot: int, rng: np.random.Generator) -> tuple[Array, int]:
    """The cross-entropy method: flatten the prior until fixed worlds appear, then move to their labels."""
    spent = 0
    for power in POWERS:
        flat = np.exp(power * log(np.where(chances > 0, chances, 1)).clip(-200)) * (chances > 0)
        flat /= flat.sum(axis=0)
        found, spent = int(event.holds(draw(flat, pilot, rng)).sum()), spent + pilot
        if power == 1 and found >= COMMON * pilot:
            return chances, spent
        if found >= ENOUGH_FIXED:
            break
    else:
        return chances, spent
    current = flat
    for _ in range(ROUNDS):
        worlds = draw(current, pilot, rng)
        worlds = worlds[event.holds(worlds)]
        if len(worlds):
            logs = -log_ratios(current, chances, worlds).sum(axis=1)
            weights = np.exp(logs - logs.max())
            seen = np.stack([weights @ (worlds == value) for value in range(len(chances))]) / weights.sum()
            current = (current + (1 - KEPT) * seen + KEPT * flat) / 2
    return current, spent + ROUNDS * pilot


def log_ratios(drawn_from: Array, chances: Array, worlds: Array) -> Array:
    """For each label of each world, the logarithm of its chance in `drawn_from` over its prior."""
    possible = chances > 0
    table: Array = np.log(np.where(possible, drawn_from, 1)) - np.log(np.where(possible, chances, 1))
    if len(table) == 2:
        return np.asarray(np.where(worlds, table[1], table[0]))
    return np.asarray(np.take_along_axis(table, worlds, axis=0))
