"""Refits of a large linear model without the model: its objective is convex, and the optimum lies close by."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from psi_exact.base.arrays import TINY, Array
from psi_exact.encoders.gray.linear import LinearGray
from psi_exact.learners.leads import Leads, leads_by_scores
from psi_exact.learners.queries import Queries

WORTH_SOLVING = 500_000  # cells of the table x classes; a smaller model is refitted about as quickly
MOST_MISS = 0.25  # in standard deviations of the real leads. They then spread 3% more, and 36 of them tell it to 12%


@dataclass(frozen=True, eq=False)
class Solver:
    formula: LinearGray
    tests: Queries
    probes: Queries

    def leads(self, world: Array) -> tuple[Leads, Leads] | None:
        """The leads of the test rows and of the probes in `world`. None where only a real refit will do."""
        coefficients = self.formula.refitted(world)
        if coefficients is None:
            return None
        return _leads(coefficients, self.tests), _leads(coefficients, self.probes)

    def miss(self, worlds: Array, real: Sequence[Leads]) -> float:
        """How far its leads for the probes are from those of `real` refits, in their standard deviations."""
        solved = [leads[1].lead for leads in map(self.leads, worlds) if leads]
        if len(solved) < len(real):
            return math.inf
        leads = np.array([probes.lead for probes in real])
        return math.sqrt(np.mean((solved - leads) ** 2) / (leads.var(axis=0, ddof=1).mean() + TINY))


def _leads(coefficients: Array, rows: Queries) -> Leads:
    scores = rows.floats @ coefficients[:, :-1].T + coefficients[:, -1]
    return leads_by_scores(scores, scores.argmax(axis=1), rows.expected)
