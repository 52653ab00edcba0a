"""Groups in a long table, where the sum is smooth even with any one group left out. Then few frequencies matter.

A group's transform is the mixture of those in its states. Each row is divided out of its own state's, as in
`spectrum.py`, whose bound on round-off holds here too. Only to restore a group does it take that group's distribution.
"""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy import sparse

from psi_exact.base.arrays import FLOATS, LARGEST_LOG, Array, log
from psi_exact.base.budget import Budget, Work
from psi_exact.engines.lifted.marginals import PROMISED
from psi_exact.engines.lifted.tails import require_room
from psi_exact.engines.lifted.transform import kernel
from psi_exact.engines.lifted.transform.frequencies import frequencies_that_matter
from psi_exact.engines.lifted.transform.roots import staircase_kernel, turns
from psi_exact.engines.lifted.transform.spectrum import DIRECT_PER_TERM, at_each_shift, bare_terms, round_off
from psi_exact.engines.lifted.untilted import UntiltedSum, is_clear_of, is_plain
from psi_exact.networks.causes.groups import GroupedLaw
from psi_exact.networks.reach import NEGLIGIBLE
from psi_exact.networks.rules.rule import SumRule
from psi_exact.networks.scores import Joint, summed_over_states
from psi_exact.networks.sums import changed_sums
from psi_exact.networks.tilting import Window
from psi_exact.networks.worlds import log_unchanged

FEWEST_ROWS = 500  # fewer are seldom smooth, and the tree of sums is quick for them
MOST_FREQUENCIES = 2000  # past these too, the tree is about as quick
RATES = np.outer([-1, 1], 12 * 0.75 ** np.arange(16))  # per standard deviation, for Chernoff's bounds
LEAST_CELL = 1e-26  # the ends of a group's distribution are cut off below this, which in all is negligible
LEFT_OUT = math.exp(2 - NEGLIGIBLE)  # the chance of those ends, and of the sums outside the window
ROUNDINGS_PER_GROUP = 4


@dataclass(frozen=True, eq=False)
class _Count:
    """In one state of the cause. `tails` is P(fixed) in each group state, with each row forced to each value."""

    fixed: float
    tails: Array
    error: float
    causes: Array
    wrong_and_fixed: Array


def smooth_joint(rule: SumRule, law: GroupedLaw, budget: Budget, with_rows: bool) -> Joint | None:
    """For a simplified rule. None where the sum is not smooth, or round-off could pass what is promised."""
    if not (found := _counted(rule, law, budget, None)):
        return None
    sums, counts, groups = found
    worst = max(count.error for count in counts)
    joint = _of_rows(counts, sums, law, worst)
    if with_rows and not is_clear_of(joint, worst / PROMISED, sums.tally, sums.prior):
        return None
    return replace(joint, groups=groups)


def smooth_group(rule: SumRule, law: GroupedLaw, budget: Budget, only: int) -> tuple[Array, Array] | None:
    """`Joint.groups`, right for one group alone. The sum need only be smooth without that one."""
    found = _counted(rule, law, budget, only)
    return found and found[2]


def _counted(
    rule: SumRule, law: GroupedLaw, budget: Budget, only: int | None
) -> tuple["_SmoothSums", list[_Count], tuple[Array, Array]] | None:
    if len(rule.rows) < FEWEST_ROWS or not all(map(is_plain, (law.cause.chances, law.chances, law.priors))):
        return None
    log_kept = law.groups.totals(log_unchanged(np.moveaxis(law.priors, 2, 0)).clip(-LARGEST_LOG))
    some_wrong = -(law.chances * np.expm1(log_kept)).sum(axis=1)
    # A state in which a group has no wrong label adds nothing to its scores.
    states = np.arange(len(some_wrong)) if only is None else np.flatnonzero(some_wrong[:, only])
    # A residual stays out of the world with no change, so that world must be negligible without any one group.
    likeliest = log_kept[states].max(axis=1)
    without = likeliest.sum(axis=1) - (likeliest.min(axis=1) if only is None else likeliest[:, only])
    if not len(states) or (rule.residuals and without.max() > -NEGLIGIBLE):
        return None
    sums, counts = _SmoothSums(rule, law, budget, only), []
    for state in states:
        if (count := sums.counted(sums.priors[state], some_wrong[state])) is None:
            return None
        counts.append(count)

    chances, worst = law.cause.chances[states], max(count.error for count in counts)
    causes, wrong = (chances @ [getattr(count, name) for count in counts] for name in ("causes", "wrong_and_fixed"))
    errors = 2 * worst * (chances @ some_wrong[states]) + LEFT_OUT
    helps = sums.tally.helps.any(axis=0) & sums.prior[1:].any(axis=0)
    if (wrong < 3 * errors / PROMISED)[np.intersect1d(law.groups.of_row[sums.rows[helps]], sums.asked)].any():
        return None
    return sums, counts, (log(np.where(causes > errors, causes, 0)), log(wrong.clip(0)))


def _of_rows(counts: list[_Count], sums: "_SmoothSums", law: GroupedLaw, error: float) -> Joint:
    found = [sums.tally.marginals(0, tails, sums.rows, error) for count in counts for tails in count.tails]
    of_groups = law.chances.take(law.groups.of_row[sums.rows], axis=1)
    chances = np.multiply.outer(law.cause.chances, of_groups).reshape(len(found), -1)
    weights = chances[:, None] * sums.priors.reshape(len(found), *sums.prior.shape)
    fixed_in = law.cause.chances * np.clip([count.fixed for count in counts], 0, 1)
    fixed = min(float(fixed_in.sum()), 1.0)
    return Joint(
        fixed,
        1 - fixed,
        sums.rows,
        *summed_over_states(found, weights, chances, sums.prior, FLOATS),
        unmoved=np.zeros(len(sums.rows)),
        cause_given_fixed=None if law.cause.is_independent else FLOATS.ratio(fixed_in, fixed),
        numbers=FLOATS,
    )


class _SmoothSums:
    """The `rows` stand group after group, the lightest first. A state's priors are group states x values x rows.

    If `only` one group is asked about, the rows' tails are not counted.
    """

    def __init__(self, rule: SumRule, law: GroupedLaw, budget: Budget, only: int | None) -> None:
        self._only, self.asked = only, np.arange(law.groups.count) if only is None else np.array([only])
        of_row, plain = law.groups.of_row, rule.plain_threshold
        weights = plain.on_all(len(of_row)).weights
        ranges = np.ptp(weights, axis=0)
        budget.require(Work.SPECTRUM, float(ranges.sum(dtype=float)))
        self.rows = np.lexsort((ranges, of_row))
        self.prior, self.priors = law.prior.take(self.rows, axis=-1), law.priors.take(self.rows, axis=-1)
        self.tally, self._shares, self._budget = UntiltedSum(weights.take(self.rows, axis=1)), law.chances, budget
        self._edges = np.searchsorted(of_row[self.rows], np.arange(law.groups.count + 1))
        self._groups = [slice(*ends) for ends in pairwise(self._edges.tolist())]
        self._changes, self._widest = self.tally.changes, int(ranges.max())
        self._staircase = rule.staircase

    def counted(self, priors: Array, some_wrong: Array) -> _Count | None:
        """`some_wrong` is each group's chance of holding a wrong label."""
        priors = np.array([self.tally.merged(prior) for prior in priors])
        window, mean = self._window(priors)
        low, base, high = self._staircase.at(np.array([window.first, round(mean), window.last])).tolist()
        if low == high:
            return _Count(low, np.full((*priors.shape[:2], 1), low), LEFT_OUT, 0 * some_wrong, low * some_wrong)
        require_room(window, self._budget)
        if not (audible := self._audible(priors, size := window.size)):
            return None
        frequencies, bounds = audible
        self._budget.require(Work.PRODUCTS, priors.size * len(frequencies) / DIRECT_PER_TERM)

        of_staircase = staircase_kernel(frequencies, self._staircase, window, base)
        terms, sizes = bare_terms(of_staircase, frequencies, bounds, window.first, size)
        total, without, tails, drift = self._by_frequency(priors, frequencies, terms, size)
        causes, wrong_and_fixed = self._restored(priors, frequencies, without, size)
        error = sum(round_off(sizes, drift, size))
        return _Count(total + base, tails + base, error, causes, wrong_and_fixed + base * some_wrong)

    def _by_frequency(
        self, priors: Array, frequencies: Array, terms: Array, size: int
    ) -> tuple[float, Array, Array, Array]:
        """The tail; the terms with each group left out; the rows' tails; and the drift."""
        masses = self._changes.masses(priors[:, 1:].max(axis=0))
        steps, longest, drift = kernel.in_lines(turns(self._changes.distinct, frequencies, size), masses)
        parts = {
            (state, group): (self._changes.places[:, rows].copy(), prior[1:, rows].copy())
            for state, prior in enumerate(priors)
            for group, rows in enumerate(self._groups)
        }
        products, n_far = np.empty((*self._shares.shape, len(frequencies)), complex), np.empty(self._shares.shape)
        for at, part in parts.items():
            products[at], n_far[at] = kernel.product(steps, longest, *part)
        mixtures = np.einsum("sg,sgf->gf", self._shares, products)
        without, tails = terms * _without_each(mixtures), np.zeros(priors.shape)
        for (state, group), part in parts.items() if self._only is None else ():
            own = np.zeros((priors.shape[1], part[0].shape[1]))
            kernel.add_tails(own, kernel.parts(without[group] * products[state, group]), steps, *part)
            tails[state, :, self._groups[group]] = own
        drift += math.sqrt(n_far.max(axis=0).sum() + ROUNDINGS_PER_GROUP * len(mixtures))
        return float((without[0] * mixtures[0]).real.sum()), without, tails, drift

    def _restored(self, priors: Array, frequencies: Array, without: Array, size: int) -> tuple[Array, Array]:
        """For each group, where it changes a label: how much the tail falls if its sum is taken away, and the tail."""
        falls, tails = np.zeros((2, len(self._groups)))
        for group in self.asked:
            view = at_each_shift(without[group], frequencies, size)  # at -x, if the group adds x
            rows = self._groups[group]
            weights = self.tally.weights[:, rows].copy()
            for share, prior in zip(self._shares[:, group], priors, strict=True):
                first, changed = changed_sums(weights, prior[:, rows].copy(), LEAST_CELL / max(share, LEAST_CELL))
                seen, above = view[(-first - np.arange(len(changed))) & (size - 1)], max(1 - first, 0)
                tails[group] += share * (changed @ seen)
                falls[group] += share * (changed[above:] @ (seen[above:] - view[0]))
        return falls, tails

    def _by_group(self, chances: Array) -> sparse.csr_array:
        """Add up a table of changes x rows into one of groups x distinct weights."""
        cells = chances.T.ravel(), self._changes.places.T.ravel(), self._edges * len(chances)
        return sparse.csr_array(cells, (len(self._groups), len(self._changes.distinct)))

    def _window(self, priors: Array) -> tuple[Window, float]:
        """The likely sums, also with one group in a given state or left out, and one row forced; and the mean sum."""
        masses, weights = [self._by_group(prior[1:]) for prior in priors], self._changes.distinct.astype(float)
        moments = np.array([weights, weights**2]).T
        mean, square = np.einsum("sg,sgm->m", self._shares, [mass @ moments for mass in masses])
        rates = RATES / max(math.sqrt(square), RATES.max() * self._widest / LARGEST_LOG * 2)
        # A row's cumulant is at most its mean of exp(rate x weight) - 1.
        cumulants = np.array([mass @ np.expm1(np.outer(weights, rates)) for mass in masses])
        mixed = np.logaddexp.reduce(cumulants + log(self._shares)[..., None], axis=0)
        most = mixed.sum(axis=0) + (cumulants.max(axis=0).clip(0) - mixed).max(axis=0)
        below, above = ((most.reshape(rates.shape) + NEGLIGIBLE) / abs(rates)).min(axis=1) + self._widest + 1
        length = int(below) + int(above) + 1
        return Window(1 << length.bit_length(), -int(below), length), mean

    def _audible(self, priors: Array, size: int) -> tuple[Array, Array] | None:
        """The frequencies that matter with any one group left out, and a bound there on the others' transform."""
        masses = self._by_group((priors[:, :1] * priors[:, 1:]).min(axis=0))
        # Whichever group is left out, one of these parts stays whole.
        is_odd = masses.sum(axis=1).argsort(kind="stable").argsort() % 2
        parts = [is_odd, 1 - is_odd] if self._only is None else [1 * (np.arange(len(is_odd)) != self._only)]
        frequencies = np.unique(
            np.concatenate([frequencies_that_matter(self._changes, part @ masses, size)[0] for part in parts])
        )
        if len(frequencies) > MOST_FREQUENCIES:
            return None
        by_group = masses @ -turns(self._changes.distinct, frequencies, size).real
        damping = by_group.sum(axis=0) - by_group[self.asked].max(axis=0)
        return frequencies[damping < NEGLIGIBLE], np.exp(-damping[damping < NEGLIGIBLE])


def _without_each(factors: Array) -> Array:
    """For each line, the product of all the others."""
    ones = np.ones_like(factors[:1])
    before, after = (np.vstack([ones, lines[:-1]]).cumprod(axis=0) for lines in (factors, factors[::-1]))
    return np.asarray(before * after[::-1])
