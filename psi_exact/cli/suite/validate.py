"""`psi-exact validate`: is this sampler right?"""

import argparse
from pathlib import Path
from typing import Any

from psi_exact.base.errors import InputError
from psi_exact.cli.suite import case_options
from psi_exact.cli.writing import atomic, require_writable


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "validate",
        help="test a sampler's estimates against exact values",
        epilog="The exit status is 0 for a pass, 1 for a failure or an inconclusive run, and 2 for bad input.",
    )
    source = parser.add_mutually_exclusive_group(required=True)
    columns = "a CSV file with row, estimate and either hits, trials or stderr"
    source.add_argument("estimates", nargs="?", type=Path, metavar="ESTIMATES", help=columns)
    source.add_argument("--method", help=f"run the sampler instead: {case_options.METHOD}")
    case_options.add_case(parser)
    case_options.add_runs(parser)
    parser.add_argument("--level", type=float, default=0.003, help="a right sampler's chance to fail (default: 0.003)")
    parser.add_argument("--top", type=case_options.count, default=10, metavar="K", help="highest rows to compare")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from psi_exact.cli.suite.methods import named_method
    from psi_exact.tables.reading import read_cells
    from psi_exact.validation.stopping import Runner
    from psi_exact.validation.suite import load_case
    from psi_exact.validation.validating import validate

    if arguments.estimates and (arguments.plot or arguments.samples or arguments.seeds):
        raise InputError("--plot, --samples and --seeds need --method: a file holds one run only.")
    if arguments.plot:
        case_options.require_picture(arguments.plot)
        require_writable(arguments.plot, [arguments.network] if arguments.network else [])
    case = load_case(arguments.network or arguments.case)
    options = {"level": arguments.level, "top": arguments.top, **case_options.runs_asked(arguments)}
    if arguments.estimates:
        verdict = validate(read_cells(arguments.estimates), case, **options)
    else:
        with Runner(*named_method(arguments.method, arguments.score, arguments.timeout)) as method:
            verdict = validate(method, case, **options)
    print(verdict)
    if arguments.plot and verdict.convergence:
        with atomic(arguments.plot) as partial:
            verdict.convergence.plot().savefig(partial)
    return 0 if verdict else case_options.FAILED
