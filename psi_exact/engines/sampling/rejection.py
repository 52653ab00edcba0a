"""Plain rejection sampling: worlds from the prior, shared by all rows, with only the fixed ones looked into."""

import numpy as np

from psi_exact.base.arrays import Array, log
from psi_exact.engines.sampling.estimates import CONFIDENCE, Estimate, Sample, interval
from psi_exact.networks.causes.laws import Law
from psi_exact.networks.priors import in_doubt
from psi_exact.networks.rules.events import Event
from psi_exact.networks.worlds import batch_sizes, draw

FORCED_IF_DEAR = 2  # decisions a world: one label is put back, and given another value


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
            changed += np.count_nonzero(worlds, axis=0)
            changed_and_fixed += _add_causes(causes, event, accepted)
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
    """A wrong label is evidence on the others, so it cannot stand for an intervention: labels are forced too."""
    prior, is_label = event.column_prior(law.prior), event.rows >= 0
    n_values, n_rows = prior.shape
    causes, unmoved = np.zeros((n_values, n_rows), dtype=np.int64), np.zeros(law.prior.shape[1], dtype=np.int64)
    by_force, in_states, drawn = np.zeros((4, n_rows), dtype=np.int64), np.zeros(law.n_states, dtype=np.int64), 0
    wrong_and_fixed = np.zeros(n_rows, dtype=np.int64)
    for size in batch_sizes(samples, max(n_rows, len(unmoved))):
        states, labels = law.draw_with_states(size, rng)
        batch, first = draw(prior, size, rng), drawn  # its labels give way to those of the law, and its coins stay
        batch[:, is_label] = labels[:, event.rows[is_label]]
        for worlds in event.affordable(batch, further=FORCED_IF_DEAR):
            fixed = event.holds(worlds)
            accepted = drawn - first + np.flatnonzero(fixed)
            wrong_and_fixed += _add_causes(causes, event, worlds[fixed])
            unmoved += np.count_nonzero(labels[accepted], axis=0)
            in_states += np.bincount(states[accepted], minlength=len(in_states))
            by_force += _forced(event, prior, worlds, fixed, rng)
            drawn += len(worlds)
        if drawn < first + size:
            break

    def counted(hits: Array, trials: Array | int) -> Estimate:
        return Estimate.counted(hits, np.full(hits.shape, trials))

    (forced, decisive, kept_and_unfixed, kept_and_decisive), n_fixed = by_force, int(in_states.sum())
    estimates = {
        "ps": counted(causes.sum(axis=0), wrong_and_fixed),
        "pn": counted(kept_and_decisive, kept_and_unfixed),
        "pns": counted(decisive, forced),
        "posterior": counted(wrong_and_fixed, n_fixed),
        "blame": counted(causes.sum(axis=0), n_fixed),
    }
    p_fixed = counted(np.array([n_fixed]), drawn)
    given_fixed = counted(unmoved, n_fixed), in_states / max(n_fixed, 1) if law.n_states > 1 else None
    return Sample(estimates, p_fixed, float(log(p_fixed.value)[0]), log(causes[1:]), drawn, n_fixed, *given_fixed)


def _add_causes(causes: Array, event: Event, accepted: Array) -> Array:
    """Count each value whose restoring brings the error back. Returns how often each label is wrong in `accepted`."""
    columns, which = np.nonzero(accepted.T)
    returns = ~event.holds_after(accepted, which, columns, 0)
    np.add.at(causes, (accepted[which, columns][returns], columns[returns]), 1)
    return np.bincount(columns, minlength=causes.shape[1])


def _forced(event: Event, prior: Array, worlds: Array, fixed: Array, rng: np.random.Generator) -> Array:
    """For each label, how often it was forced and then decided; and the same where it was kept and not fixed."""
    doubted = np.flatnonzero(in_doubt(prior) & (event.rows >= 0))
    is_forced = np.zeros(worlds.shape, dtype=bool)
    if event.is_dear:  # one label a world
        is_forced[np.arange(len(worlds)), rng.choice(doubted, len(worlds))] = True
    else:
        is_forced[:, doubted] = True
    columns, which = np.nonzero(is_forced.T)
    other, decides = 1 + draw(prior[1:, columns], 1, rng)[0], ~event.holds_after(worlds, which, columns, 0)
    for value in range(1, len(prior)):
        asked = decides & (other == value)
        decides[asked] = event.holds_after(worlds, which[asked], columns[asked], value)
    is_kept = (worlds[which, columns] == 0) & ~fixed[which]
    return np.array(
        [
            np.bincount(columns[part], minlength=worlds.shape[1])
            for part in (slice(None), decides, is_kept, is_kept & decides)
        ]
    )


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
