"""From the options of `explain` to its tables and its model."""

import re
from argparse import Namespace
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from psi_exact.analysis.weighting import BALANCED
from psi_exact.base.answers import of_test_rows
from psi_exact.base.errors import InputError, some
from psi_exact.learners.copies import originals
from psi_exact.learners.unlabelled import labelled_rows, training_rows
from psi_exact.tables.files import read_tables
from psi_exact.tables.models.model_file import load_model
from psi_exact.tables.models.named import DEFAULT_MODEL, named_model
from psi_exact.tables.tables import Table, Tables
from psi_exact.tables.verified import read_verified, require_in_place


@dataclass(frozen=True)
class Inputs:
    """`rows` names the rows to explain, and is None for all."""

    model: Any
    tables: Tables
    verified: dict[Any, Any]
    rows: Any

    @property
    def tested(self) -> Table:
        return self.tables.test or self.tables.train


def model_name(options: Namespace) -> str:
    return str(options.model_file.name if options.model_file else options.model or DEFAULT_MODEL)


def require_one_model(options: Namespace) -> None:
    if options.model_file and options.model:
        raise InputError("--model-file does not go with --model.")


def require_compatible(options: Namespace) -> None:
    require_one_model(options)
    is_share = isinstance(options.holdout, float)
    clashes = {
        "--trusted and --trust-test inform --prior auto only": (
            (options.trusted or options.trust_test is True) and options.prior != "auto"
        ),
        "--trust-test needs a TEST file": options.trust_test is True and not options.test,
        "--samples is for --engine sampling": options.samples and options.engine != "sampling",
        "--suspects gives scores for refits, not for --exact-for gray-box": (
            options.suspects and options.exact_for == "gray-box"
        ),
        "--holdout as a share needs a TEST file to take it from": is_share and not options.test,
        "--folds is for one file alone, without TEST": options.folds and options.test,
    }
    for clash, found in clashes.items():
        if found:
            raise InputError(f"{clash}.")


def input_files(options: Namespace) -> list[Path]:
    given = [options.train, options.test, options.trusted, options.holdout, options.model_file]
    return [path for path in given if isinstance(path, Path)]


def read_files(options: Namespace, train: Path, **more: Any) -> tuple[Any, Tables]:
    """The user's own model or None, and the tables. `more` goes to `read_tables`."""
    own = None
    if options.model_file:
        own = load_model(options.model_file, options.trust_type, options.let_pickle_run_code, dict(options.param))
    return own, read_tables(
        train,
        options.test,
        label=options.label,
        id=options.id,
        ignore=[*options.ignore, *filter(None, [vars(options).get("contents")])],
        types=dict(options.type),
        as_typed=options.as_typed,
        model=own,
        encoding=options.encoding,
        separator=options.separator,
        decimal=options.decimal,
        quotes=not options.no_quotes,
        header=options.header,
        sheet=options.sheet,
        test_sheet=options.test_sheet,
        **more,
    )


def read_inputs(options: Namespace) -> Inputs:
    holdout = options.holdout if isinstance(options.holdout, Path) else None
    columns = {"fold_by": options.fold_by, "group": options.group}
    columns["test_weight"] = None if options.test_weight == BALANCED else options.test_weight
    own, tables = read_files(options, options.train, trusted=options.trusted, holdout=holdout, **columns)
    model = named_model(model_name(options), tables, **dict(options.param)) if own is None else own
    if own is not None:
        model, tables = _without_marked_rows(own, tables)
    rows = _chosen(options.rows, (tables.test or tables.train).y.index) if options.rows else None
    train, test = tables.train, tables.test
    of_test = {"test_labels": test.y, "test_contents": test.contents} if test else {}
    require_in_place(verified := read_verified(options.verified, train.y, train.contents, **of_test), tables)
    if isinstance(options.holdout, float):
        steering = [*([] if rows is None else rows), *of_test_rows(verified)]
        tables = _held_out(tables, options.holdout, steering, options.seed)
    return Inputs(model, tables, dict(verified), rows)


def _without_marked_rows(model: Any, tables: Tables) -> tuple[Any, Tables]:
    """To a semi-supervised model, the class -1 means no label."""
    model, is_labelled, marks_gaps = training_rows(model, tables.train.X, tables.train.y)
    if not marks_gaps:
        return model, tables
    others = {part: table for part in ("test", "trusted", "holdout") if (table := getattr(tables, part))}
    kept = {part: t.take(np.flatnonzero(labelled_rows(t.X, t.y, part, True))) for part, t in others.items()}
    kept |= {name: cells[is_labelled] for name in ("fold_by", "groups") if (cells := getattr(tables, name)) is not None}
    return model, replace(tables, train=tables.train.take(np.flatnonzero(is_labelled)), **kept)


def _held_out(tables: Tables, share: float, chosen: Any, seed: int) -> Tables:
    """With a share of the test rows set aside at random, but none of the chosen ones."""
    assert tables.test
    names = tables.test.y.index
    is_held = np.random.default_rng(seed).permutation(len(names)) < round(share * len(names))
    original = originals(tables.test.values)  # a copy of a row that steers the review would overstate the gain
    is_held = is_held[original] & ~np.isin(original, original[names.isin(chosen)])
    if is_held.all() or not is_held.any():
        raise InputError(
            f"--holdout {share} leaves {'no test row to explain' if is_held.any() else 'no row held out'}."
        )
    test, holdout = (tables.test.take(np.flatnonzero(part)) for part in (~is_held, is_held))
    return replace(tables, test=test, holdout=holdout)


def _chosen(lists: list[str], index: Any) -> Any:
    chosen = np.zeros(len(index), dtype=bool)
    names = index.map(str)
    for given in lists:
        for name in [given] if given in names else map(str.strip, given.split(",")):
            span = re.fullmatch(r"(\d{1,9})-(\d{1,9})", name) if index.dtype != object else None
            rows = (index >= int(span[1])) & (index <= int(span[2])) if span else names == name
            if not rows.any():
                raise InputError(f"--rows: no test row is named {name!r}. They are named {some(index, 3)}.")
            chosen |= rows
    return index[chosen]
