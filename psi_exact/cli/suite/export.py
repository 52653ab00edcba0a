"""`psi-exact export`: a case in the formats of other tools."""

import argparse
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from psi_exact.base.errors import InputError
from psi_exact.cli.suite import case_options
from psi_exact.cli.writing import atomic, require_writable

SUFFIXES = {
    "xmlbif": (".xmlbif", ".bifxml", ".xml"),
    "cnf": (".cnf", ".dimacs"),
    "problog": (".pl", ".problog"),
    "sdd": (".sdd",),
    "dot": (".dot", ".gv"),
    "json": (".json",),
}


def register(commands: Any) -> None:
    parser = commands.add_parser("export", help="write a network or its circuit for another solver")
    case_options.add_case(parser)
    add = parser.add_argument
    add("--format", choices=SUFFIXES, help="by default, told from --out; sdd writes a .vtree beside it")
    add("--out", type=Path, metavar="FILE", help="by default, the text is printed")
    add("--row", type=int, metavar="N", help="add the twin events that give this training row's scores")
    add("--query", metavar="EVENT", help="the event that a CNF counts (default: fixed, or with --row, cause)")
    add("--budget", type=float, metavar="TIMES", help="a multiple of the standard allowance")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from psi_exact.exports.export import export
    from psi_exact.validation.suite import load_case

    out, suffix = arguments.out, arguments.out and arguments.out.suffix.lower()
    format = arguments.format or next((name for name, suffixes in SUFFIXES.items() if suffix in suffixes), None)
    if format is None:
        raise InputError(f"Give --format, or an --out that ends in {', '.join(ends[0] for ends in SUFFIXES.values())}.")
    paths = {format: out} if out else {}
    if format == "sdd":
        if not out or not out.name or suffix == ".vtree":
            raise InputError("An SDD is two files. Give --out NAME.sdd, and NAME.vtree is written beside it.")
        paths["vtree"] = out.with_suffix(".vtree")
    for path in paths.values():
        require_writable(path, [arguments.network] if arguments.network else [])
    case = load_case(arguments.network or arguments.case)
    options = {"row": arguments.row, "query": arguments.query, "budget": arguments.budget}
    if not out:
        print(export(case, format, **options), end="")
    with ExitStack() as both:
        for name, path in paths.items():
            both.enter_context(atomic(path)).write_bytes(export(case, name, **options).encode())
    return 0
