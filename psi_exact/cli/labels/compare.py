"""The options of `psi-exact compare`."""

import argparse
from pathlib import Path
from typing import Any

from psi_exact.cli.labels.explain import column_options, file_options, model_options
from psi_exact.cli.suite.case_options import count


def register(commands: Any) -> None:
    summary = "name the differences between two training sets that broke predictions"
    usage = "%(prog)s OLD NEW TEST --label COLUMN [options]"
    parser = commands.add_parser("compare", help=summary, description=summary, usage=usage)
    add = parser.add_argument
    add("old", type=Path, metavar="OLD", help="the training rows as they were")
    add("new", type=Path, metavar="NEW", help="the training rows as they are")
    add("test", type=Path, metavar="TEST", help="test rows")
    column_options(parser.add_argument_group("columns").add_argument)
    model_options(parser.add_argument_group("model").add_argument)

    add = parser.add_argument_group("scores").add_argument
    add("--exact-for", choices=("auto", "refit", "gray-box"), default="auto", help="what the scores are exact for")
    add("--budget", type=float, metavar="TIMES", help="a multiple of a minute and 4 GB for each regression")
    add("--jobs", type=int, metavar="N", help="processes to use (default: 1; -1 for every core)")
    add("--seed", type=int, default=0, metavar="N", help="for every random choice (default: 0)")

    add = parser.add_argument_group("output").add_argument
    add("--top", type=count, default=5, metavar="N", help="differences to list for each regression (default: 5)")
    add("--show", type=count, default=5, metavar="N", help="regressions to show (default: 5)")
    add("--out", type=Path, metavar="FILE.csv", help="write all differences, with their blame and whether to undo them")
    add("--quiet", action="store_true", help="show no progress bar")
    file_options(parser.add_argument_group("unclear files").add_argument)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from psi_exact.cli.labels.comparing import compare_files  # loads scikit-learn, which --help should not wait for

    compare_files(arguments)
    return 0
