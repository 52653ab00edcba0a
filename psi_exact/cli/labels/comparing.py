"""The steps of `psi-exact compare`, and its output."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from psi_exact.analysis.comparison import Comparison, Undo
from psi_exact.api.compare import compare
from psi_exact.base.errors import InputError, some
from psi_exact.base.figures import counted, figure
from psi_exact.base.saving import atomic, write_inert_csv
from psi_exact.cli.labels.inputs import model_name, read_files, require_one_model
from psi_exact.cli.progress import Bar
from psi_exact.cli.text import printable
from psi_exact.cli.writing import require_writable
from psi_exact.tables.matching import matched_names
from psi_exact.tables.models.named import named_model
from psi_exact.tables.tables import Tables

MOST_UNDONE_SHOWN = 20  # lines, which is most of a screen


def compare_files(options: Namespace) -> None:
    require_one_model(options)
    require_csv(options.out, filter(None, (options.old, options.new, options.test, options.model_file)))
    model, tables = _read(options)
    old, new, test = tables.old, tables.train, tables.test
    assert old
    assert test
    names = old.y.index if options.id else matched_names(old, new)
    with Bar(options.quiet) as bar:
        bar.start("comparing")
        result = compare(
            model,
            (old.X.set_axis(names) if hasattr(old.X, "set_axis") else old.X, old.y.set_axis(names)),
            (new.X, new.y),
            test.X,
            test.y,
            exact_for=options.exact_for,
            budget=options.budget,
            n_jobs=options.jobs,
            random_state=options.seed,
            progress=bar.show,
            refit_progress=bar.show_refits,
        )
        bar.start("undoing")
        undo = result.undo()
    lines = [*_summary(result, len(test.y), options), *_findings(result, undo, options)]
    if options.out:
        table = result.ranking.assign(undo=result.ranking.index.isin(undo.differences.index))
        write_table(table.rename_axis("train_row").reset_index(), options.out)
        lines += ["", f"Wrote {options.out}"]
    print(*map(printable, lines), sep="\n")


def _read(options: Namespace) -> tuple[Any, Tables]:
    own, tables = read_files(options, options.new, old=options.old)
    if own is not None:
        return own, tables
    # As for folds, the model must have room for every value, since it is fitted on many selections of the rows.
    parts = [part for part in (tables.train, tables.old, tables.test) if part]
    together = replace(tables.train, X=pd.concat([part.X for part in parts]), y=pd.concat([part.y for part in parts]))
    all_rows = replace(tables, train=together, test=None)
    return named_model(model_name(options), all_rows, **dict(options.param)), tables


def _summary(result: Comparison, n_tested: int, options: Namespace) -> Iterator[str]:
    name = model_name(options)
    n_broken = len(result.errors) + len(result.skipped)
    tested = counted(n_tested, "test row")
    yield f"With {name}, the new version breaks {n_broken:,} of {tested} and fixes {len(result.improved):,}."
    kinds = ", ".join(f"{count:,} {change}" for change, count in result.differences["change"].value_counts().items())
    yield f"{counted(len(result.differences), 'difference')}{': ' if kinds else ''}{kinds}."
    if not options.id and {"added", "removed"} <= set(result.differences["change"]):
        yield "Without --id, an edited row counts as one removed and one added."


def _findings(result: Comparison, undo: Undo, options: Namespace) -> Iterator[str]:
    if not len(result.errors):
        return
    yield ""
    n_undone, n_errors = counted(len(undo.differences), "difference"), counted(len(result.errors), "test row")
    verdict = "A refit confirms it" if undo.confirmed else "One refit did so and another did not: give the model a seed"
    yield f"Undo {n_undone} to put {n_errors} right again. {verdict}."
    yield from table_lines(undo.differences.head(MOST_UNDONE_SHOWN).rename_axis("train_row").reset_index())
    if len(undo.differences) > MOST_UNDONE_SHOWN:
        yield f"  and {len(undo.differences) - MOST_UNDONE_SHOWN:,} more, which --out writes."
    if not undo.is_minimal:
        yield "  Fewer may do: the search was stopped before each was shown to be needed."
    if len(undo.breaks):
        yield f"  That breaks {counted(len(undo.breaks), 'other test row')}: {some(undo.breaks.tolist())}."
    top = result.top(options.top)
    clearest = top.drop_duplicates("test_row").sort_values("blame", ascending=False, kind="stable")["test_row"]
    for row in clearest.head(options.show):
        error = result.errors.loc[row]
        yield ""
        yield f"Test row {row}: predicted {error['predicted']}, expected {error['expected']}"
        yield from table_lines(top[top["test_row"] == row].drop(columns=["test_row", "posterior"]))
    yield ""
    if unshown := len(result.errors) - len(clearest.head(options.show)):
        yield f"Not shown: {counted(unshown, 'less clear regression')}. Use --show."
    yield closing_line(result.errors, "with every mix of the differences")
    yield f"The model was fitted {counted(result.refits, 'time')}."


def closing_line(errors: pd.DataFrame, worlds: str) -> str:
    if (errors["exact_for"] == "refit").all():
        return f"Exact for refits of the model, {worlds}."
    return f"The scores are for a gray box, which explains {errors['fidelity'].median():.0%} of how refits vary."


def require_csv(out: Path | None, inputs: Iterable[Path]) -> None:
    if out:
        require_writable(out, inputs)
        if out.suffix.lower() != ".csv":
            raise InputError(f"--out {out}: the name must end in .csv.")


def write_table(table: pd.DataFrame, path: Path) -> None:
    with atomic(path) as partial:
        write_inert_csv(partial, table)


def table_lines(rows: pd.DataFrame) -> list[str]:
    rows = rows.drop(columns="columns") if "columns" in rows and not rows["columns"].any() else rows
    scores = rows.columns.intersection(["p_cause", "ps", "blame", "share"])
    text = rows.map(lambda cell: "" if cell is None else printable(cell)).assign(**rows[scores].map(figure))
    return [f"  {line}".rstrip() for line in text.to_string(index=False).splitlines()]
