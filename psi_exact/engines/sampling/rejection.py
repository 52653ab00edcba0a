"""Plain rejection sampling: worlds from the prior, shared by all rows, with only the fixed ones looked into."""

import numpy as np

from psi_exact.base.arrays import Array, log
from psi_exact.engines.sampling.estimates import CONFIDENCE, Estimate, Sample, interval
from psi_exact.networks.events import Event
from psi_exact.networks.worlds import batch_sizes, draw


def by_rejection(event: Event, prior: Array, samples: int, rng: np.random.Generator) -> Sample:
    n_values, n_rows = prior.shape
    changed, changed_and_fixed = np.zeros((2, n_rows), dtype=np.int64)
    causes = np.zeros((n_values, n_rows), dtype=np.int64)
    drawn = n_fixed = 0
    for size in batch_sizes(samples, n_rows):
        wanted = drawn + size
        for worlds in event.affordable(draw(prior, size, rng)):
            accepted = worlds[event.holds(worlds)]
            columns, which = np.nonzero(accepted.T)
            returns = ~event.holds_after(accepted, which, columns, 0)
            np.add.at(causes, (accepted[which, columns][returns], columns[returns]), 1)
            changed += np.count_nonzero(worlds, axis=0)
            changed_and_fixed += np.bincount(columns, minlength=n_rows)
            drawn, n_fixed = drawn + len(worlds), n_fixed + len(accepted)
        if drawn < wanted:
            break
    cause, fixed = causes.sum(axis=0), np.full(n_rows, n_fixed)
    pns = Estimate.counted(cause, changed)
    unfixed_if_kept = Estimate.counted((drawn - changed) - (fixed - changed_and_fixed), drawn - changed)
    estimates = {
        "ps": Estimate.counted(cause, changed_and_fixed),
        "pn": _quotient(pns, unfixed_if_kept),
        "pns": pns,
        "posterior": Estimate.counted(changed_and_fixed, fixed),
        "blame": Estimate.counted(cause, fixed),
    }
    p_fixed = Estimate.counted(np.array([n_fixed]), np.array([drawn]))
    return Sample(estimates, p_fixed, float(log(p_fixed.value)[0]), log(causes[1:]), drawn, n_fixed)


def _quotient(top: Estimate, bottom: Estimate) -> Estimate:
    """`pn` is `pns` over P(not fixed(Y[i:=y])). Those are counted in different worlds, and need no more refits."""
    each = (1 + CONFIDENCE) / 2
    top_low, top_high = interval(top.hits, top.accepted, each)
    bottom_low, bottom_high = interval(bottom.hits, bottom.accepted, each)
    accepted = np.where(top.accepted > 0, bottom.hits, 0)
    divisor = np.where(accepted > 0, bottom.value, np.inf)
    value = top.value / divisor
    stderr = np.hypot(top.stderr, value * bottom.stderr) / divisor
    low = np.where(accepted > 0, np.minimum(top_low / bottom_high, 1), 0.0)
    high = top_high / np.maximum(bottom_low, top_high)
    return Estimate(np.minimum(value, 1), stderr, accepted, low, high, np.full(len(value), np.nan))
