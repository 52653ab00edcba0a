"""The options of `psi-exact explain`, most of which `psi-exact review` shares."""

import argparse
import ast
import math
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from psi_exact.tables.columns.kinds import TYPES

MODEL_NAMES = ("naive-bayes", "stump", "knn", "logistic", "ridge", "svm", "tree", "forest", "boosting")
EVERYDAY = (
    *("label", "id", "ignore", "model", "model-file", "group"),
    *("holdout", "verified", "report", "out", "corrected", "cleaned"),
)


def register(commands: Any) -> None:
    summary = "name the training labels behind each misclassified test row"
    add_parser(commands, "explain", summary, _explain_options).set_defaults(run=run)


def add_parser(commands: Any, name: str, summary: str, own_options: Callable[[Callable[..., object]], None]) -> Any:
    parser = commands.add_parser(
        name, help=summary, description=summary, usage="%(prog)s TRAIN [TEST] --label COLUMN [options]"
    )
    parser.add_argument(
        "train", type=Path, metavar="TRAIN", help="training rows: CSV, xlsx, Parquet, JSON, ARFF, svmlight, ..."
    )
    parser.add_argument(
        "test", type=Path, nargs="?", metavar="TEST", help="test rows; without it, TRAIN's cross-validated errors"
    )
    everyday = parser.add_argument_group("everyday options")
    for title, add_options in {name: own_options, **_GROUPS}.items():
        add_options(partial(_add_option, everyday, parser.add_argument_group(title)))
    return parser


def _add_option(everyday: Any, own: Any, flag: str, **how: Any) -> None:
    (everyday if flag.removeprefix("--") in EVERYDAY else own).add_argument(flag, **how)


def run(arguments: argparse.Namespace) -> int:
    from psi_exact.cli.labels.explaining import explain_files  # loads scikit-learn, which --help should not wait for

    explain_files(arguments)
    return 0


def column_options(add: Callable[..., object]) -> None:
    add("--label", required=True, metavar="COLUMN", help="the column that holds the class")
    add("--id", metavar="COLUMN", help="the column that names rows (default: position, from 0)")
    add("--ignore", action="append", default=[], metavar="COLUMN,...", help="columns that are no features")
    add(
        "--type",
        action="append",
        default=[],
        type=_type,
        metavar="COLUMN=TYPE",
        help="number, vector, category or text",
    )
    add("--as-typed", action="store_true", help="keep spellings such as Spam and spam, or 1 and 1.0, apart")


def model_options(add: Callable[..., object]) -> None:
    add("--model", choices=MODEL_NAMES, metavar="NAME", help=f"{', '.join(MODEL_NAMES)} (default: {MODEL_NAMES[0]})")
    add("--param", action="append", default=[], type=_parameter, metavar="NAME=VALUE", help="set in the classifier")
    add("--model-file", type=Path, metavar="FILE", help="your own model: from skops, or a booster's own file")
    add("--trust-type", action="append", default=[], metavar="NAME", help="a type that skops may load")
    add("--let-pickle-run-code", action="store_true", help="load a pickle, which runs any code in it")


def _score_options(add: Callable[..., object]) -> None:
    add("--rows", action="append", metavar="ROW,...", help="test rows to explain; positions may be ranges, as in 0-99")
    add("--prior", type=_prior, default="auto", metavar="auto|P", help="the chance that a label is wrong")
    add("--noise-rate", type=float, metavar="P", help="the share of wrong labels, if you know it")
    add("--trusted", type=Path, metavar="FILE", help="further rows whose labels are known to be right")
    add(
        "--trust-test",
        action=argparse.BooleanOptionalAction,
        default="auto",
        help="count the test rows as trusted, or not at all; by default the data decides",
    )
    add("--test-weight", metavar="COLUMN|balanced", help="how much each test row matters, or every class alike")
    add("--verified", type=Path, action="append", default=[], metavar="FILE", help="labels already checked")
    add(
        "--holdout",
        type=_holdout,
        metavar="FILE|SHARE",
        help="rows that only measure the gain: a file, or a share of TEST such as 0.5",
    )
    add("--exact-for", choices=("auto", "refit", "gray-box"), default="auto", help="what the scores are exact for")
    add(
        "--engine",
        choices=("auto", "sdd", "lifted", "diagram", "sampling"),
        default="auto",
        help="sampling gives estimates",
    )
    add("--samples", type=whole(1), metavar="N", help="worlds that --engine sampling draws for each error")
    add("--suspects", type=whole(1), metavar="K", help="shortlist K labels for each error, and score those by refits")
    add("--resolution", type=whole(1), metavar="N", help="a gray box's units per standard deviation")
    add("--budget", type=float, metavar="TIMES", help="a multiple of a minute and 4 GB for each error")
    add("--folds", type=whole(2), metavar="N", help="folds, when there is no TEST (default: 5)")
    add("--fold-by", metavar="COLUMN", help="keep the rows that share this column's value in one fold")
    add("--group", metavar="COLUMN", help="the column of annotators, batches or sources, any of which may be bad")
    add("--jobs", type=int, metavar="N", help="processes to use (default: 1; -1 for every core)")
    add("--seed", type=whole(0, 2**32 - 1), default=0, metavar="N", help="for every random choice (default: 0)")


def _output_options(add: Callable[..., object]) -> None:
    add("--top", type=whole(1), default=5, metavar="N", help="labels to list for each error (default: 5)")
    add("--contents", metavar="COLUMN", help="show this column of texts or picture files in place of the features")
    add("--quiet", action="store_true", help="show no progress bar")


def _explain_options(add: Callable[..., object]) -> None:
    add("--change", choices=("label", "remove"), default="label", help="remove: ask which rows do not belong")
    add("--show", type=whole(1), metavar="N", help="errors to show (default: 5), and to detail in the report (20)")
    add("--out", type=Path, metavar="FILE", help="write the listed labels of all errors as .csv or .json")
    add("--report", type=Path, metavar="FILE.html", help="write a page to read, and to mark rows in")
    add("--corrected", type=Path, metavar="FILE", help="write TRAIN again, with the verified answers")
    add(
        "--cleaned",
        type=Path,
        metavar="FILE",
        help="the same, with unchecked labels that are probably wrong changed too",
    )
    add("--export", type=Path, metavar="FILE", help="write the first error's network: .xmlbif, .cnf or .pl")
    add("--check", action="store_true", help="compare the scores of the errors shown with real refits")
    add("--worlds", type=whole(2), default=200, metavar="N", help="worlds that --check refits (default: 200)")
    add("--scheduler", metavar="ADDRESS", help="spread the work over this Dask cluster")
    add("--dry-run", action="store_true", help="say which engine, size and memory to expect, and score nothing")


def file_options(add: Callable[..., object]) -> None:
    add("--encoding", metavar="NAME", help="such as cp1251 or shift-jis")
    add("--separator", type=_separator, metavar="CHARACTER", help="between cells; also tab or space")
    add("--decimal", choices=("point", "comma"), help="settles a number such as 1,234")
    add("--no-quotes", action="store_true", help="quotation marks are plain text")
    add("--header", action=argparse.BooleanOptionalAction, help="without one, the columns are named 1, 2, 3, ...")
    add("--sheet", metavar="NAME", help="the workbook's sheet to read")
    add("--test-sheet", metavar="NAME", help="TEST's sheet, if it is another")


_GROUPS = {
    "columns": column_options,
    "model": model_options,
    "scores": _score_options,
    "output": _output_options,
    "unclear files": file_options,
}


def _prior(text: str) -> str | float:
    try:
        if text == "auto" or 0 <= float(text) <= 1:
            return text if text == "auto" else float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is neither auto nor a number between 0 and 1, such as 0.1")


def _holdout(text: str) -> Path | float:
    if not re.fullmatch(r"[\d.]+%?", text) or Path(text).exists():
        return Path(text)
    if re.fullmatch(r"0?\.\d+", text):
        return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is neither a file nor a share between 0 and 1, such as 0.5")


def whole(least: int, most: float = math.inf) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            span = f"of {least} or more" if most == math.inf else f"from {least} to {most:,}"
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number {span}")
        return int(text)

    return whole_number


def _type(text: str) -> tuple[str, str]:
    name, _, kind = text.rpartition("=")
    if not name or kind not in TYPES:
        raise argparse.ArgumentTypeError(f"{text!r} is not COLUMN= and one of {', '.join(TYPES)}")
    return name, kind


def _parameter(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not name or not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    try:
        return name, ast.literal_eval(value.capitalize() if value.lower() in ("true", "false", "none") else value)
    except (ValueError, SyntaxError, TypeError):
        return name, math.inf if value == "inf" else value


def _separator(text: str) -> str:
    character = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(character) != 1 or character in '"\r\n':
        raise argparse.ArgumentTypeError(f"{text!r} is not one character that can separate cells, nor tab or space")
    return character
