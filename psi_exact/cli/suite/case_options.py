"""Options that the commands on cases share."""

import argparse
from pathlib import Path
from typing import Any

from psi_exact.base.errors import InputError

SCORES = ("ps", "pn", "pns", "posterior", "blame", "banzhaf", "shapley", "group_ps")
FAILED = 1
METHOD = "module:function, file.py:function, or a command with {case}, {samples} and {seed} that prints a CSV"


def add_case(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--case", metavar="NAME", help="a case of the suite; `psi-exact bench --list` names them")
    source.add_argument("--network", type=Path, metavar="FILE", help="a case of your own, in JSON")


def add_runs(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--score", choices=SCORES, default="ps", help="the quantity that is estimated (default: ps)")
    add("--samples", type=count, nargs="+", metavar="N", help="the budgets to run a method at")
    add("--seeds", type=count, metavar="N", help="how often to run it at each")
    add("--timeout", type=count, default=600, metavar="SECONDS", help="for each run of a method (default: 600)")
    add("--plot", type=Path, metavar="FILE", help="draw its errors, as .png, .svg or .pdf")


def runs_asked(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in ("score", "samples", "seeds") if (value := getattr(arguments, name))}


def require_picture(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"The plot {path} must end in .png, .svg or .pdf.")


def count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
