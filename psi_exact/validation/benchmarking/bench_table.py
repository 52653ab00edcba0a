"""The runs of `bench` as a table for a paper."""

import re
from typing import Any

import numpy as np
import pandas as pd

from psi_exact.base.errors import require_choice

MEASURES = {
    "calls": "calls",
    "rms_error": "RMS error",
    "rank_correlation": "rank correlation",
    "precision_at_10": "precision at 10",
    "seconds": "seconds",
}
HEADINGS = ("case", "method", "samples", *MEASURES.values(), "runs")
N_NAMES = 2  # the columns of text, which are set to the left
LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "±": r"$\pm$"},
}


def bench_table(runs: pd.DataFrame, format: str = "markdown") -> str:
    """Each measure by case, method and budget: the mean over seeds, with its standard error.

    Several cases are followed by their mean. `format` is "markdown", "latex", which needs booktabs, or "text".
    """
    require_choice("format", format, WRITERS)
    runs = runs.reindex(columns=["case", "method", "samples", "seed", *MEASURES])
    lines = [
        [case, method, f"{samples:,}", *(_mean(alike, name) for name in MEASURES), _count(alike["rms_error"])]
        for table in (runs, *_summary(runs))
        for (case, method, samples), alike in table.groupby(["case", "method", "samples"], sort=False)
    ]
    return WRITERS[format]([[" ".join(str(cell).split()) for cell in line] for line in lines]) + "\n"


def _summary(runs: pd.DataFrame) -> list[pd.DataFrame]:
    """Each seed's mean over the cases. No method gains by leaving a case out, or by failing on one."""
    if (n_cases := runs["case"].nunique()) < 2:
        return []
    on_all = runs[runs.groupby("method")["case"].transform("nunique") == n_cases]
    by_run = on_all.groupby(["method", "samples", "seed"], sort=False, dropna=False)
    means = by_run[list(MEASURES)].mean()
    means[by_run["rms_error"].count() < by_run.size()] = np.nan
    return [means.reset_index().assign(case=f"mean of {n_cases} cases")]


def _mean(runs: pd.DataFrame, name: str) -> str:
    """Numbers that are not below 0 have a standard error of at most their mean."""
    values = runs[name].dropna().to_numpy(float)
    if not len(values):
        return "failed" if name == "rms_error" else "-"
    if name == "calls":
        return f"{values.mean():,.0f}"
    spread = f" ± {values.std(ddof=1) / np.sqrt(len(values)):.2g}" if np.ptp(values) else ""
    return f"{values.mean():.3g}{spread}"


def _count(errors: Any) -> str:
    return str(len(errors)) if errors.notna().all() else f"{errors.count()} of {len(errors)}"


def _markdown(lines: list[list[str]]) -> str:
    rule = ["---"] * N_NAMES + ["---:"] * (len(HEADINGS) - N_NAMES)
    escaped = ([re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", cell) for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in (HEADINGS, rule, *escaped))


def _latex(lines: list[list[str]]) -> str:
    def row(cells: Any) -> str:
        return " & ".join(cell.translate(str.maketrans(LATEX)) for cell in cells) + r" \\"

    body = []
    for before, line in zip([[""], *lines], lines, strict=False):
        body += [r"\midrule", row(line)] if line[0] != before[0] else [row(["", *line[1:]])]
    start = rf"\begin{{tabular}}{{{'l' * N_NAMES}{'r' * (len(HEADINGS) - N_NAMES)}}}"
    return "\n".join([start, r"\toprule", row(HEADINGS), *body, r"\bottomrule", r"\end{tabular}"])


def _text(lines: list[list[str]]) -> str:
    return str(pd.DataFrame(lines, columns=HEADINGS).to_string(index=False))


WRITERS = {"markdown": _markdown, "latex": _latex, "text": _text}
