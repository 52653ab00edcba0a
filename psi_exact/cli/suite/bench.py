"""`psi-exact bench`: list and recheck the suite, or run a method on it."""

import argparse
import math
import re
import sys
from pathlib import Path
from typing import Any

from psi_exact.base.errors import InputError
from psi_exact.base.saving import inert
from psi_exact.cli.suite import case_options
from psi_exact.cli.text import printable
from psi_exact.cli.writing import atomic, require_writable

OUT = Path("bench.csv")
TABLES = {"markdown": ".md", "latex": ".tex"}
NAMED = re.compile(r"([\w-]+)=(.+)")
DOTS_PER_INCH = 200  # enough to print
LEAST_LOG = -700  # of a number that a float still holds in full


def register(commands: Any) -> None:
    parser = commands.add_parser("bench", help="list and recheck the exact cases, or measure a method on them")
    add, mode = parser.add_argument, parser.add_mutually_exclusive_group()
    mode.add_argument("--list", action="store_true", help="list the cases without rechecking them")
    mode.add_argument("--method", action="append", help=f"{case_options.METHOD}; may be repeated, and start with NAME=")
    add("--case", nargs="+", action="extend", default=[], metavar="NAME", help="these cases of the suite")
    add("--tag", nargs="+", action="extend", default=[], help="the cases with any of these tags, such as all or values")
    add("--network", nargs="+", action="extend", default=[], type=Path, metavar="FILE", help="cases of your own")
    case_options.add_runs(parser)
    add("--out", type=Path, metavar="FILE", help=f"the runs (default: {OUT}), with tables and a plot beside it")
    add("--no-baselines", action="store_true", help="run the method alone")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    if arguments.method is not None:
        return _measure(arguments)
    if arguments.out or arguments.plot or arguments.samples or arguments.seeds or arguments.no_baselines:
        raise InputError("--out, --plot, --samples, --seeds and --no-baselines need --method.")
    return _list(_chosen(arguments, "all", "values"), recheck=not arguments.list)


def _chosen(arguments: argparse.Namespace, *usual_tags: str) -> list[Any]:
    from psi_exact.validation.suite import load_case, read_case, tagged

    tags = arguments.tag or ([] if arguments.case or arguments.network else usual_tags)
    cases = {case.name: case for case in (*map(load_case, arguments.case), *tagged(tags))}
    return [*cases.values(), *map(read_case if arguments.method is None else load_case, arguments.network)]


def _list(cases: list[Any], recheck: bool) -> int:
    from psi_exact.networks.scores import RationalScores
    from psi_exact.validation.case import Case
    from psi_exact.validation.suite import SUITE_VERSION

    width = max(len(case.name) for case in cases)
    print(f"Suite version {SUITE_VERSION}")
    print(f"{'case':<{width}}    rows  classes    p_fixed  values     {'recheck  ' * recheck}tags")
    n_wrong = 0
    for case in cases:
        wrong = case.recheck() if recheck else []
        n_wrong += bool(wrong)
        state = f"WRONG {', '.join(wrong)}" if wrong else "ok" if "exact" in case.document else "computed"
        exact = case.exact if isinstance(case, Case) else None
        line = (
            f"{case.name:<{width}}  {len(case.observed):>6,}  {len(case.classes):>7}  "
            f"{_from_log(exact.log_p_fixed) if exact else '-':>9}  "
            f"{'fractions' if isinstance(exact, RationalScores) else 'floats':<9}  "
            f"{f'{state:<8} ' * recheck}{' '.join(case.tags)}"
        )
        print(printable(line), flush=True)
    if recheck:
        print(f"{len(cases) - n_wrong} of {len(cases)} cases agree with a fresh computation.")
    return case_options.FAILED if n_wrong else 0


def _from_log(log: float) -> str:
    if log > LEAST_LOG or log == -math.inf:
        return f"{math.exp(log):.3g}"
    power, rest = divmod(log / math.log(10), 1)
    return f"{10**rest:.2g}e{power:.0f}"


def _measure(arguments: argparse.Namespace) -> int:
    from psi_exact.cli.suite.methods import named_method
    from psi_exact.validation.benchmarking.bench import measure
    from psi_exact.validation.benchmarking.bench_table import bench_table
    from psi_exact.validation.benchmarking.plots import bench_figure

    out = arguments.out or OUT
    require_writable(out, arguments.network)
    plot, journal = arguments.plot or out.with_suffix(".png"), out.with_suffix(".partial.csv")
    tables = {format: out.with_suffix(f".table{suffix}") for format, suffix in TABLES.items()}
    case_options.require_picture(plot)
    for path in (plot, journal, *tables.values()):
        require_writable(path, arguments.network)
    if plot.resolve() == out.resolve():
        raise InputError(f"The table and the plot would both be written to {out}.")
    given = [(match[1], match[2]) if (match := NAMED.fullmatch(text)) else (text, text) for text in arguments.method]
    if len(dict(given)) < len(given):
        raise InputError("Two methods have the same name.")
    named = {name: named_method(text, arguments.score, arguments.timeout) for name, text in given}
    cases, options = _chosen(arguments, "diagnostic"), case_options.runs_asked(arguments)
    options |= {"baselines": not arguments.no_baselines, "resume": journal}
    runs = measure(named, cases, **options)
    with atomic(out) as partial:
        runs.map(inert).to_csv(partial, index=False, lineterminator="\n")
    for format, path in tables.items():
        with atomic(path) as partial:
            partial.write_text(bench_table(runs, format), encoding="utf-8", errors="backslashreplace")
    with atomic(plot) as partial:
        bench_figure(runs).savefig(partial, dpi=DOTS_PER_INCH)
    journal.unlink()

    last = runs[runs["samples"] == runs["samples"].max()]
    print(*map(printable, bench_table(last, "text").splitlines()), sep="\n")
    written = " and ".join(map(str, tables.values()))
    print(printable(f"Wrote {len(runs):,} runs to {out}, their table to {written}, and their plot to {plot}."))
    failures = runs["failure"].dropna()
    if len(failures):
        print(printable(f"{len(failures):,} runs failed. The first: {failures.iloc[0]}"), file=sys.stderr)
    return case_options.FAILED if len(failures) else 0
