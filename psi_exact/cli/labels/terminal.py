"""The findings as plain text, as wide as the terminal or else 80 columns."""

import io
import shutil
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rich.console import Console, Group
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from psi_exact.base.figures import chance, counted, figure
from psi_exact.cli.text import printable
from psi_exact.report import groups, summary, wording
from psi_exact.report.findings import Findings, ShownError

NARROWEST = 72  # columns that a table of labels needs
FIRST_ANSWERS = 3
NAMES = ["train_row", "label", "suggested"]


def describe(findings: Findings, n_errors: int, facts: Sequence[str], is_cleaned: bool) -> list[str]:
    return _lines(_blocks(findings, n_errors, facts, is_cleaned))


def describe_first(findings: Findings) -> list[str]:
    """To read while the rest is being scored."""
    cases = [_section(wording.heading(case), _case(findings, case)) for case in findings.clearest(FIRST_ANSWERS)]
    return [*_lines([[_text("The first answers, while the other errors are scored:")], *cases]), ""]


def _lines(paragraphs: Iterable[list[Any]]) -> list[str]:
    page = io.StringIO()
    width = max(shutil.get_terminal_size().columns, NARROWEST)
    console = Console(file=page, width=width, height=25, color_system=None, force_jupyter=False, legacy_windows=False)
    for blocks in filter(None, paragraphs):
        console.print(Group(*blocks, ""))
    return [line.rstrip() for line in page.getvalue().rstrip().splitlines()]


def describe_plans(plans: Any) -> Iterator[str]:
    yield f"{counted(len(plans), 'error')} to score."
    for (exact_for, engine, unit), alike in plans.groupby(["exact_for", "engine", "unit"]):
        yield f"  {len(alike):,} for {exact_for} by {engine}. The largest: {alike['labels'].max():,} labels,"
        yield f"    {alike['size'].max():,} {unit}, about {alike['memory'].max() / 1e6 + 0.5:,.0f} MB."
    if n_refits := plans["refits"].max() if len(plans) else 0:
        yield f"The errors of one fit share {counted(n_refits, 'refit')} of the model."


def _blocks(findings: Findings, n_errors: int, facts: Sequence[str], is_cleaned: bool) -> Iterator[list[Any]]:
    """The causes and what to check come first, and how that was worked out last."""
    cases = findings.clearest(n_errors)
    yield [_text(facts[0])]
    if len(findings.errors) > 1:
        yield _section("Root causes:", [_numbered(summary.root_causes(findings))])
    yield _paragraph(summary.prospects(findings))
    gains = summary.progress(findings) + (summary.cleaning(findings) if is_cleaned else [])
    yield list(map(_text, gains + summary.flipped_rows(findings) + summary.whether_to_go_on(findings)))
    yield from ([_text(warning)] for warning in summary.warnings(findings))
    if len(findings.errors) > 1 and (ranked := findings.ranked(findings.n_listed)):
        yield _section(f"Check these first, for all {findings.n_errors:,} errors:", [_ranked(ranked)])
    if columns := groups.table(findings.result, findings.n_listed):
        (name, *figures), lines = columns, list(zip(*columns.values(), strict=True))
        yield _section("The most suspect groups:", [_table([name], figures, lines)])
    for case in cases:
        yield _section(wording.heading(case), _case(findings, case))
    if unshown := findings.n_errors - len(cases):
        noun = "less clear error" if findings.n_errors == len(findings.errors) else "other error"
        yield [_text(f"Not shown: {counted(unshown, noun)}. Use --show, --out or --report.")]
    yield [_text(f"{sentence} --out and --report score them all.") for sentence in summary.sample(findings)]
    yield [*map(_text, wording.exactness(cases)), *map(_text, facts[1:])]


def _case(findings: Findings, case: ShownError) -> Iterator[Any]:
    yield _text(wording.cause(case, findings.description(case.name)))
    yield from (_text(remark.text) for remark in wording.remarks(case))
    if case.listed:
        yield _text(f"{wording.advice(case)} {wording.why(findings.why(case.listed[0]))}")
        lines = [[*_names(row), chance(row["p_cause"]), chance(row["prior"]), figure(row["ps"])] for row in case.listed]
        yield _table(NAMES, ["wrong and a cause", "wrong", "ps"], lines)


def _ranked(rows: list[dict[str, Any]]) -> Table:
    lines = [[*_names(row), chance((row["cause"] or row)["prior"]), _bearing(row)] for row in rows]
    return _table(NAMES, ["wrong", "may cause"], lines)


def _bearing(row: dict[str, Any]) -> str:
    if cause := row["cause"]:
        return f"test row {cause['test_row']} ({chance(cause['p_cause'])})"
    return "spot check" if row["random"] else ""


def _names(row: dict[str, Any]) -> list[Any]:
    """A spot check is under no suspicion, so it gets no suggestion."""
    return [row["train_row"], row["label"], "" if row.get("random") else row["suggested"]]


def _table(names: list[str], scores: list[str], lines: Iterable[Sequence[Any]]) -> Table:
    table = Table(box=None, pad_edge=False)
    for name in names:
        table.add_column(name, overflow="fold")
    for name in scores:
        table.add_column(name, justify="right", overflow="fold")
    for line in lines:
        table.add_row(*map(_text, line))
    return table


def _numbered(items: Sequence[str]) -> Table:
    table = Table.grid(Column(), Column(overflow="fold"), padding=(0, 1))
    for number, item in enumerate(items, 1):
        table.add_row(f"{number}.", _text(item))
    return table


def _section(title: str, blocks: Iterable[Any]) -> list[Any]:
    return [_text(title), *(Padding(block, (0, 0, 0, 2), expand=False) for block in blocks)]


def _paragraph(sentences: Sequence[str]) -> list[Text]:
    return [_text(" ".join(sentences))] if sentences else []


def _text(value: object) -> Text:
    """In a Text, rich reads no markup."""
    return Text(printable(value))
