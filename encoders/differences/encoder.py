"""The encoder whose rows are the differences between two versions. Only its gray box is its own."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from scipy.special import stdtrit

from psi_exact.base.arrays import TINY, Array
from psi_exact.base.budget import Budget, advised
from psi_exact.base.errors import Option, TooLargeError, UnsupportedError
from psi_exact.base.notes import Pieces
from psi_exact.base.parallel import spread
from psi_exact.encoders.calibration.encoder import Encoded
from psi_exact.encoders.calibration.fitting import Line, fit_line, mixture, signed_leads
from psi_exact.encoders.calibration.refits import REFITS, leads_are_votes
from psi_exact.encoders.calibration.rounding import calibrated_rule, coarse_resolution
from psi_exact.encoders.calibration.worlds import draw_worlds
from psi_exact.encoders.differences.guesses import Guesses
from psi_exact.encoders.encoder import USUAL_SUSPECTS, Encoder, Options
from psi_exact.encoders.prior import Prior
from psi_exact.encoders.tally import Tally
from psi_exact.learners.leads import leads_of
from psi_exact.learners.queries import Queries
from psi_exact.learners.undoing import LeavingOut, Selections
from psi_exact.networks.network import Network

FIRST_REFITS = 6  # a guess that is no good explains 90% of so many about once in a thousand times
CLOSE_FIDELITY = 0.9  # from here up, further refits would hardly move a score
MOST_SURPRISES = 5  # differences that get an effect from the refits alone
FALSE_SURPRISE = 0.05  # the chance that any harmless difference is taken for one


@dataclass(frozen=True, eq=False)
class _Fit:
    effects: Array
    line: Line
    observed: float
    is_close: bool


class DifferenceEncoder(Encoder):
    """Networks for the errors in `queries`. `doubts` has the chance that each difference is undone."""

    def __init__(self, undoing: Selections, queries: Queries, options: Options, doubts: Array) -> None:
        if options.exact_for == "refit":
            undoing.training.require_repeatable()
        prior = Prior.for_one_prior(undoing.observed, np.stack([1 - doubts, doubts]))
        super().__init__(undoing.training, queries, prior, options)
        self.alternatives = self._undoing = undoing
        self._leads: list[tuple[Array, Array]] = []

    @property
    def n_made(self) -> int:
        """The refits so far."""
        return self.n_in_every_world + len(self._leads[1:])

    def _modelled(self, budget: Budget) -> NoReturn:
        raise UnsupportedError("Only refits tell what other rows do.")

    def _past_the_budget(self, error: TooLargeError, budget: Budget, not_modelled: Pieces) -> TooLargeError:
        noun, ways = "differences", [(Option("exact_for", "gray-box"),)]
        if isinstance(self._undoing, LeavingOut):
            noun, ways = "rows", [*ways, (Option("suspects", USUAL_SUSPECTS),)]
        past = f"A refit for each mix of {len(self.prior.rows):,} {noun} is past the budget. "
        return advised(type(error)(past, *error.args), *ways)

    def for_suspects(self, position: int, rows: Array) -> Network:
        alone, options = self.queries.take(np.array([position])), replace(self.options, exact_for="refit")
        return DifferenceEncoder(self._undoing, alone, options, self.prior.only(rows).p_wrong).network(0)

    def gray_box(self, position: int, as_sketch: bool = False) -> Encoded:
        guesses = self._guesses.of(position)
        # Among many guesses, one would agree with a few refits by accident.
        fit = self._fitted(guesses, position, FIRST_REFITS) if len(guesses) == 1 else None
        if fit is None or not fit.is_close:
            fit = self._fitted(guesses, position, REFITS)
        resolution = self.options.resolution or coarse_resolution(len(self.prior.rows))
        by_value = np.outer([0, fit.line.slope], fit.effects)
        rule = calibrated_rule(Tally.of(by_value, self.prior), fit.line.residual, fit.observed, self.prior, resolution)
        about: dict[str, Any] = {"exact_for": "gray-box", "resolution": resolution, "fidelity": fit.line.fidelity}
        prior = self.prior
        return Encoded(
            Network(rule, self._undoing.names, prior.observed, prior.by_value, prior.covered, **about), by_value
        )

    @cached_property
    def _guesses(self) -> Guesses:
        return Guesses(self._undoing.versions, self.queries, self.prior.p_wrong)

    @cached_property
    def _in_votes(self) -> bool:
        return leads_are_votes(self._undoing.training)

    @cached_property
    def _drawn(self) -> Array:
        """Each difference is undone in its share of the first worlds, and in its share of the others."""
        seed = self._undoing.training.seed
        counts = (FIRST_REFITS, REFITS - FIRST_REFITS)
        return np.vstack([draw_worlds(self.prior, count, seed + k) for k, count in enumerate(counts)])

    def _signed_leads(self, position: int, count: int) -> Array:
        """In the new version, and then in the first `count` worlds."""
        if not self._leads:
            as_new = _lead(self._undoing, self._undoing.new, self.queries, self._in_votes)
            self._leads = [(as_new, np.zeros(len(as_new), dtype=bool))]
        shared, worlds = (self._undoing, self.queries, self._in_votes), self._drawn[len(self._leads) - 1 : count]
        for found in spread(_lead_and_outcome, shared, list(worlds), self.options.n_jobs):
            self._leads.append(found)
            if self.options.refit_progress:
                self.options.refit_progress(len(self._leads) - 1, count)
        leads, is_right = zip(
            *((lead[position], right[position]) for lead, right in self._leads[: 1 + count]), strict=True
        )
        return signed_leads(np.array(leads), np.array(is_right))

    def _fitted(self, guesses: Array, position: int, count: int) -> _Fit:
        """A mix of the guesses. With all the refits, a difference that they show to be underrated joins them."""
        signed, worlds = self._signed_leads(position, count), self._drawn[:count]
        leads = signed[1:]
        for surprises_left in range(MOST_SURPRISES if count == REFITS else 0, -1, -1):
            weights = mixture(guesses @ worlds.T, leads, self._deviation(guesses))
            effects, n_fitted = weights @ guesses, int(np.count_nonzero(weights))
            line = fit_line(worlds @ effects, leads, signed[0], float(self._deviation(effects)), n_fitted)
            surprise = _surprise(worlds, leads - line.slope * (worlds @ effects), n_fitted)
            if surprise is None or not surprises_left:
                break
            guesses = np.vstack([guesses[weights > 0], surprise])
        has_varied = len(np.unique(leads)) > count / 2  # a few repeated leads agree with some guess by accident
        return _Fit(effects, line, float(signed[0]), has_varied and line.fidelity >= CLOSE_FIDELITY)

    def _deviation(self, effects: Array) -> Array:
        return np.asarray(np.sqrt(effects**2 @ self.prior.by_value.prod(axis=0)))


def _surprise(worlds: Array, unexplained: Array, n_fitted: int) -> Array | None:
    """A guess that only the difference which goes best with `unexplained` matters, if that can be no accident."""
    x, y = worlds - worlds.mean(axis=0), unexplained - unexplained.mean()
    correlations = y @ x / (np.linalg.norm(x, axis=0) * np.linalg.norm(y) + TINY)
    best, freedom = int(abs(correlations).argmax()), max(len(y) - 2 - n_fitted, 1)
    needed = -stdtrit(freedom, FALSE_SURPRISE / 2 / len(correlations))
    if abs(correlations[best]) <= needed / math.sqrt(freedom + needed**2):
        return None
    return np.asarray(np.sign(correlations) * (np.arange(len(correlations)) == best))


def _lead_and_outcome(shared: tuple[Selections, Queries, bool], undone: Array) -> tuple[Array, Array]:
    undoing, queries, in_votes = shared
    model, predicted = undoing.refit_and_predict(undone, queries.X)
    return _lead(undoing, model, queries, in_votes), predicted == queries.expected


def _lead(undoing: Selections, model: Any, queries: Queries, in_votes: bool) -> Array:
    with undoing.predicting():
        return leads_of(model, queries.X, queries.expected, undoing.training.classes, in_votes).lead
