"""The steps of `psi-exact explain --change remove`, and its output."""

import shutil
import textwrap
from argparse import Namespace
from collections.abc import Iterator

from psi_exact.analysis import removal
from psi_exact.analysis.removal import Removal
from psi_exact.base.errors import InputError, some
from psi_exact.base.figures import chance, counted
from psi_exact.cli.labels import scoring
from psi_exact.cli.labels.comparing import closing_line, require_csv, table_lines, write_table
from psi_exact.cli.labels.inputs import input_files, model_name, read_inputs, require_compatible
from psi_exact.cli.progress import Bar
from psi_exact.cli.text import printable

FOR_LABELS = ("report", "corrected", "cleaned", "export", "check", "dry_run", "verified", "fold_by")


def explain_by_removal(options: Namespace, n_shown: int) -> None:
    require_compatible(options)
    if not options.test:
        raise InputError("--change remove needs a TEST file.")
    if given := [name for name in FOR_LABELS if getattr(options, name)]:
        raise InputError(f"--{given[0].replace('_', '-')} does not go with --change remove.")
    require_csv(options.out, input_files(options))
    inputs = read_inputs(options)
    with scoring.on_cluster(options.scheduler), Bar(options.quiet) as bar:
        bar.start("scoring")
        settings = scoring.settings_of(inputs, options, bar, change="remove", contents=None)
        train, test = inputs.tables.train, inputs.tested
        result = removal.explain_by_removal(inputs.model, train.X, train.y, test.X, test.y, settings)
        bar.start("refitting")
        name = model_name(options)
        n_errors, tested = len(result.errors) + len(result.skipped), "the chosen" if options.rows else "the"
        lines = [
            f"{name}, trained on {counted(len(result.prior), 'row')}, gets {n_errors:,} of {tested} test rows wrong."
        ]
        lines += _findings(result, options.top, n_shown)
    if options.out:
        write_table(result.top(options.top), options.out)
        lines += ["", f"Wrote {options.out}"]
    print(*map(printable, lines), sep="\n")


def _findings(result: Removal, n_listed: int, n_shown: int) -> Iterator[str]:
    top = result.top(n_listed)
    for description in result.root_causes["description"]:
        yield from ["", *textwrap.wrap(description, shutil.get_terminal_size().columns)]
    if top.empty:
        yield from ["No training row causes that by being there."] * bool(len(result.errors))
        return
    yield ""
    yield "Look at these rows first. If they do not belong, they are most to blame:"
    ranking = result.ranking.head(n_listed)
    yield from table_lines(ranking[ranking["share"] > 0].rename_axis("train_row").reset_index())
    clearest = top.drop_duplicates("test_row").sort_values("p_cause", ascending=False, kind="stable")["test_row"]
    for row in clearest.head(n_shown):
        error, grown = result.errors.loc[row], result.repair(row).grown
        yield ""
        yield f"Test row {row}: predicted {error['predicted']}, expected {error['expected']}"
        yield f"  The chance that it is right without the rows that do not belong is {chance(error['p_fixed'])}."
        if grown:
            rows, cost = some(grown.changes.index.tolist()), f", but breaks {counted(len(grown.breaks), 'other')}"
            without = f"{counted(len(grown.changes), 'row')} ({rows})"
            yield f"  A refit without {without} gets it right{cost * bool(len(grown.breaks))}."
        yield from table_lines(top.loc[top["test_row"] == row, ["train_row", "label", "p_cause", "ps"]])
    yield ""
    if unshown := len(result.errors) - len(clearest.head(n_shown)):
        yield f"Not shown: {counted(unshown, 'less clear error')}. Use --show or --out."
    yield closing_line(result.errors, "without every choice of the rows in doubt")
