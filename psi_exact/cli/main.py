"""The commands, their messages and their exit codes. A command imports its heavy libraries only when it runs."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version

from psi_exact.base.errors import PsiError, TooLargeError, Worded
from psi_exact.base.notes import Note
from psi_exact.cli.flags import speller
from psi_exact.cli.labels import compare, explain, review
from psi_exact.cli.parser import Parser
from psi_exact.cli.suite import bench, export, validate
from psi_exact.cli.text import printable

COMMANDS = (explain, review, compare, validate, bench, export)
BAD_INPUT, TOO_LARGE, INTERRUPTED, PIPE_CLOSED = 2, 3, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = build_parser().parse_args(argv)
    try:
        code = _run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it exits
        return PIPE_CLOSED
    except OSError as error:
        _say(f"{error.filename}: {error.strerror}." if error.filename else error)
        return BAD_INPUT
    except PsiError as error:
        _say(_worded(error, arguments))
        return TOO_LARGE if isinstance(error, TooLargeError) else BAD_INPUT
    except MemoryError:
        _say("This machine has too little memory for the job.")
        return TOO_LARGE
    except KeyboardInterrupt:
        return INTERRUPTED
    return code


def build_parser() -> argparse.ArgumentParser:
    parser = Parser(prog="psi-exact", description="Find the training labels behind a classifier's wrong predictions.")
    parser.add_argument("--version", action="version", version=f"psi-exact {version('psi-exact')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in COMMANDS:
        command.register(commands)
    return parser


def _run(arguments: argparse.Namespace) -> int:
    said: set[str] = set()

    def say_once(message: Warning | str, *_: object, **__: object) -> None:
        if (text := _worded(message, arguments)) not in said:
            said.add(text)
            _say(f"note: {text}")

    with warnings.catch_warnings():
        warnings.simplefilter("always", Note)
        warnings.showwarning = say_once
        return int(arguments.run(arguments))


def _worded(message: Exception | str, arguments: argparse.Namespace) -> str:
    return message.worded(speller(arguments)) if isinstance(message, Worded) else str(message)


def _say(message: object) -> None:
    print("psi-exact:", printable(str(message).replace("\n", " ")), file=sys.stderr)
