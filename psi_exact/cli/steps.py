"""The steps of `psi-exact explain`, in order."""

import os
from argparse import Namespace
from contextlib import ExitStack

from psi_exact.api.result import CrossResult
from psi_exact.base.errors import InputError, some
from psi_exact.base.notes import note
from psi_exact.cli import scoring, terminal
from psi_exact.cli.inputs import Inputs, read_inputs
from psi_exact.cli.out_file import WRITERS
from psi_exact.cli.text import printable
from psi_exact.cli.writing import atomic, require_writable
from psi_exact.report.findings import Findings
from psi_exact.report.page import render
from psi_exact.report.wording import counted

ERRORS_IN_TERMINAL, ERRORS_IN_REPORT = 5, 20


def explain_files(options: Namespace) -> None:
    _require_compatible(options)
    _require_outputs(options)
    inputs = read_inputs(options)
    pairs = scoring.splits(inputs, options)
    with scoring.in_terms_of_options(), scoring.on_cluster(options.scheduler):
        results = scoring.score(inputs, pairs, options)
        if options.dry_run:
            print(*terminal.describe_plans(results), sep="\n")
            return
        findings = Findings(
            results[0] if inputs.test else CrossResult(results, inputs.train.contents, inputs.train.y), options.top
        )
        _look_into(findings, options)
        n_tested = sum(len(scoring.chosen_among(test, inputs)) for _, test in pairs)
        facts = [_headline(inputs, findings, n_tested, options), *inputs.model.describe()]
        if inputs.verified:
            corrected = sum(inputs.train.y.loc[row] != label for row, label in inputs.verified.items())
            facts.append(f"Verified: {counted(len(inputs.verified), 'label')}, {corrected:,} corrected")
        with scoring.progress_bar("ranking", options, counting=False):
            lines = terminal.describe(findings, options.show or ERRORS_IN_TERMINAL, facts)
            _write(inputs, findings, facts, options)
    if options.rows and not len(findings.errors):
        note(f"The model gets the chosen rows right: {some(inputs.tested.y.index[inputs.chosen])}.")
    written = [printable(f"Wrote {path}") for path in (options.out, options.report) if path]
    print(*lines, *[""] * bool(written), *written, sep="\n")


def _look_into(findings: Findings, options: Namespace) -> None:
    """Checks and repairs take real refits, so only the errors that are shown get them."""
    cases = findings.clearest(options.show or (ERRORS_IN_REPORT if options.report else ERRORS_IN_TERMINAL))
    if options.check:
        findings.add_checks(scoring.progress_bar("checking", options, cases), options.worlds)
    if options.report:
        findings.add_repairs(scoring.progress_bar("repairing", options, cases))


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


def _headline(inputs: Inputs, findings: Findings, n_tested: int, options: Namespace) -> str:
    model = options.model_file.name if options.model_file else options.model or "naive-bayes"
    if inputs.test:
        setting = f"trained on {counted(len(inputs.train.y), 'row')}"
    else:
        setting = f"cross-validated in {min(options.folds or scoring.FOLDS, len(inputs.train.y))} folds"
    tested = counted(n_tested, "chosen test row" if options.rows else "test row")
    return f"{model}, {setting}, gets {len(findings.errors):,} of {tested} wrong."


def _write(inputs: Inputs, findings: Findings, facts: list[str], options: Namespace) -> None:
    """Neither file takes its place until both are whole."""
    train = inputs.train
    with ExitStack() as files:
        if options.out:
            write = WRITERS[options.out.suffix.lower()]
            write(files.enter_context(atomic(options.out)), findings, train.contents, inputs.tested.contents)
        if options.report:
            shown = options.show or ERRORS_IN_REPORT
            page = render(findings, shown, train.contents, train.y, inputs.tested.contents, facts, inputs.verified)
            files.enter_context(atomic(options.report)).write_text(page, encoding="utf-8", errors="backslashreplace")
