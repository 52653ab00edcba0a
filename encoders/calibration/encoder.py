"""Gray-box networks: a formula as it stands where real refits bear it out, and else effects fitted to refits."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from psi_exact.base.arrays import TINY, Array
from psi_exact.base.errors import UnsupportedError
from psi_exact.encoders import catalogue
from psi_exact.encoders.calibration.fitting import fit_line, mixture, signed_leads
from psi_exact.encoders.calibration.refits import REFITS, Progress, Refit, SharedRefits
from psi_exact.encoders.calibration.rounding import (
    RESOLUTION,
    calibrated_rule,
    coarse_resolution,
    plain_rule,
    with_bystanders_pooled,
)
from psi_exact.encoders.calibration.solving import MOST_MISS, WORTH_SOLVING, Solver
from psi_exact.encoders.gray.ensembles.averaging import Averaging
from psi_exact.encoders.gray.ensembles.leaves import Thinning
from psi_exact.encoders.gray.linear import LinearGray
from psi_exact.encoders.gray.margins import Effects, Formula, GrayBox, Margin, duel
from psi_exact.encoders.gray.smoothers import Smoothers
from psi_exact.encoders.prior import Prior
from psi_exact.encoders.tally import Tally
from psi_exact.learners.queries import Queries, Query
from psi_exact.learners.training import Training
from psi_exact.networks.network import Network
from psi_exact.networks.rules.rule import Rule

TRIAL_REFITS = 4  # with the probes, 64 leads
CLOSE_ENOUGH = 0.3  # a formula's miss, in its own standard deviations; past this, calibration was the closer
SOLVER_ERROR = 1e-3  # in a lead, since solvers stop short of the optimum
MOST_RIVALS = 3  # that a contrast weighs; each costs as much as the first


@dataclass(frozen=True, eq=False)
class Encoded:
    """`effects` is classes x rows, in any unit. Unlike the network, it has the rows that are not in doubt too."""

    network: Network
    effects: Array


@dataclass(frozen=True)
class _Made:
    rule: Rule
    fidelity: float
    resolution: int | None
    effects: Array


class GrayEncoder:
    """`training` is the seeded model that is refitted. The model of `queries` may be another draw of it."""

    def __init__(
        self,
        training: Training,
        queries: Queries,
        prior: Prior,
        resolution: int | None,
        n_jobs: int | None,
        progress: Progress | None,
    ) -> None:
        self.queries, self._prior, self._resolution = queries, prior, resolution
        self._training = training
        self.refits = SharedRefits(training, queries, prior, n_jobs, progress)
        self._users_box = catalogue.users_gray_box(queries.training)  # now, since a worker has no registry

    def encoded(self, position: int, *, as_sketch: bool = False) -> Encoded:
        """A sketch has the size of the network, but is made without waiting for the refits that calibrate it."""
        query, prior = self.queries[position], self._prior
        rival = int(self.refits.as_observed.rival[position])
        made = None
        if self.is_plain:
            with suppress(UnsupportedError):
                made = self._plain(query, rival)
        made = made or self._calibrated(query, rival, [] if as_sketch else self.all_refits)
        classes = query.batch.training.classes
        about = {"rival": classes[rival].item(), "resolution": made.resolution, "fidelity": made.fidelity}
        network = Network(made.rule, classes, prior.observed, prior.by_value, prior.covered, "gray-box", **about)
        return Encoded(network, made.effects)

    def network(self, position: int) -> Network:
        return self.encoded(position).network

    @property
    def n_refits(self) -> int:
        """How many real ones the test rows share."""
        if not self._prior.p_change:
            return 0
        return TRIAL_REFITS if self.is_plain or self._solver else REFITS

    @cached_property
    def is_plain(self) -> bool:
        """Whether the formula serves as it stands. With three or more classes, winning outright is never linear."""
        if not self._prior.p_change:
            return True
        formula = self._formula
        if formula and formula.is_often_close and self._prior.n_classes == 2:
            with suppress(UnsupportedError):
                return self._trial_miss(formula) <= CLOSE_ENOUGH
        return False

    @cached_property
    def _trial(self) -> list[Refit]:
        """The first refits, which are always real."""
        may_be_all = self._formula and self._formula.is_often_close
        return self.refits.made(range(TRIAL_REFITS), TRIAL_REFITS if may_be_all else REFITS)

    @cached_property
    def all_refits(self) -> list[Refit]:
        refits = self._trial + self.refits.made(range(TRIAL_REFITS, REFITS), REFITS, self._solver)
        if len({(refit.probes.lead.tobytes(), refit.tests.is_right.tobytes()) for refit in refits}) == 1:
            self._training.require_moved_by_labels()
        return refits

    @cached_property
    def _solver(self) -> Solver | None:
        """For the refits after the trial, if it repeats those of the trial."""
        formula, training = self._formula, self.queries.training
        if not isinstance(formula, LinearGray) or not formula.is_often_close or formula.n_cells < WORTH_SOLVING:
            return None
        if training.label_readers or training.parts.cutoff:
            return None
        solver = Solver(formula, self.queries, self.refits.probes)
        real = [refit.probes for refit in self._trial]
        return solver if solver.miss(self.refits.worlds[:TRIAL_REFITS], real) <= MOST_MISS else None

    @cached_property
    def _formula(self) -> Formula | None:
        return None if self._users_box else catalogue.formula(self.queries.training, self._prior)

    def _trial_miss(self, formula: Formula) -> float:
        """Measured on training rows, so that no test row's network depends on which others were given."""
        probes, misses = self.refits.probes, []
        leads = np.array([refit.probes.lead for refit in self._trial])
        for probe, real in zip(map(probes.__getitem__, range(len(probes))), leads.T, strict=True):
            margin = formula.margin(probe, duel(probe.expected, 1 - probe.expected, 2))
            misses.append(self._squared_miss(margin, Tally.of(margin.effects, self._prior), real))
        return math.sqrt(np.mean(misses))

    @cached_property
    def _trial_changes(self) -> Any:
        return self.refits.changes[:TRIAL_REFITS]

    def _squared_miss(self, margin: Margin, tally: Tally, real: Array) -> float:
        """The mean square by which it misses the `real` leads of the first refits, over its own variance."""
        predicted = margin.unit * (margin.observed + self._trial_changes @ margin.effects.ravel())
        known = ~np.isnan(real)  # a world that has lost a class has no lead
        if (abs(real - predicted) <= SOLVER_ERROR * (1 + abs(predicted)))[known].all():
            return 0.0
        deviation = margin.unit * self._given_a_change(tally.deviation)
        return float(np.mean((real - predicted)[known] ** 2)) / (deviation**2 + TINY)

    def _given_a_change(self, spread: float) -> float:
        """A tally's spread in the worlds where some label changes."""
        return spread / math.sqrt(self._prior.p_change)

    def _plain(self, query: Query, rival: int) -> _Made:
        prior, formula = self._prior, self._formula
        if not prior.p_change or formula is None:  # no label can change
            margin, fidelity = Margin(1.0 if query.predicted == query.expected else -1.0, 0 * prior.by_class), 1.0
            tally = Tally.of(margin.effects, prior)
        else:
            margin = formula.margin(query, duel(query.expected, rival, prior.n_classes))
            real = np.array([refit.tests.lead[query.position] for refit in self._trial])
            tally = Tally.of(margin.effects, prior)
            fidelity = 1 / (1 + self._squared_miss(margin, tally, real))
        resolution = self._resolution or RESOLUTION
        rule, is_rounded = plain_rule(margin.observed, tally, query, prior, resolution)
        return _Made(rule, fidelity, resolution if is_rounded else None, margin.effects)

    def _calibrated(self, query: Query, rival: int, refits: list[Refit]) -> _Made:
        prior, position = self._prior, query.position
        seen = [self.refits.as_observed, *(refit.tests for refit in refits)]
        is_right = np.array([query.predicted == query.expected, *(leads.is_right[position] for leads in seen[1:])])
        signed = signed_leads(np.array([leads.lead[position] for leads in seen]), is_right)
        contrast = _contrast(query.expected, np.array([leads.rival[position] for leads in seen]), prior.n_classes)
        guesses = self._guesses(query, contrast, refits)
        tables = [with_bystanders_pooled(guess.by_class, query.expected, rival, prior) for guess in guesses]
        tallies = np.array([self.refits.changes @ table.ravel() for table in tables])
        for tally, guess in zip(tallies, guesses, strict=True):
            if guess.hindsight is not None:
                tally[_with_leaves(refits)] -= guess.hindsight

        leads = signed[1:] if refits else tallies[0]
        weights, effects = np.ones(1), tables[0]
        if len(tables) > 1:
            sizes = [self._given_a_change(Tally.of(table, prior).size) for table in tables]
            weights = mixture(tallies, leads, np.array(sizes))
            effects = np.tensordot(weights, tables, 1)
        mixed = Tally.of(effects, prior)
        size = self._given_a_change(mixed.size)
        line = fit_line(weights @ tallies, leads, signed[0], size, int(np.count_nonzero(weights)))
        resolution = self._resolution or coarse_resolution(len(prior.rows))
        rule = calibrated_rule(mixed.times(line.slope), line.residual, signed[0], prior, resolution)
        return _Made(rule, line.fidelity if refits else math.nan, resolution, effects)

    def _guesses(self, query: Query, contrast: Array, refits: list[Refit]) -> list[Effects]:
        if self._users_box:
            return self._users_box.effects(query, contrast)
        guesses = []
        if self._formula:
            with suppress(UnsupportedError):  # as where the model is too ill-conditioned
                guesses += self._formula.effects(query, contrast)
        if self.refits.own_leaves:
            guesses += (self._trees if refits else self._own_trees).effects(query, contrast)
        return guesses or self._smoothers.effects(query, contrast)

    @cached_property
    def _trees(self) -> GrayBox:
        return self._trees_of(self.all_refits)

    @cached_property
    def _own_trees(self) -> GrayBox:
        return self._trees_of([])

    def _trees_of(self, refits: list[Refit]) -> GrayBox:
        own = self.refits.own_leaves
        assert own is not None
        models = [Thinning.for_size_of(own).of(own), *(refit.leaves for refit in refits if refit.leaves)]
        averaging = Averaging(self.refits.worlds[_with_leaves(refits)], self._prior.by_class)
        return catalogue.trees_gray_box(self.queries.training, models, averaging)

    @cached_property
    def _smoothers(self) -> GrayBox:
        return Smoothers(self.queries, self._prior)


def _with_leaves(refits: list[Refit]) -> Array:
    return np.flatnonzero([refit.leaves is not None for refit in refits])


def _contrast(expected: int, rivals: Array, n_classes: int) -> Array:
    """Against the commonest rivals, each by how often it was the strongest."""
    counts = np.bincount(rivals, minlength=n_classes).astype(float)
    counts[np.argsort(-counts, kind="stable")[MOST_RIVALS:]] = 0
    contrast: Array = -counts / counts.sum()
    contrast[expected] = 1
    return contrast
