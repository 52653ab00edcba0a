"""From the options to what `explain` computes, or for one file alone `cross_explain`."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from joblib import parallel_config

from psi_exact.analysis.explainer import Explainer
from psi_exact.analysis.settings import Settings
from psi_exact.base.errors import InputError
from psi_exact.cli.labels.inputs import Inputs
from psi_exact.cli.progress import Bar
from psi_exact.tables.columns.kinds import FEATURES
from psi_exact.tables.tables import Table

FOLDS = 5
CONNECT_SECONDS = 10


def explainer_of(inputs: Inputs, options: Namespace, bar: Bar, **hooks: Any) -> Explainer:
    model, tables, settings = inputs.model, inputs.tables, settings_of(inputs, options, bar, **hooks)
    train, test = tables.train, tables.test
    if test:
        return Explainer.with_test_rows(model, train.X, train.y, test.X, test.y, settings)
    return Explainer.cross_validated(model, train.X, train.y, options.folds or FOLDS, tables.fold_by, settings)


def settings_of(inputs: Inputs, options: Namespace, bar: Bar, **hooks: Any) -> Settings:
    tables = inputs.tables
    train, test, trusted, holdout = tables.train, tables.test, tables.trusted, tables.holdout
    weights = tables.test_weight
    settings: dict[str, Any] = {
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
    return Settings(**settings)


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
