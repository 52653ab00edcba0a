"""From the options to a call of `explain`, or for one file alone of `cross_explain`."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from joblib import parallel_config
from sklearn.model_selection import KFold

from psi_exact.api.explain import cross_explain, cross_plan, explain, plan
from psi_exact.base.errors import InputError
from psi_exact.cli.inputs import Inputs
from psi_exact.tables.models import preprocessed
from psi_exact.tables.tables import Tables

FOLDS = 5
CONNECT_SECONDS = 10


def score(inputs: Inputs, options: Namespace, progress: Callable[[int, int], object]) -> Any:
    """The result, or its plans in a dry run."""
    model, tables = inputs.model, inputs.tables
    if tables.test and not options.model_file:
        model, tables = preprocessed(model, tables)
    train, test, trusted = tables.train, tables.test, tables.trusted
    settings = {
        "prior": options.prior,
        "trusted": (trusted.X, trusted.y) if trusted else None,
        "exact_for": options.exact_for,
        "engine": options.engine,
        "resolution": options.resolution,
        "budget": options.budget,
        "n_jobs": options.jobs,
        "random_state": options.seed,
        "rows": inputs.rows,
        "suspects": options.suspects,
        "verified": inputs.verified or None,
        "trust_test": options.trust_test,
        "samples": options.samples,
        "progress": progress,
    }
    if test:
        return (plan if options.dry_run else explain)(model, train.X, train.y, test.X, test.y, **settings)
    cv = folds(tables, options)
    return (cross_plan if options.dry_run else cross_explain)(
        model, train.X, train.y, cv=cv, fold_by=tables.fold_by, **settings
    )


def folds(tables: Tables, options: Namespace) -> Any:
    """More folds than any class has rows cannot be stratified. Leaving out one row at a time is such a case."""
    labels = tables.train.y
    if options.folds and tables.fold_by is None and options.folds > labels.value_counts().max():
        return KFold(min(options.folds, len(labels)), shuffle=True, random_state=options.seed)
    return options.folds or FOLDS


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
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
    with client, parallel_config("dask"):
        yield
