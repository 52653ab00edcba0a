"""Which counts on a diagram give the marginals, whatever does the counting."""

from collections.abc import Callable
from typing import Any

import numpy as np

from psi_exact.base.arrays import LOGS, Arithmetic, Array
from psi_exact.base.budget import QUICK, Budget
from psi_exact.base.errors import TooLargeError
from psi_exact.engines.diagrams.counting import ArrayCounter, Counter
from psi_exact.engines.diagrams.twin import BREAKS, FIXES, twin_diagram
from psi_exact.networks.causes.laws import Law, SharedCause
from psi_exact.networks.rules.coins import with_coins
from psi_exact.networks.rules.diagram import Diagram
from psi_exact.networks.rules.rule import Rule
from psi_exact.networks.scores import Joint, Marginals

SAFE_COMPLEMENT = 0.9  # below this, 1 - p keeps its digits
CANCELLED = np.log(1e-5)  # a difference this small against its terms has lost too many digits
ROUND_OFF = np.log(1e-10)  # and one this small may have lost them all

CounterMaker = Callable[[Diagram, Budget], Counter]


class DiagramCounts:
    """A diagram made ready to be scored under any prior.

    P(a change fixes) - P(it breaks) is a difference of two derivatives of one count, so a twin query is needed
    for only one of the two. It is asked for the rarer, which is impossible where `fixed` is monotone.
    """

    def __init__(
        self,
        diagram: Diagram,
        coins: Array,
        make_counter: CounterMaker,
        budget: Budget,
        numbers: Arithmetic = LOGS,
        *,
        make_recounter: CounterMaker | None = None,
    ) -> None:
        """`diagram` and `coins` are from `Diagram.in_coins`. `make_recounter` serves what only some priors ask."""
        self._coins = coins
        self._diagram, self._budget, self._numbers = diagram, budget, numbers
        self._make_recounter = make_recounter or make_counter
        self._twin: Counter | None = None
        self._recount: tuple[Array, Counter | None] | None = None
        if not diagram.layers:
            return
        rises = np.array([(layer[1:] > layer[0]).any(axis=1) for layer in diagram.layers]).T
        falls = np.array([(layer[1:] < layer[0]).any(axis=1) for layer in diagram.layers]).T
        asked = (rises | falls) & (diagram.rows >= 0)  # nothing is asked of a residual's coins
        monotone = not asked.any() or (diagram.is_ordered and not (rises & falls & asked).any())
        self._questions = np.where(rises if monotone else _mostly_fixes(diagram), BREAKS, FIXES)
        self._questions[~asked] = 0
        if not monotone:
            twin = twin_diagram(diagram, self._questions, budget)
            if twin.can_reach[0][1, 0]:
                self._twin = make_counter(twin, budget)
        self._counter = make_counter(diagram, budget)

    def joint(self, cause: Law) -> Joint:
        """One count for each state of a shared cause, which only sets other weights."""
        assert isinstance(cause, SharedCause)
        return Joint.of([self.marginals(prior, cause.prior) for prior in cause.priors], cause, self._numbers)

    def marginals(self, whole_prior: Array, asked: Array) -> Marginals:
        """Count the marginals for every value that has a chance in `asked`, even one with none in `whole_prior`."""
        rows = self._diagram.rows
        if not len(rows):
            return Marginals.constant(bool(self._diagram.root), len(whole_prior), self._numbers)
        prior, is_asked = with_coins(whole_prior, rows, self._coins), with_coins(asked, rows, self._coins)[1:] > 0
        found, labels = self.in_columns(prior, is_asked), rows >= 0
        by_label = found.fixed_if_changed[:, labels], found.unfixed_if_kept[labels], found.decides[:, labels]
        return Marginals(found.fixed, found.unfixed, rows[labels], *by_label)

    def in_columns(self, weights: Any, is_asked: Array, layers: Array | None = None) -> Marginals:
        """A column is a whole layer; or where the counter splits each layer's worlds, a part of that of `layers`."""
        numbers, n_values = self._numbers, len(is_asked) + 1
        columns = np.arange(len(self._diagram.rows)) if layers is None else layers
        fixed, fixed_if = self._counter.count(weights, 1)
        if layers is None and numbers.decode(fixed_if).max() < SAFE_COMPLEMENT:
            one: Array = np.full(1, numbers.one, dtype=numbers.dtype)
            unfixed, unfixed_if = numbers.minus(one, fixed)[0], numbers.minus(one, fixed_if)
        else:
            unfixed, unfixed_if = self._counter.count(weights, 0)
        rarer = self._twin.count(weights, 1)[1][n_values:] if self._twin else numbers.zeros(is_asked.shape)

        # Subtract on the side with the smaller terms.
        through_fixed = fixed_if[1:] <= unfixed_if[0]
        larger = np.where(through_fixed, fixed_if[1:], unfixed_if[0])
        smaller = np.where(through_fixed, fixed_if[0], unfixed_if[1:])
        subtracted = self._questions[:, columns] == BREAKS
        terms = numbers.plus(larger, rarer)
        decides = np.where(subtracted, numbers.minus(terms, smaller), rarer)

        if numbers is LOGS and (cancelled := subtracted & (decides < terms + CANCELLED) & is_asked).any():
            # The scores divide by no less than `larger`. Against that, round-off is harmless unless `rarer` dwarfs it.
            is_needed = bool((cancelled & (larger < terms + CANCELLED) & (larger > -np.inf)).any())
            wanted = np.zeros(self._questions.shape, dtype=bool)
            np.logical_or.at(wanted.T, columns, cancelled.T)
            if direct := self._direct(wanted, is_needed):
                decides[cancelled] = direct.count(weights, 1)[1][n_values:][cancelled]
            else:
                decides[cancelled & ((decides < larger + ROUND_OFF) | (larger == -np.inf))] = -np.inf
        return Marginals(fixed, unfixed, self._diagram.rows[columns], fixed_if[1:], unfixed_if[0], decides)

    def _direct(self, wanted: Array, is_needed: bool) -> Counter | None:
        """A twin query with no subtraction, if it is needed or quick. The last one is kept for the next prior."""
        last = self._recount
        if last and np.array_equal(last[0], wanted) and (last[1] or not is_needed):
            return last[1]
        budget = self._budget if is_needed else QUICK
        try:
            counter = self._make_recounter(twin_diagram(self._diagram, wanted * FIXES, budget), budget)
        except TooLargeError:
            if is_needed:
                raise
            counter = None
        self._recount = wanted, counter
        return counter


def counts_in_arrays(rule: Rule, n_values: int, budget: Budget) -> DiagramCounts:
    """The circuit's queries without the circuit, in a tenth of its memory."""
    return DiagramCounts(*rule.diagram(budget).in_coins(n_values), lambda part, _: ArrayCounter(part), budget)


def _mostly_fixes(diagram: Diagram) -> Array:
    """For each value but 0 in each layer, whether it fixes the error in more worlds than it breaks."""
    n_values = len(diagram.layers[0])
    _, fixed_if = ArrayCounter(diagram).count(np.full((n_values, len(diagram.layers)), 1 / n_values), 1)
    return np.asarray(fixed_if[1:] > fixed_if[0])
