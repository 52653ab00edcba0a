"""Calling `explain`: once for a test file, or once for each fold of a single file."""

import re
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config
from tqdm import tqdm

from psi_exact.api.explain import explain, plan
from psi_exact.base.errors import InputError, PsiError, some
from psi_exact.base.notes import note
from psi_exact.cli.inputs import Inputs
from psi_exact.learners.inputs import take_rows
from psi_exact.tables.tables import Table

FOLDS = 5
_ARGUMENT = re.compile(r'\b(exact_for|engine|suspects|samples|budget|resolution|prior)=(?:"([\w-]+)"|(\d+(?:\.\d+)?))?')


def splits(inputs: Inputs, options: Namespace) -> list[tuple[Table, Table]]:
    """Pairs of training rows and test rows, with a chosen row among the latter."""
    if inputs.test:
        return [(inputs.train, inputs.test)]
    table = inputs.train
    checked = replace(table, y=pd.Series(dict(table.y) | inputs.verified, table.y.index, table.y.dtype))
    folds = _folds(table.y, options.folds or FOLDS, options.seed)
    return [
        (table.take(folds != fold), checked.take(folds == fold))
        for fold in np.unique(folds[inputs.chosen & (folds >= 0)])
    ]


def chosen_among(test: Table, inputs: Inputs) -> Any:
    return test.y.index.intersection(inputs.tested.y.index[inputs.chosen])


def _folds(labels: Any, n_folds: int, seed: int) -> Any:
    """Each class is dealt out evenly. The only row of a class is in fold -1, which is never tested."""
    classes, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    if (counts == 1).any():
        note(f"The classes {some(classes[counts == 1].tolist())} have one row each, which is not tested.")
    order = np.random.default_rng(seed).permutation(len(labels))
    folds = np.empty(len(labels), dtype=int)
    folds[order[np.argsort(codes[order], kind="stable")]] = np.arange(len(labels)) % min(n_folds, len(labels))
    return np.where(counts[codes] > 1, folds, -1)


def score(inputs: Inputs, pairs: list[tuple[Table, Table]], options: Namespace) -> list[Any]:
    """A result for each pair, or its plans in a dry run."""
    if not pairs:
        raise InputError("No row can be tested, since each is the only one of its class.")
    results = []
    for k, (train, test) in enumerate(pairs):
        with progress_bar(f"scoring fold {k + 1} of {len(pairs)}" if len(pairs) > 1 else "scoring", options) as bar:
            results.append(_explained(inputs, train, test, options, bar))
    return results


def _explained(inputs: Inputs, train: Table, test: Table, options: Namespace, bar: Any) -> Any:
    def progress(done: int, total: int) -> None:
        bar.total = total
        bar.update(done - bar.n)

    trusted = inputs.trusted
    # All tested rows, so that the model does not depend on which of them were chosen.
    tables = [train, inputs.tested, *filter(None, [trusted])]
    model, (X_train, X_tested, *X_trusted) = inputs.model.prepare(tables)
    return (plan if options.dry_run else explain)(
        model,
        X_train,
        train.y,
        take_rows(X_tested, inputs.tested.y.index.get_indexer(test.y.index)),
        test.y,
        prior=options.prior,
        trusted=(X_trusted[0], trusted.y) if trusted else None,
        exact_for=options.exact_for,
        engine=options.engine,
        resolution=options.resolution,
        budget=options.budget,
        n_jobs=options.jobs,
        random_state=options.seed,
        rows=chosen_among(test, inputs) if options.rows else None,
        suspects=options.suspects,
        verified={row: label for row, label in inputs.verified.items() if row in train.y.index} or None,
        trust_test=options.trust_test,
        samples=options.samples,
        progress=progress,
    )


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "--scheduler needs Dask: install psi-exact with its extra, as in pip install '.[dask]'."
        ) from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
    with client, parallel_config("dask"):
        yield


def progress_bar(task: str, options: Namespace, errors: Any = None, counting: bool = True) -> Any:
    """On stderr, and only if that is a terminal."""
    form = None if counting else "{desc}..."
    return tqdm(errors, task, unit=" errors", bar_format=form, leave=False, disable=options.quiet or None)


@contextmanager
def in_terms_of_options() -> Iterator[None]:
    """The library's refusals name Python arguments, where this user needs options."""
    try:
        yield
    except PsiError as error:
        message = _ARGUMENT.sub(lambda m: f"--{m[1].replace('_', '-')} {m[2] or m[3] or ''}".rstrip(), str(error))
        raise type(error)(message.replace("n_jobs", "--jobs")) from None
