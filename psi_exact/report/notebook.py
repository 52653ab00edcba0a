"""Results and repairs as a notebook shows them: sentences, and tables that hold the rows' contents."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from html import escape
from typing import Any

import pandas as pd

from psi_exact.analysis.refitting.repair import Repair, Repairs
from psi_exact.base.figures import chance, counted, figure
from psi_exact.learners.contents import cell_text, cut
from psi_exact.report import summary, wording
from psi_exact.report.findings import Findings, ShownError
from psi_exact.report.sources import Rows

MOST_ERRORS, MOST_CHANGES, MOST_COLUMNS = 3, 30, 12  # that fit a cell's output
MOST_CHARACTERS = 300  # of one of a row's cells


def result_html(findings: Findings, headline: str) -> str:
    """The root causes and the clearest errors. The ranking is left out, since it would take further scoring."""
    shown_errors = findings.clearest(MOST_ERRORS)
    findings.add_causes(shown_errors)
    parts = [_paragraph(headline), _numbered(summary.root_causes(findings)), _paragraph(*summary.prospects(findings))]
    parts += map(_paragraph, summary.progress(findings))
    parts += map(_paragraph, summary.warnings(findings))
    parts += (_error(findings, shown) for shown in shown_errors)
    if unshown := len(findings.errors) - len(shown_errors):
        parts.append(_paragraph(f"Not shown: {counted(unshown, 'less clear error')}. See errors and top()."))
    return _block([*parts, _paragraph(*wording.exactness(shown_errors))])


def tables_html(tables: dict[str, pd.DataFrame]) -> str:
    return _block(
        _paragraph(f"{name}: {counted(len(table), 'row')}")
        + table.head(MOST_CHANGES).to_html(float_format=figure, border=0)
        for name, table in tables.items()
    )


def _error(findings: Findings, shown: ShownError) -> str:
    sources, ties = findings.sources, [findings.why(row) for row in shown.listed]
    tied = [tie.column for of_row in ties for tie in of_row]
    columns = sorted(sources.train.contents.columns, key=lambda name: name not in tied)[:MOST_COLUMNS]
    lines = [[f"test {shown.name}", shown.error["expected"], "", "", "", *_cells(sources.test, shown.name, columns)]]
    for row, why in zip(shown.listed, map(wording.why, ties), strict=True):
        scores = [row["train_row"], row["label"], row["suggested"], chance(row["p_cause"]), why]
        lines.append([*scores, *_cells(sources.train, row["train_row"], columns)])
    table = _table(["row", "label", "suggested", "wrong and a cause", "why", *columns], lines)
    cause = _paragraph(wording.cause(shown, findings.description(shown.name)))
    remarks = _paragraph(*(remark.text for remark in wording.remarks(shown)))
    return f"<p><b>{escape(wording.heading(shown))}</b></p>{cause}{remarks}{table}"


@dataclass(frozen=True, eq=False)
class DisplayedRepair(Repair):
    """A `Repair` with the `contents` of the first rows that it changes."""

    contents: pd.DataFrame = field(repr=False)

    def _repr_html_(self) -> str:
        return _block([_paragraph(f"Repair: {wording.described(self)}"), self.table()])

    def table(self) -> str:
        columns, changes = self.contents.columns[:MOST_COLUMNS], self.changes.head(MOST_CHANGES)
        lines = [
            [name, label, suggested, chance(prior), *map(_cut, cells)]
            for (name, label, suggested, prior), cells in zip(
                changes.itertuples(), self.contents.iloc[:, :MOST_COLUMNS].to_numpy(object), strict=True
            )
        ]
        return _table(["row", "label", "suggested", "chance of that", *columns], lines)


@dataclass(frozen=True, eq=False)
class DisplayedRepairs(Repairs):
    def _repr_html_(self) -> str:
        tables = [repair.table()] if isinstance(repair := wording.shown_repair(self), DisplayedRepair) else []
        return _block([*map(_paragraph, wording.repair_sentences(self)), *tables])


def displayed(repairs: Repairs, contents_of: Callable[[pd.Index], pd.DataFrame]) -> Repairs:
    """Give the repairs a display. `contents_of` gives the contents of the training rows with some names."""
    found = {item.name: getattr(repairs, item.name) for item in fields(repairs)}
    shown: dict[Any, Any] = {
        one: DisplayedRepair(**vars(one), contents=contents_of(one.changes.index[:MOST_CHANGES]))
        for one in found.values()
        if isinstance(one, Repair)
    }
    return DisplayedRepairs(**{name: shown.get(one, one) for name, one in found.items()})


def _cells(rows: Rows, name: Hashable, columns: Sequence[Hashable]) -> list[str]:
    cells = dict(zip(rows.contents.columns, rows.cells(rows.position(name)), strict=True))
    return [_cut(cells.get(column)) for column in columns]


def _cut(cell: Any) -> str:
    return cut(cell_text(cell), MOST_CHARACTERS)


def _table(header: Sequence[object], lines: Sequence[Sequence[object]]) -> str:
    def line(cells: Sequence[object], tag: str) -> str:
        texts = map(str, cells)
        return "<tr>" + "".join(f'<{tag} style="{_style(text)}">{escape(text)}</{tag}>' for text in texts) + "</tr>"

    body = "".join(line(cells, "td") for cells in lines)
    return (
        f'<div style="overflow-x: auto"><table><thead>{line(header, "th")}</thead><tbody>{body}</tbody></table></div>'
    )


def _style(text: str) -> str:
    """A long text gets room, however many columns there are."""
    return f"text-align: left; white-space: pre-wrap; min-width: {len(text) // 8 + min(len(text) // 4, 12)}ch"


def _paragraph(*sentences: str) -> str:
    return f"<p>{escape(' '.join(sentences))}</p>"


def _numbered(items: Sequence[str]) -> str:
    return "<ol>" + "".join(f"<li>{escape(item)}</li>" for item in items) + "</ol>"


def _block(parts: Iterable[str]) -> str:
    """The classes keep MathJax from typesetting text between dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
