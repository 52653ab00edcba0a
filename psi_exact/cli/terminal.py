"""The findings as plain text, as wide as the terminal or else 80 columns."""

import io
import shutil
from collections.abc import Iterator, Sequence
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from psi_exact.cli.text import printable
from psi_exact.report import wording
from psi_exact.report.findings import Findings, ShownError

NARROWEST = 72  # columns that a table of labels needs


def describe(findings: Findings, n_errors: int, facts: Sequence[str]) -> list[str]:
    page = io.StringIO()
    width = max(shutil.get_terminal_size().columns, NARROWEST)
    console = Console(file=page, width=width, height=25, color_system=None, force_jupyter=False, legacy_windows=False)
    for block in _blocks(findings, n_errors, facts):
        console.print(block)
    return [line.rstrip() for line in page.getvalue().splitlines()]


def describe_plans(plans: Any) -> Iterator[str]:
    yield f"{wording.counted(len(plans), 'error')} to score."
    for (exact_for, engine, unit), alike in plans.groupby(["exact_for", "engine", "unit"]):
        yield f"  {len(alike):,} for {exact_for} by {engine}. The largest: {alike['labels'].max():,} labels,"
        yield f"    {alike['size'].max():,} {unit}, about {alike['memory'].max() / 1e6 + 0.5:,.0f} MB."
    if n_refits := plans["refits"].max() if len(plans) else 0:
        yield f"The errors of one fit share {wording.counted(n_refits, 'refit')} of the model."


def _blocks(findings: Findings, n_errors: int, facts: Sequence[str]) -> Iterator[Any]:
    yield from map(_text, facts)
    cases = findings.clearest(n_errors)
    for case in cases:
        yield _text("")
        yield _text(wording.heading(case))
        yield from map(_indented, _case(case))
    if unshown := len(findings.errors) - len(cases):
        yield _text("")
        yield _text(f"Not shown: {wording.counted(unshown, 'less clear error')}. Use --show, --out or --report.")
    if len(findings.errors) > 1 and len(ranked := findings.ranked(findings.n_listed)):
        yield _text("")
        yield _text(f"Check these first, for all {len(findings.errors):,} errors:")
        yield _indented(_table(ranked.rename_axis("train_row").reset_index(), ["prior", "blame", "priority"]))
    for warning in wording.overall_warnings(findings):
        yield _text("")
        yield _text(warning)


def _case(case: ShownError) -> Iterator[Any]:
    yield from (_text(remark.text) for remark in wording.remarks(case))
    if len(case.listed):
        yield _table(case.listed, ["prior", "ps", "posterior", "blame"])


def _table(rows: Any, scores: list[str]) -> Table:
    names = ["train_row", "label", "suggested"]
    table = Table(box=None, pad_edge=False)
    for name in names:
        table.add_column(name, overflow="fold")
    for name in scores:
        table.add_column(name, justify="right", no_wrap=True)
    for row in rows.to_dict("records"):
        table.add_row(*(_text(row[name]) for name in names), *(wording.figure(row[name]) for name in scores))
    return table


def _text(value: object) -> Text:
    """In a Text, rich reads no markup."""
    return Text(printable(value))


def _indented(block: Any) -> Padding:
    return Padding(block, (0, 0, 0, 2), expand=False)
