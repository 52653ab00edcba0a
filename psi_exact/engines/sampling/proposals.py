"""Chances for the labels under which a rare `fixed` is common."""

import numpy as np

from psi_exact.base.arrays import Array, log
from psi_exact.networks.rules.events import Event
from psi_exact.networks.worlds import draw, log_ratios

COMMON = 0.05  # a share of fixed worlds at which the prior itself will do
POWERS = (1, 1 / 2, 1 / 4, 0, -1)  # of the prior: ever flatter, then upside down
LEAST_LOG = -200  # of a prior, so that it stays finite upside down
ROUNDS = 5  # each halves the distance to the fixed worlds' labels
PILOT_SHARE = 1 / 50  # of the samples, in each try and each round
MOST_PILOT_CELLS = 2**22  # a pilot is drawn in one piece
ENOUGH_FIXED = 10  # worlds to start learning from
KEPT = 0.2  # the share of the flattened prior that stays in, against ways to fix that the pilots missed


def proposal(event: Event, prior: Array, samples: int, rng: np.random.Generator) -> tuple[Array, int]:
    """The chances to draw from, and how many worlds were spent on finding them."""
    if not len(event.rows):
        return prior, 0
    if (known := event.proposal(prior)) is not None:
        return known, 0
    return _learnt(event, prior, min(int(samples * PILOT_SHARE), MOST_PILOT_CELLS // len(event.rows)), rng)


def _learnt(event: Event, prior: Array, pilot: int, rng: np.random.Generator) -> tuple[Array, int]:
    """The cross-entropy method: flatten the prior until fixed worlds appear, then move to their labels."""
    spent = 0
    for power in POWERS:
        flat = np.exp(power * log(np.where(prior > 0, prior, 1)).clip(LEAST_LOG)) * (prior > 0)
        flat /= flat.sum(axis=0)
        found, spent = int(event.holds(draw(flat, pilot, rng)).sum()), spent + pilot
        if power == 1 and found >= COMMON * pilot:
            return prior, spent
        if found >= ENOUGH_FIXED:
            break
    else:
        return prior, spent
    current = flat
    for _ in range(ROUNDS):
        worlds = draw(current, pilot, rng)
        worlds = worlds[event.holds(worlds)]
        if len(worlds):
            logs = -log_ratios(current, prior, worlds).sum(axis=1)
            weights = np.exp(logs - logs.max())
            seen = np.stack([weights @ (worlds == value) for value in range(len(prior))]) / weights.sum()
            current = (current + (1 - KEPT) * seen + KEPT * flat) / 2
    return current, spent + ROUNDS * pilot
