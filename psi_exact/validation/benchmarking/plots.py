"""Figures of error against effort. They draw stored numbers, and open no window."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from psi_exact.base.arrays import Array

SMALLEST_ERROR = 1e-12  # where an error of 0 is drawn on a logarithmic axis
ERROR = "root mean square error"
PAGE_WIDTH, PAGE_HEIGHT = 6.5, 9.0  # inches, inside the margins of a letter or an A4 page
PANEL_HEIGHT, LEGEND_HEIGHT = 2.0, 0.6
MOST_CASES_WITH_TIME = 4  # that fit a page with two panels each
MARKERS = "os^Dv<>P"  # so that methods differ in print without colour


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
    """A matplotlib Figure that fits a page: each method's mean error, in a band from its best seed to its worst.

    Each case has a panel against the calls that were counted. A method with none is dashed, and drawn at its samples.
    Up to four cases also have a panel against the time.
    """
    runs = runs.reindex(columns=runs.columns.union(["calls"])).dropna(subset="rms_error")
    methods, cases = runs["method"].unique().tolist(), list(runs.groupby("case", sort=False))
    efforts = ("calls", "seconds") if len(cases) <= MOST_CASES_WITH_TIME else ("calls",)
    n_columns = 2 if len(efforts) == 2 else math.ceil(math.sqrt(len(cases) * PAGE_WIDTH / PAGE_HEIGHT))
    n_rows = max(math.ceil(len(cases) * len(efforts) / n_columns), 1)
    figure = _figure(figsize=(PAGE_WIDTH, min(LEGEND_HEIGHT + PANEL_HEIGHT * n_rows, PAGE_HEIGHT)))
    size, lines = 10 - min(n_columns, 5), {}
    for place, ((case, of_case), effort) in enumerate(itertools.product(cases, efforts), start=1):
        axes = figure.add_subplot(n_rows, n_columns, place, xscale="log", yscale="log")
        for method, of_method in of_case.groupby("method", sort=False):
            lines[method] = _band(axes, of_method, effort, methods.index(method))
        axes.set_title(case, loc="left", parse_math=False, size=size)
        axes.tick_params(which="both", labelsize=size - 1)
        axes.tick_params(which="minor", labelbottom=False)
        if len(efforts) == 2:
            axes.set_xlabel(effort, size=size)
    if len(efforts) == 1:
        figure.supxlabel("calls", size=9)
    figure.supylabel(ERROR, size=9)
    names = [f" {name:.40}{' (no calls counted)' * line.is_dashed()}" for name, line in lines.items()]
    legend = figure.legend(lines.values(), names, loc="outside upper center", ncols=3, fontsize=8, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def _band(axes: Any, runs: Any, effort: str, number: int) -> Any:
    style, calls = "-" if runs["calls"].notna().all() else "--", runs["calls"].fillna(runs["samples"])
    by_budget = runs.assign(error=runs["rms_error"].clip(SMALLEST_ERROR), calls=calls).groupby("samples")
    efforts, errors, colour = by_budget[effort].mean(), by_budget["error"], f"C{number}"
    axes.fill_between(efforts, errors.min(), errors.max(), color=colour, alpha=0.2, linewidth=0)
    marker = MARKERS[number % len(MARKERS)]
    return axes.plot(efforts, errors.mean(), style, color=colour, marker=marker, markersize=3, linewidth=1)[0]
