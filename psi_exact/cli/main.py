"""The command's entry point. Commands import their heavy libraries only when they run."""

import argparse
import sys
from collections.abc import Sequence
from importlib.metadata import version

from psi_exact.cli import explain, truth
from psi_exact.cli.text import printable
from psi_exact.errors import PsiError, TooLargeError

COMMANDS = (explain, *truth.COMMANDS)
BAD_INPUT, TOO_LARGE, INTERRUPTED = 2, 3, 130


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="psi-exact", description="Find the training labels behind a classifier's wrong predictions."
    )
    parser.add_argument("--version", action="version", version=f"psi-exact {version('psi-exact')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in COMMANDS:
        command.register(commands)
    arguments = parser.parse_args(argv)
    try:
        return int(arguments.run(arguments))
    except (PsiError, OSError) as error:
        print(f"psi-exact: {printable(error)}", file=sys.stderr)
        return TOO_LARGE if isinstance(error, TooLargeError) else BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
