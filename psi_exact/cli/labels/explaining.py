"""The steps of `psi-exact explain`, in order."""

from argparse import Namespace
from contextlib import ExitStack
from typing import Any

from psi_exact.analysis.error_sample import ENOUGH_ERRORS
from psi_exact.analysis.planning import plan_table
from psi_exact.api.result import Result
from psi_exact.base.errors import InputError, Interrupted, some
from psi_exact.base.notes import note
from psi_exact.cli.flags import speller
from psi_exact.cli.labels import facts, scoring, terminal
from psi_exact.cli.labels.corrections import changes_beside, for_test_rows, write_cleaned, write_corrections
from psi_exact.cli.labels.inputs import Inputs, input_files, read_inputs, require_compatible
from psi_exact.cli.labels.removing import explain_by_removal
from psi_exact.cli.labels.sources import sources_of
from psi_exact.cli.progress import Bar
from psi_exact.cli.stopping import flag_answers, until_answers_are_safe
from psi_exact.cli.suite.export import SUFFIXES
from psi_exact.cli.text import printable
from psi_exact.cli.writing import atomic, require_outputs
from psi_exact.report.findings import Findings
from psi_exact.report.out_file import WRITERS
from psi_exact.report.page import render
from psi_exact.tables.corrected.writing import require_correctable

ERRORS_IN_TERMINAL, ERRORS_IN_REPORT = 5, 20
OUTPUTS = ("out", "report", "corrected", "cleaned", "changes", "export")
NETWORK_SUFFIXES = {suffix: name for name in ("xmlbif", "cnf", "problog") for suffix in SUFFIXES[name]}


def explain_files(options: Namespace) -> None:
    if options.change == "remove":
        explain_by_removal(options, options.show or ERRORS_IN_TERMINAL)
        return
    options.changes = options.cleaned and changes_beside(options.cleaned)
    _require_compatible(options)
    _require_outputs(options)
    inputs = read_inputs(options)
    for path in filter(None, (options.corrected, options.cleaned)):
        require_correctable(inputs.tables.train.origin, path)
    with scoring.on_cluster(options.scheduler), Bar(options.quiet) as bar:
        bar.start("scoring")
        if options.dry_run:
            plans = plan_table(scoring.explainer_of(inputs, options, bar).folds)
            lines, was_stopped = list(terminal.describe_plans(plans)), False
        else:
            with until_answers_are_safe():
                findings, was_stopped = _found(inputs, options, bar)
            lines = _present(findings, inputs, _as_partial(options) if was_stopped else options, bar)
    print(*lines, sep="\n")
    if was_stopped:
        raise KeyboardInterrupt


def _found(inputs: Inputs, options: Namespace, bar: Bar) -> tuple[Findings, bool]:
    """What is finished, and whether Ctrl-C cut it short."""
    sources = sources_of(inputs, options)

    def findings_of(result: Any) -> Findings:
        return Findings(result, sources, options.top, spell=speller(options))

    def show_progress(done: int, total: int) -> None:
        bar.show(done, total)
        flag_answers()

    def show_early(result: Any) -> None:
        bar.say(terminal.describe_first(findings_of(result)))

    try:
        hooks: dict[str, Any] = {"progress": show_progress, "first_answers": show_early if bar.is_drawn else None}
        most = None if options.out or options.report else max(ENOUGH_ERRORS, options.show or 0)
        findings = findings_of(Result.of(scoring.explainer_of(inputs, options, bar, **hooks), most))
    except Interrupted as stop:
        return findings_of(stop.result), True
    try:
        _look_into(findings, options, bar)
    except KeyboardInterrupt:
        return findings, True
    return findings, False


def _as_partial(options: Namespace) -> Namespace:
    """Partial findings never take the place of whole ones from an earlier run."""
    paths = {name: getattr(options, name) for name in ("out", "report", "export")}
    marked = {name: path and path.with_stem(f"{path.stem}.partial") for name, path in paths.items()}
    return Namespace(**vars(options) | marked)


def _present(findings: Findings, inputs: Inputs, options: Namespace, bar: Bar) -> list[str]:
    """Writes the output files, and returns the lines for the terminal."""
    bar.start("ranking")
    stated = facts.of_run(findings.result, inputs, options)
    lines = terminal.describe(findings, options.show or ERRORS_IN_TERMINAL, stated, bool(options.cleaned))
    corrected = _write(inputs, findings, stated, options)
    if options.rows and not len(findings.errors):
        note(f"The model gets the chosen rows right: {some(inputs.rows)}.")
    others = [f"Wrote {path}" for name in OUTPUTS if name != "corrected" and (path := getattr(options, name))]
    written = list(map(printable, others + corrected))
    return [*lines, "", *written] if written else lines


def _look_into(findings: Findings, options: Namespace, bar: Bar) -> None:
    """Checks and sets take real refits, so only the errors that are shown get them."""
    shown = findings.clearest(options.show or (ERRORS_IN_REPORT if options.report else ERRORS_IN_TERMINAL))
    if options.check:
        findings.add_checks(bar.track("checking", shown), options.worlds)
    findings.add_causes(bar.track("naming causes", shown))


def _require_compatible(options: Namespace) -> None:
    require_compatible(options)
    if options.dry_run and (options.check or any(getattr(options, name) for name in OUTPUTS)):
        raise InputError(
            "--dry-run scores nothing, so it goes with none of --out, --report, --corrected, --cleaned, --export and "
            "--check."
        )
    if options.corrected and not options.verified:
        raise InputError("--corrected writes the labels that --verified corrects, so it needs that.")


def _require_outputs(options: Namespace) -> None:
    outputs = {"cleaned's list of changes" if name == "changes" else name: getattr(options, name) for name in OUTPUTS}
    outputs["corrected's test rows"] = for_test_rows(options.corrected, options.test)
    require_outputs(outputs, [*input_files(options), *options.verified])
    for option, suffixes in (
        ("out", tuple(WRITERS)),
        ("report", (".html", ".htm")),
        ("export", tuple(NETWORK_SUFFIXES)),
    ):
        if (path := getattr(options, option)) and path.suffix.lower() not in suffixes:
            raise InputError(f"--{option} {path}: the name must end in {' or '.join(suffixes)}.")


def _write(inputs: Inputs, findings: Findings, stated: list[str], options: Namespace) -> list[str]:
    """Each file is whole or not there. The findings' files wait for the others. Returns lines on corrected ones."""
    with ExitStack() as files:
        if options.out:
            findings.about = facts.about(inputs, options)
            WRITERS[options.out.suffix.lower()](files.enter_context(atomic(options.out)), findings)
        if options.report:
            page = render(findings, options.show or ERRORS_IN_REPORT, stated)
            files.enter_context(atomic(options.report)).write_text(page, encoding="utf-8", errors="backslashreplace")
        if options.export:
            text = _exported(findings, NETWORK_SUFFIXES[options.export.suffix.lower()], options.budget)
            files.enter_context(atomic(options.export)).write_bytes(text.encode())
        if options.cleaned:
            write_cleaned(inputs.tables.train, inputs.verified, findings.cleaned_rows, options.cleaned)
        return write_corrections(inputs.tables, inputs.verified, options.corrected) if options.corrected else []


def _exported(findings: Findings, format: str, budget: float | None) -> str:
    """The clearest error's compact network, with the twin events of its first label."""
    from psi_exact.exports.export import export  # most runs need neither the exports nor the suite

    if not (shown := findings.clearest(1)):
        raise InputError("--export has no error to write.")
    network = findings.result.compact(shown[0].name)
    return export(network, format, row=network.names[0], budget=budget)
