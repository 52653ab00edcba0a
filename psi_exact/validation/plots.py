"""Figures of error against effort. They draw stored numbers, and open no window."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from psi_exact.base.arrays import Array

SMALLEST_ERROR = 1e-12  # where an error of 0 is drawn on a logarithmic axis
ERROR = "root mean square error"


def _figure(**options: Any) -> Any:
    from matplotlib.figure import Figure  # takes half a second

    return Figure(layout="constrained", **options)


def convergence_figure(samples: Sequence[int], errors: Array) -> Any:
    figure = _figure(figsize=(6, 4))
    axes = figure.subplots()
    budgets, errors = np.array(samples, dtype=float), errors.clip(SMALLEST_ERROR)
    typical = np.ma.sqrt((np.ma.masked_invalid(errors) ** 2).mean(axis=1))
    axes.plot(budgets.repeat(errors.shape[1]), errors.ravel(), ".", color="0.6", label="one run")
    axes.plot(budgets, typical, "o-", label="all seeds")
    if typical.count():
        first = int(np.argmin(np.ma.getmaskarray(typical)))
        axes.plot(budgets, typical[first] * np.sqrt(budgets[first] / budgets), "k--", label="1/sqrt(samples)")
        axes.set(xscale="log", yscale="log")
    axes.set(xlabel="samples", ylabel=ERROR)
    axes.legend()
    return figure


def bench_figure(runs: Any) -> Any:
    """For each case, each method's median error against its samples and against its time."""
    runs = runs.dropna(subset="rms_error")
    methods, cases = runs["method"].unique().tolist(), runs.groupby("case", sort=False)
    figure = _figure(figsize=(10, 0.6 + 2.8 * len(cases)))
    lines = {}
    for pair, (case, of_case) in zip(figure.subplots(len(cases), 2, sharey="row", squeeze=False), cases, strict=True):
        for method, of_method in of_case.groupby("method", sort=False):
            medians = of_method.groupby("samples", as_index=False)[["rms_error", "seconds"]].median()
            for axes, effort in zip(pair, ("samples", "seconds"), strict=True):
                errors = medians["rms_error"].clip(SMALLEST_ERROR)
                (lines[method],) = axes.loglog(medians[effort], errors, "o-", color=f"C{methods.index(method)}")
                axes.set_xlabel(effort)
        pair[0].set_ylabel(ERROR)
        pair[0].set_title(case, loc="left", parse_math=False)
    legend = figure.legend(lines.values(), [f" {name:.40}" for name in lines], loc="outside upper center", ncols=5)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure
