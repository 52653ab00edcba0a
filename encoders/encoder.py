"""From a model, its data and a test row to a network: exact for refits where that fits, else a gray box."""

import warnings
from collections.abc import Callable, Hashable, Mapping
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
from psi_exact.base.notes import Pieces
from psi_exact.encoders import catalogue
from psi_exact.encoders.calibration.encoder import Encoded, GrayEncoder
from psi_exact.encoders.calibration.refits import Progress
from psi_exact.encoders.prior import Prior
from psi_exact.encoders.refit.every_world import ALWAYS_REFITTED, EveryWorld
from psi_exact.learners import inputs
from psi_exact.learners.alternatives import Alternatives
from psi_exact.learners.queries import Queries, Query, predictions
from psi_exact.learners.training import Training
from psi_exact.networks.network import Network
from psi_exact.networks.rules.rule import Rule

EXACT_FOR = ("auto", "refit", "gray-box")
TWIN_ALLOWANCE = 3  # twin queries make a diagram this many times dearer to score
CELLS_PER_WORLD = 500  # in the truth table of a typical modelled refit, for advice only
USUAL_SUSPECTS = 10  # a shortlist that is quick to refit in every world
FINEST_RESOLUTION = 10**9  # keeps the sum of a large table's weights within 64 bits
T = TypeVar("T")


@dataclass(frozen=True)
class Options:
    exact_for: str
    resolution: int | None
    budget: float | None
    n_jobs: int | None
    refit_progress: Progress | None = None

    def __post_init__(self) -> None:
        require_choice("exact_for", self.exact_for, EXACT_FOR)
        Budget.of(self.budget)
        if self.resolution is not None:
            require_whole("resolution", self.resolution, 1, FINEST_RESOLUTION)
        if self.n_jobs is not None and (not isinstance(self.n_jobs, Integral) or self.n_jobs == 0):
            raise InputError(Option("n_jobs"), f" must be a whole number other than 0, not {self.n_jobs!r}.")

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"refit_progress": None}  # a callback may not pickle


class _Shared:
    """What serves all the test rows is made once. So is a refusal to make it, which may have taken as long."""

    def __init__(self) -> None:
        self._made: dict[Hashable, Any] = {}

    @property
    def made(self) -> list[Any]:
        return list(self._made.values())

    def get(self, name: Hashable, make: Callable[[], T]) -> T:
        if name not in self._made:
            try:
                self._made[name] = make()
            except (TooLargeError, UnsupportedError) as refusal:
                self._made[name] = refusal.bare()
        made: T = self._made[name]
        if isinstance(made, PsiError):
            raise made.bare()
        return made


class Encoder:
    """Networks for several test rows. The work that they share is done once."""

    def __init__(self, training: Training, queries: Queries, prior: Prior, options: Options) -> None:
        self.training, self.queries, self.prior, self.options = training, queries, prior, options
        self.gray = GrayEncoder(training, queries, prior, options.resolution, options.n_jobs, options.refit_progress)
        self.alternatives: Alternatives = training
        self._refit_queries = Queries(training, queries.X, queries.expected, queries.predicted)
        self._shared = _Shared()

    def network(self, position: int) -> Network:
        return self.refit_network(position) or self.gray_box(position).network

    def gray_box(self, position: int, as_sketch: bool = False) -> Encoded:
        return self.gray.encoded(position, as_sketch=as_sketch)

    def refit_network(self, position: int) -> Network | None:
        """The network that is exact for refits. None where the options leave this test row to the gray box."""
        query, options = self.queries[position], self.options
        if options.exact_for == "refit":
            return self._refit(query, Budget.of(options.budget))
        if options.exact_for == "auto":
            with suppress(TooLargeError, UnsupportedError):
                return self._refit(query, QUICK if options.budget is None else Budget.of(options.budget), True)
        return None

    def n_refits(self, network: Network) -> int:
        """How many real refits stand behind one of its networks. The test rows share them."""
        return self.gray.n_refits if network.exact_for == "gray-box" else self.n_in_every_world

    @property
    def n_in_every_world(self) -> int:
        return sum(made.n_refits for made in self._shared.made if isinstance(made, EveryWorld))

    def refit_query(self, position: int) -> Query:
        """A test row, to be put to refits of the seeded model."""
        return self._refit_queries[position]

    def for_suspects(self, position: int, rows: Array) -> Network:
        """Exact for refits, with all labels but those of `rows` held as observed."""
        query = self.queries[position]
        alone = Queries(self.training, query.x, np.array([query.expected]), np.array([query.predicted]))
        return Encoder(self.training, alone, self.prior.only(rows), replace(self.options, exact_for="refit")).network(0)

    def _refit(self, query: Query, budget: Budget, optional: bool = False) -> Network:
        """`optional` also refuses a diagram that is cheap to build but dear to score."""
        query = self._refit_queries[query.position]
        self.training.require_repeatable()
        not_modelled: Pieces = ()
        try:
            try:
                rule = self._modelled(budget).rule(query)
            except UnsupportedError as error:
                not_modelled = (*error.args, " Each world takes a refit. ")
                rule = self._every_world(budget).rule(query)
                self.training.require_moved_by_labels()
            if optional:
                budget.require(Work.DIAGRAM_NODES, TWIN_ALLOWANCE * rule.size * self.prior.n_classes / 2)
        except TooLargeError as error:
            if optional:  # nobody reads why
                raise
            raise self._past_the_budget(error, budget, not_modelled) from None
        if _holds_as_observed(rule) != (query.predicted == query.expected):
            raise UnrepeatableError(
                "A refit on the observed labels does not repeat the model's own prediction, so its refits "
                "cannot be explained. Give each random part of it a random_state."
            )
        prior = self.prior
        return Network(
            rule, self.alternatives.names, prior.observed, prior.by_value, prior.covered, "refit", fidelity=1.0
        )

    def _past_the_budget(self, error: TooLargeError, budget: Budget, not_modelled: Pieces) -> TooLargeError:
        most_worlds = (
            ALWAYS_REFITTED * budget.scale if not_modelled else budget.limit(Work.TABLE_CELLS) / CELLS_PER_WORLD
        )
        n_labels = 1
        while self.prior.n_classes ** (n_labels + 1) <= most_worlds:
            n_labels += 1
        ways: list[Pieces] = [(Option("exact_for", "gray-box"),), (Option("suspects", min(n_labels, USUAL_SUSPECTS)),)]
        n_labels = min(n_labels, len(self.prior.rows) - 1)
        ways.append((f"about {n_labels} labels in doubt (a prior of 0 for the others)",))
        past = f"Refits with {len(self.prior.rows):,} labels in doubt are past the budget. "
        return advised(type(error)(*not_modelled, past, *error.args), *ways)

    def _modelled(self, budget: Budget) -> catalogue.RefitEncoder:
        return self._shared.get(
            ("modelled", budget), lambda: catalogue.refit_encoder(self.training, self.prior, budget)
        )

    def _every_world(self, budget: Budget) -> EveryWorld:
        alternatives, X, n_jobs = self.alternatives, self.queries.X, self.options.n_jobs
        return self._shared.get(
            ("every world", budget), lambda: EveryWorld(alternatives, X, self.prior, budget, n_jobs)
        )


def _holds_as_observed(rule: Rule) -> bool:
    return bool(rule.outcomes(np.zeros((1, 1 + rule.rows.max(initial=0)), dtype=np.intp))[0])


def explained_model(training: Training, X: Any, exact_for: str) -> tuple[Training, Array]:
    """The fit whose predictions are explained, and those predictions. It is the caller's wherever it can be."""
    theirs = predictions(training.as_drawn(), X)
    if training.drawn is None or exact_for != "refit":
        return training.as_drawn(), theirs
    ours = predictions(training, X)
    if (ours != theirs).any():
        warnings.warn(
            f"The model was fitted with no seed, so its refit with random_state={training.seed} is "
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
    fit_params: Mapping[str, Any] | None = None,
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
    inputs.count_rows(X_train, "X_train")
    x = inputs.one_row(x, X_train)
    training = Training(model, X_train, y_train, sample_weight, random_state, fit_params, x)
    prior = Prior.for_reweighting(training.observed, training.read_prior(prior))
    if np.size(expected) != 1:
        raise InputError(f"expected must be one class, not {expected!r:.60}.")
    wanted = inputs.class_codes(np.ravel(expected), training.classes, "expected")
    explained, predicted = explained_model(training, x, exact_for)
    return Encoder(training, Queries(explained, x, wanted, predicted), prior, options).network(0)
