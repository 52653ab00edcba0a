"""The runs of `bench` as a table for a paper."""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from psi_exact.base.errors import require_choice
from psi_exact.engines.sampling.estimates import CONFIDENCE

HEADINGS = ("case", "method", "samples", "RMS error", "seconds", "runs")
N_NAMES = 2  # the columns of text, which are set to the left
LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "±": r"$\pm$"},
}


def bench_table(runs: pd.DataFrame, format: str = "markdown") -> str:
    """Error and time by case, method and budget: the mean over seeds, with half the width of its 95% interval.

    `format` is "markdown", "latex", which needs the package booktabs, or "text".
    """
    require_choice("format", format, WRITERS)
    lines = [
        [case, method, f"{samples:,}", _mean(alike["rms_error"]), _mean(alike["seconds"]), _count(alike["rms_error"])]
        for (case, method, samples), alike in runs.groupby(["case", "method", "samples"], sort=False)
    ]
    return WRITERS[format]([[" ".join(str(cell).split()) for cell in line] for line in lines]) + "\n"


def _mean(values: Any) -> str:
    values = values.dropna().to_numpy(float)
    if not len(values):
        return "failed"
    if not np.ptp(values):
        return f"{values[0]:.3g}"
    half = stdtrit(len(values) - 1, (1 + CONFIDENCE) / 2) * values.std(ddof=1) / np.sqrt(len(values))
    return f"{values.mean():.3g} ± {half:.2g}"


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
