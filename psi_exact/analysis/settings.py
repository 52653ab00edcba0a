"""The options that all the calls share."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import KW_ONLY, dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from sklearn import config_context, get_config

from psi_exact.base.errors import InputError, Option, require_choice, require_whole
from psi_exact.encoders.encoder import Options
from psi_exact.networks.plans import ENGINES
from psi_exact.noise.joined import Trust


@dataclass(frozen=True, eq=False)
class Settings:
    """`psi_exact.explain` describes each. What needs no data to check is checked here, before any fit."""

    prior: Any = "auto"
    trusted: tuple[Any, Any] | None = None
    exact_for: str = "auto"
    engine: str = "auto"
    resolution: int | None = None
    budget: float | None = None
    n_jobs: int | None = None
    random_state: int = 0
    _: KW_ONLY
    change: str = "label"
    sample_weight: Any = None
    fit_params: Mapping[str, Any] | None = None
    rows: Any = None
    suspects: int | None = None
    verified: Any = None
    holdout: tuple[Any, Any] | None = None
    test_weight: Any = None
    trust_test: Trust = "auto"
    noise_rate: float | None = None
    groups: Any = None
    contents: Any = None
    samples: int | None = None
    progress: Callable[[int, int], object] | None = None
    refit_progress: Callable[[int, int], object] | None = None
    first_answers: Callable[[Any], object] | None = None
    sklearn_config: dict[str, Any] = field(init=False, default_factory=get_config)

    def __post_init__(self) -> None:
        self.for_encoder()
        require_choice("change", self.change, ("label", "remove"))
        require_choice("engine", self.engine, ENGINES)
        require_whole("random_state", self.random_state, 0, 2**32 - 1)
        if self.samples is not None:
            require_whole("samples", self.samples, 1)
        for name, given in {"progress": self.progress, "refit_progress": self.refit_progress}.items():
            if given is not None and not callable(given):
                raise InputError(f"{name} must be a function of two numbers, not {given!r:.60}.")
        if self.first_answers is not None and not callable(self.first_answers):
            raise InputError(f"first_answers must be a function of a result, not {self.first_answers!r:.60}.")
        if isinstance(self.trust_test, bool | np.bool_):
            object.__setattr__(self, "trust_test", bool(self.trust_test))
        elif not (isinstance(self.trust_test, str) and self.trust_test == "auto"):
            raise InputError(f"trust_test must be True, False or 'auto', not {self.trust_test!r:.60}.")
        if self.noise_rate is not None and not (isinstance(self.noise_rate, Real) and 0 < self.noise_rate < 1):
            raise InputError(
                Option("noise_rate"), f" must be a share above 0 and below 1, such as 0.2, not {self.noise_rate!r:.60}."
            )
        if self.suspects is not None:
            require_whole("suspects", self.suspects, 1)
            if self.exact_for == "gray-box":
                raise InputError(
                    Option("suspects"),
                    " gives scores that are exact for refits, so it cannot go with ",
                    Option("exact_for", "gray-box"),
                    ".",
                )
        if self.samples is not None and self.engine != "sampling":
            raise InputError(
                Option("samples"), " belongs to ", Option("engine", "sampling"), ". The other engines draw no worlds."
            )
        if self.groups is not None and self.engine == "sampling":
            raise InputError(Option("groups"), " needs an exact engine, not ", Option("engine", "sampling"), ".")
        if isinstance(self.prior, str):
            require_choice("A prior given as text", self.prior, ["auto"])
        elif self.trusted is not None or self.trust_test is True or self.noise_rate is not None:
            raise InputError(
                Option("noise_rate") if self.noise_rate is not None else "trusted and trust_test",
                " can inform ",
                Option("prior", "auto"),
                " only, and would be ignored with this prior.",
            )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | dict.fromkeys(["progress", "refit_progress", "first_answers"])  # a callback may not pickle

    def for_encoder(self) -> Options:
        exact_for = "refit" if self.suspects is not None and self.exact_for == "auto" else self.exact_for
        return Options(exact_for, self.resolution, self.budget, self.n_jobs, self.refit_progress)

    def as_at_the_call(self) -> AbstractContextManager[None]:
        context: AbstractContextManager[None] = config_context(**self.sklearn_config)
        return context
