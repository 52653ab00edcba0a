"""Plain rejection sampling: worlds from the prior, shared by all rows, with only the fixed ones looked into."""

import numpy as np

from psi_exact.base.arrays import Array, log
from psi_exact.engines.sampling.estimates import CONFIDENCE, Estimate, Sample, interval
from psi_exact.networks.events import Event
from psi_exact.networks.laws import Law
from psi_exact.networks.priors import in_doubt
from psi_exact.networks.worlds import batch_sizes, draw


def by_rejection(event: Event, law: Law, samples: int, rng: np.random.Generator) -> Sample:
    if not law.is_independent:
        return _with_shared_causes(event, law, samples, rng)
    prior = event.column_prior(law.prior)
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


def _with_shared_causes(event: Event, law: Law, samples: int, rng: np.random.Generator) -> Sample:
    """A wrong label is evidence on the others, so it cannot stand for an intervention: every label is forced too."""
    prior, is_label = event.column_prior(law.prior), event.rows >= 0
    (n_values, n_rows), is_doubted = prior.shape, in_doubt(prior) & is_label
    changes = np.where(is_doubted, prior[1:], 1)
    causes, unmoved = np.zeros((n_values - 1, n_rows), dtype=np.int64), np.zeros(law.prior.shape[1], dtype=np.int64)
    wrong_and_fixed, decisive, kept_and_decisive, kept_and_unfixed = np.zeros((4, n_rows), dtype=np.int64)
    n_fixed, in_states = 0, np.zeros(law.n_states)
    for size in batch_sizes(samples, max(n_rows, len(unmoved))):
        states, labels = law.draw_with_states(size, rng)
        worlds = draw(prior, size, rng)  # for the residuals' coins
        worlds[:, is_label] = labels[:, event.rows[is_label]]
        fixed, returns, other = event.holds(worlds), ~event.holds_if(worlds, 0, is_doubted), draw(changes, size, rng)
        decides = np.zeros(worlds.shape, dtype=bool)
        for value in range(1, n_values):
            decides |= (other == value - 1) & returns & event.holds_if(worlds, value, prior[value] > 0)
            causes[value - 1] += ((worlds == value) & returns)[fixed].sum(axis=0)
        wrong_and_fixed += np.count_nonzero(worlds[fixed], axis=0)
        unmoved += np.count_nonzero(labels[fixed], axis=0)
        decisive += decides.sum(axis=0)
        kept_and_decisive += (decides & (worlds == 0)).sum(axis=0)
        kept_and_unfixed += (worlds[~fixed] == 0).sum(axis=0)
        n_fixed, in_states = n_fixed + int(fixed.sum()), in_states + np.bincount(states[fixed], None, len(in_states))

    def counted(hits: Array, trials: Array | int) -> Estimate:
        return Estimate.counted(hits, np.full(hits.shape, trials))

    estimates = {
        "ps": counted(causes.sum(axis=0), wrong_and_fixed),
        "pn": counted(kept_and_decisive, kept_and_unfixed),
        "pns": counted(decisive, samples),
        "posterior": counted(wrong_and_fixed, n_fixed),
        "blame": counted(causes.sum(axis=0), n_fixed),
    }
    p_fixed = counted(np.array([n_fixed]), samples)
    given_fixed = counted(unmoved, n_fixed), in_states / max(n_fixed, 1) if law.n_states > 1 else None
    return Sample(estimates, p_fixed, float(log(p_fixed.value)[0]), log(causes), samples, n_fixed, *given_fixed)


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
