"""Counting how often a method asks the model or the network, so that none can spend more than it shows."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import wraps
from threading import local
from typing import Any
from unittest.mock import patch

from psi_exact.base.errors import InputError
from psi_exact.networks.rules.diagram import Diagram
from psi_exact.networks.rules.events import DiagramEvent, ResidualEvent, SumEvent
from psi_exact.networks.rules.residual_threshold import ResidualThreshold
from psi_exact.networks.rules.threshold import Threshold
from psi_exact.validation.recipes import Recipe
from psi_exact.validation.value_case import ValueCase

Price = Callable[..., int]


def _each_world(*arguments: Any, **keywords: Any) -> int:
    return len((*arguments, *keywords.values())[0])


RULES, EVENTS = (Diagram, Threshold, ResidualThreshold), (DiagramEvent, ResidualEvent, SumEvent)
# What a method's arguments cost. A world with one label changed is a call too, however quickly it is decided.
PRICES: list[tuple[tuple[type, ...], str, Price]] = [
    (RULES, "outcomes", _each_world),
    (RULES, "p_fixed_given", _each_world),
    (EVENTS, "holds", _each_world),
    (EVENTS, "holds_after", lambda worlds, which, *_: len(which)),
    (EVENTS, "holds_if", lambda worlds, value, possible: int(((worlds != value) & possible).sum())),
    ((Recipe,), "fixed", _each_world),
    ((ValueCase,), "worth", _each_world),
]


class Meter:
    """A call that another call makes, as `worth` fits the model, is not counted again."""

    def __init__(self) -> None:
        self.calls, self._thread = 0, local()

    def metered(self, method: Callable[..., Any], price: Price) -> Callable[..., Any]:
        @wraps(method)
        def counted(owner: Any, *arguments: Any, **keywords: Any) -> Any:
            if getattr(self._thread, "is_inside", False):
                return method(owner, *arguments, **keywords)
            self._thread.is_inside = True
            try:
                return method(owner, *arguments, **keywords)
            finally:
                self._thread.is_inside = False
                with suppress(TypeError, IndexError):  # the method itself says what is wrong with its arguments
                    self.calls += price(*arguments, **keywords)

        return counted


@contextmanager
def counting(case: Any) -> Iterator[Meter]:
    """The methods are wrapped on their classes, since a method under test fits its own copies of the model."""
    meter, prices = Meter(), list(PRICES)
    with suppress(InputError):  # an invented case has no model
        model = case.model if isinstance(case, ValueCase) else case.recipe.model
        prices.append(((type(model),), "fit", lambda *_, **__: 1))
    with ExitStack() as patches:
        for kinds, name, price in prices:
            for kind in kinds:
                patches.enter_context(patch.object(kind, name, meter.metered(getattr(kind, name), price)))
        yield meter
