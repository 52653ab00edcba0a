"""From a model, its data and a test row to a network: exact for refits where that fits, else a gray box."""

import math
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.budget import QUICK, Budget, Work, advised
from psi_exact.base.errors import (
    InputError,
    Option,
    PsiError,
    TooLargeError,
    UnrepeatableError,
    UnsupportedError,
    require_choice,
    require_whole,
    some,
)
from psi_exact.encoders import catalogue
from psi_exact.encoders.gray.margins import RESOLUTION, GrayBox, rounded
from psi_exact.encoders.prior import Prior
from psi_exact.encoders.refit.every_world import ALWAYS_REFITTED, EveryWorld
from psi_exact.learners import inputs
from psi_exact.learners.predicting import class_scores
from psi_exact.learners.queries import Queries, Query, predictions
from psi_exact.learners.training import Training
from psi_exact.networks.network import Network
from psi_exact.networks.rule import Rule

EXACT_FOR = ("auto", "refit", "gray-box")
TWIN_ALLOWANCE = 3  # twin queries make a diagram this many times dearer to score
T = TypeVar("T")


@dataclass(frozen=True)
class Options:
    exact_for: str
    resolution: int | None
    budget: float | None
    n_jobs: int | None

    def __post_init__(self) -> None:
        require_choice("exact_for", self.exact_for, EXACT_FOR)
        Budget.of(self.budget)
        if self.resolution is not None:
            require_whole("resolution", self.resolution, 1, 10**9)
        if self.n_jobs is not None and (not isinstance(self.n_jobs, Integral) or self.n_jobs == 0):
            raise InputError(f"n_jobs must be a whole number other than 0, not {self.n_jobs!r}.")


class Encoder:
    """Networks for several test rows. The work that they share is done once."""

    def __init__(self, training: Training, queries: Queries, prior: Prior, options: Options) -> None:
        self.training, self.queries, self.prior, self.options = training, queries, prior, options
        self._refit_queries = Queries(training, queries.X, queries.expected, queries.predicted)
        self._made: dict[object, Any] = {}

    def network(self, position: int) -> Network:
        query, options = self.queries[position], self.options
        if options.exact_for == "gray-box":
            return self._gray(query)
        if options.exact_for == "refit":
            return self._refit(query, Budget.of(options.budget))
        try:
            return self._refit(query, QUICK if options.budget is None else Budget.of(options.budget), True)
        except (TooLargeError, UnsupportedError):
            pass
        try:
            return self._gray(query)
        except UnsupportedError as error:
            no_gray_box = f"{error} "
        return self._refit(query, Budget.of(options.budget), no_gray_box=no_gray_box)

    def quickest_for(self, queries: Queries) -> "Encoder":
        """An encoder for other test rows, which takes the gray box if there is one."""
        other = Encoder(self.training, queries, self.prior, replace(self.options, exact_for="auto"))
        with suppress(UnsupportedError):
            other._made["gray"] = self._gray_box()
            other.options = replace(self.options, exact_for="gray-box")
        return other

    def refit_query(self, position: int) -> Query:
        """A test row, to be put to refits of the seeded model."""
        return self._refit_queries[position]

    def gray_network(self, position: int) -> Network:
        return self._gray(self.queries[position])

    def for_suspects(self, position: int, rows: Array) -> Network:
        """Exact for refits, with all labels but those of `rows` held as observed."""
        query = self.queries[position]
        alone = Queries(self.training, query.x, np.array([query.expected]), np.array([query.predicted]))
        return Encoder(self.training, alone, self.prior.only(rows), replace(self.options, exact_for="refit")).network(0)

    def _once(self, key: object, make: Callable[[], T]) -> T:
        """A shared encoder, or the refusal that making it ended in."""
        if key not in self._made:
            try:
                self._made[key] = make()
            except (TooLargeError, UnsupportedError) as error:
                self._made[key] = type(error)(*error.args)
        made: T = self._made[key]
        if isinstance(made, PsiError):
            raise type(made)(*made.args)
        return made

    def _refit(self, query: Query, budget: Budget, optional: bool = False, no_gray_box: str = "") -> Network:
        training, prior, queries = self.training, self.prior, self._refit_queries
        query = queries[query.position]
        not_modelled, most_worlds = "", budget.limit(Work.TABLE_CELLS) / 500
        try:
            try:
                encoder = self._once(("modelled", budget), lambda: catalogue.refit_encoder(training, prior, budget))
                rule = encoder.rule(query)
            except UnsupportedError as error:
                not_modelled, most_worlds = (
                    f"{error} Each world takes a refit. ",
                    ALWAYS_REFITTED * budget.scale,
                )
                refits = self._once(budget, lambda: EveryWorld(queries, prior, budget, self.options.n_jobs))
                rule = refits.rule(query)
            if optional:
                budget.require(Work.DIAGRAM_NODES, TWIN_ALLOWANCE * rule.size * prior.n_classes / 2)
        except TooLargeError as error:
            fitting = max(int(math.log(max(most_worlds, 1)) / math.log(prior.n_classes) + 1e-9), 1)
            others = [] if no_gray_box else [(Option("exact_for", "gray-box"),), (Option("suspects", 10),)]
            fewer = f"about {min(fitting, len(prior.rows) - 1)} labels in doubt (a prior of 0 for the others)"
            cause = f"{no_gray_box}{not_modelled}Refits with {len(prior.rows):,} labels in doubt are past the budget. "
            raise advised(type(error)(cause, *error.args), *others, (fewer,)) from None
        if _holds_as_observed(rule) != (query.predicted == query.expected):
            raise UnrepeatableError(
                "A refit on the observed labels does not repeat the model's own prediction, so its refits "
                "cannot be explained. Give each random part of it a random_state."
            )
        return self._network(rule, "refit")

    def _gray_box(self) -> GrayBox:
        return self._once("gray", lambda: catalogue.gray_box(self.queries.training, self.prior))

    def _gray(self, query: Query) -> Network:
        box = self._gray_box()
        rival = query.predicted
        if rival == query.expected:
            scores = class_scores(self.queries.training.classifier, query.features)[0]
            rival = int(np.argmax(np.where(np.arange(len(scores)) == rival, -np.inf, scores)))
        resolution = int(self.options.resolution or RESOLUTION)
        rule, was_rounded = rounded(box.margin(query, rival), query, rival, self.prior, resolution)
        rival_name = self.training.classes[rival].item()
        return self._network(rule, "gray-box", rival_name, resolution if was_rounded else None)

    def _network(self, rule: Rule, exact_for: str, rival: Any = None, resolution: int | None = None) -> Network:
        prior, classes = self.prior, self.training.classes
        return Network(rule, classes, prior.observed, prior.by_value, prior.covered, exact_for, rival, resolution)


def _holds_as_observed(rule: Rule) -> bool:
    return bool(rule.outcomes(np.zeros((1, 1 + rule.rows.max(initial=0)), dtype=np.intp))[0])


def explained_model(training: Training, X: Any, exact_for: str) -> tuple[Training, Array]:
    """The fit whose predictions are explained, and those predictions. It is the caller's wherever it can be."""
    theirs = predictions(training.as_drawn(), X)
    if training.drawn is None or (exact_for != "refit" and catalogue.has_gray_box(training)):
        return training.as_drawn(), theirs
    ours = predictions(training, X)
    if (ours != theirs).any():
        warnings.warn(
            f"The model was fitted with random_state=None, so its refit with random_state={training.seed} is "
            f"explained instead. They differ on the test rows at {some(np.flatnonzero(ours != theirs).tolist())}.",
            stacklevel=4,
        )
    return training, ours


def encode(
    model: Any,
    X_train: Any,
    y_train: Any,
    x: Any,
    expected: Any,
    prior: Any = 0.1,
    resolution: int | None = None,
    *,
    exact_for: str = "auto",
    sample_weight: Any = None,
    budget: float | None = None,
    n_jobs: int | None = None,
    random_state: int = 0,
) -> Network:
    """The network in which `fixed` means that `model` predicts `expected` for the test row `x`.

    The arguments are those of `psi_exact.explain`, but `prior` cannot be "auto". The prior sets a gray box's
    grid and expansion point, and rows with a prior of 0 fold into constants. The network can then be scored
    under any prior that doubts no folded row.
    """
    options = Options(exact_for, resolution, budget, n_jobs)
    training = Training(model, X_train, y_train, sample_weight, random_state)
    prior = Prior.for_reweighting(training.observed, training.read_prior(prior))
    x = inputs.one_row(x, X_train)
    if np.size(expected) != 1:
        raise InputError(f"expected must be one class, not {expected!r:.60}.")
    wanted = inputs.class_codes(np.ravel(expected), training.classes, "expected")
    explained, predicted = explained_model(training, x, exact_for)
    return Encoder(training, Queries(explained, x, wanted, predicted), prior, options).network(0)
