"""What scoring the errors would take."""

from collections.abc import Sequence
from dataclasses import fields
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from psi_exact.analysis.explanation import joined
from psi_exact.analysis.job import Job
from psi_exact.analysis.skipping import Skipped, announce, or_refusal
from psi_exact.analysis.study import Study
from psi_exact.base.errors import PsiError
from psi_exact.networks.plans import Plan

COLUMNS = ["exact_for", *(field.name for field in fields(Plan)), "refits", "is_built"]
MOST_BUILT = 10  # networks for each fit; the errors of one fit are much alike


def plan_table(studies: Sequence[Study]) -> pd.DataFrame:
    """A few errors, evenly spaced, are built. Each of the others gets the plan of the largest of those."""
    tables, skipped = [], []
    for study in studies:
        skipped += study.skipped
        plans: dict[int, dict[str, Any]] = {}
        errors = np.arange(len(study.job))
        built = errors[:: -(-len(errors) // MOST_BUILT) or 1]
        for error, test_row in zip(built.tolist(), study.error_index[built].tolist(), strict=True):
            planned = or_refusal(partial(_planned, study.job), error)
            if isinstance(planned, PsiError):
                skipped.append(Skipped(test_row, planned))
            else:
                plans[error] = planned | {"is_built": True}
        if plans:
            largest = max(plans.values(), key=itemgetter("memory")) | {"is_built": False}
            plans = dict(sorted((plans | dict.fromkeys(np.delete(errors, built).tolist(), largest)).items()))
        tables.append(pd.DataFrame(list(plans.values()), study.error_index[list(plans)], COLUMNS))
    announce(skipped, sum(map(len, tables)))
    return joined(tables)


def _planned(job: Job, error: int) -> dict[str, Any]:
    network = job.network(error, as_sketch=True)
    plan = vars(network.plan(engine=job.engine))
    return {"exact_for": network.exact_for, **plan, "refits": job.n_refits(network)}
