"""PySDD's `apply` behind guards. Left alone it can overflow the stack or the memory, and cannot be stopped."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

from pysdd.sdd import SddManager, Vtree

from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget, Work, require_memory
from psi_exact.base.errors import TooLargeError
from psi_exact.engines.sdd.stack import on_a_deep_stack
from psi_exact.networks.plans import BYTES_PER_ELEMENT
from psi_exact.networks.worlds import count_worlds

MOST_APPLIED_VARIABLES = 8_000  # which take a stack of half a gigabyte
STEPS_PER_CALL = 3  # a call from Python costs as much as this many steps inside the library
BYTES_PER_STEP = 2 * BYTES_PER_ELEMENT  # a step makes at most one node, of two elements

T = TypeVar("T")


class Applier:
    """Builds circuits over variables 1 to n, in that order on a right-linear vtree. `applying` makes one.

    A step combines one pair of nodes. Each `apply` is let through only if the most steps that it can take are
    within what is left of the budget.
    """

    def __init__(self, n_variables: int, budget: Budget) -> None:
        self._manager = SddManager.from_vtree(Vtree(var_count=n_variables, vtree_type="right"))
        self._n_variables, self._budget, self._spent = n_variables, budget, 0.0
        self.false, self.true = self._manager.false(), self._manager.true()

    def choice(self, variable: int, if_true: Any, if_false: Any) -> Any:
        if if_true.id == if_false.id:
            return if_true
        on, off = self._manager.literal(variable), self._manager.literal(-variable)
        if variable < min(self._top(if_true), self._top(if_false)):  # nothing below is looked at
            self._spend(3 * STEPS_PER_CALL)
            return (on & if_true) | (off & if_false)
        return self.disjoin(self.conjoin(on, if_true), self.conjoin(off, if_false))

    def layer(self, variables: range, layer: Array, below: list[Any]) -> list[Any]:
        """The nodes of a diagram's layer. The first of `variables` that is true picks a branch, and none picks 0."""
        nodes = [below[child] for child in layer[0].tolist()]
        for variable, children in zip(variables[::-1], layer[:0:-1].tolist(), strict=True):
            nodes = [self.choice(variable, below[child], node) for child, node in zip(children, nodes, strict=True)]
        return nodes

    def conjoin(self, first: Any, second: Any, most_steps: float = math.inf) -> Any:
        """`most_steps` is a bound that the caller knows, such as the number of worlds."""
        return self._applied(self._manager.conjoin, first, second, most_steps)

    def disjoin(self, first: Any, second: Any, most_steps: float = math.inf) -> Any:
        return self._applied(self._manager.disjoin, first, second, most_steps)

    def branches(self, node: Any, variable: int) -> tuple[Any, Any]:
        """`node` with `variable` true and with it false. It must read no earlier variable."""
        if self._top(node) != variable:
            return node, node
        if node.is_literal():
            return (self.true, self.false) if node.literal > 0 else (self.false, self.true)
        self._spend(STEPS_PER_CALL)
        (prime, first), (_, second) = node.elements()
        return (first, second) if prime.literal > 0 else (second, first)

    def _top(self, node: Any) -> int:
        """The first variable that `node` reads. A vtree numbers its nodes from left to right."""
        if node.is_decision():
            return int(node.vtree().position()) // 2 + 1
        return abs(int(node.literal)) if node.is_literal() else self._n_variables + 1

    def _applied(self, operation: Callable[[Any, Any], Any], first: Any, second: Any, most_steps: float) -> Any:
        sizes = first.count() + 1, second.count() + 1
        most_steps = min(math.prod(sizes), most_steps, count_worlds(2, self._n_variables))
        self._budget.require(Work.APPLY_STEPS, self._spent + most_steps)
        require_memory(BYTES_PER_STEP * most_steps)
        before = self._manager.count()
        result = operation(first, second)
        self._spend(STEPS_PER_CALL + sum(sizes) + self._manager.count() - before)
        return result

    def _spend(self, steps: float) -> None:
        self._spent += steps
        self._budget.require(Work.APPLY_STEPS, self._spent)


def applying(n_variables: int, budget: Budget, build: Callable[[Applier], T]) -> T:
    """What `build` returns, which is plain data or a root for a `Weigher`: no `apply` is safe on another stack."""
    if n_variables > MOST_APPLIED_VARIABLES:
        raise TooLargeError(
            f"This needs {n_variables:,} SDD variables, and PySDD's apply is safe with {MOST_APPLIED_VARIABLES:,}."
        )

    def run() -> T | TooLargeError:
        try:
            return build(Applier(max(n_variables, 1), budget))
        except TooLargeError as refusal:
            return refusal.bare()  # its traceback would keep the manager alive

    built = on_a_deep_stack(run, n_variables, n_variables)
    if isinstance(built, TooLargeError):
        raise built
    return built
