"""A repair as the caller sees it, tried on the real model."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from psi_exact.analysis.study import Study
from psi_exact.base.budget import Budget
from psi_exact.networks.priors import class_of


@dataclass(frozen=True, eq=False)
class Repair:
    """Changes that fix an error's network, and what a real refit with them does.

    Attributes
    ----------
    changes : DataFrame by training row: `label`, `suggested`, and the `prior` chance that `suggested` is right.
    log_probability : the logarithm of the product of those chances.
    confirmed : whether the refit predicts the expected class.
    also_fixes, breaks : the other test rows that the refit newly gets right, and newly gets wrong.
    """

    changes: Any
    log_probability: float
    confirmed: bool
    also_fixes: Any
    breaks: Any

    @property
    def probability(self) -> float:
        return math.exp(self.log_probability)


@dataclass(frozen=True, eq=False)
class Repairs:
    """Each is optimal for the error's network, or None if no repair that the prior allows fixes it."""

    smallest: Repair | None
    most_probable: Repair | None


def repair(study: Study, error: int) -> Repairs:
    encoder, tests, network = study.job.encoder, study.tests, study.job.network(error)
    training, own = encoder.training, study.error_rows[error]
    rule, budget = network.rule, Budget.of(encoder.options.budget)
    found = rule.smallest_repair(network.prior), rule.most_probable_repair(network.prior, budget)
    X = training.refit_input(tests.X, alone=False)

    def is_right(rows: Any, labels: Any) -> Any:
        return training.refit_predictions(rows, labels[None], X)[0] == tests.expected

    # A model that was drawn with no seed differs from its refits even on the observed labels.
    nothing = np.zeros(0, dtype=np.intp)
    before = tests.predicted == tests.expected if tests.training is training else is_right(nothing, nothing)

    def tried(rows: Any, values: Any) -> Repair:
        labels, prior = class_of(values, network.observed[rows]), network.prior[values, rows]
        columns = {"label": network.classes[network.observed[rows]], "suggested": network.classes[labels]}
        after, others = is_right(rows, labels), np.arange(len(before)) != own
        return Repair(
            pd.DataFrame(columns | {"prior": prior}, training.index[rows]).iloc[np.lexsort((rows, -prior))],
            float(np.log(prior).sum()),
            bool(after[own]),
            study.test_index[after & ~before & others],
            study.test_index[before & ~after & others],
        )

    return Repairs(*(None if changes is None else tried(*changes) for changes in found))
