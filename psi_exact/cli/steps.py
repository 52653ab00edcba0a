"""The steps of `psi-exact explain`, in order."""

import os
from argparse import Namespace
from contextlib import ExitStack
from typing import Any

from psi_exact.base.errors import InputError, some
from psi_exact.base.notes import note
from psi_exact.cli import facts, scoring, terminal
from psi_exact.cli.flags import speller
from psi_exact.cli.inputs import Inputs, read_inputs
from psi_exact.cli.progress import Bar
from psi_exact.cli.text import printable
from psi_exact.cli.writing import atomic, require_writable
from psi_exact.report.findings import Findings
from psi_exact.report.out_file import WRITERS
from psi_exact.report.page import render

ERRORS_IN_TERMINAL, ERRORS_IN_REPORT = 5, 20


def explain_files(options: Namespace) -> None:
    _require_compatible(options)
    _require_outputs(options)
    inputs = read_inputs(options)
    with scoring.on_cluster(options.scheduler), Bar(options.quiet) as bar:
        bar.start("scoring")
        scored = scoring.score(inputs, options, bar)
        lines = list(terminal.describe_plans(scored)) if options.dry_run else _present(scored, inputs, options, bar)
    print(*lines, sep="\n")


def _present(result: Any, inputs: Inputs, options: Namespace, bar: Bar) -> list[str]:
    """Writes the output files, and returns the lines for the terminal."""
    findings = Findings(result, options.top, spell=speller(options))
    _look_into(findings, options, bar)
    bar.start("ranking")
    stated = facts.of_run(result, inputs, options)
    lines = terminal.describe(findings, options.show or ERRORS_IN_TERMINAL, stated)
    _write(inputs, findings, stated, options)
    if options.rows and not len(findings.errors):
        note(f"The model gets the chosen rows right: {some(inputs.rows)}.")
    written = [printable(f"Wrote {path}") for path in (options.out, options.report) if path]
    return [*lines, "", *written] if written else lines


def _look_into(findings: Findings, options: Namespace, bar: Bar) -> None:
    """Checks and repairs take real refits, so only the errors that are shown get them."""
    shown = findings.clearest(options.show or (ERRORS_IN_REPORT if options.report else ERRORS_IN_TERMINAL))
    if options.check:
        findings.add_checks(bar.track("checking", shown), options.worlds)
    if options.report:
        findings.add_repairs(bar.track("repairing", shown))


def _require_compatible(options: Namespace) -> None:
    clashes = {
        "--model-file goes with neither --model nor --param": options.model_file and (options.model or options.param),
        "--trusted and --trust-test inform --prior auto only": (
            (options.trusted or options.trust_test) and options.prior != "auto"
        ),
        "--trust-test needs a TEST file": options.trust_test and not options.test,
        "--samples is for --engine sampling": options.samples and options.engine != "sampling",
        "--suspects gives scores for refits, not for --exact-for gray-box": (
            options.suspects and options.exact_for == "gray-box"
        ),
        "--dry-run scores nothing, so it goes with none of --out, --report and --check": (
            options.dry_run and (options.out or options.report or options.check)
        ),
        "--folds is for one file alone, without TEST": options.folds and options.test,
    }
    for clash, found in clashes.items():
        if found:
            raise InputError(f"{clash}.")


def _require_outputs(options: Namespace) -> None:
    given = [options.train, options.test, options.trusted, options.model_file, *options.verified]
    for option, suffixes in (("out", tuple(WRITERS)), ("report", (".html", ".htm"))):
        if path := getattr(options, option):
            require_writable(path, filter(None, given))
            if path.suffix.lower() not in suffixes:
                raise InputError(f"--{option} {path}: the name must end in {' or '.join(suffixes)}.")
    if options.out and options.report and os.path.realpath(options.out) == os.path.realpath(options.report):
        raise InputError("--out and --report lead to the same file.")


def _write(inputs: Inputs, findings: Findings, stated: list[str], options: Namespace) -> None:
    """Neither file takes its place until both are whole."""
    train = inputs.tables.train
    with ExitStack() as files:
        if options.out:
            write = WRITERS[options.out.suffix.lower()]
            write(files.enter_context(atomic(options.out)), findings, train.contents, inputs.tested.contents)
        if options.report:
            shown = options.show or ERRORS_IN_REPORT
            page = render(findings, shown, train.contents, train.y, inputs.tested.contents, stated, inputs.verified)
            files.enter_context(atomic(options.report)).write_text(page, encoding="utf-8", errors="backslashreplace")
