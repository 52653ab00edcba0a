"""A result for the terminal and for a file."""

import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from psi_exact.cli.text import inert, printable
from psi_exact.errors import InputError

MOST_ERRORS_SHOWN = 10
ENGINE_NAMES = {"sdd": "PySDD", "lifted": "the lifted engine"}


def require_writable(path: Path, inputs: list[Path]) -> None:
    if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: it must be a file in a writable folder.")
    if path.exists() and any(path.samefile(other) for other in inputs):
        raise InputError(f"{path} is an input file, and will not be written over.")


def write_csv(top: Any, path: Path) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        top.map(inert).to_csv(partial, index=False)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def describe(errors: Any, top: Any) -> Iterator[str]:
    for row, error in errors.head(MOST_ERRORS_SHOWN).iterrows():
        yield ""
        yield printable(f"Test row {row}: predicted {error.predicted}, expected {error.expected}")
        chance = _chance(error.log_p_fixed)
        if error.log_p_fixed == -math.inf:
            yield "  No relabelling that this prior allows would fix it."
        else:
            verdict = "can explain it" if error.p_fixed >= 0.01 else "are unlikely to explain it under this prior"
            yield f"  Labels {verdict}: p_fixed = {chance}."
        kind = "refits of the model" if error.exact_for == "refit" else f"a gray box (rival: {error.rival})"
        yield printable(f"  Exact for {kind}, counted by {ENGINE_NAMES[error.engine]}.")
        listed = top.loc[top["test_row"] == row, "train_row":"blame"]
        if len(listed):
            cells = listed.map(lambda cell: f"{cell:.3g}" if isinstance(cell, float) else printable(cell))
            yield from (f"  {line}" for line in cells.to_string(index=False).splitlines())
    if len(errors) > MOST_ERRORS_SHOWN:
        yield f"\n{len(errors) - MOST_ERRORS_SHOWN:,} more errors are not shown. --out writes them all."


def _chance(log_chance: float) -> str:
    return f"{math.exp(log_chance):.3g}" if log_chance > -700 else f"about 1e{log_chance / math.log(10):.0f}"
