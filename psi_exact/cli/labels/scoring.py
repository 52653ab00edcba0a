"""From the options to a call of `explain`, or for one file alone of `cross_explain`."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from joblib import parallel_config

from psi_exact.api.explain import cross_explain, cross_plan, explain, plan
from psi_exact.base.errors import InputError
from psi_exact.cli.labels.inputs import Inputs
from psi_exact.cli.progress import Bar
from psi_exact.tables.columns.kinds import FEATURES
from psi_exact.tables.tables import Table

FOLDS = 5
CONNECT_SECONDS = 10


def score(inputs: Inputs, options: Namespace, bar: Bar, only_plan: bool = False, **hooks: Any) -> Any:
    """The result, or only its plans."""
    model, tables = inputs.model, inputs.tables
    train, test, trusted, holdout = tables.train, tables.test, tables.trusted, tables.holdout
    weights = tables.test_weight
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
        "holdout": (holdout.X, holdout.y) if holdout else None,
        "test_weight": options.test_weight if weights is None else weights.loc[inputs.tested.y.index],
        "trust_test": options.trust_test,
        "noise_rate": options.noise_rate,
        "groups": tables.groups,
        "contents": (_contents(train, tables.kinds), _contents(test, tables.kinds))
        if test
        else _contents(train, tables.kinds),
        "samples": options.samples,
        "progress": bar.show,
        "refit_progress": bar.show_refits,
        **hooks,
    }
    if test:
        return (plan if only_plan else explain)(model, train.X, train.y, test.X, test.y, **settings)
    return (cross_plan if only_plan else cross_explain)(
        model, train.X, train.y, cv=options.folds or FOLDS, fold_by=tables.fold_by, **settings
    )


def _contents(table: Table, kinds: dict[str, str]) -> Any:
    """A column that is no feature, such as a batch or a source, may still name a root cause."""
    others = [name for name in table.contents if kinds.get(name, FEATURES[0]) not in FEATURES]
    return table.values.join(table.contents[[name for name in others if name not in table.values]])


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
