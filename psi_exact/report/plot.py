"""Each label's chance of being wrong and a cause, as bar charts."""

import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib import pyplot
from matplotlib.ticker import PercentFormatter

from psi_exact.base.figures import chance
from psi_exact.report import wording
from psi_exact.report.findings import ShownError


def plot_causes(shown_errors: Sequence[ShownError]) -> Any:
    heights = [1.6 + 0.28 * len(shown.listed) for shown in shown_errors] or [1]
    figure, panels = pyplot.subplots(
        len(heights), squeeze=False, figsize=(9, sum(heights)), height_ratios=heights, layout="constrained"
    )
    if not shown_errors:
        panels[0, 0].set_axis_off()
        panels[0, 0].set_title("There is no error to explain.")
    for axes, shown in zip(panels[:, 0], shown_errors, strict=False):
        chances = [row["p_cause"] for row in shown.listed]
        bars = axes.barh(range(len(chances)), chances, color="#2458c5")
        axes.bar_label(bars, list(map(chance, chances)), padding=3)
        names = [f"{row['train_row']!s:.24}: {row['label']!s:.20} → {row['suggested']!s:.20}" for row in shown.listed]
        # Without parse_math=False, text between two dollar signs is typeset as a formula.
        axes.set_yticks(range(len(chances)), names, parse_math=False)
        lines = [
            wording.heading(shown),
            *(remark.text for remark in wording.remarks(shown)),
            *wording.exactness([shown]),
        ]
        heading = "\n".join(textwrap.fill(line, 100) for line in lines)
        axes.set_title(heading, loc="left", fontsize="small", parse_math=False)
        axes.set_xlabel("chance that the label is wrong and is a cause")
        axes.set_xlim(0, 1)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    return figure
