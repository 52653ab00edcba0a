"""What scoring the errors would take."""

from collections.abc import Sequence
from dataclasses import fields, replace
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from psi_exact.analysis.error_scores import network_of
from psi_exact.analysis.fold import Fold
from psi_exact.analysis.recounting import needs_compacting
from psi_exact.analysis.score_tables import joined
from psi_exact.analysis.skipping import Skipped, announce, or_refusal
from psi_exact.base.errors import PsiError
from psi_exact.networks.plans import Plan

COLUMNS = ["exact_for", *(field.name for field in fields(Plan)), "refits", "is_built"]
MOST_BUILT = 10  # networks for each fit; the errors of one fit are much alike


def plan_table(folds: Sequence[Fold]) -> pd.DataFrame:
    """A few errors, evenly spaced, are built. Each of the others gets the plan of the largest of those."""
    tables, skipped = [], []
    for fold in folds:
        skipped += fold.skipped
        plans: dict[int, dict[str, Any]] = {}
        errors = np.argsort(fold.error_rows)
        built = errors[:: -(-len(errors) // MOST_BUILT) or 1]
        for error, test_row in zip(built.tolist(), fold.error_index[built].tolist(), strict=True):
            planned = or_refusal(partial(_planned, fold), error)
            if isinstance(planned, PsiError):
                skipped.append(Skipped(test_row, planned))
            else:
                plans[error] = planned | {"is_built": True}
        if plans:
            largest = max(plans.values(), key=itemgetter("memory")) | {"is_built": False}
            plans = {
                error: plans.get(error, largest) for error in errors.tolist() if error in plans or error not in built
            }
        tables.append(pd.DataFrame(list(plans.values()), fold.error_index[list(plans)], COLUMNS))
    announce(skipped, any(map(len, tables)))
    return joined(tables)


def _planned(fold: Fold, error: int) -> dict[str, Any]:
    """Suspects are shortlisted by the gray box, so its refits are those that the errors share."""
    network, encoder = network_of(fold, error, as_sketch=True), fold.encoder
    n_refits = encoder.gray.n_refits if fold.settings.suspects else encoder.n_refits(network)
    if needs_compacting(network, fold.settings.engine):  # the lifted engine's count is the larger of the two
        plan = replace(network.plan(engine="lifted"), engine="sdd")
    else:
        plan = network.plan(engine=fold.settings.engine)
    return {"exact_for": network.exact_for, **vars(plan), "refits": n_refits}
