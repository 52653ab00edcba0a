"""The lines that frame the output: what was fitted on which columns, and how it did."""

import hashlib
import json
from argparse import Namespace
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

from psi_exact.analysis.about import described
from psi_exact.base.figures import counted
from psi_exact.cli.labels.inputs import Inputs, input_files, model_name
from psi_exact.tables.columns.kinds import CATEGORY, FEATURES, NUMBER, SPARSE, TEXT, VECTOR
from psi_exact.tables.models.named import named_classifier
from psi_exact.tables.spellings import name_key

COUNTED = {
    NUMBER: "cut into bins",
    VECTOR: "each place cut into bins",
    CATEGORY: "counted",
    TEXT: "as word counts",
    SPARSE: "as counts",
}
MEASURED = {
    NUMBER: "standardized",
    VECTOR: "not standardized",
    CATEGORY: "one-hot",
    TEXT: "as TF-IDF",
    SPARSE: "kept within -1 and 1",
}
UNCHANGED = dict.fromkeys(FEATURES, "as they are")
MOST_FEATURES = 8  # names that fit about a line
MOST_LEFT_OUT = 20  # more, since one of them may be a surprise


def of_run(result: Any, inputs: Inputs, options: Namespace) -> list[str]:
    """The headline first."""
    name = model_name(options)
    if options.model_file:
        model, treatment = inputs.model, UNCHANGED
    else:
        model = named_classifier(name, inputs.tables, dict(options.param))
        treatment = COUNTED if name == "naive-bayes" else MEASURED
    tested = counted(_count_tested(inputs, options), "chosen test row" if options.rows else "test row")
    n_wrong = len(result.errors) + len(result.skipped) + len(result._unscored)
    return [
        f"{name}, {_setting(result, inputs, options)}, gets {n_wrong:,} of {tested} wrong.",
        f"Model: {' '.join(repr(model).split())}",
        *_columns(inputs.tables.kinds, treatment),
    ]


def about(inputs: Inputs, options: Namespace) -> dict[str, Any]:
    """As `result.about`, but with the command's options, and the digests of its files."""
    given = {name: value for name, value in vars(options).items() if name not in ("run", "seed", "changes")}
    paths = [path for path in (*input_files(options), *options.verified) if path.is_file()]  # a pipe is read once
    model = inputs.model if options.model_file else inputs.model["classifier"]
    return {
        "version": version("psi-exact"),
        "seed": options.seed,
        "model": described(model),
        "options": json.loads(json.dumps(given, default=str), parse_constant=str),
        "data": {str(path): _digest(path) for path in paths},
    }


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"


def _setting(result: Any, inputs: Inputs, options: Namespace) -> str:
    if inputs.tables.test:
        return f"trained on {counted(len(inputs.tables.train.y), 'row')}"
    # A fold that tests no chosen row is not fitted.
    in_folds = "" if options.rows else f" in {counted(len(result.folds), 'fold')}"
    return f"cross-validated{in_folds}" + (f" by {options.fold_by}" if options.fold_by else "")


def _count_tested(inputs: Inputs, options: Namespace) -> int:
    tables, labels = inputs.tables, inputs.tested.y
    if tables.test is None and tables.fold_by is None:
        labels = labels[labels.duplicated(keep=False)]  # the only row of a class always trains
    return len(labels if inputs.rows is None else labels.index.intersection(inputs.rows))


def _columns(kinds: dict[str, str], treatment: dict[str, str]) -> Iterator[str]:
    for kind in FEATURES:
        if names := [name for name in sorted(kinds, key=name_key) if kinds[name] == kind]:
            shown = _listed(names, MOST_FEATURES if len(names) <= MOST_FEATURES else 1)
            yield f"{kind.capitalize()} columns, {treatment[kind]}: {shown}"
    if left_out := [f"{name} ({kind})" for name, kind in kinds.items() if kind not in FEATURES]:
        yield f"Left out: {_listed(left_out, MOST_LEFT_OUT)}"


def _listed(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
