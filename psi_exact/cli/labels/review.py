"""The options of `psi-exact review`."""

import argparse
from collections.abc import Callable
from pathlib import Path

from psi_exact.cli.labels import explain

HIGHEST_PORT = 65_535


def register(commands: object) -> None:
    summary = "check suspect labels one by one in a browser, and end with a corrected file"
    parser = explain.add_parser(commands, "review", summary, _review_options)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from psi_exact.cli.labels.reviewing import review_files  # loads scikit-learn, which --help should not wait for

    review_files(arguments)
    return 0


def _review_options(add: Callable[..., object]) -> None:
    add("--answers", type=Path, metavar="FILE.csv", help="keeps each answer, to resume (default: TRAIN.verified.csv)")
    add("--corrected", type=Path, metavar="FILE", help="TRAIN with your corrections (default: TRAIN.corrected.*)")
    add("--cleaned", type=Path, metavar="FILE", help="the same, cleaned, if you ask for it (default: TRAIN.cleaned.*)")
    add("--port", type=explain.whole(0, HIGHEST_PORT), default=0, metavar="N", help="on 127.0.0.1 (default: any)")
    add("--no-browser", action="store_true", help="only print the address")
